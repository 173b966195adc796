"""Small tools on arrays that several stages use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_this.jit import kernel

Array = NDArray[Any]

SHORT_RUN = 16

# In a kernel, `values[at(i)]` skips the test for a negative i, which is costly in tight loops.
at = np.uint64


def offsets_of(sizes: Array) -> Array:
    """Where each of the runs of these sizes starts, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def run_starts(values: Array) -> Array:
    """The positions at which a run of equal values starts."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return np.flatnonzero(starts)


def distinct(values: Array) -> Array:
    """The sorted distinct values, several times faster than `np.unique`, which hashes."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def stable_order(values: Array) -> Array:
    """A stable argsort of integers from 0 up to 2**31."""
    if values.max(initial=0) < 2**16:
        return np.argsort(values.astype(np.uint16), kind="stable")  # a radix sort
    return np.sort(values.astype(np.int64) << 32 | np.arange(len(values))) & 0xFFFFFFFF


def balanced_cuts(weights: Array, budget: float) -> Array:
    """Cut points, from 0 to len(weights), of runs that weigh about `budget` or hold one item."""
    if not len(weights):
        return np.zeros(1, np.int64)
    heavy = np.flatnonzero(weights > budget)
    by_total = run_starts((np.cumsum(weights) - weights) // budget)
    return distinct(np.concatenate([by_total, heavy, heavy + 1, [len(weights)]]))


@kernel
def sort_range(values: Array, start: int, stop: int, spare: Array) -> None:
    """Sort values[start:stop] in place. Quick on the short, nearly sorted runs that events give.

    `spare` has room for stop - start values.
    """
    for low in range(start, stop, SHORT_RUN):
        for position in range(low + 1, min(low + SHORT_RUN, stop)):
            value = values[at(position)]
            while position > low and values[at(position - 1)] > value:
                values[at(position)] = values[at(position - 1)]
                position -= 1
            values[at(position)] = value
    width = SHORT_RUN
    while width < stop - start:
        for low in range(start, stop - width, 2 * width):
            right, high = low + width, min(low + 2 * width, stop)
            if values[at(right - 1)] <= values[at(right)]:
                continue
            for left in range(width):
                spare[left] = values[at(low + left)]
            left = 0
            while left < width and right < high:  # no branch to mispredict
                first, second = spare[at(left)], values[at(right)]
                values[at(low)] = min(first, second)
                left += first <= second
                right += first > second
                low += 1
            for rest in range(width - left):
                values[at(low + rest)] = spare[at(left + rest)]
        width *= 2
