"""The options that say what the data are, and the refusal of those that don't fit."""

import numpy as np
import pandas as pd
import pytest

from bayes_this import InputError, infer, score_edges
from bayes_this.simulate import SYSTEMS, record
from tests.inference.systems import RING, effects, found, points, ring

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.slow
@pytest.mark.parametrize("kind", SYSTEMS[:6])
def test_each_kind_of_roaming_system_is_recovered(kind):
    made = record(kind, 0, nodes=6)
    result = infer(**made.arguments)
    assert score_edges(result.edges, made.truth)["f1_3"] >= 0.85  # one slip among four or five
    assert result.model.form.dynamics == ("map" if kind == "logistic-maps" else "flow")
    assert result.model.form.lags == 1


@pytest.mark.slow
def test_a_band_finds_the_coupling_of_raw_signals():
    made = record("oscillators", 0, nodes=5, samples=10_000, dt=0.1)
    carrier = 2 * np.pi * 2.0 * made.dt * np.arange(len(made.states))[:, None]
    noise = np.random.default_rng(0).normal(0, 0.02, made.states.shape)
    result = infer(5 + np.cos(made.states + carrier) + noise, dt=made.dt, band=(1.3, 3.3))
    scores = score_edges(result.edges, made.truth)
    assert min(scores["f1_2"], scores["f1_3"]) >= 0.85
    assert result.model.form.harmonics
    assert any("filter rings" in note for note in result.notes)


def named(seed=0, samples=400):
    """c drives a, a and e drive d together, and the others only decay."""
    rng = np.random.default_rng(seed)
    states = pd.DataFrame(rng.normal(size=(samples, 6)), columns=list("abcdef"))
    rates = rng.normal(0, 0.1, states.shape) - states
    rates["a"] += states["c"] + states["b"]
    rates["d"] += states["a"] * states["e"]
    return {"states": states, "derivatives": rates}


NODES = {"left": ["a", "b"], "middle": ["c", "d"], "right": ["e", "f"]}


@pytest.mark.parametrize("order", [3, 4])
def test_hyperedges_join_nodes_and_leave_out_what_happens_within_one(order):
    result = infer(**named(), nodes=NODES, order=order)
    assert found(result) == {("left", ("middle",)), ("middle", ("left", "right"))}
    pairs = effects(result.candidates.query("order == 2"))
    assert pairs == {(one, (other,)) for one in NODES for other in NODES if one != other}
    assert list(result.explained.index) == list("abcdef")


def test_nodes_of_one_channel_only_rename():
    result = infer(**named(), nodes={name.upper(): [name] for name in "abcdef"})
    assert found(result) == {("A", ("B",)), ("A", ("C",)), ("D", ("A", "E"))}


@pytest.mark.parametrize("given", [list, tuple, np.array, pd.Index])
def test_inputs_drive_and_are_not_fitted(given):
    result = infer(**named(), inputs=given(["a", "e"]))
    assert found(result) == {("d", ("a", "e"))}
    assert set(result.candidates["target"]) == set(result.nodes.index) == set("bcdf")


def test_an_input_may_stand_outside_the_nodes():
    nodes = {"left": ["a", "b"], "middle": ["c", "d"], "right": ["f"]}
    result = infer(**named(), nodes=nodes, inputs=["e"])
    assert found(result) == {("left", ("middle",)), ("middle", ("e", "left"))}


@pytest.mark.parametrize("settings", [{"nodes": NODES}, {"inputs": ["e"]}], ids=["nodes", "inputs"])
def test_undirected_goes_with_nodes_and_inputs(settings):
    data = named()
    data["derivatives"]["a"] += data["states"]["d"] * data["states"]["e"]
    data["derivatives"]["e"] += data["states"]["a"] * data["states"]["d"]
    triads = infer(**data, undirected=True, **settings).edges.query("order == 3")
    assert set(triads["target"]) == (set(NODES) if "nodes" in settings else {"a", "d"})


def test_an_absent_species_has_no_say_in_its_own_growth():
    rng = np.random.default_rng(0)
    states = rng.uniform(0.2, 2, (400, 4)) * (rng.random((400, 4)) > 0.3)
    growth = 1 - states + rng.normal(0, 0.05, states.shape)
    growth[:, 0] -= 0.5 * states[:, 1]
    result = infer(states, states * growth, abundances=True)
    assert found(result) == {(0, (1,))}
    assert result.edges["coefficient"][0] == pytest.approx(-0.5, abs=0.02)
    assert "rate of growth" in result.form


