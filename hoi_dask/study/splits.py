"""Dividing a problem's rows into those to train on and those held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from dask.delayed import Delayed, delayed

from hoi_dask.arrays import Array, offsets_of
from hoi_dask.cohorts.node_persistence import NodeTotals, reduce_totals, total_members
from hoi_dask.learning.sampling import uniform
from hoi_dask.runtime.tasks import gather
from hoi_dask.study.problems import Problem, Rows, join_rows

TRAINING_SHARE = {"hoi": 2 / 3, "node": 4 / 5}
LEAST_TRAIN, LEAST_TEST = 30, 10
SAMPLE_ROWS = 200_000

Survey = tuple[int, float, float]  # rows, and their least and greatest target


class Side(NamedTuple):
    """The training or the test rows: delayed `Rows`, and the length of each."""

    parts: list[Delayed]
    lengths: list[int]

    @property
    def rows(self) -> int:
        return sum(self.lengths)


@dataclass(frozen=True)
class Split:
    """`lack` says why nothing can be fitted, and is empty otherwise."""

    problem: Problem
    name: str
    train: Side
    test: Side
    sample: Delayed  # of the training rows, in random order
    lack: str

    @property
    def key(self) -> dict[str, object]:
        return {"problem": self.problem.name, "size": self.problem.size, "split": self.name}


def split_problems(
    problems: Sequence[Problem], blind: Array, horizon: int, nodes: int, seed: int
) -> list[Split]:
    """Both splits of each problem. `blind` marks the cohorts whose horizon was hardly recorded."""
    hois = {problem.size: problem for problem in problems if problem.name == "hoi"}
    plans = []
    for problem in problems:
        share = TRAINING_SHARE[problem.name]
        at_random = [
            [delayed(keep_drawn)(part, low, high, seed) for part in problem.parts]
            for low, high in ((0, share), (share, 1))
        ]
        later = [
            _in_cohorts(problem, cohorts, hois[problem.size], nodes)
            for cohorts in later_cohorts(problem.by_cohort, blind, horizon)
        ]
        plans += [(problem, "random", at_random), (problem, "later", later)]

    surveys = [
        delayed(list)([list(map(delayed(survey_rows), parts)) for parts in sides])
        for _, _, sides in plans
    ]
    found = gather("Splitting", surveys)
    return [_split(*plan, own, seed) for plan, own in zip(plans, found, strict=True)]


def later_cohorts(by_cohort: Array, blind: Array, horizon: int) -> tuple[Array, Array]:
    """Masks of the cohorts to train and to test on. Every training outcome is known by the time
    that the first test cohort is predicted."""
    before, units = offsets_of(by_cohort * ~blind), np.arange(len(by_cohort))
    total = before[-1]
    test, train = total - before[:-1], before[np.maximum(units - horizon + 1, 0)]
    possible = np.flatnonzero((test >= LEAST_TEST) & (by_cohort * ~blind > 0))
    ample = possible[train[possible] >= max(total / 10, LEAST_TRAIN)]
    start = (
        ample[np.abs(test[ample] - total / 3).argmin()] if len(ample) else possible.max(initial=0)
    )
    return (units <= start - horizon) & ~blind, (units >= start) & ~blind


def _in_cohorts(problem: Problem, cohorts: Array, hois: Problem, nodes: int) -> list[Delayed]:
    parts = [delayed(keep_cohorts)(part, cohorts) for part in problem.parts]
    if problem.name == "hoi":
        return parts
    # A node's persistence averages HOIs of many cohorts, so each side takes only its own.
    totals = reduce_totals([delayed(total_hois)(p, cohorts, nodes) for p in hois.parts], nodes)
    return [delayed(retarget)(part, totals) for part in parts]


def keep_drawn(rows: Rows, low: float, high: float, seed: int) -> Rows:
    draws = uniform(rows.nodes.T, seed)
    return rows.take((low <= draws) & (draws < high))


def keep_cohorts(rows: Rows, cohorts: Array) -> Rows:
    return rows.take(cohorts[rows.first_unit])


def total_hois(hois: Rows, cohorts: Array, nodes: int) -> NodeTotals:
    kept = cohorts[hois.first_unit]
    groups = np.ascontiguousarray(hois.nodes[kept].T)
    return total_members(groups, hois.first_unit[kept], hois.target[kept], nodes)


def retarget(nodes: Rows, totals: NodeTotals) -> Rows:
    own = totals.take(totals.node.searchsorted(nodes.nodes[:, 0]))
    return nodes._replace(target=(own.persistence / own.hois).astype(np.float32))


def survey_rows(rows: Rows) -> Survey:
    return len(rows.target), rows.target.min(initial=np.inf), rows.target.max(initial=0)


def _split(
    problem: Problem,
    name: str,
    sides: list[list[Delayed]],
    surveys: list[list[Survey]],
    seed: int,
) -> Split:
    train, test = map(_side, sides, surveys)
    _, lows, highs = zip(*surveys[0], strict=True)
    lack = ""
    if train.rows < LEAST_TRAIN or test.rows < LEAST_TEST:
        lack = f"not enough data: {train.rows:,} rows to train on and {test.rows:,} to test on"
    elif min(lows) == max(highs):
        lack = f"not enough data: the persistence is {min(lows):g} in every training row"
    # The sample has draws of its own, since those of `seed` made the split.
    share = 1.02 * SAMPLE_ROWS / max(train.rows, 1)
    drawn = [delayed(keep_drawn)(part, 0, share, seed + 1) for part in train.parts]
    return Split(problem, name, train, test, delayed(shuffle_sample)(drawn, seed + 1), lack)


def _side(parts: list[Delayed], survey: list[Survey]) -> Side:
    filled = [index for index, (length, _, _) in enumerate(survey) if length]
    return Side([parts[index] for index in filled], [survey[index][0] for index in filled])


def shuffle_sample(parts: Sequence[Rows], seed: int) -> Rows:
    rows = join_rows(parts)
    return rows.take(uniform(rows.nodes.T, seed).argsort()[:SAMPLE_ROWS])
