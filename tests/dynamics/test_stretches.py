"""One hypergraph for each stretch, and from there into persistence."""

import numpy as np
import pandas as pd
import pytest

import bayes_this
import hoi_dask
from hoi_dask.cli import run
from hoi_dask.dynamics.edges import spell_sources
from tests.dynamics.systems import NAMES, infer_file, recorded
from tests.helpers import read_groups

pytestmark = pytest.mark.usefixtures("client")


def test_each_stretch_is_inferred_on_its_own_rows(tmp_path):
    table = recorded()
    table[:700].to_csv(tmp_path / "1.csv", index=False)
    table[700:].to_csv(tmp_path / "2.csv", index=False)
    result = hoi_dask.infer(tmp_path / "*.csv", tmp_path / "result", every=800, quiet=True)
    edges = result.table("edges")
    for number, parts in enumerate([[table[:700], table[700:800]], [table[800:1600]]]):
        own = edges[edges["stretch"] == number].drop(columns="stretch").reset_index(drop=True)
        expected = spell_sources(bayes_this.infer(parts, times="time").edges)
        pd.testing.assert_frame_equal(own, expected, rtol=1e-7)
    assert result.table("verdicts")["start"].tolist() == table["time"][[0, 800]].tolist()
    assert "The last 200 samples" in str(result) and "with 1,600 samples" in str(result)
    assert list(result.models) == [0, 1]


def test_a_stretch_that_is_all_gap_keeps_its_place(tmp_path):
    table = recorded()
    table.loc[[*range(600), 615, 1215, 1245], NAMES] = np.nan
    table.loc[645, "a"] = np.nan
    result = infer_file(table, tmp_path, every=600, undirected=True)
    assert result.table("verdicts")["verdict"].tolist() == ["unusable", "enough", "enough"]
    assert "In stretch 0:" in str(result)
    assert "In stretch 1 and 1 more: Rows lost to gaps: 3." in str(result)
    assert "missing in channel a (row 45," in str(result)
    assert "from the start of their stretch" in str(result)
    assert list(result.models) == [1, 2]
    lasting = hoi_dask.persistence(f"{result.path}/events.parquet", tmp_path / "p", unit=1)
    assert read_groups(lasting, "hois/3")[frozenset("acd")]["first_unit"] == 1


@pytest.mark.slow
def test_persistence_tells_lasting_hyperedges_from_passing_ones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in (
        "simulate kuramoto -o system --stretches 18 --samples 1500",
        "infer system/series.csv --every 1500 --undirected -o inferred --quiet",
        "persistence inferred/events.parquet --unit 1 -o lasting --quiet",
    ):
        assert run(command.split()) == 0
    truth = pd.read_csv("system/truth.csv").query("order == 3")
    members = (truth["target"] + ";" + truth["sources"]).str.split(";").map(frozenset)
    present = truth.groupby(members)["stretch"].nunique()
    groups = read_groups(hoi_dask.open_result("lasting"), "hois/3")
    found = pd.Series({group: row["total_persistence"] for group, row in groups.items()})

    assert (present == 18).sum() == 3 and (present < 5).sum() > 30
    assert set(found.index[found >= 16]) == set(present.index[present == 18])
    assert all(groups[group]["persistence"] >= 9 for group in present.index[present == 18])
    assert found.sub(present, fill_value=0).abs().sum() < 0.15 * present.sum()
