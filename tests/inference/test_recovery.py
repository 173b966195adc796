"""What the default rule recovers of known hypergraphs, and how much of its list is false."""

import pickle

import numpy as np
import pytest

import bayes_this
from bayes_this import infer
from bayes_this.simulate import Dynamics, box_points, flag_complex, random_hypergraph, record
from tests.inference.systems import (
    all_scores,
    assert_holds_the_rate,
    driven,
    effects,
    false_share,
    found,
    mean_scores,
    points,
    transients,
)

pytestmark = pytest.mark.filterwarnings("error")


def swapped_complex(seed, strength=1.0):
    rng = np.random.default_rng(seed)
    truth, states = (
        flag_complex(15, 37, rng).swapped(7).normalized(strength),
        box_points(600, 15, rng),
    )
    return truth, {"states": states, "derivatives": Dynamics(truth).derivatives(states, 0.01, rng)}


@pytest.mark.slow
def test_fewer_samples_than_terms():
    scores = all_scores(lambda seed: points(seed, 30, 250, 0.2), 4)
    assert scores["f1_3"].mean() > 0.88
    assert scores["fdr_3"].mean() < 0.08
    assert_holds_the_rate(scores["fdr_3"])


@pytest.mark.slow
@pytest.mark.parametrize(("noise", "side"), [(0.4, 1.0), (0.1, 3.0)])
def test_pairs_and_triads_hold_the_rate(noise, side):
    systems = [points(seed, 8, noise=noise, side=side) for seed in range(12 if side == 1 else 5)]
    runs = [(found(infer(**data)), truth.items()) for truth, data in systems]
    for order in (2, 3):
        assert_holds_the_rate([false_share(*run, order) for run in runs])
        assert any(len(sources) == order - 1 for listed, _ in runs for _, sources in listed)


@pytest.mark.slow
@pytest.mark.parametrize(("dt", "samples"), [(0.1, 300), (0.2, 300), (0.1, 4000), (0.2, 1500)])
def test_the_error_of_a_coarse_step_makes_no_triad(dt, samples):
    made = record("lorenz96", 0, nodes=7, samples=samples, dt=dt)
    assert false_share(found(infer(**made.arguments)), made.truth.items(), 3) == 0


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.01, 0.5])
def test_pairwise_data_rarely_yield_a_triad(noise):
    results = [infer(**points(seed, 8, 200, noise, counts={2: 11})[1]) for seed in range(30)]
    alarms = [(result.edges["order"] == 3).any() for result in results]
    assert sum(alarms) <= 3
    assert [result.verdict.code == "enough" for result in results] == alarms


def test_undirected_needs_few_samples_and_lists_every_target():
    assert mean_scores(lambda seed: points(seed, samples=70), 8, undirected=True)["f1_3"] > 0.9
    items = found(infer(**points(0, 30, 150, 0.2)[1], undirected=True))
    assert items == {(m, tuple(sorted({t, *s} - {m}))) for t, s in items for m in (t, *s)}


def test_induced_pairs_are_marked_on_request():
    truth, data = swapped_complex(0)
    marked = infer(**data, undirected=True, remove_induced=False).edges
    assert bayes_this.score_edges(marked, truth)["f1_2"] < 0.85
    assert bayes_this.score_edges(marked[~marked["maybe_induced"]], truth)["fdr_2"] < 0.1


@pytest.mark.parametrize("option", ["undirected", "remove_induced"])
def test_induced_pairs_are_removed(option):
    truth, data = swapped_complex(0)
    edges = infer(**data, **{option: True}).edges
    assert bayes_this.score_edges(edges, truth)["f1_2"] > 0.95
    assert not edges["maybe_induced"].any()


def test_an_abstention_withholds_the_pairs_within_triads():
    data = swapped_complex(0, strength=20)[1]
    result = infer(**data, undirected=True)
    assert "can't tell" in result.notes[0]
    every = infer(**data, undirected=True, remove_induced=False).edges
    marked = effects(every[every["maybe_induced"]])
    assert marked <= effects(result.withheld)
    assert found(result) == effects(every) - marked


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 3e-4])
def test_trajectories_with_and_without_observation_noise(noise):
    scores = all_scores(lambda seed: transients(seed, noise), 3)
    assert scores["f1_3"].mean() > 0.85
    assert scores["fdr_3"].mean() < 0.1
    assert_holds_the_rate(scores["fdr_3"])


@pytest.mark.slow
def test_declared_structure_helps_on_noisy_trajectories():
    def system(seed):
        return transients(seed, 2e-3)

    declared = mean_scores(system, 3, undirected=True, diffusive=True)["f1_3"]
    assert declared > max(0.9, mean_scores(system, 3)["f1_3"])


@pytest.mark.slow
def test_noise_driven_recordings_need_no_other_call():
    scores = mean_scores(driven, 2, remove_induced=False)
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
    assert bayes_this.score_edges(edges, truth)["fdr_3"] < 0.1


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
