"""Errors that more samples don't shrink, and that decoys can't expose.

Each gives a *floor* in a channel's equation: the share of the target's energy that a false
hyperedge typically owes to it. The floors are added to the noise, so a hyperedge is listed only if
it is several times as large as they are, however many samples there are.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.scoring import Scores
from bayes_this.fdr.symptoms import Symptoms
from bayes_this.fdr.system import System

# The shares of each error that one false hyperedge takes up. Those of the step are of amplitudes.
SLIP_SHARE, CURVE_SHARE, PATH_SHARE, INDIRECT_SHARE = 0.3, 0.05, 0.3, 0.2
SHARED_SHARE, OWN_MEMORY_SHARE = 0.3, 0.2
MISSING_NODE = 3.0  # the fit has already taken up most of what a missing node does
DRIVEN = 10.0  # how much more than its memory the sources of a driven channel explain
HARMLESS_CORRELATION = 0.1  # of two residuals: a flow's coupling leaves this much within one step
CLEAR = 3.0  # as a z-score


class Floors(NamedTuple):
    """Each is (effects,)."""

    step: Array  # tracing a flow through samples is accurate only to second order
    path: Array  # in a flow, a source's sources act within the same step, and in a map they don't
    shared: Array  # residuals that move together at the same instant have a common cause
    memory: Array  # the past matters to the next step only through something unrecorded

    def take(self, which: Array) -> "Floors":
        return Floors(*(floor[which] for floor in self))


def find_floors(scores: Scores, symptoms: Sequence[Symptoms], system: System) -> Floors:
    """symptoms: of the scores' targets, in increasing order."""
    fitted, equations = np.unique(scores.targets, return_inverse=True)
    coupled, is_flow = (
        np.array([own.coupled for own in symptoms]),
        system.steps.form.dynamics == "flow",
    )
    # The step's error is a sum of terms, so the other blocks take up as much of it as of these.
    sourced = coupled[equations] * scores.sparsity
    step = path = np.zeros(len(equations))
    if is_flow:
        slip = np.median([own.slip for own in symptoms])
        step = (SLIP_SHARE * slip + CURVE_SHARE * system.steps.reach**2) ** 2 * sourced
    if (
        system.settings.dynamics == "auto" and system.steps.spans is not None
    ):  # the choice may be wrong
        moved = 0.0 if is_flow else np.median([own.moved for own in symptoms])
        path = _paths(scores) + (INDIRECT_SHARE * moved) ** 2 * sourced
    shared = _shared(symptoms, system.owners[fitted], HARMLESS_CORRELATION * is_flow)
    return Floors(step, path, shared[equations], _memory(symptoms, coupled)[equations])


def discounted(z: Array, strength: Array, floor: Array) -> Array:
    """Scores with the floor added to the noise. None can then pass the square root of its strength
    over the floor."""
    return np.asarray(z / np.sqrt(1 + z**2 * floor / (strength + 1e-300)))


def _paths(scores: Scores) -> Array:
    """For each effect, what the chains of two clear effects that add up to it could put there."""
    places = np.flatnonzero(scores.z > 2)
    groups = [frozenset(row) - {-1} for row in scores.terms[places].tolist()]
    effects = list(zip(scores.targets[places].tolist(), groups, strict=True))
    causes = defaultdict(list)
    for place, (target, group) in zip(places, effects, strict=True):
        if scores.z[place] > CLEAR:
            causes[target].append((group, scores.strength[place], min(scores.move[place], 1)))
    chains: dict[tuple[int, frozenset[int]], float] = defaultdict(float)
    for target, own in causes.items():
        for group, strength, _ in own:
            for middle in group:
                for first, _, move in causes.get(middle, ()):
                    if (sources := (group - {middle} | first) - {target}) != group:
                        chains[target, sources] += strength * (PATH_SHARE * move) ** 2
    floors = np.zeros(len(scores.z))
    floors[places] = [chains.get(effect, 0.0) for effect in effects]
    return floors


def _shared(symptoms: Sequence[Symptoms], nodes: Array, harmless: float) -> Array:
    """From each residual's highest correlation with another node's, where that is clear. What
    reaches most channels is taken to reach the others too."""
    residuals = np.array([own.residual for own in symptoms])
    highest = (np.abs(residuals @ residuals.T) * (nodes[:, None] != nodes)).max(axis=1)
    rows = (residuals != 0).sum(axis=1) * np.array([own.freedom for own in symptoms])
    by_chance = np.sqrt(2 * np.log(10 * len(nodes) ** 2) / np.maximum(rows, 1))
    highest *= highest > by_chance + harmless
    unexplained = np.array([own.unexplained for own in symptoms])
    return np.asarray(SHARED_SHARE * np.maximum(highest, np.median(highest)) ** 2 * unexplained)


def _memory(symptoms: Sequence[Symptoms], coupled: Array) -> Array:
    """Memory in a few channels may be a mere delay. In most of them, it is a missing node."""
    energy, z = np.array([own.memory for own in symptoms]).T
    long_energy, long_z = np.array([own.long_memory for own in symptoms]).T
    # The error of a step is smooth too, and has its own floor.
    stepping = np.array([(SLIP_SHARE * own.slip) ** 2 * (1 - own.unexplained) for own in symptoms])
    z, long_z = (
        z * (energy > stepping),
        np.where(long_energy > stepping, long_z, long_z.clip(max=0)),
    )
    floors = OWN_MEMORY_SHARE * energy * (z > CLEAR)
    # Only a channel that its sources drive can show what a missing one would add to them.
    driven = coupled > DRIVEN * long_energy
    if driven.any():
        bar = max((CLEAR - 0.5) / driven.sum() ** 0.5, 0.5)
        if np.minimum(long_z[driven], CLEAR + 1).mean() > bar:
            share = np.median(long_energy[driven] / coupled[driven])
            floors = np.maximum(floors, MISSING_NODE * share * coupled)
    return np.asarray(floors)
