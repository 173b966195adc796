"""What `show` answers with: tables for a program, which print as text for a person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from hoi_dask.options import Measuring

BAR = 30


@dataclass(frozen=True)
class TopGroups:
    """The best groups of each size: `size`, `members`, `first_unit` and the forecast."""

    table: pd.DataFrame
    horizon: range
    notices: Sequence[str]

    def __str__(self) -> str:
        blocks = [
            f"Top groups of {size}, for units {_span(self.horizon)}\n{_ranking(own, 'members')}"
            for size, own in self.table.groupby("size")
        ]
        return _joined(blocks or ["No group is active."], self.notices)


@dataclass(frozen=True)
class Group:
    """One group.

    Attributes
    ----------
    timeline
        Every `unit`, its `start`, and the `events` that hold the whole group.
    features
        The paper's features in the last window; of a single node, its eight.
    forecast
        Its row of the forecast, or None if it isn't active or its size wasn't forecast.
    additions
        The active groups with one more member, the `addition`, best first.
    """

    members: Sequence[str]
    timeline: pd.DataFrame
    features: Mapping[str, float]
    forecast: Mapping[str, float] | None
    additions: pd.DataFrame
    measuring: Measuring
    horizon: range
    notices: Sequence[str]

    def __str__(self) -> str:
        window = self.measuring.window_of(self._active.start)
        features = "".join(f"\n  {name:<26}{value:,.6g}" for name, value in self.features.items())
        blocks = [
            f"{_printable('; '.join(self.members))}\n{self._forecast()}",
            self._timeline(),
            f"Features in units {_span(window)}{features}",
            self._additions(),
        ]
        return _joined(blocks, self.notices)

    @property
    def _active(self) -> range:
        return range(self.horizon.start - self.measuring.observe - 1, self.horizon.start)

    def _forecast(self) -> str:
        if self.forecast:
            return (
                "Expected in {expected:.2f} of units {units} (80% interval {low}-{high}). "
                "Probability of appearing again: {probability:.3f}."
            ).format(**self.forecast, units=_span(self.horizon))
        if len(self.members) not in self.measuring.sizes:
            return f"No forecast: size {len(self.members)} is not among --sizes."
        return f"No forecast: the group didn't appear in units {_span(self._active)}."

    def _timeline(self) -> str:
        counts = self.timeline["events"]
        if not counts.any():
            return "No event holds the whole group."
        rows = self.timeline[counts.cumsum() > 0]
        bars = ["#" * -(-BAR * count // counts.max()) for count in rows["events"]]
        return f"Timeline\n{_table(rows, '', bars)}"

    def _additions(self) -> str:
        size = len(self.members) + 1
        if size not in self.measuring.sizes:
            return f"No additions: size {size} is not among --sizes."
        if self.additions.empty:
            return f"No additions: nobody else joined them in units {_span(self._active)}."
        return f"Likeliest additions\n{_ranking(self.additions, 'addition')}"


def _ranking(forecasts: pd.DataFrame, names: str) -> str:
    columns = forecasts[["expected", "probability", "low", "high", "first_unit"]]
    return _table(columns, names, forecasts[names])


def _table(columns: pd.DataFrame, title: str, texts: Sequence[str]) -> str:
    """Aligned `columns`, and a text after each row, which may be of any length."""
    formats = dict.fromkeys(["expected", "probability"], "{:.3f}".format)
    lines = columns.to_string(index=False, formatters=formats).splitlines()
    rows = zip(lines, [title, *texts], strict=True)
    return "\n".join(f"  {line}  {_printable(text)}".rstrip() for line, text in rows)


def _printable(text: str) -> str:
    """A label can't break a line, or send the terminal commands."""
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in text)


def _span(units: range) -> str:
    return f"{units[0]}-{units[-1]}"


def _joined(blocks: Sequence[str], notices: Sequence[str]) -> str:
    return "\n\n".join([*blocks, *(f"Note: {notice}" for notice in notices)])
