"""How each kind of roaming system is drawn, and how it is usually recorded.

The weights are such that a regression on the true coupling functions sees every hyperedge at about
ten standard errors or more, while each node's own dynamics remain the larger part of its motion.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import comb
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.simulate import equations
from bayes_this.simulate.hypergraphs import Hypergraph, random_hypergraph


class Draw(NamedTuple):
    graph: Hypergraph
    rates: Array  # (nodes,)
    starts: Array  # (runs, channels)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Times are in the system's own units."""

    equations: int
    draw: Callable[[int, int, np.random.Generator], Draw]  # given the nodes and the runs
    nodes: int
    samples: int
    dt: float
    longest_step: float  # that the integrator may take
    noise: float
    process_noise: float
    warm_up: float = 0.0  # unrecorded, to reach the attractor
    run_time: float = np.inf  # systems that come to rest are started again after this long
    axes: str = "x"  # a letter for each channel of a node
    kicked: str = "x"  # the axes that process noise acts on


def _graph(
    nodes: int, rng: np.random.Generator, pairs: float, triads: float, negative: float = 0.0
) -> Hypergraph:
    """Weights within 40% of `pairs` and `triads`, of which a share is `negative`."""
    usual = {2: round(1.25 * nodes), 3: round(0.75 * nodes)}
    counts = {order: min(count, comb(nodes, order) // 2) for order, count in usual.items()}
    graph = random_hypergraph(nodes, counts, rng, directed=True, spread=0.4).scaled(pairs, triads)
    signs = np.where(rng.random(len(graph.weights)) < negative, -1, 1)
    return replace(graph, weights=signs * graph.weights)


def _detuned(
    graph: Hypergraph, rng: np.random.Generator, low: float, high: float, gap: float
) -> Array:
    """(nodes,) frequencies at which nodes don't keep step: each item's phase difference drifts by
    `gap` or more, so that weak coupling can't lock it, and no two nodes are nearly alike."""
    rates, present = np.zeros(graph.nodes), graph.sources >= 0
    last = np.maximum(graph.targets, graph.sources[:, 0])  # the member that is placed last
    for node in range(graph.nodes):
        tries = np.tile(rates[: node + 1], (100, 1))
        tries[:, node] = rng.uniform(low, high, len(tries))
        ready = last == node
        differences = tries[:, graph.sources[ready]] - tries[:, graph.targets[ready], None]
        beats = (differences * present[ready]).sum(axis=2) / gap
        spacings = (tries[:, :node] - tries[:, node:]) * 2 * graph.nodes / (high - low)
        room = np.abs(np.hstack([beats, spacings])).min(axis=1, initial=1.0)
        rates[node] = tries[room.argmax(), node]  # the first with room enough, or else the best
    return rates


def _oscillators(nodes: int, runs: int, rng: np.random.Generator) -> Draw:
    graph = _graph(nodes, rng, 0.05, 0.05)
    rates = _detuned(graph, rng, 1.0, 3.0, gap=0.2)
    return Draw(graph, rates, rng.uniform(-np.pi, np.pi, (runs, nodes)))


def _genes(nodes: int, runs: int, rng: np.random.Generator) -> Draw:
    graph = _graph(nodes, rng, 0.4, 0.6, negative=0.4)
    return Draw(graph, rng.uniform(0.7, 1.3, nodes), rng.uniform(0.05, 2.5, (runs, nodes)))


def _species(nodes: int, runs: int, rng: np.random.Generator) -> Draw:
    graph = _graph(nodes, rng, 0.3, 0.6, negative=0.6)
    starts = np.exp(rng.uniform(np.log(0.03), np.log(2.0), (runs, nodes)))
    starts[1::2] *= rng.random(starts[1::2].shape) > 0.25  # every other run lacks some species
    return Draw(graph, rng.uniform(0.7, 1.3, nodes), starts)


def _rossler(nodes: int, runs: int, rng: np.random.Generator) -> Draw:
    graph = _graph(nodes, rng, 0.02, 0.0008)
    starts = np.hstack([rng.uniform(-5, 5, (runs, 2 * nodes)), np.full((runs, nodes), 0.03)])
    return Draw(graph, _detuned(graph, rng, 0.75, 1.35, gap=0.05), starts)


def _logistic_maps(nodes: int, runs: int, rng: np.random.Generator) -> Draw:
    graph = _graph(nodes, rng, 0.015, 0.03)
    return Draw(graph, rng.uniform(3.9, 4.0, nodes), rng.uniform(0.1, 0.9, (runs, nodes)))


def _lorenz96(nodes: int, runs: int, rng: np.random.Generator) -> Draw:
    groups = [[i, (i - 1) % nodes, (i + far) % nodes] for i in range(nodes) for far in (1, -2)]
    graph = Hypergraph.of(nodes, groups, [1.0, -1.0] * nodes, directed=True)
    return Draw(graph, np.ones(nodes), rng.normal(2, 3, (runs, nodes)))


def _neural_masses(nodes: int, runs: int, rng: np.random.Generator) -> Draw:
    graph = _graph(nodes, rng, 0.45, 0.8, negative=0.5)
    return Draw(graph, rng.uniform(0.8, 1.2, nodes), rng.normal(0, 0.5, (runs, nodes)))


def _van_der_pol(nodes: int, runs: int, rng: np.random.Generator) -> Draw:
    graph = _graph(nodes, rng, 0.035, 0.025)
    rates = _detuned(graph, rng, 0.8, 2.0, gap=0.2)
    return Draw(graph, rates, rng.uniform(-2, 2, (runs, 2 * nodes)))


def _double_wells(nodes: int, runs: int, rng: np.random.Generator) -> Draw:
    graph = _graph(nodes, rng, 0.108, 0.45, negative=0.5)
    pairs = graph.sources[:, 1] < 0  # a cubic spring that repels could overcome the wells' walls
    graph = replace(graph, weights=np.where(pairs, np.abs(graph.weights), graph.weights))
    return Draw(graph, rng.uniform(0.8, 1.2, nodes), rng.choice([-1.0, 1.0], (runs, nodes)))


RECIPES = {
    "oscillators": Recipe(
        equations=equations.OSCILLATORS,
        draw=_oscillators,
        nodes=8,
        samples=8000,
        dt=0.1,
        longest_step=0.05,
        noise=0.005,
        process_noise=0.05,
    ),
    "genes": Recipe(
        equations=equations.GENES,
        draw=_genes,
        nodes=10,
        samples=6000,
        dt=0.05,
        longest_step=0.025,
        noise=0.003,
        process_noise=0.02,
        run_time=3.0,
    ),
    "species": Recipe(
        equations=equations.SPECIES,
        draw=_species,
        nodes=8,
        samples=4000,
        dt=0.1,
        longest_step=0.025,
        noise=0.003,
        process_noise=0.02,
        run_time=5.0,
    ),
    "rossler": Recipe(
        equations=equations.ROSSLER,
        draw=_rossler,
        nodes=6,
        samples=12000,
        dt=0.05,
        longest_step=0.025,
        noise=0.01,
        process_noise=0.05,
        warm_up=50.0,
        axes="xyz",
        kicked="xy",  # z rests just above 0, and runs away if kicked below
    ),
    "logistic-maps": Recipe(
        equations=equations.LOGISTIC,
        draw=_logistic_maps,
        nodes=10,
        samples=4000,
        dt=1.0,
        longest_step=1.0,
        noise=0.001,
        process_noise=0.0,
        warm_up=100.0,
    ),
    "lorenz96": Recipe(
        equations=equations.LORENZ96,
        draw=_lorenz96,
        nodes=10,
        samples=2000,
        dt=0.02,
        longest_step=0.005,
        noise=0.02,
        process_noise=0.1,
        warm_up=10.0,
    ),
    "neural-masses": Recipe(
        equations=equations.NEURAL_MASSES,
        draw=_neural_masses,
        nodes=8,
        samples=12000,
        dt=0.2,
        longest_step=0.025,
        noise=0.01,
        process_noise=0.8,  # all that keeps these units from rest
        warm_up=20.0,
    ),
    "van-der-pol": Recipe(
        equations=equations.VAN_DER_POL,
        draw=_van_der_pol,
        nodes=6,
        samples=10000,
        dt=0.05,
        longest_step=0.01,
        noise=0.005,
        process_noise=0.05,
        warm_up=30.0,
        axes="xv",
        kicked="v",
    ),
    "double-wells": Recipe(
        equations=equations.DOUBLE_WELLS,
        draw=_double_wells,
        nodes=8,
        samples=12000,
        dt=0.2,
        longest_step=0.025,
        noise=0.01,
        process_noise=0.6,  # enough for many hops, while the wells stay distinct
        warm_up=20.0,
    ),
}
