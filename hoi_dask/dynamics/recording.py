"""What every reader ends in: a table's columns, sorted into times and channels, and checked."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_this import InputError
from hoi_dask.arrays import Array, run_starts
from hoi_dask.dynamics.options import Sampling
from hoi_dask.events.block import match_name
from hoi_dask.events.ids import as_text
from hoi_dask.events.times import BadTime, common_clock, parse_times, refuse_packed_dates

MISSING = ("", "na", "nan", "n/a", "#n/a", "null", "none")
TIME_NAME = re.compile(r"(time|timestamp|date|datetime)s?(\s*[(\[].*|[ _](s|ms|secs?|seconds))?")
ROW_LABELS = re.compile(r"|unnamed: \d+")
MOSTLY = 0.8

Place = Callable[[int], str]  # names a row for the user


class Table(NamedTuple):
    """Columns as they were found. A format that fixes the step between its rows gives `dt`."""

    source: str
    frame: pd.DataFrame
    place: Place
    notes: Sequence[str] = ()
    dt: float | None = None
    levels: Sequence[str] = ()  # the columns that a frame had as its index


class Recording(NamedTuple):
    source: str
    names: list[Hashable]
    values: Array  # (samples, channels), NaN where one is missing
    times: Array | None  # (samples,) numbers or dates
    notes: Sequence[str]
    label: str = ""  # what the user calls it: a file's name, a value of the recording column

    def rows(self, which: slice | Array) -> "Recording":
        times = None if self.times is None else self.times[which]
        return self._replace(values=self.values[which], times=times)


def to_recordings(table: Table, sampling: Sampling, *, timed: bool) -> list[Recording]:
    """`timed` rows are steps of a trajectory. Others are points, whose times don't matter."""
    table = _without_blanks(table)
    columns, notes = dict(table.frame.items()), list(table.notes)
    label = sampling.recording_column
    labels = columns.pop(find_column(label, list(columns), table.source)) if label else None
    for name in sampling.ignore or ():
        columns.pop(find_column(name, list(table.frame), table.source), None)
    clock = _take_clock(columns, sampling, table, notes)
    if sampling.chosen:
        chosen = [find_column(name, list(table.frame), table.source) for name in sampling.chosen]
        columns = {name: columns[name] for name in chosen if name in columns}
    elif clock is not None or not timed:  # without times, words may be all that marks a seam
        for name in [name for name, column in columns.items() if _holds_words(column)]:
            notes.append(f"Column {name} holds no numbers, and was left out.")
            del columns[name]

    values = np.empty((len(table.frame), len(columns)))
    for place, column in enumerate(columns.values()):
        values[:, place] = _numbers(column, table, sampling)
    times = _times(clock, table, sampling) if timed and clock is not None else None
    whole = Recording(table.source, list(columns), values, times, notes)
    if not timed:
        _refuse_gaps(whole, table.place)
    parts = [(whole, np.arange(len(values)))]
    if labels is not None:
        labels = labels.ffill()  # a label may stand only in its recording's first row
        parts = [
            (whole.rows(rows)._replace(label=_spell_label(labels.iloc[rows[0]])), rows)
            for rows in _groups(labels, by_time=times is not None)
        ]
    return [_with_times(own, rows, table, sampling) if timed else own for own, rows in parts]


def _groups(labels: pd.Series, *, by_time: bool) -> list[Array]:
    """Each recording's rows. Without times, a label that returns starts a new recording."""
    codes = pd.factorize(labels)[0]
    rows = codes.argsort(kind="stable") if by_time else np.arange(len(codes))
    return np.split(rows, run_starts(codes[rows])[1:])


def _spell_label(label: Any) -> str:
    if pd.isna(label):
        return "unlabelled"
    # One empty cell turns a column of whole numbers into floats.
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def find_column(wanted: str, names: Sequence[Hashable], source: str) -> Hashable:
    spelled = [str(name) for name in names]
    if (found := match_name([wanted], spelled)) is None:
        listed = ", ".join(spelled)[:300]
        raise InputError(f"{source} has no column {wanted}. Its columns are: {listed}.")
    return names[spelled.index(found)]


