"""The graph of tasks that learns at the last unit, and at the earlier origins of the backtest."""

from typing import NamedTuple

from dask.delayed import Delayed, delayed

from hoi_dask.forecasting.backtest import score_trials, try_forecast
from hoi_dask.forecasting.baselines import draw_labelled, fit_paper_models
from hoi_dask.forecasting.forecaster import learn
from hoi_dask.forecasting.origins import Calendar
from hoi_dask.forecasting.samples import BACKTEST_ROWS, TRAINING_ROWS, draw_samples, for_training
from hoi_dask.runtime import parquet


class Training(NamedTuple):
    """Delayed: the `Forecaster` at the last unit, the backtest's trials, and their `Backtest`."""

    forecaster: Delayed
    trials: list[Delayed]
    backtest: Delayed


def plan_training(history: Delayed, features: str, calendar: Calendar, seed: int) -> Training:
    """An origin's sample is drawn once, and serves every later origin that learns from it."""
    measuring = calendar.measuring
    earlier = {origin: calendar.until(origin) for origin in calendar.backtest_origins()}
    tested = {
        origin: delayed(draw_samples)(history, origin, measuring, BACKTEST_ROWS, seed)
        for origin in earlier
    }
    samples = {origin: delayed(for_training)(sample) for origin, sample in tested.items()}

    def forecaster_at(known: Calendar) -> Delayed:
        origins = known.training_origins()
        for origin in set(origins) - samples.keys():
            samples[origin] = delayed(draw_samples)(history, origin, measuring, TRAINING_ROWS, seed)
        return delayed(learn)({origin: samples[origin] for origin in origins}, known, seed)

    forecasters = {origin: forecaster_at(known) for origin, known in earlier.items()}
    cohorts = {
        origin: known.complete() - measuring.observe
        for origin, known in earlier.items()
        if origin in calendar.complete()
    }
    trials = []
    for size in measuring.sizes:
        parts = parquet.part_paths(f"{features}/{size}")
        draws = [delayed(draw_labelled)(part, size, cohorts, seed) for part in parts]
        for origin, forecaster in forecasters.items():
            paper = delayed(fit_paper_models)(draws, origin, seed) if origin in cohorts else None
            trials.append(
                delayed(try_forecast)(forecaster, paper, tested[origin], size, origin, calendar)
            )
    return Training(forecaster_at(calendar), trials, delayed(score_trials)(trials))
