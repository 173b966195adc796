from bayes_this.errors import InputError as InputError
