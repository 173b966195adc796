"""The persistence paper's study: patterns, predictability and predictors, with a report."""
