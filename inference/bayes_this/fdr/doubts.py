"""Errors that more samples don't shrink, and that a copy of the data can't expose.

Each gives a *floor* in a channel's equation: the share of the target's energy that a false
hyperedge could owe to it. A hyperedge counts only by as much as it stands above the floors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.steps import Steps
from bayes_this.fdr.symptoms import Symptoms

CURVE_SHARE = 0.05
SLIP_SHARE = 0.3  # of the midpoints' error that one false hyperedge can take up
HARMLESS_CORRELATION = 0.1  # of two residuals: a coupling leaves this much within one step
MEMORY_FACTOR = 1.0
SHARED_FACTOR = 0.3


class Floors(NamedTuple):
    """Each is (fitted channels,)."""

    step: Array  # the scheme that turns a flow into steps is only accurate to second order
    shared: Array  # residuals that move together at the same instant have a common cause
    memory: Array  # the past matters to the next step only through something unrecorded


def find_floors(symptoms: Sequence[Symptoms], steps: Steps, nodes: Array) -> Floors:
    """nodes: (fitted channels,) the node of each."""
    coupled, unexplained, slips, remembered = (
        np.array([getattr(own, name) for own in symptoms])
        for name in ("coupled", "unexplained", "slip", "remembered")
    )
    error = SLIP_SHARE * np.median(slips) + CURVE_SHARE * steps.reach**2
    correlation = _shared_correlation(symptoms, nodes)
    shared = np.maximum(correlation, np.median(correlation)) ** 2 * unexplained
    z = np.array([own.z_memory for own in symptoms])
    widespread = np.median(z) > 1 + 2 / len(z) ** 0.5
    remembered = np.maximum(remembered * (z > 3), widespread * np.median(remembered / (coupled + 1e-300)) * coupled)
    return Floors(error**2 * coupled, SHARED_FACTOR * shared, MEMORY_FACTOR * remembered)


def discounted(z: Array, strength: Array, floor: Array) -> Array:
    """Scores with the floor added to the noise. However many the samples, none can then pass the
    square root of its strength over the floor."""
    return np.asarray(z / np.sqrt(1 + z**2 * floor / (strength + 1e-300)))


def _shared_correlation(symptoms: Sequence[Symptoms], nodes: Array) -> Array:
    """Each residual's highest correlation with another node's, where that is clear and large."""
    residuals = np.array([own.residual for own in symptoms])
    correlations = np.abs(residuals @ residuals.T) * (nodes[:, None] != nodes)
    rows = (residuals != 0).sum(axis=1) * np.array([own.freedom for own in symptoms])
    by_chance = np.sqrt(2 * np.log(10 * len(nodes) ** 2) / np.maximum(rows, 1))
    highest = correlations.max(axis=1)
    return np.asarray(highest * (highest > by_chance + HARMLESS_CORRELATION))
