"""The command line: parsing, messages and exit statuses."""

import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

import hoi_dask
from hoi_dask.cli import run


def test_help_imports_nothing_heavy():
    code = "import sys, hoi_dask.cli as c; c.run(['analyze', '--help']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "--max-edge-size" in printed
    assert not {"dask", "numba", "numpy", "pandas"} & set(printed)


def test_options_reach_the_job(client, events, tmp_path, capsys):
    arguments = ["features", str(events), "-o", str(tmp_path), "--sizes", "5,2", "--unit", "2"]
    assert run([*arguments, "--window", "past", "--horizon", "3"]) == 0
    manifest = hoi_dask.open_result(tmp_path).manifest
    assert [manifest["settings"][name] for name in ("sizes", "window")] == [[2, 5], "past"]
    assert manifest["counts"]["units"] == 15
    assert f"Results: {tmp_path}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sizes", "2,7"], "--sizes takes sizes from 2 to 6"),
        (["--sizes", "two"], "--sizes"),
        (["--unit", "1", "--bins", "3"], "either --unit or --bins"),
        (["--horizon", "0"], "--horizon must be"),
        (["--windw", "past"], "--windw"),
        (["nowhere.csv"], "no file at nowhere.csv"),
    ],
)
def test_a_mistake_is_one_line(events, tmp_path, capsys, options, message):
    assert run(["features", str(events), *options, "-o", str(tmp_path)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_the_dashboard_is_served(client):
    with build_opener(ProxyHandler({})).open(client.dashboard_link) as page:
        assert b"bokeh" in page.read()


@pytest.mark.parametrize("name", ["events.csv.gz", "benson"])
def test_generated_events_are_the_same_in_every_format(client, events, tmp_path, name):
    arguments = ["simulate", "events", "--years", "30", "-o", str(tmp_path / name), "--events"]
    assert run([*arguments, "20000"]) == 0
    assert run([*arguments, "5"]) == 2
    sources = (events, tmp_path / name)
    hois = [hoi_dask.persistence(own, tmp_path / "out").table("hois/3") for own in sources]
    assert hois[0].equals(hois[1])


def test_generated_events_look_like_coauthorship(events):
    rows = pd.read_parquet(events)
    degrees, per_year = rows["node"].value_counts(), rows.groupby("time")["event"].nunique()
    teams = rows.groupby("event")["node"].agg(frozenset)
    assert degrees.max() > 20 * degrees.median()
    assert per_year.iloc[-1] > 3 * per_year.iloc[0]
    assert teams[teams.map(len) > 1].duplicated().mean() > 0.03
