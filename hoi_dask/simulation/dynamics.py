"""Writing generated time series, with the hypergraph behind them."""

import gzip
import io
import shlex
from dataclasses import fields
from typing import Any, NamedTuple, cast, get_args

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bayes_this import InputError
from bayes_this.simulate import SYSTEMS
from bayes_this.simulate.dynamics import Model
from hoi_dask.dynamics.edges import KINDS
from hoi_dask.options import refuse_unknown
from hoi_dask.runtime import storage
from hoi_dask.runtime.result import Result
from hoi_dask.simulation.files import save_files
from hoi_dask.simulation.nearby import nearby_tables
from hoi_dask.simulation.options import Roaming, Simulating
from hoi_dask.simulation.roaming import roaming_tables
from hoi_dask.simulation.tables import Tables

ENDINGS = (".csv", ".csv.gz", ".parquet")
MODELS = (*get_args(Model), *SYSTEMS)


class SimulatedSeries(NamedTuple):
    """Where the files are. `truth` has the first columns of edges.csv, and `weight`."""

    series: str
    derivatives: str | None
    truth: str
    samples: int
    nodes: int
    channels: int
    node_table: str | None  # of `channel` and `node`, where nodes have several channels
    command: list[str]  # the words after `hoi-dask` that infer from these files, but for -o

    def __str__(self) -> str:
        lines = [f"{self.samples:,} generated samples of {self.channels:,} channels: {self.series}"]
        lines += [f"Their derivatives: {self.derivatives}"] if self.derivatives else []
        lines += [f"Their {self.nodes:,} nodes: {self.node_table}"] if self.node_table else []
        lines += [f"The hypergraph behind them: {self.truth}"]
        return "\n".join([*lines, f"To infer it: hoi-dask {shlex.join(self.command)} -o result"])

    def compare(self, result: Result) -> str:
        """A sentence on how much of the truth a result of `infer` holds."""
        truth, edges = storage.read_csv(self.truth), result.table("edges")
        shared = truth.columns.intersection(edges.columns)
        both = truth.merge(edges.astype(truth.dtypes[shared]), "outer", indicator="side")
        parts = []
        for order, own in both.groupby("order"):
            found, missed, false = own["side"].value_counts()[["both", "left_only", "right_only"]]
            marked = own["maybe_induced"][own["side"] == "right_only"].sum()
            wrong = f"{false:,} false" + (
                f", {marked:,} of them marked maybe induced" if marked else ""
            )
            parts.append(f"{found:,} of {found + missed:,} in {KINDS[order]}s ({wrong})")
        return f"Of the true effects on a channel, it found {' and '.join(parts) or 'none'}."


def simulate_dynamics(
    output: storage.Location, model: str = "kuramoto", *, overwrite: bool = False, **options: Any
) -> SimulatedSeries:
    """Record a system on a random hypergraph.

    Parameters
    ----------
    output
        A folder for series.csv and truth.csv, and for derivatives.csv or nodes.csv if the system
        has them. Or a .csv, .csv.gz or .parquet file for the series, with NAME-truth.csv and the
        others beside it.
    model
        Near one state: "kuramoto", "lotka-volterra" or "sis" (`bayes_this.simulate.Dynamics`).
        Far from any: "oscillators", "genes", "species", "rossler", "logistic-maps", "lorenz96",
        "neural-masses", "van-der-pol" or "double-wells" (`bayes_this.simulate.record`).
    **options
        Such as ``nodes=30``: the fields of `Simulating` for the first three models, and of
        `Roaming` for the others. Both are in `hoi_dask.simulation.options`.
    """
    tables = _generate(model, options)
    series, truth, others = _paths(storage.absolute(output))
    contents, command = {series: _encode(series, tables.series)}, ["infer", series, *tables.flags]
    beside = {option: others[option] for option in tables.beside}
    for option, url in beside.items():
        contents[url] = _encode(url, tables.beside[option])
        command += [f"--{option}", url]
    contents[truth] = tables.truth.to_csv(index=False, lineterminator="\n").encode()
    save_files(contents, overwrite=overwrite)
    return SimulatedSeries(
        series=series,
        derivatives=beside.get("derivatives"),
        truth=truth,
        samples=len(tables.series),
        nodes=tables.beside["nodes"]["node"].nunique() if "nodes" in beside else tables.channels,
        channels=tables.channels,
        node_table=beside.get("nodes"),
        command=command,
    )


def _generate(model: str, options: dict[str, Any]) -> Tables:
    if model not in MODELS:
        raise InputError(f"There is no model {model!r}. Use one of {MODELS}.")
    refuse_unknown(options, Simulating, Roaming)
    known = [field.name for field in fields(Roaming if model in SYSTEMS else Simulating)]
    if useless := [name for name in options if name not in known]:
        raise InputError(f"{model} has no use for {useless[0]}. It takes {', '.join(known)}.")
    if model in SYSTEMS:
        return roaming_tables(model, Roaming(**options))
    return nearby_tables(cast(Model, model), Simulating(**options))


def _paths(output: str) -> tuple[str, str, dict[str, str]]:
    """Of the series, the truth, and the files that `infer` takes by options."""
    series, prefix, ending = f"{output}/series.csv", f"{output}/", ".csv"
    for known in ENDINGS:
        if output.lower().endswith(known):
            series, prefix, ending = output, f"{output[: -len(known)]}-", known
    others = {"derivatives": f"{prefix}derivatives{ending}", "nodes": f"{prefix}nodes.csv"}
    return series, f"{prefix}truth.csv", others


def _encode(url: str, table: pd.DataFrame) -> bytes:
    if url.lower().endswith(".parquet"):
        return bytes(table.to_parquet(index=False))
    text = io.BytesIO()
    plain = pyarrow.csv.WriteOptions(quoting_header="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), text, plain)
    compressed = url.lower().endswith(".gz")
    return gzip.compress(text.getvalue(), 1, mtime=0) if compressed else text.getvalue()
