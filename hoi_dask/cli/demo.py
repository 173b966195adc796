"""The command that shows both halves."""

import hoi_dask
from hoi_dask.cli.app import RUNNING, Output, RunningOptions, app, finish, keywords


@app.command(sort_key=0)
def demo(*, output: Output = "demo", running: RunningOptions = RUNNING) -> None:
    """Run both halves on generated data. Nothing is downloaded."""
    finish(hoi_dask.demo(output, **keywords(running)), running)
