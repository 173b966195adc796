"""The paper's two regressions: sparse Bayesian learning with ARD, and thresholded least squares."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dposv

from bayes_this.arrays import Array, as_floats, as_regression
from bayes_this.errors import InputError
from bayes_this.evidence import Optimum, maximize
from bayes_this.library import require_memory
from bayes_this.threads import one_thread

STLS_RIDGE = 1e-4


@dataclass(frozen=True)
class Moments:
    """All that a regression needs of its data. Columns and targets have the constant projected
    out, and columns have unit norm; one that the constant explains is all zeros."""

    gram: Array  # (terms, terms)
    projections: Array  # (targets, terms)
    energy: Array  # (targets,)
    norms: Array  # (terms,) before scaling
    offsets: Array  # (terms,) the multiples of the constant that were removed
    target_offsets: Array  # (targets,)
    constant_energy: float
    freedom: int

    @classmethod
    def of(cls, design: Array, targets: Array) -> "Moments":
        """From a design (samples, terms) whose column 0 is the constant, or a whitened one."""
        constant = design[:, 0]
        weight = float(constant @ constant)
        offsets, target_offsets = constant @ design / weight, constant @ targets / weight
        columns = design.T - offsets[:, None] * constant
        values = targets.T - target_offsets[:, None] * constant
        gram, norms = unit_diagonal(columns @ columns.T, weight * offsets**2)
        energy = np.einsum("ij,ij->i", values, values)
        projections = values @ columns.T / norms * gram.diagonal()
        return cls(
            gram, projections, energy, norms, offsets, target_offsets, weight, len(design) - 1
        )

    @classmethod
    def of_products(cls, gram: Array, projections: Array, energy: Array, rows: int) -> "Moments":
        """From ΘᵀΘ, yᵀΘ and yᵀy. Less exact than `of` for data far from zero."""
        weight = float(gram[0, 0])
        offsets, target_offsets = gram[0] / weight, projections[:, 0] / weight
        projections = projections - np.outer(target_offsets, gram[0])
        energy = np.maximum(energy - weight * target_offsets**2, 0)
        gram, norms = unit_diagonal(gram - np.outer(offsets, gram[0]), 1e13 * gram.diagonal())
        projections *= gram.diagonal() / norms
        return cls(gram, projections, energy, norms, offsets, target_offsets, weight, rows - 1)

    def take(self, terms: Array, own: slice = slice(None)) -> "Moments":
        """Some of the terms, in increasing order, and some of the targets."""
        return replace(
            self,
            gram=self.gram
            if len(terms) == len(self.gram)
            else self.gram[terms].take(terms, axis=1),
            projections=self.projections[own].take(terms, axis=1),
            energy=self.energy[own],
            norms=self.norms[terms],
            offsets=self.offsets[terms],
            target_offsets=self.target_offsets[own],
        )

    def uncentered(self, targets: Array) -> tuple[Array, Array, Array]:
        """ΘᵀΘ, yᵀΘ and yᵀy of the design as it was given."""
        shift, own = self.constant_energy * self.offsets, self.target_offsets[targets]
        return (
            self.gram * np.outer(self.norms, self.norms) + np.outer(shift, self.offsets),
            self.projections[targets] * self.norms + np.outer(own, shift),
            self.energy[targets] + self.constant_energy * own**2,
        )


def unit_diagonal(gram: Array, removed: Array) -> tuple[Array, Array]:
    """Scale a Gram matrix in place, and return it with the columns' norms. A column is zeroed if
    it is only the rounding error left by a projection that `removed` so much energy."""
    alive = gram.diagonal() > 1e-24 * removed
    norms = np.sqrt(np.where(alive, gram.diagonal(), 1.0))
    gram *= alive / norms
    gram *= (alive / norms)[:, None]
    return gram, norms


@dataclass(frozen=True)
class Posterior:
    """Each target's Gaussian posterior. Terms outside its model have mean and sd 0."""

    mean: Array  # (terms, targets), Eq. 7
    sd: Array  # (terms, targets), given the other terms at their means, Eq. 10
    precision: Array  # (terms, targets), α: 0 for the constant, infinite outside the model
    noise_sd: Array  # (targets,)
    evidence: Array  # (targets,), Eq. 6 with the constant projected out
    steps: Array  # (targets,)
    converged: Array  # (targets,)
    _moments: Moments
    _optima: list[Optimum]

    def covariance(self, target: int) -> Array:
        """(terms, terms), Eq. 8."""
        moments, optimum = self._moments, self._optima[target]
        loadings = np.zeros((len(self.mean), len(optimum.active)))
        loadings[optimum.active, np.arange(len(optimum.active))] = 1
        loadings[0] = -moments.offsets[optimum.active]
        loadings /= moments.norms[optimum.active]
        covariance: Array = loadings @ optimum.inverse @ loadings.T
        covariance[0, 0] += 1 / moments.constant_energy
        return covariance * optimum.variance

    def credible(self, level: float = 0.997) -> Array:
        """(terms, targets): whether zero lies outside the conditional credible interval."""
        return np.asarray(np.abs(self.mean) > credible_width(level) * self.sd)

    def larger_than(self, magnitude: float) -> Array:
        """(terms, targets): the paper's other rule, a threshold on the coefficient's size."""
        return np.asarray(np.abs(self.mean) > magnitude)


