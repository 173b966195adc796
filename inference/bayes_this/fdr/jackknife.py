"""Leaving out each block of rows in turn: for prediction errors, and for standard errors that don't
trust the noise to be even, Gaussian or independent. Where blocks are single rows, this is HC3."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.blas import dger
from scipy.linalg.lapack import dposv

from bayes_this.arrays import Array
from bayes_this.fdr.bases import Packed
from bayes_this.fdr.fit import Fit
from bayes_this.fdr.rows import Rows


class Jackknife(NamedTuple):
    residual: Array  # (rows,)
    held_out: Array  # (rows,) the residual under the fit without the row's block
    variances: Array  # (contrasts,) of each contrast's product with the target
    spread: Array  # (contrasts,) over how many blocks each is, in effect


def jackknife(rows: Rows, fit: Fit, contrasts: Array) -> Jackknife:
    """contrasts: (contrasts, terms), combinations of the fit's unit columns."""
    moments, optimum = fit.moments, fit.optimum
    held = np.append(0, optimum.active)  # with the constant
    places = np.append(held, np.setdiff1d(np.flatnonzero(contrasts.any(axis=0)), held))
    precision = moments.gram[np.ix_(held, held)] + np.diag(np.append(1, optimum.ridge))
    inverse = block_diag(1, optimum.inverse)
    mean = np.append(moments.target_offsets[0] * moments.constant_energy**0.5, optimum.mean)
    contrasts = contrasts[:, places]
    residual, held_out = np.empty((2, len(rows)))
    variances, energies, squares = np.zeros((3, len(contrasts)))
    for chunk, columns in unit_columns(rows, fit, places):
        fitted = columns[: len(held)]
        residual[chunk] = rows.target[chunk] - mean @ fitted
        lines = contrasts @ columns
        if rows.blocks is None:
            leverage = np.einsum("ij,ij->j", inverse @ fitted, fitted)
            held_out[chunk] = residual[chunk] / np.maximum(1 - leverage, 1e-6)
            pulls, by_block = lines * held_out[chunk], lines**2
        else:
            bounds = rows.blocks[(rows.blocks >= chunk.start) & (rows.blocks <= chunk.stop)]
            bounds, own, without = bounds - chunk.start, residual[chunk], held_out[chunk]
            for block in map(slice, bounds[:-1].tolist(), bounds[1:].tolist()):
                without[block] = _without_block(fitted[:, block], own[block], precision, inverse)
            pulls = np.add.reduceat(lines * without, bounds[:-1], axis=1)
            by_block = np.add.reduceat(lines**2, bounds[:-1], axis=1)
        energies += by_block.sum(axis=1)
        squares += np.einsum("ij,ij->i", by_block, by_block)
        variances += np.einsum("ij,ij->i", pulls, pulls)
    return Jackknife(residual, held_out, variances, energies**2 / (squares + 1e-300))


def unit_columns(rows: Rows, fit: Fit, places: Array) -> Iterator[tuple[slice, Array]]:
    """Chunks of the columns as the fit's moments have them. `places` start with the constant's."""
    moments, packed = fit.moments, Packed.of([fit.terms[place] for place in places.tolist()])
    scale = np.append(moments.constant_energy**0.5, moments.norms[places[1:]])
    shift = np.append(0, moments.offsets[places[1:]])
    for chunk in rows.chunks():
        columns = rows.columns(packed, chunk)
        columns = dger(-1, columns[0].copy(), shift, a=columns.T, overwrite_a=True).T
        columns *= 1 / scale[:, None]
        yield chunk, columns


def _without_block(columns: Array, residual: Array, precision: Array, inverse: Array) -> Array:
    """One block's residual under the fit without it, through the smaller of two equal systems."""
    terms, rows = columns.shape
    if 2 * rows < terms:
        matrix = (1 + 1e-9) * np.eye(rows) - columns.T @ (inverse @ columns)
        _, solution, failed = dposv(matrix, residual)
    else:
        matrix = precision - columns @ columns.T + 1e-11 * np.eye(terms)
        _, shift, failed = dposv(matrix, columns @ residual)
        solution = residual + shift @ columns
    return np.asarray(1e3 * residual if failed else solution)  # the block alone settles some term
