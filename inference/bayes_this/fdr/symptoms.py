"""What one channel's fit says about the errors that no test for noise can see."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.bases import Packed
from bayes_this.fdr.blocks import measure_gains
from bayes_this.fdr.explained import fold_grams, held_out_shares
from bayes_this.fdr.memory import Memory, fading_past, memories
from bayes_this.fdr.search import Outcome

MODERATE = 1e-4  # the ridge that keeps coefficients from growing huge
SAMPLED_ROWS = 10_000  # of the residual, to compare with other channels'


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
    curved: bool  # some block needs more than its first shell


def examine(outcome: Outcome, residual: Array) -> Symptoms:
    rows, fit = outcome.rows, outcome.fit
    total = fit.moments.energy[0] + 1e-300
    past = fading_past(outcome, residual)
    grams = fold_grams(outcome, past.lines)
    explained = held_out_shares(grams, outcome)
    sample = np.zeros(len(rows.steps), np.float32)
    sample[rows.index] = residual / (residual.std() + 1e-300)
    sample = sample[:: -(-len(sample) // SAMPLED_ROWS)]
    memory, long_memory = memories(grams.sum(axis=0), outcome, past)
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
        curved=any(outcome.sketch.depths.values()),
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


def _slip(outcome: Outcome) -> float:
    rows, steps = outcome.rows, outcome.rows.steps
    if steps.foreseen is None:
        return 0.0
    terms, coefficients = outcome.fit.equation()
    sample = slice(SAMPLED_ROWS)
    fitted = coefficients @ rows.raw_columns(Packed.of(terms), sample)
    missed = (fitted - steps.foreseen[rows.channel, rows.index[sample]]) * rows.spans[sample]
    return float(missed.std() / 2 * steps.move_of(rows.channel))
