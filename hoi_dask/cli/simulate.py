"""The commands that simulate time series, one for each kind of system."""

from collections.abc import Callable
from typing import Annotated

from cyclopts import Parameter

import hoi_dask
from hoi_dask.cli.app import keywords, simulate
from hoi_dask.simulation.options import Roaming, Simulating

Output = Annotated[
    str,
    Parameter(
        name=["--output", "-o"],
        help="A folder for series.csv and truth.csv; or a .csv, .csv.gz or .parquet file.",
    ),
]
Overwrite = Annotated[bool, Parameter(help="Replace other data at the output.")]
FLATTENED = Parameter(name="*", group="System and recording")
SIMULATING, ROAMING = Simulating(), Roaming()
MODELS = {
    "kuramoto": "Record the paper's coupled oscillators on a random hypergraph.",
    "lotka-volterra": "Record species that compete in pairs and groups.",
    "sis": "Record a contagion that spreads in pairs and groups.",
}
ROAMING_MODELS = {
    "oscillators": "Record the drifting phases of weakly coupled, unlike oscillators.",
    "genes": "Record a gene circuit with Hill functions and AND gates.",
    "species": "Record species with saturating effects on growth, some of them absent.",
    "rossler": "Record chaotic Rössler nodes of three channels each.",
    "logistic-maps": "Record coupled chaotic maps.",
    "lorenz96": "Record the Lorenz-96 ring, which has only triads.",
    "neural-masses": "Record noise-driven firing-rate units that gate each other's inputs.",
    "van-der-pol": "Record unlike relaxation oscillators, each a position and a velocity.",
    "double-wells": "Record bistable units that noise drives from one well to the other.",
}


def _write(model: str, output: str, overwrite: bool, options: Simulating | Roaming) -> None:
    print(hoi_dask.simulate_dynamics(output, model, overwrite=overwrite, **keywords(options)))


def _simulator(model: str) -> Callable[..., None]:
    def command(
        *,
        output: Output,
        overwrite: Overwrite = False,
        simulating: Annotated[Simulating, FLATTENED] = SIMULATING,
    ) -> None:
        _write(model, output, overwrite, simulating)

    return command


def _roaming_simulator(model: str) -> Callable[..., None]:
    def command(
        *,
        output: Output,
        overwrite: Overwrite = False,
        roaming: Annotated[Roaming, FLATTENED] = ROAMING,
    ) -> None:
        _write(model, output, overwrite, roaming)

    return command


for _model, _help in MODELS.items():
    simulate.command(_simulator(_model), name=_model, help=_help)
for _model, _help in ROAMING_MODELS.items():
    simulate.command(_roaming_simulator(_model), name=_model, help=_help)
