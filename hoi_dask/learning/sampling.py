"""Choosing the rows to learn from, in ways that don't depend on how they are partitioned."""

from collections.abc import Sequence

import numpy as np

from hoi_dask.arrays import Array, offsets_of

MIXER = np.uint64(0xD1342543DE82EF95)


def uniform(groups: Array, seed: int) -> Array:
    """A number in [0, 1) for each of `groups` (size, HOIs), from its nodes and the seed alone."""
    state = np.full(groups.shape[1], np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
    for nodes in groups:
        state ^= nodes.astype(np.uint64)
        for _ in range(2):
            state *= MIXER
            state ^= state >> np.uint64(32)
    return np.asarray((state >> np.uint64(11)) * 2.0**-53)


def blind_origins(gaps: Sequence[Sequence[int]], units: int, horizon: int) -> Array:
    """For each unit, whether the `horizon` units after it lie mostly in gaps of the recording.

    `gaps` holds the first and the last unit of each.
    """
    empty = np.zeros(units + horizon, int)
    for first, last in gaps:
        empty[first : last + 1] = 1
    before = offsets_of(empty)
    return np.asarray(before[horizon + 1 :] - before[1 : units + 1] > horizon / 2)
