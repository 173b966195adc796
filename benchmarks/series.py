"""`hoi-dask infer` on large networks, from a CSV file to the report.

python -m benchmarks.series [NODES...]
"""

import sys

import hoi_dask
from benchmarks.harness import WORK, print_row, time_job
from hoi_dask.runtime.storage import read_csv

SAMPLES, NOISE = 2000, 0.2


def main(*sizes: int) -> None:
    print_row("nodes", "time and memory", "triadic F1", "triadic FDR", header=True)
    for nodes in sizes or (300, 1000):
        made = hoi_dask.simulate_dynamics(
            WORK / f"kuramoto-{nodes}", nodes=nodes, samples=SAMPLES, points=True, noise=NOISE
        )
        timing = time_job("infer", made.series, "--derivatives", made.derivatives)
        real, found = (
            set(read_csv(str(path)).query("order == 3").set_index(["target", "sources"]).index)
            for path in (made.truth, WORK / "result/edges.csv")
        )
        f1 = 2 * len(real & found) / (len(real) + len(found))
        print_row(nodes, timing, f"{f1:.3f}", f"{len(found - real) / max(len(found), 1):.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
