"""Forecasts made at earlier origins, set against what then happened."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hoi_dask.forecasting.baselines import PaperModels
from hoi_dask.forecasting.forecaster import MODEL, Choice, Forecaster
from hoi_dask.forecasting.origins import Calendar
from hoi_dask.forecasting.samples import Samples
from hoi_dask.forecasting.spread import COVERAGE

SIMPLE = ("zero", "mean", "rate")
METHODS = (MODEL, "forest", *SIMPLE)
TOP_SHARE, LEAST_TOP = 0.01, 10
CALIBRATION_EDGES = (0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95)
COLUMNS = {
    "backtest_errors": ["size", "hois", "method", "rmse", "top_precision", "tested"],
    "backtest_uncertainty": [
        *("size", "brier", "base_rate_brier"),
        *("coverage", "interval_score", "fixed_interval_score"),
    ],
    "backtest_calibration": ["size", "probability", "returned", "tested"],
}


class Backtest(NamedTuple):
    """Scores pooled over `origins`. The tables have the `COLUMNS`."""

    origins: list[int]
    errors: pd.DataFrame
    uncertainty: pd.DataFrame
    calibration: pd.DataFrame

    def rmse(self, size: int, hois: str = "all") -> dict[str, float]:
        """By method; empty if no such HOI was tested."""
        own = self.errors[(self.errors["size"] == size) & (self.errors["hois"] == hois)]
        return dict(zip(own["method"], own["rmse"], strict=True))

    def choose(self, size: int) -> Choice:
        """The model, for each part of the forecast in which no simple method did better."""
        rmse = self.rmse(size)
        if not rmse:
            return Choice()
        scores = self.uncertainty.set_index("size").loc[size]
        return Choice(
            min((MODEL, *SIMPLE), key=rmse.__getitem__),
            MODEL if scores["brier"] <= scores["base_rate_brier"] else "base_rate",
            MODEL if scores["interval_score"] <= scores["fixed_interval_score"] else "fixed",
        )


def try_forecast(
    forecaster: Forecaster | None,
    paper: PaperModels | None,
    samples: Samples,
    size: int,
    origin: int,
    calendar: Calendar,
) -> pd.DataFrame | None:
    """A row for each sampled HOI and each group it is scored in: "all", and "new" if it is.

    Where a part of the horizon went unrecorded, every method forecasts the rest alone.
    """
    if forecaster is None or size not in samples:
        return None
    sample, simple, horizon = samples[size], forecaster.baselines[size], calendar.measuring.horizon
    units = int(calendar.recorded_after(origin).sum())
    expected, probability, low, high = forecaster.model.forecast(sample.hois, size, units)
    rows = pd.DataFrame(
        {"size": size, "hois": "all", "origin": origin, "weight": sample.weight}
        | {"actual": sample.persistence(horizon), MODEL: expected}
        | {"probability": probability, "low": low, "high": high}
        | {"base_rate": simple.base_rate, "fixed_low": simple.low, "fixed_high": simple.high}
        | simple.expected(sample.hois, units)
    )
    new = rows.assign(hois="new", **(paper.expected(sample.hois, units / horizon) if paper else {}))
    return pd.concat([rows, new[sample.hois.is_new]], ignore_index=True)


def score_trials(trials: Sequence[pd.DataFrame | None]) -> Backtest:
    """From the results of `try_forecast`."""
    made = [trial for trial in trials if trial is not None]
    errors, uncertainty, calibration = [], [], []
    for (size, hois), rows in pd.concat(made).groupby(["size", "hois"]) if made else ():
        errors += [(size, hois, *scores, len(rows)) for scores in _errors(rows)]
        if hois == "all":
            uncertainty.append((size, *_uncertainty(rows)))
            calibration += [(size, *scores) for scores in _calibration(rows)]
    tables = zip((errors, uncertainty, calibration), COLUMNS.values(), strict=True)
    origins = sorted({int(trial["origin"].iloc[0]) for trial in made})
    return Backtest(origins, *(pd.DataFrame(rows, columns=names) for rows, names in tables))


def _errors(rows: pd.DataFrame) -> Iterator[tuple[str, float, float]]:
    for method in METHODS:
        if method in rows and rows[method].notna().all():
            top = pd.concat(
                # The rows are in random order, which breaks the ties.
                own.nlargest(max(round(TOP_SHARE * len(own)), LEAST_TOP), method)
                for _, own in rows[[method, "origin", "actual", "weight"]].groupby("origin")
            )
            rmse = _mean(rows, (rows[method] - rows["actual"]) ** 2) ** 0.5
            yield method, rmse, _mean(top, top["actual"] > 0)


def _uncertainty(rows: pd.DataFrame) -> list[float]:
    actual = rows["actual"]

    def interval_score(low: pd.Series, high: pd.Series) -> pd.Series:
        miss = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
        return high - low + 2 / (1 - COVERAGE) * miss

    scores = [
        (rows["probability"] - (actual > 0)) ** 2,
        (rows["base_rate"] - (actual > 0)) ** 2,
        (rows["low"] <= actual) & (actual <= rows["high"]),
        interval_score(rows["low"], rows["high"]),
        interval_score(rows["fixed_low"], rows["fixed_high"]),
    ]
    return [_mean(rows, score) for score in scores]


def _calibration(rows: pd.DataFrame) -> Iterator[tuple[float, float, int]]:
    for _, own in rows.groupby(np.digitize(rows["probability"], CALIBRATION_EDGES)):
        yield _mean(own, own["probability"]), _mean(own, own["actual"] > 0), len(own)


def _mean(rows: pd.DataFrame, values: Any) -> float:
    return float(np.average(values, weights=rows["weight"]))
