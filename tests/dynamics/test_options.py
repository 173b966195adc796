"""The options that say what kind of data the series are."""

import numpy as np
import pandas as pd
import pytest
import xgi

import bayes_this
import hoi_dask
from bayes_this import InputError
from hoi_dask.cli import run
from hoi_dask.dynamics.edges import spell_sources
from hoi_dask.dynamics.nodes import NodeTable
from hoi_dask.dynamics.options import Sampling
from tests.dynamics.systems import driven_pair, effects, infer_file, page_text, read

pytestmark = pytest.mark.usefixtures("client")


@pytest.mark.parametrize(
    ("flags", "rule"),
    [
        ("--dynamics map --lags 2", {"dynamics": "map", "lags": 2}),
        ("--dynamics flow --lags auto", {"dynamics": "flow"}),
        ("--band 0.05,0.2 --order 2 --lags 1", {"band": (0.05, 0.2), "order": 2, "lags": 1}),
        ("--abundances", {"abundances": True}),
        ("--inputs A", {"inputs": ["a"]}),
    ],
)
def test_flags_reach_the_rule(flags, rule, tmp_path, capsys):
    table = driven_pair() + 20
    table.to_csv(tmp_path / "s.csv", index=False)
    assert run(f"infer {tmp_path}/s.csv -o {tmp_path}/r --dt 1 {flags}".split()) == 0
    result, expected = hoi_dask.open_result(tmp_path / "r"), bayes_this.infer(table, dt=1, **rule)
    scores = result.table("candidates")["score"]
    np.testing.assert_allclose(scores, expected.candidates["score"], rtol=1e-5, atol=1e-6)
    form, (verdict,) = expected.model.form, result.table("verdicts").itertuples()
    assert (verdict.dynamics, verdict.lags) == (form.dynamics, form.lags)
    assert expected.form in capsys.readouterr().out.splitlines()


@pytest.mark.parametrize("stimulus", [np.arange(400.0), np.arange(400) // 100])
def test_an_input_is_never_taken_for_a_clock(stimulus, tmp_path):
    table = driven_pair()
    table.insert(0, "row", range(400))
    table.insert(0, "dose", stimulus)
    assert read(table, dt=1, inputs="DOSE").states[0].names == ["dose", "a", "b", "c"]
    result = infer_file(table, tmp_path, dt=1, inputs=["DOSE"], channels="a,b")
    assert result.model.channels == ["a", "b", "dose"]
    assert result.table("explained")["node"].tolist() == ["a", "b"]


def test_negative_abundances_in_one_recording_stop_the_job(tmp_path):
    first, second = driven_pair() + 20, driven_pair(seed=1) + 3
    with pytest.raises(InputError, match="negative"):
        hoi_dask.infer([first, second], tmp_path, dt=1, abundances=True, each=True, quiet=True)


def test_hyperedges_join_nodes_by_name(tmp_path):
    (tmp_path / "data").mkdir()
    driven_pair().to_csv(tmp_path / "data/s.csv", index=False)
    (table := tmp_path / "data/zones.csv").write_text("channel,node\nA,007\nb,NA\nc,NA\n")
    command = f"infer {tmp_path}/data --nodes {table} --dt 1 -o {tmp_path}/r".split()
    assert run(command) == 0
    result = hoi_dask.open_result(tmp_path / "r")
    graph = xgi.read_hif(f"{result.path}/hypergraph.hif.json")
    assert graph.edges.dimembers() == [({"007"}, {"NA"})]
    assert graph.nodes["NA"] == {"channels": ["b", "c"]}
    assert "3 channels, which form 2 nodes" in str(result)
    assert result.table("explained")[["node", "channel"]].sum(axis=1).tolist() == [
        "007a",
        "NAb",
        "NAc",
    ]
    assert result.table("shapes").loc[0, ["x_name", "target"]].tolist() == ["a", "b"]
    assert "a group of nodes" in page_text(result)

    table.write_text("channel,node\nA,one\nb,two\nc,two\n")
    assert run(command) == 0
    assert effects(hoi_dask.open_result(tmp_path / "r")) == {("two", "one")}


def test_nodes_as_a_mapping_with_an_input_outside_them(tmp_path):
    states = driven_pair().to_numpy()
    options = {"dt": 1, "nodes": {"p": [1], "q": 2}, "inputs": [0], "quiet": True}
    result = hoi_dask.infer(states, tmp_path, **options)
    expected = bayes_this.infer(states, dt=1, nodes={"p": [1], "q": [2], "0": [0]}, inputs=[0])
    found = result.table("edges").astype({"sources": str})
    pd.testing.assert_frame_equal(found, spell_sources(expected.edges), rtol=1e-7)
    assert ("p", "0") in effects(result)


def match(text, folder, **options):
    (folder / "nodes.csv").write_text(text, newline="")
    sampling = Sampling(**options)
    return NodeTable.of(folder / "nodes.csv", sampling).match(["a", "B", 3], sampling)


@pytest.mark.parametrize(
    "text",
    [
        "channel,node\na,01\nB,01\n3,1.0\n",
        "\ufeffNode;Channel;remark\r\n01;A;left, front\r\n;;\r\n01; b ;\r\n1.0;3;\r\n",
        "Zones, as of May\n\nchannel,node\na,01\nB,01\n3,1.0\n3,1.0\n",
        ",channel,node\n0,a,01\n1,B,01\n2,3,1.0\n",
        '"channel","node"\n"1","a","01"\n"2","B","01"\n"3","3","1.0"\n',
        "sensor\tzone\na\t01\nB\t01\n3\t1.0\n",
        "a 01\nB 01\n3 1.0",
    ],
)
def test_node_tables_as_they_are_saved(text, tmp_path):
    assert match(text, tmp_path) == {"01": ["a", "B"], "1.0": [3]}


@pytest.mark.parametrize("options", [{"ignore": "Z"}, {"channels": "a,B,3"}])
def test_a_node_table_may_hold_channels_that_were_left_out(options, tmp_path):
    assert match("channel,node\na,p\nz,r\nB,q\n3,q\n", tmp_path, **options).keys() == {"p", "q"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("channel,node\na,p\nb,q\n", "No node holds 'c'"),
        ("channel,node\na,p\nb,q\nc,q\nd,q\n", "'d', which the series lack"),
        ("channel,node\na,p\nb,q\nc,q\nA,q\n", "'a' twice"),
        ("channel,node\na,p\nb,\nc,q\n", "Line 3"),
        ("channel,node\na,p\nb,q,r\nc,q\n", "Line 3"),
        ("channel,node\n", "no rows"),
        ("one,two,three\na,p,x\n", "columns channel and node"),
    ],
)
def test_a_node_table_that_does_not_fit(text, message, tmp_path):
    (tmp_path / "nodes.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        infer_file(driven_pair(), tmp_path, dt=1, nodes=tmp_path / "nodes.csv")


@pytest.mark.slow
def test_the_demo_finds_the_oscillators_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(hoi_dask, "analyze", lambda *_, **__: None)  # the other half
    demo = hoi_dask.demo(tmp_path, quiet=True)
    assert "6 of 6 in triads (0 false)" in demo.against_truth
    assert demo.inference.model.form.harmonics
    shapes = demo.inference.table("shapes")
    assert shapes["x_name"].str.contains(" − ").all() and shapes["x"].abs().max() <= np.pi
