"""Fig. 3: each coefficient's size against its uncertainty, at low and at high noise."""

from typing import Any

import numpy as np
import pandas as pd
from figures_common import H1, Rows, Sweep, canvas, fixed, main, observe

import bayes_this
from bayes_this.simulate import box_points

KINDS = {
    "true pair": ("o", "navy"),
    "pair within a triad": ("o", "skyblue"),
    "false pair": ("o", "darkorange"),
    "true triad": ("^", "green"),
    "false triad": ("^", "darkorange"),
}


def trial(seed: int, noise: float, draw: int) -> Rows:
    graph, states = fixed(H1), box_points(300, 10, draw)
    library, design, slopes = observe(graph, states, noise, np.random.default_rng(seed))
    fit, real = bayes_this.ard(design, slopes, max_steps=1000), graph.mask(library)
    within = {(node, s) for node, sources in graph.items() if len(sources) > 1 for s in sources}
    rows = []
    for term, node in np.argwhere((library.orders > 0) & (fit.mean != 0)):
        group = "pair" if library.orders[term, node] == 2 else "triad"
        kind = f"{'true' if real[term, node] else 'false'} {group}"
        if kind == "false pair" and (node, library.terms[term, 0]) in within:
            kind = "pair within a triad"
        rows.append({"kind": kind, "size": abs(fit.mean[term, node]), "sd": fit.sd[term, node]})
    return rows


def compute(sweep: Sweep, full: bool, seed: int) -> pd.DataFrame:
    return sweep(trial, {"noise": [0.1, 0.5], "draw": [seed]})


def plot(table: pd.DataFrame) -> Any:
    figure, (panels,) = canvas(1, 2, height=4, sharey=True)
    for panel, (noise, own) in zip(panels, table.groupby("noise"), strict=True):
        for kind, (marker, color) in KINDS.items():
            points = own[own["kind"] == kind]
            panel.scatter(points["sd"], points["size"], 18, color, marker=marker, label=kind)
        sd = np.linspace(own["sd"].min(), own["sd"].max())
        for width in (1, 2, 3):
            panel.plot(sd, width * sd, "k--", lw=0.7)
        panel.set(title=f"noise {noise}", xlabel="conditional sd", yscale="log")
    panels[0].set_ylabel("|posterior mean|")
    panels[1].legend(frameon=False, fontsize=9)
    return figure


def compare(table: pd.DataFrame) -> pd.DataFrame:
    """The paper prints no values here, so this counts what the 3 sd line lets through."""
    passed = (table["size"] > 3 * table["sd"]).groupby([table["noise"], table["kind"]])
    return passed.agg(in_model="size", above_3_sd="sum").reset_index()


if __name__ == "__main__":
    main("figure_3", __doc__, compute, plot, compare)
