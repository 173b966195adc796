"""Pictures of a hypergraph: on a ring, as a matrix, and over time."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import TABLEAU_COLORS, ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from hoi_dask.arrays import Array
from hoi_dask.dynamics.edges import KINDS
from hoi_dask.report.page import COLORS, new_figure

ORDER_COLORS = dict(zip(KINDS, COLORS, strict=False))
GREY = "#9aa3ae"
MOST_TICKS, LONGEST_LABEL = 20, 14


def draw_hypergraph(effects: pd.DataFrame, names: Sequence[Hashable], *, directed: bool) -> Figure:
    """Pairs and larger groups side by side, on one ring. `effects` has `members`."""
    orders = sorted({2, 3, *effects["order"]})
    figure, (panels,) = new_figure(1, len(orders), height=9.6 / len(orders))
    spots = _ring(effects["members"].unique(), names)
    for panel, order in zip(panels, orders, strict=True):
        own = effects[effects["order"] == order]
        doubtful = own.groupby("members")["maybe_induced"].all()
        colors = dict(zip(doubtful.index, _colors(doubtful, order), strict=True))
        _draw_groups(panel, doubtful, spots, list(colors.values()))
        if directed:
            _draw_heads(panel, own, spots, colors)
        _draw_nodes(panel, spots)
        title = f"{KINDS[order].capitalize()}s: {len(doubtful):,}"
        panel.text(0, 1, title, fontsize=11, va="top", transform=panel.transAxes)
    return figure


def draw_matrix(effects: pd.DataFrame, names: Sequence[Hashable]) -> Figure:
    """For each order, a mark where a source's column meets its target's row."""
    orders = sorted({2, 3, *effects["order"]})
    figure, (panels,) = new_figure(1, len(orders), height=0.4 + 9.6 / len(orders))
    number = {name: place for place, name in enumerate(names)}
    side = max(550 / len(orders) / len(names), 1.2)  # in points: a cell, but never invisible
    ticks = range(0, len(names), -(-len(names) // MOST_TICKS))
    labels = [short(names[place]) for place in ticks]
    for panel, order in zip(panels, orders, strict=True):
        own = effects[effects["order"] == order]
        links = own[["sources", "target"]].explode("sources").drop_duplicates()
        columns, rows = (links[role].map(number) for role in ("sources", "target"))
        panel.plot(columns, rows, "s", ms=side, mew=0, color=ORDER_COLORS[order])
        panel.set_xticks(ticks, labels, rotation=90, fontsize=7, parse_math=False)
        panel.set_yticks(ticks, labels, fontsize=7, parse_math=False)
        panel.set(xlim=(-1, len(names)), ylim=(len(names), -1), aspect="equal", xlabel="source")
        panel.spines[:].set_visible(True)
        panel.set_title(f"{KINDS[order].capitalize()}s: {own['members'].nunique():,}", fontsize=11)
    panels[0].set_ylabel("target")
    return figure


def _ring(groups: Sequence[tuple[Any, ...]], names: Sequence[Hashable]) -> dict[Hashable, Array]:
    """Places on the unit circle, with the members of a group close together where possible."""
    number = {name: place for place, name in enumerate(names)}
    links = [(number[a], number[b]) for group in groups for a, b in combinations(group, 2)]
    ends = np.array(links, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), (len(names), len(names)))
    ranked = reverse_cuthill_mckee(graph.tocsr())
    angles = np.linspace(0, 2 * np.pi, len(names), endpoint=False)
    points = np.column_stack([np.sin(angles), np.cos(angles)])
    return {names[place]: point for place, point in zip(ranked, points, strict=True)}


def _colors(doubtful: pd.Series, order: int) -> list[str]:
    """A few overlapping groups are told apart by colour."""
    if order > 2 and len(doubtful) <= len(TABLEAU_COLORS):
        return list(TABLEAU_COLORS)[: len(doubtful)]
    return [GREY if is_doubtful else ORDER_COLORS[order] for is_doubtful in doubtful]


def _draw_groups(
    panel: Any, doubtful: pd.Series, spots: dict[Hashable, Array], colors: list[str]
) -> None:
    """Spokes from each group's middle to its members, which for a pair is one line."""
    if doubtful.empty:
        return
    corners = np.array([[spots[node] for node in group] for group in doubtful.index])
    middles, order = corners.mean(axis=1), corners.shape[1]
    width = float(np.clip(10 / len(corners) ** 0.6, 0.15, 1.5))
    styles = ["dashed" if is_doubtful else "solid" for is_doubtful in doubtful]
    # Two spokes as one line, so that dashes run on through the middle.
    for first in range(0, order, 2):
        ends = [corners[:, first], middles, *corners[:, first + 1 : first + 2].swapaxes(0, 1)]
        lines = list(np.stack(ends, axis=1))
        panel.add_collection(LineCollection(lines, colors=colors, linestyles=styles, lw=width))
    if order > 2:
        panel.scatter(*middles.T, s=20 * width**2, c=colors, marker="^" if order == 3 else "s")


