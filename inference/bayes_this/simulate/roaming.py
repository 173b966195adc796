"""Recordings of systems that range far from any one state, with the hypergraph behind them."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from bayes_this.arrays import Array, Seed
from bayes_this.errors import InputError
from bayes_this.simulate.equations import System
from bayes_this.simulate.hypergraphs import Hypergraph
from bayes_this.simulate.integrator import integrate
from bayes_this.simulate.recipes import RECIPES

SYSTEMS = tuple(RECIPES)
FEWEST_NODES = 5  # a smaller Lorenz-96 ring is not chaotic


@dataclass(frozen=True)
class Simulation:
    """What `record` returns."""

    kind: str
    truth: Hypergraph
    rates: Array  # (nodes,) rᵢ in the equations
    states: Array  # (samples, channels), or (runs, samples, channels) for genes and species
    dt: float

    @property
    def channels(self) -> dict[int, list[str]] | None:
        """The names of each node's channels, in the order of the columns, if it has several."""
        axes = RECIPES[self.kind].axes
        if len(axes) == 1:
            return None
        return {node: [f"{axis}{node}" for axis in axes] for node in range(self.truth.nodes)}

    @property
    def arguments(self) -> dict[str, Any]:
        """The keywords for `infer`: the data, and the option that says what they are."""
        if channels := self.channels:
            import pandas as pd

            names = [name for own in channels.values() for name in own]
            frame = pd.DataFrame(self.states, columns=names)
            return {"states": frame, "dt": self.dt, "nodes": channels}
        options = {"oscillators": {"phases": True}, "species": {"abundances": True}}
        return {"states": self.states, "dt": self.dt, **options.get(self.kind, {})}


