"""A batch of events as flat arrays: the form in which kernels see them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_this.jit import kernel
from hoi_dask.arrays import Array, at, offsets_of, run_starts, sort_range, stable_order
from hoi_dask.prefetch import AHEAD, ahead, prefetch


class Events(NamedTuple):
    """Event i has the members `members[offsets[i]:offsets[i + 1]]`.

    While reading, `times` are the input's and members are keys. From then on, `times` are units
    and an event's members are distinct node codes in ascending order.
    """

    ids: Array
    times: Array
    offsets: Array
    members: Array

    @property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Events":
        """From a partition of the events table, in which an event's rows are adjacent."""
        ids = frame["event"].to_numpy()
        starts = run_starts(ids)
        members = frame["node"].to_numpy(copy=True)
        return cls(ids[starts], frame["unit"].to_numpy()[starts], np.r_[starts, len(ids)], members)

    def to_frame(self) -> pd.DataFrame:
        sizes = self.sizes
        columns = {
            "event": self.ids.repeat(sizes),
            "node": self.members,
            "unit": self.times.repeat(sizes),
        }
        return pd.DataFrame(columns, copy=False)

    @classmethod
    def concat(cls, batches: Sequence["Events"]) -> "Events":
        batches = [batch for batch in batches if len(batch.ids)] or batches[:1]
        if len(batches) == 1:
            return batches[0]
        return cls(
            np.concatenate([batch.ids for batch in batches]),
            np.concatenate([batch.times for batch in batches]),
            offsets_of(np.concatenate([batch.sizes for batch in batches])),
            np.concatenate([batch.members for batch in batches]),
        )

    def slice(self, start: int, stop: int) -> "Events":
        offsets = self.offsets[start : stop + 1]
        members = self.members[offsets[0] : offsets[-1]]
        return Events(self.ids[start:stop], self.times[start:stop], offsets - offsets[0], members)

    def take(self, rows: Array, starts: Array | None = None) -> "Events":
        """The events at `rows`, optionally only from the member positions `starts` on."""
        starts = self.offsets[rows] if starts is None else starts
        offsets = offsets_of(self.offsets[1:][rows] - starts)
        members = np.empty(offsets[-1], self.members.dtype)
        _copy_runs(self.members, starts, offsets, members)
        return Events(self.ids[rows], self.times[rows], offsets, members)

    def where(self, keep: Array) -> "Events":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def by_unit(self) -> "Events":
        ordered = (self.times[1:] >= self.times[:-1]).all()
        return self if ordered else self.take(stable_order(self.times))

    def during(self, units: range) -> "Events":
        """The events in `units`, of a batch that is ordered by unit."""
        bounds = np.array([units.start, units.stop], self.times.dtype)
        return self.slice(*self.times.searchsorted(bounds))

    def tidied(self) -> "Events":
        """With each event's members sorted, and each only once."""
        members, offsets = self.members.astype(np.int64), self.offsets.copy()
        _sort_members(offsets, members, np.empty(self.sizes.max(initial=0), np.int64))
        return self._replace(offsets=offsets, members=members[: offsets[-1]].astype(np.int32))

    def copies(self) -> Array:
        """For the first of all events with equal members and time, their number; otherwise 0."""
        copies = np.zeros(len(self.ids), np.int32)
        slots = np.full(2 << len(self.ids).bit_length(), -1, np.int32)
        _count_copies(
            self.times, self.offsets, self.members, slots, np.empty_like(self.ids), copies
        )
        return copies


NO_EVENTS = Events(
    np.empty(0, np.int64), np.empty(0, np.int32), np.zeros(1, np.int64), np.empty(0, np.int32)
)


@kernel
def _copy_runs(source: Array, starts: Array, offsets: Array, target: Array) -> None:
    for run in range(len(starts)):
        shift = starts[run] - offsets[run]
        for position in range(offsets[run], offsets[run + 1]):
            target[at(position)] = source[at(position + shift)]


@kernel
def _sort_members(offsets: Array, members: Array, spare: Array) -> None:
    start = kept = 0
    for event in range(len(offsets) - 1):
        stop, previous = offsets[event + 1], -1
        sort_range(members, start, stop, spare)
        for position in range(start, stop):
            member = members[position]
            members[kept] = member
            kept += member != previous
            previous = member
        start, offsets[event + 1] = stop, kept


@kernel
def _count_copies(
    times: Array, offsets: Array, members: Array, slots: Array, firsts: Array, copies: Array
) -> None:
    """`slots` is an empty hash table whose size is a power of two. `firsts` is scratch."""
    mask = len(slots) - 1
    for event in range(len(times)):
        start, size = offsets[event], offsets[event + 1] - offsets[event]
        mixed = np.int64(times[event])
        for position in range(start, start + size):
            mixed = (mixed ^ mixed >> 29) * 0x5851F42D4C957F2D + members[at(position)]
        firsts[event] = mixed * 0x5851F42D4C957F2D >> 32 & mask
    for event in range(len(times)):
        prefetch(slots, ahead(firsts, event, 2 * AHEAD))
        start, size, slot = offsets[event], offsets[event + 1] - offsets[event], firsts[event]
        while slots[slot] >= 0:
            other = slots[slot]
            same = times[other] == times[event] and offsets[other + 1] - offsets[other] == size
            for step in range(size):
                same = same and members[at(offsets[other] + step)] == members[at(start + step)]
            if same:
                break
            slot = slot + 1 & mask
        if slots[slot] < 0:
            slots[slot] = event
        copies[slots[slot]] += 1
