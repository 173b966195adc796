"""The jobs that turn events into a result folder of HOIs and features."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from hoi_dask.cohorts.stage import features_stage
from hoi_dask.events.source import find_source
from hoi_dask.events.stage import events_stage
from hoi_dask.hois.stage import hois_stage
from hoi_dask.options import Measuring, Reading, Running, pick, refuse_unknown
from hoi_dask.public import DATASETS, fetch, find_dataset
from hoi_dask.runtime.folder import WORK, Folder, Stage
from hoi_dask.runtime.job import job
from hoi_dask.runtime.result import Result
from hoi_dask.runtime.storage import Location


class EventJob(NamedTuple):
    """A running job whose events have been read."""

    folder: Folder
    events: Stage
    measuring: Measuring
    seed: int


@contextmanager
def event_job(events: Any, output: Location, options: Mapping[str, Any]) -> Iterator[EventJob]:
    """Check the options, take the folder, connect to a cluster, and read the events."""
    refuse_unknown(options, Reading, Measuring, Running)
    events, options = _resolve_name(events, options)
    reading, measuring = pick(Reading, options), pick(Measuring, options)
    running, source = pick(Running, options), find_source(events)
    with job(output, running, source.files) as folder:
        yield EventJob(folder, events_stage(folder, source, reading), measuring, running.seed)


def _resolve_name(events: Any, options: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
    """A public data set's name stands for its files, with the paper's bins and span as defaults."""
    given = events[0] if isinstance(events, list) and len(events) == 1 else events
    name = find_dataset(given) if isinstance(given, str) else None
    # A folder of that name may just be this job's own result.
    if name is None or (Path(given).exists() and not Path(given, WORK).exists()):
        return events, options
    defaults = {"span": DATASETS[name].span}
    if options.get("unit") is None:
        defaults["bins"] = DATASETS[name].bins
    return fetch(name, quiet=options.get("quiet", False)), defaults | dict(options)


def persistence(events: Any, output: Location, **options: Any) -> Result:
    """Find every HOI in `events`, its persistence, and the power law of each size.

    Parameters
    ----------
    events
        A path, folder, glob or URL, a public data set's name, or a pandas or Dask frame.
    output
        The result folder. Stages that it holds for this input and these settings are reused.
    **options
        The command's options, such as ``bins=89`` or ``sizes=(2, 3)``: the fields of
        `hoi_dask.options.Reading`, `Measuring` and `Running`.
    """
    with event_job(events, output, options) as (folder, read, measuring, _):
        hois_stage(folder, read, measuring)
        return folder.publish()


def features(events: Any, output: Location, **options: Any) -> Result:
    """Do what `persistence` does, and add the 16 features and k-node persistence."""
    with event_job(events, output, options) as (folder, read, measuring, _):
        features_stage(folder, read, hois_stage(folder, read, measuring), measuring)
        return folder.publish()
