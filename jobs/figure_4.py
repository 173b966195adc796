"""Fig. 4: pruning by credible intervals against pruning by magnitude."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from figures_common import H2, LEVELS, Rows, Sweep, beside, canvas, fixed, main, means, observe_box

import bayes_this

MAGNITUDES = (0.01, 0.05, 0.1, 0.5, 1, 2)
PUBLISHED = [
    {"noise": noise, "samples": samples, "rule": f"{width} sd", "score": "f1_3", "paper": value}
    for noise, samples, values in [
        (0.1, 200, (0.34, 0.63, 0.88)),
        (0.1, 400, (0.36, 0.71, 0.95)),
        (0.5, 500, (0.38, 0.72, 0.84)),
    ]
    for width, value in zip(LEVELS, values, strict=True)
]


def trial(seed: int, noise: float, samples: int) -> Rows:
    graph = fixed(H2)
    library, design, slopes = observe_box(graph, samples, noise, np.random.default_rng(seed))
    fit = bayes_this.ard(design, slopes, max_steps=1000)
    rules = {f"{width} sd": fit.credible(level) for width, level in LEVELS.items()}
    rules |= {f"above {magnitude}": fit.larger_than(magnitude) for magnitude in MAGNITUDES}
    scores = {rule: bayes_this.score_kept(library, kept, graph) for rule, kept in rules.items()}
    return [{"rule": rule, "f1": own["f1"], "f1_3": own["f1_3"]} for rule, own in scores.items()]


def compute(sweep: Sweep, full: bool, seed: int) -> pd.DataFrame:
    grid = [
        {"noise": noise, "samples": samples}
        for noise, most, step in [(0.1, 400, 2), (0.5, 500, 5)]
        for samples in range(40, most + 1, step if full else 20)
    ]
    return means(sweep(trial, grid, repeats=300 if full else 100), "noise", "samples", "rule")


def plot(table: pd.DataFrame) -> Any:
    from matplotlib import colormaps

    figure, axes = canvas(2, 2, sharey=True)
    shades = [*colormaps["Blues"]([0.45, 0.7, 1.0]), *colormaps["Oranges"](np.linspace(0.3, 1, 6))]
    for panels, (noise, own) in zip(axes, table.groupby("noise"), strict=True):
        for panel, (score, label) in zip(
            panels, [("f1", "pooled"), ("f1_3", "triadic")], strict=True
        ):
            for (rule, line), color in zip(own.groupby("rule", sort=False), shades, strict=True):
                style = "-" if rule.endswith("sd") else "--"
                panel.plot(line["samples"], line[score], style, color=color, label=rule)
            panel.set(title=f"noise {noise}", xlabel="samples", ylabel=f"{label} F1", ylim=(0, 1))
    figure.legend(
        *axes[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False
    )
    return figure


if __name__ == "__main__":
    main("figure_4", __doc__, compute, plot, partial(beside, published=PUBLISHED))
