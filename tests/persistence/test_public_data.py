"""Nine public data sets against independent brute-force results, and the paper's Table 3."""

import numpy as np
import pandas as pd
import pytest

import hoi_dask
from hoi_dask.columns import node_columns
from tests.shared import SHARED, needs_shared

pytestmark = [needs_shared, pytest.mark.slow]

NAMES = [
    "contact-high-school",
    "contact-primary-school",
    "email-Enron",
    "email-Eu",
    "NDC-classes",
    "NDC-substances",
    "tags-ask-ubuntu",
    "tags-math-sx",
    "threads-ask-ubuntu",
]


def reference(file, name):
    return pd.read_csv(SHARED / file).query("dataset == @name").drop(columns="dataset")


def assert_histograms(result, name):
    for (size, column), own in reference("expected/persistence_counts.csv", name).groupby(
        ["size", "column"]
    ):
        values = pd.read_parquet(f"{result.path}/hois/{size}", columns=[column])[column]
        assert values.value_counts().to_dict() == dict(zip(own["value"], own["hois"], strict=True))


def assert_table_3(result, name):
    printed = reference("expected/paper_table3.csv", name).iloc[0]
    laws = result.table("power_laws").set_index("size")
    ours = {f"r2_{size}": laws["r2"][size] for size in (2, 3, 4)}
    for size in (3, 4):
        ours[f"exponent_ratio_{size}"] = laws["exponent"][2] / laws["exponent"][size]
        ours[f"mean_ratio_{size}"] = laws["mean_persistence"][size] / laws["mean_persistence"][2]
    for column, value in printed.drop("tolerance").dropna().items():
        assert ours[column] == pytest.approx(value, abs=printed["tolerance"]), column


def assert_sampled_rows(result, table, expected, ids):
    code_of = result.table("labels").set_index("label")["node"]
    codes = np.sort([code_of[str(own).split()] for own in expected.pop(ids)])
    keys = pd.DataFrame(
        codes, columns=["node"] if ids == "node_id" else node_columns(codes.shape[1])
    )
    first = keys.columns[0]
    rows = pd.read_parquet(f"{result.path}/{table}", filters=[(first, "in", set(keys[first]))])
    found = keys.merge(rows, how="left", validate="many_to_one")
    for column in expected.columns.drop(["window", "size"]):
        tolerance = 1e-4 if column == "pagerank" else 1e-8
        np.testing.assert_allclose(
            found[column], expected[column], tolerance, 1e-12, err_msg=column
        )


@pytest.mark.parametrize("name", NAMES)
def test_equals_reference(client, tmp_path, name):
    paper = reference("data/datasets.csv", name).iloc[0]
    for window in ("from-first", "after-first", "past"):
        result = hoi_dask.features(
            SHARED / "data/benson" / name,
            tmp_path,
            bins=paper["bins"],
            span=paper["span"],
            window=window,
        )
        for table, file, ids in (("features", "hoi", "node_ids"), ("nodes", "node", "node_id")):
            sampled = reference(f"expected/{file}_features.csv", name).query("window == @window")
            assert len(sampled)
            for size, expected in sampled.groupby("size"):
                assert_sampled_rows(result, f"{table}/{size}", expected, ids)
    assert_histograms(result, name)
    assert_table_3(result, name)
