"""Small systems with a known truth. Each returns it with the arguments for `infer`."""

import numpy as np
import pandas as pd

import bayes_this
from bayes_this.simulate import Dynamics, box_points, random_hypergraph


def points(seed, nodes=10, samples=300, noise=0.1, *, counts=None, side=1.0):
    rng = np.random.default_rng(seed)
    truth = random_hypergraph(nodes, counts or {2: 3 * nodes // 2, 3: 2 * nodes // 3}, rng)
    states = box_points(samples, nodes, rng, side=side)
    return truth, {"states": states, "derivatives": Dynamics(truth).derivatives(states, noise, rng)}


def transients(seed, noise=3e-4, runs=30):
    rng = np.random.default_rng(seed)
    truth = random_hypergraph(6, {2: 7, 3: 3}, rng)
    starts = box_points(runs, 6, rng, side=0.8)
    paths = Dynamics(truth).trajectories(starts, 0.01, 61, observation_noise=noise, seed=rng)
    return truth, {"states": list(paths), "dt": 0.01}


def found(result):
    return set(zip(result.edges["target"], result.edges["sources"], strict=True))


def mean_scores(system, runs, **settings):
    scores = []
    for truth, data in map(system, range(runs)):
        scores.append(bayes_this.score_edges(bayes_this.infer(**data, **settings).edges, truth))
    return pd.DataFrame(scores).mean()
