"""What every reader ends in: rows of a table, checked and turned into a block of events."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_this import InputError
from hoi_dask.arrays import Array, offsets_of
from hoi_dask.events.batch import Events
from hoi_dask.events.ids import TEXT, as_ids, as_text, keys_of, text_among
from hoi_dask.events.members import Place, split_members
from hoi_dask.events.times import BadTime, Clock, parse_times
from hoi_dask.options import Reading

BLOCK_ROWS = 1_500_000
TIME_NAMES = ("time", "timestamp", "date", "datetime", "year")


class Block(NamedTuple):
    """Events as they were read, with the text behind their keys.

    `event_text` is None if the input has no event ids, and its events are just numbered. Otherwise
    more rows of an event may follow, in this block or another.
    """

    events: Events
    clock: Clock
    node_text: pa.Array
    event_text: pa.Array | None


@dataclass(frozen=True)
class Layout:
    """Which columns of a table we read. With no `event` column, `nodes` lists the members."""

    event: str | None
    nodes: str
    time: str

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for name in (self.event, self.nodes, self.time) if name))


def match_name(wanted: Sequence[str], names: Sequence[str]) -> str | None:
    """The first of `wanted` among `names`, whatever its letter case and the spaces around it."""
    for name in wanted:
        alike = [found for found in names if found.strip().casefold() == name.strip().casefold()]
        if len(alike) == 1 or alike.count(name) == 1:
            return name if name in alike else alike[0]
        if alike:
            raise InputError(f"More than one column is named {name}: {alike}. Rename one.")
    return None


def time_names(reading: Reading) -> Sequence[str]:
    return [reading.time_column] if reading.time_column else TIME_NAMES


def find_layout(names: Sequence[str], reading: Reading) -> Layout | str:
    """The layout of a table with these columns, or else a description of what it lacks."""
    event = match_name([reading.event_column], names)
    node = match_name([reading.node_column], names)
    members = match_name([reading.members_column], names)
    time = match_name(time_names(reading), names)
    if members and not (event and node and reading.members_column == Reading.members_column):
        event, node = None, members
    elif not node:
        return (
            f"no column {reading.node_column} (--node-column, for one row per member) or "
            f"{reading.members_column} (--members-column, for one row per event)"
        )
    elif not event:
        return f"no column {reading.event_column} (--event-column)"
    return (
        Layout(event, node, time) if time else f"no column {time_names(reading)[0]} (--time-column)"
    )


def require_layout(names: Sequence[str], reading: Reading, source: str) -> Layout:
    layout = find_layout(names, reading)
    if isinstance(layout, str):
        raise lacking_columns(source, layout, names)
    return layout


def lacking_columns(source: str, lack: str, names: Sequence[str]) -> InputError:
    return InputError(f"{source} has {lack}. Its columns are: {', '.join(names)[:300]}.")


def block_from_table(table: pa.Table, layout: Layout, reading: Reading, place: Place) -> Block:
    """Read either kind of table. Rows that are wholly empty are skipped."""
    try:
        times = _cells(table[layout.time].combine_chunks())
        nodes = table[layout.nodes].combine_chunks()
        if layout.event is None:
            return _from_member_lists(nodes, times, reading, place)
        events = as_ids(table[layout.event].combine_chunks())
        return _from_long_rows(events, as_ids(nodes), times, reading, place)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        kinds = ", ".join(f"{name} ({table[name].type})" for name in layout.columns)
        raise InputError(f"Can't read ids and times from the columns {kinds}: {error}") from None


def _cells(times: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(times.type):
        times = times.dictionary_decode()
    numeric = pa.types.is_integer(times.type) or pa.types.is_floating(times.type)
    return times if numeric or pa.types.is_temporal(times.type) else as_text(times)


def _from_long_rows(
    events: pa.Array, nodes: pa.Array, times: pa.Array, reading: Reading, place: Place
) -> Block:
    if events.null_count or nodes.null_count or times.null_count:
        cells = {"event": events, "node": nodes, "time": times}
        present = {name: np.array(column.is_valid()) for name, column in cells.items()}
        rows, place = _filled_rows(np.any(list(present.values()), axis=0), present, place)
        events, nodes, times = events.take(rows), nodes.take(rows), times.take(rows)

    # An event's rows are usually adjacent, and then its id and time are read only once.
    changed = pc.or_(pc.not_equal(events[1:], events[:-1]), pc.not_equal(times[1:], times[:-1]))
    starts = np.flatnonzero(np.r_[True, np.array(changed, bool)][: len(events)])
    sizes = np.diff(starts, append=len(events))
    block = make_block(sizes, nodes, times.take(starts), reading, lambda run: place(starts[run]))
    events = events.take(starts)
    keys = keys_of(events)
    return block._replace(
        events=block.events._replace(ids=keys), event_text=text_among(events, keys)
    )


def _from_member_lists(lists: pa.Array, times: pa.Array, reading: Reading, place: Place) -> Block:
    if not pa.types.is_nested(lists.type):
        lists = split_members(as_text(lists), reading.member_separator, place)
    nodes, owners = as_ids(lists.flatten()), np.array(pc.list_parent_indices(lists))
    if nodes.null_count:
        nodes, owners = nodes.drop_null(), owners[np.array(nodes.is_valid())]
    sizes = np.bincount(owners, minlength=len(lists))
    timed = np.array(times.is_valid())
    rows, place = _filled_rows(timed | (sizes > 0), {"time": timed}, place)
    return make_block(sizes[rows], nodes, times.take(rows), reading, place)


def _filled_rows(filled: Array, required: dict[str, Array], place: Place) -> tuple[Array, Place]:
    for name, present in required.items():
        if (lacking := filled & ~present).any():
            raise InputError(f"There is no {name} in {place(int(lacking.argmax()))}.")
    rows = np.flatnonzero(filled)
    return rows, lambda row: place(rows[row])


def make_block(
    sizes: Array, nodes: pa.Array, times: pa.Array, reading: Reading, place: Place
) -> Block:
    """Numbered events of these sizes and times, whose members are `nodes` in order."""
    try:
        parsed, clock = parse_times(times, reading)
    except BadTime as bad:
        value = str(times[bad.row])[:80]
        raise InputError(f"The time {value!r} in {place(bad.row)} {bad.problem}.") from None
    keys = keys_of(nodes)
    events = Events(np.arange(len(sizes)), parsed, offsets_of(sizes), keys)
    return Block(events, clock, pc.unique(text_among(nodes, keys)).cast(TEXT), None)
