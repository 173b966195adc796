"""The study's figures, each drawn from its tidy tables."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from hoi_dask.columns import FEATURES
from hoi_dask.hois.power_law import fit_frequency_table
from hoi_dask.report.page import COLORS, new_figure
from hoi_dask.study.findings import error_ratios
from hoi_dask.study.scoring import MODELS

PROBLEMS = {"hoi": "Persistence of groups", "node": "Persistence of nodes"}
PAIRINGS = {
    "group-group": "Group features,\ngroup persistence",
    "node-group": "Node features,\ngroup persistence",
    "node-node": "Node features,\nnode persistence",
}
SHOWN_DISTRIBUTIONS = {
    "group-group": ("count", "mean_size"),
    "node-group": ("weighted_degree", "neighbor_weighted_degree"),
    "node-node": ("weighted_degree", "neighbor_weighted_degree"),
}


def _color(size: int) -> str:
    return COLORS[size - 2]


def draw_timeline(units: pd.DataFrame) -> Figure:
    figure, axes = new_figure(height=1.7)
    axes[0, 0].stairs(units["events"], np.arange(len(units) + 1), fill=True)
    axes[0, 0].set(xlabel="time unit", ylabel="events", xlim=(0, len(units)))
    return figure


def draw_power_laws(
    spans: pd.DataFrame, anomalies: pd.DataFrame, nulls: pd.DataFrame | None
) -> Figure:
    figure, axes = new_figure(1, spans["size"].nunique(), height=3)
    for panel, (size, own) in zip(axes.flat, spans.groupby("size"), strict=True):
        values, law = own["span_persistence"], fit_frequency_table(own)
        if nulls is not None:
            models = nulls[nulls["size"] == size].groupby("model")
            for (model, null), style in zip(models, ("x", "+"), strict=False):
                panel.plot(
                    null["span_persistence"], null["hois"], style, c="0.6", ms=4, label=model
                )
        panel.plot(
            values, law.expected(values), c="0.2", lw=1, label=f"exponent {law.exponent:.2f}"
        )
        panel.plot(values, own["hois"], "o", c=_color(size), ms=4)
        if len(odd := anomalies[anomalies["size"] == size]):
            ring = {"mfc": "none", "mec": COLORS[3], "ms": 9, "label": "anomaly"}
            panel.plot(odd["span_persistence"], odd["hois"], "o", **ring)
        panel.set(xscale="log", yscale="log", title=f"Size {size}", xlabel="units present")
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        panel.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
        panel.legend(frameon=False, fontsize=8)
    axes[0, 0].set_ylabel("groups")
    return figure


def _bars_by_size(panel: Any, table: pd.DataFrame, column: str) -> None:
    """A group of horizontal bars for each feature."""
    wide = table.pivot(index="feature", columns="size", values=column)
    wide = wide.loc[[feature for feature in FEATURES if feature in wide.index]]
    height = 0.8 / wide.shape[1]
    for place, size in enumerate(wide.columns):
        rows = np.arange(len(wide)) - 0.4 + (place + 0.5) * height
        panel.barh(rows, wide[size], height, color=_color(size), label=f"size {size}")
    panel.set_yticks(range(len(wide)), wide.index, fontsize=8)
    panel.set_ylim(len(wide) - 0.5, -0.5)
    panel.axvline(0, c="0.3", lw=0.8)


def draw_correlations(correlations: pd.DataFrame) -> Figure:
    figure, axes = new_figure(1, 3, height=3.4, sharex=True)
    for panel, (pairing, title) in zip(axes.flat, PAIRINGS.items(), strict=True):
        _bars_by_size(panel, correlations[correlations["pairing"] == pairing], "correlation")
        panel.set_title(title, fontsize=10)
        panel.set_xlabel("correlation")
    figure.legend(
        *panel.get_legend_handles_labels(), frameon=False, ncols=5, loc="outside lower center"
    )
    return figure


def draw_distributions(distributions: pd.DataFrame) -> Figure:
    figure, axes = new_figure(2, 3, height=2.5)
    for column, (pairing, features) in zip(axes.T, SHOWN_DISTRIBUTIONS.items(), strict=True):
        for panel, feature in zip(column, features, strict=True):
            shown = (distributions["pairing"] == pairing) & (distributions["feature"] == feature)
            for size, own in distributions[shown].groupby("size"):
                levels, color = own["persistence"], _color(size)
                panel.fill_between(levels, own["q1"], own["q3"], color=color, alpha=0.13, lw=0)
                panel.plot(levels, own["median"], ".-", c=color, label=f"size {size}")
                panel.plot(levels, own["mean"], ":", c=color)
            panel.set_ylabel(feature, fontsize=9)
            panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        column[0].set_title(PAIRINGS[pairing], fontsize=10)
        column[1].set_xlabel("persistence")
    axes[0, 0].legend(frameon=False, fontsize=8)
    return figure


def draw_scores(scores: pd.DataFrame) -> Figure:
    ratios, models = error_ratios(scores).reset_index(), list(MODELS[1:])
    sizes, widest = sorted(scores["size"].unique()), 1.6
    figure, axes = new_figure(2, len(sizes), height=2.1, sharex=True, sharey=True)
    for row, problem in zip(axes, PROBLEMS, strict=True):
        for panel, size in zip(row, sizes, strict=True):
            own = ratios[(ratios["problem"] == problem) & (ratios["size"] == size)].set_index(
                "split"
            )
            for split, shift, color in (("random", -0.2, "#a9bdd6"), ("later", 0.2, COLORS[0])):
                if split in own.index:
                    values = own.loc[split, models].astype(float)
                    rows, lengths = np.arange(len(models)) + shift, values.clip(upper=widest)
                    bars = panel.barh(rows, lengths, 0.4, color=color, label=f"{split} split")
                    panel.bar_label(bars, values.map("{:.0%}".format), fontsize=7, padding=2)
            if own.empty:
                panel.text(0.5, 0.5, "not enough data", ha="center", transform=panel.transAxes)
            panel.axvline(1, c="0.3", lw=0.8, zorder=0)
            panel.set_title(f"{PROBLEMS[problem]}, size {size}", fontsize=10)
    panel.set(yticks=range(len(models)), yticklabels=models, xlim=(0, widest * 1.15))
    panel.xaxis.set(major_formatter=PercentFormatter(1), ticks=[0, 0.5, 1, 1.5])
    panel.set_ylim(len(models) - 0.4, -0.6)
    legend = {bars.get_label(): bars for panel in axes.flat for bars in panel.containers}
    figure.legend(legend.values(), legend, frameon=False, ncols=2, loc="outside lower center")
    return figure


def draw_importances(importances: pd.DataFrame) -> Figure:
    figure, axes = new_figure(1, 2, height=4)
    for panel, (problem, title) in zip(axes.flat, PROBLEMS.items(), strict=True):
        if len(own := importances[importances["problem"] == problem]):
            _bars_by_size(panel, own, "importance")
            panel.legend(frameon=False, fontsize=8)
        panel.set(title=title, xlabel="Gini importance")
    return figure


def draw_elimination(elimination: pd.DataFrame) -> Figure:
    figure, axes = new_figure(1, 2)
    for panel, (problem, title) in zip(axes.flat, PROBLEMS.items(), strict=True):
        for size, own in elimination[elimination["problem"] == problem].groupby("size"):
            panel.plot(own["features"], own["rmse"], ".-", c=_color(size), label=f"size {size}")
            panel.legend(frameon=False, fontsize=8)
        panel.set(title=title, xlabel="features kept", ylabel="RMSE")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
