"""A seeded trial, repeated at every point of a grid, on the cluster."""

import hashlib
import json
import pickle
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import product
from math import ceil, prod
from typing import TYPE_CHECKING, Any, NamedTuple

from dask.delayed import delayed
from dask.system import CPU_COUNT
from distributed import Client, as_completed
from distributed.system import MEMORY_LIMIT

from bayes_this import InputError
from hoi_dask.options import Running, pick, refuse_unknown
from hoi_dask.runtime import storage
from hoi_dask.runtime.cluster import LEAST_WORKER_MEMORY, connect
from hoi_dask.runtime.console import progress, say, silenced
from hoi_dask.runtime.preflight import check_cluster
from hoi_dask.sweeps.functions import fingerprint, pack

if TYPE_CHECKING:
    import pandas as pd

MAX_TRIALS = 5_000_000
TASK_SECONDS = 1.0
OWN_COLUMNS = ("repeat", "seed")

Point = Mapping[str, Any]
Rows = list[dict[str, Any]]
Batches = Generator[dict[str, Rows], None, None]  # each has results by their trials' names


class Trial(NamedTuple):
    """One call. Its `name` stands for the sweep's seed, the point and the repeat."""

    name: str
    point: Point
    repeat: int

    @property
    def seed(self) -> int:
        return int(self.name[:8], 16)


