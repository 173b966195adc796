"""What the clearest listed couplings add to their targets' equations, over the recorded states.

This needs the data, so a worker computes it. The report only draws the resulting table.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import binary_dilation

from bayes_this import Model, Problem, Result
from bayes_this.channels import wrap
from bayes_this.model import Equation
from hoi_dask.arrays import Array
from hoi_dask.dynamics.edges import clearest_first, with_members

COLUMNS = ["shape", "order", "target", "x_name", "y_name", "level", "x", "y", "value"]
SHOWN = 3  # of pairs, and of triads
MOST_TRIED, MOST_ROWS = 20, 4_000
POINTS = 25  # along each axis
RANGE = (1, 99)  # percentiles: beyond them, few samples hold a polynomial down
LEVELS = ("low", "middle", "high")


class Block(NamedTuple):
    """The terms of one equation that hold exactly these source channels."""

    equation: Equation
    sources: tuple[int, ...]


def trace_shapes(problem: Problem, result: Result) -> pd.DataFrame | None:
    """A row for each point of each curve or surface, or None if the method has no model."""
    if result.model is None or problem.default is None:
        return None
    # As the rule saw them: as phases if there is a band, and without any background.
    variables = problem.default.system.steps.variables
    states = variables[:, :: -(-variables.shape[1] // MOST_ROWS)].T
    owners = [problem.network.names[owner] for owner in problem.network.owners]
    shapes = [
        _trace(result.model, block, states).assign(shape=number, order=order)
        for number, (order, block) in enumerate(_clearest(result, result.model, owners, states))
    ]
    return pd.concat(shapes or [pd.DataFrame()], ignore_index=True).reindex(columns=COLUMNS)


def _clearest(
    result: Result, model: Model, owners: list[Hashable], states: Array
) -> Iterator[tuple[int, Block]]:
    """For the clearest effects of different hyperedges, the block of channels that adds most."""
    effects = with_members(clearest_first(result.edges)).drop_duplicates("members")

    def size(block: Block) -> float:
        channel = block.equation.channel
        return float(model.part(states, channel, block.sources).std() / states[:, channel].std())

    for order in (2, 3):
        own = effects[effects["order"] == order].head(MOST_TRIED)
        found = [_blocks(model, owners, row.target, row.sources) for row in own.itertuples()]
        for blocks in list(filter(None, found))[:SHOWN]:
            yield order, max(blocks, key=size)


def _blocks(
    model: Model, owners: list[Hashable], target: Hashable, sources: Sequence[Hashable]
) -> list[Block]:
    """Those behind an effect of nodes that can be drawn: of one or two channels' present states."""
    blocks = []
    for equation in model.equations:
        if owners[equation.channel] != target:
            continue
        held = ({variable for variable, _ in term} - {equation.channel} for term in equation.terms)
        for group in sorted({tuple(sorted(own)) for own in held}):
            drawable = len(group) in (1, 2) and group[-1] < len(owners)
            if drawable and {owners[channel] for channel in group} - {target} == {*sources}:
                blocks.append(Block(equation, group))
    return blocks


def _trace(model: Model, block: Block, states: Array) -> pd.DataFrame:
    target = block.equation.channel
    own, axes = states[:, target], states[:, list(block.sources)]
    names = [str(model.channels[channel]) for channel in block.sources]
    # Harmonics and diffusive couplings are functions of differences from the target.
    relative = model.form.harmonics or block.equation.basis is not None
    if relative:
        axes = wrap(axes - own[:, None]) if model.phases else axes - own[:, None]
        names = [f"{name} − {model.channels[target]}" for name in names]
    own = wrap(own) if model.form.harmonics else own

    def values(points: Array, level: float) -> Array:
        grid = np.zeros((len(points), states.shape[1]))
        grid[:, target], grid[:, list(block.sources)] = level, points + level * relative
        return model.part(grid, target, block.sources)

    pieces = []
    if len(block.sources) == 1:
        # A coupling may depend on its target too, so each third of the target's states has a curve.
        thirds = np.array_split(np.argsort(own, kind="stable"), len(LEVELS))
        for level, rows in zip(LEVELS, thirds, strict=True):
            x = _ticks(axes[rows, 0])
            value = values(x[:, None], float(np.median(own[rows])))
            pieces.append(pd.DataFrame({"level": level, "x": x, "value": value}))
    else:
        points, visited = _grid(axes)
        value = np.where(visited, values(points, float(np.median(own))), np.nan)
        surface = {"level": "middle", "x": points[:, 0], "y": points[:, 1], "value": value}
        pieces.append(pd.DataFrame(surface).assign(y_name=names[1]))
    return pd.concat(pieces).assign(target=str(model.channels[target]), x_name=names[0])


def _ticks(values: Array) -> Array:
    low, high = np.percentile(values, RANGE)
    if low == high:  # as for a rare pulse
        low, high = values.min(), values.max()
    return np.linspace(low, high, POINTS)


def _grid(axes: Array) -> tuple[Array, Array]:
    """(points, 2) across two sources' states, and which of those points have a sample near."""
    ticks = [_ticks(values) for values in axes.T]
    visited = np.zeros((POINTS, POINTS), bool)
    x, y = (np.searchsorted(own[:-1], values) for own, values in zip(ticks, axes.T, strict=True))
    visited[x, y] = True
    points = np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1).reshape(-1, 2)
    return points, binary_dilation(visited, np.ones((3, 3), bool)).ravel()
