"""Tipping and Faul's fast maximisation of the evidence, on a Gram matrix.

Each step adds, re-estimates or deletes the one term that raises the evidence most. The state holds
the ridge λ = α/β in place of the prior precision α. No update then involves the noise, and its best
value for the current ridges is known after every step at no cost.

The state is the Gram matrix G *swept* on the active terms A. With Σ = (G_AA + Λ)⁻¹, it holds -Σ
among active terms, ΣG between active and other terms, and G - GΣG among the others. Every step is
then a rank-one change by the chosen term's row. Choosing needs only the diagonal, so the changes
are queued, and applied to the active rows in one matrix product now and then.
"""

from dataclasses import dataclass

import numpy as np

from bayes_this.arrays import Array
from bayes_this.jit import kernel

TOLERANCE = 1e-6  # nats; a step that gains less is not taken
NOISE_FLOOR = 1e-10  # of the target's variance; below it, residuals are rounding error
INDEPENDENT = 1e-8  # the share of a column that must lie outside the model for it to enter
QUEUE = 24


@dataclass(frozen=True)
class Optimum:
    """One target's fit, on columns of unit norm."""

    active: Array  # (k,) columns in the model
    ridge: Array  # (k,) λ
    mean: Array  # (k,) μ
    inverse: Array  # (k, k) the covariance over the noise variance
    z: Array  # (terms,) q·√(β/s): each term's score given the other terms in the model
    variance: float
    evidence: float
    steps: int
    converged: bool


