"""Looking into a finished forecast."""

import csv
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import hoi_dask
from hoi_dask import InputError
from hoi_dask.cli import run
from tests import brute_force
from tests.forecasting.teams import SHORT, team_events
from tests.helpers import long_table, read_groups

FORMULA, MARKUP, ESCAPE = "=1+1", "<script>x</script>", "\x1b[2Jb"
EVENTS = [
    *team_events(1, teams=30)[0],
    *((unit, ["ann", "007", "cy"]) for unit in range(4, 24)),
    *((unit, ["ann", "007", "di"]) for unit in (9, 22)),
    *((unit, ["ann", "007", "gone"]) for unit in range(5, 12)),
    *((unit, [FORMULA, MARKUP, ESCAPE]) for unit in range(24)),
    (23, ["ann", "cy", "t0-0"]),
]


@pytest.fixture(scope="module")
def result(client, tmp_path_factory):
    return hoi_dask.forecast(long_table(EVENTS), tmp_path_factory.mktemp("show"), **SHORT)


def test_the_top_groups_are_the_best_of_the_table(result):
    top = hoi_dask.show(result.path, top=7).table
    for size in (2, 3, 4):
        found, own = read_groups(result, f"forecast/{size}"), top[top["size"] == size]
        best = sorted((row["expected"] for row in found.values()), reverse=True)[:7]
        assert own["expected"].tolist() == pytest.approx(best)
        named = [found[frozenset(members.split("; "))]["expected"] for members in own["members"]]
        assert named == pytest.approx(best)


def test_a_group_has_its_timeline_features_forecast_and_additions(result):
    group, members = hoi_dask.show(result, "ann", "007"), {"ann", "007"}
    counts = Counter(unit for unit, own in EVENTS if members <= set(own))
    assert group.timeline["events"].tolist() == [counts[unit] for unit in range(24)]
    expected = brute_force.Window(EVENTS, 21, 2, "from-first").of_group(members)
    assert group.features == pytest.approx(expected, rel=1e-4)
    assert group.forecast == read_groups(result, "forecast/2")[frozenset(members)]
    triples = read_groups(result, "forecast/3")
    assert group.additions["addition"].tolist() == ["cy", "di"]
    assert group.additions["expected"].tolist() == [
        triples[frozenset([*members, other])]["expected"] for other in ("cy", "di")
    ]


@pytest.mark.parametrize(
    ("nodes", "texts"),
    [
        (["ann"], ["size 1 is not among --sizes", "Likeliest additions", "007", "pagerank"]),
        (["ann", "007", "ann"], ["007; ann\nExpected in", "of units 24-27", "#"]),
        (["gone", "ann"], ["didn't appear in units 21-23", "nobody else joined"]),
        (["gone", "di"], ["No event holds the whole group"]),
        (["ann", "007", "cy", "di"], ["No additions: size 5"]),
        (["ann", "007", "cy", "di", "gone", "t0-0", "t0-1"], ["size 7 is not among"]),
        ([], ["Top groups of 4, for units 24-27"]),
    ],
)
def test_the_command_prints(result, capsys, nodes, texts):
    assert run(["show", result.path, *nodes]) == 0
    printed = capsys.readouterr().out
    assert [text for text in texts if text not in printed] == []


def test_labels_stay_text(result):
    with Path(result.path, "tables/top_forecasts.csv").open() as file:
        members = [row["members"] for row in csv.DictReader(file)]
    assert any(FORMULA in cell for cell in members)
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in members)
    page = Path(result.path, "report.html").read_text()
    assert MARKUP not in page
    assert "&lt;script&gt;" in page
    for answer in (hoi_dask.show(result), hoi_dask.show(result, FORMULA, ESCAPE)):
        assert "\x1b" not in str(answer)
        assert "\\x1b[2Jb" in str(answer)


def test_nodes_are_found_by_name(client, tmp_path):
    data = tmp_path / "drugs"
    data.mkdir()
    files = {"nverts": [3] * 8, "simplices": [1, 2, 3] * 8, "times": range(8)}
    for name, lines in (files | {"node-labels": ["1 salt", "2 twin", "3 twin"]}).items():
        (data / f"drugs-{name}.txt").write_text("".join(f"{line}\n" for line in lines))
    result = hoi_dask.forecast(data, tmp_path / "out", **SHORT)
    assert hoi_dask.show(result, "salt", 2).members == ["salt", "twin"]
    with pytest.raises(InputError, match=r"2 nodes are named 'twin'. Give a label: 2, 3"):
        hoi_dask.show(result, "twin")


def test_mistakes(result, tmp_path):
    with pytest.raises(InputError, match=r"No node has the label or name 'GON'.*gone"):
        hoi_dask.show(result, "ann", "GON")
    with pytest.raises(InputError, match="--top is from 1"):
        hoi_dask.show(result, top=0)
    with pytest.raises(InputError, match="no finished result"):
        hoi_dask.show(tmp_path)
    hoi_dask.persistence(long_table(EVENTS), tmp_path, **SHORT)
    with pytest.raises(InputError, match="holds no forecast"):
        hoi_dask.show(tmp_path)


def test_show_needs_no_dask(result):
    code = (
        "import sys, hoi_dask.cli; assert hoi_dask.cli.run(['show', *sys.argv[1:]]) == 0;"
        "assert not {'dask', 'distributed', 'sklearn'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, result.path, "ann", "cy"], check=True)
