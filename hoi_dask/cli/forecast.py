"""The commands that forecast, and look into a forecast."""

from typing import Annotated

from cyclopts import Parameter

import hoi_dask
from hoi_dask.cli.app import RUNNING, Output, RunningOptions, app, finish, keywords
from hoi_dask.cli.events import MEASURING, READING, Events, MeasuringOptions, ReadingOptions


@app.command(sort_key=4)
def forecast(
    events: Events,
    /,
    *,
    output: Output,
    reading: ReadingOptions = READING,
    measuring: MeasuringOptions = MEASURING,
    running: RunningOptions = RUNNING,
) -> None:
    """Forecast which groups will keep meeting, with a backtest and a report."""
    finish(hoi_dask.forecast(events, output, **keywords(reading, measuring, running)), running)


@app.command(sort_key=5)
def show(folder: str, /, *nodes: Annotated[str, Parameter(name="NODE")], top: int = 10) -> None:
    """List a forecast's top groups, or one group's timeline and likeliest additions.

    Parameters
    ----------
    folder
        The result folder of a forecast.
    nodes
        The group's members, by label or name. Put -- before them if one starts with a hyphen.
    top
        How many groups of each size, or how many additions, to list.
    """
    print(hoi_dask.show(folder, *nodes, top=top))
