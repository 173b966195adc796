"""Reading times: whole numbers, decimals, or dates as microseconds since 1970."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from bayes_this import InputError
from hoi_dask.arrays import Array
from hoi_dask.events.ids import as_text
from hoi_dask.options import Reading

UNIX_TICKS = {"unix-s": 10**6, "unix-ms": 10**3}
LAST_INSTANT = 253_402_300_800 * 10**6  # the end of the year 9999
ENDS_IN_ZONE = r"\d:\d\d[\d:.,]*\s*(?:Z|[+-]\d\d(?::?\d\d)?)$"


@dataclass(frozen=True)
class Clock:
    """What a block's times are. `patterns` are the date spellings that fit all of them."""

    kind: Literal["number", "date"]
    zone: str | None = None
    patterns: frozenset[str] = frozenset()


class BadTime(Exception):
    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


def parse_times(column: pa.Array, reading: Reading) -> tuple[Array, Clock]:
    """Read a column without nulls. Dates that have a zone come back as instants in UTC."""
    if pa.types.is_temporal(column.type) and not pa.types.is_duration(column.type):
        return _from_timestamps(column, reading)
    if reading.time_format and "%" in reading.time_format:
        return _from_dates(as_text(column), reading)
    numbers = _numbers(column, reading)
    if numbers is None:
        return _from_dates(column, reading)
    if not np.isfinite(numbers).all():
        raise BadTime(int(np.isfinite(numbers).argmin()), "is not a finite number")
    if tick := UNIX_TICKS.get(reading.time_format or ""):
        if (too_far := np.abs(numbers) >= LAST_INSTANT // tick).any():
            raise BadTime(int(too_far.argmax()), f"is no date in {reading.time_format}")
        return np.round(numbers * tick).astype(np.int64), Clock("date", reading.timezone or "UTC")
    return numbers, Clock("number")


def _numbers(column: pa.Array, reading: Reading) -> Array | None:
    if column.type != pa.large_string():
        return np.array(column.cast("int64" if pa.types.is_integer(column.type) else "float64"))
    if reading.decimal == ",":
        dotted = pc.index(pc.match_substring_regex(column, r"^-?[\d,]*\.[\d,]*$"), True).as_py()
        if dotted >= 0:
            raise BadTime(dotted, "has a point, but --decimal is a comma")
        column = pc.replace_substring(column, ",", ".")
    for kind in (pa.int64(), pa.float64()):
        if (numbers := _cast(column, kind)) is not None:
            return np.array(numbers)
    if _cast(column[:1], pa.float64()) is None:
        return None
    row = int(pd.to_numeric(column.to_pandas(), errors="coerce").isna().to_numpy().argmax())
    raise BadTime(row, _hint(column[row].as_py(), "is not a number, unlike the times before it"))


def _cast(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        text[:64].cast(kind)  # Arrow is slow to fail on many rows
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


def _from_timestamps(column: pa.Array, reading: Reading) -> tuple[Array, Clock]:
    zone = getattr(column.type, "tz", None)
    stamps = column.cast(pa.timestamp("us", zone), safe=False)
    if reading.timezone and not zone:
        stamps = pc.assume_timezone(
            stamps, reading.timezone, ambiguous="earliest", nonexistent="latest"
        )
    return np.array(stamps.cast(pa.int64())), Clock("date", reading.timezone or zone)


def _from_dates(text: pa.Array, reading: Reading) -> tuple[Array, Clock]:
    given = reading.time_format if "%" in (reading.time_format or "") else None
    if not given:
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            if (stamps := _cast(text, kind)) is not None:
                return _from_timestamps(stamps, reading)

    encoded = text.dictionary_encode()
    spelled, rows = encoded.dictionary.to_pandas(), encoded.indices.to_numpy()
    parsed = {
        pattern: pd.to_datetime(spelled, format=pattern, errors="coerce", utc=True)
        for pattern in ([given] if given else _patterns_like(spelled[0]))
    }
    fitting = sorted(pattern for pattern, dates in parsed.items() if dates.notna().all())
    if not fitting:
        misfit = max(int(dates.isna().to_numpy().argmax()) for dates in parsed.values())
        problem = f"doesn't fit {given}" if given else "is not a date that can be read as it is"
        raise BadTime(int((rows == misfit).argmax()), _hint(spelled[misfit], problem))

    instants = parsed[fitting[0]].dt.tz_localize(None).to_numpy("datetime64[us]", copy=True)
    zoned = spelled.str.contains(ENDS_IN_ZONE).to_numpy() | ("%z" in fitting[0].lower())
    if zoned.any() and not zoned.all() and not reading.timezone:
        row = int((zoned[rows] != zoned[0]).argmax())
        raise BadTime(row, "mixes dates with and without a zone; --timezone gives the missing one")
    times = instants.view(np.int64)
    times[~zoned], _ = _from_timestamps(pa.array(instants[~zoned]), reading)
    zone = reading.timezone or ("UTC" if zoned.any() else None)
    return times[rows], Clock("date", zone, frozenset(fitting if _is_unclear(fitting[0]) else ()))


def _patterns_like(date: str) -> list[str]:
    """The spellings that `date` could be in: day first and month first are both tried."""
    if pd.notna(pd.to_datetime(date, format="ISO8601", errors="coerce")):
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(date, dayfirst=first) for first in (False, True)}
    patterns = {guess for guess in guesses if guess and "%Y" in guess and "%Y-%d" not in guess}
    patterns |= {pattern.replace("%B", "%b") for pattern in patterns}  # May is both
    return sorted(patterns) or ["ISO8601"]


def _is_unclear(pattern: str) -> bool:
    return "%d" in pattern and "%m" in pattern and not pattern.startswith("%Y")


def _hint(value: str, problem: str) -> str:
    if re.fullmatch(r"-?\d+,\d+", value):
        return f"{problem}; for a decimal comma, give --decimal ,"
    if "number" in problem:
        return problem
    return f"{problem}; --time-format takes a pattern such as %d/%m/%Y"


def common_clock(clocks: Iterable[Clock]) -> Clock:
    """The clock of all blocks together, with at most one date pattern."""
    clocks = set(clocks)
    if len({clock.kind for clock in clocks}) > 1:
        raise InputError("Some times are numbers and others are dates. Use one kind throughout.")
    zones = {clock.zone for clock in clocks}
    if len(zones) > 1:
        raise InputError("The dates are in different zones, or some in none. Give --timezone.")
    spellings = [clock.patterns for clock in clocks if clock.patterns]
    patterns = frozenset.intersection(*spellings) if spellings else frozenset()
    if spellings and len(patterns) != 1:
        choices = " or ".join(f"'{pattern}'" for pattern in sorted(frozenset.union(*spellings)))
        raise InputError(
            f"It is unclear which is the day in the dates. Give --time-format {choices}."
        )
    return Clock(
        next((clock.kind for clock in clocks), "number"), next(iter(zones), None), patterns
    )


def refuse_packed_dates(sample: Array) -> None:
    """Numbers like 20210304 are dates to people, and would be far from evenly spaced as numbers."""
    likely = len(sample) and sample.dtype.kind == "i" and 19_000_101 <= sample.min() < 21_000_000
    if (
        likely
        and pd.to_datetime(sample.astype(str), format="%Y%m%d", errors="coerce").notna().all()
    ):
        raise InputError(
            f"Times such as {sample[0]} may be dates. Give --time-format %Y%m%d if they are, "
            "and --time-format number if not."
        )


def parse_bound(option: str, value: object, clock: Clock, reading: Reading) -> float:
    """The value of --since or --until on `clock`. A year or an ISO date always serves for dates."""
    text = str(value).strip()
    is_date = clock.kind == "date"
    if is_date and re.fullmatch(r"\d{4}(-\d\d)?", text):
        text = f"{text}-01-01"[:10]
    for pattern in (reading.time_format, *clock.patterns, None):
        spelling = Reading(time_format=pattern, timezone=clock.zone)
        try:
            times, own = parse_times(pa.array([text], pa.large_string()), spelling)
        except BadTime:
            continue
        if own.kind == clock.kind and len(own.patterns) < 2:
            bound: float = times[0].item()
            return bound
    expected = "a date such as 2021-03-04" if is_date else "a number"
    raise InputError(f"{option} must be {expected}, like the times of the events, not {value}.")
