"""Dynamics on a hypergraph: derivatives at points, and trajectories with or without noise."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from bayes_this.arrays import Array, Seed, as_floats
from bayes_this.errors import InputError
from bayes_this.simulate.equations import KURAMOTO, System, field
from bayes_this.simulate.hypergraphs import Hypergraph
from bayes_this.simulate.integrator import integrate

Model = Literal["kuramoto", "lotka-volterra", "sis"]


@dataclass(frozen=True)
class Dynamics:
    """With w an item's weight, and sums over the items that act on node i:

    kuramoto        ẋᵢ = -d·xᵢ + Σ p!·w·[sin(Σⱼ(xⱼ - xᵢ) + π/4) - sin(π/4)] for p sources (Eq. 9)
    lotka-volterra  ẋᵢ = xᵢ·[d·(1 - xᵢ) + Σ w·(1 - Πⱼxⱼ)], competition at rest at x = 1
    sis             ẋᵢ = -d·xᵢ + (1 - xᵢ)·Σ w·Πⱼxⱼ, the chance of being infected

    `damping` is d. It defaults to 0 for Kuramoto, as in the paper, and to 1 for the others.
    """

    hypergraph: Hypergraph
    model: Model = "kuramoto"
    damping: float | None = None

    def __post_init__(self) -> None:
        if self.model not in get_args(Model):
            raise InputError(f"There is no model {self.model!r}. Use one of {get_args(Model)}.")

    @property
    def center(self) -> float:
        """A natural point to sample around."""
        return {"kuramoto": 0.0, "lotka-volterra": 1.0, "sis": 0.5}[self.model]

    def derivatives(self, states: ArrayLike, noise_sd: float = 0.0, seed: Seed = None) -> Array:
        """At states (..., nodes), with Gaussian noise added."""
        points = self._points(states)
        columns = np.ascontiguousarray(points.reshape(-1, self.hypergraph.nodes).T)
        slopes = np.empty_like(columns)
        field(self._system(), columns, slopes)
        exact = slopes.T.reshape(points.shape)
        return (
            exact + np.random.default_rng(seed).normal(0, noise_sd, exact.shape)
            if noise_sd
            else exact
        )

    def trajectories(
        self,
        starts: ArrayLike,
        dt: float,
        samples: int,
        *,
        process_noise: float = 0.0,
        observation_noise: float = 0.0,
        substeps: int = 4,
        seed: Seed = None,
    ) -> Array:
        """(..., samples, nodes) from starts (..., nodes), by Runge–Kutta steps of dt / substeps.

        process_noise: the sd, over one unit of time, of the Brownian kicks to each state. They are
            scaled by x in Lotka–Volterra and by x·(1 - x) in SIS, to keep states in their range.
        observation_noise: the sd of the noise that is added to each sample afterwards.
        """
        points, rng = self._points(starts), np.random.default_rng(seed)
        if dt <= 0 or min(samples, substeps) < 1:
            raise InputError("dt, samples and substeps must be positive.")
        paths = integrate(
            self._system(),
            points.reshape(-1, self.hypergraph.nodes),
            dt,
            samples,
            substeps=substeps,
            process_noise=process_noise,
            rng=rng,
        )
        if observation_noise:
            paths += rng.normal(0, observation_noise, paths.shape)
        return np.moveaxis(paths, 2, 0).reshape(*points.shape[:-1], samples, -1).copy()

    def _points(self, states: ArrayLike) -> Array:
        points = as_floats(states, "states")
        if points.shape[-1:] != (self.hypergraph.nodes,):
            raise InputError(
                f"States of shape {points.shape} don't end in {self.hypergraph.nodes}."
            )
        return points

    def _system(self) -> System:
        graph, kind = self.hypergraph, get_args(Model).index(self.model)
        damping = float(kind != KURAMOTO if self.damping is None else self.damping)
        rates = np.full(graph.nodes, damping)
        return System(kind, rates, graph.targets, graph.sources, graph.weights)


def box_points(samples: int, nodes: int, seed: Seed = None, *, side: float = 1.0) -> Array:
    """(samples, nodes), uniform in a cube about the origin."""
    return np.random.default_rng(seed).uniform(-side / 2, side / 2, (samples, nodes))
