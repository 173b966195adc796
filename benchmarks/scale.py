"""How `features` grows with the data and with workers, and what limits a large cluster.

python -m benchmarks.scale [data] [workers] [memory] [graph] [jobs]
"""

import shutil
import sys
import time

from dask.utils import key_split
from distributed import get_task_stream

import hoi_dask
from benchmarks.harness import PUBLIC, WORK, generated, print_row, time_job
from hoi_dask.public import DATASETS

EXCHANGED = "send_piece"  # every piece that moves between partitions passes through one


def data() -> None:
    for scale in (0.5, 5):
        timing = time_job("features", generated(scale=scale), "--unit", 1, repeats=2)
        print_row(f"{scale} x DBLP", timing)


def workers() -> None:
    """Dask's own processes, already running, as on a real cluster."""
    from distributed import Client, LocalCluster

    from hoi_dask.runtime.cluster import LOOPBACK

    local = {"protocol": "tcp", "host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0"}
    for count in (1, 2):
        with LocalCluster(n_workers=count, threads_per_worker=1, **local) as own, Client(own):
            run_features(0.005)
            print_row(f"{count} worker processes of one thread", f"{run_features(1):.1f} s")


def memory() -> None:
    limits = ["--workers", 2, "--memory-limit", "4GiB"]
    print_row("Two workers of 2 GiB", time_job("features", generated(), "--unit", 1, *limits))


def graph() -> None:
    with hoi_dask.cluster(threads=1, quiet=True):
        run_features(0.005)
        with get_task_stream() as stream:
            seconds = run_features(1)
    spans = [own["stop"] - own["start"] for task in stream.data for own in task["startstops"]]
    moved = sum(task["nbytes"] for task in stream.data if key_split(task["key"]) == EXCHANGED)
    print_row("Tasks", len(stream.data))
    print_row("Exchanged", f"{moved / 2**30:.2f} GiB")
    print_row("In tasks", f"{sum(spans):.1f} s, the longest {max(spans):.1f} s")
    print_row("Outside tasks", f"{seconds - sum(spans):.1f} s")
    print_row("Tasks over 0.1 s", sum(span > 0.1 for span in spans))


def jobs() -> None:
    for folder in sorted((PUBLIC / "benson").iterdir()):
        paper = DATASETS[folder.name]
        timing = time_job("analyze", folder, "--bins", paper.bins, "--span", paper.span)
        print_row(f"`analyze`, {folder.name}", timing)
    print_row("`analyze`, DBLP's size", time_job("analyze", generated(), "--unit", 1))


def run_features(scale: float) -> float:
    events = generated(scale=scale)
    shutil.rmtree(WORK / "result", ignore_errors=True)
    started = time.perf_counter()
    hoi_dask.features(events, WORK / "result", unit=1, quiet=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    for part in (data, workers, memory, graph, jobs):
        if not sys.argv[1:] or part.__name__ in sys.argv[1:]:
            part()
