"""Derivatives by finite differences, and whitening of correlated noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular

from bayes_this.arrays import Array, as_floats, as_matrix
from bayes_this.errors import InputError


class Differences(NamedTuple):
    derivatives: Array  # (samples, channels)
    noise_gain: Array  # (samples,) the derivative's noise sd over the states' noise sd


def finite_differences(states: ArrayLike, times: ArrayLike, order: int = 2) -> Differences:
    """The derivative at every sample of one gapless recording, exact for polynomials of `order`.

    times: the step, or each sample's time. Stencils have order + 1 points; they are central except
    near the ends.
    """
    values, clock = as_matrix(states, "states"), as_floats(times, "times")
    samples = len(values)
    clock = clock * np.arange(samples) if clock.ndim == 0 else clock
    if clock.shape != (samples,) or not (np.diff(clock) > 0).all():
        raise InputError(f"Give a positive step, or {samples} times that increase.")
    if not 1 <= order < samples:
        raise InputError(
            f"Differences of order {order} don't fit {samples} samples. "
            f"Give an order from 1 to {samples - 1}."
        )
    own = np.arange(samples)
    stencil = np.clip(own - order // 2, 0, samples - order - 1) + np.arange(order + 1)[:, None]
    offsets, is_own = clock[stencil] - clock, stencil == own
    derivatives, weights = np.zeros_like(values), np.zeros(stencil.shape)
    for point in range(order + 1):  # the slope of each Lagrange polynomial at offset 0
        others = np.arange(order + 1) != point
        above = np.where(is_own[others], 1.0, -offsets[others])
        weights[point] = np.prod(above / (offsets[point] - offsets[others]), axis=0)
        weights[point, is_own[point]] = 0
        derivatives += weights[point, :, None] * (values[stencil[point]] - values)
    return Differences(derivatives, np.sqrt((weights**2).sum(axis=0) + weights.sum(axis=0) ** 2))


def whiten(values: ArrayLike, covariance: ArrayLike) -> Array:
    """Mix rows so that noise of the given covariance (samples, samples) becomes independent, with
    sd 1. Apply it to both the design and the targets."""
    rows, matrix = as_matrix(values, "values"), as_matrix(covariance, "covariance's entries")
    if matrix.shape != (len(rows), len(rows)):
        raise InputError(f"The covariance has shape {matrix.shape}, for {len(rows)} rows.")
    try:
        if not np.allclose(matrix, matrix.T, atol=1e-12 * np.abs(matrix).max()):
            raise np.linalg.LinAlgError
        return np.asarray(solve_triangular(np.linalg.cholesky(matrix), rows, lower=True))
    except np.linalg.LinAlgError:
        raise InputError("The covariance must be symmetric and positive definite.") from None
