"""Telling what kind of input the user gave, and handing it to its reader."""

import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd
from dask.delayed import Delayed, delayed
from dask.tokenize import tokenize

from bayes_this import InputError
from hoi_dask.events.formats import benson, columnar, delimited, hif
from hoi_dask.events.formats.streams import plain_name
from hoi_dask.options import Reading
from hoi_dask.runtime import storage

ENDINGS = {
    "parquet": (".parquet", ".parq", ".pq"),
    "json": (".json", ".hif"),
    "text": (".csv", ".tsv", ".tab"),
}
UNREADABLE = (".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".npy", ".feather", ".h5")


class Blocks(NamedTuple):
    """Delayed blocks of events, and delayed tables of the nodes' `label` and `name`."""

    events: list[Delayed]
    names: Sequence[Delayed] = ()


@dataclass(frozen=True)
class Source:
    """Files of one format, or a data frame."""

    format: str
    files: list[str] = field(default_factory=list)
    frame: Any = None

    def describe(self) -> dict[str, Any]:
        """Where the input is, and a fingerprint that changes when it does."""
        if self.frame is None:
            return storage.describe_input(self.files) | {"format": self.format}
        # A lazy frame may give other rows next time, so its results are never reused.
        token = tokenize(self.frame) if isinstance(self.frame, pd.DataFrame) else uuid.uuid4().hex
        return {"name": "a data frame", "format": self.format, "fingerprint": token}

    def read(self, reading: Reading, scratch: str) -> Blocks:
        match self.format:
            case "frame":
                return Blocks(columnar.read_frame(self.frame, reading))
            case "parquet":
                return Blocks(columnar.read_parquet(self.files, reading))
            case "json":
                graphs = [delayed(hif.read_json)(url, reading) for url in self.files]
                return Blocks([graph[0] for graph in graphs], [graph[1] for graph in graphs])
            case "text":
                return Blocks(delimited.read_delimited(self.files, reading, scratch))
        parts = benson.find_parts(self.files) or {}
        labelled = [parts["node-labels"]] if "node-labels" in parts else []
        names = [delayed(benson.read_names)(url, reading) for url in labelled]
        return Blocks(benson.read_benson(parts, reading, scratch), names)


def find_source(events: Any) -> Source:
    """`events` is a path, folder, glob or URL, a list of those, or a pandas or Dask frame."""
    if hasattr(events, "columns") and hasattr(events, "iloc"):
        return Source("frame", frame=events)
    locations = events if isinstance(events, list | tuple) else [events]
    if not locations or not all(isinstance(place, str | os.PathLike) for place in locations):
        raise InputError(
            f"Events come as paths or as a pandas or Dask frame, not as {type(events).__name__}."
        )
    files = list(dict.fromkeys(url for place in locations for url in storage.expand(place)))
    if parts := benson.find_parts(files):
        return Source("benson", sorted(parts.values()))

    found = {
        name: [url for url in files if plain_name(url).endswith(endings)]
        for name, endings in ENDINGS.items()
    }
    found = {name: urls for name, urls in found.items() if urls}
    if len(found) > 1:
        examples = " and ".join(urls[0] for urls in found.values())
        raise InputError(f"The input mixes formats: {examples}. Give a glob such as '*.csv'.")
    name, readable = next(iter(found.items()), ("text", files))
    for url in files:
        # A file is skipped only if it plainly holds no events; otherwise rows would go missing.
        if plain_name(url).endswith(UNREADABLE):
            raise InputError(f"{url} is in a format that can't be read. Save it as CSV or Parquet.")
        if url not in readable and not plain_name(url).startswith(("readme", "licen")):
            raise InputError(f"{url} is unlike the other files. Give a glob such as '*.csv'.")
    return Source(name, readable)
