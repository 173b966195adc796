"""Standard errors that don't trust the noise to be even, Gaussian or independent."""

import numpy as np

from bayes_this.arrays import Array
from bayes_this.default.model import Model
from bayes_this.default.rows import Rows
from bayes_this.evidence import INDEPENDENT


def estimates(
    rows: Rows, node: int, model: Model, chosen: Array
) -> tuple[Array, Array, Array, Array]:
    """For the `chosen` places among the model's terms: each one's unshrunk coefficient given the
    other terms in the model, its standard error if the noise is as assumed, and its standard error
    from leaving out one block of rows at a time (HC3, where blocks are single rows).
    Last, the residual."""
    moments, optimum = model.moments, model.optimum
    active, size = optimum.active, len(optimum.active)
    places = np.concatenate([[0], active, np.setdiff1d(chosen, active)])
    slots = np.argsort(places)[np.searchsorted(np.sort(places), chosen)]

    # Each coefficient is the target's product with one combination of the columns.
    overlap = moments.gram[np.ix_(chosen, active)]
    combination = np.zeros((len(chosen), len(places)))
    combination[:, 1 : size + 1] = -overlap @ optimum.inverse
    sparsity = 1 + np.einsum("ij,ij->i", overlap, combination[:, 1 : size + 1])
    inside = np.flatnonzero(slots <= size)
    own = optimum.inverse.diagonal()[slots[inside] - 1]
    sparsity[inside] = 1 / own - optimum.ridge[slots[inside] - 1]
    combination[inside, 1 : size + 1] = optimum.inverse[slots[inside] - 1] / own[:, None]
    combination[np.arange(len(chosen)), slots] = 1
    sparsity = np.maximum(sparsity, INDEPENDENT)
    combination /= sparsity[:, None]

    scale = np.append(moments.constant_energy**0.5, moments.norms[places[1:]])
    precision = moments.gram[np.ix_(places[: size + 1], places[: size + 1])]
    precision += np.diag(np.append(1, optimum.ridge))
    mean = np.append(moments.target_offsets[0] * scale[0], optimum.mean)
    squares, residuals = np.zeros(len(chosen)), []
    for chunk in rows.chunks():
        columns = rows.columns(model.terms[places], chunk)
        columns[1:] -= moments.offsets[places[1:], None] * columns[0]
        columns /= scale[:, None]
        fitted = columns[: size + 1]
        residual = rows.targets[node, chunk] - mean @ fitted
        residuals.append(residual)
        if rows.blocks is None:
            leverage = (
                np.einsum("ij,ij->j", optimum.inverse @ fitted[1:], fitted[1:]) + fitted[0] ** 2
            )
            pulls = columns * (residual / np.maximum(1 - leverage, 1e-6))
        else:
            bounds = rows.blocks[(rows.blocks >= chunk.start) & (rows.blocks <= chunk.stop)]
            pulls = _block_pulls(columns, residual, precision, bounds - chunk.start)
        squares += ((combination @ pulls) ** 2).sum(axis=1)
    assumed = np.sqrt(optimum.variance / sparsity) / moments.norms[chosen]
    robust = np.sqrt(squares) / moments.norms[chosen]
    return optimum.z[chosen] * assumed, assumed, robust, np.concatenate(residuals)


def _block_pulls(columns: Array, residual: Array, precision: Array, bounds: Array) -> Array:
    """(columns, blocks): each block's columns times its residual under a fit without it."""
    size, pulls = len(precision), []
    for block in map(slice, bounds[:-1].tolist(), bounds[1:].tolist()):
        fitted = columns[:size, block]
        without = precision - fitted @ fitted.T + 1e-12 * np.eye(size)
        shift = np.linalg.solve(without, fitted @ residual[block])
        pulls.append(columns[:, block] @ (residual[block] + shift @ fitted))
    return np.transpose(pulls)
