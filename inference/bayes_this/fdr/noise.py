"""Making the noise of a flow's steps white.

A step's noise is a mix of observation noise, which it shares with the steps beside it, and process
noise, which is its own. The filter that whitens the mix is causal, and spans both extremes: it is
the integral form when observation noise dominates, and forward differences when process noise does.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.jit import kernel

MIXES = (1 / 256, 1 / 32, 1 / 4, 2.0, 16.0, 128.0, np.inf)  # process / observation
PASSAGE, LOUD = 9, 3.0  # rows, and their variance over the median passage's
CLEARLY = 8.0  # of deviance


class Filter(NamedTuple):
    """whiteₜ = scaleₜ·rawₜ + carryₜ·whiteₜ₋₁, which solves with the noise's Cholesky factor."""

    scale: Array  # (rows,)
    carry: Array  # (rows,); 0 at the start of each piece

    @classmethod
    def of(cls, spans: Array, pieces: Array, mix: float) -> "Filter":
        """spans: (rows,) over their median. pieces: the bounds at which the filter starts again."""
        observed = 1 / (1 + mix)
        variance = 2 * observed / spans**2 + (1 - observed) / spans
        covariance = -observed / (spans * np.roll(spans, 1))
        covariance[pieces[:-1]] = 0
        _factorize(variance, covariance)
        return cls(variance, covariance)

    def whiten(self, values: Array, rows: slice = slice(None)) -> Array:
        """`values` (lines, rows) in place. `rows` must start a piece."""
        _recur(values, self.scale[rows], self.carry[rows])
        return values

    def transposed(self, white: Array) -> Array:
        """The weights whose product with a raw column is that of `white` with the whitened one."""
        backwards = white[None, ::-1].copy()
        _recur(backwards, np.ones(len(white)), np.roll(self.carry[::-1], 1))
        return np.asarray(backwards[0, ::-1] * self.scale)


def likeliest_mix(
    columns: Array, targets: Array, spans: Array, pieces: Array, held: float | None = None
) -> float:
    """The mix under which regressing `targets` on `columns`, both (lines, rows), is most likely.
    The mix that is `held` stays, unless another is clearly better."""
    both = np.vstack([columns, targets])
    both /= np.linalg.norm(both, axis=1, keepdims=True) + 1e-300
    size = len(columns)

    @cache
    def cost(mix: float) -> float:
        noise = Filter.of(spans, pieces, mix)
        white = noise.whiten(both.copy())
        gram = white @ white.T
        lower = np.linalg.cholesky(gram + np.diag(1e-11 * gram.diagonal() + 1e-300))
        residual = (lower[size:, size:] ** 2).sum(axis=1)
        return float(np.log(residual).mean() - 2 * np.log(noise.scale).mean())

    best = min(MIXES, key=cost)
    for factor in (2.5, 1.5):
        best = min(best, max(best / factor, MIXES[0]), best * factor, key=cost)
    return held if held is not None and cost(held) < cost(best) + CLEARLY / len(spans) else best


def quiet_weights(residual: Array) -> Array | None:
    """(rows,) that cap the residual's local variance, if some passages are far louder than most.
    Left as they are, any term that peaks in one of those would seem to explain much."""
    # Without the row itself, whose weight would otherwise favour whatever the fit already says.
    around = (np.arange(PASSAGE) != PASSAGE // 2) / (PASSAGE - 1)
    local = np.convolve(residual**2, around)[PASSAGE // 2 :][: len(residual)]
    cap = LOUD * np.median(local) + 1e-6 * local.mean() + 1e-300
    if np.maximum(local - cap, 0).sum() < 0.1 * local.sum():
        return None
    return np.asarray(np.sqrt(cap / np.maximum(local, cap)))


@kernel
def _factorize(variance: Array, covariance: Array) -> None:
    """In place, from the two bands of the covariance to the filter's scale and carry."""
    scale = 0.0
    for row in range(len(variance)):
        below = covariance[row] * scale
        scale = 1 / np.sqrt(variance[row] - below**2)
        variance[row], covariance[row] = scale, -below * scale


@kernel
def _recur(values: Array, scale: Array, carry: Array) -> None:
    # Each row waits for the last, so four lines go side by side. The last may be done repeatedly.
    top = len(values) - 1
    for line in range(0, len(values), 4):
        first, second = values[line], values[min(line + 1, top)]
        third, fourth = values[min(line + 2, top)], values[min(line + 3, top)]
        a = b = c = d = 0.0
        for row in range(len(scale)):
            a = first[row] * scale[row] + carry[row] * a
            b = second[row] * scale[row] + carry[row] * b
            c = third[row] * scale[row] + carry[row] * c
            d = fourth[row] * scale[row] + carry[row] * d
            first[row], second[row], third[row], fourth[row] = a, b, c, d
