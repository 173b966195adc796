"""Every way into the persistence half, on a small and a large input, and on awkward shapes.

python -m benchmarks.width [WORD...] runs the cases whose names hold one of the words.
"""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

import hoi_dask
from benchmarks.harness import HOI_DASK, WORK, generated, measure, print_row, time_job

SCALES = {"small": 0.005, "large": 0.3}  # of DBLP's events


def with_text(rows: pd.DataFrame) -> pd.DataFrame:
    names = {column: f"{column} " + rows[column].astype(str) for column in ("event", "node")}
    return rows.assign(**names, time=rows["time"].astype(str) + "-07-01")


def as_lists(rows: pd.DataFrame) -> pd.DataFrame:
    starts = np.flatnonzero(rows["event"].diff() != 0)
    members = [own.tolist() for own in np.split(rows["node"].to_numpy(), starts[1:])]
    return pd.DataFrame({"time": rows["time"].to_numpy()[starts], "members": members})


def as_joined(rows: pd.DataFrame) -> pd.DataFrame:
    table = as_lists(rows)
    return table.assign(members=[";".join(map(str, own)) for own in table["members"]])


def as_hif(rows: pd.DataFrame, path: Path) -> None:
    incidences = rows[["event", "node"]].rename(columns={"event": "edge"}).to_json(orient="records")
    times = rows.drop_duplicates("event")
    edges = pd.DataFrame({"edge": times["event"], "attrs": [{"time": t} for t in times["time"]]})
    path.write_text(f'{{"incidences": {incidences}, "edges": {edges.to_json(orient="records")}}}')


def with_hub(rows: pd.DataFrame) -> pd.DataFrame:
    first = (rows["event"].diff() != 0) & (rows["event"] % 5 > 0)
    return rows.assign(node=rows["node"].mask(first, 0))


def of_25_nodes(rows: pd.DataFrame) -> pd.DataFrame:
    events = np.arange(len(rows) // 1500 * 25) // 25
    nodes = np.random.default_rng(0).integers(len(events) // 4, size=len(events))
    return pd.DataFrame({"event": events, "node": nodes, "time": events % 40})


def in_5000_units(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(time=(rows["time"] - rows["time"].min()) * 60 + rows["event"] % 60)


WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    "shuffled.parquet": lambda rows, path: rows.sample(frac=1).to_parquet(path, index=False),
    "text.parquet": lambda rows, path: with_text(rows).to_parquet(path),
    "lists.parquet": lambda rows, path: as_lists(rows).to_parquet(path),
    "text.csv": lambda rows, path: with_text(rows).to_csv(path, index=False),
    "members.csv": lambda rows, path: as_joined(rows).to_csv(path, index=False),
    "lists.csv": lambda rows, path: as_lists(rows).to_csv(path, index=False),
    "hif.json": as_hif,
    "hub.parquet": lambda rows, path: with_hub(rows).to_parquet(path),
    "25.parquet": lambda rows, path: of_25_nodes(rows).to_parquet(path),
    "units.parquet": lambda rows, path: in_5000_units(rows).to_parquet(path),
}
# Name: command, input and options.
CASES = {
    "Parquet": "persistence .parquet",
    "Parquet, rows shuffled": "persistence shuffled.parquet",
    "Parquet, text ids and dates": "persistence text.parquet --unit 1y",
    "Parquet, lists": "persistence lists.parquet",
    "CSV": "persistence .csv",
    "CSV, gzip": "persistence .csv.gz",
    "CSV, text ids and dates": "persistence text.csv --unit 1y",
    "CSV, members": "persistence members.csv",
    "CSV, printed lists": "persistence lists.csv",
    "Benson folder": "persistence -benson",
    "HIF": "persistence hif.json",
    "`features`": "features .parquet",
    "`features --sizes 5,6`": "features .parquet --sizes 5,6",
    "`features --window past`": "features .parquet --window past",
    "`features`, a hub in 80% of events": "features hub.parquet",
    "`features`, all events of 25 nodes": "features 25.parquet",
    "`features`, 5,000 units": "features units.parquet",
    "`analyze`": "analyze .parquet",
    "`analyze --null`": "analyze .parquet --null",
    "`analyze --windows`": "analyze .parquet --windows",
    "`forecast`": "forecast .parquet",
}


def input_for(kind: str, scale: float) -> Path:
    if kind not in WRITERS:
        return generated(scale=scale, ending=kind)
    if not (path := WORK / f"{scale:g}-{kind}").exists():
        WRITERS[kind](pd.read_parquet(generated(scale=scale)), path)
    return path


def time_command(recipe: str, scale: float) -> str:
    job, kind, *options = recipe.split()
    timing = time_job(
        job, input_for(kind, scale), *options, *["--unit", 1] * ("--unit" not in options)
    )
    hois = sum(hoi_dask.open_result(WORK / "result").manifest["counts"]["hois"].values())
    return f"{timing}, {hois / 1e6:.1f}M HOIs"


def time_first_run(scale: float) -> str:
    shutil.rmtree(WORK / "kernels", ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = str(WORK / "kernels")
    try:
        return time_command(CASES["`features`"], scale)
    finally:
        del os.environ["NUMBA_CACHE_DIR"]


def time_function(call: Callable[[pd.DataFrame], object], scale: float) -> str:
    rows = pd.read_parquet(generated(scale=scale))
    shutil.rmtree(WORK / "result", ignore_errors=True)
    with hoi_dask.cluster(quiet=True):
        started = time.perf_counter()
        call(rows)
        return f"{time.perf_counter() - started:.1f} s"


def count_lazily(frames: dict[int, dd.DataFrame]) -> object:
    return dask.compute([frame["persistence"].mean() for frame in frames.values()])


def cases() -> Iterator[tuple[str, Callable[[float], str]]]:
    for name, recipe in CASES.items():
        yield name, lambda scale, recipe=recipe: time_command(recipe, scale)
    yield "`features`, first run after installing", time_first_run
    functions = {
        "Python, `features` of a frame": lambda rows: hoi_dask.features(
            rows, WORK / "result", unit=1
        ),
        "Python, `lazy_hois`": lambda rows: count_lazily(
            hoi_dask.lazy_hois(dd.from_pandas(rows, 4), unit=1)
        ),
        "Python, `lazy_features`": lambda rows: count_lazily(
            hoi_dask.lazy_features(dd.from_pandas(rows, 4), unit=1).features
        ),
    }
    for name, call in functions.items():
        yield name, lambda scale, call=call: time_function(call, scale)
    yield "`--help`", lambda _: f"{measure([*HOI_DASK, '--help']).seconds:.1f} s"


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    print_row("Case", *SCALES, header=True)
    for case, timed in cases():
        if not sys.argv[1:] or any(word in case for word in sys.argv[1:]):
            print_row(case, *map(timed, SCALES.values()))
