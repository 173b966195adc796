"""What one channel's fit says about the errors that no test for noise can see."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpotrf
from scipy.special import chdtrc, ndtri

from bayes_this.arrays import Array
from bayes_this.fdr.bases import Packed
from bayes_this.fdr.blocks import measure_gains
from bayes_this.fdr.fit import Fit
from bayes_this.fdr.jackknife import unit_columns
from bayes_this.fdr.noise import Filter
from bayes_this.fdr.search import Outcome

MODERATE = 1e-4  # a ridge
FOLDS = 5
SAMPLED_ROWS = 10_000  # of the residual, to compare with other channels'
TIME_SCALE = 0.5  # of the fading mean of the past, in the time that a channel remembers
MOST_REMEMBERED = 10  # sources


class Past(NamedTuple):
    """How far the target and its sources have lately moved."""

    lines: Array  # (lines, rows), whitened
    own: int  # how many, at the start, only refine the target's own noise model
    recent: int  # how many, with those, look a few steps back; the others look far


class Memory(NamedTuple):
    energy: float  # that the past explains beyond the fit, less what it would by chance
    z: float


class Symptoms(NamedTuple):
    """Energies are shares of the target's, so none depends on units."""

    unexplained: float  # the energy that is left
    coupled: float  # the energy that the sources explain beyond the target's own terms
    moved: float  # how far they move a map's target in one step, in its sd
    slip: float  # how far the midpoints are off the fitted path, in the channel's sd
    memory: Memory
    long_memory: Memory  # beyond what observation noise accounts for
    separation: dict[int, float]  # by order: the share of a likely group's column that is its own
    freedom: float  # how many independent rows the residual is worth, over its rows
    residual: Array  # (sampled steps,) of unit norm
    explained: tuple[float, float, float]  # held-out R² by its own terms, with pairs, with groups
    curved: bool  # the fit needs more than first shells and lags


