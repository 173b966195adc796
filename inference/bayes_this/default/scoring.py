"""From one node's model to a score for each candidate hyperedge, and signs of trouble."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr

from bayes_this.arrays import Array
from bayes_this.default.jackknife import estimate
from bayes_this.default.model import Model
from bayes_this.default.search import Search, Sketch
from bayes_this.library import among, degrees, hyperedge_orders
from bayes_this.result import Items, NodeFit

LAGS = 8
FEWEST_CROSSINGS = 10
CHANCE = 8  # the energy, in noise variances, that tuning the priors may find in noise


class Symptoms(NamedTuple):
    """What the verdict reads, for one node. None depends on units."""

    curvature: float  # the share of the explained energy that needs the degree past the library
    separation: float  # the share of a likely hyperedge's column that the other terms lack
    memory: float  # the share of the residual that its own past predicts
    unexplained: float  # the share of the target's energy that is left


@dataclass(frozen=True)
class ScoredFit(NodeFit):
    z: Array  # (items,) standard normal where there is no hyperedge
    local: Array  # (items,) all sources are neighbours
    active: Array  # (items,) in the model
    sketch: Sketch
    symptoms: Symptoms


def score(search: Search, model: Model, sketch: Sketch) -> ScoredFit:
    """A candidate's score is the weaker of its model-based one and the jackknife's."""
    rows, node, order = search.design.rows, search.node, search.settings.order
    orders, optimum = hyperedge_orders(model.terms, node), model.optimum
    chosen = np.flatnonzero((orders > 0) & (orders <= order))
    terms, found = model.terms[chosen], estimate(rows, node, model, chosen)
    determined = 1 - optimum.ridge * optimum.inverse.diagonal()
    freedom = max(model.moments.freedom - determined.sum(), 1)
    energy = float(found.residual @ found.residual)
    unexplained = energy / (model.moments.energy[0] + 1e-300)
    if rows.stride:
        # States that noise pushes around like a random walk cross their range only a few times,
        # and regressions on them have heavy tails.
        crossings = FEWEST_CROSSINGS + len(rows) * rows.stride
        freedom = min(freedom, crossings / (unexplained + 1e-9))
    blocks = freedom if rows.blocks is None else len(rows.blocks) - 2
    tail = np.maximum(
        stdtr(freedom, -np.abs(found.coefficient / found.assumed_sd)),
        stdtr(blocks, -np.abs(found.coefficient / found.robust_sd)),
    )
    local = np.asarray(np.isin(terms, [*sketch.neighbours, -1]).all(axis=1))

    likely = local & (orders[chosen] == min(order, 3))
    separation = np.median(found.sparsity[likely] if likely.any() else found.sparsity)
    sd = np.maximum(found.assumed_sd, found.robust_sd)
    return ScoredFit(
        node=node,
        items=Items(np.full(len(chosen), node), terms, found.coefficient, sd),
        noise_sd=(energy / max(len(rows) - 1 - determined.sum(), 1)) ** 0.5,
        size=len(optimum.active) + 1,
        converged=optimum.converged,
        z=-np.sign(found.coefficient) * ndtri(np.maximum(tail, 1e-300)),
        local=local,
        active=among(terms, model.active),
        sketch=sketch,
        symptoms=Symptoms(
            _curvature(model, order),
            float(separation),
            0.0 if rows.blocks is None else _memory(found.residual),
            unexplained,
        ),
    )


def _curvature(model: Model, degree: int) -> float:
    optimum, top = model.optimum, np.flatnonzero(degrees(model.active) == degree)
    mean, inverse = optimum.mean[top], optimum.inverse[np.ix_(top, top)]
    by_chance = CHANCE + (1 - optimum.ridge[top] * inverse.diagonal()).sum()
    extra = mean @ np.linalg.solve(inverse, mean) - by_chance * optimum.variance
    explained = optimum.mean @ model.moments.projections[0, optimum.active]
    return float(max(extra, 0) / (explained + optimum.variance))


def _memory(residual: Array) -> float:
    products = np.array([residual[lag:] @ residual[:-lag] for lag in range(1, LAGS + 1)])
    return float(((products / (residual @ residual + 1e-300)) ** 2).sum() - LAGS / len(residual))
