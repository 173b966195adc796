"""The rows of the regression: where the library is evaluated, and how the noise is made white.

With derivatives given, a row is a sample. Otherwise it is a step between two samples. A step's
noise is a mix of observation noise, which it shares with the steps beside it, and process noise,
which is its own. The filter that whitens the mix is causal, and spans both extremes: it is the
integral form when observation noise dominates, and forward differences when process noise does.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky_banded

from bayes_this.arrays import Array
from bayes_this.channels import circular_mean, wrap
from bayes_this.jit import kernel
from bayes_this.library import Library, evaluate
from bayes_this.recordings import Recordings

MIXES = (1 / 300, 1 / 60, 1 / 15, 1 / 4, 1.0, 4.0, 16.0, 64.0, np.inf)  # process / observation
BLOCKS = 30, 200  # the fewest and most blocks that long recordings are cut into
BLOCK_ROWS = 100
CHUNK_ROWS = 4096
PILOT_ROWS, PILOT_TERMS = 10_000, 150


@dataclass(frozen=True)
class Rows:
    variables: Array  # (nodes, rows) states about the point of expansion
    targets: Array  # (nodes, rows) whitened derivatives
    blocks: Array | None  # (blocks + 1,) bounds of the runs of rows that may depend on each other
    factor: Array | None  # (2, rows) the banded Cholesky factor of the noise's covariance
    stride: float = 0.0  # 1 less a typical channel's correlation across a step

    def __len__(self) -> int:
        return int(self.variables.shape[1])

    def chunks(self) -> Iterator[slice]:
        """Whole blocks, a few thousand rows at a time."""
        bounds = np.arange(len(self) + 1) if self.blocks is None else self.blocks
        ends = bounds[np.searchsorted(bounds, np.arange(0, len(self), CHUNK_ROWS))]
        cuts = np.unique(np.append(ends, len(self))).tolist()
        return map(slice, cuts[:-1], cuts[1:])

    def columns(self, terms: Array, chunk: slice) -> Array:
        """(terms, rows), whitened."""
        values = evaluate(self.variables, terms, chunk)
        return values if self.factor is None else _whitened(values, self.factor[:, chunk])

    def unwhitened(self, residual: Array) -> Array:
        """The weights whose product with a raw column is the residual's with the whitened one."""
        if self.factor is None:
            return residual
        backwards = np.array([self.factor[0, ::-1], np.roll(self.factor[1, ::-1], -1)])
        return np.asarray(_whitened(residual[None, ::-1].copy(), backwards)[0, ::-1])

    def relative_to(self, node: int, phases: bool) -> "Rows":
        """With xⱼ - xᵢ in place of every other variable xⱼ."""
        variables = self.variables - self.variables[node]
        if phases:
            variables = wrap(variables - circular_mean(variables, axis=1)[:, None])
        variables[node] = self.variables[node]
        return replace(self, variables=variables)


def make_rows(recordings: Recordings) -> Rows:
    states = np.ascontiguousarray(recordings.states.T)
    if recordings.derivatives is not None:
        targets = (recordings.derivatives - recordings.derivatives.mean(axis=0)).T.copy()
        spread = states - states.mean(axis=1, keepdims=True)
        memory = (spread[:, 1:] * spread[:, :-1]).sum(axis=1) / (spread**2).sum(axis=1)
        in_sequence = np.median(memory) > 0.5
        blocks = _blocks(_cut(recordings.bounds)) if in_sequence else None
        return Rows(states, targets, blocks, None)

    assert recordings.times is not None
    starts = np.delete(np.arange(states.shape[1]), recordings.bounds[1:] - 1)
    steps = recordings.times[starts + 1] - recordings.times[starts]
    before = states.take(starts, axis=1)
    rates = states.take(starts + 1, axis=1) - before
    stride = float(np.median(rates.var(axis=1) / (2 * states.var(axis=1))))
    rates /= steps
    bounds = recordings.bounds - np.arange(len(recordings.bounds))
    midpoints = before + _foreseen(before, rates, bounds) * (steps / 2)
    rates -= rates.mean(axis=1, keepdims=True)
    pieces, steps = _cut(bounds), steps / np.median(steps)
    mix = _likeliest_mix(midpoints, rates, steps, pieces)
    if mix == np.inf and np.allclose(steps, 1):
        return Rows(midpoints, rates, _blocks(pieces), None, stride)
    factor = _factor(steps, pieces, mix)
    return Rows(midpoints, _whitened(rates, factor), _blocks(pieces), factor, stride)


