"""What every result of the default rule promises: a full ranking, and verdicts that are true."""

from functools import cache
from itertools import permutations

import numpy as np
import pytest
from scipy.signal import lfilter

from bayes_this import infer
from bayes_this.simulate import Dynamics, box_points, record
from tests.inference.systems import RING, driven, effects, found, points, ring

pytestmark = pytest.mark.filterwarnings("error")


def strongly_coupled():
    dynamics = Dynamics(points(0)[0].scaled(10 / 2.8, 10 / 1.8))
    paths = dynamics.trajectories(box_points(50, 10, 0, side=2), 0.1, 8, substeps=20)
    return {"states": paths, "derivatives": dynamics.derivatives(paths, 0.1, 0)}


def smoothly_forced():
    noise = np.random.default_rng(0).normal(size=(5_000, 5))
    return {"states": lfilter([1], np.poly([0.9, 0.9]), noise, axis=0), "dt": 1}


def only_shared():
    """No channel drives another, and each follows one unrecorded driver at its own pace."""
    rng = np.random.default_rng(0)
    driver = lfilter([1], [1, -0.7], rng.normal(size=2000))
    own = [lfilter([1], [1, -kept], driver + rng.normal(size=2000)) for kept in rng.random(6) * 0.8]
    return {"states": np.column_stack(own), "dt": 1}


DATA = {
    "points": lambda: points(0)[1],
    "strict": lambda: points(0, noise=0.3)[1] | {"fdr": 0.001},
    "undirected": lambda: points(0)[1] | {"undirected": True},
    "screened": lambda: points(0, 70, 150, counts={2: 40})[1] | {"order": 2},
    "pairs at order 4": lambda: points(0, 6, counts={2: 7})[1] | {"order": 4},
    "narrow": lambda: points(0, side=0.05)[1],
    "wide": lambda: points(0, samples=600, side=3)[1],
    "coarse": lambda: driven(0, dt=0.3, samples=20_000)[1],
    "synchronous": strongly_coupled,
    "smooth": smoothly_forced,
    "linear": lambda: ring(0)[1],
    "echo": lambda: ring(0, echo=-0.4)[1],
    "maps": lambda: record("logistic-maps", 0, nodes=5, samples=1000).arguments,
    "flow": lambda: record("lorenz96", 0, nodes=6, samples=800).arguments,
    "shared": lambda: ring(0, shared=1.0)[1],
    "shared at order 2": lambda: ring(0, shared=1.0)[1] | {"order": 2},
    "only shared": only_shared,
    "only shared at order 2": lambda: only_shared() | {"order": 2},
}


@cache
def result_of(name):
    return infer(**DATA[name]())


@pytest.mark.parametrize("name", DATA)
def test_every_directed_pair_is_ranked_and_the_list_meets_the_rate(name):
    result = result_of(name)
    table = result.candidates
    assert effects(table.query("order == 2")) == {
        (target, (source,)) for target, source in permutations(result.names, 2)
    }
    assert len(effects(table)) == len(table)
    assert np.isfinite(table["score"]).all()
    assert table["q"].between(0, 1).all()
    assert (result.edges["q"] <= result.settings.fdr).all()
    assert found(result) == effects(table[table["kept"]])
    assert not found(result) & effects(result.withheld)
    assert not result.edges["maybe_induced"].any()


@pytest.mark.parametrize("name", DATA)
def test_each_order_has_a_verdict_that_fits_its_list(name):
    result = result_of(name)
    assert list(result.verdicts) == list(range(2, result.settings.order + 1))
    for order, verdict in result.verdicts.items():
        count = (result.edges["order"] == order).sum()
        assert (verdict.code == "enough") == (count > 0)
        assert not count or f": {count} effect" in verdict.text
        assert verdict.code != "too_little" or not (result.edges["order"] <= order).any()
        assert result.model.form.dynamics == "flow" or "faster would" not in verdict.text


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("points", "enough"),
        ("wide", "enough"),
        ("linear", "nothing_more"),
        ("narrow", "nothing_more"),
        ("coarse", "shared_driver"),  # influence within one step looks just like one
        ("synchronous", "synchrony"),
        ("smooth", "too_little"),
    ],
)
def test_the_verdict_names_what_limits_the_triads(name, code):
    assert result_of(name).verdict.code == code


def test_a_linear_system_is_called_linear():
    assert found(result_of("linear")) == set(RING.items())
    assert "Linear: nothing beyond pairs" in result_of("linear").verdicts[3].text


@pytest.mark.parametrize(
    ("name", "dynamics", "lags"),
    [("flow", "flow", 1), ("maps", "map", 1), ("linear", "map", 1), ("echo", "map", 2)],
)
def test_the_form_is_chosen_from_the_data_and_named(name, dynamics, lags):
    assert f"Fitted as a {dynamics} with {lags} lag" in repr(result_of(name))


@pytest.mark.parametrize("name", ["only shared", "only shared at order 2"])
def test_a_shared_driver_gives_no_list(name):
    assert result_of(name).edges.empty
    assert result_of(name).verdicts[2].code == "shared_driver"


@pytest.mark.parametrize("name", ["shared", "shared at order 2"])
def test_links_under_a_shared_driver_are_still_ranked_first(name):
    pairs = result_of(name).candidates.query("order == 2")
    assert found(result_of(name)) <= set(RING.items())
    assert effects(pairs.nlargest(6, "score")) == set(RING.items())


def test_pairs_within_a_listed_triad_are_withheld_or_else_marked():
    result, every = result_of("points"), infer(**DATA["points"](), remove_induced=False)
    inside = {(t, (s,)) for t, sources in found(result) if len(sources) == 2 for s in sources}
    marked = effects(every.edges[every.edges["maybe_induced"]])
    assert marked
    assert marked == found(every) & inside
    assert marked <= effects(result.withheld)
    assert not found(result) & inside
    assert f"does not cover the {len(marked)} marked" in every.verdicts[2].text


def test_a_channel_that_is_constant_through_the_opening_of_a_long_recording():
    rng = np.random.default_rng(0)
    states = rng.normal(size=(6_000, 12))
    states[:3_000, 0] = 0
    rates = np.roll(states, 1, axis=1) + 0.1 * rng.normal(size=states.shape)
    assert (1, (0,)) in found(infer(states, rates))