def _without_blanks(table: Table) -> Table:
    """Drop what spreadsheets leave around a table. An empty row within it is a missing sample."""
    frame, present = table.frame, table.frame.notna().to_numpy()
    filled = np.flatnonzero(present.any(axis=1))
    if not len(filled):
        raise InputError(f"{table.source} holds no samples.")
    named = (frame.columns != "") | present.any(axis=0)
    frame = frame.iloc[filled[0] : filled[-1] + 1, named]
    if "" in frame.columns[1:]:
        place = np.flatnonzero(named)[1:][frame.columns[1:] == ""][0] + 1
        raise InputError(f"Column {place} of {table.source} has values but no name. Name it.")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns of {table.source} are named {twice}. Rename one.")
    return table._replace(frame=frame, place=lambda row: table.place(filled[0] + row))


def _take_clock(
    columns: dict[Hashable, pd.Series], sampling: Sampling, table: Table, notes: list[str]
) -> pd.Series | None:
    """Remove the columns that tell where a row is, and return the one with the times."""
    spelled, source = {name: str(name).lower() for name in columns}, table.source
    if sampling.time_column:
        clocks = [find_column(sampling.time_column, list(columns), source)]
    else:
        clocks = [name for name in columns if TIME_NAME.fullmatch(spelled[name])]
        if len(clocks) > 1:
            raise InputError(
                f"{source} has the columns {clocks[0]} and {clocks[1]}. Give one as --time-column, "
                "and the other to --ignore."
            )
    clock = columns.pop(clocks[0]) if clocks else None
    # A clock or a counter that passed for a channel would be listed as driving the others.
    for name, column in list(columns.items()):
        if match_name(sampling.inputs or (), [str(name)]) is not None:
            continue  # a ramp is an ordinary stimulus
        rise = _rise(column)
        if spelled[name] in map(str.lower, sampling.channels or ()):
            break
        if spelled[name] == "t" and rise:
            clock = column if clock is None else clock
        elif name in table.levels:
            clock = column if clock is None and column.dtype.kind in "fmM" else clock
        elif ROW_LABELS.fullmatch(spelled[name]):
            clock = column if clock is None and column.dtype.kind not in "iu" else clock
        elif rise == "even":
            notes.append(
                f"Column {name} rises in even steps, like a clock, and was left out. "
                "--channels keeps it."
            )
        else:
            break
        del columns[name]
    return clock


def _rise(column: pd.Series) -> Literal["even", "uneven"] | None:
    """How a column of numbers rises, if it does so apart from a few jumps."""
    steps = np.diff(column.dropna().to_numpy(float)) if column.dtype.kind in "iuf" else np.zeros(0)
    if len(steps) < 2 or np.mean(steps > 0) < MOSTLY:
        return None
    even = np.isclose(steps, np.median(steps), rtol=1e-6, atol=0)
    return "even" if even.mean() >= MOSTLY else "uneven"


