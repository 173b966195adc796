"""What users bring gives the clean result, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest

import bayes_this
from bayes_this import InputError, differentiate, finite_differences, infer
from tests.inference.systems import found, points, transients

TRUTH, DATA = transients(0)
RUNS = DATA["states"]


def column(*values):
    return np.array(values, float)[:, None]


@pytest.fixture(scope="module")
def clean():
    result = infer(RUNS, dt=0.01)
    assert bayes_this.score_edges(result.edges, TRUTH)["f1_3"] > 0.8
    return result


@pytest.mark.parametrize("method", ["fdr", "credible"])
def test_units_change_only_the_coefficients_units(method):
    scale, shift = np.array([1e-6, 1e3, 1, 1, 7, 1]), np.array([0, 0, 1e4, 0, -3, 0])
    plain = infer(RUNS, dt=0.01, method=method).edges
    edges = infer([run * scale + shift for run in RUNS], dt=10, method=method).edges
    assert edges[["target", "sources"]].equals(plain[["target", "sources"]])
    units = [
        scale[t] / scale[list(s)].prod() / 1e3
        for t, s in zip(edges.target, edges.sources, strict=True)
    ]
    assert np.allclose(edges["coefficient"] / units, plain["coefficient"], rtol=1e-3)


def test_units_do_not_change_undirected_hyperedges():
    data, scale = points(0, samples=70)[1], 10.0 ** np.arange(-5, 5)
    results = [
        infer(data["states"] * s, data["derivatives"] * s, undirected=True, remove_induced=False)
        for s in (1, scale)
    ]
    assert found(results[0]) == found(results[1])


def test_dead_and_duplicate_channels_are_reported_and_change_nothing(clean):
    frames = [pd.DataFrame(run) for run in RUNS]
    result = infer([f.assign(stuck=5, empty=np.nan, echo=1 - 2 * f[3]) for f in frames], dt=0.01)
    assert (result.dead, result.duplicates) == (["stuck", "empty"], {"echo": 3})
    assert "echo copies channel 3" in " ".join(result.notes)
    assert found(result) == found(clean)


def test_nothing_is_differenced_across_a_seam(clean):
    slopes = differentiate([column(0, 1, 2, 3, 4), column(100, 101, 102, 103, 104)], dt=1)
    assert np.allclose(slopes.derivatives, np.ones((10, 1)))
    times = np.concatenate([5 * run + np.arange(61) * 0.01 for run in range(30)])
    assert found(infer(np.concatenate(RUNS), times=times)) == found(clean)


def test_gaps_split_a_recording_and_are_counted(clean):
    slopes = differentiate(column(0, 1, 2, np.nan, 4, 5, 6), dt=1)
    assert np.allclose(slopes.derivatives, np.ones((6, 1)))
    assert slopes.rows_lost == 1
    joined = np.concatenate([np.vstack([run, np.full(6, np.nan)]) for run in RUNS])
    for states in (joined, np.ma.masked_equal(np.nan_to_num(joined, nan=-99), -99)):
        result = infer(states, dt=0.01)
        assert (found(result), result.rows_lost) == (found(clean), 30)
    assert np.isnan(joined).sum() == 180


def test_uneven_times():
    times = np.array([0, 1, 3, 4, 7, 8, 10])
    assert np.allclose(differentiate(times**2, times=times).derivatives[:, 0], 2 * times)
    rng = np.random.default_rng(0)
    kept = [np.flatnonzero(rng.random(61) < 0.7) for _ in RUNS]
    runs = [run[rows] for run, rows in zip(RUNS, kept, strict=True)]
    scores = bayes_this.score_edges(infer(runs, times=[k / 100 for k in kept]).edges, TRUTH)
    assert scores["f1_3"] > 0.8


@pytest.mark.parametrize("order", [1, 2, 3, 6])
def test_differences_are_exact_to_their_order_and_know_their_noise(order):
    times = np.random.default_rng(0).uniform(0.5, 1, 12).cumsum()
    slopes, gain = finite_differences(times**order, times, order)
    assert np.allclose(slopes[:, 0], order * times ** (order - 1))
    operator = finite_differences(np.eye(12), times, order).derivatives
    assert np.allclose(gain, np.linalg.norm(operator, axis=1))


def test_frames_are_matched_by_name_and_may_hold_dates(clean):
    when = pd.date_range("2024-03-01", periods=61, freq="10ms", tz="UTC")
    frames = [pd.DataFrame(run, columns=list("abcdef")).assign(when=when) for run in RUNS]
    frames[1] = frames[1].iloc[:, ::-1]
    result = infer(frames, times="when")
    named = {("abcdef"[t], tuple("abcdef"[s] for s in sources)) for t, sources in found(clean)}
    assert found(result) == named
    assert np.allclose(result.edges["coefficient"], clean.edges["coefficient"])


def test_integer_samples_are_computed_in_floating_point():
    samples = [(run * 30_000).astype(np.int16) for run in RUNS]
    assert infer(samples, dt=1).edges.equals(infer(np.array(samples, float), dt=1).edges)
    assert bayes_this.Library(1).evaluate(np.array([[300]], np.int16))[0, 2] == 90_000


def test_wrapped_phases_give_the_same_hyperedges(clean):
    def wrapped(angles):
        return np.angle(np.exp(1j * angles))

    assert found(infer([wrapped(run + 3.1) for run in RUNS], dt=0.01, phases=True)) == found(clean)
    data = points(0)[1]
    turned = infer(wrapped(data["states"] + 3), data["derivatives"], phases=True)
    assert found(turned) == found(infer(**data))


def test_rotating_phases_work_when_declared_diffusive():
    rng, turn = np.random.default_rng(0), 40 * np.arange(61)[:, None] * 0.01
    runs = [np.angle(np.exp(1j * (run + turn + rng.uniform(0, 7)))) for run in RUNS]
    result = infer(runs, dt=0.01, phases=True, diffusive=True)
    assert bayes_this.score_edges(result.edges, TRUTH)["f1_3"] > 0.9


def test_a_time_column_left_among_the_channels_is_pointed_out():
    frames = [pd.DataFrame(run).assign(t=np.arange(61) / 100) for run in RUNS]
    assert "Channel t rises evenly" in infer(frames, dt=0.01).notes[0]


STATES = np.concatenate(RUNS)
FRAME = pd.DataFrame(STATES, columns=list("abcdef"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"states": STATES[:4], "times": [0, 0, 1, 2]}, "time 0 is repeated in row 1"),
        ({"states": STATES[:4], "times": [0, 2, 1, 3]}, "time 1 follows 2"),
        ({"states": STATES[:4], "times": [0, np.nan, 1, 3]}, "Row 1 .* no time"),
        ({"states": STATES, "times": [0, 1]}, "for 1830 samples"),
        ({"states": STATES, "times": "t"}, "no column 't'"),
        ({"states": np.ones((8, 5000)), "dt": 1}, "8 samples of 5,000 channels.*transpose"),
        ({"states": STATES[:9], "dt": 1}, "9 samples are too few"),
        ({"states": STATES[:, 0], "dt": 1}, "at least 2"),
        ({"states": [], "dt": 1}, "one row for each sample"),
        ({"states": STATES}, "exactly one of"),
        ({"states": STATES, "dt": 0}, "must be positive"),
        ({"states": STATES * [1, np.inf, 1, 1, 1, 1], "dt": 1}, "Channel 1 is infinite"),
        ({"states": STATES + 0j, "dt": 1}, "real numbers"),
        ({"states": [STATES, STATES[:, 1:]], "dt": 1}, "Recording 1 has 5 channels"),
        ({"states": pd.DataFrame(STATES).assign(who="x"), "dt": 1}, "'who' holds"),
        ({"states": [FRAME, FRAME.rename(columns={"f": "g"})], "dt": 1}, "channels 'f', 'g'"),
        ({"states": FRAME, "derivatives": FRAME.rename(columns={"f": "g"})}, "channels 'f', 'g'"),
        ({"states": STATES, "derivatives": STATES[1:]}, r"\(1830, 6\).*\(1829, 6\)"),
        ({"states": STATES, "derivatives": STATES * np.nan}, "derivatives hold nan in row 0"),
        ({"states": STATES, "dt": 1, "order": 5}, "2, 3 or 4"),
        ({"states": STATES, "dt": 1, "fdr": 5}, "between 0 and 1"),
        ({"states": STATES, "dt": 1, "method": "lasso"}, "no method 'lasso'"),
        (
            {"states": STATES, "dt": 1, "method": "stls", "undirected": True},
            "no use for undirected",
        ),
        ({"states": STATES, "dt": 1, "center": [0, 0]}, "one finite number, or 6"),
        ({"states": STATES, "dt": 1, "noise_sd": -1}, "positive number"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        infer(**arguments)
