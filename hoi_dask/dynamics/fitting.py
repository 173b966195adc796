"""The graph of tasks: each part is prepared once, fitted in batches of nodes, and combined.

The part's null copies are fitted in the same batches, as tasks of their own.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

import pandas as pd
from dask.delayed import Delayed, delayed

import bayes_this
from bayes_this import InputError, Problem, Result
from bayes_this.problem import Fit
from hoi_dask.dynamics.nodes import NodeTable
from hoi_dask.dynamics.options import Inferring, Sampling
from hoi_dask.dynamics.parts import Overview, survey_series
from hoi_dask.dynamics.shapes import trace_shapes
from hoi_dask.dynamics.source import Series
from hoi_dask.runtime.cluster import current_client
from hoi_dask.runtime.tasks import gather, hold

SHORTEST_TASK, LONGEST_TASK = 0.1, 2.0  # seconds
TASKS_PER_THREAD = 4


class Fitted(NamedTuple):
    overview: Overview
    outcomes: list[Result | InputError]  # for each part: its result, or why it has none
    shapes: pd.DataFrame | None  # of the clearest couplings, if the series are fitted as a whole

    @property
    def results(self) -> dict[int | str, Result]:
        """Of the parts that could be fitted, by their labels."""
        pairs = zip(self.overview.parts, self.outcomes, strict=True)
        return {part.label: own for part, own in pairs if isinstance(own, Result)}


class Cost(NamedTuple):
    nodes: int
    copies: int
    seconds: float  # to fit all nodes once


def fit_parts(
    series: Delayed, nodes: NodeTable | None, sampling: Sampling, inferring: Inferring
) -> Fitted:
    held = [hold([series])]
    table = delayed(nodes, traverse=False)
    (overview,) = gather("Reading", [delayed(survey_series)(series, table, sampling, inferring)])
    pieces = [series]
    if inferring.part:
        pieces = [delayed(cut_part)(series, *part.rows) for part in overview.parts]
    rule = delayed(overview.rule, traverse=False)
    problems = [delayed(prepare_part)(piece, rule) for piece in pieces]

    # The first part stands for all, since holding every problem at once could fill the memory.
    held.append(hold(problems[:1]))
    (cost,) = gather("Preparing", [delayed(estimate_cost)(problems[0])])
    if isinstance(cost, InputError):
        if not inferring.part:
            raise cost
        cost = Cost(nodes=1, copies=1, seconds=0.0)  # the others may still be usable
    copies = max(cost.copies, 1) if inferring.part else cost.copies
    batches = count_batches(cost.nodes, cost.seconds, len(problems) * (1 + copies), _threads())
    fits = [_fit_tasks(problem, batches, copies) for problem in problems]
    results = [delayed(combine_fits)(*part) for part in zip(problems, fits, strict=True)]
    shapes = [] if inferring.part else [delayed(trace_shapes)(problems[0], results[0])]
    ticks = [delayed(len)(batch) for own in fits for batch in own]  # they move the progress bar
    done = gather("Fitting", results + shapes + ticks)
    return Fitted(overview, done[: len(results)], done[len(results)] if shapes else None)


def _fit_tasks(problem: Delayed, batches: int, copies: int) -> list[Delayed]:
    tasks = [delayed(fit_nodes)(problem, batch, batches) for batch in range(batches)]
    return tasks + [
        delayed(fit_null_copy)(problem, batch, batches, copy, copies)
        for copy in range(1, copies + 1)
        for batch in range(batches)
    ]


def count_batches(nodes: int, seconds: float, passes: int, threads: int) -> int:
    """Enough to keep all threads busy to the end, but none so short that it is mostly overhead.

    passes: how often all nodes are fitted, in parts and copies together. One takes `seconds`.
    """
    busy = min(TASKS_PER_THREAD * threads / passes, seconds / SHORTEST_TASK)
    return max(1, min(nodes, ceil(max(busy, seconds / LONGEST_TASK))))


def _threads() -> int:
    client = current_client()
    return sum(client.nthreads().values()) if client else 1


def cut_part(series: Series, start: int, stop: int) -> Series:
    """A task of its own, so that other workers fetch the part and not the whole series."""
    return series.cut(start, stop)


def prepare_part(series: Series, rule: dict[str, Any]) -> Problem | InputError:
    try:
        return bayes_this.prepare(**series.arguments(), **rule)
    except InputError as refusal:
        return InputError(str(refusal))  # without the traceback, which holds the data


def estimate_cost(problem: Problem | InputError) -> Cost | InputError:
    if isinstance(problem, InputError):
        return problem
    return Cost(problem.nodes, problem.copies, problem.nodes * problem.seconds_per_node)


def fit_nodes(problem: Problem | InputError, batch: int, batches: int) -> list[Fit]:
    if isinstance(problem, InputError) or batch >= problem.nodes:
        return []
    return bayes_this.fit_nodes(problem, range(batch, problem.nodes, batches), copies=[0])


def fit_null_copy(
    problem: Problem | InputError, batch: int, batches: int, copy: int, planned: int
) -> list[Fit]:
    """A part may want more or fewer copies than were `planned`, so they are dealt out in turn."""
    if isinstance(problem, InputError) or batch >= problem.nodes:
        return []
    copies = range(copy, problem.copies + 1, planned)
    return bayes_this.fit_nodes(problem, range(batch, problem.nodes, batches), copies=copies)


def combine_fits(problem: Problem | InputError, fits: Sequence[list[Fit]]) -> Result | InputError:
    if isinstance(problem, InputError):
        return problem
    return bayes_this.combine(problem, [fit for batch in fits for fit in batch])
