"""The one exception for a user's mistake."""


class InputError(ValueError):
    """Input or settings that can't be used. The message names the cause and the remedy."""