def _holds_words(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and not column.astype("str").str.contains(r"\d").any()


def _numbers(column: pd.Series, table: Table, sampling: Sampling) -> Array:
    if column.dtype.kind in "biuf":
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        text = column.astype("str").str.strip()
        text = text.mask(text.str.lower().isin(MISSING) | (text == sampling.missing))
        marks = str.maketrans("−.,", "-,." if sampling.decimal == "," else "-.,")
        values = pd.to_numeric(text.str.translate(marks), errors="coerce").to_numpy(np.float64)
        if (bad := np.isnan(values) & text.notna().to_numpy()).any():
            raise _not_a_number(text, bad, table)
    if sampling.missing is not None:
        values = np.where(values == pd.to_numeric(sampling.missing, "coerce"), np.nan, values)
    if np.isinf(values).any():
        raise InputError(
            f"Channel {column.name} is infinite in {table.place(int(np.isinf(values).argmax()))}. "
            "If that marks a missing sample, give --missing inf."
        )
    return np.asarray(values)


def _not_a_number(text: pd.Series, bad: Array, table: Table) -> InputError:
    row, (rows, columns) = int(bad.argmax()), table.frame.shape
    value = text.iloc[row]
    if re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", value):
        remedy = "For a decimal comma, give --decimal ,"
    elif bad.sum() < text.count():
        remedy = "Correct it, or give it as --missing."
    elif rows < columns:
        remedy = "Rows must be samples: transpose the table."
    else:
        remedy = f"Give {text.name} as --time-column or --recording-column, or to --ignore."
    return InputError(
        f"Column {text.name} has {value[:80]!r} in {table.place(row)}, which is not a number. "
        + remedy
    )


def _refuse_gaps(recording: Recording, place: Place) -> None:
    for row, column in np.argwhere(np.isnan(recording.values))[:1]:
        raise InputError(
            f"Channel {recording.names[column]} has no value in {place(row)}. With --derivatives, "
            "drop such rows from both tables."
        )


def _times(column: pd.Series, table: Table, sampling: Sampling) -> Array:
    """Numbers or dates, which are NaN or NaT in rows that are wholly empty."""
    absent = column.isna().to_numpy()
    if (lacking := table.frame[absent].notna().any(axis=1)).any():
        raise InputError(f"There is no time in {table.place(np.flatnonzero(absent)[lacking][0])}.")
    rows = np.flatnonzero(~absent)
    given = _as_arrow(column[~absent])
    try:
        parsed, clock = parse_times(given, sampling.text)
    except BadTime as bad:
        value, place = str(given[bad.row])[:80], table.place(rows[bad.row])
        raise InputError(f"The time {value!r} in {place} {bad.problem}.") from None
    if clock.kind == "number" and not sampling.time_format:
        refuse_packed_dates(parsed[:1000])
    known = parsed.view("datetime64[us]") if common_clock([clock]).kind == "date" else parsed
    return np.asarray(pd.Series(known, rows).reindex(range(len(column))))


def _as_arrow(column: pd.Series) -> Any:
    if column.dtype.kind in "iufM":
        return pa.array(column)
    if column.dtype.kind == "m":
        return pa.array(column.dt.total_seconds())
    text = column.astype("str")
    if text.str.fullmatch(r"\s*(\d+ days? )?\d+:\d\d:\d\d(\.\d+)?\s*").all():  # a stopwatch
        return pa.array(pd.to_timedelta(text).dt.total_seconds())
    return as_text(pa.array(text.to_numpy(object), pa.string()))


def _with_times(recording: Recording, places: Array, table: Table, sampling: Sampling) -> Recording:
    """With increasing times. `places` are the recording's rows in the table."""
    dt, times, values = sampling.dt or table.dt, recording.times, recording.values
    if times is None:
        return recording._replace(times=None if dt is None else np.arange(len(values)) * dt)
    rows = np.flatnonzero(pd.notna(times))
    if len(rows) > 2 and (times[rows[1:]] < times[rows[:-1]]).all():  # newest first
        rows = rows[::-1]
    if len(rows) < len(times) or rows[:1].any():
        times, values = times[rows], values[rows]
    for row in np.flatnonzero(times[1:] <= times[:-1])[:1] + 1:
        time, before = (pd.Index(times)[at] for at in (row, row - 1))
        fault = "is repeated" if time == before else f"follows {before}"
        raise InputError(
            f"The time {time} {fault} in {table.place(places[rows[row]])}. Times must increase: "
            "sort the rows, drop repeats, or tell recordings apart with --recording-column. If "
            "the clock is just too coarse, --ignore it and give --dt."
        )
    if sampling.dt:
        steps = np.diff(times)
        if len(steps) and steps.max() / steps.min() > 1.5:
            raise InputError(f"The times in {table.source} are uneven, so leave out --dt.")
        times = np.arange(len(times)) * sampling.dt
    return recording._replace(values=values, times=times)
