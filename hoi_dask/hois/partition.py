"""Sharing out the HOIs by their smallest node, and sending each share the events it needs."""

from itertools import pairwise
from math import ceil

import numpy as np
from dask.delayed import Delayed, delayed

from bayes_this.jit import kernel
from hoi_dask.arrays import Array, balanced_cuts, stable_order
from hoi_dask.events.batch import Events
from hoi_dask.events.timeline import (
    Timeline,
    Volume,
    collect_events,
    measure_volume,
    require_feasible,
    subset_counts,
    task_budget,
)
from hoi_dask.hois.walk import Share
from hoi_dask.runtime.tasks import exchange, gather

PART_SUBSETS = 4_000_000
BIN_BITS = 14  # work is estimated for 2**14 bins of consecutive nodes


def share_out(timeline: Timeline, sizes: tuple[int, ...]) -> list[tuple[Share, Delayed]]:
    """Shares of about equal work, each with its delayed `Events`. They depend on the data alone."""
    shift = max(timeline.nodes.bit_length() - BIN_BITS, 0)
    estimates = [
        delayed(estimate_subsets)(batch, timeline.units, sizes, shift)
        for batch in timeline.batches()
    ]
    volumes, by_anchor = zip(*gather("Planning", estimates), strict=True)
    require_feasible(volumes)
    work = np.sum(by_anchor, axis=0)
    budget = task_budget(work.sum(), PART_SUBSETS)
    cuts = balanced_cuts(work, budget)
    owners = np.arange(len(cuts) - 1, dtype=np.int32).repeat(np.diff(cuts))

    routes = [delayed(route_events)(batch, owners, shift, sizes[0]) for batch in timeline.batches()]
    # Every partition sends to the first share, so that none is left without input.
    targets = [np.union1d(owners[own > 0], [0]).tolist() for own in by_anchor]
    shares = []
    for (low, high), pieces in zip(
        pairwise(cuts.tolist()), exchange(routes, targets, len(cuts) - 1), strict=True
    ):
        slices = ceil(work[low:high].max() / budget) or 1
        events = delayed(collect_events)(pieces)
        if pieces:
            shares += [
                (Share(low << shift, high << shift, i, slices), events) for i in range(slices)
            ]
    return shares


def estimate_subsets(
    events: Events, units: int, sizes: tuple[int, ...], shift: int
) -> tuple[Volume, Array]:
    """The volume of these events, and how many of their subsets are anchored in each bin."""
    volume = measure_volume(events, units, sizes)
    by_anchor = np.zeros(2**BIN_BITS)
    with_anchor = subset_counts(volume.largest, tuple(size - 1 for size in sizes))
    _add_anchored(events.offsets, events.members, with_anchor, shift, by_anchor)
    return volume, by_anchor


def route_events(events: Events, owners: Array, shift: int, smallest: int) -> dict[int, Events]:
    """For each share, the events with an anchor in it, from that anchor on.

    An event's repeats within a unit add nothing to persistence, so they stay behind.
    """
    found = np.empty((3, len(events.members)), np.int32)
    count = _find_anchors(
        events.offsets, events.members, events.copies(), owners, shift, smallest, found
    )
    targets, rows, starts = found[:, :count]
    order = stable_order(targets)
    rows, starts = rows[order], starts[order].astype(np.int64)
    cuts = targets[order].searchsorted(np.arange(owners[-1] + 2, dtype=np.int32))
    return {
        target: events.take(rows[start:stop], starts[start:stop])
        for target, (start, stop) in enumerate(pairwise(cuts))
    }


@kernel
def _add_anchored(
    offsets: Array, members: Array, with_anchor: Array, shift: int, bins: Array
) -> None:
    """`with_anchor[n]` is the number of subsets anchored at a member that n others follow."""
    for event in range(len(offsets) - 1):
        stop = offsets[event + 1]
        for position in range(offsets[event], stop):
            bins[members[position] >> shift] += with_anchor[stop - position - 1]


@kernel
def _find_anchors(
    offsets: Array,
    members: Array,
    copies: Array,
    owners: Array,
    shift: int,
    smallest: int,
    found: Array,
) -> int:
    """Fill `found` with (share, event, position) of each event's first anchor in each share."""
    count = 0
    for event in range(len(copies)):
        previous = -1
        for position in range(offsets[event], offsets[event + 1] - smallest + 1):
            owner = owners[members[position] >> shift]
            found[0, count], found[1, count], found[2, count] = owner, event, position
            count += (owner != previous) & (copies[event] > 0)
            previous = owner
    return count
