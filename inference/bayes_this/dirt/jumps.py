"""Events that strike most channels at once: artefacts, rows of totals, and lasting jumps."""

import numpy as np

from bayes_this.arrays import Array
from bayes_this.channels import FEWEST_SAMPLES
from bayes_this.dirt.traces import Traces, covered, quantile

LONGEST_ARTEFACT = 10  # rows
FOOTER = 3  # rows at the end of a table that may hold its totals or means
LARGE = 4  # times the shared step that nine in ten rows stay below
SUDDEN = 3  # times the largest of the shared steps on either side
SIDE = 3  # steps


def summary_rows(traces: Traces, bounds: Array) -> Array:
    """(samples,) the ends of recordings, from a row with the totals or means of those above."""
    real = ~np.isnan(traces.values)
    values = np.where(real, traces.values, 0)
    starts, stops = bounds[:-1], bounds[1:]
    counts, totals, squares = (
        np.add.reduceat(part, starts, axis=1, dtype=float) for part in (real, values, values**2)
    )
    footers = stops
    for back in range(1, FOOTER + 1):
        rows = np.maximum(stops - back, starts)
        row = values[:, rows]
        counts, totals, squares = counts - real[:, rows], totals - row, squares - row**2
        means = totals / np.maximum(counts, 1)
        spread = np.sqrt(np.maximum(squares / np.maximum(counts, 1) - means**2, 0))
        miss = np.minimum(np.abs(traces.values[:, rows] - means), np.abs(row - totals))
        # A system that has settled is at its mean too, but takes no step to get there.
        matches = miss < np.minimum(0.01 * spread, 0.1 * traces.steps[:, rows])
        voters = np.maximum((real[:, rows] & (spread > 0)).sum(axis=0), 2)
        found = (matches.sum(axis=0) > 0.75 * voters) & (rows - starts >= FEWEST_SAMPLES)
        footers = np.where(found, rows, footers)
    return covered(footers, stops, values.shape[1])


def shared_jumps(traces: Traces) -> tuple[Array, Array]:
    """Two masks (samples,): the rows of artefacts, and the rows that follow a lasting jump."""
    samples = len(traces.opens)
    sizes = _shared(traces, traces.steps)
    breaks = np.isnan(sizes)
    first, last = _sudden_events(sizes)
    first, last = _beyond_habit(traces, first, last)
    if not len(first):
        return np.zeros(samples, bool), np.zeros(samples, bool)

    # A jump just before a break leaves too few rows to be a new level. Just after one, it may be
    # the fast start of a transient, unless the next step shows nothing of it.
    edges = np.append(np.flatnonzero(breaks), samples)
    place = np.searchsorted(edges, first)
    opening, closing = edges[place - 1], edges[place]
    before, after = traces.values[:, first - 1], traces.values[:, last]
    net = _shared(traces, traces.distance(before, after))
    returns = (first < last) & (net < np.minimum(sizes[first], sizes[last]) / 2)
    at_end = ~returns & (closing - last <= FOOTER)
    at_start = ~returns & ~at_end & (first - opening <= FOOTER)
    lasting = ~(returns | at_end | at_start)
    at_start &= sizes[last] > SUDDEN**2 * sizes[np.minimum(last + 1, samples - 1)]
    if _recurs(traces, before[:, lasting], after[:, lasting]):
        return np.zeros(samples, bool), np.zeros(samples, bool)

    starts, stops = np.where(at_start, opening, first), np.where(at_end, closing, last)
    dirty = returns | at_end | at_start | lasting
    seams = np.zeros(samples, bool)
    seams[last[lasting]] = True
    return covered(starts[dirty], stops[dirty], samples), seams


def _shared(traces: Traces, distances: Array) -> Array:
    """For each column, the distance that most channels reach, in their own usual steps."""
    scaled = np.ascontiguousarray((distances / traces.usual_step[:, None]).T, np.float32)
    voters = (distances == distances)[traces.usual_step > 0].sum(axis=0)
    return np.where(voters > 1, quantile(scaled, 0.5), np.nan)


def _sudden_events(sizes: Array) -> tuple[Array, Array]:
    """The first and last large step of each short event that has calm on both sides.

    A flood or a spike also moves many channels, but it builds up or dies away.
    """
    breaks = np.isnan(sizes)
    large = np.flatnonzero(sizes > max(LARGE * quantile(sizes[None], 0.9)[0], 1.5))
    if not len(large):
        return large, large
    apart = (np.diff(large) > LONGEST_ARTEFACT) | (np.diff(breaks.cumsum()[large]) > 0)
    first, last = large[np.append(True, apart)], large[np.append(apart, True)]
    known = np.pad(np.where(breaks, 0, sizes), SIDE)
    reach = np.arange(1, SIDE + 1)
    sides = known[SIDE + np.hstack([first[:, None] - reach, last[:, None] + reach])].max(axis=1)
    height = np.minimum(sizes[first], sizes[last])
    sudden = (last - first <= LONGEST_ARTEFACT) & (height > SUDDEN * sides)
    first, last, height = first[sudden], last[sudden], height[sudden]
    # Where noise is heavy-tailed, the other steps come close to these.
    others = np.where(covered(first, last + 1, len(sizes)), np.nan, sizes)
    distinct = height > 1.5 * quantile(others[None], 0.999)[0]
    return first[distinct], last[distinct]


def _beyond_habit(traces: Traces, first: Array, last: Array) -> tuple[Array, Array]:
    """Without the events in which channels that often jump alone happen to do so together."""
    if not len(first):
        return first, last
    steps = traces.steps
    habit = quantile(steps[:, ~covered(first, last + 1, steps.shape[1])], 0.995)
    beyond = _shared(traces, np.where(steps[:, first] < 1.5 * habit[:, None], 0, steps[:, first]))
    return first[beyond > 0], last[beyond > 0]


def _recurs(traces: Traces, before: Array, after: Array) -> bool:
    """Whether jumps keep leading between the same states, as when oscillators fire together."""
    if before.shape[1] < 4:
        return False
    size = _shared(traces, traces.distance(before, after))
    twins = np.zeros(len(size), bool)
    for lag in (1, 2):  # a relaxation oscillator jumps up and down by turns
        ends = [traces.distance(end, np.roll(end, lag, axis=1)) for end in (before, after)]
        twins |= _shared(traces, np.maximum(*ends)) < size / 4
    return bool(twins.mean() > 0.5)