def examine(outcome: Outcome, residual: Array) -> Symptoms:
    rows, sketch, groups, layout, fit, _ = outcome
    total = fit.moments.energy[0] + 1e-300
    shells = np.searchsorted(layout.bounds, fit.optimum.active, side="right") - 1
    sources = np.array(
        [
            0,
            *(
                len({*rows.owners[list(groups[number])]} - {rows.owners[rows.channel]})
                for number in layout.groups[shells]
            ),
        ]
    )
    past = _fading_past(outcome, residual)
    grams = _fold_grams(outcome, past.lines)
    explained = _held_out_shares(grams[:, : len(sources) + 1, : len(sources) + 1], fit, sources)

    sample = np.zeros(len(rows.steps), np.float32)
    sample[rows.index] = residual / (residual.std() + 1e-300)
    sample = sample[:: -(-len(sample) // SAMPLED_ROWS)]
    memory, long_memory = _memories(grams.sum(axis=0), outcome, past)
    coupled = max(explained[2] - max(explained[0], 0), 0)
    return Symptoms(
        unexplained=float(residual @ residual / total),
        coupled=coupled,
        moved=(coupled * total / len(rows)) ** 0.5 * rows.steps.move_of(rows.channel),
        slip=_slip(outcome),
        memory=memory,
        long_memory=long_memory,
        separation=_separation(outcome),
        freedom=fit.moments.freedom / len(rows),
        residual=sample / (np.linalg.norm(sample) + 1e-30),
        explained=explained,
        curved=any(sketch.depths.values()),
    )


def _separation(outcome: Outcome) -> dict[int, float]:
    """By order: the share of a typical likely group's first column that the other blocks lack,
    unless they cancel each other with huge coefficients."""
    _, sketch, groups, layout, fit, _ = outcome
    active, ridge = fit.optimum.active, np.maximum(fit.optimum.ridge, MODERATE)
    inverse = np.linalg.inv(fit.moments.gram[np.ix_(active, active)] + np.diag(ridge))
    moderate = replace(fit, optimum=replace(fit.optimum, ridge=ridge, inverse=inverse))
    sparsity, sizes = measure_gains(moderate, layout).sparsity, np.array(list(map(len, groups)))
    local, shares = np.array([{*sketch.neighbours}.issuperset(group) for group in groups]), {}
    for size in np.unique(sizes[1:]).tolist():
        own = sizes == size
        shares[size + 1] = float(np.median(sparsity[own & local if (own & local).any() else own]))
    return shares


def _fold_grams(outcome: Outcome, past: Array) -> Array:
    """(folds, lines, lines) of the constant and the active terms, the target, and the past."""
    rows, fit = outcome.rows, outcome.fit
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


def _held_out_shares(grams: Array, fit: Fit, sources: Array) -> tuple[float, float, float]:
    """The target is the last line of each fold's Gram matrix."""
    shares: list[float] = []
    whole = grams.sum(axis=0)
    ridge = np.append(0, fit.optimum.ridge) + 1e-9
    for most in (0, 1, sources.max()):
        used, error = np.flatnonzero(sources <= most), 0.0
        for gram in grams:
            rest = whole[used] - gram[used]
            weights = np.linalg.solve(rest[:, used] + np.diag(ridge[used]), rest[:, -1])
            own = gram[used]
            error += gram[-1, -1] - 2 * weights @ own[:, -1] + weights @ own[:, used] @ weights
        shares.append(float(1 - max(error, 0) / (fit.moments.energy[0] + 1e-300)))
    return shares[0], shares[1], shares[2]


def _fading_past(outcome: Outcome, residual: Array) -> Past:
    """With measured derivatives, the last residual stands in."""
    rows, steps = outcome.rows, outcome.rows.steps
    if steps.changes is None:
        return Past(np.roll(residual, 1)[None][: int(steps.in_sequence)], 0, 0)
    members = (source for group in outcome.sketch.depths for source in group)
    channels = list(dict.fromkeys([rows.channel, *members]))[:MOST_REMEMBERED]
    changes = steps.changes[channels]
    last = np.roll(changes - changes.mean(axis=1, keepdims=True), 1, axis=1) * (steps.ages > 0)

    def fading(kept: float) -> Array:
        means = Filter(np.ones(len(steps)), kept * (steps.ages > 0)).whiten(last.copy())
        return rows.whiten(means.take(rows.index, axis=1))

    noisy = 0.0 if rows.filter is None else float(np.median(rows.filter.carry))
    slow = np.exp(-max(steps.stride, 1 / (steps.ages.mean() + 1)) / TIME_SCALE)
    # Observation noise makes the last few steps matter.
    recent = [fading(0.0), fading(noisy)] if noisy > 0.01 else []
    lines = [*(own[:1] for own in recent), *(own[1:] for own in recent)]
    return Past(
        np.vstack([*lines, fading(max(slow, noisy**0.25))]),
        len(recent),
        len(recent) * len(channels),
    )


def _memories(gram: Array, outcome: Outcome, past: Past) -> tuple[Memory, Memory]:
    """What the past adds to the fit, and what the far past adds to the recent one."""
    optimum, total = outcome.fit.optimum, outcome.fit.moments.energy[0] + 1e-300
    target = len(optimum.active) + 1
    ridge = 1e-7 * gram.diagonal() + 1e-300
    ridge[1:target] = optimum.ridge + 1e-10
    lines = np.delete(np.arange(len(gram)), target)
    matrix, products = (gram + np.diag(ridge))[np.ix_(lines, lines)], gram[lines, target]
    # By Cholesky's factor, each line's square is what it adds to those before it.
    root, failed = dpotrf(matrix, lower=True)
    added = np.zeros(0) if failed else solve_triangular(root, products, lower=True)[target:] ** 2

    def memory(gains: Array) -> Memory:
        tail = chdtrc(len(gains), gains.sum() / optimum.variance) if len(gains) else 0.5
        energy = max(gains.sum() - optimum.variance * len(gains), 0) / total
        return Memory(float(energy), float(-ndtri(np.clip(tail, 1e-300, 0.999))))

    return memory(added[past.own :]), memory(added[past.recent :])


def _slip(outcome: Outcome) -> float:
    rows, steps = outcome.rows, outcome.rows.steps
    if steps.foreseen is None:
        return 0.0
    terms, coefficients = outcome.fit.equation()
    sample = slice(SAMPLED_ROWS)
    fitted = coefficients @ rows.raw_columns(Packed.of(terms), sample)
    missed = (fitted - steps.foreseen[rows.channel, rows.index[sample]]) * rows.spans[sample]
    return float(missed.std() / 2 * steps.move_of(rows.channel))
