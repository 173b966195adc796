"""The fitted equations against the true ones: predicting, simulating and storing."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

from bayes_this import InputError, Model, infer
from bayes_this.channels import wrap
from tests.inference.systems import ring

pytestmark = pytest.mark.filterwarnings("error")


class Case(NamedTuple):
    law: Callable  # the rates, or the next states, at (..., 4)
    span: tuple[float, float]  # of the runs' starts
    settings: dict[str, Any]


def ahead(x, places=1):
    return np.roll(x, -places, axis=-1)


def polynomial(x):
    return 0.5 * ahead(x) * ahead(x, 2) + 0.4 * ahead(x, 3) - x


def oscillators(x):
    triad = np.sin(ahead(x) + ahead(x, 2) - 2 * x)
    return np.array([1, 1.6, 2.3, 3.1]) + 0.3 * np.sin(ahead(x, 3) - x + 0.5) + 0.2 * triad


def species(x):
    return x * (1 - x + 0.3 * ahead(x, 3) - 0.3 * ahead(x) * ahead(x, 2))


def diffusion(x):
    return 0.7 * (ahead(x, 3) - x) + 0.3 * (ahead(x) - x) * (ahead(x, 2) - x)


FLOWS = {
    "flow": Case(polynomial, (-1, 1), {}),
    "phases": Case(oscillators, (-np.pi, np.pi), {"phases": True}),
    "abundances": Case(species, (0.1, 2), {"abundances": True}),
    "diffusive": Case(diffusion, (2, 3), {"diffusive": True}),
}
MAPS = {
    "map": Case(lambda x: 0.3 * x - 0.5 * polynomial(x), (-1, 1), {}),
    "phase map": Case(lambda x: x + 0.5 * oscillators(x), (-np.pi, np.pi), {"phases": True}),
    "abundance map": Case(
        lambda x: x * np.exp(species(x) / x / 2), (0.3, 1.5), {"abundances": True}
    ),
}
CASES = FLOWS | MAPS
TIMES = 0.05 * np.arange(16)


def true_path(name, start, times):
    law = CASES[name].law
    if name in FLOWS:
        ends = times[[0, -1]]
        return solve_ivp(lambda _, x: law(x), ends, start, t_eval=times, rtol=1e-7).y.T
    path = [start]
    for _ in times[1:]:
        path.append(law(path[-1]))
    return np.array(path)


def fresh(name, count=50):
    """States well inside the recorded range."""
    low, high = CASES[name].span
    return low + (high - low) * np.random.default_rng(1).uniform(0.2, 0.8, (count, 4))


@cache
def fitted(name):
    _, span, settings = CASES[name]
    rng, times = np.random.default_rng(0), TIMES if name in FLOWS else TIMES[:6]
    runs = np.array([true_path(name, start, times) for start in rng.uniform(*span, (60, 4))])
    runs += rng.normal(0, 1e-4, runs.shape)
    dynamics = "flow" if name in FLOWS else "map"
    runs = wrap(runs) if "phases" in settings else runs
    return infer(list(runs), dt=0.05, dynamics=dynamics, **settings).model


@cache
def lagged():
    return infer(**ring(0, echo=-0.4)[1], lags=2, dynamics="map").model


@cache
def forced():
    """The last channel is an input."""
    rng = np.random.default_rng(0)
    states = pd.DataFrame(rng.uniform(-1, 1, (300, 4)), columns=list("abcu"))
    rates = polynomial(states.to_numpy()) + rng.normal(0, 1e-3, states.shape)
    return infer(states, rates, inputs=["u"]).model


def distance(name, one, other):
    return np.abs(wrap(one - other) if "phases" in CASES[name].settings else one - other).max()


@pytest.mark.parametrize("name", CASES)
def test_predictions_match_the_true_law(name):
    states = fresh(name)
    assert distance(name, fitted(name).predict(states), CASES[name].law(states)) < 0.02
    assert np.allclose(fitted(name).predict(states[0]), fitted(name).predict(states)[0])


@pytest.mark.parametrize("name", CASES)
def test_simulations_follow_the_true_path(name):
    start, times = fresh(name)[0], TIMES[:8]
    path = fitted(name).simulate(start, times)
    assert distance(name, path, true_path(name, start, times)) < 0.01
    assert np.allclose(fitted(name).simulate(start, times[[0, 3, 7]]), path[[0, 3, 7]])


@pytest.mark.parametrize("name", ["abundances", "abundance map"])
def test_an_absent_species_stays_absent(name):
    path = fitted(name).simulate([0, 1, 1, 1], TIMES)
    assert not path[:, 0].any()
    assert (path[:, 1:] > 0).all()


def test_lags_use_the_rows_before():
    states = ring(1, 50, echo=-0.4)[1]["states"]

    def law(before, last):
        return 0.3 * last + 0.4 * ahead(last, -1) - 0.4 * before

    predicted = lagged().predict(states)
    assert np.isnan(predicted[0]).all()
    assert (predicted[1:] - law(states[:-1], states[1:])).std() < 0.1
    path = lagged().simulate(states[:2], [0, 1, 2])
    assert np.allclose(path[:2], [states[1], predicted[1]])
    assert np.allclose(path[2], lagged().predict(path[:2])[1])


def test_inputs_are_held_between_the_times_and_never_predicted():
    inputs, expected = np.sin(9 * TIMES), [np.array([0.3, -0.2, 0.5, 0])]
    for held in inputs[1:]:
        step = solve_ivp(lambda _, x: polynomial(x) * [1, 1, 1, 0], (0, 0.05), expected[-1])
        expected.append(np.append(step.y[:3, -1], held))
    assert np.allclose(forced().simulate(expected[0], TIMES, inputs), expected, atol=2e-3)
    assert np.isnan(forced().predict(expected[0])).tolist() == [False, False, False, True]


def test_a_long_simulation_of_measured_derivatives_comes_to_rest():
    assert np.abs(forced().simulate([0.3, -0.2, 0.5, 0], [0, 4000])[-1]).max() < 0.01


def test_frames_are_matched_by_name():
    frame = pd.DataFrame(fresh("flow", 3), [7, 8, 9], list("abcu"))
    predicted = forced().predict(frame[list("ucba")].assign(other=1))
    assert predicted.index.equals(frame.index)
    assert np.allclose(predicted, forced().predict(frame.to_numpy()), equal_nan=True)


@pytest.mark.parametrize("name", [*CASES, "lags", "inputs"])
def test_a_model_survives_json(name):
    model = fitted(name) if name in CASES else {"lags": lagged, "inputs": forced}[name]()
    restored = Model.from_dict(json.loads(json.dumps(model.to_dict(), allow_nan=False)))
    states = np.random.default_rng(0).uniform(0.5, 1, (5, len(model.channels)))
    assert np.array_equal(restored.predict(states), model.predict(states), equal_nan=True)
    assert restored.to_dict() == model.to_dict()


@pytest.mark.parametrize("term", [[[4, 1]], [[-1, 1]], [[0, 11]], [[0, 0]], [[0, -1]]])
def test_a_stored_term_that_cannot_be_is_refused(term):
    stored = json.loads(json.dumps(forced().to_dict()))
    stored["equations"][0]["terms"][-1] = term
    with pytest.raises(ValueError, match="is no term"):
        Model.from_dict(stored)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: forced().predict(np.zeros((2, 3))), "has 4 channels"),
        (lambda: forced().predict(pd.DataFrame({"a": [0]})), "lack the channel 'b'"),
        (lambda: forced().simulate(np.zeros(4), [1, 0]), "that increase"),
        (lambda: forced().simulate(np.zeros(4), [0, np.inf]), "times"),
        (lambda: forced().simulate([np.nan, 0, 0, 0], [0, 1]), "start"),
        (lambda: forced().simulate(np.zeros(4), [0, 1], [0, 1, 2]), r"shape \(2, 1\)"),
        (lambda: fitted("flow").simulate(np.full(4, 50), [0, 1]), "diverges"),
        (lambda: fitted("flow").simulate(np.zeros(4), [0, 1e9]), "past 10,000,000"),
        (lambda: fitted("map").simulate(np.zeros(4), [0, 0.07]), "steps of 0.05"),
    ],
)
def test_what_a_model_cannot_do_is_refused(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_explained_gives_each_order_its_share_of_the_variance():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 5))
    rates = rng.normal(size=x.shape)
    rates[:, 0] += x[:, 0] + x[:, 1] + x[:, 2] * x[:, 3]
    rates[:, 1] += x[:, 4]
    expected = [[0.25, 0.5, 0.75], [0, 0.5, 0.5], *[[0, 0, 0]] * 3]
    assert np.allclose(infer(x, rates).explained[["own", "pairs", "groups"]], expected, atol=0.04)
