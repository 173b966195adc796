"""Fig. 6: triads induce false pairs where pairwise and triadic degrees are anticorrelated."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from figures_common import LEVELS, Rows, Sweep, beside, canvas, main, means, observe

import bayes_this
from bayes_this.simulate import box_points, flag_complex

STRENGTHS = (0.5, 1, 2, 4, 8)
PUBLISHED = [
    {"strength": 1, "swaps": swaps, "score": score, "paper": value}
    for swaps, values in {0: (0.87, 0.96, 0.93, 1), 7: (-0.79, 0.75, 0.60, 1)}.items()
    for score, value in zip(("correlation", "f1", "precision", "recall"), values, strict=True)
]


def trial(seed: int, strengths: Any = STRENGTHS, swap_counts: Any = range(8)) -> Rows:
    """One complex and one set of states, under every strength and number of swaps."""
    rng = np.random.default_rng(seed)
    nested, states, rows = flag_complex(15, 37, rng), box_points(600, 15, rng), []
    for strength, swaps in product(strengths, swap_counts):
        graph = nested.swapped(swaps).normalized(strength)
        library, design, slopes = observe(graph, states, 0.001, rng)
        fit = bayes_this.ard(design, slopes, max_steps=2000)
        scores = bayes_this.score_kept(library, fit.credible(LEVELS[2]), graph)
        scores |= bayes_this.score_ranking(library, fit.mean, graph, seed)
        rows.append(
            {"strength": strength, "swaps": swaps, "correlation": graph.degree_correlation()}
            | {name: scores[f"{name}_2"] for name in ("f1", "precision", "recall", "auprc")}
        )
    return rows


def compute(sweep: Sweep, full: bool, seed: int) -> pd.DataFrame:
    return sweep(trial, {}, repeats=40)  # the paper's whole grid is quick


def plot(table: pd.DataFrame) -> Any:
    figure, (panels,) = canvas(1, 3, height=3.2, sharex=True)
    alone = table[table["strength"] == 1]
    dots = panels[0].scatter(alone["correlation"], alone["f1"], 8, alone["swaps"])
    figure.colorbar(dots, label="swaps")
    panels[0].set(title="c = 1", ylabel="pairwise F1")
    for panel, score in zip(panels[1:], ("f1", "auprc"), strict=True):
        for strength, own in means(table, "strength", "swaps").groupby("strength"):
            panel.plot(own["correlation"], own[score], ".-", label=f"c = {strength:g}")
        panel.set_ylabel(f"mean pairwise {score.upper()}")
    panels[2].legend(frameon=False, fontsize=9)
    figure.supxlabel("cross-order degree correlation", fontsize=10)
    return figure


def compare(table: pd.DataFrame) -> pd.DataFrame:
    return beside(means(table, "strength", "swaps"), PUBLISHED)


if __name__ == "__main__":
    main("figure_6", __doc__, compute, plot, compare)
