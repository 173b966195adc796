"""Checks that set aside what is no part of the dynamics. `cleaning` runs them in order."""

from bayes_this.dirt.cleaning import clean as clean
