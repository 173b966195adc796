"""The events table, with the few figures about it that later stages plan their work by."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import comb
from typing import NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed, delayed

from bayes_this import InputError
from hoi_dask.arrays import Array
from hoi_dask.events.batch import NO_EVENTS, Events
from hoi_dask.options import MAX_SUBSETS
from hoi_dask.runtime.tasks import exchange, gather


@dataclass(frozen=True)
class Timeline:
    """A frame of `event`, `node` and `unit`. A partition holds whole events, in order of unit."""

    frame: dd.DataFrame
    nodes: int
    units: int

    def batches(self) -> list[Delayed]:
        """Each partition as delayed `Events`."""
        return [delayed(pack_events)(partition) for partition in self.frame.to_delayed()]

    def volumes(self, sizes: tuple[int, ...]) -> list["Volume"]:
        """The volume of each partition. This computes."""
        tasks = [delayed(measure_volume)(batch, self.units, sizes) for batch in self.batches()]
        return gather("Planning", tasks)

    def during(self, periods: Sequence[range], volumes: Sequence["Volume"]) -> list[Delayed]:
        """For each period, which may overlap others, its delayed `Events` in order of unit."""
        cuts = sorted({end for period in periods for end in (period.start, period.stop)})
        stretches = [range(start, stop) for start, stop in pairwise(cuts)]
        splits = [delayed(split_by_unit)(batch, stretches) for batch in self.batches()]
        targets = [
            [
                i
                for i, units in enumerate(stretches)
                if volume.events[units.start : units.stop].any()
            ]
            for volume in volumes
        ]
        collected = list(map(delayed(collect_events), exchange(splits, targets, len(stretches))))
        return [
            delayed(collect_events)(collected[cuts.index(period.start) : cuts.index(period.stop)])
            for period in periods
        ]


def pack_events(partition: pd.DataFrame) -> Events:
    return Events.from_frame(partition)


def split_by_unit(events: Events, stretches: Sequence[range]) -> dict[int, Events]:
    return dict(enumerate(map(events.during, stretches)))


def collect_events(pieces: Sequence[Events]) -> Events:
    return Events.concat(pieces or [NO_EVENTS]).by_unit()


def task_budget(work: float, most: float) -> float:
    """Work for one task: enough tasks to fill a few cores, but none too small to be worth it."""
    return min(max(work / 8, most / 16), most)


def subset_counts(largest: int, sizes: tuple[int, ...]) -> Array:
    """For n from 0 to `largest`, how many subsets of these sizes n members have."""
    return np.array([float(sum(comb(n, size) for size in sizes)) for n in range(largest + 1)])


class Volume(NamedTuple):
    """The events, their members and their subsets in each unit, repeats included."""

    events: Array
    members: Array
    subsets: Array
    largest: int


def measure_volume(events: Events, units: int, sizes: tuple[int, ...]) -> Volume:
    lengths = events.sizes
    largest = int(lengths.max(initial=0))
    subsets = subset_counts(largest, sizes)[lengths]
    totals = [np.bincount(events.times, weights, units) for weights in (None, lengths, subsets)]
    return Volume(totals[0], totals[1], totals[2], largest)


def require_feasible(volumes: Sequence[Volume]) -> None:
    subsets = sum(volume.subsets.sum() for volume in volumes)
    if subsets > MAX_SUBSETS:
        raise InputError(
            f"The events explode into {subsets:,.0f} subsets, and the limit is {MAX_SUBSETS:,}. "
            f"The largest has {max(volume.largest for volume in volumes):,} nodes. "
            "Lower --max-edge-size, or leave the larger --sizes out."
        )
