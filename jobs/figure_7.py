"""Fig. 7: larger networks, with samples in proportion to the library's terms."""

from functools import partial

import numpy as np
import pandas as pd
from figures_common import (
    BAYES,
    Rows,
    Sweep,
    beside,
    fit_both,
    heat_maps,
    main,
    means,
    observe_box,
    rank,
)

import bayes_this
from bayes_this.simulate import random_hypergraph

PUBLISHED = [
    {"nodes": nodes, "samples_per_term": ratio, "method": method, "score": score, "paper": value}
    for (nodes, ratio), scores in {
        (7, 4): {"auroc": (0.92, 0.85), "auprc_3": (0.91, 0.67)},
        (10, 1): {"auroc": (0.82, 0.65), "auprc_3": (0.28, 0.10)},
        (15, 1): {"auroc": (0.92, 0.77), "auprc_3": (0.48, 0.10)},
        (20, 1): {"auroc": (0.97, 0.84), "auprc_3": (0.73, 0.27)},
        (30, 0.5): {"auroc": (0.96, 0.78), "auprc_3": (0.45, 0.04)},
    }.items()
    for score, values in scores.items()
    for method, value in zip((BAYES, "THIS 1.0"), values, strict=True)
]


def trial(seed: int, nodes: int, samples_per_term: float) -> Rows:
    rng = np.random.default_rng(seed)
    graph = random_hypergraph(nodes, {2: round(3 * nodes / 2), 3: round(2 * nodes / 3)}, rng)
    samples = round(samples_per_term * len(bayes_this.Library(nodes)))
    library, design, slopes = observe_box(graph, samples, 0.2, rng)
    return rank(library, fit_both(design, slopes, [1.0], max_steps=15_000), graph, seed)


def compute(sweep: Sweep, full: bool, seed: int) -> pd.DataFrame:
    ratios = [step / 2 for step in range(1, 9)]
    trials = [
        sweep(trial, {"nodes": sizes, "samples_per_term": ratios}, repeats=50 if full else repeats)
        for sizes, repeats in [([7, 10, 15, 20], 30), ([30], 4)]
    ]
    return means(pd.concat(trials), "nodes", "samples_per_term", "method")


if __name__ == "__main__":
    plot = partial(heat_maps, x="samples_per_term", y="nodes")
    main("figure_7", __doc__, compute, plot, partial(beside, published=PUBLISHED))