def maximize(
    gram: Array,
    projections: Array,
    energy: float,
    freedom: int,
    thresholds: Array,
    *,
    variance: float = 0.0,
    max_steps: int = 15_000,
) -> Optimum:
    """Fit one target y.

    gram, projections, energy: ΘᵀΘ with a unit diagonal, Θᵀy and yᵀy.
    freedom: the dimensions that y spans.
    thresholds: (terms,) the z² that a term needs to be in the model. The paper's is 1.
    variance: of the noise; 0 to estimate it.
    """
    terms = len(gram)
    room, queue = min(terms, 2 * freedom), min(QUEUE, 4 + terms // 8)
    active, rows = np.empty(room + 1, np.int64), np.empty((2 * room + queue, terms))
    state, summary = np.zeros((6, terms)), np.array([energy, variance, 0.0, 0.0])
    state[0], state[1] = gram.diagonal(), projections
    size = _climb(
        gram, thresholds, float(freedom), max_steps, active, state, summary,
        rows[:room], rows[room : 2 * room], rows[2 * room :], np.empty((room + 3) * queue + room),
    )  # fmt: skip
    evidence, noise, steps, converged = summary.tolist()
    active = active[:size]
    return Optimum(
        active,
        state[2, active],
        state[1, active],
        -rows[:size].take(active, axis=1),
        state[3],
        noise,
        evidence,
        int(steps),
        bool(converged),
    )


@kernel
def _climb(
    gram: Array,
    thresholds: Array,
    freedom: float,
    max_steps: int,
    active: Array,
    state: Array,
    summary: Array,
    swept: Array,
    spare: Array,
    queued: Array,
    work: Array,
) -> int:
    """swept: the active terms' rows, but for the changes `queued`. Returns how many are active.

    For an active term `diagonal` is -Σₘₘ and `quality` is μₘ; for the others they are S and Q, and
    the ridge is 0.
    """
    diagonal, quality, ridge, z, bound, row = (
        state[0],
        state[1],
        state[2],
        state[3],
        state[4],
        state[5],
    )
    energy, known, terms, queue = summary[0], summary[1], len(gram), len(queued)
    scales, weights = work[:queue], work[queue:]
    size = waiting = steps = 0
    floor, log_determinant = NOISE_FLOOR * energy + 1e-300, 0.0
    while True:
        variance = known if known > 0 else max(energy, floor) / freedom
        chosen, new_ridge = _choose(diagonal, quality, ridge, thresholds, variance, bound)
        old_ridge = ridge[chosen]
        stop = chosen < 0 or steps == max_steps or (old_ridge == 0 and size == len(swept))
        if size and (stop or waiting == queue):
            for slot in range(size):
                for change in range(waiting):
                    weights[slot * waiting + change] = scales[change] * queued[change, active[slot]]
            np.dot(weights[: size * waiting].reshape(size, waiting), queued[:waiting], spare[:size])
            _add(swept.ravel(), spare[:size].ravel())
        if stop:
            break
        steps, waiting = steps + 1, waiting % queue

        # The chosen term's row: an active one's is stored, a new one's follows from the others.
        slot, pivot, pull, own = 0, diagonal[chosen], quality[chosen], queued[waiting]
        if old_ridge > 0:
            while active[slot] != chosen:
                slot += 1
            for change in range(waiting):
                weights[change] = scales[change] * queued[change, chosen]
            np.dot(weights[:waiting], queued[:waiting], own)
            _add(own, swept[slot])
            scale, kept = 1 / (1 / (new_ridge - old_ridge) - pivot), -old_ridge * pivot
            log_determinant += np.log(kept + (1 - kept) * old_ridge / new_ridge)
        else:
            overlaps = weights[queue : queue + size]
            for slot in range(size):
                overlaps[slot] = -gram[chosen, active[slot]]
            for change in range(waiting):
                total = 0.0
                for slot in range(size):
                    total += overlaps[slot] * queued[change, active[slot]]
                weights[change] = scales[change] * total
            np.dot(weights[:waiting], queued[:waiting], own)
            np.dot(overlaps, swept[:size], row)
            for term in range(terms):
                own[term] += row[term] + (gram[chosen, term] if ridge[term] == 0 else 0.0)
                swept[size, term] = 0.0
            scale, active[size], size = -1 / (pivot + new_ridge), chosen, size + 1
            log_determinant -= np.log(-new_ridge * scale)

        ridge[chosen] = new_ridge
        if old_ridge == 0 or new_ridge == np.inf:  # the term changes sides, and starts afresh
            for other in range(size):
                swept[other, chosen] = 0.0
            for change in range(waiting):
                queued[change, chosen] = 0.0
            own[chosen] = 1.0 if old_ridge > 0 else -1.0
            diagonal[chosen], quality[chosen] = -old_ridge, 0.0
        if new_ridge == np.inf:
            size -= 1
            active[slot], ridge[chosen] = active[size], 0.0
            for term in range(terms):
                swept[slot, term] = swept[size, term]
        for term in range(terms):
            diagonal[term] += scale * own[term] * own[term]
            quality[term] += scale * pull * own[term]
        energy += scale * pull * pull
        scales[waiting], waiting = scale, waiting + 1

    for term in range(terms):
        spread = -diagonal[term] * (1 + ridge[term] * diagonal[term])
        spread = spread if ridge[term] > 0 else max(diagonal[term], INDEPENDENT)
        z[term] = quality[term] / np.sqrt(spread * variance)
    misfit = freedom * np.log(2 * np.pi * variance) + log_determinant + energy / variance
    summary[0], summary[1], summary[2], summary[3] = -misfit / 2, variance, steps, chosen < 0
    return size


@kernel
def _choose(
    diagonal: Array, quality: Array, ridge: Array, thresholds: Array, variance: float, bound: Array
) -> tuple[int, float]:
    """The term whose change gains most, or -1, and its new ridge: infinite to delete it.

    A term's best ridge gains (r - 1 - ln r) / 2, where r is z² times the share of the term that
    its ridge now shrinks away. A threshold t costs the same with t for r. Logarithms are slow, so
    a first pass bounds the gains without them.
    """
    for term in range(len(ridge)):
        inside, pivot = ridge[term] > 0, diagonal[term]
        shrunk = -ridge[term] * pivot if inside else 1.0
        z2 = quality[term] ** 2 / (variance * (pivot * (shrunk - 1) if inside else pivot))
        ratio = shrunk * z2
        most = (ratio - 1) ** 2 / (4 * ratio if ratio < 1 else 2 * ratio + 2)
        most = most if z2 > thresholds[term] else (np.inf if inside else 0.0)
        bound[term] = most if inside | (pivot > INDEPENDENT) else 0.0
    best, chosen, new_ridge = TOLERANCE, -1, np.inf
    for term in range(len(ridge)):
        if bound[term] > best:
            inside, pivot, limit = ridge[term] > 0, diagonal[term], thresholds[term]
            shrunk = -ridge[term] * pivot if inside else 1.0
            sparsity = (shrunk - 1) / pivot if inside else pivot
            z2 = quality[term] ** 2 / (variance * sparsity * (pivot**2 if inside else 1.0))
            cost = limit - 1 - np.log(limit) if limit > 1 else 0.0
            if z2 > limit:
                gain = (shrunk * z2 - 1 - np.log(shrunk * z2) - (0.0 if inside else cost)) / 2
            else:
                gain = (cost - np.log(shrunk) - z2 * (1 - shrunk)) / 2
            if gain > best:
                best, chosen = gain, term
                new_ridge = sparsity / (z2 - 1) if z2 > limit else np.inf
    return chosen, new_ridge


@kernel
def _add(total: Array, values: Array) -> None:
    for place in range(len(values)):
        total[place] += values[place]
