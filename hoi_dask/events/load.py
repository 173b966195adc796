"""The graph that reads any source into a Dask frame of `event`, `node` and `unit`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dask.delayed import Delayed, delayed

from bayes_this import InputError
from hoi_dask.arrays import Array, distinct
from hoi_dask.events.batch import NO_EVENTS, Events
from hoi_dask.events.block import Block
from hoi_dask.events.ids import TEXT, Vocabulary, list_nodes
from hoi_dask.events.regroup import (
    Survey,
    TwoTimes,
    explain_two_times,
    regroup,
    spread_sample,
    survey_block,
)
from hoi_dask.events.source import Source
from hoi_dask.events.times import Clock, common_clock, parse_bound, refuse_packed_dates
from hoi_dask.events.units import Units, divide_time
from hoi_dask.options import Reading
from hoi_dask.runtime.tasks import gather, hold


@dataclass(frozen=True)
class Loaded:
    """Input that has been read and checked, and is held by the workers."""

    frame: dd.DataFrame
    labels: Delayed  # an Arrow table of node, label and perhaps name
    nodes: int
    events_read: int  # neither empty nor outside the period, but perhaps too large
    units: Units
    clock: Clock
    held: object


def load_events(source: Source, reading: Reading, scratch: str) -> Loaded:
    """Read in two passes: one for what the times are, one for their range and for the nodes."""
    blocks, names, surveys, clock, _held_blocks = _read_blocks(source, reading, scratch)
    since, until = (
        None if value is None or not blocks else parse_bound(option, value, clock, reading)
        for option, value in (("--since", reading.since), ("--until", reading.until))
    )
    if since is not None and until is not None and since >= until:
        raise InputError(f"--since {reading.since} is not before --until {reading.until}.")
    parts = regroup(blocks, surveys, (since, until)) if blocks else [delayed(_nothing)()]
    vocabulary = delayed(list_nodes)(
        [delayed(find_nodes)(part) for part in parts], [delayed(_node_text)(b) for b in blocks]
    )
    held = hold([vocabulary, *parts])
    try:
        nodes, *summaries = gather(
            "Listing nodes", [delayed(_count)(vocabulary), *map(delayed(survey_times), parts)]
        )
    except TwoTimes as clash:
        raise explain_two_times(clash, blocks) from None

    sample = distinct(np.concatenate([times for times, _ in summaries if len(times)] or [[]]))
    if clock.kind == "number" and not reading.time_format:
        refuse_packed_dates(sample)
    units = divide_time(sample, clock, reading)
    frame = dd.from_delayed(
        [delayed(assign_units)(part, vocabulary, units, reading.max_edge_size) for part in parts],
        meta=NO_EVENTS.to_frame(),
        prefix="events",
        verify_meta=False,
    )
    labels = delayed(label_nodes)(vocabulary, list(names))
    return Loaded(frame, labels, nodes, sum(count for _, count in summaries), units, clock, held)


def _read_blocks(
    source: Source, reading: Reading, scratch: str
) -> tuple[list[Delayed], Sequence[Delayed], list[Survey], Clock, object]:
    """The blocks with events, the tables of names, the blocks' surveys, clock and hold."""
    blocks, names = source.read(reading, scratch)
    held = hold([*blocks, *names])
    surveys: list[Survey] = gather("Reading events", list(map(delayed(survey_block), blocks)))
    blocks = [block for block, survey in zip(blocks, surveys, strict=True) if survey.events]
    surveys = [survey for survey in surveys if survey.events]
    clock = common_clock(survey.clock for survey in surveys)
    if any(len(survey.clock.patterns) > 1 for survey in surveys):
        # Some block alone couldn't tell days from months, but all together can.
        return _read_blocks(source, replace(reading, time_format=min(clock.patterns)), scratch)
    return blocks, names, surveys, clock, held


def _nothing() -> Events:
    return NO_EVENTS._replace(members=np.empty(0, np.int64))


def _node_text(block: Block) -> pa.Array:
    return block.node_text


def _count(vocabulary: Vocabulary) -> int:
    return len(vocabulary.keys)


def find_nodes(events: Events) -> Array:
    return distinct(events.members)


def survey_times(events: Events) -> tuple[Array, int]:
    """A sample of the times, and the number of events that have members."""
    return spread_sample(events.times), int(np.count_nonzero(events.sizes))


def assign_units(events: Events, nodes: Vocabulary, units: Units, max_size: int) -> pd.DataFrame:
    coded = events._replace(times=units.of(events.times), members=nodes.codes_of(events.members))
    coded = coded.tidied()
    return coded.where(coded.sizes <= max_size).by_unit().to_frame()


def label_nodes(nodes: Vocabulary, names: Sequence[pa.Table]) -> pa.Table:
    labels = nodes.labels()
    table = pa.table({"node": np.arange(len(labels), dtype=np.int32), "label": labels})
    if not any(map(len, names)):
        return table
    named = pa.concat_tables(names)
    rows = pc.index_in(labels, named["label"].combine_chunks())
    return table.append_column("name", named["name"].take(rows).cast(TEXT))
