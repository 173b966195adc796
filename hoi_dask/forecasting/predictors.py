"""What the model knows of a HOI at an origin: the last unit that a forecast may look at.

Every predictor is a logarithm. There are the HOI's own record; the paper's 16 features; and the
least and the mean record of its pairs and of its members, which say more where its own is thin.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hoi_dask.arrays import Array, distinct
from hoi_dask.cohorts.group_features import hoi_features
from hoi_dask.cohorts.node_features import node_features
from hoi_dask.cohorts.window import WindowGraph, build_window
from hoi_dask.columns import FEATURES
from hoi_dask.forecasting.history import History
from hoi_dask.forecasting.origins import Calendar
from hoi_dask.options import Measuring

SIZES = range(2, 7)
OWN_PREDICTORS = 13  # the first ones: the HOI's own record
OLD_AGE = 1.5  # in horizons; age beyond that would mostly tell how long the recording has run
FLOOR = 0.2  # added before the logarithm, so that one event stands well apart from none
SHARES = dict.fromkeys(["count_per_overlap", "size_sum_per_overlap", "clustering"], 30)


class Description(NamedTuple):
    """Some HOIs at one origin. Only `future` looks beyond it."""

    paper: Array  # (HOIs, 16)
    predictors: Array  # (HOIs, predictors)
    is_new: Array  # first seen at the start of the window: the paper's Problem 1
    window_rate: Array  # the share of the window's units in which it appeared
    future: csr_array  # (HOIs, those units of the horizon that the data have): its events


class Outlook(NamedTuple):
    """What all HOIs at one origin share.

    `places` numbers the window's nodes in order. Unlike their codes, these numbers don't
    depend on which nodes turn up later.
    """

    calendar: Calendar
    window: WindowGraph
    of_nodes: Array
    scales: Array
    places: Array
    members: Array

    def describe(self, history: History, groups: Array) -> Description:
        """For `groups` (size, HOIs) that appeared in the window."""
        paper = np.array([*hoi_features(self.window, self.of_nodes, groups).values()], np.float32)
        pairs, counts = history.trace(groups)
        own, units = _record(counts, self.calendar, in_full=True), self.calendar.window
        is_new = counts.indices[counts.indptr[:-1]] == units.start

        used, rows = np.unique(pairs, return_inverse=True)
        of_pairs = _log(_record(history.pair_units[used], self.calendar))
        columns = [_log(own), _log(paper.T * self.scales), is_new[:, None]]
        for parts in (of_pairs.take(rows, axis=0), self.members.take(self.places[groups], axis=0)):
            columns += [parts.min(axis=0), parts.mean(axis=0)]
        columns.append(np.tile(np.equal(SIZES, len(groups)), (len(is_new), 1)))
        return Description(
            paper.T,
            np.concatenate(columns, axis=1),
            is_new,
            counts[:, units.start : units.stop].count_nonzero(axis=1) / len(units),
            counts[:, units.stop : units.stop + self.calendar.measuring.horizon],
        )


def look_from(history: History, origin: int, measuring: Measuring) -> Outlook:
    calendar = Calendar(history.volume[: origin + 1], measuring)
    units = calendar.window
    window = build_window(history.during(measuring.window_of(units.start)), history.nodes)
    of_nodes = node_features(window)
    factors = SHARES | {"pagerank": len(of_nodes)}  # which bring each to the scale of a count
    scales = np.array([factors.get(name, 1) for name in FEATURES], np.float32)

    active = distinct(history.events.during(units).members)
    places = np.zeros(history.nodes, np.int32)
    places[active] = np.arange(len(active))
    in_graph = of_nodes.take(window.numbers[active], axis=0) * scales[-of_nodes.shape[1] :]
    records = _record(history.node_units[active], calendar)
    members = _log(np.concatenate([records, in_graph], axis=1, dtype=np.float32))
    return Outlook(calendar, window, of_nodes, scales, places, members)


def _record(counts: csr_array, calendar: Calendar, in_full: bool = False) -> Array:
    """Sums over the past of `counts` (rows, units), whose every row has an event in the window.

    Time stands still in units without any event, so that nothing fades over a night or a gap. If
    the last unit is unfinished, the units before it make up for what is missing.
    """
    origin, measuring, missing = calendar.origin, calendar.measuring, 1 - calendar.progress
    units, clock = np.arange(counts.shape[1]), np.cumsum(calendar.volume > 0)
    lag = np.maximum(clock[-1] - clock[np.minimum(units, origin)] - missing, 0).astype(np.float32)
    known = units <= origin

    def latest(length: int) -> Array:
        return np.asarray(known * np.clip(length + missing - (origin - units), 0, 1))

    def fading(horizons: float) -> Array:
        return np.asarray(known * 0.5 ** (lag / (horizons * measuring.horizon)))

    in_window = latest(measuring.observe + 1)
    of_units = [known, in_window, fading(0.3), fading(1)]
    of_events = [latest(1), in_window, known - in_window, fading(0.2)]
    if in_full:
        of_units += [fading(0.1)]
        of_events += [latest(2), fading(1)]
    present = csr_array((np.ones_like(counts.data), counts.indices, counts.indptr), counts.shape)
    by_unit = present @ np.array(of_units, np.float32).T
    total, firsts = by_unit[:, 0], counts.indptr[:-1]
    age, rest = lag[counts.indices[firsts]], lag[counts.indices[firsts + total.astype(int) - 1]]
    capped = np.minimum(age, OLD_AGE * measuring.horizon)
    columns = [by_unit[:, 1:], counts @ np.array(of_events, np.float32).T, capped, rest]
    return np.column_stack(columns + [total, 10 * total / (age + 1)] * in_full)


def _log(values: Array) -> Array:
    return np.asarray(np.log(values + FLOOR))
