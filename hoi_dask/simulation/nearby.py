"""Tables of the systems that are recorded near one state, in short runs or at random points."""

from collections.abc import Iterator
from math import comb

import numpy as np
import pandas as pd

from bayes_this import InputError
from bayes_this.simulate import Dynamics, Hypergraph, box_points, random_hypergraph
from bayes_this.simulate.dynamics import Model
from hoi_dask.arrays import Array
from hoi_dask.simulation.options import Simulating
from hoi_dask.simulation.tables import (
    Tables,
    as_times,
    numbered,
    require_within_limits,
    truth_table,
)

MAX_HYPEREDGES = 10**6
STATE_NOISE, DERIVATIVE_NOISE = 0.0005, 0.1
PAUSE = 100  # steps between two runs, which is a gap to any reader


def nearby_tables(model: Model, plan: Simulating) -> Tables:
    require_within_limits(plan.samples * plan.stretches, plan.nodes)
    rng, names = np.random.default_rng(plan.seed), numbered("x", plan.nodes)
    graphs = list(_hypergraphs(plan, rng))
    record = _at_points if plan.points else _along_runs
    parts = [record(Dynamics(graph, model, plan.damping), plan, rng) for graph in graphs]
    arrays = [np.concatenate(own) for own in zip(*parts, strict=True)]
    series, *derivatives = (pd.DataFrame(array, columns=names) for array in arrays)
    if not plan.points:
        series.insert(0, "time", _times(plan))
    flags = [] if plan.directed else ["--undirected"]
    flags += ["--every", str(plan.samples)] if plan.stretches > 1 else []
    beside = {"derivatives": derivatives[0]} if plan.points else {}
    return Tables(series, truth_table(graphs, names), plan.nodes, flags, beside)


def _hypergraphs(plan: Simulating, rng: np.random.Generator) -> Iterator[Hypergraph]:
    """One for each stretch: the lasting hyperedges, and passing ones that are none of those."""
    usual = {2: round(1.4 * plan.nodes), 3: round(0.6 * plan.nodes)}
    counts = {
        order: min(usual[order], comb(plan.nodes, order) // 2) if count is None else count
        for order, count in {2: plan.pairs, 3: plan.triads, 4: plan.quads}.items()
    }
    if sum(counts.values()) * plan.stretches > MAX_HYPEREDGES:
        raise InputError(f"The limit is {MAX_HYPEREDGES:,} hyperedges in all stretches together.")
    lasting = {order: round(count * (1 - plan.passing)) for order, count in counts.items()}
    groups = _draw(plan, lasting, rng)
    for _ in range(plan.stretches):
        fresh = [item for item in _draw(plan, counts, rng).items() if item[0] not in groups]
        own = list(groups.values())
        for order, count in counts.items():
            alike = [group for members, group in fresh if len(members) == order]
            own += alike[: count - lasting[order]]
        members, weights = [group for group, _ in own], [weight for _, weight in own]
        yield Hypergraph.of(plan.nodes, members, weights, directed=plan.directed)


def _draw(
    plan: Simulating, counts: dict[int, int], rng: np.random.Generator
) -> dict[frozenset[int], tuple[list[int], float]]:
    """Random groups by their members: each with its target first, and its weight."""
    graph = random_hypergraph(plan.nodes, counts, rng, directed=True, spread=plan.spread)
    return {
        frozenset([target, *sources]): ([target, *sources], weight)
        for (target, sources), weight in zip(graph.items(), graph.weights, strict=True)
    }


def _at_points(system: Dynamics, plan: Simulating, rng: np.random.Generator) -> list[Array]:
    states = system.center + box_points(plan.samples, plan.nodes, rng, side=plan.side)
    noise = DERIVATIVE_NOISE if plan.noise is None else plan.noise
    return [states, system.derivatives(states, noise, rng)]


def _along_runs(system: Dynamics, plan: Simulating, rng: np.random.Generator) -> list[Array]:
    length = min(plan.run_length, plan.samples)
    starts = system.center + box_points(-(-plan.samples // length), plan.nodes, rng, side=plan.side)
    noise = STATE_NOISE if plan.noise is None else plan.noise
    try:
        runs = system.trajectories(
            starts,
            plan.dt,
            length,
            process_noise=plan.process_noise,
            observation_noise=noise,
            seed=rng,
        )
    except InputError:
        raise InputError("The system blows up. Lower --dt, --side or --process-noise.") from None
    return [runs.reshape(-1, plan.nodes)[: plan.samples]]


def _times(plan: Simulating) -> Array:
    steps = np.where(np.arange(plan.samples) % plan.run_length, 1, PAUSE)
    return as_times(np.tile(steps, plan.stretches).cumsum() - PAUSE, plan.dt)
