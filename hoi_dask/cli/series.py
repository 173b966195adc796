"""The command that infers a hypergraph from time series."""

from typing import Annotated

from cyclopts import Parameter

import hoi_dask
from hoi_dask.cli.app import RUNNING, Output, RunningOptions, app, finish, keywords
from hoi_dask.dynamics.options import Inferring, Sampling

SamplingOptions = Annotated[Sampling, Parameter(name="*", group="Input")]
InferringOptions = Annotated[Inferring, Parameter(name="*", group="Inference")]
SAMPLING, INFERRING = Sampling(), Inferring()


@app.command(sort_key=6)
def infer(
    series: list[str],
    /,
    *,
    output: Output,
    derivatives: list[str] | None = None,
    nodes: str | None = None,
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
    nodes
        A table with the columns channel and node, where a node has several channels. Hyperedges
        then join nodes.
    """
    options = keywords(sampling, inferring, running)
    finish(hoi_dask.infer(series, output, derivatives=derivatives, nodes=nodes, **options), running)
