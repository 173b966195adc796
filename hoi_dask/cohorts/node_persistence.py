"""k-node persistence: the mean persistence of the labelled HOIs of one size that hold a node."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from dask.delayed import Delayed, delayed

from bayes_this.jit import kernel
from hoi_dask.arrays import Array

FAN_IN = 8


class NodeTotals(NamedTuple):
    """For some nodes: their earliest first unit, their HOIs, and those HOIs' summed persistence."""

    node: Array
    first_unit: Array
    hois: Array
    persistence: Array

    def take(self, rows: Array | slice) -> "NodeTotals":
        return NodeTotals(*(column[rows] for column in self))


def total_members(groups: Array, first_unit: Array, persistence: Array, nodes: int) -> NodeTotals:
    """The totals over these HOIs, whose members are `groups` (size, HOIs)."""
    ones, persistence = np.ones(len(first_unit), np.int64), persistence.astype(np.int64)
    return merge_totals([NodeTotals(own, first_unit, ones, persistence) for own in groups], nodes)


def merge_totals(parts: Sequence[NodeTotals], nodes: int) -> NodeTotals:
    """One row for each node of `parts`, in order of node."""
    node = np.empty(min(sum(len(part.node) for part in parts), nodes), np.int32)
    merged = NodeTotals(node, np.empty_like(node), *np.zeros((2, len(node)), np.int64))
    rows, count = np.zeros(nodes, np.int32), 0
    for part in parts:
        count = _accumulate(*part, rows, count, *merged)
    return merged.take(node[:count].argsort())


def reduce_totals(parts: Sequence[Delayed], nodes: int) -> Delayed:
    """Merge delayed totals in a tree, so that no task holds many of them."""
    while len(parts) > 1:
        starts = range(0, len(parts), FAN_IN)
        parts = [delayed(merge_totals)(parts[start : start + FAN_IN], nodes) for start in starts]
    return parts[0]


@kernel
def _accumulate(
    node: Array,
    first_unit: Array,
    hois: Array,
    persistence: Array,
    rows: Array,
    count: int,
    all_nodes: Array,
    all_first: Array,
    all_hois: Array,
    all_persistence: Array,
) -> int:
    """Add to the first `count` rows of the totals. `rows` holds each node's row plus 1."""
    for item in range(len(node)):
        if rows[node[item]] == 0:
            all_nodes[count], all_first[count] = node[item], first_unit[item]
            count += 1
            rows[node[item]] = count
        row = rows[node[item]] - 1
        all_first[row] = min(all_first[row], first_unit[item])
        all_hois[row] += hois[item]
        all_persistence[row] += persistence[item]
    return count
