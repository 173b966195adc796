"""Whether the earlier past predicts what an equation leaves, as it does if a node is missing."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpotrf
from scipy.special import chdtrc, ndtri

from bayes_this.arrays import Array
from bayes_this.fdr.noise import Filter
from bayes_this.fdr.search import Outcome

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


def fading_past(outcome: Outcome, residual: Array) -> Past:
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


def memories(gram: Array, outcome: Outcome, past: Past) -> tuple[Memory, Memory]:
    """What the past adds to the fit, and what the far past adds to the recent one.

    gram: of the constant and the active terms, the target, and the lines of the past.
    """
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
