"""What one channel's fit says about the errors that no test for noise can see."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from bayes_this.arrays import Array
from bayes_this.fdr.bases import Packed
from bayes_this.fdr.jackknife import unit_columns
from bayes_this.fdr.noise import Filter
from bayes_this.fdr.search import Outcome

FOLDS = 5
SAMPLED_ROWS = 10_000  # of the residual, to compare with other channels'
TIME_SCALES = (0.3, 1.5)  # of the fading means of the past, in the time that a channel remembers
MOST_REMEMBERED = 12  # sources


class Symptoms(NamedTuple):
    """Energies are shares of the target's, so none depends on units."""

    unexplained: float  # the energy that is left
    coupled: float  # the energy that the sources explain beyond the target's own terms
    slip: float  # how far the midpoints are off the fitted path, in the channel's sd
    remembered: float  # the energy that the past explains beyond the fit, and beyond chance
    separation: dict[int, float]  # by order: the share of a likely group's column that is its own
    freedom: float  # how many independent rows the residual is worth, over its rows
    residual: Array  # (sampled steps,) of unit norm
    explained: tuple[float, float, float]  # held-out R² by its own terms, with pairs, with groups
    curved: bool  # the fit needs more than first shells and lags
    z_memory: float


def examine(outcome: Outcome, residual: Array) -> Symptoms:
    rows, sketch, groups, layout, fit, gains = outcome
    total = fit.moments.energy[0] + 1e-300
    shells = np.searchsorted(layout.bounds, fit.optimum.active, side="right") - 1
    sources = np.array([0, *(len(groups[number]) for number in layout.groups[shells])])
    grams = _fold_grams(outcome, residual)
    explained = _held_out_shares(grams[:, : len(sources) + 1, : len(sources) + 1], fit, sources)

    sizes = np.array([len(group) for group in groups])
    likely = np.array([set(sketch.neighbours).issuperset(group) for group in groups])
    separation = {}
    for size in np.unique(sizes[1:]).tolist():
        own = (sizes == size) & (likely if (likely & (sizes == size)).any() else True)
        separation[size + 1] = float(np.median(gains.sparsity[own]))
    sample = np.zeros(len(rows.steps), np.float32)
    sample[rows.index] = residual / (residual.std() + 1e-300)
    sample = sample[:: -(-len(sample) // SAMPLED_ROWS)]
    remembered, z_memory = _remembered(grams.sum(axis=0), outcome)
    return Symptoms(
        unexplained=float(residual @ residual / total),
        coupled=max(explained[2] - max(explained[0], 0), 0),
        slip=_slip(outcome),
        remembered=remembered / total,
        separation=separation,
        freedom=fit.moments.freedom / len(rows),
        residual=sample / (np.linalg.norm(sample) + 1e-30),
        explained=explained,
        z_memory=z_memory,
        curved=any(sketch.depths.values()),
    )


def _fold_grams(outcome: Outcome, residual: Array) -> Array:
    """(folds, lines, lines) of the constant and the active terms, the target, and the past."""
    rows, fit = outcome.rows, outcome.fit
    past = _fading_past(outcome)
    held = np.append(0, fit.optimum.active)
    edges = np.linspace(0, len(rows), FOLDS + 1).astype(int)
    grams = np.zeros((FOLDS, *[len(held) + 1 + len(past)] * 2))
    for chunk, columns in unit_columns(rows, fit, held):
        lines = np.vstack([columns, rows.target[chunk], past[:, chunk]])
        cuts = np.clip(edges - chunk.start, 0, lines.shape[1]).tolist()
        for gram, start, stop in zip(grams, cuts, cuts[1:], strict=False):
            if stop > start:
                gram += lines[:, start:stop] @ lines[:, start:stop].T
    return grams


def _held_out_shares(grams: Array, fit, sources: Array) -> tuple[float, float, float]:
    """The target is the last line of each fold's Gram matrix."""
    shares, whole = [], grams.sum(axis=0)
    ridge = np.append(0, fit.optimum.ridge) + 1e-9
    for most in (0, 1, sources.max()):
        used, error = np.flatnonzero(sources <= most), 0.0
        if len(shares) and len(used) == (sources <= len(shares) - 1).sum():
            shares.append(shares[-1])
            continue
        for gram in grams:
            rest = whole[used] - gram[used]
            weights = np.linalg.solve(rest[:, used] + np.diag(ridge[used]), rest[:, -1])
            own = gram[used]
            error += gram[-1, -1] - 2 * weights @ own[:, -1] + weights @ own[:, used] @ weights
        shares.append(float(1 - max(error, 0) / (fit.moments.energy[0] + 1e-300)))
    return shares[0], shares[1], shares[2]


def _fading_past(outcome: Outcome) -> Array:
    """(lines, rows), whitened: how far the target and its sources have lately moved."""
    rows, steps = outcome.rows, outcome.rows.steps
    if steps.changes is None:
        return np.zeros((0, len(rows)))
    members = (source for group in outcome.sketch.depths for source in group)
    channels = list(dict.fromkeys([rows.channel, *members]))[:MOST_REMEMBERED]
    last = np.roll(steps.changes[channels], 1, axis=1) * (steps.ages > 0)
    last -= last.mean(axis=1, keepdims=True)
    lines = []
    for scale in TIME_SCALES:
        kept = np.exp(-max(steps.stride, 1 / (steps.ages.mean() + 1)) / scale)
        fading = Filter(np.ones(len(steps)), kept * (steps.ages > 0)).whiten(last.copy())
        lines.append(fading.take(rows.index, axis=1))
    return rows.whiten(np.vstack(lines))


def _remembered(gram: Array, outcome: Outcome) -> tuple[float, float]:
    optimum = outcome.fit.optimum
    held = len(optimum.active) + 1
    if len(gram) == held + 1:
        return 0.0, 0.0
    precision = gram[:held, :held] + np.diag(np.append(0, optimum.ridge) + 1e-11)
    rest = gram[held:, held:] - gram[held:, :held] @ np.linalg.solve(precision, gram[:held, held:])
    floor = np.diag(1e-7 * gram.diagonal()[held + 1 :] + 1e-300)
    energy = rest[0, 1:] @ np.linalg.solve(rest[1:, 1:] + floor, rest[1:, 0])
    count = len(rest) - 1
    z = float(-ndtri(np.clip(chdtrc(count, energy / optimum.variance), 1e-300, 0.999)))
    return float(max(energy - optimum.variance * count, 0)), z


def _slip(outcome: Outcome) -> float:
    rows, steps = outcome.rows, outcome.rows.steps
    if steps.foreseen is None:
        return 0.0
    terms, coefficients = outcome.fit.equation()
    sample = slice(SAMPLED_ROWS)
    fitted = coefficients @ rows.raw_columns(Packed.of(terms), sample)
    missed = (fitted - steps.foreseen[rows.channel, rows.index[sample]]) * rows.spans[sample]
    return float(missed.std() * steps.step / 2 / steps.spreads[rows.channel])
