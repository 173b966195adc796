from collections import Counter
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from bayes_this import InputError
from bayes_this.simulate import (
    INDEPENDENT,
    SYSTEMS,
    Dynamics,
    Hypergraph,
    box_points,
    flag_complex,
    independent_channels,
    phase_surrogate,
    random_hypergraph,
    record,
)
from bayes_this.simulate.equations import DOUBLE_WELLS, System, field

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


def written_out(made, state):
    """The equations in `record`'s docstring, in plain NumPy."""
    r = made.rates
    x, *others = state.reshape(len(r), -1).T
    if made.kind == "lorenz96":
        return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + 8
    f = r * x * (1 - x)
    out = {
        "oscillators": r + 0,
        "genes": 0.4 - r * x,
        "rossler": 0 * x,
        "neural-masses": -r * x,
        "van-der-pol": -(r**2) * x,
        "double-wells": r * (x - x**3),
    }.get(made.kind, f + 0)
    for (i, sources), w in zip(made.truth.items(), made.truth.weights, strict=True):
        s = x[list(sources)]
        match made.kind:
            case "oscillators":
                out[i] += w * np.sin((s - x[i]).sum() + np.pi / 4)
            case "genes":
                gate = (s**4 / (1 + s**4)).prod()
                out[i] += abs(w) * (gate if w > 0 else 1 - gate)
            case "species":
                out[i] += w * x[i] * (s / (0.5 + s)).prod()
            case "rossler":
                out[i] += w * (s[0] - x[i] if len(s) == 1 else s[1] ** 2 * s[0])
            case "logistic-maps":
                out[i] += w * (f[list(sources)].prod() - f[i])
            case "neural-masses":
                gate = 1 if len(s) == 1 else 1 / (1 + np.exp(-4 * s[1]))
                out[i] += w * gate * np.tanh(2 * s[0])
            case "van-der-pol":
                out[i] += w * (s[0] - x[i] if len(s) == 1 else s[1] * others[0][sources[0]])
            case "double-wells":
                out[i] += w * ((s[0] - x[i]) ** 3 if len(s) == 1 else abs(s[0] - s[1]) - 1)
    if made.kind == "van-der-pol":
        (v,) = others
        return np.ravel([v, out + 2 * r * (1 - x**2) * v], "F")
    if made.kind != "rossler":
        return out
    y, z = others
    return np.ravel([out - r * (y + z), r * (x + 0.2 * y), r * (0.2 + z * (x - 5.7))], "F")


@pytest.mark.parametrize("kind", SYSTEMS)
def test_roaming_systems_follow_their_equations(kind):
    made = record(kind, 0, samples=40, noise=0, process_noise=0)
    if kind == "neural-masses":  # without kicks they come to rest, unless coupled strongly
        made = record(kind, 0, samples=40, noise=0, process_noise=0, pairs=4, triads=4)
        assert np.ptp(made.states, axis=0).max() > 0.1
    path = made.states.reshape(40, -1)
    if kind == "logistic-maps":
        assert np.allclose(path[1:], [written_out(made, state) for state in path[:-1]])
        return
    times = np.arange(40) * made.dt
    exact = solve_ivp(
        lambda _, x: written_out(made, x), times[[0, -1]], path[0], t_eval=times, rtol=1e-9
    )
    path = np.unwrap(path, axis=0) if kind == "oscillators" else path
    assert np.allclose(path, exact.y.T, atol=1e-3)


@pytest.mark.parametrize("kind", SYSTEMS)
def test_roaming_systems_neither_diverge_nor_synchronize(kind):
    for seed in range(5):
        made = record(kind, seed)
        states = made.states.reshape(-1, made.states.shape[-1])
        firsts = states[:, :: states.shape[1] // made.truth.nodes]
        signals = np.exp(1j * states) if kind == "oscillators" else firsts
        assert np.abs(states).max() < 100
        assert np.abs(np.triu(np.corrcoef(signals.T), 1)).max() < 0.8
    assert np.array_equal(made.states, record(kind, seed).states)


@pytest.mark.parametrize("kind", SYSTEMS)
def test_an_order_that_is_switched_off_leaves_the_truth(kind):
    full, pairs, none = (
        record(kind, 0, samples=20, **off) for off in ({}, {"triads": 0}, {"pairs": 0, "triads": 0})
    )
    assert pairs.truth.items() == [item for item in full.truth.items() if len(item[1]) == 1]
    assert groups(full.truth, 3) and not none.truth.items()


def test_absent_species_stay_exactly_absent():
    states = record("species", 0).states
    absent = states[:, 0] == 0
    assert 0.05 < absent.mean() < 0.25
    assert ((states == 0) == absent[:, None]).all() and states.min() == 0


def test_rossler_nodes_name_their_channels():
    arguments = record("rossler", 0, samples=20).arguments
    assert arguments["nodes"][1] == ["x1", "y1", "z1"] == list(arguments["states"].columns[3:6])


def test_van_der_pol_nodes_are_a_position_and_its_velocity():
    arguments = record("van-der-pol", 0, samples=500, dt=0.01, noise=0).arguments
    x, v = arguments["states"][arguments["nodes"][1]].to_numpy().T
    assert arguments["nodes"][1] == ["x1", "v1"]
    assert np.allclose(np.diff(x) / 0.01, (v[:-1] + v[1:]) / 2, atol=0.02)


def test_double_wells_hop_often_and_drift_as_written():
    made = record("double-wells", 0)
    for x in made.states.T:
        wells = np.sign(x[np.abs(x) > 0.7])
        assert np.count_nonzero(np.diff(wells)) > 20
        assert np.mean(np.abs(np.abs(x) - 1) < 0.25) > 2 * np.mean(np.abs(x) < 0.25)

    # Without kicks they come to rest, where a path says little about the equations.
    graph = made.truth
    system = System(DOUBLE_WELLS, made.rates, graph.targets, graph.sources, graph.weights)
    points = box_points(20, graph.nodes, 0, side=4.0)
    drift = np.empty((graph.nodes, len(points)))
    field(system, points.T.copy(), drift)
    assert np.allclose(drift.T, [written_out(made, point) for point in points])


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_independent_channels_depend_only_on_the_seed(kind):
    first, again, other = (independent_channels(kind, seed)["states"] for seed in (0, 0, 1))
    assert np.isfinite(first).all()
    assert np.array_equal(first, again) and not np.allclose(first, other)
