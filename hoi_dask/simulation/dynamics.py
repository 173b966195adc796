"""Writing generated time series, with the hypergraph behind them."""

import gzip
import io
from collections.abc import Iterator
from math import comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bayes_this import InputError
from bayes_this.simulate import Dynamics, Hypergraph, box_points, random_hypergraph
from bayes_this.simulate.dynamics import Model
from hoi_dask.arrays import Array
from hoi_dask.dynamics.edges import KINDS, spell_sources
from hoi_dask.dynamics.options import Simulating
from hoi_dask.options import pick, refuse_unknown
from hoi_dask.runtime import storage
from hoi_dask.runtime.result import Result
from hoi_dask.simulation.files import save_files

ENDINGS = (".csv", ".csv.gz", ".parquet")
MAX_NODES, MAX_VALUES, MAX_HYPEREDGES = 5_000, 10**8, 10**6
STATE_NOISE, DERIVATIVE_NOISE = 0.0005, 0.1
PAUSE = 100  # steps between two runs, which is a gap to any reader


class SimulatedSeries(NamedTuple):
    """Where the files are. `truth` has the first columns of edges.csv, and `weight`."""

    series: str
    derivatives: str | None
    truth: str
    samples: int
    nodes: int

    def __str__(self) -> str:
        lines = [f"{self.samples:,} generated samples of {self.nodes:,} channels: {self.series}"]
        lines += [f"Their derivatives: {self.derivatives}"] if self.derivatives else []
        return "\n".join([*lines, f"The hypergraph behind them: {self.truth}"])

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
    output: storage.Location, model: Model = "kuramoto", *, overwrite: bool = False, **options: Any
) -> SimulatedSeries:
    """Record a system on a random hypergraph.

    Parameters
    ----------
    output
        A folder for series.csv and truth.csv. Or a .csv, .csv.gz or .parquet file for the series,
        with NAME-truth.csv beside it.
    model
        "kuramoto", "lotka-volterra" or "sis": see `bayes_this.simulate.Dynamics`.
    **options
        The fields of `hoi_dask.dynamics.options.Simulating`, such as ``nodes=30``.
    """
    refuse_unknown(options, Simulating)
    plan = pick(Simulating, options)
    samples = plan.samples * plan.stretches
    if plan.nodes > MAX_NODES or samples * plan.nodes > MAX_VALUES:
        raise InputError(
            f"{samples:,} samples of {plan.nodes:,} nodes are past the limit of {MAX_NODES:,} "
            f"nodes and {MAX_VALUES:,} values."
        )
    rng = np.random.default_rng(plan.seed)
    systems = [Dynamics(graph, model, plan.damping) for graph in _hypergraphs(plan, rng)]
    names = [f"x{node + 1:0{len(str(plan.nodes))}}" for node in range(plan.nodes)]
    record = _at_points if plan.points else _along_runs
    parts = [record(system, plan, rng) for system in systems]
    arrays = [np.concatenate(own) for own in zip(*parts, strict=True)]
    tables = [pd.DataFrame(array, columns=names) for array in arrays]
    if not plan.points:
        tables[0].insert(0, "time", _times(plan))

    series, derivatives, truth = _paths(storage.absolute(output))
    urls = [series, derivatives][: len(tables)]
    contents = {url: _encode(url, table) for url, table in zip(urls, tables, strict=True)}
    contents[truth] = _truth(systems, names).to_csv(index=False, lineterminator="\n").encode()
    save_files(contents, overwrite=overwrite)
    return SimulatedSeries(series, derivatives if plan.points else None, truth, samples, plan.nodes)


