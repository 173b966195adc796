"""Small systems with a known truth. Each returns it with the arguments for `infer`."""

import numpy as np
import pandas as pd

import bayes_this
from bayes_this.simulate import Dynamics, Hypergraph, box_points, random_hypergraph

RING = Hypergraph.of(6, [(1, 0), (2, 1), (3, 2), (4, 3), (5, 4), (0, 5)], directed=True)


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


def driven(seed, dt=0.04, samples=200_000):
    truth = random_hypergraph(6, {2: 6, 3: 2}, seed).scaled(0.3, 0.7)
    dynamics = Dynamics(truth, damping=2.5)
    path = dynamics.trajectories(np.zeros(6), dt, samples, process_noise=1.1, substeps=2, seed=seed)
    return truth, {"states": path, "dt": dt}


def ring(seed, samples=2000, *, echo=0.0, shared=0.0):
    """A noisy linear map in which each channel drives the next.

    echo: the weight of a channel's own state before the last.
    shared: the size of an unrecorded driver of all channels, which has a memory.
    """
    rng = np.random.default_rng(seed)
    states, driver = rng.normal(size=(samples + 50, 6)), 0.0
    for now in range(2, len(states)):
        last, driver = states[now - 1], 0.7 * driver + rng.normal()
        states[now] += 0.3 * last + 0.4 * np.roll(last, 1) + echo * states[now - 2]
        states[now] += shared * driver * np.linspace(0.6, 1.4, 6)
    return RING, {"states": states[50:], "dt": 1.0}


def effects(frame):
    return set(zip(frame["target"], frame["sources"], strict=True))


def found(result):
    return effects(result.edges)


def false_share(listed, real, order):
    """Of the listed effects of one order. A pair is true if its source drives its target, alone or
    in a group."""
    links = {(target, (source,)) for target, sources in real for source in sources}
    own = {effect for effect in listed if len(effect[1]) == order - 1}
    return len(own - links - set(real)) / max(len(own), 1)


def assert_holds_the_rate(shares, rate=0.05):
    """The runs' mean false share may pass the rate by two of its standard errors."""
    assert np.mean(shares) <= rate + 2 * np.std(shares, ddof=1) / len(shares) ** 0.5, shares


def all_scores(system, runs, **settings):
    scores = []
    for truth, data in map(system, range(runs)):
        scores.append(bayes_this.score_edges(bayes_this.infer(**data, **settings).edges, truth))
    return pd.DataFrame(scores)


def mean_scores(system, runs, **settings):
    return all_scores(system, runs, **settings).mean()
