from collections import Counter
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from bayes_this import InputError
from bayes_this.simulate import (
    Dynamics,
    Hypergraph,
    box_points,
    flag_complex,
    phase_surrogate,
    random_hypergraph,
)

MODELS = ["kuramoto", "lotka-volterra", "sis"]


def groups(graph, order):
    return {frozenset([t, *sources]) for t, sources in graph.items() if len(sources) == order - 1}


@pytest.mark.parametrize("model", MODELS)
def test_derivatives_follow_the_equations(model):
    graph = random_hypergraph(6, {2: 5, 3: 4, 4: 2}, 0, directed=True, spread=0.5)
    x, lag = box_points(1, 6, 0)[0] + 0.5, np.pi / 4
    expected = {"kuramoto": 0 * x, "lotka-volterra": x * (1 - x), "sis": -x}[model]
    for (i, sources), weight in zip(graph.items(), graph.weights, strict=True):
        product = x[list(sources)].prod()
        phases = [sum(x[j] - x[i] for j in ordered) for ordered in permutations(sources)]
        expected[i] += (
            weight
            * {
                "kuramoto": sum(np.sin(phase + lag) - np.sin(lag) for phase in phases),
                "lotka-volterra": x[i] * (1 - product),
                "sis": (1 - x[i]) * product,
            }[model]
        )
    assert np.allclose(Dynamics(graph, model).derivatives(x), expected)


@pytest.mark.parametrize("model", MODELS)
def test_trajectories_agree_with_scipy(model):
    dynamics = Dynamics(random_hypergraph(5, {2: 5, 3: 2}, 0), model)
    starts, times = dynamics.center + box_points(2, 5, 0, side=0.5), np.arange(21) * 0.02
    for start, path in zip(starts, dynamics.trajectories(starts, 0.02, 21), strict=True):
        exact = solve_ivp(
            lambda _, x: dynamics.derivatives(x),
            (0, 0.4),
            start,
            t_eval=times,
            rtol=1e-9,
            atol=1e-10,
        )
        assert np.allclose(path, exact.y.T, atol=1e-6)


def test_process_noise_has_the_stated_strength():
    uncoupled = Dynamics(Hypergraph.of(4, []), damping=2)
    path = uncoupled.trajectories(np.zeros(4), 0.02, 50_000, process_noise=0.6, seed=0)
    assert path.var() == pytest.approx(0.6**2 / (2 * 2), rel=0.05)


def test_random_hypergraphs_are_uniform_with_exact_counts():
    graphs = [random_hypergraph(5, {2: 4, 3: 3}, seed) for seed in range(500)]
    assert {(len(groups(g, 2)), len(groups(g, 3)), len(g.targets)) for g in graphs} == {(4, 3, 17)}
    counts = Counter(triad for graph in graphs for triad in groups(graph, 3))
    assert len(counts) == 10
    assert all(115 < count < 185 for count in counts.values())
    with pytest.raises(InputError, match="10 groups of 3"):
        random_hypergraph(5, {3: 11})
    with pytest.raises(InputError, match="different nodes"):
        Hypergraph.of(3, [(0, 3)])


def test_flag_complexes_and_swaps():
    graph = flag_complex(15, 37, 0)
    network = nx.Graph(map(tuple, groups(graph, 2)))
    triangles = {frozenset(c) for c in nx.enumerate_all_cliques(network) if len(c) == 3}
    assert groups(graph, 3) == triangles
    swapped = graph.swapped(7)
    assert groups(swapped, 2) == groups(graph, 2)
    assert sorted(swapped.degree(3)) == sorted(graph.degree(3))
    assert swapped.degree_correlation() < 0 < graph.degree_correlation()
    assert any(
        frozenset(p) not in groups(graph, 2) for t in groups(swapped, 3) for p in combinations(t, 2)
    )


@pytest.mark.parametrize("samples", [200, 201])
def test_surrogates_keep_the_cross_spectra(samples):
    states = np.random.default_rng(0).exponential(size=(samples, 3)).cumsum(axis=0)
    surrogate = phase_surrogate(states, 0)
    before, after = np.fft.fft(states, axis=0), np.fft.fft(surrogate, axis=0)
    assert np.allclose(before[:, :1] * before.conj(), after[:, :1] * after.conj())
    assert not np.allclose(states, surrogate)
