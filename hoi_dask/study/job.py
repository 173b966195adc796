"""The job that runs the whole study."""

from typing import Any

from hoi_dask.cohorts.stage import features_stage
from hoi_dask.hois.stage import hois_stage
from hoi_dask.pipeline import event_job
from hoi_dask.runtime.result import Result
from hoi_dask.runtime.storage import Location
from hoi_dask.study.report import study_report
from hoi_dask.study.stages import Study


def analyze(
    events: Any, output: Location, *, null: bool = False, windows: bool = False, **options: Any
) -> Result:
    """Do what `features` does, and add the paper's whole study, with a report.

    Parameters
    ----------
    null
        Also fit the power laws of time-shuffled and Chung-Lu versions of the data.
    windows
        Also score observation periods of 1, 3 and 5 units, with and without the past.
    """
    with event_job(events, output, options) as (folder, read, measuring, seed):
        hois = hois_stage(folder, read, measuring)
        features = features_stage(folder, read, hois, measuring)
        study = Study(folder, read, hois, features, measuring, seed)
        stages = [read, hois, features, study.patterns(), study.models()]
        stages += [study.nulls()] if null else []
        stages += [study.windows()] if windows else []
        study_report(folder, stages, measuring)
        return folder.publish()
