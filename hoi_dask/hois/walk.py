"""Finding the HOIs of one partition, without ever listing the subsets of its events.

All occurrences of a HOI lie among the events of its smallest node, its *anchor*. A depth-first walk
starts from each anchor and sorts what follows it in those events by the next member. Each run of
equal members is then one HOI, with its occurrences in order of time.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bayes_this.jit import kernel
from hoi_dask.arrays import Array, sort_range
from hoi_dask.columns import hois_schema
from hoi_dask.events.batch import Events
from hoi_dask.options import Measuring

ROW_GROUP = 250_000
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
    stops = events.offsets[1:].astype(np.int32).repeat(lengths)
    anchors = np.flatnonzero((events.members >= share.low) & (events.members < share.high))
    entries = np.empty((largest + 1) * len(stops), np.int64)  # only what is touched takes memory
    entries[: len(anchors)] = np.sort(events.members[anchors].astype(np.int64) << 32 | anchors)
    levels = np.zeros((largest, 3), np.int64)
    levels[0, 1] = len(anchors)

    wanted = np.isin(np.arange(largest + 1), measuring.sizes)
    rows = np.empty((largest + 1, 2, largest + 5, ROW_GROUP), np.int32)
    filled = np.zeros((largest + 1, 2), np.int64)
    timing = (measuring.observe, measuring.horizon, measuring.span, units)
    times, depth = events.times.repeat(lengths), 0
    while depth >= 0:
        depth = _walk(
            events.members, stops, times, entries, levels, depth,
            wanted, measuring.sizes[0], share.slice, share.slices, timing, rows, filled,
        )  # fmt: skip
        for size, labelled in np.argwhere(filled >= (ROW_GROUP if depth >= 0 else 1)).tolist():
            found = rows[size, labelled, : size + 5, : filled[size, labelled]]
            yield size, _as_table(found.copy(), size)
            filled[size, labelled] = 0


def _as_table(columns: Array, size: int) -> pa.Table:
    def nullable(values: Array) -> pa.Array:
        known = pa.py_buffer(np.packbits(values >= 0, bitorder="little"))
        return pa.Array.from_buffers(pa.int32(), len(values), [known, pa.py_buffer(values)])

    return pa.table([*columns[:-2], *map(nullable, columns[-2:])], schema=hois_schema(size))


@kernel
def _walk(
    members: Array,
    stops: Array,
    times: Array,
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
) -> int:
    """Walk until a batch of `rows` is full, and return the depth to go on from, or -1 at the end.

    members, stops, times: for each position, its node, and where its event ends and its unit.
    entries: a stack with one sorted level for each depth.
    levels: (depth, 3), each level's next entry, its end, and the member being visited.
    rows: (size, labelled, column, row), with -1 for null.
    """
    observe, horizon, span, units = timing
    spare = entries[len(entries) - len(members) :]
    while depth >= 0:
        start, end = levels[depth, 0], levels[depth, 1]
        if start == end:
            depth -= 1
            continue
        member, size = entries[start] >> 32, depth + 1
        first = last = times[entries[start] & POSITION]
        total, in_span, in_horizon, stop = 1, 1, 0, start + 1
        while stop < end and entries[stop] >> 32 == member:
            unit = times[entries[stop] & POSITION]
            new = unit != last
            total += new
            in_span += new & (unit - first < span)
            in_horizon += new & (unit - first > observe) & (unit - first <= observe + horizon)
            last, stop = unit, stop + 1
        levels[depth, 0], levels[depth, 2] = stop, member

        if size < len(levels):
            top, still_needed = end, max(smallest - size - 1, 0)
            for entry in range(start, stop):
                position = entries[entry] & POSITION
                for later in range(position + 1, stops[position] - still_needed):
                    entries[top] = np.int64(members[later]) << 32 | later
                    top += (
                        slices == 1 or size > 1 or (member + members[later]) % slices == own_slice
                    )
            if top > end:
                if stop - start > 1:
                    sort_range(entries, end, top, spare)
                depth += 1
                levels[depth, 0], levels[depth, 1] = end, top

        if wanted[size]:
            labelled = np.int64(first + observe + horizon < units)
            row = filled[size, labelled]
            for place in range(size):
                rows[size, labelled, place, row] = levels[place, 2]
            rows[size, labelled, size, row] = first
            rows[size, labelled, size + 1, row] = last
            rows[size, labelled, size + 2, row] = total
            rows[size, labelled, size + 3, row] = in_span if first + span <= units else -1
            rows[size, labelled, size + 4, row] = in_horizon if labelled else -1
            filled[size, labelled] = row + 1
            if row + 1 == rows.shape[3]:
                break
    return depth
