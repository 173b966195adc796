"""Whole trials of Fig. 1 (simulate, fit three ways, score): a plain loop against a sweep.

python -m benchmarks.sweep [REPEATS]
"""

import os
import sys
import time
from itertools import product
from pathlib import Path

from threadpoolctl import threadpool_limits

import hoi_dask
from benchmarks.harness import print_row

sys.path.insert(0, str(Path(__file__).parents[1] / "jobs"))
from figure_1 import trial

GRID = {"samples": [100, 200, 300, 400, 600], "noise": [0.1, 0.5]}


def main(repeats: int = 2000) -> None:
    points = [dict(zip(GRID, values, strict=True)) for values in product(*GRID.values())]
    trial(seed=0, **points[0])  # compiles the kernels, which neither side should pay for

    started = time.perf_counter()
    table = hoi_dask.sweep(trial, GRID, repeats=repeats, quiet=True)
    seconds = {f"sweep on {os.cpu_count()} cores, with start-up": time.perf_counter() - started}

    calls = table[["seed", *GRID]].drop_duplicates().to_dict("records")
    started = time.perf_counter()
    with threadpool_limits(1):
        rows = [row for call in calls for row in trial(**call)]
    seconds["plain loop on one"] = loop = time.perf_counter() - started
    assert table[list(rows[0])].to_dict("records") == rows

    print_row("", "seconds", "trials a second", "speed-up", header=True)
    for name, own in seconds.items():
        print_row(name, f"{own:.1f}", f"{len(calls) / own:.0f}", f"{loop / own:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
