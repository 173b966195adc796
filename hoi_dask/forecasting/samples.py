"""Seeded samples of the HOIs that were active at an origin, and what became of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hoi_dask.arrays import Array
from hoi_dask.forecasting.history import History
from hoi_dask.forecasting.predictors import Description, Outlook, look_from
from hoi_dask.hois.walk import Share, walk_hois
from hoi_dask.learning.sampling import uniform
from hoi_dask.options import Measuring

TRAINING_ROWS = 6_000
BACKTEST_ROWS = 60_000


class Draw(NamedTuple):
    """Items, and a random lot for each. Those with the lowest lots are a uniform sample."""

    lots: Array
    table: Array  # (columns, items)


class Sample(NamedTuple):
    """Some of the `active` HOIs of one size, in random order."""

    active: int
    hois: Description

    @property
    def weight(self) -> float:
        """How many HOIs each of these stands for."""
        return self.active / len(self.hois.is_new)

    def persistence(self, recorded: Array) -> Array:
        """In how many of the horizon's `recorded` units each HOI appeared."""
        return np.asarray(self.hois.future[:, : len(recorded)].count_nonzero(axis=1))


Samples = Mapping[int, Sample]  # by size; a size without active HOIs is missing


def draw_samples(
    history: History, origin: int, measuring: Measuring, rows: int, seed: int
) -> Samples:
    outlook = look_from(history, origin, measuring)
    return {
        size: Sample(active, outlook.describe(history, groups))
        for size, (active, groups) in _draw_groups(history, outlook, rows, seed).items()
    }


def for_training(samples: Samples) -> Samples:
    """The samples that `draw_samples` would have drawn for training alone."""
    return {
        size: Sample(active, Description(*(column[:TRAINING_ROWS].copy() for column in hois)))
        for size, (active, hois) in samples.items()
    }


def _draw_groups(
    history: History, outlook: Outlook, rows: int, seed: int
) -> dict[int, tuple[int, Array]]:
    """For each size, the number of active HOIs, and those `rows` that draw the lowest lots."""
    calendar = outlook.calendar
    events = history.events.during(calendar.window)
    seed = int(np.random.default_rng([seed, calendar.origin]).integers(2**62))
    active: Counter[int] = Counter()
    drawn: dict[int, Draw] = {}
    for size, table in walk_hois(events, Share(0, history.nodes), calendar.measuring, 0):
        groups = np.stack([column.to_numpy() for column in table.columns[:size]])
        draw = Draw(uniform(outlook.places.take(groups), seed), groups)
        drawn[size] = lowest([drawn[size], draw] if size in drawn else [draw], rows)
        active[size] += len(table)
    return {size: (active[size], drawn[size].table) for size in sorted(drawn)}


def lowest(draws: Sequence[Draw], rows: int) -> Draw:
    """The `rows` lowest lots, in order."""
    lots, table = (np.concatenate(pieces, axis=-1) for pieces in zip(*draws, strict=True))
    low = np.argpartition(lots, rows)[:rows] if len(lots) > rows else np.arange(len(lots))
    order = low[lots[low].argsort()]
    return Draw(lots[order], table.take(order, axis=1))
