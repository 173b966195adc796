"""The files of an inference, and the tables in them."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from bayes_this import InputError, Result, Subjects
from hoi_dask.arrays import Array
from hoi_dask.dynamics.edges import as_events, as_hif, spell_sources
from hoi_dask.dynamics.fitting import Fitted
from hoi_dask.dynamics.models import MODEL, MODELS, write_models
from hoi_dask.dynamics.options import Inferring
from hoi_dask.runtime import parquet, storage

EDGES, HIF, EVENTS = "edges.csv", "hypergraph.hif.json", "events.parquet"
CANDIDATES, CHANNELS = "candidates.parquet", "channels.parquet"
NULL, SHAPES = "null.parquet", "shapes.parquet"
VERDICTS, NOTES = "tables/verdicts.csv", "tables/notes.csv"
EXPLAINED, SHARED = "tables/explained.csv", "tables/shared.csv"
SHARES = ["own", "pairs", "groups"]


def outputs(inferring: Inferring) -> list[str]:
    names = [EDGES, HIF, CANDIDATES, CHANNELS, VERDICTS, NOTES]
    if inferring.method == "fdr":
        names += [EXPLAINED, NULL] + ([MODELS] if inferring.part else [MODEL, SHAPES])
    return names + [EVENTS] * bool(inferring.every) + [SHARED] * inferring.each


def write_tables(
    root: str, fitted: Fitted, inferring: Inferring
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Write all `outputs`, and return the listed effects and the verdicts for the summary."""

    def stacked(table: Callable[[Result], pd.DataFrame]) -> pd.DataFrame:
        frames = {label: table(result) for label, result in fitted.results.items()}
        return _stack(frames, inferring)

    overview, verdicts = fitted.overview, _verdicts(fitted, inferring)
    owners = {channel: node for node, own in overview.nodes.items() for channel in own or [node]}
    effects = stacked(lambda result: result.edges)
    channels = stacked(lambda result: _channels(result, owners))
    unused = [] if inferring.every else ["stretch"]
    edges = effects.drop(columns=unused)

    metadata = storage.as_json(asdict(inferring)) | {"verdicts": verdicts["verdict"].tolist()}
    hif = as_hif(edges, overview.nodes, metadata, undirected=inferring.undirected)
    storage.write_json(f"{root}/{HIF}", hif)
    storage.write_csv(f"{root}/{EDGES}", spell_sources(edges))
    storage.write_csv(f"{root}/{VERDICTS}", verdicts)
    notes = stacked(lambda result: pd.DataFrame({"note": result.notes}))
    storage.write_csv(f"{root}/{NOTES}", notes.drop(columns=unused))
    parquet.write(f"{root}/{CANDIDATES}", stacked(_candidates))
    parquet.write(f"{root}/{CHANNELS}", channels)
    if inferring.every:
        parquet.write(f"{root}/{EVENTS}", as_events(effects, len(verdicts)))
    if inferring.each:
        storage.write_csv(f"{root}/{SHARED}", spell_sources(Subjects.of(fitted.outcomes).shared))
    if inferring.method == "fdr":
        columns = ["node", "channel", *SHARES, *filter(None, [inferring.part])]
        storage.write_csv(f"{root}/{EXPLAINED}", channels[columns])
        parquet.write(f"{root}/{NULL}", stacked(lambda own: own.null))
        models = {label: own.model for label, own in fitted.results.items() if own.model}
        write_models(root, models, inferring.part)
    if fitted.shapes is not None:
        parquet.write(f"{root}/{SHAPES}", fitted.shapes)
    return effects, verdicts


def _stack(frames: dict[int | str, pd.DataFrame], inferring: Inferring) -> pd.DataFrame:
    """One table from those of the parts. Without stretches, every row is in stretch 0."""
    filled = {label: frame for label, frame in frames.items() if len(frame)} or frames
    marked = [
        frame.assign(stretch=0, recording=label) if inferring.each else frame.assign(stretch=label)
        for label, frame in filled.items()
    ]
    return pd.concat(marked, ignore_index=True)


def _candidates(result: Result) -> pd.DataFrame:
    return result.candidates.assign(withheld=_among(result.candidates, result.withheld))


def _among(effects: pd.DataFrame, some: pd.DataFrame) -> Array:
    """Which of `effects` are `some`. Scores narrow a million rows down before names are read."""
    wanted = set(zip(some["target"], some["sources"], strict=True))
    found = np.array(effects["score"].isin(some["score"]))
    names = zip(effects["target"][found], effects["sources"][found], strict=True)
    found[found] = [effect in wanted for effect in names]
    return found


def _channels(result: Result, owners: dict[Any, Any]) -> pd.DataFrame:
    names = result.nodes.index
    table = result.nodes.join(result.explained).reset_index()
    return table.assign(node=[owners[name] for name in names], channel=names)


def _verdicts(fitted: Fitted, inferring: Inferring) -> pd.DataFrame:
    """A row for each part, also for one that could not be fitted."""
    parts = fitted.overview.parts
    table = pd.DataFrame([_verdict(own, inferring.orders) for own in fitted.outcomes])
    table.insert(0, "stretch", 0 if inferring.each else range(len(parts)))
    table.insert(1, "start", [part.start for part in parts])
    if inferring.each:
        table["recording"] = [part.label for part in parts]
    return table.astype({"lags": "Int64"})


def _verdict(result: Result | InputError, orders: range) -> dict[str, Any]:
    row: dict[str, Any]
    if isinstance(result, InputError):
        row = {"samples": 0, "effects": 0, "verdict": "unusable", "test": None, "p_value": None}
        row["text"] = str(result)
        for order in orders:
            row |= {f"verdict_{order}": "unusable", f"text_{order}": str(result)}
        return row | {"dynamics": None, "lags": None}
    row = {
        "samples": result.samples,
        "effects": len(result.edges),
        "verdict": result.verdict.code,
        "test": result.check.test,
        "p_value": result.check.p_value,
        "text": result.verdict.text,
    }
    for order in orders:
        own = result.verdicts[order]
        row |= {f"verdict_{order}": own.code, f"text_{order}": own.text}
    form = result.model.form if result.model else None  # the paper's methods have only one
    return row | {"dynamics": form.dynamics if form else "flow", "lags": form.lags if form else 1}
