"""Sharing out the cohorts, and sending each task its HOIs, its nodes and its windows' events."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed, delayed

from hoi_dask.arrays import Array, balanced_cuts, offsets_of, stable_order
from hoi_dask.cohorts.node_persistence import NodeTotals, reduce_totals, total_members
from hoi_dask.columns import node_columns
from hoi_dask.events.timeline import Timeline, Volume, task_budget
from hoi_dask.options import Measuring
from hoi_dask.runtime.tasks import exchange

TASK_WORK = 6_000_000  # in HOIs; a member of a window's events costs about as much
COHORT_SLICE = 8_000_000

# Labelled HOIs by size, each (size + 2, HOIs): the members, first_unit and persistence.
Labelled = Mapping[int, Array]


class CohortTask(NamedTuple):
    """Consecutive cohorts, or a slice of a large one. All but `units` is delayed."""

    units: range
    events: Delayed
    hois: list[Delayed]  # Labelled
    nodes: Delayed | None  # NodeTotals by size; a cohort's first slice takes them all


def share_cohorts(
    timeline: Timeline, hois: Mapping[int, dd.DataFrame], measuring: Measuring
) -> list[CohortTask]:
    """Tasks of about equal work. The frames in `hois` have the same number of partitions."""
    volumes = timeline.volumes(measuring.sizes)
    batches, slices = _plan(volumes, measuring)
    if not batches:
        return []
    cuts = np.array([batch.start for batch in batches] + [batches[-1].stop], np.int32)
    periods = [
        range(measuring.window_of(batch[0]).start, measuring.window_of(batch[-1]).stop)
        for batch in batches
    ]
    parts = [
        delayed(sort_by_cohort)(dict(zip(hois, partitions, strict=True)))
        for partitions in zip(*(frame.to_delayed() for frame in hois.values()), strict=True)
    ]
    everywhere = range(len(batches))
    splits = [delayed(split_hois)(part, cuts) for part in parts]
    received = exchange(splits, [everywhere] * len(splits), len(batches))
    totals = {
        size: reduce_totals(
            [delayed(total_by_node)(part, size, timeline.nodes) for part in parts], timeline.nodes
        )
        for size in hois
    }
    nodes = exchange([delayed(split_nodes)(totals, cuts)], [everywhere], len(batches))

    tasks = []
    for batch, count, events, pieces, (own_nodes,) in zip(
        batches, slices, timeline.during(periods, volumes), received, nodes, strict=True
    ):
        step = ceil(len(pieces) / count)
        tasks += [
            CohortTask(batch, events, pieces[start : start + step], None if start else own_nodes)
            for start in range(0, len(pieces), step)
        ]
    return tasks


def _plan(volumes: Sequence[Volume], measuring: Measuring) -> tuple[list[range], list[int]]:
    """Batches of labelled cohorts, and the slices of each. Subsets stand in for new HOIs."""
    subsets = np.sum([volume.subsets for volume in volumes], axis=0)
    members = offsets_of(np.sum([volume.members for volume in volumes], axis=0).astype(int))
    windows = map(measuring.window_of, range(len(subsets) - measuring.units_to_label + 1))
    work = np.array([members[window.stop] - members[window.start] for window in windows])
    work = (work + subsets[: len(work)]) * (subsets[: len(work)] > 0)
    cuts = balanced_cuts(work, task_budget(work.sum(), TASK_WORK))
    batches = [range(start, stop) for start, stop in pairwise(cuts.tolist())]
    return batches, [ceil(subsets[batch.start] / COHORT_SLICE) or 1 for batch in batches]


def sort_by_cohort(frames: Mapping[int, pd.DataFrame]) -> Labelled:
    tables = {}
    for size, frame in frames.items():
        order = stable_order(frame["first_unit"].to_numpy())
        names = [*node_columns(size), "first_unit", "persistence"]
        tables[size] = np.stack([frame[name].to_numpy(np.int32).take(order) for name in names])
    return tables


def split_hois(hois: Labelled, cuts: Array) -> dict[int, Labelled]:
    rows = {size: table[size].searchsorted(cuts) for size, table in hois.items()}
    return {
        batch: {
            size: hois[size][:, own[batch] : own[batch + 1]].copy() for size, own in rows.items()
        }
        for batch in range(len(cuts) - 1)
    }


def total_by_node(hois: Labelled, size: int, nodes: int) -> NodeTotals:
    return total_members(hois[size][:size], hois[size][size], hois[size][size + 1], nodes)


def split_nodes(totals: Mapping[int, NodeTotals], cuts: Array) -> dict[int, dict[int, NodeTotals]]:
    pieces: dict[int, dict[int, NodeTotals]] = {batch: {} for batch in range(len(cuts) - 1)}
    for size, own in totals.items():
        order = stable_order(own.first_unit)
        for batch, (start, stop) in enumerate(pairwise(own.first_unit[order].searchsorted(cuts))):
            pieces[batch][size] = own.take(order[start:stop])
    return pieces