def record(
    kind: str,
    seed: Seed = None,
    *,
    nodes: int | None = None,
    samples: int | None = None,
    dt: float | None = None,
    pairs: float = 1.0,
    triads: float = 1.0,
    noise: float | None = None,
    process_noise: float | None = None,
) -> Simulation:
    """Draw a system of one of the kinds in `SYSTEMS`, and record it.

    With rᵢ a node's own rate, w an item's weight, Σ over the items that act on node i, and Π over
    an item's sources j:

    oscillators    θ̇ᵢ = rᵢ + Σ w·sin(Σⱼ(θⱼ - θᵢ) + π/4), wrapped to [-π, π)
    genes          ẋᵢ = 0.4 - rᵢ·xᵢ + Σ w·Π h(xⱼ), h(x) = x⁴/(1 + x⁴); |w|·(1 - Π h) if w < 0
    species        ẋᵢ = xᵢ·[rᵢ·(1 - xᵢ) + Σ w·Π xⱼ/(0.5 + xⱼ)]; every other run lacks some species
    rossler        Rössler's system (0.2, 0.2, 5.7) at speed rᵢ. A pair adds w·(xⱼ - xᵢ) to ẋᵢ,
                   and a triad w·xⱼ²·xₖ, where j > k
    logistic-maps  xᵢ ← fᵢ + Σ w·(Π fⱼ - fᵢ), fᵢ = rᵢ·xᵢ·(1 - xᵢ)
    lorenz96       ẋᵢ = 8 - xᵢ + xᵢ₋₁·xᵢ₊₁ - xᵢ₋₂·xᵢ₋₁, on a ring
    neural-masses  ẋᵢ = -rᵢ·xᵢ + inputs, driven by noise. A pair adds w·tanh(2xⱼ), and a triad
                   w·g(xⱼ)·tanh(2xₖ), where j > k is the gate: g(x) = 1/(1 + exp(-4x))
    van-der-pol    ẋᵢ = vᵢ, v̇ᵢ = 2rᵢ·(1 - xᵢ²)·vᵢ - rᵢ²·xᵢ. A pair adds w·(xⱼ - xᵢ) to v̇ᵢ, and a
                   triad w·xⱼ·vₖ, where j > k
    double-wells   ẋᵢ = rᵢ·(xᵢ - xᵢ³) + inputs, which noise drives between the wells at ±1. A pair
                   adds w·(xⱼ - xᵢ)³, and a triad w·(|xⱼ - xₖ| - 1)

    samples: in all runs together. Genes and species come to rest, so they are recorded in equal
        runs of a set duration, and a remainder is left out.
    pairs, triads: factors on the weights. At 0 that order is gone, from the truth too. Lorenz-96
        has no pairs, so `pairs` changes nothing; without its triads only noise moves its nodes.
    noise: the sd of the measurement noise; relative for species, so that zeros stay exact.
    process_noise: the sd of the kicks over one unit of time; relative for genes and species.
        They spare Rössler's z and van der Pol's x.

    Examples
    --------
    >>> made = record("oscillators", seed=0, nodes=6, samples=500)
    >>> made.states.shape, sorted(made.arguments)
    ((500, 6), ['dt', 'phases', 'states'])
    """
    if kind not in RECIPES:
        raise InputError(f"There is no system {kind!r}. Use one of {SYSTEMS}.")
    recipe, rng = RECIPES[kind], np.random.default_rng(seed)
    nodes = recipe.nodes if nodes is None else nodes
    samples = recipe.samples if samples is None else samples
    dt = recipe.dt if dt is None else dt
    noise = recipe.noise if noise is None else noise
    kicks = recipe.process_noise if process_noise is None else process_noise
    if nodes < FEWEST_NODES or samples < 2:
        raise InputError(f"This system needs at least {FEWEST_NODES} nodes and 2 samples.")
    if not 0 < dt < np.inf or not all(0 <= v < np.inf for v in (pairs, triads, noise, kicks)):
        raise InputError("dt must be positive, and strengths and noise must be 0 or more.")
    if kind == "logistic-maps" and (dt != 1 or kicks):
        raise InputError("A map moves in whole steps without kicks: give no dt or process noise.")

    runs = max(1, min(round(samples * dt / recipe.run_time), samples // 2))
    graph, rates, starts = recipe.draw(nodes, runs, rng)
    truth = _without_zeros(graph.scaled(pairs, triads))
    system = System(recipe.equations, rates, truth.targets, truth.sources, truth.weights)
    kick_sd = np.repeat([kicks * (axis in recipe.kicked) for axis in recipe.axes], nodes)[:, None]

    def run(first: Array, step: float, count: int) -> Array:
        substeps = ceil(step / recipe.longest_step)
        try:
            return integrate(
                system, first, step, count, substeps=substeps, process_noise=kick_sd, rng=rng
            )
        except InputError:
            raise InputError("The system blows up. Weaken its coupling or its noise.") from None

    settled = run(starts, recipe.dt, 1 + round(recipe.warm_up / recipe.dt))[-1].T
    paths = np.moveaxis(run(settled, dt, samples // runs), 2, 0)
    states = _observed(kind, paths, rng.normal(0, noise, paths.shape))
    return Simulation(kind, truth, rates, states if recipe.run_time < np.inf else states[0], dt)


def wrapped(angles: Array) -> Array:
    """In [-π, π)."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def _without_zeros(graph: Hypergraph) -> Hypergraph:
    acting = graph.weights != 0
    return Hypergraph(
        graph.nodes, graph.targets[acting], graph.sources[acting], graph.weights[acting]
    )


def _observed(kind: str, paths: Array, errors: Array) -> Array:
    """What an instrument shows of paths (runs, samples, channels)."""
    states: Array = paths * np.exp(errors) if kind == "species" else paths + errors
    if kind == "oscillators":
        return wrapped(states)
    if (axes := len(RECIPES[kind].axes)) > 1:  # each node's channels side by side
        return np.stack(np.split(states, axes, axis=2), axis=3).reshape(states.shape)
    return states
