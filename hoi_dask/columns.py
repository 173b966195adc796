"""The columns of the result tables, each specified once."""

from functools import cache

import pandas as pd
import pyarrow as pa

# Name: the paper's symbol.
GROUP_FEATURES = {
    "count": "#",
    "count_per_overlap": "#/∪",
    "size_sum_per_overlap": "Σ/Σ∪",
    "common_neighbors": "∩",
    "count_per_common": "#/∩",
    "size_sum_per_common": "Σ/∩",
    "mean_size": "Σ/#",
    "size_entropy": "H",
}
NODE_FEATURES = {
    "degree": "d",
    "weighted_degree": "w",
    "core_number": "c",
    "pagerank": "r",
    "neighbor_degree": "d̄",
    "neighbor_weighted_degree": "w̄",
    "clustering": "l",
    "occurrences": "o",
}
FEATURES = GROUP_FEATURES | NODE_FEATURES


def node_columns(size: int) -> list[str]:
    return [f"node_{place}" for place in range(1, size + 1)]


@cache
def hois_schema(size: int) -> pa.Schema:
    always = [*node_columns(size), "first_unit", "last_unit", "total_persistence"]
    nullable = ["span_persistence", "persistence"]
    return _schema(dict.fromkeys(always, "int32") | dict.fromkeys(nullable, "Int32"))


@cache
def features_schema(size: int) -> pa.Schema:
    whole = dict.fromkeys([*node_columns(size), "first_unit", "persistence"], "int32")
    counts = {"count": "int64", "common_neighbors": "int64"}
    return _schema(whole | dict.fromkeys(FEATURES, "float64") | counts)


@cache
def nodes_schema() -> pa.Schema:
    own = {"node": "int32", "first_unit": "int32", "hois": "int64", "persistence": "float64"}
    return _schema(own | dict.fromkeys(NODE_FEATURES, "float64"))


def _schema(types: dict[str, str]) -> pa.Schema:
    """A schema that pandas reads back with these types. Columns without nulls write faster."""
    schema = pa.Schema.from_pandas(pd.DataFrame(columns=list(types)).astype(types), False)
    fields = [field.with_nullable(types[field.name] == "Int32") for field in schema]
    return pa.schema(fields, schema.metadata)
