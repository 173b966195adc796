"""Where a flow is halfway through a step, as far as the past can tell.

Evaluating the terms there is accurate to second order, like the midpoint rule, but keeps the
step's own noise out of the step's regressors.
"""

from collections.abc import Iterator

import numpy as np

from bayes_this.arrays import Array
from bayes_this.library import all_terms, count_terms, evaluate

MOST_PREDICTORS, ROWS_PER_PREDICTOR = 250, 8  # within which products are tried too
MARGIN = 5.0  # times predictors over rows: the share by which they must cut the error
MOST_VALUES = 20_000_000  # of those


def foreseen_rates(before: Array, rates: Array, bounds: Array, angles: bool) -> Array:
    """(channels, rows): the part of each step's rate that its start and the last step predict.

    Each channel takes the best predictor by leave-one-out error: its own state, all states, or
    their products too.
    """
    usable = ~np.isnan(rates)
    rates = np.where(usable, rates, 0.0)
    mean = rates.sum(axis=1, keepdims=True) / np.maximum(usable.sum(axis=1, keepdims=True), 1)
    rates = np.where(usable, rates - mean, 0.0)
    states = _unit(np.vstack([np.cos(before), np.sin(before)]) if angles else before)
    own = states[: len(rates)]
    surprise = rates - np.einsum("ij,ij->i", rates, own)[:, None] * own
    surprise /= 1 - np.minimum(own**2, 0.9)
    designs, rows = [states] * (2 * len(states) < rates.shape[1]), rates.shape[1]
    room = min(MOST_PREDICTORS, rows / ROWS_PER_PREDICTOR, MOST_VALUES / rows)
    if count_terms(len(states), 2) <= room:
        designs.append(_unit(evaluate(states, all_terms(len(states), 2)[1:])))
    for design in designs:
        # With few rows, a wide predictor blurs which channel a midpoint belongs to.
        margin = min(MARGIN * len(design) / rows, 0.5)
        for rival in _left_out(design, rates):
            better = (rival**2).sum(axis=1) < (1 - margin) * (surprise**2).sum(axis=1)
            surprise[better] = rival[better]
    last = np.roll(surprise * usable, 1, axis=1)
    last[:, bounds[:-1][bounds[:-1] < rows]] = 0
    memory = np.einsum("ij,ij->i", last, surprise) / (np.einsum("ij,ij->i", last, last) + 1e-300)
    return np.asarray(mean + rates - surprise + memory[:, None] * last)


def _left_out(design: Array, rates: Array) -> Iterator[Array]:
    """Each row's error under a regression on the other rows: with a ridge, and nearly without."""
    energies, axes = np.linalg.eigh(design @ design.T)
    design = axes.T @ design
    projections, squares = rates @ design.T, design**2
    for ridge in (1e-9 + (len(design) / design.shape[1]) ** 2, 1e-9):
        shrinkage = 1 / (np.maximum(energies, 0) + ridge)
        leverage = np.minimum(shrinkage @ squares, 0.9)
        yield (rates - (projections * shrinkage) @ design) / (1 - leverage)


def _unit(lines: Array) -> Array:
    lines = lines - lines.mean(axis=1, keepdims=True)
    lines /= np.linalg.norm(lines, axis=1, keepdims=True) + 1e-300
    return np.asarray(lines)
