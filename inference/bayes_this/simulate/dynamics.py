"""Dynamics on a hypergraph: derivatives at points, and trajectories with or without noise."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from bayes_this.arrays import Array, Seed, as_floats
from bayes_this.errors import InputError
from bayes_this.jit import kernel
from bayes_this.simulate.hypergraphs import Hypergraph

Model = Literal["kuramoto", "lotka-volterra", "sis"]
KURAMOTO, LOTKA_VOLTERRA, SIS = range(3)
LAG = np.pi / 4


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
        _field(*self._system(), columns, slopes)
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
        state = points.reshape(-1, self.hypergraph.nodes).T.copy()
        paths, step = np.empty((samples, *state.shape)), dt / substeps
        paths[0], work = state, np.empty((3, *state.shape))
        batch = max(1, 2**20 // (state.size * substeps))
        for first in range(1, samples, batch):
            out = paths[first : first + batch]
            shape = (len(out), substeps, *state.shape)
            kicks = (
                rng.normal(0, process_noise * step**0.5, shape)
                if process_noise
                else np.zeros(shape)
            )
            _integrate(*self._system(), state, step, kicks, work, out)
        if not np.isfinite(paths).all():
            raise InputError("The trajectories diverge. Use more substeps, or weaker noise.")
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

    def _system(self) -> tuple[int, float, Array, Array, Array]:
        graph, kind = self.hypergraph, get_args(Model).index(self.model)
        damping = float(kind != KURAMOTO if self.damping is None else self.damping)
        return kind, damping, graph.targets, graph.sources, graph.weights


def box_points(samples: int, nodes: int, seed: Seed = None, *, side: float = 1.0) -> Array:
    """(samples, nodes), uniform in a cube about the origin."""
    return np.random.default_rng(seed).uniform(-side / 2, side / 2, (samples, nodes))


@kernel
def _field(
    kind: int, damping: float, targets: Array, sources: Array, weights: Array, x: Array, out: Array
) -> None:
    """x, out: (nodes, points)."""
    for node in range(len(x)):
        for point in range(x.shape[1]):
            own = x[node, point]
            out[node, point] = damping * own * (1 - own if kind == LOTKA_VOLTERRA else -1.0)
    for item in range(len(targets)):
        node, weight = targets[item], weights[item]
        for point in range(x.shape[1]):
            own, phase, product, orderings, place = x[node, point], LAG, 1.0, 1.0, 0
            while sources[item, place] >= 0:
                value = x[sources[item, place], point]
                place += 1
                phase, product, orderings = phase + value - own, product * value, orderings * place
            if kind == KURAMOTO:
                out[node, point] += weight * orderings * (np.sin(phase) - np.sin(LAG))
            elif kind == LOTKA_VOLTERRA:
                out[node, point] += weight * own * (1 - product)
            else:
                out[node, point] += weight * (1 - own) * product


@kernel
def _integrate(
    kind: int,
    damping: float,
    targets: Array,
    sources: Array,
    weights: Array,
    state: Array,
    step: float,
    kicks: Array,
    work: Array,
    out: Array,
) -> None:
    probe, slope, total = work[0], work[1], work[2]
    for sample in range(len(out)):
        for substep in range(kicks.shape[1]):
            for stage in range(4):
                _field(kind, damping, targets, sources, weights, probe if stage else state, slope)
                share, reach = (2.0 if 0 < stage < 3 else 1.0), (step if stage == 2 else step / 2)
                for node in range(len(state)):
                    for run in range(state.shape[1]):
                        so_far = total[node, run] if stage else 0.0
                        total[node, run] = so_far + share * slope[node, run]
                        probe[node, run] = state[node, run] + reach * slope[node, run]
            for node in range(len(state)):
                for run in range(state.shape[1]):
                    own = state[node, run]
                    size = 1.0 if kind == KURAMOTO else own * (1 - own if kind == SIS else 1.0)
                    own += step / 6 * total[node, run] + size * kicks[sample, substep, node, run]
                    state[node, run] = own
                    out[sample, node, run] = state[node, run]
