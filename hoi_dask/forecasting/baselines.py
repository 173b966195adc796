"""The forecasts that the model has to beat."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hoi_dask.arrays import Array
from hoi_dask.columns import FEATURES, node_columns
from hoi_dask.forecasting.origins import Calendar
from hoi_dask.forecasting.predictors import Description
from hoi_dask.forecasting.samples import Draw, Samples, lowest
from hoi_dask.forecasting.spread import COVERAGE
from hoi_dask.learning.forest import Forest, fit_forest
from hoi_dask.learning.sampling import uniform
from hoi_dask.runtime import parquet

FOREST_ROWS = 30_000


class Baselines(NamedTuple):
    """What became of the active HOIs of one size, at the complete training origins."""

    mean_rate: float = 0  # the share of units in which they appeared
    base_rate: float = 0  # the share that appeared at all
    low: int = 0
    high: int = 0

    def rates(self, hois: Description) -> dict[str, Array]:
        """The simple forecasts of the share of units in which each HOI will appear, by name."""
        zero = np.zeros(len(hois.is_new))
        return {"zero": zero, "mean": zero + self.mean_rate, "rate": hois.window_rate}


def fit_baselines(samples: Mapping[int, Samples], calendar: Calendar, size: int) -> Baselines:
    horizon = calendar.measuring.horizon
    frequency, exposure = np.zeros(horizon + 1), 0.0
    for origin, by_size in samples.items():
        if size in by_size and origin + horizon <= calendar.origin:
            sample, recorded = by_size[size], calendar.recorded_after(origin)
            frequency += sample.weight * np.bincount(
                sample.persistence(recorded), None, horizon + 1
            )
            exposure += sample.active * recorded.sum()
    if not exposure:
        return Baselines()
    at_most = frequency.cumsum() / frequency.sum()
    low, high = at_most.searchsorted([(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]).tolist()
    return Baselines(
        float(frequency @ np.arange(horizon + 1)) / exposure, 1 - at_most[0], low, high
    )


class PaperModels(NamedTuple):
    """The paper's two forecasts for new HOIs, trained on the cohorts labelled by an origin."""

    mean: float
    forest: Forest

    def expected(self, hois: Description, share_recorded: float) -> dict[str, Array]:
        forest = self.forest.predict(hois.paper) * share_recorded
        return {"forest": forest, "mean": np.full_like(forest, self.mean * share_recorded)}


def draw_labelled(part: str, size: int, cohorts: Mapping[int, Array], seed: int) -> dict[int, Draw]:
    """For each origin, a sample of its `cohorts` in one part of the features table."""
    table = parquet.read(part)
    lots = uniform(np.stack([table[name].to_numpy() for name in node_columns(size)]), seed)
    draws = {}
    for origin, first_units in cohorts.items():
        rows = np.flatnonzero(np.isin(table["first_unit"].to_numpy(), first_units))
        own_lots, (rows,) = lowest([Draw(lots[rows], rows[None])], FOREST_ROWS)
        columns = table.select(["persistence", *FEATURES]).take(rows).columns
        draws[origin] = Draw(own_lots, np.array([own.to_numpy() for own in columns], np.float32))
    return draws


def fit_paper_models(
    draws: Sequence[Mapping[int, Draw]], origin: int, seed: int
) -> PaperModels | None:
    table = lowest([own[origin] for own in draws], FOREST_ROWS).table
    if not table.size:
        return None
    return PaperModels(float(table[0].mean()), fit_forest(table[1:].T, table[0], seed))
