"""How each feature goes with persistence (the paper's Table 5 and Figs. 3 to 5).

Partitions reduce to one joint frequency table for each feature, and everything follows from that.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import delayed
from scipy.special import entr

from hoi_dask.arrays import Array, run_starts
from hoi_dask.columns import GROUP_FEATURES
from hoi_dask.runtime.tasks import gather
from hoi_dask.study.problems import Problem, Rows

QUANTILE_BINS = 10


class Joint(NamedTuple):
    """The distinct (feature value, persistence), in order, and how many rows have each."""

    value: Array
    target: Array
    rows: Array


class Dependence(NamedTuple):
    correlations: pd.DataFrame
    distributions: pd.DataFrame


def measure_dependence(problems: Sequence[Problem]) -> Dependence:
    keys, tasks = [], []
    for problem in (problem for problem in problems if problem.by_cohort.any()):
        for index, feature in enumerate(problem.features):
            kind = "group" if feature in GROUP_FEATURES else "node"
            pairing = f"{kind}-{'group' if problem.name == 'hoi' else 'node'}"
            keys.append({"pairing": pairing, "size": problem.size, "feature": feature})
            pairs = [delayed(tally_pairs)(part, index) for part in problem.parts]
            tasks.append(delayed(relate_feature)(pairs))
    found = list(zip(keys, gather("Relating features", tasks), strict=True))
    named = ["pairing", "size", "feature"]
    return Dependence(
        pd.DataFrame(
            [key | measures for key, (measures, _) in found],
            columns=[*named, "correlation", "nmi", "nmi_paper", "rows"],
        ),
        pd.DataFrame(
            [key | level for key, (_, levels) in found for level in levels],
            columns=[*named, "persistence", "rows", "mean", "q1", "median", "q3"],
        ),
    )


def tally_pairs(rows: Rows, feature: int) -> tuple[Array, Array]:
    """Both numbers packed into one, which sorts like the pair since neither is negative."""
    pairs = np.column_stack([rows.target, rows.features[:, feature]]).view("<i8").ravel()
    pairs.sort()
    starts = run_starts(pairs)
    return pairs[starts], np.diff(starts, append=len(pairs))


def relate_feature(
    tallies: Sequence[tuple[Array, Array]],
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    pairs, rows = _add_up(*map(np.concatenate, zip(*tallies, strict=True)))
    target, value = pairs.view("<f4").reshape(-1, 2).T
    joint = Joint(value, target, rows)
    measures = {
        "correlation": _correlation(joint),
        "nmi": _nmi(_quantile_bins(value, rows), _quantile_bins(target, rows), rows),
        "nmi_paper": _nmi(value.view(np.int32), target.view(np.int32), rows),
        "rows": rows.sum(),
    }
    return measures, _levels(joint)


def _add_up(classes: Array, rows: Array) -> tuple[Array, Array]:
    order = classes.argsort()
    starts = run_starts(classes[order])
    return classes[order[starts]], np.add.reduceat(rows[order], starts)


def _correlation(joint: Joint) -> float:
    if np.ptp(joint.value) == 0 or np.ptp(joint.target) == 0:
        return np.nan
    covariance = np.cov(joint.value, joint.target, fweights=joint.rows)
    return float(covariance[0, 1] / np.sqrt(covariance.diagonal().prod()))


def _quantile_bins(values: Array, rows: Array) -> Array:
    """Ties share a bin. A value that fills bins alone, as 0 often does, shares with no other."""
    classes, counts = _add_up(values, rows)
    middles = (counts.cumsum() - counts / 2) / counts.sum()
    return np.asarray((middles * QUANTILE_BINS).astype(np.int32)[classes.searchsorted(values)])


def _nmi(first: Array, second: Array, rows: Array) -> float:
    """Mutual information over the mean of the two entropies."""
    both = first.astype(np.int64) << 32 | second
    one, other, joint = (
        entr(_add_up(c, rows)[1] / rows.sum()).sum() for c in (first, second, both)
    )
    return float(max(2 * (one + other - joint) / (one + other), 0)) if other else np.nan


def _levels(joint: Joint) -> list[dict[str, Any]]:
    """The feature's distribution at each whole level of persistence."""
    levels, found = np.floor(joint.target + 0.5).astype(int), []
    for level in np.flatnonzero(np.bincount(levels)):
        values, rows = joint.value[levels == level].astype(float), joint.rows[levels == level]
        quartiles = values[rows.cumsum().searchsorted(rows.sum() * np.array([0.25, 0.5, 0.75]))]
        found.append(
            {"persistence": level, "rows": rows.sum(), "mean": np.average(values, weights=rows)}
            | dict(zip(("q1", "median", "q3"), quartiles, strict=True))
        )
    return found
