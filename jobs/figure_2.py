"""Fig. 2: stronger coupling synchronises the nodes, and makes the library ill-conditioned."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from figures_common import (
    BAYES,
    H1,
    Array,
    Rows,
    Sweep,
    beside,
    canvas,
    directions,
    fit_both,
    fixed,
    main,
    observe,
    rank,
)

from bayes_this.library import as_terms
from bayes_this.simulate import Dynamics

COUPLINGS = [1, 1.5, 2, 3, 4, 5, 8, 10]
PAIR_DEGREE, TRIAD_DEGREE = 2.8, 1.8
WATCHED = {"true_triad": (4, 9), "false_triad": (5, 7)}  # in the equation of node 0
PUBLISHED = [
    {"coupling": coupling, "method": method, "score": score, "paper": value}
    for method, score, values in [
        (BAYES, "condition", (32, 58.5, 576)),
        (BAYES, "auroc", (0.72, 0.70, 0.63)),
        ("THIS 0.1", "auroc", (0.58, 0.60, 0.55)),
        ("THIS 1.0", "auroc", (0.63, 0.61, 0.55)),
    ]
    for coupling, value in zip((1, 3, 10), values, strict=True)
]


def trial(starts: Array, seed: int, coupling: float) -> Rows:
    graph = fixed(H1).scaled(coupling / PAIR_DEGREE, coupling / TRIAD_DEGREE)
    states = Dynamics(graph).trajectories(starts, 0.1, 8, substeps=20).reshape(-1, graph.nodes)
    library, design, slopes = observe(graph, states, 0.4, np.random.default_rng(seed))
    condition = np.linalg.cond(design[:, 1:] / np.linalg.norm(design[:, 1:], axis=0))
    fits = fit_both(design, slopes, [0.1, 1.0])
    watched = library.index(as_terms(np.array([*WATCHED.values()])))
    return [
        row | {"condition": condition} | dict(zip(WATCHED, fit[watched, 0], strict=True))
        for row, fit in zip(rank(library, fits, graph, seed), fits.values(), strict=True)
    ]


def compute(sweep: Sweep, full: bool, seed: int) -> pd.DataFrame:
    starts = directions(
        fixed(H1).scaled(1 / PAIR_DEGREE, 1 / PAIR_DEGREE), 50, 0.7, seed, shrink=True
    )
    return sweep(partial(trial, starts), {"coupling": COUPLINGS + [16] * full}, repeats=100)


def plot(table: pd.DataFrame) -> Any:
    figure, axes = canvas(2, 4, height=2.3)
    for panel in axes[:, :2].flat:
        panel.remove()
    left = figure.add_subplot(axes[0, 2].get_gridspec()[:, :2])
    colors = {BAYES: "C0", "THIS 1.0": "C1", "THIS 0.1": "C2"}
    for method, own in table[table["coupling"].isin(COUPLINGS)].groupby("method"):
        spread = (
            own.groupby("coupling")[["condition", "auroc"]].quantile([0.25, 0.5, 0.75]).unstack()
        )
        x, y = spread["condition"][0.5], spread["auroc"]
        left.plot(x, y[0.5], "o-", color=colors[method], label=method)
        left.fill_between(x, y[0.25], y[0.75], color=colors[method], alpha=0.2, lw=0)
    left.set(xscale="log", xlabel="condition number", ylabel="AUROC")
    left.set_xticks([30, 100, 300], ["30", "100", "300"])
    left.tick_params(which="minor", labelbottom=False)
    left.legend(frameon=False)
    for panels, term in zip(axes[:, 2:], WATCHED, strict=True):
        for panel, coupling in zip(panels, (3, 10), strict=True):
            own = table[(table["coupling"] == coupling) & (table["method"] != "THIS 0.1")]
            bins = np.histogram_bin_edges(own[term], 25)
            for method, values in own.groupby("method")[term]:
                panel.hist(values, bins, color=colors[method], alpha=0.6)
            panel.set_title(f"{term.replace('_', ' ')}, K = {coupling}", fontsize=10)
            panel.set(xlabel="coefficient", yticks=[])
    return figure


def compare(table: pd.DataFrame) -> pd.DataFrame:
    return beside(table.groupby(["coupling", "method"], as_index=False).median(), PUBLISHED)


if __name__ == "__main__":
    main("figure_2", __doc__, compute, plot, compare)
