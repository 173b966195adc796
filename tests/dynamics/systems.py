"""A small recorded system, and ways to read series and results back."""

import html
import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import hoi_dask
from bayes_this.simulate import Dynamics, Hypergraph, box_points
from hoi_dask.dynamics.options import Sampling
from hoi_dask.dynamics.source import find_series, load

NAMES = list("abcdef")
GRAPH = Hypergraph.of(6, [(0, 1), (1, 2), (3, 4), (4, 5), (0, 2, 3), (1, 4, 5)])
TRIADS = {(NAMES[t], ";".join(NAMES[s] for s in own)) for t, own in GRAPH.items() if len(own) == 2}
STEP = 0.01


@cache
def runs():
    """(recordings, samples, channels)."""
    starts = box_points(60, 6, 0)
    return Dynamics(GRAPH).trajectories(starts, STEP, 30, observation_noise=3e-4, seed=1)


def recorded():
    """The runs in one table, with a pause after each."""
    table = pd.DataFrame(runs().reshape(-1, 6), columns=NAMES)
    table.insert(0, "time", (2 * np.arange(60)[:, None] + STEP * np.arange(30)).ravel().round(2))
    return table


def read(series, derivatives=None, **options):
    slopes = None if derivatives is None else find_series(derivatives)
    with TemporaryDirectory() as scratch:
        task = load(find_series(series), slopes, Sampling(**options), scratch)
        return task.compute(scheduler="sync")


def infer_file(table, folder, name="series.csv", **options):
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / name, index=False)
    return hoi_dask.infer(folder / name, folder / "result", quiet=True, **options)


def effects(result, order=None):
    edges = result.table("edges").astype({"target": str, "sources": str})
    edges = edges if order is None else edges[edges["order"] == order]
    return set(zip(edges["target"], edges["sources"], strict=True))


def page_text(result):
    """The report's words, without its markup and figures."""
    page = Path(result.path, "report.html").read_text()
    return html.unescape(re.sub(r"<[^>]*>", " ", page[page.index("<body>") :]))


def driven_pair(samples=400, seed=0):
    """A map in which `a` drives `b`, and `c` keeps to itself."""
    states = np.random.default_rng(seed).normal(size=(samples, 3))
    for now in range(1, samples):
        states[now] += 0.5 * states[now - 1] + [0, 0.8 * states[now - 1, 0], 0]
    return pd.DataFrame(states, columns=list("abc"))
