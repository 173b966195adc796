"""The job that forecasts which groups will keep meeting."""

from typing import Any

from hoi_dask.cohorts.stage import features_stage
from hoi_dask.forecasting.report import PAGE
from hoi_dask.forecasting.stage import checked_calendar, forecast_stage
from hoi_dask.hois.stage import hois_stage
from hoi_dask.pipeline import event_job
from hoi_dask.report.page import report_stage
from hoi_dask.runtime.result import Result
from hoi_dask.runtime.storage import Location


def forecast(events: Any, output: Location, **options: Any) -> Result:
    """Do what `features` does, and forecast every HOI seen in the last `observe` + 1 units.

    The table ``forecast/K`` has each HOI's `expected` persistence over the next `horizon` units,
    the `probability` that it appears again, and an 80% interval from `low` to `high`. Where a
    simple baseline beats the model in the backtest, the forecast uses it, and a notice says so.
    """
    with event_job(events, output, options) as (folder, read, measuring, seed):
        calendar = checked_calendar(read, measuring)
        hois = hois_stage(folder, read, measuring)
        features = features_stage(folder, read, hois, measuring)
        report_stage(folder, forecast_stage(folder, read, hois, features, calendar, seed), PAGE)
        return folder.publish()
