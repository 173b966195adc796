"""Charts of the numbers behind a hypergraph: scores, predictions and the couplings' shapes.

A small job spends much of its time here, and most of that on ticks. So they are few and plain.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from hoi_dask.arrays import Array
from hoi_dask.dynamics.edges import KINDS
from hoi_dask.dynamics.figures import GREY, ORDER_COLORS, short
from hoi_dask.report.page import COLORS, new_figure

MOST_POINTS, MOST_NAMED = 5_000, 40
FEWEST_RANKED, LOWEST_SCORE = 50, 0.5
INK = "#1f2933"
SHARE_LOOKS = {
    "own": ("own terms", GREY),
    "pairs": ("with pairs", ORDER_COLORS[2]),
    "groups": ("with groups", ORDER_COLORS[3]),
}
LEVEL_COLORS = {"low": "#9dbfe3", "middle": COLORS[0], "high": "#12304f"}


def against_null(real: pd.DataFrame, null: pd.DataFrame, orders: range) -> Figure:
    """For each order, how many effects reach each score in the data, and would by chance."""
    figure, (panels,) = new_figure(1, len(orders), height=3.0)
    for panel, order in zip(panels, orders, strict=True):
        own, copied = real[real["order"] == order], null[null["order"] == order]
        scores, listed = own["score"].to_numpy(), own["score"][own["kept"]].to_numpy()
        # Only the top of the ranking: the copies don't score the pairs that screening passes over.
        top = np.sort(scores)[-max(FEWEST_RANKED, 3 * len(listed)) :]
        low = float(np.clip(top.min(initial=np.inf), LOWEST_SCORE, 2))
        high = 1.1 * max(top.max(initial=4), copied["score"].to_numpy().max(initial=4))
        grid, color = np.geomspace(low, high, 300), ORDER_COLORS[order]
        counts = _reaching(grid, scores)
        chance = _reaching(grid, copied["score"].to_numpy(), copied["weight"].to_numpy())
        panel.plot(grid, counts, color=color, label="the data")
        panel.plot(grid, chance, "--", color=INK, lw=1.1, label="by chance")
        if len(listed):
            shade = {"color": color, "alpha": 0.25, "lw": 0, "label": "listed"}
            panel.fill_between(grid, _reaching(grid, listed), where=grid >= listed.min(), **shade)
        most = 2 * max(counts[0], chance[0], 5)
        panel.set(xlim=(low, high), ylim=(0.1, most), xscale="log", yscale="log", xlabel="score")
        _plain_ticks(
            panel.xaxis, [tick for tick in (1, 2, 3, 4, 5, 10, 20, 30) if low <= tick <= high]
        )
        _plain_ticks(panel.yaxis, [10**power for power in range(int(np.log10(most)) + 1)])
        panel.set_title(f"{KINDS[order].capitalize()}s", fontsize=11, pad=20)
        above = {"loc": "lower center", "bbox_to_anchor": (0.5, 0.97)}
        panel.legend(fontsize=8, frameon=False, ncols=3, columnspacing=0.8, **above)
    panels[0].set_ylabel("effects with at least that score")
    return figure


def _reaching(grid: Array, scores: Array, weights: Array | None = None) -> Array:
    """How many of `scores` are at least as high as each point of `grid`."""
    passed = np.bincount(np.searchsorted(grid, scores, side="right"), weights, len(grid) + 1)
    return np.asarray(passed[::-1].cumsum()[::-1][1:])


def _plain_ticks(axis: Any, ticks: list[int]) -> None:
    axis.set_ticks(ticks, [f"{tick:,}" for tick in ticks])
    axis.set_minor_locator(NullLocator())


def explained(shares: pd.DataFrame) -> Figure:
    """Each channel's R², with a column of `shares` for each kind of term that is added."""
    figure, ((panel,),) = new_figure(height=2.8)
    named = len(shares) <= MOST_NAMED
    shares = shares if named else shares.sort_values(shares.columns[-1], ascending=False)
    places, size = np.arange(len(shares)), 6 if named else 2.5
    panel.vlines(places, shares.min(axis=1), shares.max(axis=1), color="#dde2e8", lw=size / 4)
    # Each kind is smaller than the next, so that it still shows where the next adds nothing.
    for number, name in reversed(list(enumerate(shares))):
        label, color = SHARE_LOOKS[name]
        look = {"ms": size * (0.7 + 0.4 * number), "mew": 0, "color": color, "label": label}
        panel.plot(places, shares[name], "o", **look)
    if named:
        labels = list(map(short, shares.index))
        upright = sum(map(len, labels)) + 2 * len(labels) > 100
        panel.set_xticks(places, labels, rotation=90 * upright, parse_math=False)
    else:
        panel.set(xticks=[], xlabel=f"{len(shares):,} channels, the best predicted first")
    panel.set_ylabel("held-out R²")
    panel.ticklabel_format(axis="y", useOffset=False)
    panel.yaxis.set_major_locator(MaxNLocator(5))
    figure.legend(fontsize=9, frameon=False, ncols=3, loc="outside upper center", reverse=True)
    return figure


