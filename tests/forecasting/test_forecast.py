"""The whole job, on events whose future is known."""

import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import hoi_dask
from hoi_dask import InputError
from hoi_dask.forecasting.forecaster import Forecaster
from tests.forecasting.teams import SHORT, team_events
from tests.helpers import long_table, read_groups

EVENTS, CHANCES = team_events(0)
SIZES = (2, 3, 4)


def run(events, folder, **options):
    return hoi_dask.forecast(long_table(events), folder, **SHORT | options)


def units_of(events, size, units):
    seen = {}
    for unit, members in events:
        for group in combinations(members, size) if unit in units else ():
            seen.setdefault(frozenset(group), set()).add(unit)
    return seen


def notices(result):
    return " ".join(result.manifest["notices"])


@pytest.fixture(scope="module")
def result(client, tmp_path_factory):
    return run(EVENTS, tmp_path_factory.mktemp("forecast"))


@pytest.mark.parametrize("size", SIZES)
def test_every_active_hoi_gets_a_coherent_forecast(result, size):
    found, ever = read_groups(result, f"forecast/{size}"), units_of(EVENTS, size, range(24))
    assert found.keys() == units_of(EVENTS, size, range(21, 24)).keys()
    for group, row in found.items():
        assert row["first_unit"] == min(ever[group])
        assert 0 < row["probability"] <= min(row["expected"], 1)
        assert row["expected"] <= 4 * row["probability"] + 1e-6
        assert 0 <= row["low"] <= row["high"] <= 4


def test_the_forecast_is_close_to_the_true_chances(result):
    found = {k: v for size in SIZES for k, v in read_groups(result, f"forecast/{size}").items()}
    teams = [team for team in CHANCES if team in found]
    errors = [found[team]["expected"] - 4 * CHANCES[team] for team in teams]
    assert np.mean(np.square(errors)) ** 0.5 < 0.5
    assert abs(np.mean(errors)) < 0.2
    assert np.mean([row["probability"] for group, row in found.items() if min(group) < "t"]) < 0.05


def test_the_backtest_finds_the_model_best(result):
    errors = result.table("backtest_errors").pivot(
        index=["hois", "size"], columns="method", values="rmse"
    )
    assert (errors.loc["all"].dropna(axis=1).idxmin(axis=1) == "model").all()
    assert errors.loc["new", "forest"].notna().all()
    scores = result.table("backtest_uncertainty")
    assert (scores["brier"] < scores["base_rate_brier"]).all()
    assert (scores["interval_score"] < scores["fixed_interval_score"]).all()
    assert (scores["coverage"] > 0.8).all()
    bins = result.table("backtest_calibration").query("tested > 100")
    assert bins["returned"].to_numpy() == pytest.approx(bins["probability"].to_numpy(), abs=0.1)
    assert "baseline" not in notices(result)


def test_the_backtest_scores_the_forecast_that_was_possible_then(result, tmp_path):
    earlier = run([event for event in EVENTS if event[0] <= 19], tmp_path)
    reported = result.table("backtest_origins").query("origin == 19").set_index("size")
    for size in SIZES:
        found = read_groups(earlier, f"forecast/{size}")
        window, later = (units_of(EVENTS, size, own) for own in (range(17, 20), range(20, 24)))
        actual = np.array([len(later.get(group, ())) for group in found])
        for method, forecast in {
            "model": [row["expected"] for row in found.values()],
            "rate": [len(window[group]) * 4 / 3 for group in found],
            "zero": 0,
        }.items():
            rmse = np.mean((forecast - actual) ** 2) ** 0.5
            assert reported.loc[size, method] == pytest.approx(rmse, rel=1e-5)


@pytest.mark.slow
def test_later_events_cannot_change_the_forecast_at_an_origin(client, tmp_path, monkeypatch):
    """Two futures, with new nodes that shift every code, and samples that leave HOIs out."""
    monkeypatch.setattr("hoi_dask.forecasting.training.TRAINING_ROWS", 100)
    monkeypatch.setattr("hoi_dask.forecasting.samples.TRAINING_ROWS", 100)
    monkeypatch.setattr("hoi_dask.forecasting.model.ROWS_PER_OUTCOME", 300)
    made = {}
    original = Forecaster.forecast

    def watched(self, hois, size, *arguments):
        forecast = original(self, hois, size, *arguments)
        made.setdefault(size, []).append(np.sort(forecast, axis=1))
        return forecast

    monkeypatch.setattr(Forecaster, "forecast", watched)
    past = [event for event in EVENTS if event[0] <= 19]
    only_past = run(past, tmp_path / "past")
    strange = [(unit, [f"a{unit}", "t0-0", "t1-0", f"s1x{unit}"]) for unit in range(20, 24)] * 50
    for name, events in {"same": EVENTS, "strange": past + strange}.items():
        made.clear()
        run(events, tmp_path / name)
        for size in SIZES:
            table = only_past.table(f"forecast/{size}")[["expected", "probability", "low", "high"]]
            wanted = np.sort(table.to_numpy().T, axis=1)
            same = [own.shape == wanted.shape and np.allclose(own, wanted) for own in made[size]]
            assert sum(same) == 1


