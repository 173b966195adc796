"""Parquet tables that tasks write and read one part at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hoi_dask.runtime import storage

if TYPE_CHECKING:
    import dask.dataframe as dd

Filters = list[tuple[str, str, Any]]
LEAST_ROW_GROUP = 20_000


def part_path(table: str, index: int) -> str:
    return f"{table}/part-{index:05}.parquet"


def part_paths(table: str) -> list[str]:
    return [url for url in storage.file_sizes(table) if url.endswith(".parquet")]


@contextmanager
def writer(url: str, schema: pa.Schema) -> Iterator[pq.ParquetWriter]:
    """Open a file for writing row group by row group."""
    with (
        storage.open_arrow(url, "wb") as file,
        pq.ParquetWriter(
            file,
            schema,
            use_dictionary=False,
            compression="snappy",
            # Readers skip row groups by these alone, and statistics cost a tenth of the time.
            write_statistics=["node", "node_1", "unit", "first_unit"],
        ) as opened,
    ):
        yield opened


def write(url: str, table: pd.DataFrame | pa.Table) -> None:
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
    with writer(url, table.schema) as file:
        file.write_table(table)


def write_parts(
    root: str, index: int, schemas: Mapping[str, pa.Schema], rows: Iterable[tuple[str, pa.Table]]
) -> Counter[str]:
    """Stream (table, rows) into one part of each table under `root`, and count each one's rows."""
    counts: Counter[str] = Counter()
    waiting: dict[str, list[pa.Table]] = {name: [] for name in schemas}
    with ExitStack() as stack:
        files = {
            name: stack.enter_context(writer(part_path(f"{root}/{name}", index), schema))
            for name, schema in schemas.items()
        }
        for name, batch in rows:
            before = counts[name]
            counts[name] += len(batch)
            if len(batch) >= LEAST_ROW_GROUP:
                _flush(files[name], waiting[name])
            waiting[name].append(batch)
            if counts[name] // LEAST_ROW_GROUP > before // LEAST_ROW_GROUP:
                _flush(files[name], waiting[name])
        for name, file in files.items():
            _flush(file, waiting[name])
    return counts


def _flush(file: pq.ParquetWriter, batches: list[pa.Table]) -> None:
    if any(map(len, batches)):
        file.write_table(pa.concat_tables(batches))
    batches.clear()


@contextmanager
def reader(url: str) -> Iterator[pq.ParquetFile]:
    with storage.open_arrow(url) as file:
        yield pq.ParquetFile(file)


def read(
    url: str, columns: Sequence[str] | None = None, filters: Filters | None = None
) -> pa.Table:
    """Read one file. Row groups that `filters` rule out by their statistics are not touched."""
    with storage.open_arrow(url) as file:
        return pq.read_table(
            file, columns=columns, filters=filters, use_threads=False, pre_buffer=False
        )


def read_frame(
    table: str, columns: Sequence[str] | None = None, filters: Filters | None = None
) -> "dd.DataFrame":
    """A Dask frame with a partition for each part. `dd.read_parquet` would merge or split them."""
    import dask.dataframe as dd

    paths = part_paths(table)
    with reader(paths[0]) as file:
        meta = file.schema_arrow.empty_table().to_pandas()
    return dd.from_map(
        read_part,
        list(zip(paths, storage.fingerprint(paths), strict=True)),
        args=[columns, filters],
        meta=meta[list(columns or meta.columns)],
        label="read_parquet",
        enforce_metadata=False,
    )


def read_part(
    part: tuple[str, str], names: Sequence[str] | None, filters: Filters | None
) -> pd.DataFrame:
    """`part` is a URL and its fingerprint, so that a cluster never serves an older file's rows."""
    return read(part[0], names, filters).to_pandas(split_blocks=True, use_threads=False)
