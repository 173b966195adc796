"""Fig. 1: Bayes-THIS against THIS, by the number of samples and the noise."""

from functools import partial

import numpy as np
import pandas as pd
from figures_common import (
    BAYES,
    H1,
    Rows,
    Sweep,
    beside,
    fit_both,
    fixed,
    heat_maps,
    main,
    means,
    observe_box,
    rank,
)

PUBLISHED = [
    {"samples": samples, "noise": 0.5, "method": method, "score": score, "paper": value}
    for samples, score, values in [
        (200, "auroc", (0.89, 0.83, 0.87)),
        (200, "auprc_3", (0.53, 0.43, 0.47)),
        (400, "auroc", (0.96, 0.93, 0.93)),
        (400, "auprc_3", (0.86, 0.84, 0.85)),
    ]
    for method, value in zip((BAYES, "THIS 0.1", "THIS 1.0"), values, strict=True)
]


def trial(seed: int, samples: int, noise: float) -> Rows:
    graph = fixed(H1)
    library, design, slopes = observe_box(graph, samples, noise, np.random.default_rng(seed))
    return rank(library, fit_both(design, slopes, [0.1, 1.0]), graph, seed)


def compute(sweep: Sweep, full: bool, seed: int) -> pd.DataFrame:
    grid = {
        "samples": range(60, 601, 5) if full else [60, 80, 100, *range(150, 601, 50)],
        "noise": [step / 20 for step in (range(1, 21) if full else [1, *range(2, 21, 2)])],
    }
    return means(sweep(trial, grid, repeats=300 if full else 60), *grid, "method")


if __name__ == "__main__":
    plot = partial(heat_maps, x="samples", y="noise")
    main("figure_1", __doc__, compute, plot, partial(beside, published=PUBLISHED))