@pytest.mark.slow
def test_neither_workers_nor_partitions_matter(result, tmp_path, monkeypatch):
    monkeypatch.setattr("hoi_dask.hois.partition.PART_SUBSETS", 2000)
    monkeypatch.setattr("hoi_dask.forecasting.scoring.CHUNK", 37)
    split = run(EVENTS, tmp_path / "split")
    long_table(EVENTS).to_csv(tmp_path / "events.csv", index=False)
    options = ["--unit=1", "--observe=2", "--horizon=4", "--workers=2", "--threads=1"]
    command = [sys.executable, "-m", "hoi_dask", "forecast", "events.csv", "-o", "two", *options]
    printed = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert "Forecast, size 3: about" in printed.stdout
    for other in (split, hoi_dask.open_result(tmp_path / "two")):
        assert read_groups(other, "forecast/3") == read_groups(result, "forecast/3")
        for table in ("top_forecasts", "backtest_errors"):
            pd.testing.assert_frame_equal(other.table(table), result.table(table))


def test_a_baseline_that_the_model_cannot_beat_is_used(client, tmp_path):
    steady = [(unit, [f"a{team}", f"b{team}"]) for unit in range(16) for team in range(5)]
    once = [(unit, [f"c{unit}", f"d{unit}", f"e{unit}"]) for unit in range(16)]
    result = run(steady + once, tmp_path, sizes=(3,))
    assert result.manifest["counts"]["forecast_methods"] == {"3": "zero"}
    assert result.table("forecast/3")[["expected", "high"]].to_numpy().max() == 0
    assert "uses the best of them: zero" in notices(result)

    result = run(steady, tmp_path)
    assert result.table("forecast/2")["expected"].tolist() == [4] * 5
    assert result.table("forecast/4").empty
    assert "uses the best of them" in (tmp_path / "report.html").read_text()


def test_a_short_history_is_forecast_but_untested(client, tmp_path):
    result = run([event for event in EVENTS if event[0] < 7], tmp_path, window="after-first")
    assert "untested" in notices(result)
    assert "untested" in (tmp_path / "report.html").read_text()
    assert result.table("backtest_errors").empty
    assert result.table("forecast/2")["expected"].between(0, 4).all()


def test_a_gap_does_not_teach_that_groups_dissolve(client, tmp_path):
    result = run([event for event in EVENTS if not 12 <= event[0] < 18], tmp_path)
    found = read_groups(result, "forecast/2")
    errors = [found[team]["expected"] - 4 * CHANCES[team] for team in CHANCES if team in found]
    assert -0.1 < np.mean(errors) < 0.5


def test_an_unfinished_last_unit_is_no_decline(result, tmp_path):
    last = [event for event in EVENTS if event[0] == 23]
    begun = run([event for event in EVENTS if event[0] < 23] + last[::10], tmp_path, sizes=(2,))
    assert "takes it as unfinished" in notices(begun)
    assert "unfinished" not in notices(result)
    found, whole = (read_groups(own, "forecast/2") for own in (begun, result))
    teams = CHANCES.keys() & found.keys()
    ours, theirs = (sum(own[team]["expected"] for team in teams) for own in (found, whole))
    assert 0.95 < ours / theirs < 1.15


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([(unit, "ab") for unit in range(6)], "takes 7 units .* have 6"),
        ([(unit, "ab") for unit in (0, 1, 2, 30)], "mostly in a gap"),
        ([(unit, "a") for unit in range(20)], "no recent group of 2"),
    ],
)
def test_nothing_to_learn_from(client, tmp_path, events, message):
    with pytest.raises(InputError, match=f"nothing to learn from.*{message}"):
        run(events, tmp_path)


def test_too_many_pairs_are_refused(client, tmp_path, monkeypatch):
    monkeypatch.setattr("hoi_dask.forecasting.stage.MAX_PAIRS", 100)
    with pytest.raises(InputError, match="limit of a forecast is 100"):
        run(EVENTS, tmp_path)


def test_no_active_group(client, tmp_path):
    result = run([(unit, "ab" if unit < 12 else "a") for unit in range(20)], tmp_path)
    assert result.table("forecast/2").empty
    assert "No group is active" in str(hoi_dask.show(result))
