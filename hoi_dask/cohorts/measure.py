"""One task's work: build each cohort's window once, for all sizes, and measure all in it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from hoi_dask.arrays import Array, stable_order
from hoi_dask.cohorts.group_features import hoi_features
from hoi_dask.cohorts.node_features import node_features
from hoi_dask.cohorts.node_persistence import NodeTotals
from hoi_dask.cohorts.partition import Labelled
from hoi_dask.cohorts.window import build_window
from hoi_dask.columns import features_schema, nodes_schema
from hoi_dask.events.batch import Events
from hoi_dask.options import Measuring

CHUNK = 125_000


def feature_schemas(sizes: Sequence[int]) -> dict[str, pa.Schema]:
    """The tables that `measure_cohorts` fills, by their names in a result folder."""
    of_hois = {f"features/{size}": features_schema(size) for size in sizes}
    return of_hois | {f"nodes/{size}": nodes_schema() for size in sizes}


def measure_cohorts(
    measuring: Measuring,
    nodes: int,
    units: range,
    events: Events,
    pieces: Sequence[Labelled],
    totals: Mapping[int, NodeTotals] | None,
) -> Iterator[tuple[str, pa.Table]]:
    """Yield (table, rows) for the HOIs and the nodes first seen in `units`."""
    hois = {size: _merged([piece[size] for piece in pieces], size) for size in measuring.sizes}
    for unit in units:
        cohort = {size: own[:, _rows_of(unit, own[size])] for size, own in hois.items()}
        new = {
            size: own.take(_rows_of(unit, own.first_unit)) for size, own in (totals or {}).items()
        }
        if not any(own.size for own in cohort.values()) and not any(
            len(own.node) for own in new.values()
        ):
            continue
        window = build_window(events.during(measuring.window_of(unit)), nodes)
        of_nodes = node_features(window)
        for size, own in cohort.items():
            for start in range(0, own.shape[1], CHUNK):
                chunk = own[:, start : start + CHUNK]
                columns = [*chunk, *hoi_features(window, of_nodes, chunk[:size]).values()]
                yield f"features/{size}", pa.table(columns, schema=features_schema(size))
        for size, (node, first_unit, count, persistence) in new.items():
            features = of_nodes.take(window.numbers[node], axis=0).T
            columns = [node, first_unit, count, persistence / count, *features]
            yield f"nodes/{size}", pa.table(columns, schema=nodes_schema())


def _merged(tables: Sequence[Array], size: int) -> Array:
    table = np.concatenate(tables, axis=1)
    ordered = (table[size, 1:] >= table[size, :-1]).all()
    return table if ordered else table.take(stable_order(table[size]), axis=1)


def _rows_of(unit: int, first_units: Array) -> slice:
    return slice(*first_units.searchsorted(np.array([unit, unit + 1], np.int32)))
