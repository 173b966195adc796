import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import false_discovery_control

import bayes_this
from bayes_this import infer
from bayes_this.default.jackknife import estimate
from bayes_this.default.search import Search
from bayes_this.default.selection import _benjamini_hochberg
from bayes_this.library import hyperedge_orders
from bayes_this.simulate import (
    Dynamics,
    box_points,
    flag_complex,
    phase_surrogate,
    random_hypergraph,
)
from tests.inference.systems import found, mean_scores, points, transients

pytestmark = pytest.mark.filterwarnings("error")


def driven(seed, dt=0.04, samples=200_000):
    truth = random_hypergraph(6, {2: 6, 3: 2}, seed).scaled(0.3, 0.7)
    dynamics = Dynamics(truth, damping=2.5)
    path = dynamics.trajectories(np.zeros(6), dt, samples, process_noise=1.1, substeps=2, seed=seed)
    return truth, {"states": path, "dt": dt}


def swapped_complex(seed, strength=1.0):
    rng = np.random.default_rng(seed)
    truth, states = (
        flag_complex(15, 37, rng).swapped(7).normalized(strength),
        box_points(600, 15, rng),
    )
    return truth, {"states": states, "derivatives": Dynamics(truth).derivatives(states, 0.01, rng)}


def test_fewer_samples_than_terms():
    scores = mean_scores(lambda seed: points(seed, 30, 250, 0.2), 4)
    assert scores["f1_3"] > 0.88
    assert scores["fdr_3"] < 0.08


@pytest.mark.parametrize("noise", [0.01, 0.5])
def test_pairwise_data_rarely_yield_a_triad(noise):
    results = [infer(**points(seed, 8, 200, noise, counts={2: 11})[1]) for seed in range(40)]
    alarms = [(result.edges["order"] == 3).any() for result in results]
    assert sum(alarms) <= 4
    assert [result.verdict.code == "enough" for result in results] == alarms


def test_undirected_needs_few_samples_and_lists_every_target():
    assert mean_scores(lambda seed: points(seed, samples=70), 8, undirected=True)["f1_3"] > 0.9
    items = found(infer(**points(0, 30, 150, 0.2)[1], undirected=True))
    assert items == {(m, tuple(sorted({t, *s} - {m}))) for t, s in items for m in (t, *s)}


def test_induced_pairs_are_removed_or_else_marked():
    truth, data = swapped_complex(0)
    marked = infer(**data, undirected=True, remove_induced=False).edges
    assert bayes_this.score_edges(marked, truth)["f1_2"] < 0.85
    assert bayes_this.score_edges(marked[~marked["maybe_induced"]], truth)["fdr_2"] < 0.1
    for settings in ({"undirected": True}, {"remove_induced": True}):
        edges = infer(**data, **settings).edges
        assert bayes_this.score_edges(edges, truth)["f1_2"] > 0.95
        assert not edges["maybe_induced"].any()


def test_an_abstention_changes_no_pair():
    data = swapped_complex(0, strength=8)[1]
    result = infer(**data, undirected=True)
    assert "can't tell" in result.notes[0]
    assert result.edges.equals(infer(**data, undirected=True, remove_induced=False).edges)


@pytest.mark.parametrize("noise", [0, 3e-4])
def test_trajectories_with_and_without_observation_noise(noise):
    scores = mean_scores(lambda seed: transients(seed, noise), 5)
    assert scores["f1_3"] > 0.85
    assert scores["fdr_3"] < 0.1


def test_declared_structure_helps_on_noisy_trajectories():
    def system(seed):
        return transients(seed, 2e-3)

    declared = mean_scores(system, 4, undirected=True, diffusive=True)["f1_3"]
    assert declared > max(0.9, mean_scores(system, 4)["f1_3"])


@pytest.mark.slow
def test_noise_driven_recordings_need_no_other_call():
    scores = mean_scores(driven, 3)
    assert scores["f1_3"] > 0.75
    assert scores["recall_2"] > 0.9


@pytest.mark.parametrize("model", ["lotka-volterra", "sis"])
def test_other_dynamics_with_directed_uneven_hyperedges(model):
    def system(seed):
        truth = random_hypergraph(10, {2: 20, 3: 12}, seed, directed=True, spread=0.5)
        dynamics = Dynamics(truth, model)
        states = dynamics.center + box_points(300, 10, seed, side=0.8)
        return truth, {
            "states": states,
            "derivatives": dynamics.derivatives(states, 0.02, seed + 9),
        }

    assert mean_scores(system, 4)["f1_3"] > 0.9


@pytest.mark.parametrize("nodes", [8, pytest.param(26, marks=pytest.mark.slow)])
def test_order_4(nodes):
    truth, data = points(0, nodes, 600, counts={2: nodes, 3: 3, 4: 3})
    edges = infer(**data, order=4).edges
    assert bayes_this.score_edges(edges, truth)["f1_4"] > 0.9
    assert bayes_this.score_edges(edges[~edges["maybe_induced"]], truth)["fdr_3"] < 0.2


def test_order_2_reports_pairs_only():
    truth, data = points(0, counts={2: 15})
    result = infer(**data, order=2)
    assert bayes_this.score_edges(result.edges, truth)["f1"] > 0.95
    assert result.verdict.code == "enough"


@pytest.mark.slow
def test_screening_finds_triads_that_leave_no_linear_trace():
    rng = np.random.default_rng(0)
    states, nodes = rng.normal(size=(400, 80)), np.arange(80)
    rates = states[:, nodes - 1] * states[:, nodes - 7] - states + rng.normal(size=(400, 80))
    truth = {(i, tuple(sorted([(i - 1) % 80, (i - 7) % 80]))) for i in range(80)}
    assert len(found(infer(states, rates)) ^ truth) <= 3


