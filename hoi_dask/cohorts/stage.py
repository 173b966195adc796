"""The `features` stage: the features of the labelled HOIs, and of their nodes."""

from collections import Counter
from typing import Any

from dask.delayed import delayed

from hoi_dask.cohorts.measure import feature_schemas, measure_cohorts
from hoi_dask.cohorts.partition import share_cohorts
from hoi_dask.columns import FEATURES
from hoi_dask.events.stage import open_timeline
from hoi_dask.hois.stage import open_labelled
from hoi_dask.options import Measuring
from hoi_dask.runtime import parquet
from hoi_dask.runtime.folder import Folder, Outcome, Stage
from hoi_dask.runtime.tasks import gather


def features_stage(folder: Folder, events: Stage, hois: Stage, measuring: Measuring) -> Stage:
    return folder.stage(
        "features",
        lambda root: _build(root, events, hois, measuring),
        outputs=("features", "nodes"),
        settings={"window": measuring.window},
        needs=[events, hois],
    )


def _build(root: str, events: Stage, hois: Stage, measuring: Measuring) -> Outcome:
    timeline = open_timeline(events)
    tasks = share_cohorts(timeline, open_labelled(hois, timeline.units, measuring), measuring)
    parts = [
        delayed(measure_features)(root, index, measuring, timeline.nodes, *task)
        for index, task in enumerate(tasks)
    ]
    if not parts:
        parquet.write_parts(root, 0, feature_schemas(measuring.sizes), [])
    rows: Counter[str] = sum(gather("Measuring features", parts), Counter())
    nodes = {size: rows[f"nodes/{size}"] for size in measuring.sizes}
    labelled = sum(rows[f"features/{size}"] for size in measuring.sizes)
    return Outcome(
        counts={"labelled_nodes": nodes},
        summary=[f"{len(FEATURES)} features of {labelled:,} HOIs, in {measuring.window} windows"],
    )


def measure_features(
    root: str, index: int, measuring: Measuring, nodes: int, *task: Any
) -> Counter[str]:
    """Write one part of each table for a computed `CohortTask`, and count its rows."""
    tables = measure_cohorts(measuring, nodes, *task)
    return parquet.write_parts(root, index, feature_schemas(measuring.sizes), tables)
