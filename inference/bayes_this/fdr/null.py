"""The user's own data as the null.

In a *copy*, one node is moved in time against all the others, or given other runs of them. Every
channel keeps its own behaviour, and nothing drives the moved node, so whatever its fit finds is
false. Real scores are then marked down until the copies' would pass only as often as they should.
"""

from math import comb
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.blocks import as_z
from bayes_this.fdr.steps import Steps

FEWEST_FITS, MOST_COPIES = 40, 8
MOST_ROWS = 100_000  # in all fits together, past which one copy is enough
TOP = (3, 10, 30)  # how many of the copies' highest scores are set against the normal law's


class Null(NamedTuple):
    """The copies' scores of one order."""

    z: Array  # the highest first
    tests: int  # how many groups they could have scored

    @property
    def inflation(self) -> float:
        """How much wider than a standard normal the scores' tail is; at least 1."""
        counts = [min(count, len(self.z), self.tests // 5) for count in TOP]
        expected = as_z((np.arange(max(counts)) + 0.5) / max(self.tests, 1))
        return max([1.0, *(self.z[:n].sum() / expected[:n].sum() for n in counts if n)])

    def calibrated(self, z: Array) -> Array:
        """No higher than the inflation allows, nor than the share of the copies above it."""
        above = np.searchsorted(-self.z, -np.abs(z), side="right")
        sizes = np.minimum(np.abs(z) / self.inflation, as_z(above / max(self.tests, 1)))
        return np.asarray(np.copysign(sizes, z))


def count_copies(channels: int, rows: int) -> int:
    """More where channels are few, so that the tail has enough scores."""
    wanted = min(FEWEST_FITS, MOST_ROWS / rows) / channels
    return int(np.clip(np.ceil(wanted), 1, MOST_COPIES))


def count_tests(family_sizes: Array, channels: int, order: int) -> int:
    """The groups with a source from another node, in the equations of channels with such families."""
    sizes, counts = np.unique(family_sizes, return_counts=True)
    each = [comb(channels - 1, order - 1) - comb(size - 1, order - 1) for size in sizes.tolist()]
    return sum(map(int.__mul__, each, counts.tolist()))


def partners(steps: Steps, channel: int, copy: int) -> Array:
    """(rows,) the row of the other nodes that each row of one channel meets in one copy."""
    rng, lengths = np.random.default_rng([copy, channel]), np.diff(steps.bounds)
    if not steps.in_sequence:
        return rng.permutation(len(steps))
    if len(lengths) < 3 or 2 * lengths.max() > len(steps):
        return np.roll(np.arange(len(steps)), int(len(steps) * rng.uniform(0.2, 0.8)))
    # Runs keep their own time, so what all of them do after their start counts as chance too.
    shift = int(np.clip(round(len(lengths) * rng.uniform(0.2, 0.8)), 1, len(lengths) - 1))
    others = np.roll(np.arange(len(lengths)), shift).repeat(lengths)
    return np.asarray(steps.bounds[others] + steps.ages % lengths[others])