def _hypergraphs(plan: Simulating, rng: np.random.Generator) -> Iterator[Hypergraph]:
    """One for each stretch: the lasting hyperedges, and passing ones that are none of those."""
    usual = {2: round(1.4 * plan.nodes), 3: round(0.6 * plan.nodes)}
    counts = {
        order: min(usual[order], comb(plan.nodes, order) // 2) if count is None else count
        for order, count in {2: plan.pairs, 3: plan.triads, 4: plan.quads}.items()
    }
    if sum(counts.values()) * plan.stretches > MAX_HYPEREDGES:
        raise InputError(f"The limit is {MAX_HYPEREDGES:,} hyperedges in all stretches together.")
    lasting = {order: round(count * (1 - plan.passing)) for order, count in counts.items()}
    groups = _draw(plan, lasting, rng)
    for _ in range(plan.stretches):
        fresh = [item for item in _draw(plan, counts, rng).items() if item[0] not in groups]
        own = list(groups.values())
        for order, count in counts.items():
            alike = [group for members, group in fresh if len(members) == order]
            own += alike[: count - lasting[order]]
        members, weights = [group for group, _ in own], [weight for _, weight in own]
        yield Hypergraph.of(plan.nodes, members, weights, directed=plan.directed)


def _draw(
    plan: Simulating, counts: dict[int, int], rng: np.random.Generator
) -> dict[frozenset[int], tuple[list[int], float]]:
    """Random groups by their members: each with its target first, and its weight."""
    graph = random_hypergraph(plan.nodes, counts, rng, directed=True, spread=plan.spread)
    return {
        frozenset([target, *sources]): ([target, *sources], weight)
        for (target, sources), weight in zip(graph.items(), graph.weights, strict=True)
    }


def _at_points(system: Dynamics, plan: Simulating, rng: np.random.Generator) -> list[Array]:
    states = system.center + box_points(plan.samples, plan.nodes, rng, side=plan.side)
    noise = DERIVATIVE_NOISE if plan.noise is None else plan.noise
    return [states, system.derivatives(states, noise, rng)]


def _along_runs(system: Dynamics, plan: Simulating, rng: np.random.Generator) -> list[Array]:
    length = min(plan.run_length, plan.samples)
    starts = system.center + box_points(-(-plan.samples // length), plan.nodes, rng, side=plan.side)
    noise = STATE_NOISE if plan.noise is None else plan.noise
    try:
        runs = system.trajectories(
            starts,
            plan.dt,
            length,
            process_noise=plan.process_noise,
            observation_noise=noise,
            seed=rng,
        )
    except InputError:
        raise InputError("The system blows up. Lower --dt, --side or --process-noise.") from None
    return [runs.reshape(-1, plan.nodes)[: plan.samples]]


def _times(plan: Simulating) -> Array:
    steps = np.where(np.arange(plan.samples) % plan.run_length, 1, PAUSE)
    ticks = np.tile(steps, plan.stretches).cumsum() - PAUSE
    return np.asarray(np.round(ticks * plan.dt, 12 - int(np.log10(plan.dt))))


def _truth(systems: list[Dynamics], names: list[str]) -> pd.DataFrame:
    frames = [s.hypergraph.to_frame().assign(stretch=number) for number, s in enumerate(systems)]
    truth = pd.concat(frames).drop(columns=[] if len(frames) > 1 else "stretch")
    truth["target"] = [names[node] for node in truth["target"]]
    truth["sources"] = [[names[node] for node in group] for group in truth["sources"]]
    return spell_sources(truth)


def _paths(output: str) -> tuple[str, str, str]:
    """Of the series, the derivatives and the truth."""
    for ending in ENDINGS:
        if output.lower().endswith(ending):
            stem = output[: -len(ending)]
            return output, f"{stem}-derivatives{ending}", f"{stem}-truth.csv"
    return f"{output}/series.csv", f"{output}/derivatives.csv", f"{output}/truth.csv"


def _encode(url: str, table: pd.DataFrame) -> bytes:
    if url.lower().endswith(".parquet"):
        return bytes(table.to_parquet(index=False))
    text = io.BytesIO()
    plain = pyarrow.csv.WriteOptions(quoting_header="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), text, plain)
    compressed = url.lower().endswith(".gz")
    return gzip.compress(text.getvalue(), 1, mtime=0) if compressed else text.getvalue()
