import numpy as np
import pandas as pd
import pytest

import hoi_dask
from bayes_this import InputError
from hoi_dask.cli import run


@pytest.mark.parametrize("model", ["kuramoto", "lotka-volterra", "sis"])
def test_the_defaults_give_data_that_infer_can_solve(model, client, tmp_path):
    made = hoi_dask.simulate_dynamics(tmp_path / "system", model)
    sentence = made.compare(hoi_dask.infer(tmp_path / "system", tmp_path / "result", quiet=True))
    assert "28 of 28 in pairs" in sentence and "18 of 18 in triads" in sentence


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
    ],
)
def test_refusals(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        hoi_dask.simulate_dynamics(tmp_path, **options)
    assert not list(tmp_path.iterdir())
