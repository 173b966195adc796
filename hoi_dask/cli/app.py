"""The application that commands register with, and what they have in common."""

from dataclasses import asdict
from typing import Annotated, Any

from cyclopts import App, Parameter

from hoi_dask import __version__
from hoi_dask.options import Running

app = App(
    name="hoi-dask",
    help="Which groups keep recurring in events, and which drive each other in time series.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
simulate = App(name="simulate", help="Generate events or dynamics, with the truth.")
app.command(simulate)

Output = Annotated[str, Parameter(name=["--output", "-o"], help="The result folder, or its URL.")]
RunningOptions = Annotated[Running, Parameter(name="*", group="Cluster")]
RUNNING = Running()


def keywords(*options: Any) -> dict[str, Any]:
    """Groups of options as the keyword arguments that the Python functions take."""
    pairs = (pair for group in options for pair in asdict(group).items())
    return {name: value for name, value in pairs if value is not None}


def finish(result: object, running: Running) -> None:
    """Print a job's closing summary."""
    if not running.quiet:
        print(result)
