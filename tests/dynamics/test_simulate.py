import numpy as np
import pandas as pd
import pytest

import hoi_dask
from bayes_this import InputError
from bayes_this.simulate import SYSTEMS, record
from hoi_dask.cli import run


@pytest.mark.parametrize("model", ["kuramoto", "lotka-volterra", "sis"])
def test_the_defaults_give_data_that_infer_can_solve(model, client, tmp_path):
    made = hoi_dask.simulate_dynamics(tmp_path / "system", model)
    every = hoi_dask.infer(made.series, tmp_path / "every", remove_induced=False, quiet=True)
    sentence = made.compare(every)
    assert "28 of 28 in pairs" in sentence and "18 of 18 in triads" in sentence

    # By default, the only true effects left out are pairs that a triad may have induced.
    default = hoi_dask.infer(tmp_path / "system", tmp_path / "result", quiet=True)
    edges, key = every.table("edges"), ["target", "sources"]
    true, marked, listed = (
        set(table.set_index(key).index)
        for table in (
            pd.read_csv(made.truth),
            edges[edges["maybe_induced"]],
            default.table("edges"),
        )
    )
    assert true - listed <= marked
    assert "18 of 18 in triads" in made.compare(default)


def test_the_truth_is_what_made_the_derivatives(tmp_path):
    options = {"points": True, "noise": 0, "directed": True, "spread": 0.5, "quads": 2}
    made = hoi_dask.simulate_dynamics(tmp_path / "s.parquet", samples=20, **options)
    states, truth = pd.read_parquet(made.series), pd.read_csv(made.truth)
    expected = states * 0
    for order, target, sources, weight in truth.itertuples(index=False):
        phase = states[sources.split(";")].sum(axis=1) - (order - 1) * states[target]
        coupling = np.sin(phase + np.pi / 4) - np.sin(np.pi / 4)
        expected[target] += {2: 1, 3: 2, 4: 6}[order] * weight * coupling
    assert truth["order"].value_counts().to_dict() == {2: 14, 3: 6, 4: 2}
    np.testing.assert_allclose(pd.read_parquet(made.derivatives), expected, atol=1e-12)


@pytest.mark.parametrize("kind", SYSTEMS)
def test_roaming_systems_are_written_as_they_were_recorded(kind, tmp_path, capsys):
    options = ["--nodes", "6", "--samples", "300", "--seed", "3", "-o", str(tmp_path)]
    assert run(["simulate", kind, *options]) == 0
    made = record(kind, 3, nodes=6, samples=300)
    series, truth = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("series", "truth"))
    values = series.drop(columns=["run", "time"], errors="ignore")
    np.testing.assert_allclose(values, made.states.reshape(300, -1))
    assert series["time"][1] == made.dt
    written = [
        (int(target[1:]) - 1, tuple(int(source[1:]) - 1 for source in sources.split(";")))
        for target, sources in zip(truth["target"], truth["sources"], strict=True)
    ]
    assert sorted(written) == sorted(made.truth.items())
    flags = {
        "oscillators": "--phases ",
        "genes": "--recording-column run ",
        "species": "--abundances --recording-column run ",
        "rossler": f"--nodes {tmp_path}/nodes.csv ",
        "van-der-pol": f"--nodes {tmp_path}/nodes.csv ",
    }.get(kind, "")
    assert f"hoi-dask infer {tmp_path}/series.csv {flags}-o result" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("kind", "second"), [("rossler", ["x2", "y2", "z2"]), ("van-der-pol", ["x2", "v2"])]
)
def test_the_node_table_joins_the_channels_to_the_truth(kind, second, tmp_path):
    made = hoi_dask.simulate_dynamics(tmp_path / "r.parquet", kind, samples=50)
    nodes = pd.read_csv(made.node_table)
    assert (made.nodes, made.channels) == (6, 6 * len(second))
    assert list(nodes["channel"]) == list(pd.read_parquet(made.series).columns[1:])
    assert list(nodes["channel"][nodes["node"] == "n2"]) == second
    assert set(pd.read_csv(made.truth)["target"]) <= set(nodes["node"])


def test_the_printed_command_runs(client, tmp_path):
    made = hoi_dask.simulate_dynamics(tmp_path / "system", points=True, samples=200, stretches=2)
    assert run([*made.command, "-o", str(tmp_path / "result"), "--quiet"]) == 0


def test_commands_refuse_the_options_of_other_kinds(tmp_path, capsys):
    assert run(["simulate", "genes", "--points", "-o", str(tmp_path)]) == 2
    assert "--points" in capsys.readouterr().err


def test_other_data_are_kept_unless_asked(tmp_path, capsys):
    command = ["simulate", "sis", "--samples", "40", "-o", str(tmp_path / "s.csv.gz")]
    assert [run(command), run(command), run([*command, "--seed", "1"])] == [0, 0, 2]
    assert "--overwrite" in capsys.readouterr().err
    assert run([*command, "--seed", "1", "--overwrite"]) == 0
    assert pd.read_csv(tmp_path / "s.csv.gz").shape == (40, 11)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nodes": 4, "triads": 9}, "4 nodes have 4 groups of 3"),
        ({"samples": 10**9}, "limit"),
        ({"noise": -1}, "--noise"),
        ({"model": "lotka-volterra", "side": 20, "dt": 1}, "blows up"),
        ({"model": "lorenz"}, "no model"),
        ({"model": "genes", "points": True}, "genes has no use for points"),
        ({"model": "sis", "triad_strength": 2}, "sis has no use for triad_strength"),
        ({"model": "lorenz96", "pair_strength": 0}, "no pairs"),
        ({"model": "logistic-maps", "dt": 0.1}, "--dt"),
        ({"model": "rossler", "triad_strength": 1000}, "blows up"),
        ({"model": "rossler", "triad_strength": -1}, "--triad-strength"),
        ({"model": "oscillators", "nodes": 3}, "at least 5 nodes"),
        ({"model": "oscillators", "dt": 1e6}, "too many steps"),
        ({"model": "species", "samples": 10**9}, "limit"),
    ],
)
def test_refusals(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        hoi_dask.simulate_dynamics(tmp_path, **options)
    assert not list(tmp_path.iterdir())
