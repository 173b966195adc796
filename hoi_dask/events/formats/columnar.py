"""Parquet files and data frames, whose columns already have types."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.delayed import Delayed, delayed

from bayes_this import InputError
from hoi_dask.arrays import balanced_cuts, offsets_of
from hoi_dask.events.block import BLOCK_ROWS, Block, Layout, block_from_table, require_layout
from hoi_dask.options import Reading
from hoi_dask.runtime import parquet

if TYPE_CHECKING:
    import dask.dataframe as dd


def read_parquet(files: Sequence[str], reading: Reading) -> list[Delayed]:
    blocks = []
    for url in files:
        try:
            with parquet.reader(url) as file:
                names, groups = file.schema_arrow.names, file.metadata
        except pa.ArrowInvalid as error:
            raise InputError(f"{url} is damaged, or not a Parquet file: {error}") from None
        layout = require_layout([*(_folder_columns(url) | dict.fromkeys(names))], reading, url)
        rows = np.array([groups.row_group(i).num_rows for i in range(groups.num_row_groups)], int)
        budget = BLOCK_ROWS if layout.event else BLOCK_ROWS // 3  # a list is several rows
        firsts = offsets_of(rows).tolist()
        blocks += [
            delayed(read_events)(url, range(start, stop), firsts[start], layout, reading)
            for start, stop in pairwise(balanced_cuts(rows, budget).tolist())
        ]
    return blocks


def _folder_columns(url: str) -> dict[str, str]:
    """Partitioned data sets keep some columns in folder names such as `year=2020`."""
    return dict(unquote(folder).split("=", 1) for folder in url.split("/")[:-1] if "=" in folder)


def read_events(url: str, groups: range, first: int, layout: Layout, reading: Reading) -> Block:
    with parquet.reader(url) as file:
        table = file.read_row_groups(groups, layout.columns, use_threads=False)
    for name, value in _folder_columns(url).items():
        if name not in table.column_names:
            table = table.append_column(name, pa.repeat(value, len(table)))
    return block_from_table(table, layout, reading, lambda row: f"row {first + row + 1} of {url}")


def read_frame(frame: "pd.DataFrame | dd.DataFrame", reading: Reading) -> list[Delayed]:
    if any(frame.index.name == name for name in frame.columns) or frame.index.name is None:
        frame = frame.rename(columns=str)
    else:
        frame = frame.reset_index().rename(columns=str)
    layout = require_layout(list(frame.columns), reading, "The data frame")
    frame = frame[layout.columns]
    if isinstance(frame, pd.DataFrame):
        starts = range(0, len(frame), BLOCK_ROWS)
        partitions = [frame.iloc[start : start + BLOCK_ROWS] for start in starts]
    else:
        partitions = frame.to_delayed()
    return [delayed(read_partition)(partition, layout, reading) for partition in partitions]


def read_partition(frame: pd.DataFrame, layout: Layout, reading: Reading) -> Block:
    table = pa.table({name: _to_arrow(frame[name]) for name in layout.columns})
    return block_from_table(
        table, layout, reading, lambda row: f"the row with index {frame.index[row]}"
    )


def _to_arrow(column: pd.Series) -> pa.Array:
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        column = column.map(_spell, na_action="ignore")
    return pa.array(column, from_pandas=True)


def _spell(cell: object) -> object:
    """Python objects of mixed types have no Arrow type, but their spellings do."""
    if isinstance(cell, list | tuple | set | frozenset | np.ndarray):
        return [str(member) for member in cell if not pd.isna(member)]
    return cell if getattr(cell, "tzinfo", None) else str(cell)
