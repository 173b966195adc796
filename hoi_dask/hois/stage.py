"""The `hois` stage: a table of HOIs for each size, and their power laws."""

from collections.abc import Iterator

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
from dask.delayed import delayed

from hoi_dask.arrays import Array
from hoi_dask.columns import hois_schema, node_columns
from hoi_dask.events.batch import Events
from hoi_dask.events.stage import open_timeline
from hoi_dask.events.timeline import Timeline
from hoi_dask.hois.partition import share_out
from hoi_dask.hois.power_law import count_spans, frequency_table, power_law_table
from hoi_dask.hois.walk import Share, walk_hois
from hoi_dask.options import Measuring
from hoi_dask.runtime import parquet, storage
from hoi_dask.runtime.folder import Folder, Outcome, Stage
from hoi_dask.runtime.tasks import gather

OUTPUTS = ("hois", "tables/power_laws.csv", "tables/span_persistence.csv")


def hois_stage(folder: Folder, events: Stage, measuring: Measuring) -> Stage:
    settings = {name: getattr(measuring, name) for name in ("sizes", "observe", "horizon", "span")}
    return folder.stage(
        "hois",
        lambda root: _build(root, open_timeline(events), measuring),
        outputs=OUTPUTS,
        settings=settings,
        needs=[events],
    )


def open_labelled(hois: Stage, units: int, measuring: Measuring) -> dict[int, dd.DataFrame]:
    """For each size, the nodes, `first_unit` and `persistence` of the labelled HOIs."""
    return {
        size: parquet.read_frame(
            hois.path(f"hois/{size}"),
            [*node_columns(size), "first_unit", "persistence"],
            filters=[("first_unit", "<=", units - measuring.units_to_label)],
        )
        for size in measuring.sizes
    }


def _build(root: str, timeline: Timeline, measuring: Measuring) -> Outcome:
    parts = [
        delayed(count_hois)(events, share, measuring, timeline.units, f"{root}/hois", index)
        for index, (share, events) in enumerate(share_out(timeline, measuring.sizes))
    ]
    tallies = gather("Counting HOIs", parts)
    hois, labelled, spans = (
        {size: np.sum([part[size][field] for part in tallies], axis=0) for size in measuring.sizes}
        for field in range(3)
    )
    storage.write_csv(f"{root}/tables/power_laws.csv", power_law_table(spans))
    storage.write_csv(f"{root}/tables/span_persistence.csv", frequency_table(spans))
    return Outcome(
        counts={"hois": hois, "labelled_hois": labelled},
        summary=[
            f"Size {size}: {hois[size]:,} HOIs, {labelled[size]:,} labelled"
            for size in measuring.sizes
        ],
        notices=_notices(timeline.units, measuring),
    )


def count_hois(
    events: Events, share: Share, measuring: Measuring, units: int, table: str, index: int
) -> dict[int, tuple[int, int, Array]]:
    """Write one part for each size. Return its HOIs, how many are labelled, and how many have
    each `span_persistence`."""
    labelled = dict.fromkeys(measuring.sizes, 0)
    spans = {size: np.zeros(measuring.span + 1, np.int64) for size in measuring.sizes}

    def tallied() -> Iterator[tuple[str, pa.Table]]:
        for size, rows in walk_hois(events, share, measuring, units):
            labelled[size] += len(rows) - rows["persistence"].null_count
            spans[size] += count_spans(rows, measuring.span)
            yield str(size), rows

    schemas = {str(size): hois_schema(size) for size in measuring.sizes}
    hois = parquet.write_parts(table, index, schemas, tallied())
    return {size: (hois[str(size)], labelled[size], spans[size]) for size in measuring.sizes}


def _notices(units: int, measuring: Measuring) -> list[str]:
    notices = []
    if units < measuring.units_to_label:
        notices.append(
            f"No HOI is labelled, so persistence is null: that takes {measuring.units_to_label} "
            f"units (1 + --observe + --horizon), and the data have {units}."
        )
    if units < measuring.span:
        notices.append(
            f"span_persistence is null and there is no power law: that takes {measuring.span} "
            f"units (--span), and the data have {units}."
        )
    return notices
