"""Users' arrays and frames, checked and brought into one form."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_this.arrays import Array, as_floats, as_matrix
from bayes_this.differences import finite_differences
from bayes_this.errors import InputError

LONGEST_STEP = 8  # times the median step; a longer one is a gap


@dataclass(frozen=True)
class Recordings:
    """Samples in stretches laid end to end. No step leads from one stretch to the next."""

    names: list[Hashable]
    states: Array  # (samples, channels), NaN where a sample is missing
    derivatives: Array | None  # the same shape, and never NaN
    times: Array | None  # (samples,), where derivatives are not given
    bounds: Array  # (stretches + 1,) the first sample of each, and the end
    rows_lost: int  # to gaps; rows that were set aside as dirt are counted in the notes
    origins: Array  # (stretches,) equal within one recording, unless a shared jump lies between
    notes: list[str] = field(default_factory=list)  # what was set aside

    def opens(self) -> Array:
        """(samples,) whether each sample is the first of its stretch."""
        opens = np.zeros(len(self.states), bool)
        opens[self.bounds[:-1]] = True
        return opens

    def stretches(self) -> list[slice]:
        return list(map(slice, self.bounds[:-1].tolist(), self.bounds[1:].tolist()))

    def only(self, channels: Array) -> "Recordings":
        if len(channels) == len(self.names):
            return self
        return replace(
            self,
            names=[self.names[channel] for channel in channels],
            states=self.states[:, channels],
            derivatives=None if self.derivatives is None else self.derivatives[:, channels],
        )

    def keep(self, rows: Array, *, bridged: Array | None = None) -> "Recordings":
        """Only the rows of a mask. The others cut their stretch, unless they are `bridged`."""
        if rows.all():
            return self
        cuts = ~rows if bridged is None else ~rows & ~bridged
        starts = np.flatnonzero(np.diff((self.opens() | cuts).cumsum()[rows], prepend=0))
        origins = self.origins.repeat(np.diff(self.bounds))[rows][starts]
        return replace(
            self,
            states=self.states[rows],
            derivatives=None if self.derivatives is None else self.derivatives[rows],
            times=None if self.times is None else self.times[rows],
            bounds=np.append(starts, rows.sum()),
            origins=np.unique(origins, return_inverse=True)[1],
        )

    def in_runs(self, present: Array, shortest: int) -> Array:
        """(samples,) those of a mask that are among `shortest` in a row, in one stretch."""
        if self.times is None:  # a row with its own derivatives needs no neighbour
            return present
        starts = np.flatnonzero(self.opens() | ~present | ~np.roll(present, 1))
        lengths = np.diff(starts, append=len(present))
        return np.asarray(present & (lengths >= shortest).repeat(lengths))

    def complete(self, shortest: int) -> "Recordings":
        """Only rows with every channel, in gapless stretches of at least `shortest` samples."""
        missing = np.isnan(self.states)
        empty = missing.all(axis=0)  # a dead channel, which should not cost the others their rows
        missing[:, empty] = False
        kept = self.in_runs(np.asarray(~missing.any(axis=1)), shortest)
        if not kept.any():
            worst = self.names[int(missing.sum(axis=0).argmax())]
            remedy = f" Channel {worst!r} misses the most: drop it." if missing.any() else ""
            raise InputError(f"No recording has {shortest} complete samples in a row.{remedy}")
        states = np.where(empty, 0.0, self.states) if empty.any() else self.states
        lost = self.rows_lost + int((~kept).sum())
        return replace(self, states=states, rows_lost=lost).keep(kept)


class Slopes(NamedTuple):
    states: Array  # (samples, channels), without the lost rows
    derivatives: Array  # the same shape
    noise_gain: Array  # (samples,) the derivative's noise sd over the states' noise sd
    rows_lost: int


def differentiate(
    states: Any, *, dt: float | None = None, times: Any = None, order: int = 2
) -> Slopes:
    """Finite differences of one recording or a list of them, never across a seam or a gap."""
    return slopes(read_recordings(states, None, dt, times).complete(order + 1), order)


def slopes(recordings: Recordings, order: int) -> Slopes:
    states, times = recordings.states, recordings.times
    assert times is not None
    parts = [finite_differences(states[s], times[s], order) for s in recordings.stretches()]
    derivatives, gain = (np.concatenate(part) for part in zip(*parts, strict=True))
    return Slopes(states, derivatives, gain, recordings.rows_lost)


def read_recordings(states: Any, derivatives: Any, dt: float | None, times: Any) -> Recordings:
    """Every row as given, cut at seams and at gaps in time. See `infer` for the arguments."""
    several = _is_several(states)
    tables = list(states) if several else [states]
    if isinstance(times, str):
        if not all(isinstance(table, pd.DataFrame) and times in table for table in tables):
            raise InputError(f"There is no column {times!r} to take the times from.")
        clocks = [table[times] for table in tables]
        tables = [table.drop(columns=times) for table in tables]
    else:
        clocks = _one_each(times, len(tables), several, "times")
    names, values = _aligned(tables, None, "states")
    bounds = np.cumsum([0, *map(len, values)])
    joined = np.concatenate(values)

    if derivatives is not None:
        given = _one_each(derivatives, len(tables), several, "derivatives")
        measured = _aligned(given, names, "derivatives")[1]
        for own, other in zip(values, measured, strict=True):
            if own.shape != other.shape:
                raise InputError(
                    f"The states have shape {own.shape} and the derivatives {other.shape}. "
                    "Give both one row for each sample and one column for each channel."
                )
        rates = as_matrix(np.concatenate(measured), "derivatives")
        origins = np.arange(len(values))
        return Recordings(names, as_matrix(joined, "states"), rates, None, bounds, 0, origins)

    if (dt is None) == (times is None):
        raise InputError("Give the derivatives, or else exactly one of the step dt and the times.")
    if dt is not None and not 0 < dt < np.inf:
        raise InputError(f"The step dt is {dt}. It must be positive.")
    if np.isinf(joined).any():
        row, column = np.argwhere(np.isinf(joined))[0]
        raise InputError(
            f"Channel {names[column]!r} is infinite in row {row} (from 0). "
            "Mark a missing sample with NaN."
        )
    clock = np.concatenate(
        [
            _clock(own, len(table)) if dt is None else np.arange(len(table)) * float(dt)
            for own, table in zip(clocks, values, strict=True)
        ]
    )
    starts = _stretch_starts(clock, bounds)
    origins = np.searchsorted(bounds, starts, side="right") - 1
    return Recordings(names, joined, None, clock, np.append(starts, len(clock)), 0, origins)


def evenly_spaced(spans: Array) -> bool:
    """Whether steps are of one length, but for the rounding of their times."""
    return len(spans) > 0 and bool(np.mean(np.abs(spans / np.median(spans) - 1) > 0.2) < 0.01)


def separately(states: Any, derivatives: Any, times: Any) -> list[tuple[Any, Any, Any]]:
    """The same arguments for each recording by itself."""
    if not _is_several(states):
        raise InputError("A hypergraph for each recording needs several recordings. Give a list.")
    count = len(states)
    clocks = [times] * count if isinstance(times, str) else _one_each(times, count, True, "times")
    return list(
        zip(states, _one_each(derivatives, count, True, "derivatives"), clocks, strict=True)
    )


def _is_several(states: Any) -> bool:
    if isinstance(states, list | tuple):
        return len(states) > 0 and np.ndim(states[0]) == 2
    return np.ndim(states) == 3 and len(states) > 0


def _one_each(values: Any, count: int, several: bool, what: str) -> list[Any]:
    if values is None or not several:
        return [values] * count
    if what == "times" and np.ndim(next(iter(values), 0)) == 0:
        return [values] * count
    if len(values) != count:
        raise InputError(f"There are {count} recordings, so give a list of {count} {what}.")
    return list(values)


def _aligned(
    tables: Sequence[Any], names: list[Hashable] | None, what: str
) -> tuple[list[Hashable], list[Array]]:
    """The channels' names, and each table as floats with its columns in their order."""
    values = []
    for number, table in enumerate(tables):
        if isinstance(table, pd.DataFrame):
            if table.columns.has_duplicates:
                twice = table.columns[table.columns.duplicated()][0]
                raise InputError(f"Two channels are named {twice!r}. Rename one.")
            names = list(table.columns) if names is None else names
            if set(table.columns) == set(names):
                table = table[names]
            elif what == "states" or set(table.columns) & set(names):
                odd = ", ".join(sorted(map(repr, set(table.columns) ^ set(names))))
                raise InputError(
                    f"The {what} of recording {number} differ from the first states in the "
                    f"channels {odd}. Give every table the same columns."
                )
            for name, kind in table.dtypes.items():
                if kind.kind not in "biuf":
                    raise InputError(
                        f"The column {name!r} holds {kind}, not numbers. Drop it, or give its "
                        "name as the times."
                    )
            table = table.to_numpy(np.float64, na_value=np.nan)
        array = as_floats(table, what)
        if isinstance(table, np.ma.MaskedArray):
            array = np.where(np.ma.getmaskarray(table), np.nan, array)
        if array.ndim not in (1, 2) or not array.size:
            raise InputError(f"The {what} have shape {array.shape}. Give one row for each sample.")
        values.append(array.reshape(len(array), -1))
        names = list(range(values[0].shape[1])) if names is None else names
        if values[-1].shape[1] != values[0].shape[1]:
            raise InputError(
                f"Recording {number} has {values[-1].shape[1]} channels and recording 0 has "
                f"{values[0].shape[1]}. Give them the same columns, and a row for each sample."
            )
    assert names is not None
    return names, values


