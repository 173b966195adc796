"""Degenerate data give a finite result or an InputError, and never a warning."""

import numpy as np
import pytest

from bayes_this import InputError, infer

pytestmark = pytest.mark.filterwarnings("error")


def decays(states):
    rates = np.random.default_rng(0).random(states.shape[1]) / 9
    return np.exp(-np.outer(np.arange(len(states)), rates))


def clock(states):
    return np.arange(len(states))[:, None] + 0 * states


KINDS = {
    "walks": lambda x: {"states": x.cumsum(axis=0), "dt": 1},
    "binary": lambda x: {"states": x > 0, "dt": 1},
    "at rest": lambda x: {"states": x, "derivatives": 0 * x},
    "exact": lambda x: {"states": x, "derivatives": np.roll(x, 1, axis=1)},
    "decays": lambda x: {"states": decays(x), "dt": 1},
}
ODD_KINDS = {
    "ramps": lambda x: {"states": clock(x) ** np.arange(1, x.shape[1] + 1), "dt": 1},
    "sines": lambda x: {"states": np.sin(0.3 * clock(x) + x[0]), "dt": 1},
    "periodic": lambda x: {"states": clock(x) % np.arange(2, x.shape[1] + 2), "dt": 1},
    "one spike": lambda x: {"states": np.eye(*x.shape, -3), "dt": 1},
    "huge": lambda x: {"states": 1e30 * x.cumsum(axis=0), "dt": 1e-9},
    "tiny": lambda x: {"states": 1e-30 * x.cumsum(axis=0), "dt": 1e9},
    "sums": lambda x: {"states": np.column_stack([x, x[:, 0] + x[:, 1]]), "dt": 1},
    "holes": lambda x: {"states": np.where(x[::-1] > 0.3, np.nan, x), "dt": 1},
    "two-sample runs": lambda x: {"states": x.reshape(-1, 2, x.shape[1]), "dt": 1},
    "uneven": lambda x: {"states": x, "times": np.exp(2 * x[:, 0]).cumsum()},
    "three rows": lambda x: {"states": x[:3], "dt": 1},
    "three points": lambda x: {"states": x[:3], "derivatives": x[3:6]},
    "mostly zero": lambda x: {"states": x.clip(1) - 1, "dt": 1},
    "positive": lambda x: {"states": np.exp(x), "derivatives": np.exp(x)},
}


def assert_finite(result):
    assert np.isfinite(result.candidates[["coefficient", "sd"]].to_numpy()).all()
    assert 0 <= result.check.p_value <= 1
    assert repr(result)
    if result.settings.method == "fdr":
        assert np.isfinite(result.candidates["score"]).all()
        assert result.candidates["q"].between(0, 1).all()


def spelled(settings):
    return ",".join(settings) or "default"


@pytest.mark.parametrize(
    "settings",
    [{}, {"undirected": True, "diffusive": True}, {"order": 4}, {"method": "credible"}],
    ids=spelled,
)
@pytest.mark.parametrize("shape", [(12, 2), (12, 12), (40, 3)], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_degenerate_data_give_finite_results(kind, shape, settings):
    assert_finite(infer(**KINDS[kind](np.random.default_rng(0).normal(size=shape)), **settings))


@pytest.mark.parametrize(
    "settings",
    [{}, {"phases": True}, {"abundances": True}, {"lags": 16}, {"nodes": {0: [0, 1], 1: [2]}}],
    ids=spelled,
)
@pytest.mark.parametrize("kind", ODD_KINDS)
def test_odd_data_are_fitted_or_refused(kind, settings):
    data = ODD_KINDS[kind](np.random.default_rng(0).normal(size=(60, 3)))
    try:
        result = infer(**data, **settings)
    except InputError:
        return
    assert_finite(result)


@pytest.mark.parametrize("runs", [1, 4])
def test_noise_free_decays_list_nothing_at_order_4(runs):
    starts = np.random.default_rng(0).uniform(1, 2, (runs, 1, 5))
    result = infer(list(starts * decays(np.empty((400 // runs, 5)))), dt=1, order=4)
    assert_finite(result)
    assert result.edges.empty
