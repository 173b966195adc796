"""Dividing time into units. Every way of doing so comes down to the time at which each starts."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd

from bayes_this import InputError
from hoi_dask.arrays import Array, run_starts
from hoi_dask.events.times import UNIX_TICKS, Clock
from hoi_dask.options import MAX_UNITS, Reading

NATURAL_COUNT = 60
# Period: NumPy's code for it, how many make the next larger period, and its natural multiples.
PERIODS = {
    "y": ("Y", 1, (1, 2, 5, 10, 20, 50, 100)),
    "mo": ("M", 12, (1, 2, 3, 6)),
    "w": ("W", 1, (1, 2)),
    "d": ("D", 1, (1, 2)),
    "h": ("h", 24, (1, 2, 3, 6, 12)),
    "min": ("m", 60, (1, 2, 5, 10, 15, 30)),
    "s": ("s", 60, (1, 2, 5, 10, 20, 30)),
}
MONDAY = np.timedelta64(3, "D")  # NumPy's weeks start on Thursday
SHORTEST_GAP = 3


@dataclass(frozen=True)
class Units:
    """Unit u holds the times from `starts[u]` up to `starts[u + 1]`."""

    starts: Array
    name: str

    def of(self, times: Array) -> Array:
        return (self.starts.searchsorted(times, side="right") - 1).astype(np.int32)


def divide_time(sample: Array, clock: Clock, reading: Reading) -> Units:
    """Units for the events. `sample` is sorted, and includes the earliest and the latest time."""
    if not len(sample):
        return Units(sample, "none")
    low, high = (Fraction(str(time)) for time in sample[[0, -1]])  # 0.1 is exactly a tenth
    if reading.bins:
        count = _within_limit(reading.bins) if high > low else 1
        return _even_units(low, (high - low) / count, count, sample.dtype, f"{count} equal bins")

    unit = str(reading.unit or _natural_unit(sample, clock)).strip().lower()
    if period := re.fullmatch(rf"([1-9]\d*)?\s*({'|'.join(PERIODS)})", unit):
        if clock.kind != "date":
            raise InputError(
                f"--unit {unit} needs dates, but the times are numbers such as {sample[0]}. Give "
                "--unit as a number, or --time-format unix-s, unix-ms or %Y to say what they are."
            )
        return Units(_calendar_starts(sample, clock, int(period[1] or 1), period[2]), unit)
    if not re.fullmatch(r"[\d.]*\d(e[+-]?\d+)?", unit) or unit.count(".") > 1 or not float(unit):
        raise InputError(
            f"--unit takes a positive number or a period (1y, 3mo, 2w, 1d, 6h, 10min, 20s), "
            f"not {unit}."
        )
    if clock.kind == "date" and reading.time_format not in UNIX_TICKS:
        raise InputError(f"The times are dates, so --unit needs a period, such as {unit}d.")
    width = Fraction(unit) * UNIX_TICKS.get(reading.time_format or "", 1)
    return _even_units(low, width, _within_limit((high - low) // width + 1), sample.dtype, unit)


def _even_units(low: Fraction, width: Fraction, count: int, dtype: np.dtype, name: str) -> Units:
    cast = math.ceil if dtype.kind == "i" else float
    return Units(np.array([cast(low + unit * width) for unit in range(count)], dtype), name)


def _within_limit(count: int) -> int:
    if count > MAX_UNITS:
        raise InputError(
            f"That would make {count:,} time units, and the limit is {MAX_UNITS:,}. "
            "Give a longer --unit or fewer --bins."
        )
    return count


def _wall_clock(times: Array, clock: Clock) -> Array:
    dates = times.view("datetime64[us]")
    if clock.zone is None:
        return dates
    return np.asarray(pd.DatetimeIndex(dates, tz="UTC").tz_convert(clock.zone).tz_localize(None))


def _periods(ends: Array, multiple: int, period: str) -> range:
    """NumPy's numbers of the first period of each unit, between two wall-clock times."""
    code, in_parent, _ = PERIODS[period]
    shifted = ends + MONDAY if period == "w" else ends
    first, last = shifted.astype(f"datetime64[{code}]").astype(np.int64).tolist()
    if in_parent % multiple == 0:  # 3mo are the calendar's quarters, and 6h start at midnight
        first -= first % multiple
    return range(first, last + 1, multiple)


def _calendar_starts(sample: Array, clock: Clock, multiple: int, period: str) -> Array:
    code = PERIODS[period][0]
    ends = sample[[0, -1]]
    wall = _wall_clock(ends, clock)
    # Hours run on evenly when the clocks change; days and longer periods follow the wall clock.
    evenly = period in ("h", "min", "s")
    offset = wall[0].astype(np.int64) - ends[0]
    numbers = _periods((ends + offset).view(wall.dtype) if evenly else wall, multiple, period)
    _within_limit(len(numbers))
    starts = np.array(numbers).astype(f"datetime64[{code}]").astype("datetime64[us]")
    starts -= MONDAY * (period == "w")
    if evenly or clock.zone is None:
        return np.asarray(starts.view(np.int64) - offset)
    earliest = np.ones(len(starts), bool)
    local = pd.DatetimeIndex(starts).tz_localize(clock.zone, earliest, "shift_forward")
    return np.asarray(local.as_unit("us").asi8)


def _natural_unit(sample: Array, clock: Clock) -> str:
    """The unit that gives closest to 60 units, but is no finer than the times are recorded."""
    if clock.kind == "date":
        wall, counts = _wall_clock(sample, clock), dict[str, int]()
        for period, (code, _, multiples) in PERIODS.items():
            counts |= {f"{n}{period}": len(_periods(wall[[0, -1]], n, period)) for n in multiples}
            if period != "w" and (wall.astype(f"datetime64[{code}]") == wall).all():
                break
    else:
        span = float(sample[-1]) - float(sample[0])
        power = math.floor(math.log10(span / NATURAL_COUNT)) if span else 0
        if (sample == np.floor(sample)).all():
            power = max(power, 0)
        widths = [step * Fraction(10) ** power for step in (1, 2, 5, 10)]
        counts = {f"{float(width):.15g}": int(span // width) + 1 for width in widths}
    return min(counts, key=lambda unit: abs(counts[unit] - NATURAL_COUNT))


def unit_table(units: Units, events: Array, clock: Clock, reading: Reading) -> pd.DataFrame:
    """`unit`, its `start` in the input's own time, and the number of `events` in it."""
    starts = units.starts
    if tick := UNIX_TICKS.get(reading.time_format or ""):
        starts = starts / tick if (starts % tick).any() else starts // tick
    elif clock.kind == "date":
        dates = pd.DatetimeIndex(starts.view("datetime64[us]"))
        starts = dates.tz_localize("UTC").tz_convert(clock.zone) if clock.zone else dates
    return pd.DataFrame({"unit": np.arange(len(events)), "start": starts, "events": events})


def find_gaps(events: Array) -> list[range]:
    """The long stretches of units without events: most likely, nothing was recorded there."""
    edges = [*run_starts(events == 0).tolist(), len(events)]
    runs = map(range, edges[:-1], edges[1:])
    return [run for run in runs if events[run.start] == 0 and len(run) >= SHORTEST_GAP]
