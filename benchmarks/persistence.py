"""`persistence` and `features` beside their peers, from files to Parquet, as whole processes.

python -m benchmarks.persistence [NAME...] [--peers duckdb polars dask] [--repeats 3]
"""

import argparse
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from benchmarks.harness import AUTHORS, PUBLIC, WORK, generated, measure, print_row, time_job
from benchmarks.peers import PEERS, SIZES
from hoi_dask.public import DATASETS


def long_table(name: str) -> Path:
    """A public data set as one Parquet file, which every contender reads."""
    path = WORK / f"{name}.parquet"
    if not path.exists():
        sizes, nodes, times = (
            np.loadtxt(PUBLIC / f"benson/{name}/{name}-{part}.txt.gz", np.int64)
            for part in ("nverts", "simplices", "times")
        )
        events = np.arange(len(sizes)).repeat(sizes)
        pd.DataFrame({"event": events, "node": nodes, "time": times[events]}).to_parquet(path)
    return path


def checksums(tables: Path) -> list[object]:
    columns = "first_unit", "last_unit", "total_persistence", "span_persistence", "persistence"
    sums = ", ".join(
        f"count({name}), sum({name} * {name})::BIGINT" for name in (f"{c}::BIGINT" for c in columns)
    )
    return [duckdb.sql(f"SELECT {sums} FROM '{tables}/{k}/*.parquet'").fetchall() for k in SIZES]


def compare(name: str, peers: list[str], repeats: int) -> None:
    events, bins = (
        (generated(name), 0) if name in AUTHORS else (long_table(name), DATASETS[name].bins)
    )
    units = ["--bins", bins] if bins else ["--unit", 1]
    features = time_job("features", events, *units, repeats=repeats)
    ours = time_job("persistence", events, *units, repeats=repeats)
    expected, theirs = checksums(WORK / "result/hois"), []
    for peer in peers:
        command = [sys.executable, "-m", "benchmarks.peers", peer, events, WORK / "peer", bins]
        theirs.append(measure(command, WORK / "peer", repeats))
        assert checksums(WORK / "peer") == expected, f"{peer} found other HOIs"
    print_row(name, ours, features, *theirs, f"{min(theirs).seconds / ours.seconds:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    here = [name for name in DATASETS if name in AUTHORS or (PUBLIC / "benson" / name).exists()]
    parser.add_argument("names", nargs="*", default=here)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=["duckdb"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    print_row("Data", "`persistence`", "`features`", *options.peers, "Lead", header=True)
    for dataset in options.names:
        compare(dataset, options.peers, options.repeats)
