"""Users' arrays and frames, checked and brought into one form."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_this.arrays import Array, as_floats, as_matrix
from bayes_this.differences import finite_differences
from bayes_this.errors import InputError

LONGEST_STEP = 8  # times the median step; a longer one is a gap


@dataclass(frozen=True)
class Recordings:
    """Complete samples, in gapless stretches laid end to end."""

    names: list[Hashable]
    states: Array  # (samples, channels)
    derivatives: Array | None  # the same shape
    times: Array | None  # (samples,), where derivatives are not given
    bounds: Array  # (stretches + 1,) the first sample of each, and the end
    rows_lost: int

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


class Slopes(NamedTuple):
    states: Array  # (samples, channels), without the lost rows
    derivatives: Array  # the same shape
    noise_gain: Array  # (samples,) the derivative's noise sd over the states' noise sd
    rows_lost: int


def differentiate(
    states: Any, *, dt: float | None = None, times: Any = None, order: int = 2
) -> Slopes:
    """Finite differences of one recording or a list of them, never across a seam or a gap."""
    return slopes(read_recordings(states, None, dt, times, shortest=order + 1), order)


def slopes(recordings: Recordings, order: int) -> Slopes:
    states, times = recordings.states, recordings.times
    assert times is not None
    parts = [finite_differences(states[s], times[s], order) for s in recordings.stretches()]
    derivatives, gain = (np.concatenate(part) for part in zip(*parts, strict=True))
    return Slopes(states, derivatives, gain, recordings.rows_lost)


def read_recordings(
    states: Any, derivatives: Any, dt: float | None, times: Any, *, shortest: int = 2
) -> Recordings:
    """See `infer` for the arguments. Stretches of fewer than `shortest` samples are lost."""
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
        return Recordings(names, as_matrix(joined, "states"), rates, None, bounds, 0)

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
    return _without_gaps(Recordings(names, joined, None, clock, bounds, 0), clock, shortest)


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


def _without_gaps(recordings: Recordings, times: Array, shortest: int) -> Recordings:
    missing = np.isnan(recordings.states)
    empty = missing.all(axis=0)
    recordings.states[:, empty] = 0  # a dead channel, which should not cost the others their rows
    complete = ~(missing & ~empty).any(axis=1)
    steps = np.diff(times, prepend=times[0])
    opens = ~complete | ~np.roll(complete, 1)
    opens[recordings.bounds[:-1]] = True
    for stretch in recordings.stretches():
        if len(steps[stretch]) > 1:
            opens[stretch] |= steps[stretch] > LONGEST_STEP * np.median(steps[stretch][1:])
    lengths = np.diff(np.flatnonzero(opens), append=len(times))
    kept = complete & (lengths >= shortest).repeat(lengths)
    if not kept.any():
        worst = recordings.names[int((missing & ~empty).sum(axis=0).argmax())]
        remedy = "" if complete.all() else f" Channel {worst!r} misses the most: drop it."
        raise InputError(f"No recording has {shortest} complete samples in a row.{remedy}")
    if kept.all():
        return replace(recordings, bounds=np.append(np.flatnonzero(opens), len(times)))
    bounds = np.append(np.flatnonzero(opens[kept]), kept.sum())
    lost = int((~kept).sum())
    return Recordings(recordings.names, recordings.states[kept], None, times[kept], bounds, lost)
