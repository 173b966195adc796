"""The commands that count and measure HOIs."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

import hoi_dask
from hoi_dask.cli.app import RUNNING, Output, RunningOptions, app, finish, keywords, simulate
from hoi_dask.options import Measuring, Reading


@dataclass(frozen=True, kw_only=True)
class MeasuringFlags(Measuring):
    span: int | None = None  # type: ignore[assignment]  # its default depends on the input


Events = Annotated[
    list[str],
    Parameter(help="A Benson folder; CSV, Parquet or JSON files; or a public data set's name."),
]
ReadingOptions = Annotated[Reading, Parameter(name="*", group="Input and time units")]
MeasuringOptions = Annotated[MeasuringFlags, Parameter(name="*", group="Persistence")]
READING, MEASURING = Reading(), MeasuringFlags()


@app.command(sort_key=1)
def persistence(
    events: Events,
    /,
    *,
    output: Output,
    reading: ReadingOptions = READING,
    measuring: MeasuringOptions = MEASURING,
    running: RunningOptions = RUNNING,
) -> None:
    """Find every group (HOI) in the events, its persistence, and their power laws."""
    finish(hoi_dask.persistence(events, output, **keywords(reading, measuring, running)), running)


@app.command(sort_key=2)
def features(
    events: Events,
    /,
    *,
    output: Output,
    reading: ReadingOptions = READING,
    measuring: MeasuringOptions = MEASURING,
    running: RunningOptions = RUNNING,
) -> None:
    """Find the groups and their persistence, and measure their 16 features."""
    finish(hoi_dask.features(events, output, **keywords(reading, measuring, running)), running)


@app.command(sort_key=3)
def analyze(
    events: Events,
    /,
    *,
    output: Output,
    null: bool = False,
    windows: bool = False,
    reading: ReadingOptions = READING,
    measuring: MeasuringOptions = MEASURING,
    running: RunningOptions = RUNNING,
) -> None:
    """Run the whole study: patterns, predictability and predictors, with a report.

    Parameters
    ----------
    null
        Also fit the power laws of time-shuffled and Chung-Lu versions of the data.
    windows
        Also score observation periods of 1, 3 and 5 units, with and without the past.
    """
    options = keywords(reading, measuring, running)
    finish(hoi_dask.analyze(events, output, null=null, windows=windows, **options), running)


@app.command(sort_key=8)
def fetch(name: str, /, *, quiet: bool = False) -> None:
    """Download one of the paper's 13 public data sets. Its name then works as EVENTS.

    Parameters
    ----------
    name
        Such as email-Enron, tags-math-sx or coauth-DBLP.
    quiet
        Show no progress.
    """
    print(hoi_dask.fetch(name, quiet=quiet))


@simulate.command(name="events")
def simulate_events(
    *,
    output: Annotated[str, Parameter(name=["--output", "-o"])],
    events: int | None = None,
    nodes: int | None = None,
    years: int = 40,
    profile: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Generate co-authorship data: returning teams, a few prolific authors, and growth.

    Parameters
    ----------
    output
        A .parquet, .csv or .csv.gz file for a long table, or any other name for a Benson folder.
    events
        How many papers. By default 30,000, or as many as the profile has.
    nodes
        About how many authors. By default one for every five authorships, as in DBLP.
    years
        How many years the papers cover, without a profile.
    profile
        Take the sizes and times from PROFILE-nverts.txt and PROFILE-times.txt, plain or .gz.
    seed
        The same seed gives the same data.
    overwrite
        Replace other data at the output.
    """
    print(
        hoi_dask.simulate_events(
            output,
            events=events,
            nodes=nodes,
            years=years,
            profile=profile,
            seed=seed,
            overwrite=overwrite,
        )
    )
