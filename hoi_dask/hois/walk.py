"""Finding the HOIs of one partition, without ever listing the subsets of its events.

All occurrences of a HOI lie among the events of its smallest node, its *anchor*. A depth-first walk
starts from each anchor and sorts what follows it in those events by the next member. Each run of
equal members is then one HOI, with its occurrences in order of time.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bayes_this.jit import kernel
from hoi_dask.arrays import Array, at, sort_range
from hoi_dask.columns import hois_schema
from hoi_dask.events.batch import Events
from hoi_dask.options import Measuring

ROW_GROUP = 100_000
MEMBER, UNIT, STOP = range(3)
POSITION = 0xFFFFFFFF  # an entry is its member << 32 | its position among the events' members


class Share(NamedTuple):
    """The HOIs with an anchor from `low` up to `high`. Where those are too many for one task, only
    the ones whose two smallest nodes add up to `slice`, modulo `slices`."""

    low: int
    high: int
    slice: int = 0
    slices: int = 1


def walk_hois(
    events: Events, share: Share, measuring: Measuring, units: int
) -> Iterator[tuple[int, pa.Table]]:
    """Yield (size, rows of that size's table). A batch is either all labelled or all unlabelled,
    so that readers can skip whole row groups. `events` are in order of unit."""
    largest, lengths = measuring.sizes[-1], events.sizes
    seats = np.empty((len(events.members), 3), np.int32)
    entries = np.empty((largest + 1) * len(seats), np.int64)  # only what is touched takes memory
    anchors = _seat(*events[1:], share.low, share.high, seats, entries)
    entries[:anchors].sort()
    levels = np.zeros((largest, 3), np.int64)
    levels[0, 1] = anchors

    wanted = np.isin(np.arange(largest + 1), measuring.sizes)
    rows = np.empty((2 * largest + 2, ROW_GROUP + lengths.max(initial=0), largest + 5), np.int32)
    filled = np.zeros(len(rows), np.int64)
    timing, depth = (measuring.observe, measuring.horizon, measuring.span, units), 0
    while depth >= 0:
        depth = _walk(
            seats, entries, levels, depth, wanted, measuring.sizes[0], share.slice, share.slices,
            timing, rows, filled, ROW_GROUP,
        )  # fmt: skip
        for batch in np.flatnonzero(filled >= (ROW_GROUP if depth >= 0 else 1)).tolist():
            size = batch // 2
            yield size, _as_table(rows[batch, : filled[batch], : size + 5].T.copy(), size)
            filled[batch] = 0


def _as_table(columns: Array, size: int) -> pa.Table:
    def nullable(values: Array) -> pa.Array:
        known = pa.py_buffer(np.packbits(values >= 0, bitorder="little"))
        return pa.Array.from_buffers(pa.int32(), len(values), [known, pa.py_buffer(values)])

    return pa.table([*columns[:-2], *map(nullable, columns[-2:])], schema=hois_schema(size))


@kernel
def _seat(
    times: Array, offsets: Array, members: Array, low: int, high: int, seats: Array, entries: Array
) -> int:
    """Fill `seats`, list the anchors in `entries`, and count those."""
    anchors = 0
    for event in range(len(times)):
        for position in range(offsets[event], offsets[event + 1]):
            member = members[position]
            seats[position, MEMBER], seats[position, UNIT] = member, times[event]
            seats[position, STOP] = offsets[event + 1]
            entries[anchors] = np.int64(member) << 32 | position
            anchors += (low <= member) & (member < high)
    return anchors


@kernel
def _walk(
    seats: Array,
    entries: Array,
    levels: Array,
    depth: int,
    wanted: Array,
    smallest: int,
    own_slice: int,
    slices: int,
    timing: tuple[int, int, int, int],
    rows: Array,
    filled: Array,
    full: int,
) -> int:
    """Walk until a batch of `rows` is full, and return the depth to go on from, or -1 at the end.

    seats: for each position, its member, its event's unit, and where that event stops.
    entries: a stack with one sorted level for each depth.
    levels: (depth, 3), each level's next entry, its end, and the member being visited.
    rows: (2 * size + labelled, row, column), with -1 for null.
    """
    observe, horizon, span, units = timing
    spare, largest, paused = entries[len(entries) - len(seats) :], len(levels), False

    def add_rows(size: int, start: int, stop: int, counts: tuple[Any, ...]) -> bool:
        """The members being visited, with each seat from `start` to `stop` as the last."""
        batch = at(2 * size + (counts[4] >= 0))
        for seat in range(start, stop):
            row = at(filled[batch] + seat - start)
            for place in range(size - 1):
                rows[batch, row, place] = levels[place, 2]
            rows[batch, row, at(size - 1)] = seats[at(seat), MEMBER]
            for column in range(5):
                rows[batch, row, at(size + column)] = counts[column]
        filled[batch] += stop - start
        return bool(filled[batch] >= full)

    while depth >= 0 and not paused:
        start, end = levels[at(depth), 0], levels[at(depth), 1]
        if start == end:
            depth -= 1
            continue
        member, size, seat = entries[at(start)] >> 32, depth + 1, entries[at(start)] & POSITION
        first = last = seats[seat, UNIT]
        total, in_span, in_horizon, stop = 1, 1, 0, start + 1
        while stop < end and entries[at(stop)] >> 32 == member:
            unit = seats[entries[at(stop)] & POSITION, UNIT]
            new = unit != last
            total += new
            in_span += new & (unit - first < span)
            in_horizon += new & (unit - first > observe) & (unit - first <= observe + horizon)
            last, stop = unit, stop + 1
        levels[at(depth), 0], levels[at(depth), 2] = stop, member
        counts = (
            np.int64(first),
            np.int64(last),
            total,
            in_span if first + span <= units else -1,
            in_horizon if first + observe + horizon < units else -1,
        )
        if wanted[at(size)]:
            paused = add_rows(size, seat, seat + 1, counts)

        if size == largest - 1 and stop - start == 1 and (size > 1 or slices == 1):
            # The usual case: in one event alone, every larger HOI has the same counts.
            paused |= add_rows(largest, seat + 1, seats[seat, STOP], counts)
        elif size < largest:
            top, still_needed = end, max(smallest - size - 1, 0)
            for entry in range(start, stop):
                seat = entries[at(entry)] & POSITION
                for later in range(seat + 1, seats[seat, STOP] - still_needed):
                    other = np.int64(seats[at(later), MEMBER])
                    entries[at(top)] = other << 32 | later
                    top += slices == 1 or size > 1 or (member + other) % slices == own_slice
            if top > end:
                if stop - start > 1:
                    sort_range(entries, end, top, spare)
                depth += 1
                levels[at(depth), 0], levels[at(depth), 1] = end, top
    return depth
