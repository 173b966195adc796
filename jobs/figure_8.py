"""Fig. 8: denser hypergraphs on ten nodes."""

from functools import partial
from math import comb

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

from bayes_this.simulate import random_hypergraph

NODES = 10
PUBLISHED = [
    {
        "pair_density": pairs,
        "triad_density": triads,
        "method": BAYES,
        "score": score,
        "paper": value,
    }
    for (pairs, triads), values in {
        (0.05, 0.75): (0.32, 0.84),
        (0.75, 0.05): (0.98, 0.98),
        (0.35, 0.4): (0.65, 0.71),
        (0.35, 0.15): (0.90, 0.89),
    }.items()
    for score, value in zip(("auroc", "auprc_3"), values, strict=True)
]


def trial(seed: int, pair_density: float, triad_density: float) -> Rows:
    rng = np.random.default_rng(seed)
    counts = {2: round(pair_density * comb(NODES, 2)), 3: round(triad_density * comb(NODES, 3))}
    graph = random_hypergraph(NODES, counts, rng)
    library, design, slopes = observe_box(graph, 250, 0.2, rng)
    return rank(library, fit_both(design, slopes, [0.1], max_steps=2000), graph, seed)


def compute(sweep: Sweep, full: bool, seed: int) -> pd.DataFrame:
    densities = [step / 20 for step in range(1, 16)]
    grid = {"pair_density": densities, "triad_density": densities}
    return means(sweep(trial, grid, repeats=80 if full else 30), *grid, "method")


if __name__ == "__main__":
    plot = partial(heat_maps, x="pair_density", y="triad_density")
    main("figure_8", __doc__, compute, plot, partial(beside, published=PUBLISHED))
