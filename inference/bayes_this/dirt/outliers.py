"""Wild values in one channel: codes that stand for a missing value, and glitches."""

import numpy as np

from bayes_this.arrays import Array
from bayes_this.dirt.flats import RESTING_SHARE
from bayes_this.dirt.traces import Traces, quantile

APART = 1.2  # widths of a channel's middle 80%: three standard deviations, if it is normal
REMOTE = 10  # times the whole range of the other values
MOST_CODES = 4  # on one side of a channel; more values than that are a tail or a second state
GLITCH = 8  # usual steps
MOST_GLITCHES = 0.005  # of the samples; spikes that come more often are the channel's nature


def sentinels(traces: Traces) -> Array:
    """(channels, samples) the cells that hold a code, such as -999, in place of a value."""
    found = np.zeros(traces.values.shape, bool)
    ranked = np.sort(traces.values, axis=1)
    gaps = np.diff(ranked, axis=1, prepend=ranked[:, :1])
    widest = np.fmax.reduce(gaps, axis=1)
    last = np.maximum((ranked == ranked).sum(axis=1) - 1, 0)
    low, high = (ranked[np.arange(len(ranked)), (last * at).astype(int)] for at in (0.1, 0.9))
    # A frequent code widens the middle itself, so this first look is generous.
    for channel in np.flatnonzero((widest > 0.4 * (high - low)) & ((gaps > 0).sum(axis=1) > 1)):
        distinct = np.append(ranked[channel, 0], ranked[channel, gaps[channel] > 0])
        for code in _codes(traces, int(channel), distinct):
            found[channel] |= traces.values[channel] == code
    return found


def _codes(traces: Traces, channel: int, distinct: Array) -> list[float]:
    """The codes among a channel's distinct values, which are sorted."""
    outer = min(MOST_CODES, max(1, len(distinct) // 4))
    trim = max(outer, len(distinct) // 10)
    width = distinct[-1 - trim] - distinct[trim] or np.diff(distinct).min()
    if len(distinct) < 10 * MOST_CODES:
        width *= REMOTE  # a few levels say little about how far the next may lie
    gaps = np.diff(distinct)
    below = np.flatnonzero(gaps[:outer] > APART * width).max(initial=-1) + 1
    above = np.flatnonzero(gaps[::-1][:outer] > APART * width).max(initial=-1) + 1
    rest = distinct[below : len(distinct) - above]
    codes = []
    for value in (*distinct[:below], *distinct[len(distinct) - above :]):
        if (traces.abundances and value == 0) or (traces.phases and abs(value) <= 2 * np.pi):
            continue
        places = np.flatnonzero(traces.values[channel] == value)
        # Values that occur once and lie close together are a second state, or spikes.
        gap = np.abs((rest if len(places) > 1 else distinct[distinct != value]) - value).min()
        remote = len(rest) > 1 and gap > REMOTE * (rest[-1] - rest[0])
        if remote or _interrupts(traces, channel, places):
            codes.append(value)
    return codes


def _interrupts(traces: Traces, channel: int, places: Array) -> bool:
    """Whether one value turns up again and again, with no bearing on the channel's course."""
    values = traces.values[channel]
    if not 1 < len(places) < RESTING_SHARE * len(values) or traces.opens[places].all():
        return False
    inner = places[(places > 0) & (places < len(values) - 1)]
    before, after = values[inner - 1], values[inner + 1]
    across = traces.distance(before, after)[(before != values[inner]) & (after != values[inner])]
    # A spike that is drawn at a fixed height is followed by a reset. A code is followed by nothing.
    return bool((across > 3 * traces.usual_step[channel]).sum() <= len(across) / 2)


def glitches(traces: Traces) -> Array:
    """(channels, samples) single samples far from both neighbours, which agree with each other."""
    values, steps, usual = traces.values, traces.steps, traces.usual_step
    found = np.zeros(values.shape, bool)
    jumps = steps > GLITCH * usual[:, None]
    channels, rows = np.nonzero(jumps[:, :-1] & jumps[:, 1:])
    height = np.minimum(steps[channels, rows], steps[channels, rows + 1])
    across = traces.distance(values[channels, rows - 1], values[channels, rows + 1])
    nearby = np.clip(rows[:, None] + np.array([-3, -2, -1, 2, 3, 4]), 0, values.shape[1] - 1)
    around = steps[channels[:, None], nearby]
    # A flood builds up and dies away, and in a burst all steps are large.
    unrest = np.fmax(np.fmax(around[:, 2], around[:, 3]), quantile(around, 0.7))
    wild = (across < 3 * usual[channels]) & ~(GLITCH * unrest > height)
    # Where the channel's other steps come close, this is only the end of a heavy tail.
    suspects, which = np.unique(channels, return_inverse=True)
    others = steps[suspects]
    others[which[wild], rows[wild]] = others[which[wild], rows[wild] + 1] = np.nan
    wild &= height > 2 * quantile(others, 0.999)[which]
    if traces.abundances:
        wild &= values[channels, rows] != 0
    counts = np.bincount(channels[wild], minlength=len(values))
    rare = counts[channels] <= max(3, MOST_GLITCHES * values.shape[1])
    wild &= rare | (height > GLITCH * REMOTE * usual[channels])
    found[channels[wild], rows[wild]] = True
    return found
