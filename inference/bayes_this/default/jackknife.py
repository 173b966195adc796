"""Standard errors that don't trust the noise to be even, Gaussian or independent."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.blas import dger

from bayes_this.arrays import Array
from bayes_this.default.model import Model
from bayes_this.default.rows import Rows
from bayes_this.evidence import INDEPENDENT


class Estimates(NamedTuple):
    """For each term, given the other terms in the model."""

    coefficient: Array  # unshrunk
    sparsity: Array  # the share of its column that the others don't explain
    assumed_sd: Array  # if the noise is even and independent
    robust_sd: Array  # from leaving out each block of rows; HC3, where blocks are single rows
    residual: Array  # (rows,) of the model


def estimate(rows: Rows, node: int, model: Model, chosen: Array) -> Estimates:
    """For the `chosen` places among the model's terms, whether they are active or not."""
    moments, optimum = model.moments, model.optimum
    held = np.append(0, optimum.active)  # with the constant
    places = np.append(held, np.setdiff1d(chosen, held))
    slots = np.argsort(places)[np.searchsorted(np.sort(places), chosen)]
    precision = moments.gram[np.ix_(held, held)] + np.diag(np.append(1, optimum.ridge))
    inverse = block_diag(1, optimum.inverse)

    # A coefficient is the target's product with its own column, less that column's regression on
    # the others, over its sparsity.
    overlap = moments.gram[np.ix_(chosen, held)]
    regression = overlap @ inverse
    sparsity = 1 - np.einsum("ij,ij->i", overlap, regression)
    inside = np.flatnonzero(slots < len(held))
    own = inverse.diagonal()[slots[inside]]
    sparsity[inside] = 1 / own - optimum.ridge[slots[inside] - 1]
    regression[inside] = -inverse[slots[inside]] / own[:, None]
    regression[inside, slots[inside]] = 0
    sparsity = np.maximum(sparsity, INDEPENDENT)

    scale = np.append(moments.constant_energy**0.5, moments.norms[places[1:]])
    shift = np.append(0, moments.offsets[places[1:]])
    mean = np.append(moments.target_offsets[0] * scale[0], optimum.mean)
    squares, residuals = np.zeros(len(chosen)), []
    for chunk in rows.chunks():
        columns = rows.columns(model.terms[places], chunk)
        columns = dger(-1, columns[0].copy(), shift, a=columns.T, overwrite_a=True).T
        columns *= 1 / scale[:, None]
        fitted = columns[: len(held)]
        residual = rows.targets[node, chunk] - mean @ fitted
        residuals.append(residual)
        if rows.blocks is None:
            leverage = np.einsum("ij,ij->j", inverse @ fitted, fitted)
            pulls = np.multiply(columns, residual / np.maximum(1 - leverage, 1e-6), out=columns)
        else:
            bounds = rows.blocks[(rows.blocks >= chunk.start) & (rows.blocks <= chunk.stop)]
            pulls = _block_pulls(columns, residual, precision, bounds - chunk.start)
        changes = pulls[slots] - regression @ pulls[: len(held)]
        squares += np.einsum("ij,ij->i", changes, changes)
    assumed = np.sqrt(optimum.variance / sparsity) / moments.norms[chosen]
    robust = np.sqrt(squares) / sparsity / moments.norms[chosen]
    coefficient = optimum.z[chosen] * assumed
    return Estimates(coefficient, sparsity, assumed, robust + 1e-300, np.concatenate(residuals))


def _block_pulls(columns: Array, residual: Array, precision: Array, bounds: Array) -> Array:
    """(columns, blocks): each block's columns times its residual under a fit without it."""
    size, pulls = len(precision), []
    for block in map(slice, bounds[:-1].tolist(), bounds[1:].tolist()):
        fitted = columns[:size, block]
        without = precision - fitted @ fitted.T + 1e-12 * np.eye(size)
        shift = np.linalg.solve(without, fitted @ residual[block])
        pulls.append(columns[:, block] @ (residual[block] + shift @ fitted))
    return np.transpose(pulls)