def credible_width(level: float) -> float:
    """Half the width of a credible interval, in standard deviations."""
    if not 0 < level < 1:
        raise InputError(f"The level is {level}. Give a probability, such as 0.997.")
    return NormalDist().inv_cdf((1 + level) / 2)


@one_thread()
def ard(
    design: ArrayLike,
    targets: ArrayLike,
    *,
    noise_sd: ArrayLike | None = None,
    max_steps: int = 15_000,
) -> Posterior:
    """Sparse Bayesian regression of each target on one design (Section II.2).

    design: (samples, terms). Column 0 is the constant, which is never shrunk.
    targets: (samples, targets).
    noise_sd: one value or one for each target; estimated if not given.
    """
    columns, values = as_regression(design, targets)
    require_memory(*columns.shape)
    if not columns[:, 0].any():
        raise InputError("Column 0 of the design is all zeros. It must be the constant.")
    noise = noise_levels(noise_sd, values.shape[1])
    return posterior(Moments.of(columns, values), np.arange(values.shape[1]), noise, max_steps)


def noise_levels(noise_sd: ArrayLike | None, targets: int) -> Array:
    """(targets,) standard deviations, with 0 for unknown."""
    if noise_sd is None:
        return np.zeros(targets)
    levels = as_floats(noise_sd, "noise levels").ravel()
    if len(levels) not in (1, targets) or not (np.isfinite(levels) & (levels > 0)).all():
        raise InputError(f"The noise sd is {noise_sd}. Give one positive number, or {targets}.")
    return levels * np.ones(targets)


def posterior(moments: Moments, targets: Array, noise: Array, max_steps: int = 15_000) -> Posterior:
    """Fit some of the targets of `moments`."""
    terms = len(moments.gram)
    thresholds, optima = np.ones(terms), []
    mean, ridge = np.zeros((len(targets), terms)), np.full((len(targets), terms), np.inf)
    for place, target in enumerate(targets.tolist()):
        optimum = maximize(
            moments.gram,
            moments.projections[target],
            moments.energy[target],
            moments.freedom,
            thresholds,
            variance=noise[target] ** 2,
            max_steps=max_steps,
        )
        mean[place, optimum.active], ridge[place, optimum.active] = optimum.mean, optimum.ridge
        optima.append(optimum)
    variance = np.array([optimum.variance for optimum in optima])
    mean /= moments.norms
    mean[:, 0] = moments.target_offsets[targets] - (mean * moments.offsets).sum(axis=1)
    ridge *= moments.norms**2
    ridge[:, 0] = 0
    energy = moments.gram.diagonal() * moments.norms**2
    energy += moments.constant_energy * moments.offsets**2
    with np.errstate(over="ignore"):
        precision = ridge.T / variance
    return Posterior(
        mean.T,
        np.sqrt(variance / (ridge + energy).T),
        precision,
        np.sqrt(variance),
        np.array([optimum.evidence for optimum in optima]),
        np.array([optimum.steps for optimum in optima]),
        np.array([optimum.converged for optimum in optima]),
        moments,
        optima,
    )


@one_thread()
def stls(design: ArrayLike, targets: ArrayLike, threshold: ArrayLike = 0.1) -> Array:
    """THIS: sequentially thresholded least squares. Returns coefficients (terms, targets), or
    (thresholds, terms, targets) for several thresholds, which then share their first fit.

    The threshold acts on columns of unit norm, so on coefficient × the column's norm.
    """
    columns, values = as_regression(design, targets)
    require_memory(*columns.shape)
    return thresholded(columns.T @ columns, values.T @ columns, threshold)


def thresholded(gram: Array, projections: Array, threshold: ArrayLike) -> Array:
    """`stls` from ΘᵀΘ and (targets, terms) yᵀΘ."""
    gram, norms = unit_diagonal(gram.copy(), np.zeros(len(gram)))
    gram[np.diag_indices_from(gram)] += STLS_RIDGE
    projections = projections / norms
    start = dposv(gram, projections.T)[1].T
    limits = as_floats(threshold, "thresholds")
    fits = np.zeros((*limits.shape, *start.shape))
    for place in np.ndindex(fits.shape[:-1]):
        kept, values, limit = np.arange(len(gram)), start[place[-1]], limits[place[:-1]]
        while not (large := np.abs(values) >= limit).all():
            kept = kept[large]
            values = projections[place[-1], kept]
            if len(kept):
                values = dposv(gram[kept].take(kept, axis=1).T, values, overwrite_a=True)[1]
        fits[place][kept] = values
    return np.swapaxes(fits / norms, -1, -2)
