"""From a HOI's chance of appearing in a unit to the whole distribution of its persistence.

That is beta-binomial: the chance is itself uncertain, and a HOI's units go together.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import betabinom

from hoi_dask.arrays import Array

COVERAGE = 0.8
LOG_ODDS, STEP = 12, 0.05
GRID = np.linspace(-LOG_ODDS, LOG_ODDS, round(2 * LOG_ODDS / STEP) + 1)


class Forecast(NamedTuple):
    """The columns of a forecast."""

    expected: Array
    probability: Array
    low: Array
    high: Array


class Spread(NamedTuple):
    """The logarithm of the beta distribution's concentration, as a parabola in the log odds.

    `drift` widens it by a shift of the log odds with that standard deviation.
    """

    level: float = 1
    slope: float = 0
    bend: float = 0
    drift: float = 0

    def shapes(self, log_odds: Array) -> tuple[Array, Array]:
        scaled, chance = np.clip(log_odds / 4, -2, 1), expit(log_odds)
        independence = expit(self.level + self.slope * scaled + self.bend * scaled**2)
        independence *= 1 - chance * (1 - chance) * self.drift**2
        concentration = independence / (1 - independence)
        return concentration * chance, concentration * (1 - chance)

    def forecast(self, log_odds: Array, units: int) -> Forecast:
        """For a horizon of so many `units`."""
        first, second = self.shapes(GRID[:, None])
        at_most = betabinom.pmf(np.arange(units + 1), units, first, second).cumsum(axis=1)
        low, high = ((at_most < (1 + side * COVERAGE) / 2).sum(axis=1) for side in (-1, 1))
        expected = units * expit(log_odds)
        # The units that a HOI gets if it returns at all change slowly, and lie from 1 to `units`.
        stay = np.clip(units * expit(GRID) / (1 - at_most[:, 0]), 1, units)
        probability = np.minimum(expected / np.interp(log_odds, GRID, stay), 1)
        cells = _cells(log_odds)
        return Forecast(expected, probability, low[cells], high[cells])


def fit_spread(log_odds: Array, persistence: Array, units: Array, weights: Array) -> Spread:
    """The likeliest spread, for HOIs that appeared in `persistence` of their `units`."""
    shape = (len(GRID), units.max(initial=0) + 1, units.max(initial=0) + 1)
    keys = np.ravel_multi_index((_cells(log_odds), persistence, units), shape)
    kinds, rows = np.unique(keys, return_inverse=True)
    (cells, appeared, out_of), counts = np.unravel_index(kinds, shape), np.bincount(rows, weights)

    start = Spread()[:3]

    def cost(values: Array) -> float:
        fit = counts @ betabinom.logpmf(appeared, out_of, *Spread(*values).shapes(GRID[cells]))
        return float(np.sum((values - start) ** 2) - fit)

    return Spread(*minimize(cost, start, bounds=[(-4, 6), (-2, 2), (-1, 1)]).x.tolist())


def _cells(log_odds: Array) -> Array:
    return np.asarray(np.rint((log_odds.clip(-LOG_ODDS, LOG_ODDS) + LOG_ODDS) / STEP), int)