def _clock(times: Any, samples: int) -> Array:
    """Times as floats from the first one; dates and durations in seconds."""
    if np.shape(times) != (samples,):
        raise InputError(f"The times have shape {np.shape(times)}, for {samples} samples.")
    index = pd.Index(times)
    if index.hasnans:
        raise InputError(f"Row {index.isna().argmax()} (from 0) has no time. Drop it.")
    if index.dtype.kind not in "iufmM":
        raise InputError(f"The times are {index.dtype}. Give numbers, dates or durations.")
    stalled = np.flatnonzero(index[1:] <= index[:-1]) + 1
    if len(stalled):
        time, row = index[stalled[0]], stalled[0]
        fault = "is repeated" if time == index[row - 1] else f"follows {index[row - 1]}"
        raise InputError(
            f"The time {time} {fault} in row {row} (from 0). Times must increase: sort the rows, "
            "drop repeats, or give separate recordings separately."
        )
    elapsed = index - index[0]
    return as_matrix(elapsed.total_seconds() if index.dtype.kind in "mM" else elapsed, "times")[
        :, 0
    ]


def _stretch_starts(times: Array, bounds: Array) -> Array:
    """The first row of each recording, and each row that follows a gap in time."""
    steps = np.diff(times, prepend=times[0])
    opens = np.zeros(len(times), bool)
    for start, stop in pairwise(bounds):
        if len(own := steps[start + 1 : stop]):
            opens[start + 1 : stop] = own > LONGEST_STEP * np.median(own)
    opens[bounds[:-1]] = True
    return np.flatnonzero(opens)
