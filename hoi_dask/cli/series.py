"""The commands on time series."""

from collections.abc import Callable
from typing import Annotated, Any

from cyclopts import Parameter

import hoi_dask
from hoi_dask.cli.app import RUNNING, Output, RunningOptions, app, finish, keywords, simulate
from hoi_dask.dynamics.options import Inferring, Sampling, Simulating

SamplingOptions = Annotated[Sampling, Parameter(name="*", group="Input")]
InferringOptions = Annotated[Inferring, Parameter(name="*", group="Inference")]
SimulatingOptions = Annotated[Simulating, Parameter(name="*", group="System and recording")]
SAMPLING, INFERRING, SIMULATING = Sampling(), Inferring(), Simulating()
MODELS = {
    "kuramoto": "Record the paper's coupled oscillators on a random hypergraph.",
    "lotka-volterra": "Record species that compete in pairs and groups.",
    "sis": "Record a contagion that spreads in pairs and groups.",
}


@app.command(sort_key=6)
def infer(
    series: list[str],
    /,
    *,
    output: Output,
    derivatives: list[str] | None = None,
    sampling: SamplingOptions = SAMPLING,
    inferring: InferringOptions = INFERRING,
    running: RunningOptions = RUNNING,
) -> None:
    """Infer which groups of channels drive each other in time series, with a report.

    Parameters
    ----------
    series
        CSV, TSV, Parquet, .npy or EDF files, with a column for each channel. Several files are
        several recordings of one system.
    derivatives
        Measured derivatives, in files of the same shape. Then no times are needed.
    """
    options = keywords(sampling, inferring, running)
    finish(hoi_dask.infer(series, output, derivatives=derivatives, **options), running)


def _simulator(model: Any) -> Callable[..., None]:
    def command(
        *,
        output: Annotated[
            str,
            Parameter(
                name=["--output", "-o"],
                help="A folder for series.csv and truth.csv; or a .csv, .csv.gz or .parquet file.",
            ),
        ],
        overwrite: Annotated[bool, Parameter(help="Replace other data at the output.")] = False,
        simulating: SimulatingOptions = SIMULATING,
    ) -> None:
        options = keywords(simulating)
        print(hoi_dask.simulate_dynamics(output, model, overwrite=overwrite, **options))

    return command


for _model, _help in MODELS.items():
    simulate.command(_simulator(_model), name=_model, help=_help)
