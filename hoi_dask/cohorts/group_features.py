"""The 16 features of a HOI in a window: eight of its own, and the means of its members' eight."""

import numpy as np

from bayes_this.jit import kernel
from hoi_dask.arrays import Array
from hoi_dask.cohorts.window import WindowGraph
from hoi_dask.columns import NODE_FEATURES
from hoi_dask.prefetch import AHEAD, ahead, prefetch


def hoi_features(window: WindowGraph, of_nodes: Array, groups: Array) -> dict[str, Array]:
    """The features of `groups` (size, HOIs), given the window's `node_features`."""
    members = np.empty(groups.shape[::-1], np.uint32)
    keys, means = np.empty(len(members), np.int64), np.empty((len(NODE_FEATURES), len(members)))
    _look_up(np.ascontiguousarray(groups), window.numbers, of_nodes, members, keys, means)

    tallies, entropy = np.empty((5, len(members)), np.int64), np.empty(len(members))
    _tally(
        *window[1:],
        members,
        keys.argsort(),
        np.zeros(len(window.sizes), np.int8),
        np.zeros(len(of_nodes), np.int8),
        np.zeros((2, window.sizes.max(initial=0) + 1), np.int64),
        np.zeros((len(groups), 3), np.int64),
        tallies,
        entropy,
    )
    count, size_sum, overlap, overlap_sizes, common = tallies
    some_common = np.maximum(common, 1)
    return {
        "count": count,
        "count_per_overlap": count / np.maximum(overlap, 1),
        "size_sum_per_overlap": size_sum / np.maximum(overlap_sizes, 1),
        "common_neighbors": common,
        "count_per_common": count / some_common,
        "size_sum_per_common": size_sum / some_common,
        "mean_size": size_sum / np.maximum(count, 1),
        "size_entropy": entropy,
        **dict(zip(NODE_FEATURES, means, strict=True)),
    }


@kernel
def _look_up(
    groups: Array, index: Array, of_nodes: Array, members: Array, keys: Array, means: Array
) -> None:
    """For each HOI: its `members` by the window's numbers, busiest first; a key that sorts HOIs
    with the same first members together; and the `means` of their features."""
    size = len(groups)
    for row in range(len(members)):
        for place in range(size):
            prefetch(index, groups[place, min(row + 2 * AHEAD, len(members) - 1)])
            prefetch(
                of_nodes, index[groups[place, min(row + AHEAD, len(members) - 1)]] * len(means)
            )
            member = index[groups[place, row]]
            for earlier in range(place):
                other = members[row, earlier]
                members[row, earlier], member = min(member, other), max(member, other)
            members[row, place] = member
        key = 0
        for place in range(min(size - 1, 3)):
            key = key << 21 | members[row, place] & (1 << 21) - 1
        keys[row] = key
        for feature in range(len(means)):
            total = 0.0
            for place in range(size):
                total += of_nodes[members[row, place], feature]
            means[feature, row] = total / size


@kernel
def _tally(
    sizes: Array,
    copies: Array,
    event_offsets: Array,
    events: Array,
    neighbor_offsets: Array,
    neighbors: Array,
    members: Array,
    order: Array,
    event_hits: Array,
    node_hits: Array,
    by_size: Array,
    marked: Array,
    tallies: Array,
    entropy: Array,
) -> None:
    """Fill `tallies` with the paper's #, Σ, ∪, Σ∪ and ∩, and `entropy` with its H.

    All members but the last are marked on their events and neighbours, and only the last one's
    lists are read. HOIs that start alike share the marks, so a hub's long lists are marked once.
    `marked[d]` holds the d-th marked node, and ∪ and Σ∪ of the nodes before it.
    """
    others, depth = members.shape[1] - 1, 0
    for step, row in enumerate(order):
        for place in range(others + 1):
            far = members[ahead(order, step, AHEAD), place]
            near = members[ahead(order, step, AHEAD // 2), place]
            prefetch(event_offsets, far)
            prefetch(neighbor_offsets, far)
            prefetch(events, event_offsets[near])
            prefetch(neighbors, neighbor_offsets[near])
        shared = 0
        while shared < depth and marked[shared, 0] == members[row, shared]:
            shared += 1
        for place in range(shared, depth):
            node = marked[place, 0]
            for position in range(event_offsets[node], event_offsets[node + 1]):
                event_hits[events[position]] -= 1
            for position in range(neighbor_offsets[node], neighbor_offsets[node + 1]):
                node_hits[neighbors[position]] -= 1
        for place in range(shared, others):
            node, overlap, overlap_sizes = members[row, place], marked[place, 1], marked[place, 2]
            for position in range(event_offsets[node], event_offsets[node + 1]):
                event = events[position]
                new = np.int64(copies[event]) * (event_hits[event] == 0)
                overlap += new
                overlap_sizes += new * sizes[event]
                event_hits[event] += 1
            for position in range(neighbor_offsets[node], neighbor_offsets[node + 1]):
                node_hits[neighbors[position]] += 1
            marked[place, 0], marked[place + 1, 1], marked[place + 1, 2] = (
                node,
                overlap,
                overlap_sizes,
            )
        depth = others

        node, overlap, overlap_sizes = members[row, others], marked[others, 1], marked[others, 2]
        count = size_sum = common = kinds = 0
        for position in range(event_offsets[node], event_offsets[node + 1]):
            event = events[position]
            new = np.int64(copies[event]) * (event_hits[event] == 0)
            overlap += new
            overlap_sizes += new * sizes[event]
            if event_hits[event] == others:
                count += copies[event]
                size_sum += np.int64(copies[event]) * sizes[event]
                by_size[1, kinds] = sizes[event]  # row 0 counts by size; row 1 lists those sizes
                kinds += by_size[0, sizes[event]] == 0
                by_size[0, sizes[event]] += copies[event]
        for position in range(neighbor_offsets[node], neighbor_offsets[node + 1]):
            common += node_hits[neighbors[position]] == others
        entropy[row] = 0.0
        for kind in range(kinds):
            if kinds > 1:
                share = by_size[0, by_size[1, kind]] / count
                entropy[row] -= share * np.log(share)
            by_size[0, by_size[1, kind]] = 0
        tallies[0, row], tallies[1, row], tallies[4, row] = count, size_sum, common
        tallies[2, row], tallies[3, row] = overlap, overlap_sizes
