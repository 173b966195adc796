"""Generated time series as tables, before they are written."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_this import InputError
from bayes_this.simulate import Hypergraph
from hoi_dask.arrays import Array
from hoi_dask.dynamics.edges import spell_sources

MAX_NODES, MAX_VALUES = 5_000, 10**8


class Tables(NamedTuple):
    series: pd.DataFrame
    truth: pd.DataFrame
    channels: int
    flags: list[str]  # what `infer` must be told, besides the files
    beside: dict[str, pd.DataFrame]  # further files for `infer`, by the option that takes each


def require_within_limits(samples: int, nodes: int) -> None:
    if nodes > MAX_NODES or samples * nodes > MAX_VALUES:
        raise InputError(
            f"{samples:,} samples of {nodes:,} nodes are past the limit of {MAX_NODES:,} "
            f"nodes and {MAX_VALUES:,} values."
        )


def numbered(prefix: str, count: int) -> list[str]:
    """Names that sort in their own order, such as x01 to x10."""
    return [f"{prefix}{number + 1:0{len(str(count))}}" for number in range(count)]


def as_times(ticks: Array, dt: float) -> Array:
    """Rounded, so that a file says 0.3 and not 0.30000000000000004."""
    return np.asarray(np.round(ticks * dt, 12 - int(np.log10(dt))))


def truth_table(graphs: Sequence[Hypergraph], names: list[str]) -> pd.DataFrame:
    """Several hypergraphs are told apart by a column `stretch`."""
    frames = [graph.to_frame().assign(stretch=number) for number, graph in enumerate(graphs)]
    truth = pd.concat(frames).drop(columns=[] if len(frames) > 1 else "stretch")
    truth["target"] = [names[node] for node in truth["target"]]
    truth["sources"] = [[names[node] for node in group] for group in truth["sources"]]
    return spell_sources(truth)
