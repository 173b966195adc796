"""The job that infers a hypergraph from time series."""

from typing import Any

from bayes_this import InputError, Settings
from hoi_dask.dynamics.nodes import Nodes, NodeTable
from hoi_dask.dynamics.options import Inferring, Sampling
from hoi_dask.dynamics.report import page_stage
from hoi_dask.dynamics.source import find_series
from hoi_dask.dynamics.stage import hypergraph_stage
from hoi_dask.options import Running, pick, refuse_unknown
from hoi_dask.runtime.job import job
from hoi_dask.runtime.result import Result
from hoi_dask.runtime.storage import Location


def infer(
    series: Any,
    output: Location,
    *,
    derivatives: Any = None,
    nodes: Nodes | None = None,
    **options: Any,
) -> Result:
    """Infer which groups of channels drive each channel, as `bayes_this.infer`, on a cluster.

    Parameters
    ----------
    series
        A path, folder, glob or URL, or an array or frame with a row for each sample. Several
        files, or a list, are several recordings of one system.
    output
        The result folder. If it holds the result for this input and these settings, that is reused.
    derivatives
        Measured derivatives, in the same form. Without them the series need times, or ``dt``.
    nodes
        For nodes of several channels: the path of a table of `channel` and `node`, or a mapping
        such as ``{"a": ["x0", "y0"], "b": ["x1", "y1"]}``.
    **options
        The command's options, such as ``dt=0.01`` or ``every=2000``: the fields of
        `hoi_dask.dynamics.options.Sampling` and `Inferring`, and of `hoi_dask.options.Running`.

    Returns
    -------
    The result folder. Its `table` reads "edges" and the other tables, and its `model` predicts.
    """
    refuse_unknown(options, Sampling, Inferring, Running)
    sampling, inferring = pick(Sampling, options), pick(Inferring, options)
    # This refuses a bad setting before the cluster starts, while the channels are still unknown.
    Settings(**inferring.rule, inputs=sampling.inputs, nodes=None if nodes is None else {})
    if derivatives is not None and sampling.dt:
        raise InputError("Give either --derivatives or --dt, not both.")
    table = None if nodes is None else NodeTable.of(nodes, sampling)
    states = find_series(series, besides=table.url if table else None)
    slopes = None if derivatives is None else find_series(derivatives)
    inputs = states.files + (slopes.files if slopes else [])
    with job(output, pick(Running, options), inputs) as folder:
        page_stage(folder, hypergraph_stage(folder, states, slopes, table, sampling, inferring))
        return folder.publish()
