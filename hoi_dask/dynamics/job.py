"""The job that infers a hypergraph from time series."""

from typing import Any

from bayes_this import InputError, Settings
from hoi_dask.dynamics.options import Inferring, Sampling
from hoi_dask.dynamics.report import page_stage
from hoi_dask.dynamics.source import find_series
from hoi_dask.dynamics.stage import hypergraph_stage
from hoi_dask.options import Running, pick, refuse_unknown
from hoi_dask.runtime.job import job
from hoi_dask.runtime.result import Result
from hoi_dask.runtime.storage import Location


def infer(series: Any, output: Location, *, derivatives: Any = None, **options: Any) -> Result:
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
    **options
        The command's options, such as ``dt=0.01`` or ``every=2000``: the fields of
        `hoi_dask.dynamics.options.Sampling` and `Inferring`, and of `hoi_dask.options.Running`.
    """
    refuse_unknown(options, Sampling, Inferring, Running)
    sampling, inferring = pick(Sampling, options), pick(Inferring, options)
    Settings(**inferring.rule)  # refuses a bad one before the cluster starts
    if derivatives is not None and sampling.dt:
        raise InputError("Give either --derivatives or --dt, not both.")
    states = find_series(series)
    slopes = None if derivatives is None else find_series(derivatives)
    inputs = states.files + (slopes.files if slopes else [])
    with job(output, pick(Running, options), inputs) as folder:
        page_stage(folder, hypergraph_stage(folder, states, slopes, sampling, inferring))
        return folder.publish()
