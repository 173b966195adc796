"""The right-hand sides of all simulated systems, compiled.

`Dynamics` and `record` state the equations. States here are (channels, points), so that many runs
advance together.
"""

from math import tanh
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.jit import kernel

KURAMOTO, LOTKA_VOLTERRA, SIS, OSCILLATORS, GENES, SPECIES, ROSSLER, LOGISTIC, LORENZ96 = range(9)
NEURAL_MASSES, VAN_DER_POL, DOUBLE_WELLS = range(9, 12)
LAG = np.pi / 4


class System(NamedTuple):
    """Equations on a hypergraph, in a form that compiled code takes."""

    kind: int
    rates: Array  # (nodes,) each node's own parameter: its damping, frequency or growth rate
    targets: Array  # (items,)
    sources: Array  # (items, 4)
    weights: Array  # (items,)


@kernel
def field(system: System, x: Array, out: Array) -> None:
    """Write the rates of change at x, or a map's next states. x, out: (channels, points).

    Where nodes have several channels, all the x come first: then Rössler's y and z, or van der
    Pol's velocities.
    """
    kind, rates, targets, sources, weights = system
    nodes = len(rates)
    for node in range(nodes):
        for point in range(x.shape[1]):
            rate, own = rates[node], x[node, point]
            if kind == ROSSLER:
                y, z = x[nodes + node, point], x[2 * nodes + node, point]
                out[node, point] = rate * (-y - z)
                out[nodes + node, point] = rate * (own + 0.2 * y)
                out[2 * nodes + node, point] = rate * (0.2 + z * (own - 5.7))
            elif kind == VAN_DER_POL:
                velocity = x[nodes + node, point]
                out[node, point] = velocity
                out[nodes + node, point] = rate * (2 * (1 - own**2) * velocity - rate * own)
            else:
                out[node, point] = _alone(kind, rate, own)
    for item in range(len(targets)):
        node, weight = targets[item], weights[item]
        driven = nodes + node if kind == VAN_DER_POL else node
        for point in range(x.shape[1]):
            own, phase, product, orderings, place = x[node, point], LAG, 1.0, 1.0, 0
            while sources[item, place] >= 0:
                source = sources[item, place]
                value = x[source, point]
                product *= _signal(kind, rates[source], value)
                place += 1
                phase, orderings = phase + value - own, orderings * place
            if kind == KURAMOTO:
                effect = weight * orderings * (np.sin(phase) - np.sin(LAG))
            elif kind == OSCILLATORS:
                effect = weight * np.sin(phase)
            elif kind in (ROSSLER, VAN_DER_POL) and place == 1:
                effect = weight * (product - own)
            elif kind == ROSSLER:
                effect = weight * product * x[sources[item, 0], point]
            elif kind == VAN_DER_POL:
                effect = weight * x[sources[item, 0], point] * x[nodes + sources[item, 1], point]
            elif kind == NEURAL_MASSES and place == 2:
                gate = 1 / (1 + np.exp(-4 * x[sources[item, 0], point]))
                effect = weight * gate * _signal(kind, 0.0, x[sources[item, 1], point])
            elif kind == DOUBLE_WELLS and place == 1:
                effect = weight * (product - own) ** 3
            elif kind == DOUBLE_WELLS:
                gap = abs(x[sources[item, 0], point] - x[sources[item, 1], point])
                effect = weight * (gap - 1)
            else:
                effect = _effect(kind, rates[node], own, weight, product)
            out[driven, point] += effect


@kernel
def kick_size(kind: int, own: float) -> float:
    """The factor on a state's process noise. It vanishes at the edges of the state's range."""
    if kind == SIS:
        return own * (1 - own)
    return own if kind in (LOTKA_VOLTERRA, GENES, SPECIES) else 1.0


@kernel
def _alone(kind: int, rate: float, own: float) -> float:
    """What a node of one channel does without the others."""
    if kind in (LOTKA_VOLTERRA, SPECIES, LOGISTIC):
        return rate * own * (1 - own)
    if kind == OSCILLATORS:
        return rate
    if kind == GENES:
        return 0.4 - rate * own
    if kind == LORENZ96:
        return 8.0 - rate * own
    if kind == DOUBLE_WELLS:
        return rate * (own - own**3)
    return -rate * own


@kernel
def _signal(kind: int, rate: float, value: float) -> float:
    """What a source passes on."""
    if kind == GENES:
        return value**4 / (1 + value**4)
    if kind == SPECIES:
        return value / (0.5 + value)
    if kind == LOGISTIC:
        return _alone(kind, rate, value)
    if kind == NEURAL_MASSES:
        return tanh(2 * value)
    return value


@kernel
def _effect(kind: int, rate: float, own: float, weight: float, product: float) -> float:
    """What the product of an item's signals does to its target."""
    if kind == LOTKA_VOLTERRA:
        return weight * own * (1 - product)
    if kind == SIS:
        return weight * (1 - own) * product
    if kind == SPECIES:
        return weight * own * product
    if kind == LOGISTIC:
        return weight * (product - _alone(kind, rate, own))
    if kind == GENES and weight < 0:  # a repressor lowers production, but never below zero
        return weight * (product - 1)
    return weight * product
