"""The study's tables against plain pandas and scikit-learn on the job's own features."""

import html
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import normalized_mutual_info_score, r2_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVR

import hoi_dask
from hoi_dask.columns import FEATURES, node_columns
from hoi_dask.hois.power_law import anomaly_table
from hoi_dask.learning.forest import fit_forest
from hoi_dask.learning.sampling import uniform
from hoi_dask.study.models import fit_svr
from hoi_dask.study.problems import Rows
from hoi_dask.study.splits import later_cohorts
from tests.helpers import long_table

pytestmark = pytest.mark.slow
SETTINGS = {"unit": 1, "sizes": [2], "observe": 2, "horizon": 4, "span": 10}
MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "events.parquet"
    hoi_dask.simulate_events(path, events=3000, years=25)
    always = long_table(
        [(year, ["=1+1", MARKUP]) for year in pd.read_parquet(path)["time"].unique()]
    )
    always["event"] += 10**6
    return pd.concat([pd.read_parquet(path).astype({"node": str}), always], ignore_index=True)


@pytest.fixture(scope="module")
def result(client, events, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hoi_dask.study.problems.PART_ROWS", 1000)
        patch.setattr("hoi_dask.cohorts.partition.TASK_WORK", 8000)
        output = tmp_path_factory.mktemp("result")
        return hoi_dask.analyze(events, output, null=True, windows=True, **SETTINGS)


def scores_of(result, problem, split):
    scores = result.table("scores").set_index(["problem", "split", "model"]).sort_index()
    return scores.loc[problem, split]


def test_correlations_and_mutual_information(result):
    tables = {"group": result.table("features/2"), "node": result.table("nodes/2")}
    correlations = result.table("correlations")
    assert len(correlations) == 24
    for row in correlations.itertuples():
        rows = tables[row.pairing.split("-")[1]].astype(np.float32)
        feature, target = rows[row.feature], rows["persistence"]
        assert row.correlation == pytest.approx(feature.corr(target), abs=1e-6)
        classes = [own.factorize()[0] for own in (feature, target)]
        assert row.nmi_paper == pytest.approx(normalized_mutual_info_score(*classes))
        deciles = [((own.rank() - 0.5) * 10 // len(own)).astype(int) for own in (feature, target)]
        assert row.nmi == pytest.approx(normalized_mutual_info_score(*deciles), abs=1e-3)


def test_distributions(result):
    found = result.table("distributions").query("feature == 'mean_size'")
    sizes = result.table("features/2").groupby("persistence")["mean_size"]
    np.testing.assert_allclose(found["mean"], sizes.mean(), rtol=1e-6)
    np.testing.assert_allclose(found["median"], sizes.quantile(0.5, "lower"), rtol=1e-6)


def test_random_split_is_scored_on_held_out_rows(result):
    rows = result.table("features/2")
    chosen = uniform(rows[node_columns(2)].to_numpy().T, 0) < 2 / 3
    features, target = rows[list(FEATURES)].to_numpy(np.float32), rows["persistence"].to_numpy()
    linear = make_pipeline(StandardScaler(), LinearRegression())
    predicted = {
        "mean": np.full((~chosen).sum(), target[chosen].mean()),
        "linear": linear.fit(features[chosen].astype(float), target[chosen]).predict(
            features[~chosen]
        ),
        "forest": fit_forest(features[chosen], target[chosen], 0).predict(features[~chosen]),
    }
    scores = scores_of(result, "hoi", "random")
    for model, values in predicted.items():
        expected = (
            root_mean_squared_error(target[~chosen], values),
            r2_score(target[~chosen], values),
        )
        assert tuple(scores.loc[model, ["rmse", "r2"]]) == pytest.approx(expected, abs=1e-4)
    assert set(scores["train_rows"]) == {chosen.sum()}
    assert scores.loc["mlp", "rmse"] < scores.loc["mean", "rmse"]


def test_later_split_trains_nodes_only_on_known_outcomes(result):
    nodes, scores = result.table("nodes/2"), scores_of(result, "node", "later").loc["mean"]
    start = np.sort(nodes["first_unit"])[-int(scores["test_rows"])]
    known = result.table("features/2").query(f"first_unit <= {start - SETTINGS['horizon']}")
    targets = known.melt("persistence", node_columns(2)).groupby("value")["persistence"].mean()
    errors = nodes.loc[nodes["first_unit"] >= start, "persistence"] - targets.mean()
    assert scores["train_rows"] == len(targets)
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-5)


def test_later_cohorts_skip_gaps_and_leave_enough_to_train_on():
    def cohorts(count, blind=()):
        masks = later_cohorts(np.full(count, 100), np.isin(np.arange(count), blind), horizon=10)
        return [np.flatnonzero(mask).tolist() for mask in masks]

    assert cohorts(30) == [list(range(11)), list(range(20, 30))]
    assert cohorts(13) == [[0, 1], [11, 12]]
    assert cohorts(30, blind=[3, 28, 29]) == [[0, 1, 2, 4, 5, 6, 7, 8, 9], list(range(19, 28))]


def test_importances_elimination_and_windows(result):
    importances = result.table("importances").groupby(["problem", "split"])["importance"].sum()
    np.testing.assert_allclose(importances, [1] * 4)
    curve = result.table("elimination").query("problem == 'hoi'")
    assert curve["features"].tolist() == list(range(16, 0, -1))
    assert set(curve["least_important"]) == set(FEATURES)
    assert curve["rmse"].iloc[0] == pytest.approx(
        scores_of(result, "hoi", "random")["rmse"]["forest"], rel=0.1
    )
    windows = result.table("windows")
    assert len(windows.drop_duplicates(["observe", "past", "problem", "split"])) == 24
    assert windows["rmse"].nunique() == 24


def test_null_models_are_less_persistent(result):
    nulls = result.table("null_power_laws").set_index("model")["mean_persistence"]
    assert 1 < nulls["chung-lu"] < result.table("power_laws")["mean_persistence"][0]
    assert nulls["time-shuffled"] > nulls["chung-lu"]


def test_labels_stay_text(result):
    page = Path(result.path, "report.html").read_text("utf-8")
    assert html.escape(MARKUP) in page
    assert "<script" not in page
    assert 'src="http' not in page
    assert result.table("top_groups")["members"][0] == f"{MARKUP}; =1+1"


def test_anomalies_are_far_above_the_line():
    values = np.arange(1, 21)
    hois = np.where(values == 20, 5000, 100_000 // values**2)
    spans = pd.DataFrame({"size": 2, "span_persistence": values, "hois": hois})
    assert anomaly_table(spans)["span_persistence"].tolist() == [20]
    assert anomaly_table(spans[:-1]).empty


def test_svr_reaches_the_optimum_of_liblinear():
    rng = np.random.default_rng(0)
    features = rng.lognormal(size=(2000, 4))
    target = features @ [1, -0.5, 0, 0.2] + rng.standard_t(3, 2000)
    theirs = make_pipeline(StandardScaler(), LinearSVR(max_iter=10**5)).fit(features, target)
    ours = fit_svr(Rows(features, target, target, features), seed=0)
    np.testing.assert_allclose(ours[-1].coef_, theirs[-1].coef_, atol=0.03)


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ([], "0 rows to train on"),
        ([(1, ["a", "b"]), (2, ["a"])], "0 rows to train on"),
        ([(i % 12, [f"a{i}", f"b{i}"]) for i in range(600)], "is 0 in every training row"),
    ],
    ids=["empty", "short", "constant"],
)
def test_not_enough_data_is_said(client, tmp_path, rows, note):
    result = hoi_dask.analyze(long_table(rows), tmp_path, null=True, **SETTINGS)
    scores = result.table("scores")
    assert scores["rmse"].isna().all()
    assert note in scores["note"][0]
    assert "not enough data" in (tmp_path / "report.html").read_text()
