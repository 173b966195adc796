"""Forecasts made at earlier origins, set against what then happened."""

from collections.abc import Iterator, Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hoi_dask.forecasting.baselines import PaperModels
from hoi_dask.forecasting.forecaster import MODEL, Forecaster
from hoi_dask.forecasting.origins import Calendar
from hoi_dask.forecasting.samples import Samples
from hoi_dask.forecasting.spread import COVERAGE

SIMPLE = ("zero", "mean", "rate")
METHODS = (MODEL, "forest", *SIMPLE)
TOP_SHARE, LEAST_TOP = 0.01, 10
CALIBRATION_EDGES = (0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95)
COLUMNS = {
    "backtest_origins": ["size", "origin", "units", MODEL, *SIMPLE],
    "backtest_errors": ["size", "hois", "method", "rmse", "top_precision", "tested"],
    "backtest_uncertainty": [
        *("size", "brier", "base_rate_brier"),
        *("coverage", "interval_score", "fixed_interval_score"),
    ],
    "backtest_calibration": ["size", "probability", "returned", "tested"],
}


class Backtest(NamedTuple):
    """Tables with the `COLUMNS`: the RMSE at each origin, and scores pooled over complete ones."""

    origins: pd.DataFrame
    errors: pd.DataFrame
    uncertainty: pd.DataFrame
    calibration: pd.DataFrame

    def rmse(self, size: int, hois: str = "all") -> dict[str, float]:
        """By method; empty if no such HOI was tested."""
        own = self.errors[(self.errors["size"] == size) & (self.errors["hois"] == hois)]
        return dict(zip(own["method"], own["rmse"], strict=True))

    def choose(self, size: int) -> str:
        """The model, unless it failed to beat a simple baseline at any of the origins.

        Those are few and share their horizons. A baseline that wins at only some of them usually
        loses afterwards, when the model has had more to learn from.
        """
        own = self.origins[self.origins["size"] == size]
        unbeaten = [name for name in SIMPLE if len(own) and (own[name] <= own[MODEL]).all()]
        return min(unbeaten, key=lambda name: (own[name] ** 2).sum(), default=MODEL)


def try_forecast(
    forecaster: Forecaster | None,
    paper: PaperModels | None,
    samples: Samples,
    size: int,
    origin: int,
    calendar: Calendar,
) -> pd.DataFrame | None:
    """A row for each sampled HOI and each group it is scored in: "all", and "new" if it is.

    Of a horizon that is partly unrecorded or still to come, every method forecasts the rest.
    """
    if forecaster is None or size not in samples:
        return None
    sample, simple, horizon = samples[size], forecaster.baselines[size], calendar.measuring.horizon
    exposure, hois = calendar.exposure(origin), sample.hois
    expected, probability, low, high = forecaster.forecast(hois, size, exposure, MODEL)
    rows = pd.DataFrame(
        {"size": size, "hois": "all", "origin": origin, "units": exposure.units}
        | {"complete": origin + horizon <= calendar.origin, "weight": sample.weight}
        | {"actual": sample.persistence(calendar.recorded_after(origin)), MODEL: expected}
        | {"probability": probability, "low": low, "high": high}
        | {"base_rate": simple.base_rate, "fixed_low": simple.low, "fixed_high": simple.high}
        | {name: rate * exposure.units for name, rate in simple.rates(hois).items()}
    )
    if paper is None:
        return rows
    new = rows.assign(hois="new", **paper.expected(hois, exposure.units / horizon))
    return pd.concat([rows, new[hois.is_new]], ignore_index=True)


def score_trials(trials: Sequence[pd.DataFrame | None]) -> Backtest:
    """From the results of `try_forecast`."""
    made = [trial for trial in trials if trial is not None]
    origins, errors, uncertainty, calibration = [], [], [], []
    for (size, hois), rows in pd.concat(made).groupby(["size", "hois"]) if made else ():
        if hois == "all":
            origins += [
                (size, *when, *(_rmse(own, method) for method in (MODEL, *SIMPLE)))
                for when, own in rows.groupby(["origin", "units"])
            ]
        rows = rows[rows["complete"]]
        if len(rows):
            errors += [(size, hois, *scores, len(rows)) for scores in _errors(rows)]
        if len(rows) and hois == "all":
            uncertainty.append((size, *_uncertainty(rows)))
            calibration += [(size, *scores) for scores in _calibration(rows)]
    tables = zip((origins, errors, uncertainty, calibration), COLUMNS.values(), strict=True)
    return Backtest(*(pd.DataFrame(rows, columns=names) for rows, names in tables))


def _rmse(rows: pd.DataFrame, method: str) -> float:
    return sqrt(_mean(rows, (rows[method] - rows["actual"]) ** 2))


def _errors(rows: pd.DataFrame) -> Iterator[tuple[str, float, float]]:
    for method in METHODS:
        if method in rows and rows[method].notna().all():
            top = pd.concat(
                # The rows are in random order, which breaks the ties.
                own.nlargest(max(round(TOP_SHARE * len(own)), LEAST_TOP), method)
                for _, own in rows[[method, "origin", "actual", "weight"]].groupby("origin")
            )
            yield method, _rmse(rows, method), _mean(top, top["actual"] > 0)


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
