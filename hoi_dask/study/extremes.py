"""The groups that stand out: the most persistent, and the anomalies of the power law."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dask.delayed import delayed

from hoi_dask.columns import hois_schema, node_columns
from hoi_dask.runtime import parquet
from hoi_dask.runtime.labels import name_groups
from hoi_dask.runtime.tasks import gather

TOP_GROUPS = 100


def find_extremes(
    hois: str, labels: str, sizes: Sequence[int], anomalies: pd.DataFrame, root: str
) -> pd.DataFrame:
    """Write the HOIs of the `anomalies` to `root`/anomalies/K, and return the top groups."""
    tasks = {
        size: [
            delayed(scan_hois)(
                url,
                size,
                anomalies.loc[anomalies["size"] == size, "span_persistence"].tolist(),
                parquet.part_path(f"{root}/anomalies/{size}", index),
            )
            for index, url in enumerate(parquet.part_paths(f"{hois}/{size}"))
        ]
        for size in sizes
    }
    top: pd.DataFrame = gather("Finding top groups", [delayed(name_top_groups)(tasks, labels)])[0]
    return top


def scan_hois(url: str, size: int, anomalous: list[int], target: str) -> pa.Table:
    rows = parquet.read(url).cast(hois_schema(size))
    parquet.write(target, rows.filter(pc.field("span_persistence").isin(anomalous)))
    return _most_persistent(rows, size)


def _most_persistent(rows: pa.Table, size: int) -> pa.Table:
    if len(rows) > TOP_GROUPS:
        totals = rows["total_persistence"].to_numpy()
        rows = rows.filter(totals >= np.partition(totals, -TOP_GROUPS)[-TOP_GROUPS])
    ties = [(name, "ascending") for name in node_columns(size)]
    return rows.sort_by([("total_persistence", "descending"), *ties])[:TOP_GROUPS]


def name_top_groups(parts: Mapping[int, Sequence[pa.Table]], labels: str) -> pd.DataFrame:
    tables = []
    for size, own in parts.items():
        top = _most_persistent(pa.concat_tables(own), size).to_pandas()
        members = name_groups(labels, top[node_columns(size)].to_numpy())
        tables.append(top.assign(size=size, members=members))
    columns = ["size", "members", "total_persistence", "first_unit", "last_unit"]
    return pd.concat(tables)[columns]
