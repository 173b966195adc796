"""Randomised versions of the data, to tell what chance alone would make persistent."""

from collections.abc import Sequence
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed, delayed

from bayes_this.jit import kernel
from hoi_dask.arrays import Array
from hoi_dask.events.batch import NO_EVENTS, Events
from hoi_dask.events.timeline import Timeline
from hoi_dask.hois.partition import share_out
from hoi_dask.hois.power_law import count_spans
from hoi_dask.hois.walk import Share, walk_hois
from hoi_dask.options import Measuring
from hoi_dask.runtime.tasks import gather


def time_shuffled(timeline: Timeline, seed: int) -> Timeline:
    """The events' times, permuted across all partitions."""
    counts = [volume.events.astype(int) for volume in timeline.volumes(())]
    left, rng, parts = np.sum(counts, axis=0), np.random.default_rng(seed), []
    for index, (batch, own) in enumerate(zip(timeline.batches(), counts, strict=True)):
        dealt = rng.multivariate_hypergeometric(left, own.sum()) if own.sum() else own
        left = left - dealt
        parts.append(delayed(shuffle_times)(batch, dealt, [seed, index]))
    return _with_parts(timeline, parts)


def chung_lu(timeline: Timeline, seed: int) -> Timeline:
    """Each event keeps its size and time, and draws distinct members in proportion to degree."""
    batches = timeline.batches()
    degrees = [delayed(np.bincount)(batch.members, minlength=timeline.nodes) for batch in batches]
    bounds = delayed(np.cumsum)(delayed(sum)(degrees))
    return _with_parts(
        timeline, [delayed(redraw_members)(b, bounds, [seed, i]) for i, b in enumerate(batches)]
    )


NULL_MODELS = {"time-shuffled": time_shuffled, "chung-lu": chung_lu}


def _with_parts(timeline: Timeline, parts: Sequence[Delayed]) -> Timeline:
    frame = dd.from_delayed(parts, meta=NO_EVENTS.to_frame(), verify_meta=False)
    return replace(timeline, frame=frame)


def shuffle_times(events: Events, per_unit: Array, seed: Sequence[int]) -> pd.DataFrame:
    times = np.arange(len(per_unit), dtype=np.int32).repeat(per_unit)
    return (
        events._replace(times=np.random.default_rng(seed).permutation(times)).by_unit().to_frame()
    )


def redraw_members(events: Events, bounds: Array, seed: Sequence[int]) -> pd.DataFrame:
    members, taken_by = np.empty_like(events.members), np.full(len(bounds), -1)
    _draw_distinct(events.offsets, bounds, np.random.default_rng(seed), taken_by, members)
    return events._replace(members=members).tidied().to_frame()


@kernel
def _draw_distinct(
    offsets: Array, bounds: Array, rng: np.random.Generator, taken_by: Array, members: Array
) -> None:
    for event in range(len(offsets) - 1):
        position = offsets[event]
        while position < offsets[event + 1]:
            node = np.searchsorted(bounds, rng.random() * bounds[-1], side="right")
            members[position] = node
            position += taken_by[node] != event
            taken_by[node] = event


def span_frequencies(timeline: Timeline, measuring: Measuring) -> dict[int, Array]:
    """For each size, how many HOIs have each `span_persistence`. No HOI is kept."""
    tasks = [
        delayed(count_null_hois)(events, share, measuring, timeline.units)
        for share, events in share_out(timeline, measuring.sizes)
    ]
    parts = gather("Counting in a null model", tasks)
    return {size: np.sum([part[size] for part in parts], axis=0) for size in measuring.sizes}


def count_null_hois(
    events: Events, share: Share, measuring: Measuring, units: int
) -> dict[int, Array]:
    spans = {size: np.zeros(measuring.span + 1, np.int64) for size in measuring.sizes}
    for size, rows in walk_hois(events, share, measuring, units):
        spans[size] += count_spans(rows, measuring.span)
    return spans
