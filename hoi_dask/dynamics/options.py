"""What a user can set about time series. The command line and Python share these classes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import inf
from typing import Annotated, Any, Literal

from cyclopts import Parameter, Token

from bayes_this import InputError
from hoi_dask.options import Reading, pick, require_at_least


def _split(_: type, tokens: Sequence[Token]) -> tuple[str, ...]:
    return tuple(part.strip() for token in tokens for part in token.value.split(","))


Names = Annotated[tuple[str, ...] | None, Parameter(converter=_split)]
Numbers = Annotated[tuple[float, ...] | None, Parameter(converter=_split)]


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How to read time series.

    Parameters
    ----------
    dt
        Time between samples, where the input has no times.
    time_column
        Column with the times. By default the one named time, timestamp or date.
    recording_column
        Column that tells the recordings in one table apart, such as trial.
    channels
        Use only these columns, such as Fz,Cz,Pz.
    ignore
        Leave out these columns.
    inputs
        Channels that may drive others and are not fitted, such as stimulus,temperature.
    header
        Whether a first line of numbers holds the channels' names.
    missing
        What stands for a missing value, besides an empty cell, NA and NaN. Such as -999.
    time_format
        Pattern of the dates, such as %d/%m/%Y.
    timezone
        Zone of dates that name none, such as Europe/Paris.
    separator
        What separates the columns of a text table, if not a comma, semicolon, tab, bar or spaces.
    encoding
        Encoding of a text table, such as cp1252 or utf-16.
    decimal
        Decimal mark of a text table.
    """

    dt: float | None = None
    time_column: str | None = None
    recording_column: str | None = None
    channels: Names = None
    ignore: Names = None
    inputs: Names = None
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    missing: str | None = None
    time_format: str | None = None
    timezone: str | None = None
    separator: str | None = None
    encoding: str = "utf-8"
    decimal: Literal[".", ","] = "."

    def __post_init__(self) -> None:
        if self.dt is not None and not 0 < self.dt < inf:
            raise InputError(f"--dt must be a positive number, not {self.dt}.")
        if self.dt is not None and self.time_column is not None:
            raise InputError("Give either --dt or --time-column, not both.")
        for name in ("channels", "ignore", "inputs"):
            if (given := getattr(self, name)) is not None:
                names = given.split(",") if isinstance(given, str) else given
                object.__setattr__(self, name, tuple(map(str, names)))
        object.__setattr__(self, "separator", self.text.separator)

    @property
    def chosen(self) -> tuple[str, ...]:
        """The only columns to use, if the user has limited them. Inputs need no second mention."""
        return (*self.channels, *(self.inputs or ())) if self.channels else ()

    @property
    def text(self) -> Reading:
        """The options that tables of events have too."""
        return pick(Reading, asdict(self))


@dataclass(frozen=True, kw_only=True)
class Inferring:
    """What to infer, and by which rule.

    Parameters
    ----------
    order
        The most members that a hyperedge can have: 2, 3 or 4.
    method
        fdr limits the share of false hyperedges; credible is the paper's rule; stls is THIS.
    fdr
        The share of false hyperedges to accept in each order.
    dynamics
        flow fits rates of change, and map the next state. auto chooses from the data.
    lags
        How many past samples an equation may use: 1 to 16, or auto to choose from the data.
    level
        Level of the credible interval, for --method credible.
    threshold
        --method stls drops each coefficient that is smaller than this. Coefficients are in the
        data's own units, so the right threshold changes with those.
    magnitude
        Keep the coefficients larger than this, in place of a credible interval.
    undirected
        Every hyperedge acts on all its members. This needs far fewer samples.
    diffusive
        Channels feel only differences of states. Needs common units.
    phases
        The states are angles in radians, wrapped or not. They may drift apart.
    band
        LOW,HIGH in cycles per unit of time, such as 8,12. Infer from each channel's phase in
        that band.
    abundances
        The states are amounts that grow in proportion to themselves, and zero means absent.
    remove_induced
        A pair within a listed triad may be a mere trace of it, so by default it is not listed.
        --remove-induced lists those that it can tell are real; it needs common units, and is on
        with --undirected. --keep-induced lists them all, marked maybe_induced.
    center
        The state about which the dynamics are expanded. By default each channel's mean.
    noise_sd
        Known noise of the derivatives, or else of the states, for --method credible and its check.
    difference_order
        Order of the finite differences that the paper's methods use.
    every
        Infer one hypergraph for each stretch of this many samples, and write events.parquet.
    each
        Infer one hypergraph for each recording, and count how many recordings share each effect.
    """

    order: int = 3
    method: Literal["fdr", "credible", "stls"] = "fdr"
    fdr: float = 0.05
    dynamics: Literal["auto", "flow", "map"] = "auto"
    lags: int | Literal["auto"] = "auto"
    level: float = 0.997
    threshold: float = 0.1
    magnitude: float | None = None
    undirected: bool = False
    diffusive: bool = False
    phases: bool = False
    band: Numbers = None
    abundances: bool = False
    remove_induced: Annotated[bool | None, Parameter(negative="--keep-induced")] = None
    center: float | None = None
    noise_sd: float | None = None
    difference_order: int = 2
    every: int | None = None
    each: bool = False

    def __post_init__(self) -> None:
        require_at_least(self, every=1, difference_order=1)
        if self.each and self.every:
            raise InputError("Give either --each or --every, not both.")
        if self.band is not None:
            object.__setattr__(self, "band", _two_numbers(self.band))

    @property
    def orders(self) -> range:
        return range(2, self.order + 1)

    @property
    def part(self) -> Literal["stretch", "recording"] | None:
        """What gets a hypergraph of its own, unless the series have one as a whole."""
        return "recording" if self.each else "stretch" if self.every else None

    @property
    def rule(self) -> dict[str, Any]:
        """The keywords of `bayes_this.prepare`, but for those that name channels."""
        settings = asdict(self)
        del settings["every"], settings["each"]
        return settings


def _two_numbers(band: Any) -> tuple[float, float]:
    try:
        low, high = map(float, band.split(",") if isinstance(band, str) else band)
    except (TypeError, ValueError):
        raise InputError("--band takes two frequencies, LOW,HIGH, such as 8,12.") from None
    return low, high
