"""Samples that were given twice. Counted twice, a coincidence would pass for evidence."""

import numpy as np

from bayes_this.arrays import Array
from bayes_this.dirt.traces import Traces, covered, spans

WINDOW = 16  # rows; the shortest copy that is found inside a stretch
FEWEST_CHANGES = 48  # of value in a copy; with fewer, coarse channels can match by chance
MOST_PASTES = 5  # in one stretch; what comes back more often is a cycle

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def duplicate_rows(values: Array) -> Array:
    """(samples,) the rows that equal an earlier one, for values (columns, samples)."""
    return _first_places(_fingerprints(values)) < np.arange(values.shape[1])


def copied_rows(traces: Traces) -> Array:
    """(samples,) the rows of sequences that occurred before, value for value."""
    prints = _fingerprints(traces.values)
    if np.diff(np.sort(prints)).all():
        return np.zeros(len(prints), bool)
    starts, stops = np.hstack([_copied_stretches(prints, traces), _copied_parts(prints, traces)])
    changes = np.cumsum((traces.steps > 0).sum(axis=0))
    telling = changes[stops - 1] - changes[starts] >= FEWEST_CHANGES
    return covered(starts[telling], stops[telling], len(prints))


def _copied_stretches(prints: Array, traces: Traces) -> Array:
    """(2, copies) the starts and stops of whole stretches that equal an earlier one."""
    starts = np.flatnonzero(traces.opens)
    stops = np.append(starts[1:], len(prints))
    places = np.arange(len(prints)) - starts.repeat(stops - starts)
    wholes = np.add.reduceat(_mixed(prints + places.astype(np.uint64)), starts)
    return np.stack([starts, stops])[:, _first_places(wholes) < np.arange(len(starts))]


def _copied_parts(prints: Array, traces: Traces) -> Array:
    """(2, copies) the starts and stops of chains of windows that follow an earlier chain."""
    count = len(prints) - WINDOW + 1
    if count < 2:
        return np.zeros((2, 0), int)
    windows = np.zeros(count, np.uint64)
    for shift in range(WINDOW):
        windows = windows * _MIXER + prints[shift : shift + count]
    first, stretch = _first_places(windows), traces.opens.cumsum()[:count]

    # A noise-free cycle repeats itself too, but soon or often.
    order = np.argsort(first, kind="stable")
    group = first[order] * len(prints) + stretch[order]
    soon = (group[1:] == group[:-1]) & (np.diff(order) < WINDOW)
    often = group[MOST_PASTES:] == group[:-MOST_PASTES]
    cyclic = np.zeros(count, bool)
    cyclic[first[order[1:][soon]]] = cyclic[first[order[MOST_PASTES:][often]]] = True

    seen = (first < np.arange(count)) & ~cyclic[first]
    starts, stops = spans(seen[:-1] & seen[1:] & (np.diff(first) == 1))
    return np.stack([starts, stops + WINDOW])


def _fingerprints(values: Array) -> Array:
    """(samples,) 64 bits that tell the rows apart."""
    bits = (values + 0.0).view(np.uint64)  # adding zero turns -0 into 0
    bits[np.isnan(values)] = 1  # NaN has many spellings
    bits ^= bits >> np.uint64(32)  # round numbers differ only in their high bits
    bits *= np.random.default_rng(0).integers(2**64, size=(len(bits), 1), dtype=np.uint64) | 1
    bits ^= bits >> np.uint64(32)
    return _mixed(bits.sum(axis=0))


def _mixed(bits: Array) -> Array:
    bits = (bits ^ (bits >> np.uint64(32))) * _MIXER
    return np.asarray(bits ^ (bits >> np.uint64(29)))


def _first_places(keys: Array) -> Array:
    """For each key, the place where it first occurs."""
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(first[which])