@pytest.mark.parametrize("settings", [{}, {"undirected": True}, {"method": "credible"}])
def test_batches_in_any_order_give_the_same_result(settings):
    data = transients(1)[1]
    problem = pickle.loads(pickle.dumps(bayes_this.prepare(**data, **settings)))
    fits = [
        fit for batch in ([5], [2, 0, 4], [1, 3]) for fit in bayes_this.fit_nodes(problem, batch)
    ]
    result = bayes_this.combine(problem, pickle.loads(pickle.dumps(fits)))
    assert result.candidates.equals(infer(**data, **settings).candidates)


@pytest.mark.parametrize("system", [points(0, 5, 40), transients(0, runs=30)])
def test_the_jackknife_equals_refitting_without_each_block(system):
    rule = bayes_this.prepare(**system[1]).rules[0]
    rows, search = rule.design.rows, Search(rule.design, 0, rule.settings)
    model = search.refine(search.explore())
    optimum, target = model.optimum, rows.targets[0]
    columns = rows.columns(model.equation()[0], slice(None)).T
    ridge = np.diag(np.append(0, optimum.ridge * model.moments.norms[optimum.active] ** 2))

    def refit(kept):
        return np.linalg.solve(
            columns[kept].T @ columns[kept] + ridge, columns[kept].T @ target[kept]
        )

    bounds = np.arange(len(rows) + 1) if rows.blocks is None else rows.blocks
    block = np.arange(len(bounds) - 1).repeat(np.diff(bounds))
    changes = np.array([refit(block != left_out) for left_out in np.unique(block)]) - refit(
        block >= 0
    )
    shrinkage = 1 - optimum.ridge * optimum.inverse.diagonal()
    slots = np.flatnonzero(hyperedge_orders(model.active, 0) > 0)
    estimates = estimate(rows, 0, model, optimum.active[slots])
    expected = np.linalg.norm(changes, axis=0)[1:] / shrinkage
    assert np.allclose(estimates.robust_sd, expected[slots], rtol=1e-4)


def test_the_screens_weights_undo_the_whitening():
    rows = bayes_this.prepare(**transients(0)[1]).rules[0].design.rows
    terms, residual = bayes_this.Library(6).terms, np.random.default_rng(0).normal(size=len(rows))
    raw = replace(rows, factor=None).columns(terms, slice(None))
    assert np.allclose(raw @ rows.unwhitened(residual), rows.columns(terms, slice(None)) @ residual)


def test_adjusted_p_values_agree_with_scipy():
    p_values = np.random.default_rng(0).random(30) ** 4
    expected = false_discovery_control(np.append(p_values, np.ones(20)))[:30]
    assert np.allclose(np.minimum(_benjamini_hochberg(p_values, 50), 1), expected)


def strongly_coupled():
    dynamics = Dynamics(points(0)[0].scaled(10 / 2.8, 10 / 1.8))
    paths = dynamics.trajectories(box_points(50, 10, 0, side=2), 0.1, 8, substeps=20)
    return {"states": paths, "derivatives": dynamics.derivatives(paths, 0.1, 0)}


def smoothly_forced():
    noise = np.random.default_rng(0).normal(size=(5_000, 5))
    return {"states": lfilter([1], np.poly([0.9, 0.9]), noise, axis=0), "dt": 1}


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (lambda: points(0)[1], "enough"),
        (lambda: points(0, side=0.05)[1], "too_little"),
        (lambda: points(0, samples=600, side=3)[1], "too_far"),
        (lambda: driven(0, dt=0.3, samples=20_000)[1], "too_far"),
        (strongly_coupled, "synchrony"),
        (smoothly_forced, "unexplained"),
    ],
)
def test_triads_are_listed_only_when_the_verdict_supports_them(data, code):
    result = infer(**data())
    assert result.verdict.code == code
    assert (result.edges["order"] == 3).any() == (code == "enough")


def test_random_walks_yield_no_triads():
    walks = np.random.default_rng(1).normal(size=(20, 2000, 10)).cumsum(axis=1)
    assert sum(infer(walk, dt=1).verdict.code == "too_little" for walk in walks) >= 18


def test_surrogates_of_a_nonlinear_recording_yield_no_triads():
    states = driven(0, samples=20_000)[1]["states"]
    results = [infer(phase_surrogate(states, seed), dt=0.04) for seed in range(10)]
    assert sum(result.verdict.code == "too_little" for result in results) >= 9


@pytest.mark.parametrize(
    "settings", [{}, {"undirected": True, "diffusive": True}, {"order": 4}, {"method": "credible"}]
)
@pytest.mark.parametrize("shape", [(12, 2), (12, 12), (40, 3)])
def test_degenerate_data_give_finite_results(shape, settings):
    rng = np.random.default_rng(0)
    states = rng.normal(size=shape)
    for data in (
        {"states": states.cumsum(axis=0), "dt": 1},
        {"states": states > 0, "dt": 1},
        {"states": states, "derivatives": np.zeros(shape)},
        {"states": states, "derivatives": np.roll(states, 1, axis=1)},
        {"states": np.exp(-np.outer(np.arange(shape[0]), rng.random(shape[1]) / 9)), "dt": 1},
    ):
        result = infer(**data, **settings)
        assert np.isfinite(result.candidates[["coefficient", "sd"]].to_numpy()).all()
        assert 0 <= result.check.p_value <= 1
