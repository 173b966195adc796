"""The paper's figures, at the points whose values it shows."""

import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

import hoi_dask

JOBS = Path(__file__).parents[2] / "jobs"
pytestmark = pytest.mark.usefixtures("client")
sweep = partial(hoi_dask.sweep, quiet=True)


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(JOBS)
    return lambda number: import_module(f"figure_{number}")


def thinned(repeats):
    return lambda trial, grid, **_: sweep(trial, grid, repeats=repeats)


def misses(compared):
    return (compared["ours"] - compared["paper"]).abs()


@pytest.mark.parametrize(
    ("number", "axes", "repeats"),
    [
        (1, ["samples", "noise"], 100),
        (4, ["noise", "samples"], 60),
        (7, ["nodes", "samples_per_term"], 60),
        (8, ["pair_density", "triad_density"], 40),
    ],
)
def test_means_are_near_the_published_ones(number, axes, repeats, script):
    figure = script(number)
    published = pd.DataFrame(figure.PUBLISHED)
    published = published.query("nodes <= 10") if number == 7 else published
    trials = sweep(
        figure.trial, published[axes].drop_duplicates().to_dict("records"), repeats=repeats
    )
    table = figure.means(trials, *published.columns.drop(["score", "paper"]))
    compared = figure.beside(table, figure.PUBLISHED)
    assert len(compared) == len(published)
    assert misses(compared).max() < 0.06 and misses(compared).mean() < 0.025


def test_figure_6_is_within_two_hundredths(script):
    figure = script(6)
    trials = sweep(partial(figure.trial, strengths=[1], swap_counts=[0, 7]), {}, repeats=40)
    compared = figure.compare(trials).query("score != 'correlation'")
    assert len(compared) == 6 and misses(compared).max() < 0.02


@pytest.mark.slow
def test_figure_2_has_the_published_ordering(script):
    figure = script(2)
    table = figure.compute(thinned(10), False, 0)
    medians = table.groupby(["coupling", "method"]).median().unstack()
    assert medians["condition", "Bayes-THIS"][[1, 3, 10]].is_monotonic_increasing
    assert (medians["auroc"].idxmax(axis=1) == "Bayes-THIS").all()
    assert (medians["auroc"].loc[1] > medians["auroc"].loc[10]).all()


def test_figure_5_check_fires_where_triads_are_found(script):
    table = script(5).compute(thinned(3), False, 0)
    assert table.query("f1_3 > 0.7")["p_value"].max() < 0.01
    assert table.query("size < 0.05")["p_value"].median() > 0.1


@pytest.mark.slow
def test_a_script_submits_to_a_scheduler_and_writes_table_and_plot(client, tmp_path):
    command = [sys.executable, JOBS / "figure_3.py", "--scheduler", client.scheduler.address]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    quiet = pd.read_csv(tmp_path / "figures/figure_3.csv").query("noise == 0.1 and size > 3 * sd")
    assert quiet["kind"].value_counts()[["true pair", "true triad"]].tolist() == [28, 18]
    assert (tmp_path / "figures/figure_3.png").stat().st_size > 10_000
