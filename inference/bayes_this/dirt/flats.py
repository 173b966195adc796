"""Runs of exact repeats that chance and rounding don't explain: padding, dropouts, held values."""

import numpy as np

from bayes_this.arrays import Array
from bayes_this.dirt.traces import Traces, covered, spans

SHORTEST_DROPOUT = 5  # samples
FEWEST_HOLDS = 8  # runs of repeats, beyond those that chance explains
RESTING_SHARE = 0.2  # a level at which this much of the time is spent is a state of the system
JUMP = 3  # usual steps


def padding(traces: Traces) -> Array:
    """(samples,) the rows of runs in which every channel stands still."""
    steps, samples = traces.steps, len(traces.opens)
    repeats, moves = steps == 0, steps > 0
    still = repeats.any(axis=0) & ~moves.any(axis=0)
    if traces.abundances:
        still &= (traces.values > 0).any(axis=0)
    starts, stops = spans(still)
    if not len(starts) or not moves.any():
        return np.zeros(samples, bool)
    starts = starts - 1  # the sample that is repeated

    # Coarse channels stand still together by chance, and then do so in many short runs.
    resting = (repeats & ~still).sum(axis=1)
    together = np.prod((resting + 1) / (resting + moves.sum(axis=1) + 1))
    chance = max(together, (len(starts) - 1) / (~still).sum())
    long = _improbable(stops - starts, chance, samples)
    if not long.any():
        return np.zeros(samples, bool)
    starts, stops = starts[long], stops[long]

    moving = moves.any(axis=1)
    edges = np.fmax(steps[:, starts], steps[:, stops % samples])[moving]
    abrupt = (~(edges <= _faintest(steps, moves)[moving, None])).mean(axis=0) >= 0.5
    inner = ~traces.opens[starts] & ~traces.opens[stops % samples]
    # Bursts have pauses: long shared ones, or each channel's own, which sometimes coincide.
    pausing = inner.sum() > 1 and (stops - starts)[inner].sum() > RESTING_SHARE * samples
    level = traces.values[:, starts[(stops - starts).argmax()], None]
    alone = (repeats & ~still & (traces.values == level)).sum(axis=1) / (~still).sum()
    if pausing or np.median(alone[moving]) > RESTING_SHARE:
        return np.zeros(samples, bool)
    return covered(starts[abrupt], stops[abrupt], samples)


def held_and_stuck(traces: Traces) -> tuple[Array, Array]:
    """Two masks (channels, samples): repeats of held values, and the runs of dropouts."""
    held, stuck = np.zeros((2, *traces.values.shape), bool)
    repeats = traces.steps == 0
    if traces.abundances:
        repeats &= traces.values != 0
    for channel in _suspects(traces, repeats):
        held[channel], stuck[channel] = _flat_runs(traces, channel, repeats[channel])
    return held, stuck


def _suspects(traces: Traces, repeats: Array) -> Array:
    """The channels that need a closer look. Most have a few chance repeats at most."""
    if not repeats.any():
        return np.zeros(0, int)
    values, long = traces.values, repeats
    for _ in range(SHORTEST_DROPOUT - 2):
        long = long[:, 1:] & long[:, :-1]
    returns = ((values[:, 2:] == values[:, :-2]) & ~repeats[:, 2:]).sum(axis=1)
    many = repeats.sum(axis=1) >= FEWEST_HOLDS + 3 * returns
    return np.flatnonzero((long.any(axis=1) | many) & (traces.usual_step > 0))


def _flat_runs(traces: Traces, channel: int, repeats: Array) -> tuple[Array, Array]:
    """One channel's held repeats and its dropouts, each (samples,)."""
    values, steps, samples = traces.values[channel], traces.steps[channel], len(repeats)
    nothing = np.zeros(samples, bool)
    # Rounding makes a move as large as the one before about as often as it makes a repeat.
    moves = traces.distance(values[1:], values[:-1])[steps[1:] > 0]
    echoes = np.count_nonzero(np.abs(np.diff(moves)) <= 1e-6 * moves[1:])
    if echoes > len(moves) / 3:
        return nothing, nothing
    starts, stops = spans(repeats)
    starts = starts - 1
    chance = max(float(echoes), len(starts) - 1) / len(moves)
    odd = ~_at_rest(values, steps, starts, stops, traces.usual_step[channel])
    starts, stops = starts[odd], stops[odd]
    abrupt = ~(np.fmax(steps[starts], steps[stops % samples]) <= _faintest(steps, steps > 0))

    if abrupt.sum() >= FEWEST_HOLDS + 3 * echoes:
        # The first sample of a run is real, unless the runs are filled with one value.
        filled = values[starts] == np.median(values[starts])
        filled &= filled.mean() > 0.5
        held = covered(starts[~filled] + 1, stops[~filled], samples)
        return held, covered(starts[filled], stops[filled], samples)
    lengths = stops - starts
    stuck = abrupt & (lengths >= SHORTEST_DROPOUT) & _improbable(lengths, chance, samples)
    return nothing, covered(starts[stuck], stops[stuck], samples)


def _at_rest(values: Array, steps: Array, starts: Array, stops: Array, usual: float) -> Array:
    """(runs,) which lie at a level of the system's own: a bound, a reset, or its "off"."""
    levels = values[starts]
    jumps_in, jumps_out = steps[starts] > JUMP * usual, steps[stops % len(steps)] > JUMP * usual
    distinct, counts = np.unique(levels, return_counts=True)
    bounds = np.fmin.reduce(values), np.fmax.reduce(values)
    resting = np.zeros(len(starts), bool)
    for level in {*bounds, distinct[counts.argmax()]}:
        here = levels == level
        if not (runs := here.sum()):
            continue
        # The channel carries on from a level that is real, and jumps back from one that is not.
        carries_on = jumps_out[here].mean() < 0.5
        is_bound = level in bounds and (runs > 1 or len(starts) < FEWEST_HOLDS)
        is_reset = runs > 2 and jumps_in[here].mean() > 0.9
        is_off = runs > 1 and (stops - starts)[here].sum() > RESTING_SHARE * len(values)
        if is_off or (carries_on and (is_bound or is_reset)):
            resting |= here
    return resting


def _faintest(steps: Array, moves: Array) -> Array:
    """The size of the last moves of a channel that settles, or is at the limit of its digits."""
    smallest = np.min(steps, axis=-1, where=moves, initial=np.inf)
    return np.asarray(np.maximum(3 * smallest, 1e-4 * np.fmax.reduce(steps, axis=-1)))


def _improbable(lengths: Array, chance: float, samples: int) -> Array:
    """Which runs are too long for this chance of a repeat, even where quiet spells raise it."""
    return np.asarray(samples * min(chance, 1.0) ** ((lengths - 1) / 2) < 0.01)
