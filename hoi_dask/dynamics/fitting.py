"""The graph of tasks: each stretch is prepared once, fitted in batches of nodes, and combined."""

from collections.abc import Hashable, Sequence
from math import ceil
from typing import Any, NamedTuple

from dask.delayed import Delayed, delayed

import bayes_this
from bayes_this import InputError, Problem, Result
from bayes_this.problem import Fit
from hoi_dask.dynamics.source import Series
from hoi_dask.runtime.cluster import current_client
from hoi_dask.runtime.tasks import gather, hold

MAX_STRETCHES = 10_000
SHORTEST_TASK, LONGEST_TASK = 0.1, 2.0  # seconds
TASKS_PER_THREAD = 4


class Overview(NamedTuple):
    """What the client needs to know of the series, which stay on the workers."""

    names: list[Hashable]
    recordings: int
    samples: int
    starts: list[Any]  # each stretch's first time, or its first row if there are no times
    notes: list[str]


def fit_stretches(
    series: Delayed, every: int | None, rule: dict[str, Any]
) -> tuple[Overview, list[Result | InputError]]:
    """A result for each stretch, or the reason why it has none, such as a gap that fills it."""
    held = [hold([series])]
    (overview,) = gather("Reading", [delayed(survey_series)(series, every)])
    length = every or overview.samples
    problems = [
        delayed(prepare_stretch)(delayed(cut_stretch)(series, n, length) if every else series, rule)
        for n in range(len(overview.starts))
    ]
    held.append(hold(problems[:1]))
    ((nodes, seconds),) = gather("Preparing", [delayed(estimate_cost)(problems[0])])
    count = count_batches(nodes, seconds, len(problems), _threads())
    fits = [[delayed(fit_nodes)(own, batch, count) for batch in range(count)] for own in problems]
    results = [delayed(combine_fits)(*stretch) for stretch in zip(problems, fits, strict=True)]
    ticks = [delayed(len)(batch) for own in fits for batch in own]  # they move the progress bar
    return overview, gather("Fitting", results + ticks)[: len(results)]


def count_batches(nodes: int, seconds: float, stretches: int, threads: int) -> int:
    """Enough to keep all threads busy to the end, but none so short that it is mostly overhead."""
    busy = min(TASKS_PER_THREAD * threads / stretches, seconds / SHORTEST_TASK)
    return max(1, min(nodes, ceil(max(busy, seconds / LONGEST_TASK))))


def _threads() -> int:
    client = current_client()
    return sum(client.nthreads().values()) if client else 1


def survey_series(series: Series, every: int | None) -> Overview:
    length, first = every or series.samples, series.states[0]
    if length > series.samples:
        raise InputError(f"--every {length} is more than the {series.samples:,} samples.")
    if (count := series.samples // length) > MAX_STRETCHES:
        raise InputError(
            f"--every {length} gives {count:,} stretches, and the limit is {MAX_STRETCHES:,}."
        )
    starts: list[Any] = list(range(0, count * length, length))
    if not series.derivatives:
        opening = (series.cut(start, start + 1).states[0].times for start in starts)
        starts = [times[0] for times in opening if times is not None]
    notes = list(dict.fromkeys(note for own in series.states for note in own.notes))
    if left := series.samples % length:
        notes.append(f"The last {left:,} samples fill no stretch, and were left out.")
    return Overview(first.names, len(series.states), series.samples, starts, notes)


def cut_stretch(series: Series, number: int, length: int) -> Series:
    """A task of its own, so that other workers fetch the stretch and not the whole series."""
    return series.cut(number * length, (number + 1) * length)


def prepare_stretch(series: Series, rule: dict[str, Any]) -> Problem | InputError:
    try:
        return bayes_this.prepare(**series.arguments(), **rule)
    except InputError as refusal:
        return InputError(str(refusal))  # without the traceback, which holds the data


def estimate_cost(problem: Problem | InputError) -> tuple[int, float]:
    if isinstance(problem, InputError):
        return 1, 0.0
    return problem.nodes, problem.nodes * problem.seconds_per_node


def fit_nodes(problem: Problem | InputError, batch: int, batches: int) -> list[Fit]:
    if isinstance(problem, InputError) or batch >= problem.nodes:
        return []
    return bayes_this.fit_nodes(problem, range(batch, problem.nodes, batches))


def combine_fits(problem: Problem | InputError, fits: Sequence[list[Fit]]) -> Result | InputError:
    if isinstance(problem, InputError):
        return problem
    return bayes_this.combine(problem, [fit for batch in fits for fit in batch])
