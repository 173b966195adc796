"""All events, indexed so that the past and future of any node, pair or HOI are quick to find."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bayes_this.jit import kernel
from hoi_dask.arrays import Array, distinct, offsets_of, run_starts, sort_range
from hoi_dask.events.batch import Events


class History(NamedTuple):
    """Equal events of one unit are stored once, with their number of `copies`.

    Pairs are numbered in order. Node n is the smaller one of those from `pair_offsets[n]` on, and
    `partners` has the larger. The sparse matrices count events, and their rows are sorted.
    """

    events: Events
    copies: Array
    volume: Array  # events in each unit
    pair_offsets: Array
    partners: Array
    pair_events: csr_array
    pair_units: csr_array
    node_units: csr_array

    @property
    def nodes(self) -> int:
        return len(self.pair_offsets) - 1

    def during(self, units: range) -> Events:
        """The events in `units`, repeats included."""
        start, stop = self.events.times.searchsorted(np.array([units.start, units.stop], np.int32))
        rows = np.arange(start, stop)
        return self.events.take(rows.repeat(self.copies[rows]))

    def trace(self, groups: Array) -> tuple[Array, csr_array]:
        """For HOIs (size, HOIs): the numbers of their pairs (pairs, HOIs), and their events in each
        unit (HOIs, units)."""
        groups = np.ascontiguousarray(groups)
        ends = list(combinations(groups, 2))
        pairs = np.empty((len(ends), groups.shape[1]), np.int32)
        for (smaller, larger), found in zip(ends, pairs, strict=True):
            _find_pairs(self.pair_offsets, self.partners, smaller, larger, found)
        if len(groups) == 2:
            return pairs, self.pair_units[pairs[0]]

        starts = self.pair_events.indptr
        rarest = np.choose((starts[pairs + 1] - starts[pairs]).argmin(axis=0), pairs)
        room = (self.pair_units.indptr[rarest + 1] - self.pair_units.indptr[rarest]).sum()
        offsets = np.zeros(len(rarest) + 1, np.int32)
        units, counts = np.empty(room, np.int32), np.zeros(room, np.float32)
        _count_by_unit(
            *self.events[1:], self.copies, starts, self.pair_events.indices,
            groups, rarest, offsets, units, counts,
        )  # fmt: skip
        return pairs, csr_array((counts, units, offsets), (len(rarest), len(self.volume)))


def index_history(events: Events, nodes: int, units: int) -> History:
    """`events` are in order of unit."""
    volume, copies = np.bincount(events.times, minlength=units), events.copies()
    events, copies = events.where(copies > 0), copies[copies > 0]
    count = len(copies)
    event_units = csr_array(
        (copies.astype(np.float32), events.times, np.arange(count + 1, dtype=np.int32)),
        (count, units),
    )
    node_events = _incidence(events.members, events.offsets, nodes).T.tocsr()

    followers = events.offsets[1:].repeat(events.sizes) - np.arange(len(events.members)) - 1
    starts = offsets_of(np.bincount(events.members, followers, nodes).astype(np.int64))
    entries = np.empty(starts[-1], np.int64)
    _list_pairs(events.offsets, events.members, starts[:-1].copy(), entries)
    partners = (entries >> 32).astype(np.int32)
    firsts = distinct(np.concatenate([run_starts(partners), starts]))
    pair_events = _incidence(entries.astype(np.int32), firsts, count)
    return History(
        events,
        copies,
        volume,
        firsts.searchsorted(starts),
        partners[firsts[:-1]],
        pair_events,
        (pair_events @ event_units).sorted_indices(),
        (node_events @ event_units).sorted_indices(),
    )


def _incidence(items: Array, offsets: Array, columns: int) -> csr_array:
    ones = np.ones(len(items), np.int8)
    return csr_array((ones, items, offsets.astype(np.int32)), (len(offsets) - 1, columns))


@kernel
def _list_pairs(offsets: Array, members: Array, cursors: Array, entries: Array) -> None:
    """For each node, its sorted entries: a larger node << 32 | an event that holds both."""
    for event in range(len(offsets) - 1):
        for position in range(offsets[event], offsets[event + 1]):
            node = members[position]
            for later in range(position + 1, offsets[event + 1]):
                entries[cursors[node]] = np.int64(members[later]) << 32 | event
                cursors[node] += 1
    spare, start = np.empty_like(entries), 0
    for stop in cursors:
        sort_range(entries, start, stop, spare)
        start = stop


@kernel
def _find_pairs(
    offsets: Array, partners: Array, smaller: Array, larger: Array, found: Array
) -> None:
    for row in range(len(found)):
        low, high = offsets[smaller[row]], offsets[smaller[row] + 1] - 1
        while low < high:
            middle = (low + high) >> 1
            if partners[middle] < larger[row]:
                low = middle + 1
            else:
                high = middle
        found[row] = low


@kernel
def _count_by_unit(
    times: Array,
    offsets: Array,
    members: Array,
    copies: Array,
    pair_starts: Array,
    pair_events: Array,
    groups: Array,
    rarest: Array,
    row_offsets: Array,
    units: Array,
    counts: Array,
) -> None:
    """Fill a sparse matrix with those events of each HOI's `rarest` pair that hold all of it."""
    size, filled = len(groups), 0
    for row, pair in enumerate(rarest):
        for entry in range(pair_starts[pair], pair_starts[pair + 1]):
            event, matched = pair_events[entry], 0
            for position in range(offsets[event], offsets[event + 1]):
                if members[position] >= groups[matched, row]:
                    if members[position] > groups[matched, row]:
                        break
                    matched += 1
                    if matched == size:
                        break
            if matched == size:
                if filled == row_offsets[row] or units[filled - 1] != times[event]:
                    units[filled] = times[event]
                    filled += 1
                counts[filled - 1] += copies[event]
        row_offsets[row + 1] = filled
