"""What each group's block adds to a fit of all the others, shell by shell."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, ndtri

from bayes_this.arrays import Array
from bayes_this.evidence import INDEPENDENT
from bayes_this.fdr.fit import Fit
from bayes_this.jit import kernel

ROWS_PER_TERM = 20  # that a block needs before its higher shells are tested
FIRST_SHARE = 0.8  # of a hyperedge's error rate, spent on its first shell alone


class Layout(NamedTuple):
    """Where the blocks are in a working set: one after another, and shell after shell."""

    bounds: Array  # (shells + 1,) among the terms
    groups: Array  # (shells,) the number of each shell's group
    levels: Array  # (shells,)

    @property
    def firsts(self) -> Array:
        """(groups + 1,) each group's first shell, and the end."""
        return np.append(np.flatnonzero(self.levels == 0), len(self.levels))


class Gains(NamedTuple):
    """For each shell, of its block up to and including it."""

    energy: Array  # of the target that it explains, beyond the other blocks
    sizes: Array  # its independent terms
    coefficients: Array  # (shells, most terms in a block) by least squares, on unit columns
    sparsity: Array  # (groups,) the share of the first term's column that the other blocks lack
    freedom: Array  # (shells,) that is left for the noise
    variance: Array  # (shells,) of the noise
    shares: Array  # (shells,) of the group's error rate; 0 where there are too few rows for a test

    def tails(self, energy: Array, freedom: Array) -> Array:
        """The F-test's p-values."""
        sizes, ratio = np.maximum(self.sizes, 1), np.maximum(energy, 0) / self.variance
        return np.asarray(betainc(freedom / 2, sizes / 2, freedom / (freedom + ratio)))

    def p_values(self, tails: Array) -> Array:
        """Raised to allow for the trials at other levels, so they may pass 1."""
        return np.where(self.shares > 0, tails / np.maximum(self.shares, 1e-9), np.inf)


def measure_gains(fit: Fit, layout: Layout) -> Gains:
    moments, optimum, firsts = fit.moments, fit.optimum, layout.firsts
    overlap = moments.gram[optimum.active]
    regression = optimum.inverse @ overlap
    ridge, quality = np.zeros(len(fit.terms)), moments.projections[0] - optimum.mean @ overlap
    ridge[optimum.active], quality[optimum.active] = optimum.ridge, optimum.mean
    slots = np.full(len(fit.terms), -1)
    slots[optimum.active] = np.arange(len(optimum.active))
    shells, widest = len(layout.levels), np.diff(layout.bounds[firsts]).max()
    energy, sizes, coefficients = np.zeros(shells), np.zeros(shells), np.zeros((shells, widest))
    sparsity = np.zeros(len(firsts) - 1)
    swept = _Swept(
        moments.gram, overlap.T.copy(), regression.T.copy(), optimum.inverse, slots, ridge, quality
    )
    _sweep_blocks(swept, layout.bounds, firsts, _Sums(energy, sizes, coefficients, sparsity))

    left = max(moments.freedom - fit.determined, 1.0)
    tested = (layout.levels == 0) | (sizes * ROWS_PER_TERM <= moments.freedom)
    higher = (1 - FIRST_SHARE) / 2.0 ** np.minimum(layout.levels, 3)
    alone = np.bincount(layout.groups, tested)[layout.groups] == 1
    shares = np.where(layout.levels == 0, np.where(alone, 1, FIRST_SHARE), higher * tested)
    variance = np.full(shells, optimum.variance)
    return Gains(energy, sizes, coefficients, sparsity, np.full(shells, left), variance, shares)


def best_shells(p_values: Array, layout: Layout) -> Array:
    """(groups,) the shell at which each is most significant."""
    return np.asarray(np.lexsort([p_values, layout.groups])[layout.firsts[:-1]])


def as_z(p_values: Array) -> Array:
    """The size of a standard normal value that is as rare."""
    return np.asarray(-ndtri(np.clip(p_values, 1e-300, 1) / 2))


class _Swept(NamedTuple):
    """The parts of the Gram matrix swept on the active terms, as in `bayes_this.evidence`."""

    gram: Array  # (terms, terms)
    overlap: Array  # (terms, active)
    regression: Array  # (terms, active)
    inverse: Array  # (active, active)
    slots: Array  # (terms,) among the active ones, or -1
    ridge: Array  # (terms,)
    quality: Array  # (terms,) an active term's mean, and another's product with the residual


class _Sums(NamedTuple):
    energy: Array
    sizes: Array
    coefficients: Array
    sparsity: Array


@kernel
def _sweep_blocks(swept: _Swept, bounds: Array, firsts: Array, sums: _Sums) -> None:
    """For each block: take its terms out of the fit, then bring them in without their priors."""
    for group in range(len(firsts) - 1):
        start, stop = bounds[firsts[group]], bounds[firsts[group + 1]]
        size = stop - start
        matrix = np.empty((size, size + 1))  # with the qualities as its last column
        for row in range(size):
            matrix[row, size] = swept.quality[start + row]
            for column in range(row + 1):
                entry = _entry(swept, start + row, start + column)
                matrix[row, column] = matrix[column, row] = entry
        for row in range(size):
            if swept.slots[start + row] >= 0:
                _sweep(matrix, row, -1.0)
                matrix[row, row] -= swept.ridge[start + row]
        sums.sparsity[group] = matrix[0, 0] if size else 0.0
        energy, count, entered = 0.0, 0, np.zeros(size)
        for shell in range(firsts[group], firsts[group + 1]):
            for row in range(bounds[shell] - start, bounds[shell + 1] - start):
                if matrix[row, row] > INDEPENDENT:
                    energy += matrix[row, size] ** 2 / matrix[row, row]
                    count, entered[row] = count + 1, 1.0
                    _sweep(matrix, row, 1.0)
            sums.energy[shell], sums.sizes[shell] = energy, count
            for row in range(size):
                sums.coefficients[shell, row] = entered[row] * matrix[row, size]


@kernel
def _entry(swept: _Swept, first: int, second: int) -> float:
    one, other = swept.slots[first], swept.slots[second]
    if one >= 0 and other >= 0:
        return float(-swept.inverse[one, other])
    if one >= 0 or other >= 0:
        return float(swept.regression[second if one >= 0 else first, max(one, other)])
    entry = swept.gram[first, second]
    for slot in range(swept.overlap.shape[1]):
        entry -= swept.overlap[first, slot] * swept.regression[second, slot]
    return float(entry)


@kernel
def _sweep(matrix: Array, pivot: int, direction: float) -> None:
    """Bring a term into the regression (direction 1), or take it out (-1)."""
    scale = 1 / matrix[pivot, pivot]
    for row in range(len(matrix)):
        if row != pivot:
            factor = matrix[row, pivot] * scale
            for column in range(matrix.shape[1]):
                matrix[row, column] -= factor * matrix[pivot, column]
            matrix[row, pivot] = direction * factor
    for column in range(matrix.shape[1]):
        matrix[pivot, column] *= direction * scale
    matrix[pivot, pivot] = -scale
