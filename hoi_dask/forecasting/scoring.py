"""The tasks that give every active HOI its forecast."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from hoi_dask.columns import NODE_FEATURES, node_columns
from hoi_dask.forecasting.forecaster import Forecaster
from hoi_dask.forecasting.history import History
from hoi_dask.forecasting.origins import Exposure
from hoi_dask.forecasting.predictors import Outlook
from hoi_dask.forecasting.tables import TOP_ROWS, VALUES, best_first, forecast_schema
from hoi_dask.runtime import parquet
from hoi_dask.runtime.labels import name_groups

CHUNK = 20_000


class Scored(NamedTuple):
    """Of some HOIs of one size: how many, how many of them should return, and the best."""

    hois: int
    returning: float
    top: pd.DataFrame


def score_part(
    history: History,
    outlook: Outlook,
    forecaster: Forecaster,
    method: str,
    size: int,
    source: str,
    target: str,
) -> Scored:
    """Forecast the active HOIs in a part of the HOIs table, and write a part of the forecast."""
    start, exposure = outlook.calendar.window.start, Exposure(outlook.calendar.measuring.horizon)
    hois = parquet.read(source, [*node_columns(size), "first_unit"], [("last_unit", ">=", start)])
    columns, schema = (
        np.stack([column.to_numpy() for column in hois.columns]),
        forecast_schema(size),
    )
    tables = [schema.empty_table()]
    for row in range(0, len(hois), CHUNK):
        chunk = columns[:, row : row + CHUNK]
        described = outlook.describe(history, chunk[:size])
        forecast = forecaster.forecast(described, size, exposure, method)
        tables.append(pa.table([*chunk, *forecast], schema.names).cast(schema))
    table = pa.concat_tables(tables)
    with parquet.writer(target, schema) as file:
        file.write_table(table, row_group_size=5 * CHUNK)  # small enough for `show` to skip most
    frame = table.to_pandas(use_threads=False)
    return Scored(len(frame), frame["probability"].astype(float).sum(), best_first(frame, TOP_ROWS))


def merge_scored(parts: Sequence[Scored]) -> Scored:
    hois, returning, tops = zip(*parts, strict=True)
    return Scored(sum(hois), sum(returning), best_first(pd.concat(tops), TOP_ROWS))


def top_table(scored: Mapping[int, Scored], labels: str) -> pd.DataFrame:
    """The best groups of each size, with their members' names, and last their codes."""
    tables = []
    for size, (_, _, top) in scored.items():
        nodes = top[node_columns(size)]
        named = pd.DataFrame({"size": size, "members": name_groups(labels, nodes.to_numpy())})
        tables.append(pd.concat([named, top[list(VALUES)], nodes.astype("Int32")], axis=1))
    return pd.concat(tables, ignore_index=True)


def write_window_nodes(outlook: Outlook, url: str) -> None:
    """Keep the node features of the last window: they take the whole graph to work out."""
    nodes = np.flatnonzero(outlook.window.numbers).astype(np.int32)
    features = outlook.of_nodes.take(outlook.window.numbers[nodes], axis=0)
    parquet.write(url, pa.table([nodes, *features.T], ["node", *NODE_FEATURES]))
