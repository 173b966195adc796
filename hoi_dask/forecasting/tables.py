"""Where a forecast lies in a result folder, and in which order its groups are best."""

from functools import cache

import pandas as pd
import pyarrow as pa

from hoi_dask.columns import node_columns

FORECAST, TOP, WINDOW_NODES = "forecast", "tables/top_forecasts.csv", "window_nodes.parquet"
TOP_ROWS = 1_000
VALUES = {
    "first_unit": pa.int32(),
    "expected": pa.float32(),
    "probability": pa.float32(),
    "low": pa.int32(),
    "high": pa.int32(),
}


@cache
def forecast_schema(size: int) -> pa.Schema:
    types = dict.fromkeys(node_columns(size), pa.int32()) | VALUES
    return pa.schema(pa.field(name, kind, nullable=False) for name, kind in types.items())


def best_first(forecasts: pd.DataFrame, rows: int) -> pd.DataFrame:
    """The best `rows` of a forecast table. The nodes settle ties, so partitioning can't."""
    scores, nodes = ["expected", "probability"], list(forecasts.filter(regex=r"^node_\d$"))
    leading = forecasts.nlargest(rows, scores, keep="all")
    ascending = [False] * len(scores) + [True] * len(nodes)
    return leading.sort_values(scores + nodes, ascending=ascending, ignore_index=True).head(rows)
