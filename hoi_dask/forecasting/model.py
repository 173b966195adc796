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
from hoi_dask.forecasting.predictors import OWN_PREDICTORS
from hoi_dask.forecasting.samples import Samples
from hoi_dask.forecasting.spread import Spread, fit_spread

ROWS_PER_OUTCOME = 20_000  # of each size, at most so many that returned and so many that didn't
FLAT_BEYOND, OWN_FLAT_BEYOND = 2, 5  # standard deviations; its own record sets a top HOI apart
LEAST_SD = 0.1
PENALTY, PENALTY_PER_INFORMATION = 50, 0.02
MOST_DRIFT = 1  # in log odds
EARLINESS_SCALE = 10  # makes that coefficient all but free of the penalty


class Scaling(NamedTuple):
    mean: Array
    sd: Array

    def terms(self, predictors: Array) -> Array:
        limits = np.full_like(self.sd, FLAT_BEYOND)
        limits[:OWN_PREDICTORS] = OWN_FLAT_BEYOND
        scaled = ((predictors - self.mean) / self.sd).clip(-limits, limits)
        return np.concatenate([scaled, np.maximum(scaled, 0)], axis=1)


class Model(NamedTuple):
    scaling: Scaling
    coefficients: Array
    intercept: float
    per_earliness: float
    spreads: Mapping[int, Spread]

    def log_odds(self, predictors: Array, earliness: float) -> Array:
        # Unlike BLAS, einsum gives a row the same sum whatever rows it comes with.
        own = np.einsum("ij,j->i", self.scaling.terms(predictors), self.coefficients)
        return np.asarray(own + self.intercept + self.per_earliness * earliness, float)


class Rows(NamedTuple):
    """HOIs to learn from. Each appeared in `persistence` of the `units` known of its horizon."""

    predictors: Array
    size: Array
    persistence: Array
    units: Array
    earliness: Array
    weight: Array


def fit_model(samples: Mapping[int, Samples], calendar: Calendar, seed: int) -> Model:
    """One model for all sizes, from samples by origin."""
    rows = _training_rows(samples, calendar, seed)
    scaling = Scaling(rows.predictors.mean(axis=0), rows.predictors.std(axis=0) + LEAST_SD)
    terms = np.column_stack([scaling.terms(rows.predictors), EARLINESS_SCALE * rows.earliness])

    # A size whose HOIs rarely return would otherwise have no say.
    weight = rows.weight / calendar.measuring.horizon
    returns = np.bincount(rows.size, weight * rows.persistence)
    weight = weight * np.sqrt((returns.sum() + 10) / (returns[rows.size] + 10))
    fitted = _regress(terms, weight * rows.persistence, weight * (rows.units - rows.persistence))

    log_odds = fitted.decision_function(terms)
    outcomes = (log_odds, rows.persistence, rows.units, rows.weight)
    spreads = {}
    for size in calendar.measuring.sizes:
        spread = fit_spread(*(column[rows.size == size] for column in outcomes))
        spreads[size] = spread._replace(drift=_drift(samples, size))
    coefficients = fitted.coef_[0, :-1].astype(np.float32)
    per_earliness = float(EARLINESS_SCALE * fitted.coef_[0, -1])
    return Model(scaling, coefficients, float(fitted.intercept_[0]), per_earliness, spreads)


def _drift(samples: Mapping[int, Samples], size: int) -> float:
    """How far the level may move: where the number of active HOIs is unsteady, so is recurrence."""
    active = [by_size[size].active for by_size in samples.values() if size in by_size]
    return min(float(np.log(active or [1]).std()), MOST_DRIFT)


def _training_rows(samples: Mapping[int, Samples], calendar: Calendar, seed: int) -> Rows:
    pieces = []
    for origin, by_size in samples.items():
        recorded, exposure = calendar.recorded_after(origin), calendar.exposure(origin)
        for size, sample in by_size.items():
            columns = (size, sample.persistence(recorded), *exposure, 1.0)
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