def sweep(
    trial: Callable[..., Any],
    grid: Mapping[str, Iterable[Any]] | Iterable[Point],
    *,
    repeats: int = 1,
    save: storage.Location | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """Call ``trial(seed=..., **point)`` `repeats` times at each point of `grid`.

    Returns a row for each result, in the grid's order: the point, `repeat`, `seed`, and the result.
    A trial's seed depends only on the sweep's seed, the point and the repeat.

    Parameters
    ----------
    trial
        Returns a dict of numbers and text, or several as a list or a data frame.
    grid
        Each parameter's values, all combinations of which are tried. Or a list of points.
    save
        A folder for finished trials. A later sweep of the same trial runs only the missing ones.
    **options
        The fields of `hoi_dask.options.Running`. A local cluster has a process for each core.
    """
    import pandas as pd

    refuse_unknown(options, Running)
    running = pick(Running, options)
    trials = _plan(grid, repeats, running.seed)
    folder = None if save is None else f"{storage.absolute(save)}/{fingerprint(trial)}"
    done = _load(folder) if folder else {}
    missing = [own for own in trials if own.name not in done]
    with silenced(running.quiet):
        if len(missing) < len(trials):
            say(f"Reusing {len(trials) - len(missing):,} of {len(trials):,} trials")
        if missing:
            with connect(_in_processes(running)) as client:
                done |= _collect(_run(client, pack(trial), missing), len(missing), folder)
    return pd.DataFrame(
        {**own.point, "repeat": own.repeat, "seed": own.seed, **row}
        for own in trials
        for row in done[own.name]
    )


def _plan(grid: Any, repeats: int, seed: int) -> list[Trial]:
    if not hasattr(repeats, "__index__") or repeats < 1:
        raise InputError(f"repeats must be a whole number of at least 1, not {repeats}.")
    trials, seen = [], set()
    for point in _points(grid, repeats):
        if clash := point.keys() & set(OWN_COLUMNS):
            raise InputError(f"The sweep sets {min(clash)} itself. Rename that parameter.")
        spelled = json.dumps([int(seed), point], sort_keys=True, default=_spell)
        if spelled in seen:
            raise InputError(f"The grid has {point} twice. For more trials, raise repeats.")
        seen.add(spelled)
        for repeat in range(repeats):
            name = hashlib.sha256(f"{spelled}{repeat}".encode()).hexdigest()[:24]
            trials.append(Trial(name, point, repeat))
    return trials


def _points(grid: Any, repeats: int) -> list[Point]:
    crossed = isinstance(grid, Mapping)
    axes = [_as_axis(values) for values in (grid.values() if crossed else [grid])]
    if not 0 < (count := prod(map(len, axes)) * repeats) <= MAX_TRIALS:
        raise InputError(f"The sweep has {count:,} trials. Give 1 to {MAX_TRIALS:,}.")
    if crossed:
        return [dict(zip(grid, values, strict=True)) for values in product(*axes)]
    return list(map(dict, axes[0]))


def _as_axis(values: Any) -> Sequence[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    return values if isinstance(values, Sequence) else list(values)


def _spell(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else fingerprint(value)


def _collect(batches: Batches, total: int, folder: str | None) -> dict[str, Rows]:
    """Save what arrives about once a second, however many workers send it, and on any error."""
    done: dict[str, Rows] = {}
    fresh: dict[str, Rows] = {}
    saved = time.monotonic()
    with closing(batches), progress("Trials", total) as advance:
        try:
            for batch in batches:
                done |= batch
                fresh |= batch
                advance(len(batch))
                if time.monotonic() - saved > TASK_SECONDS:
                    _save(folder, fresh)
                    fresh, saved = {}, time.monotonic()
        finally:
            _save(folder, fresh)
    return done


def _save(folder: str | None, results: dict[str, Rows]) -> None:
    if folder and results:
        storage.write_json(f"{folder}/{uuid.uuid4().hex}.json", results)


def _load(folder: str) -> dict[str, Rows]:
    done: dict[str, Rows] = {}
    for url in storage.file_sizes(folder):
        with suppress(ValueError):  # the trials in a file that was cut short just run again
            done |= storage.read_json(url)
    return done


def _in_processes(running: Running) -> Running:
    """Trials are mostly Python, and threads would take turns at the GIL."""
    if running.scheduler or running.workers or running.threads:
        return running
    return replace(running, workers=max(min(CPU_COUNT, MEMORY_LIMIT // LEAST_WORKER_MEMORY), 1))


def _run(client: Client, packed: bytes, trials: list[Trial]) -> Batches:
    """Yield batches as they finish. Costs vary across a grid and aren't known, so each batch is
    sized by the pace of the last, and hands back what it doesn't reach in time."""
    check_cluster(client)
    function = client.submit(pickle.loads, packed, key=f"load_trial-{uuid.uuid4().hex}")
    waiting, size, finished = deque(trials), 1, as_completed()
    sent: dict[Any, list[Trial]] = {}
    try:
        while waiting or sent:
            slots = 2 * max(sum(client.nthreads().values()), 1)
            while waiting and len(sent) < slots:
                batch = [waiting.popleft() for _ in range(min(size, ceil(len(waiting) / slots)))]
                future = client.compute(
                    delayed(run_trials)(function, delayed(batch, traverse=False))
                )
                sent[future] = batch
                finished.add(future)
            future = next(finished)
            results, seconds = future.result()
            waiting.extendleft(reversed(sent.pop(future)[len(results) :]))
            size = ceil(TASK_SECONDS * len(results) / max(seconds, TASK_SECONDS / 32))
            yield results
    finally:
        client.cancel(list(sent))


def run_trials(function: Callable[..., Any], batch: list[Trial]) -> tuple[dict[str, Rows], float]:
    results, started = {}, time.perf_counter()
    for trial in batch:
        try:
            results[trial.name] = _as_rows(function(seed=trial.seed, **trial.point), trial.point)
        except Exception as error:
            error.add_note(f"In the trial at {trial.point}, with seed={trial.seed}.")
            raise
        if time.perf_counter() - started > 2 * TASK_SECONDS:
            break
    return results, time.perf_counter() - started


def _as_rows(result: Any, point: Point) -> Rows:
    """As they would come back from a saved file, so that a resumed sweep gives the same frame."""
    rows = result.to_dict("records") if hasattr(result, "columns") else result
    rows = [rows] if isinstance(rows, Mapping) else rows
    if not isinstance(rows, list) or not all(isinstance(row, Mapping) for row in rows):
        raise InputError(f"A trial returns a dict or a list of dicts, not {type(result).__name__}.")
    for row in rows:
        for name in row.keys() & {*point, *OWN_COLUMNS}:
            if name not in point or row[name] != point[name]:
                raise InputError(f"The trial returns {name}, which is a column already. Rename it.")
    plain: Rows = json.loads(json.dumps(rows, default=_number))
    return plain


def _number(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise InputError(f"A trial's results are numbers and text, not {type(value).__name__}.")
    return value.tolist()
