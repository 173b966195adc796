"""Is there signal beyond pairs? The posterior predictive check of Section V, in closed form.

The projector P₂ annihilates the pairwise columns, so the discrepancy T is the same for every
posterior draw: it is the drop in the residual sum of squares when the group terms join the rest.
Its replicates are σ²·χ², which gives the p-value with no sampling.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf
from scipy.special import chdtrc, chdtri, fdtrc

from bayes_this.arrays import Array, as_regression
from bayes_this.errors import InputError
from bayes_this.evidence import NOISE_FLOOR
from bayes_this.library import Library
from bayes_this.regression import Moments, noise_levels
from bayes_this.threads import one_thread


@dataclass(frozen=True)
class Check:
    """A small p-value says that pairs alone don't explain the data."""

    p_value: float
    node_p_values: Array
    test: Literal["predictive", "F", "selection"]


@one_thread()
def predictive_check(
    library: Library, design: ArrayLike, targets: ArrayLike, noise_sd: ArrayLike | None = None
) -> Check:
    """Algorithm 1's check for each node and pooled; a nested F-test if `noise_sd` is unknown.

    design: (samples, terms), the library's columns. targets: (samples, nodes).
    """
    columns, values = as_regression(design, targets)
    if (columns.shape[1], values.shape[1]) != (len(library), library.nodes):
        raise InputError(f"Give {len(library)} columns and {library.nodes} targets for {library}.")
    if not can_check(library, len(columns)):
        raise InputError(
            f"The check needs group terms, and more samples ({len(columns)}) than terms "
            f"({len(library)})."
        )
    return check_moments(
        library, Moments.of(columns, values), noise_levels(noise_sd, library.nodes)
    )


def can_check(library: Library, samples: int) -> bool:
    return min(library.order, library.nodes) > 2 and samples > len(library)


def check_moments(library: Library, moments: Moments, noise: Array) -> Check:
    explained, rank = _explained(moments.gram, moments.projections)
    drop, freedom = np.empty(library.nodes), np.empty(library.nodes)
    terms = library.terms
    new = (terms >= 0) & (np.diff(terms, axis=1, prepend=-1) != 0)
    for node in range(library.nodes):
        pairwise = np.flatnonzero((new & (terms != node)).sum(axis=1) < 2)
        gram = moments.gram[np.ix_(pairwise, pairwise)]
        by_pairs, pair_rank = _explained(gram, moments.projections[node, pairwise])
        drop[node], freedom[node] = max(explained[node] - by_pairs, 0), max(rank - pair_rank, 1)
    if noise.all():
        discrepancy = drop / noise**2
        pooled = chdtrc(freedom.sum(), discrepancy.sum())
        return Check(float(pooled), chdtrc(freedom, discrepancy), "predictive")
    left = moments.freedom - rank
    residual = np.maximum(moments.energy - explained, NOISE_FLOOR * moments.energy + 1e-300)
    p_values = fdtrc(freedom, left, drop / freedom / (residual / left))
    # Nodes have their own noise levels, so their tests pool as the χ² values of equal tail.
    pooled = chdtrc(freedom.sum(), chdtri(freedom, p_values).sum())
    return Check(float(pooled), p_values, "F")


def _explained(gram: Array, projections: Array) -> tuple[Array, int]:
    """The energy that least squares explains, and the design's rank."""
    factor, pivots, rank, _ = dpstrf(gram, tol=1e-11, lower=True)
    kept = projections[..., pivots[:rank] - 1]
    return (solve_triangular(factor[:rank, :rank], kept.T, lower=True) ** 2).sum(axis=0), rank
