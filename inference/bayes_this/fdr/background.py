"""What depends on time alone: levels that differ between recordings, drift, steps and cycles.

Channels that share any of these predict each other without driving each other. The background is
built up greedily, for as long as taking it out lets channels predict themselves clearly better.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.fft import next_fast_len, rfft

from bayes_this.arrays import Array
from bayes_this.recordings import Recordings

MEMORY = 3  # the past samples with which a channel predicts itself
MOST_ROUNDS = 10
MOST_DEGREE, SAMPLES_PER_DEGREE = 32, 40
SHORTEST_SEGMENT = 10
MOST_VALUES = 400_000  # on which a background is judged; beyond that, on some of the channels


@dataclass(frozen=True)
class Background:
    cuts: tuple[int, ...] = ()  # the samples at which a new level starts
    steps: int = 0  # how many of those lie within a recording
    degree: int = 0  # of the drift between two cuts
    frequencies: tuple[float, ...] = ()  # cycles per unit of time

    def __bool__(self) -> bool:
        return self.parameters > 1

    @property
    def parameters(self) -> int:
        """In each channel."""
        return (len(self.cuts) + 1) * (1 + self.degree + 2 * len(self.frequencies))

    def removed(self, states: Array, times: Array) -> Array:
        """states: (samples, channels) without NaN. What is left has mean 0."""
        left = np.empty_like(states)
        for rows in map(slice, (0, *self.cuts), (*self.cuts, len(states))):
            count = rows.stop - rows.start
            angles = 2 * np.pi * np.outer(times[rows], self.frequencies)
            drift = legvander(
                np.linspace(-1, 1, count), min(self.degree, count // SAMPLES_PER_DEGREE)
            )
            basis = np.hstack([drift, np.cos(angles), np.sin(angles)])
            weights = np.linalg.lstsq(basis.T @ basis, basis.T @ states[rows], rcond=1e-10)[0]
            left[rows] = states[rows] - basis @ weights
        return left

    def without(self, recordings: Recordings) -> Recordings:
        """Each channel keeps its overall mean."""
        assert recordings.times is not None
        filled = _filled(recordings.states)
        left = self.removed(filled, recordings.times) + filled.mean(axis=0)
        return replace(recordings, states=np.where(np.isnan(recordings.states), np.nan, left))

    def __str__(self) -> str:
        parts = ["a level for each recording"] * (len(self.cuts) > self.steps)
        parts += [f"a change of level at {self.steps} point{'s' * (self.steps > 1)}"] * bool(
            self.steps
        )
        parts += [f"a drift (a polynomial of degree {self.degree})"] * bool(self.degree)
        if self.frequencies:
            periods = ", ".join(f"{1 / frequency:.4g}" for frequency in self.frequencies)
            parts.append(f"{'cycles' if self.frequencies[1:] else 'a cycle'} of period {periods}")
        return "; ".join(parts)


def find_background(recordings: Recordings) -> Background:
    times, bounds = recordings.times, recordings.bounds
    assert times is not None
    every = min(-(-recordings.states.size // MOST_VALUES), max(len(recordings.names) // 8, 1))
    states = _filled(recordings.states[:, ::every])
    rows = np.flatnonzero(np.arange(len(states)) - bounds[:-1].repeat(np.diff(bounds)) >= MEMORY)
    best = Background()
    if len(rows) < 10 * MEMORY:
        return best
    price = np.log(len(rows))  # of a parameter, as in BIC
    left = best.removed(states, times)
    surprises = _surprises(left, rows)
    for _ in range(MOST_ROUNDS):
        winner, highest = None, 2 * price
        for rival, tried in _rivals(best, recordings, left, surprises, rows):
            rest = rival.removed(states, times)
            own = _surprises(rest, rows)
            gains = len(rows) * np.log(_energy(surprises) / _energy(own))
            # Channels that don't have it should not outvote those that do, beyond the best one.
            net = gains - 2 * price * (rival.parameters - best.parameters)
            if (total := net.clip(0).sum() - 2 * np.log(tried)) > highest:
                winner, highest = (rival, rest, own), total
        if winner is None:
            break
        best, left, surprises = winner
    return best


def _rivals(
    best: Background, recordings: Recordings, left: Array, surprises: Array, rows: Array
) -> Iterator[tuple[Background, int]]:
    """Backgrounds with one thing more, and among how many of its kind that was picked."""
    starts = recordings.bounds[1:-1][np.diff(recordings.origins) != 0].tolist()
    if starts and len(best.cuts) == best.steps:
        yield replace(best, cuts=tuple(sorted({*best.cuts, *starts}))), 1
    room = min(MOST_DEGREE, len(left) // (len(best.cuts) + 1) // SAMPLES_PER_DEGREE)
    for degree in (best.degree + 1, 2 * best.degree + 3, 4 * best.degree + 10):
        if degree <= room:
            yield replace(best, degree=degree), 1
    if (cut := _likeliest_step(left, best.cuts)) and cut not in starts:
        yield replace(best, cuts=tuple(sorted([*best.cuts, cut])), steps=best.steps + 1), len(left)
    if frequency := _likeliest_cycle(recordings, surprises, rows):
        yield replace(best, frequencies=(*best.frequencies, frequency)), len(left)


def _likeliest_step(left: Array, cuts: tuple[int, ...]) -> int | None:
    """The cut that explains most of the channels' variance. Each segment of `left` has mean 0."""
    bounds = np.array([0, *cuts, len(left)])
    lengths = np.diff(bounds).repeat(np.diff(bounds))
    before = np.arange(1, len(left) + 1) - bounds[:-1].repeat(np.diff(bounds))
    inside = np.minimum(before, lengths - before) >= SHORTEST_SEGMENT
    sums = left.cumsum(axis=0) ** 2 @ (1 / _energy(left))
    explained = inside * sums * lengths / np.maximum(before * (lengths - before), 1)
    return int(explained.argmax()) + 1 if inside.any() else None


