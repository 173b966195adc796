"""The commands that count and measure HOIs."""

from typing import Annotated

from cyclopts import Parameter

import hoi_dask
from hoi_dask.cli.app import RUNNING, Output, RunningOptions, app, finish, keywords, simulate
from hoi_dask.options import Measuring, Reading

Events = Annotated[
    list[str],
    Parameter(help="A Benson folder; CSV, Parquet or JSON files; or a public data set's name."),
]
ReadingOptions = Annotated[Reading, Parameter(name="*", group="Input and time units")]
MeasuringOptions = Annotated[Measuring, Parameter(name="*", group="Persistence")]
READING, MEASURING = Reading(), Measuring()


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
