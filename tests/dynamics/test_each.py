"""One hypergraph for each recording."""

import json

import numpy as np
import pandas as pd
import pytest

import bayes_this
from bayes_this import InputError
from hoi_dask.dynamics.edges import spell_sources
from tests.dynamics.systems import driven_pair, infer_file, page_text, read

pytestmark = pytest.mark.usefixtures("client")


def test_each_recording_is_inferred_by_itself(tmp_path):
    # The first is so long that it wants fewer null copies than the others.
    tables = {"007": driven_pair(12_000), "=x": driven_pair(seed=1), "7": driven_pair(seed=2)}
    tables["short"] = driven_pair(5)
    whole = pd.concat([own.assign(subject=label) for label, own in tables.items()])
    result = infer_file(whole, tmp_path, dt=1, recording_column="subject", each=True)
    expected = bayes_this.infer(list(tables.values()), dt=1, each=True)
    assert expected.results[0].copies < expected.results[1].copies

    labels = dict(enumerate(["007", "'=x", "7"]))
    edges = spell_sources(expected.edges)
    edges["recording"] = edges["recording"].map(labels)
    pd.testing.assert_frame_equal(result.table("edges"), edges, rtol=1e-6)
    pd.testing.assert_frame_equal(result.table("shared"), spell_sources(expected.shared), rtol=1e-6)
    assert result.table("shared").iloc[0].tolist()[:5] == [2, "b", "a", 3, 1.0]
    verdicts = result.table("verdicts").set_index("recording")["verdict_2"]
    assert verdicts.to_dict() == dict.fromkeys(labels.values(), "enough") | {"short": "unusable"}
    for name in ("candidates", "channels", "null"):
        assert set(result.table(name)["recording"]) == {"007", "=x", "7"}
    hif = json.loads((tmp_path / "result/hypergraph.hif.json").read_text())
    assert {edge["attrs"]["recording"] for edge in hif["edges"]} == {"007", "=x", "7"}
    assert "Fitted 3 recordings, with 12,800 samples" in str(result)
    assert "In recording short:" in str(result)
    assert "What the recordings share" in page_text(result)

    assert list(result.models) == ["007", "=x", "7"]
    predicted = result.models["7"].predict(tables["7"])
    np.testing.assert_allclose(predicted, expected.results[2].model.predict(tables["7"]), atol=1e-8)
    with pytest.raises(InputError, match="a model for each recording"):
        _ = result.model


def test_recordings_are_labelled_by_what_tells_them_apart(tmp_path):
    table = driven_pair(40).assign(trial=np.repeat([1, 2], 20))
    for folder in ("ann", "bo"):
        (tmp_path / folder).mkdir()
        table.to_csv(tmp_path / folder / "s.csv", index=False)

    def labels(series, **options):
        return [own.label for own in read(series, dt=1, **options).states]

    assert labels(tmp_path) == ["ann/s.csv", "bo/s.csv"]
    assert labels(tmp_path, recording_column="trial")[1:3] == ["ann/s.csv: 2", "bo/s.csv: 1"]
    assert labels(table.astype(float), recording_column="trial") == ["1", "2"]
    assert labels(np.stack([table, table])) == ["0", "1"]


def test_a_label_that_returns_is_numbered_and_the_papers_method_has_no_rate(tmp_path):
    table = driven_pair(300).assign(state=np.repeat(["rest", "task", "rest"], 100))
    options = {"dt": 1, "recording_column": "state", "each": True, "method": "stls"}
    result = infer_file(table, tmp_path, **options)
    assert result.table("verdicts")["recording"].tolist() == ["rest", "task", "rest (2)"]
    assert "does not limit the share of false" in str(result)