def test_each_recording_gets_its_own_hypergraph():
    first, second = (ring(seed, 500)[1]["states"] for seed in (0, 1))
    runs = [first, second, first[:2], second[:, ::-1]]
    subjects = infer(runs, dt=1, each=True)
    assert (list(subjects.results), list(subjects.unusable)) == ([0, 1, 3], [2])
    assert subjects.results[1].candidates.equals(infer(second, dt=1).candidates)
    own = [found(result) for result in subjects.results.values()]
    shared = subjects.shared
    assert effects(shared) == set.union(*own)
    assert effects(shared[:6]) == set(RING.items())
    for row in shared.itertuples():
        assert row.recordings == sum((row.target, row.sources) in edges for edges in own)
        assert row.share == row.recordings / 3
    assert "3 recordings were fitted, and 1 could not" in repr(subjects)


def test_recordings_with_nothing_listed_share_nothing():
    subjects = infer(list(np.random.default_rng(0).normal(size=(2, 60, 3))), dt=1, each=True)
    assert subjects.edges.empty
    assert subjects.shared.empty
    assert "Of the 0 effects" in repr(subjects)


NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))
SERIES = {"states": NOISE, "dt": 0.1}
UNEVEN = {"states": NOISE, "times": np.random.default_rng(0).uniform(0.5, 2, 200).cumsum()}
POINTS = points(0, 5, 40)[1]
REFUSALS = [
    (SERIES | {"dynamics": "chaos"}, "The dynamics are 'chaos'"),
    (SERIES | {"lags": 0}, "1 to 16"),
    (SERIES | {"lags": 17}, "1 to 16"),
    (SERIES | {"lags": 1.5}, "1 to 16"),
    (SERIES | {"method": "stls", "dynamics": "map"}, "fits a flow without lags"),
    (SERIES | {"method": "credible", "lags": 2}, "fits a flow without lags"),
    (SERIES | {"method": "stls", "inputs": ["a"]}, "no use for inputs"),
    (SERIES | {"method": "stls", "abundances": True}, "no use for abundances"),
    (POINTS | {"dynamics": "map"}, "Derivatives make a flow"),
    (POINTS | {"lags": 2}, "Derivatives make a flow"),
    (UNEVEN | {"dynamics": "map"}, "evenly spaced"),
    (UNEVEN | {"lags": 2}, "evenly spaced"),
    (SERIES | {"band": 3}, "two frequencies"),
    (SERIES | {"band": (2, 1)}, "0 < low < high"),
    (SERIES | {"band": (1, 5)}, "Nyquist"),
    (SERIES | {"band": (1, 1.01)}, "Widen the band"),
    (SERIES | {"band": (1, 2), "phases": True}, "leave out phases or band"),
    (POINTS | {"band": (1, 2)}, "samples in time"),
    (UNEVEN | {"band": (0.1, 0.2)}, "evenly spaced"),
    (SERIES | {"abundances": True}, "can't be negative"),
    (SERIES | {"abundances": True, "phases": True}, "can't also be phases"),
    (SERIES | {"nodes": [["a"], ["b", "c"]]}, "as a mapping"),
    (SERIES | {"nodes": {"x": ["a"], "y": ["b"]}}, "No node holds 'c'"),
    (SERIES | {"nodes": {"x": ["a", "b"], "y": ["b", "c"]}}, "'b' twice"),
    (SERIES | {"nodes": {"x": ["a", "b"], "y": ["c", "d"]}}, "'d', which the data lack"),
    (SERIES | {"nodes": {"x": ["a", "b", "c"]}}, "at least 2 nodes"),
    (SERIES | {"nodes": {"c": ["a"], "y": ["b"]}, "inputs": ["c"]}, "both a node and an input"),
    (POINTS | {"nodes": {"x": 0, "y": [1, 2, 3, 4]}}, "nodes"),
    (SERIES | {"inputs": ["d"]}, "'d', which the data lack"),
    (SERIES | {"inputs": ["a", "b", "c"]}, "nothing to fit"),
    (POINTS | {"inputs": 1}, "inputs"),
    (SERIES | {"each": True}, "several recordings"),
    ({"states": [NOISE, NOISE], "dt": 1, "each": True, "order": 5}, "The order is 5"),
]


@pytest.mark.parametrize(("arguments", "words"), REFUSALS, ids=[words for _, words in REFUSALS])
def test_options_that_do_not_fit_are_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        infer(**arguments)
