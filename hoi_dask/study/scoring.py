"""Predictability and predictors: scores on held-out rows, importances, and elimination."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import Delayed, delayed

from hoi_dask.arrays import Array
from hoi_dask.learning.blockwise import BlockwiseForest, train_forest
from hoi_dask.learning.forest import find_edges, fit_forest
from hoi_dask.runtime.console import progress
from hoi_dask.runtime.tasks import gather, hold
from hoi_dask.study.models import MODEL_ROWS, SAMPLED_MODELS, plan_models
from hoi_dask.study.problems import Rows
from hoi_dask.study.splits import Split, keep_drawn, shuffle_sample

MODELS = ("mean", "linear", "svr", "mlp", "forest")
ELIMINATION_ROWS = 20_000
KEY = ["problem", "size", "split"]


class Scored(NamedTuple):
    scores: pd.DataFrame
    importances: pd.DataFrame


def score_models(splits: Sequence[Split], seed: int, models: Sequence[str] = MODELS) -> Scored:
    """Fit `models`, which include the forest, and score them on every test row."""
    usable = [split for split in splits if not split.lack]
    others = [
        {name: fit for name, fit in plan_models(split, seed).items() if name in models}
        for split in usable
    ]
    edges = gather("Binning", [delayed(find_edges)(split.sample.features) for split in usable])
    _held = hold([fit for own in others for fit in own.values()])
    errors, importances = [], []
    with progress("Training forests", len(usable)) as advance:
        for split, own_edges, fits in zip(usable, edges, others, strict=True):
            train = split.train
            features, targets = [p.features for p in train.parts], [p.target for p in train.parts]
            forest = train_forest(features, targets, train.rows, own_edges, seed)
            errors.append(_plan_errors(split, forest, fits))
            importances += _importance_rows(split, forest.importances)
            advance(1)
    measured = iter(gather("Scoring", errors))
    scores = [
        row
        for split in splits
        for row in _score_rows(split, models, {} if split.lack else next(measured))
    ]
    columns = ["problem", "size", "model", "split", "rmse", "r2", "train_rows", "test_rows", "note"]
    return Scored(
        pd.DataFrame(scores, columns=columns),
        pd.DataFrame(importances, columns=[*KEY, "feature", "importance", "rank"]),
    )


def _plan_errors(split: Split, forest: BlockwiseForest, fits: Mapping[str, Delayed]) -> Delayed:
    parts, lengths = split.test
    predictions = forest.predict([part.features for part in parts], lengths)
    return delayed(add_errors)(
        [delayed(sum_errors)(*own, dict(fits)) for own in zip(parts, predictions, strict=True)]
    )


def sum_errors(test: Rows, by_forest: Array, models: Mapping[str, Any]) -> dict[str, float]:
    """Each model's summed squared error, and the sums that give the target's variance."""
    target = test.target.astype(float)
    predicted = {name: model.predict(test.features) for name, model in models.items()}
    predicted |= {"forest": by_forest, "squares": 0}
    return {"sum": target.sum()} | {n: np.square(target - p).sum() for n, p in predicted.items()}


def add_errors(parts: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: sum(part[name] for part in parts) for name in parts[0]}


def _score_rows(
    split: Split, models: Sequence[str], errors: Mapping[str, float]
) -> list[dict[str, Any]]:
    rows = []
    for model in models:
        row = {"model": model, "train_rows": split.train.rows, "test_rows": split.test.rows}
        scores: dict[str, Any] = {"note": split.lack}
        if not split.lack:
            spread = errors["squares"] - errors["sum"] ** 2 / split.test.rows
            scores["rmse"] = np.sqrt(errors[model] / split.test.rows)
            if spread > 1e-9 * errors["squares"]:
                scores["r2"] = 1 - errors[model] / spread
            if model in SAMPLED_MODELS and split.train.rows > MODEL_ROWS:
                scores |= {"train_rows": MODEL_ROWS, "note": "trained on a seeded sample"}
        rows.append(split.key | row | scores)
    return rows


def _importance_rows(split: Split, importances: Array) -> list[dict[str, Any]]:
    ranks = pd.Series(importances).rank(ascending=False)
    return [
        split.key | {"feature": feature, "importance": importance, "rank": rank}
        for feature, importance, rank in zip(
            split.problem.features, importances, ranks, strict=True
        )
    ]


def eliminate_features(splits: Sequence[Split], seed: int) -> pd.DataFrame:
    """The paper's Fig. 6, on seeded samples of both sides of the random split."""
    usable = [split for split in splits if split.name == "random" and not split.lack]
    curves = []
    for split in usable:
        share = ELIMINATION_ROWS / split.test.rows
        drawn = [delayed(keep_drawn)(part, 0, share, seed + 1) for part in split.test.parts]
        test = delayed(shuffle_sample)(drawn, seed + 1)
        curves.append(delayed(trace_elimination)(split.sample, test, split.problem.features, seed))
    rows = [
        split.key | step | {"note": "seeded sample" * (step["train_rows"] < split.train.rows)}
        for split, curve in zip(usable, gather("Eliminating features", curves), strict=True)
        for step in curve
    ]
    columns = ["features", "rmse", "least_important", "train_rows", "test_rows", "note"]
    return pd.DataFrame(rows, columns=[*KEY, *columns])


def trace_elimination(
    sample: Rows, test: Rows, names: list[str], seed: int
) -> list[dict[str, Any]]:
    """Drop the least important feature and train again, until none is left."""
    train, kept, steps = sample.take(slice(ELIMINATION_ROWS)), list(range(len(names))), []
    while kept:
        forest = fit_forest(train.features[:, kept], train.target, seed)
        error = forest.predict(test.features[:, kept]) - test.target
        steps.append(
            {
                "features": len(kept),
                "rmse": np.sqrt(np.mean(error**2)),
                "least_important": names[kept.pop(forest.importances.argmin())],
                "train_rows": len(train.target),
                "test_rows": len(test.target),
            }
        )
    return steps
