"""The `events` stage: the input as it was read, the nodes' labels and the time units."""

from dataclasses import asdict

import numpy as np
import pandas as pd
from dask.delayed import delayed

from hoi_dask.arrays import Array, run_starts
from hoi_dask.events.load import load_events
from hoi_dask.events.source import Source
from hoi_dask.events.timeline import Timeline
from hoi_dask.events.units import find_gaps, unit_table
from hoi_dask.options import Reading
from hoi_dask.phrases import counted
from hoi_dask.runtime import parquet, storage
from hoi_dask.runtime.folder import Folder, Outcome, Stage
from hoi_dask.runtime.tasks import gather

OUTPUTS = ("events", "labels.parquet", "tables/units.csv")


def events_stage(folder: Folder, source: Source, reading: Reading) -> Stage:
    settings = {"input": source.describe(), **asdict(reading)}
    return folder.stage(
        "events", lambda root: _build(root, source, reading), outputs=OUTPUTS, settings=settings
    )


def open_timeline(events: Stage) -> Timeline:
    frame = parquet.read_frame(events.path("events"))
    return Timeline(frame, events.counts["nodes"], events.counts["units"])


def _build(root: str, source: Source, reading: Reading) -> Outcome:
    loaded = load_events(source, reading, f"{root}/scratch")
    n_units = len(loaded.units.starts)
    writes = [
        delayed(write_events)(partition, parquet.part_path(f"{root}/events", index), n_units)
        for index, partition in enumerate(loaded.frame.to_delayed())
    ]
    labels = delayed(parquet.write)(f"{root}/labels.parquet", loaded.labels)
    per_unit = np.sum(gather("Writing events", [labels, *writes])[1:], axis=0)
    table = unit_table(loaded.units, per_unit, loaded.clock, reading)
    storage.write_csv(f"{root}/tables/units.csv", table)
    storage.remove(f"{root}/scratch")

    kept, gaps = int(per_unit.sum()), find_gaps(per_unit)
    dropped = loaded.events_read - kept
    length = "equal bins" if reading.bins else f"units of {loaded.units.name}"
    chosen = "" if reading.unit or reading.bins else " (set --unit or --bins to change that)"
    return Outcome(
        counts={
            "events": kept,
            "dropped_events": dropped,
            "nodes": loaded.nodes,
            "units": n_units,
            "unit": loaded.units.name,
            "gaps": [[gap.start, gap.stop - 1] for gap in gaps],
        },
        summary=[
            f"{kept:,} events among {loaded.nodes:,} nodes, in {n_units:,} {length}{chosen}"
            if n_units
            else "No events"
        ],
        notices=_notices(dropped, gaps, reading),
    )


def write_events(partition: pd.DataFrame, url: str, units: int) -> Array:
    """Write one part, and count its events in each unit."""
    parquet.write(url, partition)
    starts = run_starts(partition["event"].to_numpy())
    return np.bincount(partition["unit"].to_numpy()[starts], minlength=units)


def _notices(dropped: int, gaps: list[range], reading: Reading) -> list[str]:
    notices = []
    if dropped:
        notices.append(
            f"Dropped {counted(dropped, 'event')} of more than "
            f"{reading.max_edge_size} nodes (--max-edge-size)."
        )
    if gaps:
        listed = ", ".join(f"{gap.start}-{gap.stop - 1}" for gap in gaps[:5])
        more = f" and in {len(gaps) - 5:,} more stretches" if len(gaps) > 5 else ""
        notices.append(
            f"There are no events in units {listed}{more}. If nothing was recorded then, groups "
            "seem to dissolve there."
        )
    return notices
