"""Writing generated events in the formats that the jobs read."""

import io
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bayes_this import InputError
from hoi_dask.arrays import Array, offsets_of
from hoi_dask.events.batch import Events
from hoi_dask.events.formats.streams import open_input
from hoi_dask.runtime import storage
from hoi_dask.simulation.coauthors import draw_members, draw_profile
from hoi_dask.simulation.files import save_files

DEFAULT_EVENTS, MAX_EVENTS = 30_000, 200_000_000
AUTHORS_PER_SEAT = 0.187  # as in DBLP


class Simulated(NamedTuple):
    path: str
    events: int
    nodes: int

    def __str__(self) -> str:
        return f"{self.events:,} generated events among {self.nodes:,} nodes: {self.path}"


def simulate_events(
    output: storage.Location,
    *,
    events: int | None = None,
    nodes: int | None = None,
    years: int = 40,
    profile: storage.Location | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Simulated:
    """Generate co-authorship data with returning teams, heavy-tailed degrees and growth.

    `output` is a .parquet, .csv or .csv.gz file for a long table, or else a Benson folder. There
    are `events` papers by about `nodes` authors. With a `profile`, the sizes and times are those in
    ``PROFILE-nverts.txt`` and ``PROFILE-times.txt``, resampled if `events` is given.
    """
    for name, value in {"events": events, "nodes": nodes, "years": years}.items():
        if value is not None and not 1 <= value <= MAX_EVENTS:
            raise InputError(f"--{name} must be from 1 to {MAX_EVENTS:,}, not {value:,}.")
    rng = np.random.default_rng(seed)
    if profile is None:
        sizes, times = draw_profile(events or DEFAULT_EVENTS, years, rng)
    else:
        sizes, times = _read_profile(storage.absolute(profile))
        if events is not None:
            rows = rng.integers(len(sizes), size=events)
            sizes, times = sizes[rows], times[rows]

    order = times.argsort(kind="stable")
    wanted = nodes or max(round(sizes.sum() * AUTHORS_PER_SEAT), 1)
    members = draw_members(sizes[order], times[order], wanted, rng)
    authors = int(members.max(initial=-1)) + 1
    # As in real files, neither ids nor rows are in order of time.
    members = (rng.permutation(authors).astype(np.int32) + 1)[members]
    papers = Events(order + 1, times[order], offsets_of(sizes[order]), members).take(
        order.argsort()
    )
    path = storage.absolute(output)
    save_files(_encode(papers, path), overwrite=overwrite)
    return Simulated(path, len(sizes), authors)


def _read_profile(prefix: str) -> tuple[Array, Array]:
    columns = []
    for part in ("nverts", "times"):
        with open_input(storage.expand(f"{prefix}-{part}.txt*")[0]) as file:
            columns.append(pd.read_csv(file, header=None)[0].to_numpy())
    sizes, times = columns
    if (
        len(sizes) != len(times)
        or sizes.dtype.kind != "i"
        or times.dtype.kind != "i"
        or sizes.min() < 1
    ):
        raise InputError(f"The profile {prefix} needs a size from 1 up and a year for each paper.")
    return sizes, times


def _encode(papers: Events, path: str) -> Mapping[str, bytes]:
    """The content of each file."""
    if not path.lower().endswith((".parquet", ".csv", ".csv.gz")):
        parts = {"nverts": papers.sizes, "simplices": papers.members, "times": papers.times}
        name = path.rsplit("/", 1)[-1]
        return {
            f"{path}/{name}-{part}.txt": _as_csv(pa.table({part: values}), header=False)
            for part, values in parts.items()
        }
    table = pa.table(dict(papers.to_frame().rename(columns={"unit": "time"})))
    if path.lower().endswith(".parquet"):
        content = io.BytesIO()
        pq.write_table(table, content)
        return {path: content.getvalue()}
    text = _as_csv(table, header=True)
    return {path: pa.compress(text, "gzip", asbytes=True) if path.lower().endswith(".gz") else text}


def _as_csv(table: pa.Table, *, header: bool) -> bytes:
    content = io.BytesIO()
    content.write(f"{','.join(table.column_names)}\n".encode() if header else b"")
    pyarrow.csv.write_csv(table, content, pyarrow.csv.WriteOptions(include_header=False))
    return content.getvalue()