def _draw_heads(
    panel: Any, effects: pd.DataFrame, spots: dict[Hashable, Array], colors: dict[Any, str]
) -> None:
    """An arrowhead at each member that a hyperedge drives."""
    heads, size = [], min(0.09, 2.5 / len(spots))
    for target, sources in zip(effects["target"], effects["sources"], strict=True):
        away = np.mean([spots[node] for node in sources], axis=0) - spots[target]
        away *= size / np.hypot(*away)
        tip, side = spots[target] + away / 2, np.array([away[1], -away[0]]) / 3.5
        heads.append([tip, tip + away + side, tip + away - side])
    panel.add_collection(PolyCollection(heads, fc=[colors[own] for own in effects["members"]]))


def _draw_nodes(panel: Any, spots: dict[Hashable, Array]) -> None:
    panel.scatter(
        *np.transpose([*spots.values()]), s=min(45, 900 / len(spots)), c="#1f2933", zorder=3
    )
    size = 9 if len(spots) <= 40 else 6.5
    for name, (x, y) in spots.items():
        panel.text(
            1.06 * x,
            1.06 * y,
            short(name),
            rotation=np.degrees(np.arctan2(y, x)) + 180 * (x < 0),
            rotation_mode="anchor",
            ha="right" if x < 0 else "left",
            va="center",
            fontsize=size,
            parse_math=False,
        )
    edge = 1.1 + 0.0055 * size * max(len(short(name)) for name in spots)
    panel.set(xlim=(-edge, edge), ylim=(-edge, edge), aspect="equal")
    panel.set_axis_off()


def short(name: Hashable, longest: int = LONGEST_LABEL) -> str:
    text = str(name)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def presence(found: pd.DataFrame, shown: Sequence[tuple[Any, ...]], verdicts: pd.Series) -> Figure:
    """Which of the `shown` hyperedges were found in which stretch."""
    figure, ((panel,),) = new_figure(height=1 + 0.17 * len(shown))
    cells = np.tile(np.where(verdicts == "enough", 0, 1), (len(shown), 1))
    row = {members: place for place, members in enumerate(shown)}
    for stretch, order, members in found.itertuples(index=False):
        if members in row:
            cells[row[members], stretch] = order
    colors = ListedColormap(["white", "#e5e7eb", *ORDER_COLORS.values()])
    panel.imshow(cells, colors, aspect="auto", interpolation="nearest", vmin=0, vmax=4)
    labels = ["; ".join(map(short, members)) for members in shown]
    panel.set_yticks(range(len(shown)), labels, fontsize=8, parse_math=False)
    panel.hlines(np.arange(len(shown)) + 0.5, -0.5, len(verdicts) - 0.5, color="white", lw=1.5)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set_xlabel("stretch")
    return figure
