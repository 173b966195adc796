"""Finding the few groups that are worth a close look, among more than could be fitted.

Each channel has a few *probes*: its first polynomials or harmonics. With probes Φ and a residual r,
Φᵀdiag(r)Φ holds the residual's correlation with every product of two.
"""

from itertools import combinations
from math import comb

import numpy as np
from scipy.linalg.blas import ssyrk

from bayes_this.arrays import Array
from bayes_this.fdr.bases import Group
from bayes_this.fdr.rows import Rows
from bayes_this.fdr.steps import standardized

MOST_PAIRS = 128  # up to so many channels, every pair is fitted
SCREENED = 36  # first-shell terms of each size
MOST_PROBES = 420  # up to which each channel has its second-degree probes too


def needs_screening(rows: Rows, order: int) -> bool:
    sources = rows.channels - 1
    return sources > MOST_PAIRS or any(
        comb(sources, size) > _room(rows) for size in range(2, order)
    )


def screen(rows: Rows, residual: Array, order: int, neighbours: Group) -> list[Group]:
    """The groups of each size that correlate most with the residual, from the best down, or all
    if they are few."""
    barred = [rows.channel, *rows.barred]
    sources = [channel for channel in range(rows.channels) if channel not in barred]
    found: list[Group] = [(source,) for source in sources]
    if not needs_screening(rows, order):
        return [group for size in range(1, order) for group in combinations(sources, size)]
    weights = rows.transposed(residual)
    weights = (weights / (np.abs(weights).max() + 1e-300)).astype(np.float32)
    probes, channels = _probes(rows), rows.channels
    if len(sources) > MOST_PAIRS:
        strengths = np.abs(weights @ probes).reshape(-1, channels).max(axis=0)
        found = [(source,) for source in strongest(strengths, SCREENED).tolist()]
    if order > 2:
        found += _products(probes, weights, barred, channels, _room(rows))
    for third in neighbours if order > 3 else ():
        count = max(_room(rows) // len(neighbours), 2)
        pairs = _products(probes, weights * probes[:, third], barred, channels, count)
        found += [tuple(sorted([*pair, third])) for pair in pairs if third not in pair]
    return [group for group in found if not {*barred} & {*group}]


def strongest(sizes: Array, count: int) -> Array:
    """The places of the `count` largest, in order of place."""
    if len(sizes) <= count:
        return np.arange(len(sizes))
    sample = sizes[:: max(1, len(sizes) // (200 * count))]  # its cut-off can only be too low
    places = np.flatnonzero(sizes >= np.partition(sample, -count)[-count])
    return np.sort(places[np.argpartition(sizes[places], -count)[-count:]])


def _room(rows: Rows) -> int:
    """How many groups to keep. Harmonics have large shells, and the probes match them exactly."""
    if rows.steps.form.harmonics:
        return int(np.clip(rows.channels // 8, SCREENED // 6, SCREENED // 3))
    return SCREENED


def _probes(rows: Rows) -> Array:
    """(rows, kinds of probe × channels) in single precision."""
    everything = np.arange(rows.channels)
    if rows.steps.form.harmonics:
        angles = rows.values(everything)
        angles = (angles - angles[rows.channel]).T.astype(np.float32, order="C")
        first = np.hstack([np.cos(angles), np.sin(angles)])
        cosine, sine = np.hsplit(first, 2)
        second = [cosine**2 - sine**2, 2 * sine * cosine]
    else:
        if rows.is_relative:
            first = standardized(rows.values(everything))
        else:
            first = rows.steps.standard[rows.index if len(rows) < len(rows.steps) else slice(None)]
        second = []
    if 2 * first.shape[1] > MOST_PROBES:
        return first
    return np.hstack([first, *(second or [standardized(first.T**2)])])


def _products(
    probes: Array, weights: Array, barred: list[int], channels: int, count: int
) -> list[Group]:
    products = np.zeros((probes.shape[1],) * 2, np.float32, order="F")
    for sign in (1, -1):
        side = np.flatnonzero(sign * weights > 0)
        scaled = probes[side]
        scaled *= np.sqrt(sign * weights[side])[:, None]
        if len(side):
            products = ssyrk(sign, scaled.T, beta=1, c=products, overwrite_c=True)
    sizes, kinds = np.abs(products, out=products).T, len(products) // channels
    if kinds > 1:  # only one triangle is filled
        sizes = sizes.reshape(kinds, channels, kinds, channels).max(axis=(0, 2))
        sizes = np.tril(np.maximum(sizes, sizes.T))
    np.fill_diagonal(sizes, 0)
    sizes[barred], sizes[:, barred] = 0, 0
    best = strongest(sizes := sizes.ravel(), count)
    later, earlier = np.divmod(best[np.argsort(-sizes[best], kind="stable")], channels)
    return [(j, k) for j, k in zip(earlier.tolist(), later.tolist(), strict=True) if j < k]
