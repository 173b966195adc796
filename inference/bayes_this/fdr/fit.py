"""A sparse fit on a working set of terms, which allows for the terms that it doesn't select.

A hyperedge has a whole series of terms, most of them small. If they are selected one by one, those
left out pass their share to false hyperedges that resemble them. So they all stay in as *nuisance*
terms, each kind with one prior variance that the data set.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from bayes_this.arrays import Array
from bayes_this.evidence import NOISE_FLOOR, Optimum, maximize
from bayes_this.fdr.bases import Term
from bayes_this.regression import Moments

NEGLIGIBLE = 1e4  # the ridge at which a nuisance term is dropped
FIRST_RIDGE = 0.03
ITERATIONS = 5


@dataclass(frozen=True)
class Fit:
    terms: list[Term]
    moments: Moments
    optimum: Optimum  # nuisance terms are active, and have z = 0

    @property
    def selected(self) -> Array:
        """The places of the active terms that earned their place."""
        return np.asarray(self.optimum.active[self.optimum.z[self.optimum.active] != 0])

    @property
    def determined(self) -> float:
        """How many of the active terms the data settle, as opposed to their priors."""
        return float((1 - self.optimum.ridge * self.optimum.inverse.diagonal()).sum())

    def equation(self) -> tuple[list[Term], Array]:
        """The constant and the active terms, and their coefficients."""
        moments, active = self.moments, self.optimum.active
        values = self.optimum.mean / moments.norms[active]
        constant = moments.target_offsets[0] - values @ moments.offsets[active]
        return [self.terms[place] for place in [0, *active]], np.append(constant, values)


def nuisance_fit(
    terms: list[Term],
    moments: Moments,
    thresholds: Array,
    kinds: Array,
    likely: Array,
    least: float,
) -> Fit:
    """Integrate the nuisance terms out, and select among the others.

    kinds: (terms,) a label for each nuisance term, and -1 for the others.
    likely: (terms,) which others to hold in the model while the nuisance priors are learned.
    least: the least ridge of a nuisance term.
    """
    gram, projections, energy = moments.gram, moments.projections[0], moments.energy[0]
    nuisance, others = np.flatnonzero(kinds >= 0), np.flatnonzero(kinds < 0)
    ridge = _shared_ridges(moments, nuisance, kinds[nuisance], others[likely[others]], least)
    nuisance, ridge = nuisance[ridge < NEGLIGIBLE], ridge[ridge < NEGLIGIBLE]

    root = _inverse_root(gram, nuisance, ridge)
    overlap, own = root @ gram[nuisance].take(others, axis=1), root @ projections[nuisance]
    optimum = maximize(
        gram[others].take(others, axis=1) - overlap.T @ overlap,
        projections[others] - own @ overlap,
        max(energy - own @ own, NOISE_FLOOR * energy),
        moments.freedom,
        thresholds[others],
    )
    active = np.append(nuisance, others[optimum.active])
    ridge, z = np.append(ridge, np.maximum(optimum.ridge, 1e-11)), np.zeros(len(terms))
    root = _inverse_root(gram, active, ridge)
    mean, z[others] = root @ projections[active] @ root, optimum.z
    whole = replace(optimum, active=active, ridge=ridge, mean=mean, inverse=root.T @ root, z=z)
    return Fit(terms, moments, whole)


def _shared_ridges(
    moments: Moments, nuisance: Array, kinds: Array, likely: Array, least: float
) -> Array:
    """MacKay's fixed point for the evidence, with one ridge for each kind."""
    columns, count = np.append(nuisance, likely), len(nuisance)
    kinds = np.unique(kinds, return_inverse=True)[1]
    projections, energy = moments.projections[0, columns], moments.energy[0]
    ridge = np.where(np.arange(len(columns)) < count, FIRST_RIDGE, 1e-7)
    for _ in range(ITERATIONS):
        root = _inverse_root(moments.gram, columns, ridge)
        mean = root @ projections @ root
        variance = max(energy - mean @ projections, NOISE_FLOOR * energy) / (
            moments.freedom - len(likely)
        )
        determined = 1 - ridge * np.einsum("ij,ij->j", root, root)
        sizes = np.bincount(kinds, mean[:count] ** 2) + 1e-30 * energy + 1e-300
        best = variance * np.bincount(kinds, determined[:count]) / sizes
        ridge[:count] = np.clip(best, least, NEGLIGIBLE)[kinds]
    return ridge[:count]


def _inverse_root(gram: Array, columns: Array, ridge: Array) -> Array:
    """R, such that RᵀR is the inverse of the columns' Gram matrix with the ridge added."""
    matrix = gram[columns].take(columns, axis=1)
    if not len(columns):
        return matrix
    matrix.flat[:: len(columns) + 1] += ridge
    lower = dpotrf(matrix.T, lower=True, overwrite_a=True)[0]
    return np.asarray(dtrtri(lower, lower=True, overwrite_c=True)[0])
