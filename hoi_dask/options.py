"""Everything a user can set. The command line and the Python functions share these classes."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Annotated, Any, Literal, TypeVar, get_args
from zoneinfo import ZoneInfo

from cyclopts import Parameter, Token

from bayes_this import InputError

Window = Literal["from-first", "after-first", "past"]
Options = TypeVar("Options")

MAX_UNITS = 100_000
MAX_SUBSETS = 10**10


def _whole_numbers(_: type, tokens: Sequence[Token]) -> tuple[int, ...]:
    return tuple(int(part) for token in tokens for part in token.value.replace(",", " ").split())


@dataclass(frozen=True, kw_only=True)
class Running:
    """Where and how a job runs. Of these, only the seed can change a result.

    Parameters
    ----------
    scheduler
        Address of a running Dask scheduler. Without one, the job starts a cluster on loopback.
    workers
        Worker processes of the local cluster. One worker runs inside this process.
    threads
        Threads for each local worker. By default the workers share all cores.
    memory_limit
        Memory of the whole local cluster, such as 8GiB.
    seed
        Seed of everything that is sampled.
    quiet
        Print nothing but errors.
    """

    scheduler: str | None = None
    workers: int | None = None
    threads: int | None = None
    memory_limit: str | None = None
    seed: int = 0
    quiet: bool = False

    def __post_init__(self) -> None:
        require_at_least(self, workers=1, threads=1, seed=0)
        if self.scheduler and (self.workers or self.threads or self.memory_limit):
            raise InputError(
                "--workers, --threads and --memory-limit size a local cluster, "
                "so they can't be combined with --scheduler."
            )


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read events and divide their time into units.

    Parameters
    ----------
    unit
        Length of a time unit: a number, or a calendar period such as 1y, 3mo, 2w, 1d, 6h, 10min
        or 20s. By default, the natural unit that gives about 60 units.
    bins
        Divide the time range into this many equal units instead.
    since
        Leave out events before this time.
    until
        Leave out events at or after this time.
    max_edge_size
        Drop events with more nodes than this.
    event_column
        Column with the event ids of a long table.
    node_column
        Column with the node ids of a long table.
    members_column
        Column with the members, in a table with one row per event.
    time_column
        Column, or JSON attribute, with the times. By default time, timestamp or date.
    member_separator
        What separates the members in a text cell. By default a semicolon.
    time_format
        unix-s or unix-ms for numbers that are dates, or a pattern such as %d/%m/%Y.
    timezone
        Zone of calendar periods and of times that name none, such as Europe/Paris.
    separator
        What separates the columns of a text table, if not a comma, semicolon, tab or bar.
    encoding
        Encoding of a text table, such as cp1252 or utf-16.
    decimal
        Decimal mark of the times.
    """

    unit: str | float | None = None
    bins: int | None = None
    since: str | float | None = None
    until: str | float | None = None
    max_edge_size: int = 25
    event_column: str = "event"
    node_column: str = "node"
    members_column: str = "members"
    time_column: str | None = None
    member_separator: str | None = None
    time_format: str | None = None
    timezone: str | None = None
    separator: str | None = None
    encoding: str = "utf-8"
    decimal: Literal[".", ","] = "."

    def __post_init__(self) -> None:
        require_at_least(self, bins=1, max_edge_size=2)
        if self.unit is not None and self.bins is not None:
            raise InputError("Give either --unit or --bins, not both.")
        if self.member_separator == "":
            raise InputError("--member-separator can't be empty.")
        if self.separator is not None:
            object.__setattr__(self, "separator", self.separator.replace("\\t", "\t"))
            if len(self.separator.encode()) != 1:
                raise InputError(f"--separator is one ASCII character, not {self.separator!r}.")
        named = self.time_format in (None, "unix-s", "unix-ms", "number")
        if not named and "%" not in str(self.time_format):
            raise InputError("--time-format is unix-s, unix-ms or a pattern such as %d/%m/%Y.")
        try:
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)
        except LookupError:
            raise InputError(f"--encoding {self.encoding} is unknown.") from None
        try:
            if self.timezone:
                ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(f"--timezone {self.timezone} is no zone like Europe/Paris.") from None


@dataclass(frozen=True, kw_only=True)
class Measuring:
    """Which groups to follow, and for how long.

    Parameters
    ----------
    sizes
        Group sizes, from 2 to 6, such as 2,3,4.
    observe
        Units after a group's first in which its features are measured (Ts).
    horizon
        Units after those in which its persistence is counted (Tp).
    span
        Units, from its first, in which its span_persistence is counted. 30 by default, or the
        paper's value for a public data set given by name.
    window
        The events behind the features: from the group's first unit, after it, or all the past.
    """

    sizes: Annotated[tuple[int, ...], Parameter(converter=_whole_numbers)] = (2, 3, 4)
    observe: int = 5
    horizon: int = 10
    span: int = 30
    window: Window = "from-first"

    def __post_init__(self) -> None:
        require_at_least(self, observe=0, horizon=1, span=1)
        if not self.sizes or not set(self.sizes) <= {2, 3, 4, 5, 6}:
            raise InputError(f"--sizes takes sizes from 2 to 6, not {self.sizes}.")
        object.__setattr__(self, "sizes", tuple(sorted({int(size) for size in self.sizes})))
        if self.window not in get_args(Window):
            raise InputError(f"--window is one of {', '.join(get_args(Window))}.")
        if self.window == "after-first" and self.observe == 0:
            raise InputError("--window after-first needs --observe 1 or more.")
        if max(self.observe, self.horizon, self.span or 0) > MAX_UNITS:
            raise InputError(f"--observe, --horizon and --span are at most {MAX_UNITS:,} units.")

    @property
    def units_to_label(self) -> int:
        """How many units, its first included, it takes to know a group's persistence."""
        return self.observe + self.horizon + 1

    def window_of(self, first_unit: int) -> range:
        """The units whose events give the features of groups first seen in `first_unit`."""
        start = {"from-first": first_unit, "after-first": first_unit + 1, "past": 0}[self.window]
        return range(start, first_unit + self.observe + 1)


def require_at_least(options: object, **least: int) -> None:
    """Refuse each named option that is set to anything but a whole number from `least` up."""
    for name, bound in least.items():
        value = getattr(options, name)
        if value is not None and not (hasattr(value, "__index__") and value >= bound):
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} must be a whole number of at least {bound}, not {value}.")


def pick(kind: type[Options], given: Mapping[str, Any]) -> Options:
    """Build `kind` from those of the keyword arguments that belong to it."""
    return kind(**{name: given[name] for name in _names(kind) if name in given})


def refuse_unknown(given: Mapping[str, Any], *kinds: type) -> None:
    """Raise for a keyword argument that belongs to none of `kinds`."""
    known = [name for kind in kinds for name in _names(kind)]
    for name in given.keys() - set(known):
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, known, n=1))
        raise TypeError(f"Unknown option {name}.{hint}")


def _names(kind: type) -> list[str]:
    return [field.name for field in fields(kind)]