def _cut(bounds: Array) -> Array:
    """The bounds of the stretches, with long ones cut into equal pieces."""
    rows, lengths = int(bounds[-1]), np.diff(bounds)
    length = rows / np.clip(rows / BLOCK_ROWS, *BLOCKS)
    passed = np.cumsum([0, *np.clip(np.round(lengths / length), 1, lengths)])
    return np.unique(np.interp(np.arange(passed[-1] + 1), passed, bounds).astype(int))


def _blocks(pieces: Array) -> Array:
    """Join pieces, where there are very many."""
    return np.append(pieces[: -1 : max(1, len(pieces) // BLOCKS[1])], pieces[-1])


def _foreseen(before: Array, rates: Array, bounds: Array) -> Array:
    """The part of each step's rate that the past predicts: by the state, and by the last step.

    Evaluating the library halfway along it is accurate to second order, like the midpoint rule,
    but keeps the step's own noise out of the step's regressors.
    """
    nodes, rows = before.shape
    scaled = before - before.mean(axis=1, keepdims=True)
    scaled /= np.linalg.norm(scaled, axis=1, keepdims=True) + 1e-300
    ridge = 1e-9 + (nodes / rows) ** 2
    loadings = np.linalg.inv(scaled @ scaled.T + ridge * np.eye(nodes)) @ scaled
    surprise = rates - rates.mean(axis=1, keepdims=True)
    surprise -= (surprise @ scaled.T) @ loadings
    surprise /= 1 - np.minimum(np.einsum("ij,ij->j", scaled, loadings), 0.9)  # leave each row out
    last = np.roll(surprise, 1, axis=1)
    last[:, bounds[:-1]] = 0
    memory = np.einsum("ij,ij->i", last, surprise) / (np.einsum("ij,ij->i", last, last) + 1e-300)
    return np.asarray(rates - surprise + memory[:, None] * last)


def _likeliest_mix(variables: Array, rates: Array, steps: Array, pieces: Array) -> float:
    """The mix under which a pilot regression, on the first rows, is most likely."""
    rows = min(len(steps), PILOT_ROWS)
    room = min(PILOT_TERMS, rows // 4)
    library = Library(len(variables), 2)
    if len(Library(len(variables), 3)) <= room:
        library = Library(len(variables), 3)
    design = evaluate(variables, library.terms[:room], slice(rows))
    both = np.vstack([design, rates[: max(room - 1, 1), :rows]])
    both /= np.linalg.norm(both, axis=1, keepdims=True) + 1e-300
    costs, size = [], len(design)
    for mix in MIXES:
        factor = _factor(steps[:rows], pieces[pieces < rows], mix)
        white = _whitened(both.copy(), factor)
        gram = white @ white.T
        lower = np.linalg.cholesky(gram + np.diag(1e-11 * gram.diagonal() + 1e-300))
        residual = (lower[size:, size:] ** 2).sum(axis=1)
        costs.append(np.log(residual).mean() + 2 * np.log(factor[0]).mean())
    return MIXES[int(np.argmin(costs))]


def _factor(steps: Array, pieces: Array, mix: float) -> Array:
    observed = 1 / (1 + mix)
    bands = np.zeros((2, len(steps)))
    bands[0] = 2 * observed / steps**2 + (1 - observed) / steps
    bands[1, :-1] = -observed / (steps[1:] * steps[:-1])
    bands[1, pieces - 1] = 0
    return np.asarray(cholesky_banded(bands, lower=True))


def _whitened(values: Array, factor: Array) -> Array:
    """Solve with the banded factor, in place."""
    _recur(values, 1 / factor[0], -np.roll(factor[1], 1) / factor[0])
    return values


@kernel
def _recur(values: Array, scale: Array, carry: Array) -> None:
    for line in range(len(values)):
        last = 0.0
        for row in range(len(scale)):
            last = values[line, row] * scale[row] + carry[row] * last
            values[line, row] = last
