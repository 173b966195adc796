"""Fig. 5: the predictive check tells when the sampled region is too small to show triads."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from figures_common import LEVELS, Array, Sweep, beside, canvas, directions, main, means, observe

import bayes_this
from bayes_this.simulate import Dynamics, Hypergraph, box_points, random_hypergraph

STEP, CENTERS = 0.01, slice(3, 56, 4)
SIZES = {"points": np.geomspace(0.01, 1, 11), "runs": np.geomspace(0.005, 0.5, 11)}
PUBLISHED = [
    {"data": data, "noise": noise, "size": size, "score": "f1_3", "paper": value}
    for data, noise, sizes, values in [
        ("points", 0.05, (0.2512, 0.3981, 0.631, 1), (0.4, 0.95, 0.95, 0.93)),
        ("points", 0.2, (0.2512, 0.3981, 0.631, 1), (0.05, 0.1, 0.7, 0.92)),
        ("runs", 0.0005, (0.05, 0.1991, 0.3155, 0.5), (0.1, 0.22, 0.47, 0.44)),
        ("runs", 0.001, (0.05, 0.1991, 0.3155, 0.5), (0.1, 0.13, 0.25, 0.48)),
    ]
    for size, value in zip(sizes, values, strict=True)
]


def trial(
    setups: dict[str, tuple[Hypergraph, Array]], seed: int, data: str, noise: float, size: float
) -> dict[str, float]:
    (graph, states), rng = setups[data], np.random.default_rng(seed)
    if data == "points":
        library, design, slopes = observe(graph, size * states, noise, rng)
    else:
        runs = Dynamics(graph).trajectories(size * states, STEP, 61, substeps=1)
        runs = np.moveaxis(runs + rng.normal(0, noise, runs.shape), 1, 0)
        slopes, gain = bayes_this.finite_differences(runs.reshape(61, -1), STEP, order=6)
        library, slopes = bayes_this.Library(graph.nodes), slopes[CENTERS].reshape(-1, graph.nodes)
        design, noise = library.evaluate(runs[CENTERS].reshape(slopes.shape)), noise * gain[3]
    kept = bayes_this.ard(design, slopes, max_steps=1000).credible(LEVELS[3])
    return {
        "f1_3": bayes_this.score_kept(library, kept, graph)["f1_3"],
        "p_value": bayes_this.predictive_check(library, design, slopes, noise).p_value,
    }


def compute(sweep: Sweep, full: bool, seed: int) -> pd.DataFrame:
    small = random_hypergraph(8, {2: 11, 3: 6}, seed).scaled(triads=2)
    setups = {
        "points": (random_hypergraph(10, {2: 16, 3: 6}, seed), box_points(300, 10, seed)),
        "runs": (small, directions(small, 30, 0.6, seed, shrink=False)),
    }
    grid = [
        {"data": data, "noise": noise, "size": round(size, 4)}
        for data, noises in {"points": (0.05, 0.2), "runs": (0.0005, 0.001)}.items()
        for noise in noises
        for size in SIZES[data]
    ]
    return sweep(partial(trial, setups), grid, repeats=100 if full else 50)


def plot(table: pd.DataFrame) -> Any:
    figure, axes = canvas(2, 2, sharey=True)
    for panel, ((data, noise), own) in zip(
        axes.flat, table.groupby(["data", "noise"]), strict=True
    ):
        jitter = np.exp(np.random.default_rng(0).uniform(-0.12, 0.12, len(own)))
        look = {"cmap": "viridis", "norm": "log", "vmin": 1e-4, "vmax": 1}
        dots = panel.scatter(
            own["size"] * jitter, own["f1_3"], 6, own["p_value"].clip(1e-4), **look
        )
        title = f"{'derivatives' if data == 'points' else 'finite differences'}, noise {noise}"
        panel.set(title=title, xscale="log", xlabel="size of the region", ylabel="triadic F1")
    figure.colorbar(dots, ax=axes, label="p-value of the check", extend="min")
    return figure


def compare(table: pd.DataFrame) -> pd.DataFrame:
    return beside(means(table, "data", "noise", "size"), PUBLISHED)


if __name__ == "__main__":
    main("figure_5", __doc__, compute, plot, compare)
