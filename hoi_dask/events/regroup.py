"""From blocks as they were read to partitions of whole events, each a range of event ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from dask.delayed import Delayed, delayed

from bayes_this import InputError
from hoi_dask.arrays import Array, balanced_cuts, distinct, offsets_of, run_starts
from hoi_dask.events.batch import Events
from hoi_dask.events.block import BLOCK_ROWS, Block
from hoi_dask.events.ids import keys_of
from hoi_dask.events.times import Clock
from hoi_dask.runtime.tasks import exchange, gather

SAMPLE = 256


class Survey(NamedTuple):
    """A block in brief. `ids` is a sorted sample that includes the least and the greatest."""

    events: int
    rows: int
    ids: Array
    numbered: bool
    clock: Clock
    time_type: np.dtype


class TwoTimes(Exception):
    """The event with this key has rows with different times."""


def spread_sample(values: Array) -> Array:
    """Sorted values from all over `values`, with the least and the greatest."""
    if not len(values):
        return values
    return np.sort(np.r_[values.min(), values[:: len(values) // SAMPLE + 1], values.max()])


def survey_block(block: Block) -> Survey:
    ids, times, _, members = block.events
    numbered = block.event_text is None
    return Survey(len(ids), len(members), spread_sample(ids), numbered, block.clock, times.dtype)


def regroup(
    blocks: Sequence[Delayed], surveys: Sequence[Survey], period: tuple[float | None, float | None]
) -> list[Delayed]:
    """Delayed `Events` within `period`. Input in order of event ids is merely cut anew."""
    if len({survey.numbered for survey in surveys}) > 1:
        raise InputError("Some files have one row per event, and others one row per member.")
    firsts = offsets_of(np.array([survey.events * survey.numbered for survey in surveys]))[:-1]
    samples = [survey.ids + first for survey, first in zip(surveys, firsts, strict=True)]
    bounds = _id_bounds(samples, [survey.rows for survey in surveys])
    time_type = np.result_type(*(survey.time_type for survey in surveys))
    targets = [
        range(bounds.searchsorted(ids[0], "right"), bounds.searchsorted(ids[-1], "right") + 1)
        for ids in samples
    ]
    splits = [
        delayed(split_by_event)(block, first, bounds, time_type)
        for block, first in zip(blocks, firsts.tolist(), strict=True)
    ]
    received = exchange(splits, targets, len(bounds) + 1)
    return [delayed(join_events)(pieces, *period) for pieces in received if pieces]


def _id_bounds(samples: Sequence[Array], rows: Sequence[int]) -> Array:
    ids = np.concatenate(samples)
    weights = np.repeat(np.divide(rows, [len(s) for s in samples]), [len(s) for s in samples])
    order = ids.argsort()
    cuts = balanced_cuts(
        weights[order], weights.sum() / np.ceil(weights.sum() / BLOCK_ROWS + 1e-9) + 1
    )
    return distinct(ids[order][cuts[1:-1]])


def split_by_event(
    block: Block, first: int, bounds: Array, time_type: np.dtype
) -> dict[int, Events]:
    ids, times, offsets, members = _by_id(block.events)
    events = Events(ids + first, times.astype(time_type, copy=False), offsets, members)
    cuts = [0, *events.ids.searchsorted(bounds), len(ids)]
    return {target: events.slice(*cuts[target : target + 2]) for target in range(len(cuts) - 1)}


def join_events(pieces: Sequence[Events], since: float | None, until: float | None) -> Events:
    ids, times, offsets, members = _by_id(Events.concat(pieces))
    if (clash := (ids[1:] == ids[:-1]) & (times[1:] != times[:-1])).any():
        raise TwoTimes(int(ids[clash.argmax()]))
    starts = run_starts(ids)
    events = Events(ids[starts], times[starts], np.r_[offsets[starts], len(members)], members)
    if since is not None:
        events = events.where(events.times >= since)
    return events if until is None else events.where(events.times < until)


def _by_id(events: Events) -> Events:
    return (
        events if (events.ids[1:] >= events.ids[:-1]).all() else events.take(events.ids.argsort())
    )


def explain_two_times(clash: TwoTimes, blocks: Sequence[Delayed]) -> InputError:
    key = clash.args[0]
    spellings = gather("Checking", [delayed(spell_event)(block, key) for block in blocks])
    name = next(filter(None, spellings), key)
    return InputError(f"The event {name} has rows with different times. An event has one time.")


def spell_event(block: Block, key: int) -> str | None:
    text = block.event_text
    return None if text is None else next(iter(text.filter(keys_of(text) == key).to_pylist()), None)
