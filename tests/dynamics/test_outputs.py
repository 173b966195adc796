"""The tables, the stored model and the report, and folders from the first release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_this
import hoi_dask
from bayes_this import InputError
from hoi_dask.dynamics.source import Source
from tests.dynamics.systems import NAMES, driven_pair, infer_file, page_text, recorded

pytestmark = pytest.mark.usefixtures("client")

# What hoi-dask 0.1.0 wrote for `hoi_dask.infer(driven_pair(), folder, dt=1, order=2)`.
FIRST_RELEASE = Path(__file__).with_name("result-0.1.0.tar.xz")


@pytest.fixture(scope="module")
def result(client, tmp_path_factory):
    return infer_file(recorded(), tmp_path_factory.mktemp("outputs"))


@pytest.fixture(scope="module")
def expected():
    return bayes_this.infer(recorded(), times="time")


def test_the_tables_hold_the_rules_results(result, expected):
    def same(found, wanted):
        pd.testing.assert_frame_equal(found[list(wanted)].reset_index(drop=True), wanted)

    candidates = result.table("candidates")
    candidates["sources"] = candidates["sources"].map(tuple)
    same(candidates, expected.candidates)
    assert (candidates["order"] == 2).sum() == 30 and len(expected.withheld)
    same(candidates[candidates["withheld"]], expected.withheld)
    same(result.table("null"), expected.null)
    same(result.table("explained"), expected.explained.reset_index())


def test_each_order_has_its_verdict(result, expected):
    verdicts, lines = result.table("verdicts"), str(result).splitlines()
    assert " ".join(verdicts).startswith("stretch start samples effects verdict test p_value text ")
    for order, verdict in expected.verdicts.items():
        assert verdicts.loc[0, f"verdict_{order}"] == verdict.code
        assert verdicts.loc[0, f"text_{order}"] == verdict.text
        assert verdict.text in lines and verdict.text in page_text(result)
    assert "2 triads" in lines[0] and "6 effects in triads" in lines[1]


def test_the_stored_model_predicts_and_simulates(result, expected):
    model, states = hoi_dask.open_result(result.path).model, recorded()[NAMES]
    pd.testing.assert_frame_equal(model.predict(states), expected.model.predict(states))
    path = model.simulate(states.iloc[0], recorded()["time"][:30])
    np.testing.assert_allclose(path, states[:30], atol=0.01)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:200],
        lambda text: "[]",
        lambda text: text.replace('"shifts"', '"other"'),
        lambda text: text.replace('"terms": [[], ', '"terms": [[[99, 1]], '),
    ],
)
def test_a_damaged_model_is_refused(damage, result, tmp_path):
    file = Path(shutil.copytree(result.path, tmp_path / "copy"), "model.json")
    file.write_text(damage(file.read_text()))
    with pytest.raises(InputError, match="damaged"):
        _ = hoi_dask.open_result(file.parent).model
    file.unlink()
    with pytest.raises(InputError, match="missing"):
        _ = hoi_dask.open_result(file.parent).model


@pytest.mark.parametrize(
    "rule", [{"method": "credible", "magnitude": 0.2}, {"method": "stls", "threshold": 1e9}]
)
def test_the_papers_methods_have_no_model_and_promise_no_rate(rule, tmp_path):
    result = infer_file(driven_pair(), tmp_path, dt=1, **rule)
    with pytest.raises(InputError, match="gives no model"):
        _ = result.model
    text = page_text(result)
    assert "Is there signal beyond pairs?" in text
    assert not any(words in text for words in ("error rate", "discovery rate", "interval"))


def test_the_report_says_what_groups_add(result, expected):
    gain = (expected.explained["groups"] - expected.explained["pairs"]).mean()
    assert f"groups add {gain:.3f} over pairs" in page_text(result)


def test_a_shape_is_the_true_coupling(tmp_path):
    states = np.random.default_rng(0).uniform(-1, 1, (400, 4))
    slopes = np.random.default_rng(1).normal(0, 0.02, (400, 4)) - states
    slopes[:, 0] += states[:, 1] ** 3
    slopes[:, 1] += 2 * states[:, 2] * states[:, 3]
    shapes = hoi_dask.infer(states, tmp_path, derivatives=slopes, quiet=True).table("shapes")
    curve = shapes.query("order == 2 and target == '0' and x_name == '1'")
    assert len(curve) and np.ptp(curve["value"] - curve["x"] ** 3) < 0.06
    surface, (x, y) = shapes.query("order == 3 and target == '1'"), states[:, 2:].mean(axis=0)
    product = 2 * (surface["x"] - x) * (surface["y"] - y)
    assert (surface["value"] - product).abs().max() < 0.06


def test_the_ranking_is_shown_where_nothing_is_listed(tmp_path):
    states, slopes = np.random.default_rng(0).normal(size=(2, 200, 4))
    result = hoi_dask.infer(states, tmp_path, derivatives=slopes, fdr=1e-6, quiet=True)
    text = page_text(result)
    assert "Pairs that are not listed, and not covered by the error rate" in text
    assert f"{result.table('candidates')['score'].max():.3f}" in text
    assert "Listed" not in text and "clearest couplings" not in text


def test_a_large_network_is_a_matrix(tmp_path):
    made = hoi_dask.simulate_dynamics(tmp_path / "system", nodes=45, samples=200, points=True)
    result = hoi_dask.infer(made.series, tmp_path / "r", derivatives=made.derivatives, quiet=True)
    assert "the column is a source" in page_text(result)


def test_a_folder_of_the_first_release_opens_and_is_not_reused(tmp_path, monkeypatch):
    shutil.unpack_archive(FIRST_RELEASE, tmp_path, filter="data")
    old = hoi_dask.open_result(tmp_path)
    tables = {name: old.table(name) for name in ("edges", "verdicts", "candidates", "channels")}
    assert "400 samples of 3 channels" in str(old) and "report.html" in str(old)
    with pytest.raises(InputError, match=r"0\.1\.0, which kept no model"):
        _ = old.model

    # The same fingerprint, whatever this version of Dask makes of the frame.
    monkeypatch.setattr(Source, "describe", lambda _: dict(old.manifest["input"]))
    new = hoi_dask.infer(driven_pair(), tmp_path, dt=1, order=2, quiet=True)
    assert new.model.channels == ["a", "b", "c"] and "q" in new.table("edges")
    assert all(set(table) <= set(new.table(name)) for name, table in tables.items())
    assert not (tmp_path / "figures/decision_space.png").exists()
    assert json.loads((tmp_path / "manifest.json").read_text())["format_version"] == 1
