"""The model: a HOI's chance of appearing in a unit of the horizon, by logistic regression.

Each predictor acts through a line with one bend, and is held flat far from the training data.
Recurrence drifts, and forward in time this stiff model beats trees and networks, which learn the
past's accidents. Origins whose horizon has only begun count with the units known so far.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from hoi_dask.arrays import Array
from hoi_dask.forecasting.origins import Calendar
from hoi_dask.forecasting.predictors import Description
from hoi_dask.forecasting.samples import Samples
from hoi_dask.forecasting.spread import Forecast, Spread, fit_spread

ROWS_PER_OUTCOME = 20_000  # of each size, at most so many that returned and so many that didn't
FLAT_BEYOND = 2  # standard deviations
LEAST_SD = 0.1
PENALTY, PENALTY_PER_INFORMATION = 50, 0.02
EARLINESS_SCALE = 10  # makes that coefficient all but free of the penalty


class Scaling(NamedTuple):
    mean: Array
    sd: Array

    def terms(self, predictors: Array) -> Array:
        scaled = ((predictors - self.mean) / self.sd).clip(-FLAT_BEYOND, FLAT_BEYOND)
        return np.concatenate([scaled, np.maximum(scaled, 0)], axis=1)


class Model(NamedTuple):
    scaling: Scaling
    coefficients: Array
    intercept: float
    spreads: Mapping[int, Spread]

    def forecast(self, hois: Description, size: int, units: int) -> Forecast:
        # Unlike BLAS, einsum gives a row the same sum whatever rows it comes with.
        terms = self.scaling.terms(hois.predictors)
        log_odds = np.einsum("ij,j->i", terms, self.coefficients) + self.intercept
        return self.spreads[size].forecast(log_odds, units)


class Rows(NamedTuple):
    """HOIs to learn from. Each appeared in `persistence` of the `units` known of its horizon."""

    predictors: Array
    size: Array
    persistence: Array
    units: Array
    earliness: Array  # how much earlier in the horizon those units lie than all of its units
    weight: Array


def fit_model(samples: Mapping[int, Samples], calendar: Calendar, seed: int) -> Model:
    """One model for all sizes, from samples by origin."""
    rows = _training_rows(samples, calendar, seed)
    mean = np.average(rows.predictors, axis=0, weights=rows.weight)
    variance = np.average((rows.predictors - mean) ** 2, axis=0, weights=rows.weight)
    scaling = Scaling(mean.astype(np.float32), np.sqrt(variance).astype(np.float32) + LEAST_SD)
    terms = np.column_stack([scaling.terms(rows.predictors), EARLINESS_SCALE * rows.earliness])

    # A size whose HOIs rarely return would otherwise have no say.
    weight = rows.weight / calendar.measuring.horizon
    returns = np.bincount(rows.size, weight * rows.persistence)
    weight = weight * np.sqrt((returns.sum() + 10) / (returns[rows.size] + 10))
    fitted = _regress(terms, weight * rows.persistence, weight * (rows.units - rows.persistence))

    log_odds = fitted.decision_function(terms)
    outcomes = (log_odds, rows.persistence, rows.units, rows.weight)
    spreads = {
        size: fit_spread(*(column[rows.size == size] for column in outcomes))
        for size in calendar.measuring.sizes
    }
    coefficients = fitted.coef_[0, :-1].astype(np.float32)
    return Model(scaling, coefficients, float(fitted.intercept_[0]), spreads)


def _training_rows(samples: Mapping[int, Samples], calendar: Calendar, seed: int) -> Rows:
    leads, pieces = np.log(np.arange(calendar.measuring.horizon) + 1), []
    for origin, by_size in samples.items():
        recorded = calendar.recorded_after(origin)
        earliness = leads.mean() - leads[: len(recorded)][recorded].mean()
        for size, sample in by_size.items():
            columns = (size, sample.persistence(len(recorded)), recorded.sum(), earliness, 1.0)
            pieces.append(Rows(sample.hois.predictors, *np.broadcast_arrays(*columns)))
    rows = Rows(*map(np.concatenate, zip(*pieces, strict=True)))

    kinds = 2 * rows.size + (rows.persistence > 0)
    chance = np.minimum(ROWS_PER_OUTCOME / np.bincount(kinds)[kinds], 1)
    kept = np.random.default_rng(seed).random(len(chance)) < chance
    return Rows(*(column[kept] for column in rows._replace(weight=1 / chance)))


def _regress(terms: Array, present: Array, absent: Array) -> LogisticRegression:
    """Ridge regression on weighted counts of units. A trace of an average HOI, half of the time
    present, keeps the odds finite where all or none returned."""
    terms = np.vstack([terms, np.zeros(terms.shape[1])])
    weights = np.r_[present, 0.05, absent, 0.05]
    rows = np.flatnonzero(weights)
    information = present.sum() * absent.sum() / (present.sum() + absent.sum())
    strength = PENALTY + PENALTY_PER_INFORMATION * information
    regression = LogisticRegression(C=1 / strength, solver="newton-cholesky", tol=1e-6)
    return regression.fit(terms[rows % len(terms)], rows < len(terms), weights[rows])
