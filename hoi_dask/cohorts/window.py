"""The events of one time window as two adjacency lists: a node's events, and its neighbours."""

from typing import NamedTuple

import numpy as np

from bayes_this.jit import kernel
from hoi_dask.arrays import Array, at, offsets_of, stable_order
from hoi_dask.events.batch import Events
from hoi_dask.prefetch import AHEAD, ahead, prefetch


class WindowGraph(NamedTuple):
    """Nodes are numbered anew, the busiest first; `numbers` maps codes to these numbers.

    Number 0 has no events, and stands for every node that is absent from the window.
    Equal events are stored once, with their number of `copies`. The lists are unsigned, which
    spares kernels a test for negative indices.
    """

    numbers: Array
    sizes: Array
    copies: Array
    event_offsets: Array
    events: Array
    neighbor_offsets: Array
    neighbors: Array


def build_window(events: Events, nodes: int) -> WindowGraph:
    copies = events._replace(times=np.zeros_like(events.times)).copies()
    events, copies = events.where(copies > 0), copies[copies > 0]
    sizes = events.sizes

    index = np.zeros(nodes, np.int32)
    codes, counts = np.zeros((2, len(events.members) + 1), np.int32)
    members = np.empty_like(events.members)
    present = _number_nodes(events.members, index, codes, counts, members)
    # Only roughly by activity: nodes that appeared together should stay close in memory.
    order = np.r_[0, stable_order(32 - np.frexp(counts[1:present])[1]) + 1]
    rank = np.empty(present, np.uint32)
    rank[order] = np.arange(present)
    index[codes[1:present]] = rank[1:]
    members = rank.take(members)

    offsets, event_offsets = (
        own.view(np.uint64) for own in (events.offsets, offsets_of(counts[order]))
    )
    own_events = np.empty_like(members)
    _list_events(offsets, members, event_offsets[:-1].copy(), own_events)
    neighbor_offsets = np.zeros(present + 1, np.uint64)
    neighbors = np.empty(min(int(sizes @ sizes), present**2) + 1, np.uint32)
    seen = np.zeros(present, np.int32)
    _list_neighbors(offsets, members, event_offsets, own_events, seen, neighbor_offsets, neighbors)
    return WindowGraph(
        index,
        sizes.astype(np.int32),
        copies,
        event_offsets,
        own_events,
        neighbor_offsets,
        neighbors[: neighbor_offsets[-1]],
    )


@kernel
def _number_nodes(members: Array, index: Array, codes: Array, counts: Array, numbers: Array) -> int:
    """Number the nodes from 1 as they appear, count their events, and return the next number."""
    present = 1
    for position in range(len(members)):
        code = members[position]
        if index[code] == 0:
            index[code], codes[present] = present, code
            present += 1
        numbers[position] = index[code]
        counts[index[code]] += 1
    return present


@kernel
def _list_events(offsets: Array, members: Array, cursors: Array, events: Array) -> None:
    for event in range(len(offsets) - 1):
        for position in range(offsets[event], offsets[event + 1]):
            events[cursors[members[position]]] = event
            cursors[members[position]] += 1


@kernel
def _list_neighbors(
    offsets: Array,
    members: Array,
    event_offsets: Array,
    events: Array,
    seen_by: Array,
    neighbor_offsets: Array,
    neighbors: Array,
) -> None:
    count = 0
    for node in range(1, len(seen_by)):
        seen_by[node] = node
        for own in range(event_offsets[node], event_offsets[node + 1]):
            prefetch(offsets, ahead(events, own, 2 * AHEAD))
            prefetch(members, offsets[ahead(events, own, AHEAD)])
            for position in range(offsets[events[own]], offsets[events[own] + 1]):
                other = members[position]
                neighbors[at(count)] = other
                count += seen_by[other] != node
                seen_by[other] = node
        neighbor_offsets[node + 1] = count