def _likeliest_cycle(recordings: Recordings, surprises: Array, rows: Array) -> float | None:
    """The highest peak in the spectrum of what the channels' own past doesn't predict."""
    assert recordings.times is not None
    times = recordings.times[rows]
    step = float(np.median(times - recordings.times[rows - 1]))
    origins = recordings.origins.repeat(np.diff(recordings.bounds))[rows]
    parts = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(origins)) + 1)
    ticks = [np.round((times[part] - times[part[0]]) / step).astype(int) for part in parts]
    longest = min(max(own[-1] for own in ticks) + 1, 4 * len(rows))
    if longest < SAMPLES_PER_DEGREE or longest * len(parts) > 8 * len(rows):
        return None
    length, scaled = next_fast_len(3 * longest, True), surprises / np.sqrt(_energy(surprises))
    power = np.zeros(length // 2 + 1)
    for part, own in zip(parts, ticks, strict=True):
        grid = np.zeros((scaled.shape[1], length), np.float32)
        grid[:, own[own < longest]] = scaled[part[own < longest]].T
        power += (np.abs(rfft(grid)) ** 2).sum(axis=0)
    peak = int(power[6:-1].argmax()) + 6  # fewer than two cycles are a drift
    low, top, high = np.log(power[peak - 1 : peak + 2] + 1e-300)
    offset = np.clip((low - high) / (2 * (low - 2 * top + high) - 1e-300), -0.5, 0.5)
    return float((peak + offset) / (length * step))


def _surprises(states: Array, rows: Array) -> Array:
    """(rows, channels) what is left of each sample, given the channel's last few."""
    past = [states[rows - lag] for lag in range(MEMORY, -1, -1)]
    for place, column in enumerate(past[:-1]):  # Gram–Schmidt, in all channels at once
        energy = _energy(column)
        for later in past[place + 1 :]:
            later -= column * (np.einsum("ij,ij->j", column, later) / energy)
    return np.asarray(past[-1])


def _energy(columns: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", columns, columns) + 1e-300)


def _filled(states: Array) -> Array:
    """With gaps bridged by straight lines."""
    filled, rows = states.copy(), np.arange(len(states))
    for channel in np.flatnonzero(np.isnan(states).any(axis=0)):
        real = ~np.isnan(states[:, channel])
        filled[:, channel] = np.interp(rows, rows[real], states[real, channel])
    return filled
