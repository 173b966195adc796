"""Tipping and Faul's fast maximisation of the evidence, on a Gram matrix.

Each step adds, re-estimates or deletes the one term that raises the evidence most. The state holds
the ridge λ = α/β in place of the prior precision α. No update then involves the noise, and its best
value for the current ridges is known after every step at no cost.
"""

from dataclasses import dataclass

import numpy as np

from bayes_this.arrays import Array
from bayes_this.jit import kernel

TOLERANCE = 1e-6  # nats; a step that gains less is not taken
NOISE_FLOOR = 1e-10  # of the target's variance; below it, residuals are rounding error
INDEPENDENT = 1e-8  # the share of a column that must lie outside the model for it to enter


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
    room = min(terms, 2 * freedom)
    active, slots = np.empty(room, np.int64), np.full(terms, -1)
    inverse, vectors = np.empty((room, room)), np.zeros((3, room))
    factors, summary = np.zeros((4, terms)), np.empty(4)
    factors[0], factors[1] = gram.diagonal(), projections
    size = _climb(
        gram, thresholds, float(energy), float(freedom), float(variance), max_steps,
        active, slots, inverse, vectors, factors, summary,
    )  # fmt: skip
    noise, evidence, steps, converged = summary.tolist()
    return Optimum(
        active[:size],
        vectors[0, :size],
        vectors[1, :size],
        inverse[:size, :size].copy(),
        factors[3],
        noise,
        evidence,
        int(steps),
        bool(converged),
    )


@kernel
def _gain(ratio: float) -> float:
    """The evidence gained by giving a term its best ridge. For a new term `ratio` is z²."""
    return float(0.5 * (ratio - 1 - np.log(ratio)))


@kernel
def _climb(
    gram: Array,
    thresholds: Array,
    energy: float,
    freedom: float,
    known: float,
    max_steps: int,
    active: Array,
    slots: Array,
    inverse: Array,
    vectors: Array,
    factors: Array,
    summary: Array,
) -> int:
    ridge, mean, column = vectors[0], vectors[1], vectors[2]
    sparsity, quality, overlap, z = factors[0], factors[1], factors[2], factors[3]
    terms, size, steps, log_determinant = len(gram), 0, 0, 0.0
    floor = NOISE_FLOOR * energy + 1e-300
    while True:
        variance = known if known > 0 else max(energy, floor) / freedom
        best, chosen, new_ridge = TOLERANCE, -1, np.inf
        for term in range(terms if size < len(active) else 0):
            s, signal = sparsity[term], quality[term] ** 2 / variance
            if signal > s * thresholds[term] and slots[term] < 0 and s > INDEPENDENT:
                ratio = signal / s
                if (ratio - 1) ** 2 > 4 * best:
                    gain = _gain(ratio) - _gain(thresholds[term])
                    if gain > best:
                        best, chosen, new_ridge = gain, term, s / (ratio - 1)
        for slot in range(size):
            term, own = active[slot], inverse[slot, slot]
            kept = ridge[slot] * own
            z2 = mean[slot] ** 2 / (variance * own * (1 - kept))
            if z2 > thresholds[term]:
                ratio = kept * z2
                if (ratio - 1) ** 2 > 4 * best * min(ratio, 1.0):
                    gain = _gain(ratio)
                    if gain > best:
                        best, chosen, new_ridge = gain, term, (1 - kept) / (own * (z2 - 1))
            else:
                gain = _gain(thresholds[term]) - 0.5 * (np.log(kept) + z2 * (1 - kept))
                if gain > best:
                    best, chosen, new_ridge = gain, term, np.inf
        if chosen < 0 or steps == max_steps:
            break
        steps += 1

        slot = slots[chosen]
        if slot < 0:
            for row in range(size):
                column[row] = 0.0
            for row in range(size):
                weight = gram[chosen, active[row]]
                for other in range(size):
                    column[other] += weight * inverse[row, other]
            for term in range(terms):
                overlap[term] = -gram[chosen, term]
            scale, pull = 1 / (new_ridge + sparsity[chosen]), quality[chosen]
            log_determinant -= np.log(new_ridge * scale)
        else:
            for row in range(size):
                column[row] = inverse[slot, row]
            for term in range(terms):
                overlap[term] = 0.0
            scale, pull = -1 / (column[slot] + 1 / (new_ridge - ridge[slot])), -mean[slot]
            kept = ridge[slot] * column[slot]
            log_determinant += np.log(kept + (1 - kept) * ridge[slot] / new_ridge)
        for row in range(size):
            weight, source = column[row], gram[active[row]]
            for term in range(terms):
                overlap[term] += weight * source[term]
        for term in range(terms):
            sparsity[term] -= scale * overlap[term] ** 2
            quality[term] += scale * pull * overlap[term]
        energy -= scale * pull**2
        if slot < 0:
            slot, size = size, size + 1
            active[slot], slots[chosen], mean[slot], column[slot] = chosen, slot, 0.0, -1.0
            for row in range(size):
                inverse[row, slot] = inverse[slot, row] = 0.0
        ridge[slot] = new_ridge
        for row in range(size):
            weight = scale * column[row]
            mean[row] -= weight * pull
            for other in range(size):
                inverse[row, other] += weight * column[other]
        if new_ridge == np.inf:
            size -= 1
            slots[active[size]], slots[chosen] = slot, -1
            active[slot], ridge[slot], mean[slot] = active[size], ridge[size], mean[size]
            for row in range(size):
                inverse[row, slot] = inverse[slot, row] = inverse[size, row]
            inverse[slot, slot] = inverse[size, size]

    for term in range(terms):
        z[term] = quality[term] / np.sqrt(max(sparsity[term], INDEPENDENT) * variance)
    for slot in range(size):
        own = inverse[slot, slot]
        z[active[slot]] = mean[slot] / np.sqrt(variance * own * (1 - ridge[slot] * own))
    summary[0], summary[2], summary[3] = variance, steps, chosen < 0
    summary[1] = -0.5 * (
        freedom * np.log(2 * np.pi * variance) + log_determinant + energy / variance
    )
    return size
