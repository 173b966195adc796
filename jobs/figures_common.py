"""What the scripts for the inference paper's figures share."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import bayes_this
import hoi_dask
from bayes_this.simulate import Dynamics, Hypergraph, box_points

Array = NDArray[np.float64]
Rows = list[dict[str, Any]]
Sweep = Callable[..., pd.DataFrame]

BAYES = "Bayes-THIS"
LEVELS = {1: 0.6827, 2: 0.9545, 3: 0.9973}  # of the credible intervals of 1, 2 and 3 sd
SCORES = {"auroc": "AUROC", "auprc_3": "triadic AUPRC"}
# The paper's two fixed hypergraphs, with a digit for each node.
H1 = "04 06 16 17 19 24 25 26 27 34 45 57 69 78 049 149 178 238 379 569"
H2 = "01 03 07 08 09 17 23 26 29 37 47 57 67 68 023 026 137 157 247 369"


def fixed(groups: str) -> Hypergraph:
    return Hypergraph.of(10, [list(map(int, group)) for group in groups.split()])


def observe(
    graph: Hypergraph, states: Array, noise: float, rng: np.random.Generator
) -> tuple[bayes_this.Library, Array, Array]:
    """The library, its columns at `states`, and the noisy derivatives there."""
    library = bayes_this.Library(graph.nodes)
    return library, library.evaluate(states), Dynamics(graph).derivatives(states, noise, rng)


def observe_box(
    graph: Hypergraph, samples: int, noise: float, rng: np.random.Generator
) -> tuple[bayes_this.Library, Array, Array]:
    return observe(graph, box_points(samples, graph.nodes, rng), noise, rng)


def fit_both(
    design: Array, slopes: Array, thresholds: Sequence[float], max_steps: int = 1000
) -> dict[str, Array]:
    """Coefficients by method."""
    fits = {BAYES: bayes_this.ard(design, slopes, max_steps=max_steps).mean}
    names = [f"THIS {threshold}" for threshold in thresholds]
    return fits | dict(zip(names, bayes_this.stls(design, slopes, thresholds), strict=True))


def rank(
    library: bayes_this.Library, fits: Mapping[str, Array], graph: Hypergraph, seed: int
) -> Rows:
    scores = {
        name: bayes_this.score_ranking(library, fit, graph, seed) for name, fit in fits.items()
    }
    return [{"method": name, **{key: own[key] for key in SCORES}} for name, own in scores.items()]


def directions(graph: Hypergraph, count: int, until: float, seed: int, *, shrink: bool) -> Array:
    """Starts on the surface of [-1, 1]ⁿ that are still inside at the time `until`. With `shrink`,
    every node is then nearer to 0 than it was."""
    rng, found = np.random.default_rng(seed), np.empty((0, graph.nodes))
    while len(found) < count:
        starts = box_points(5_000, graph.nodes, rng)
        starts /= np.abs(starts).max(axis=1, keepdims=True)
        ends = Dynamics(graph).trajectories(starts, until, 2, substeps=20)[:, -1]
        inside = np.abs(ends) <= (np.abs(starts) if shrink else 1)
        found = np.vstack([found, starts[inside.all(axis=1)]])
    return found[:count]


def means(trials: pd.DataFrame, *by: str) -> pd.DataFrame:
    return trials.drop(columns=["repeat", "seed"]).groupby([*by], as_index=False, sort=False).mean()


def canvas(rows: int, columns: int, height: float = 2.7, **sharing: Any) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure((max(2.7 * columns, 9), height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def heat_maps(table: pd.DataFrame, x: str, y: str) -> Any:
    """A row for each score: every method's, and then what Bayes-THIS gains over each other one."""
    methods = list(table["method"].unique())
    figure, axes = canvas(len(SCORES), 2 * len(methods) - 1, sharex=True, sharey=True)
    for panels, (score, label) in zip(axes, SCORES.items(), strict=True):
        grids = {
            m: own.pivot(index=y, columns=x, values=score) for m, own in table.groupby("method")
        }
        gains = {f"{BAYES} − {other}": grids[BAYES] - grids[other] for other in methods[1:]}
        most = max(gain.abs().max(axis=None) for gain in gains.values())
        for own, maps, name, colors in (
            (panels[: len(methods)], grids, label, ("viridis", table[score].min(), 1)),
            (panels[len(methods) :], gains, f"gain in {label}", ("RdBu", -most, most)),
        ):
            for panel, (title, grid) in zip(own, maps.items(), strict=True):
                look = dict(zip(("cmap", "vmin", "vmax"), colors, strict=True))
                mesh = panel.pcolormesh(grid.columns, grid.index, grid, **look)
                panel.set(xlabel=x.replace("_", " "), ylabel=y.replace("_", " "))
                panel.set_title(title, fontsize=10)
                panel.label_outer()
            figure.colorbar(mesh, ax=own, label=name)
    return figure


def beside(table: pd.DataFrame, published: Rows) -> pd.DataFrame:
    """Each published row names a point, a `score` and its value in the `paper`."""
    known = pd.DataFrame(published)
    keys = list(known.columns.drop(["score", "paper"]))
    known = known.astype(table.dtypes[keys])
    return known.merge(table.melt(keys, known["score"].unique(), "score", "ours"))


def main(
    name: str,
    description: str | None,
    compute: Callable[[Sweep, bool, int], pd.DataFrame],
    plot: Callable[[pd.DataFrame], Any],
    compare: Callable[[pd.DataFrame], pd.DataFrame],
) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("-o", "--output", type=Path, default="figures", help="result folder")
    parser.add_argument("--full", action="store_true", help="the paper's grid and repeats")
    parser.add_argument("--scheduler", help="address of a Dask scheduler")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    save = given.output / "trials" / name
    sweep = partial(hoi_dask.sweep, save=save, scheduler=given.scheduler, seed=given.seed)
    try:
        table = compute(sweep, given.full, given.seed)
    except hoi_dask.InputError as error:
        parser.exit(2, f"{error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted. The same command resumes the sweep.\n")
    table.to_csv(given.output / f"{name}.csv", index=False)
    plot(table).savefig(given.output / f"{name}.png", dpi=110)
    print(compare(table).to_string(index=False, float_format="{:.4g}".format))
    print(f"Wrote {given.output / name}.csv and .png")