def shapes(traced: pd.DataFrame) -> Figure:
    """The table of `trace_shapes`, with a row of panels for each order."""
    rows = [list(own.groupby("shape")) for _, own in traced.groupby("order")]
    figure, panels = new_figure(len(rows), max(map(len, rows)), height=2.7)
    has_legend = False
    for row, line in zip(rows, panels, strict=True):
        for panel in line[len(row) :]:
            panel.remove()
        for (_, shape), panel in zip(row, line, strict=False):
            first = shape.iloc[0]
            title = f"on {short(first['target'])}"
            if pd.isna(first["y"]):
                for level, curve in shape.groupby("level", sort=False):
                    look = {"color": LEVEL_COLORS[level], "label": f"target {level}"}
                    panel.plot(curve["x"], curve["value"], **look)
                if not has_legend:
                    has_legend = bool(panel.legend(fontsize=8, frameon=False))
            else:
                title += f", up to ±{_draw_surface(panel, shape):.2g}"
                panel.set_ylabel(short(first["y_name"], 30), fontsize=9, parse_math=False)
            panel.set_xlabel(short(first["x_name"], 30), fontsize=9, parse_math=False)
            panel.set_title(title, fontsize=10, parse_math=False)
            panel.locator_params(nbins=3)
    return figure


def _draw_surface(panel: Any, shape: pd.DataFrame) -> float:
    """Returns the size of value that the deepest colour stands for."""
    side, reach = round(len(shape) ** 0.5), float(shape["value"].abs().max())
    x, y, value = (shape[name].to_numpy().reshape(side, side) for name in ("x", "y", "value"))
    colors = colormaps["RdBu_r"].with_extremes(bad="#c9ced6")
    panel.pcolormesh(x, y, value, cmap=colors, vmin=-reach, vmax=reach, shading="nearest")
    return reach


def decision_space(candidates: pd.DataFrame) -> Figure:
    """The paper's Fig. 3: each coefficient's size against its uncertainty, by order."""
    orders = sorted(set(candidates["order"]))
    figure, (panels,) = new_figure(1, len(orders), height=3.6)
    for panel, order in zip(panels, orders, strict=True):
        own = candidates[candidates["order"] == order]
        own = own.sample(min(len(own), MOST_POINTS), random_state=0)
        kinds: dict[str, tuple[pd.Series, dict[str, Any]]] = {
            "not listed": (~own["kept"], {"c": GREY, "marker": "x", "lw": 0.8}),
            "maybe induced": (own["kept"] & own["maybe_induced"], {"fc": "none", "ec": COLORS[4]}),
            "listed": (own["kept"] & ~own["maybe_induced"], {"c": ORDER_COLORS[order], "lw": 0}),
        }
        for label, (rows, look) in kinds.items():
            if rows.any():
                size, sd = own["coefficient"][rows].abs(), own["sd"][rows]
                panel.scatter(size, sd, s=22 if len(own) < 300 else 7, label=label, **look)
        span = np.array([own["sd"].min() / 1.5, own["sd"].max() * 1.5])
        for width, style in zip((1, 2, 3), (":", "--", "-"), strict=True):
            panel.plot(width * span, span, style, color=INK, lw=0.7, label=f"{width} sd")
        panel.set(xscale="log", yscale="log", ylim=span, xlabel="size of the coefficient")
        panel.tick_params(which="minor", labelsize=7)
        panel.set_title(f"{KINDS[order].capitalize()}s", fontsize=11)
        panel.legend(
            fontsize=8, frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.2)
        )
    panels[0].set_ylabel("its standard deviation")
    return figure
