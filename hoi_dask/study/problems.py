"""The paper's two regression problems, as rows that the workers hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed, delayed

from hoi_dask.arrays import Array, balanced_cuts
from hoi_dask.columns import FEATURES, NODE_FEATURES
from hoi_dask.runtime.tasks import gather, hold

PART_ROWS = 250_000


class Rows(NamedTuple):
    """HOIs or nodes. `nodes` is (rows, size) and `features` (rows, features)."""

    nodes: Array
    first_unit: Array
    target: Array
    features: Array

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(*(column[rows] for column in self))


def join_rows(parts: Sequence[Rows]) -> Rows:
    return parts[0] if len(parts) == 1 else Rows(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Problem:
    """Predict the persistence of the HOIs of one size, or the k-node persistence of their nodes."""

    name: Literal["hoi", "node"]
    size: int
    parts: list[Delayed]  # Rows
    by_cohort: Array  # the number of rows for each first unit
    held: object

    @property
    def features(self) -> list[str]:
        return list(FEATURES if self.name == "hoi" else NODE_FEATURES)


def load_problems(
    features: Mapping[int, dd.DataFrame], nodes: Mapping[int, dd.DataFrame], units: int
) -> list[Problem]:
    """Problem 1 for each size, then Problem 2 for each, from the frames of those tables."""
    frames = [*features.values(), *nodes.values()]
    read = [list(map(delayed(to_rows), frame.to_delayed(optimize_graph=False))) for frame in frames]
    _held = hold([part for parts in read for part in parts])
    counts = gather("Loading features", [delayed(count_cohorts)(p, units) for r in read for p in r])
    problems, remaining = [], iter(counts)
    for index, (size, parts) in enumerate(zip([*features, *nodes], read, strict=True)):
        own = np.array([next(remaining) for _ in parts])
        cuts = balanced_cuts(own.sum(axis=1), PART_ROWS)
        joined = [delayed(join_rows)(parts[start:stop]) for start, stop in pairwise(cuts)]
        name: Literal["hoi", "node"] = "hoi" if index < len(features) else "node"
        problems.append(Problem(name, size, joined, own.sum(axis=0), hold(joined)))
    return problems


def to_rows(frame: pd.DataFrame) -> Rows:
    """In single precision, which also merges values that differ only by rounding."""
    features = np.empty((len(frame), len(frame.columns.intersection(FEATURES))), np.float32)
    for column, name in zip(features.T, (n for n in FEATURES if n in frame), strict=True):
        column[:] = frame[name].to_numpy()
    return Rows(
        frame.filter(regex=r"^node(_\d)?$").to_numpy(),
        frame["first_unit"].to_numpy(),
        frame["persistence"].to_numpy(np.float32),
        features,
    )


def count_cohorts(rows: Rows, units: int) -> Array:
    return np.bincount(rows.first_unit, minlength=units)
