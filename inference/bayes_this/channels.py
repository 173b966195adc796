"""Which channels can be used, and the point to expand about."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from bayes_this.arrays import Array, as_floats
from bayes_this.errors import InputError
from bayes_this.recordings import Recordings
from bayes_this.settings import Settings

FEWEST_SAMPLES = 12
MOST_CHANNELS = 5_000


@dataclass(frozen=True)
class Channels:
    names: list[Hashable]
    live: Array  # the places, among `names`, of those that are fitted
    dead: list[Hashable]
    duplicates: dict[Hashable, Hashable]  # copy: original
    clocks: list[Hashable]  # fitted, though they rise by equal steps
    scarce: list[Hashable]  # left out, for having too few usable samples


def sort_channels(recordings: Recordings, *, shortest: int = 1) -> Channels:
    """Set aside channels that never change, copy another up to scale and shift, or are scarce.

    A channel is scarce if too few of its samples lie among `shortest` real ones in a row.
    """
    names, states = recordings.names, recordings.states
    samples, count = states.shape
    if samples < count:
        raise InputError(
            f"There are {samples:,} samples of {count:,} channels. Rows must be samples: "
            "transpose the array, or give at least as many samples as channels."
        )
    if samples < FEWEST_SAMPLES:
        raise InputError(f"{samples} samples are too few. Give at least {FEWEST_SAMPLES}.")
    if count > MOST_CHANNELS:
        raise InputError(f"{count:,} channels are past the limit of {MOST_CHANNELS:,}.")
    real = ~np.isnan(states)
    low, high = np.fmin.reduce(states), np.fmax.reduce(states)
    varies = high - low > 2e-14 * np.abs(high)
    scarce = np.zeros(count, bool)
    for channel in np.flatnonzero(varies & ~real.all(axis=0)):
        scarce[channel] = recordings.in_runs(real[:, channel], shortest).sum() < FEWEST_SAMPLES
    usable = varies & ~scarce
    # Of channels that copy each other, the first of those with the most samples stays.
    ranked = np.argsort(-real.sum(axis=0), kind="stable")
    same = (_proportional(states, real) & usable) | np.eye(count, dtype=bool)
    original = ranked[same[:, ranked].argmax(axis=1)]
    copies = usable & (original != np.arange(count))
    live = np.flatnonzero(usable & ~copies)
    if len(live) < 2:
        gaps = ""
        if scarce.any():
            gaps = f" Channel {names[scarce.argmax()]!r} has too few usable samples in a row."
        raise InputError(
            f"Only {len(live)} of the {count} channels vary and copy no other.{gaps} "
            "Give at least 2."
        )
    steps = np.diff(states[recordings.stretches()[0]][:1000, live], axis=0)
    even = len(steps) > 3 and np.ptp(steps, axis=0) < 1e-6 * steps.mean(axis=0)
    return Channels(
        names,
        live,
        [names[channel] for channel in np.flatnonzero(~varies)],
        {names[channel]: names[original[channel]] for channel in np.flatnonzero(copies)},
        [names[channel] for channel in live[np.flatnonzero(even)]],
        [names[channel] for channel in np.flatnonzero(scarce)],
    )


def complete_rows(recordings: Recordings, shortest: int) -> tuple[Recordings, Channels]:
    """`complete` and `sort_channels` together, so that a channel that is left out costs no rows."""
    if not np.isnan(recordings.states).any():
        recordings = recordings.complete(shortest)
        return recordings, sort_channels(recordings)
    first = sort_channels(recordings, shortest=shortest)
    states = np.zeros_like(recordings.states)
    states[:, first.live] = recordings.states[:, first.live]
    recordings = replace(recordings, states=states).complete(shortest)
    second = sort_channels(recordings)  # in fewer rows, more channels may be constant or alike
    return recordings, replace(
        second,
        dead=[name for name in second.dead if name not in (*first.duplicates, *first.scarce)],
        duplicates=first.duplicates | second.duplicates,
        scarce=first.scarce,
    )


def _proportional(states: Array, real: Array) -> Array:
    """(channels, channels) which agree up to scale and shift, in the rows where both are real."""
    shifted = np.where(real, states - np.fmin.reduce(states), 0)
    shifted -= _mean(shifted, real) * real
    gram = shifted.T @ shifted
    norms = np.sqrt(gram.diagonal())
    same = np.abs(gram) > (1 - 1e-11) * np.outer(norms, norms)
    if len(gappy := np.flatnonzero(~real.all(axis=0))):
        # The same correlation, with each pair's own count, means and norms.
        present, own = real.astype(float), shifted[:, gappy]
        counts = np.maximum(present[:, gappy].T @ present, 1)
        sums, other_sums = own.T @ present, present[:, gappy].T @ shifted
        spread = (own**2).T @ present - sums**2 / counts
        other_spread = present[:, gappy].T @ shifted**2 - other_sums**2 / counts
        products = gram[gappy] - sums * other_sums / counts
        both_vary = (spread > 1e-6 * norms[gappy, None] ** 2) & (other_spread > 1e-6 * norms**2)
        alike = products**2 > (1 - 2e-11) * spread * other_spread
        same[gappy] = alike & both_vary & (counts >= FEWEST_SAMPLES)
        same[:, gappy] = same[gappy].T
    return np.asarray(same)


def _mean(states: Array, real: Array) -> Array:
    """Of each channel's real samples, or 0 if it has none."""
    return np.asarray(states.sum(axis=0, where=real) / np.maximum(real.sum(axis=0), 1))


def live_part(
    recordings: Recordings, settings: Settings, channels: Channels
) -> tuple[Recordings, Settings]:
    """The live channels, with phases unwrapped, and the settings with a center for each of them."""
    recordings, center = recordings.only(channels.live), None
    if settings.center is not None:
        center = as_floats(settings.center, "center's coordinates").ravel()
        if len(center) not in (1, len(channels.names)) or not np.isfinite(center).all():
            raise InputError(f"The center must be one finite number, or {len(channels.names)}.")
        center = np.broadcast_to(center, len(channels.names))[channels.live]
    if settings.phases:
        recordings = replace(recordings, states=_unwrapped(recordings, center))
    return recordings, replace(settings, center=center)


def wrap(angles: Array) -> Array:
    return np.asarray(angles - 2 * np.pi * np.round(angles / (2 * np.pi)))


def circular_mean(angles: Array, axis: int = 0) -> Array:
    return np.asarray(np.arctan2(np.nansum(np.sin(angles), axis), np.nansum(np.cos(angles), axis)))


def _unwrapped(recordings: Recordings, center: Array | None) -> Array:
    """Phases without jumps, on the turn that is nearest to the center."""
    states = recordings.states
    center = circular_mean(states) if center is None else center
    if recordings.times is None:
        return np.asarray(center + wrap(states - center))
    parts = []
    for stretch in recordings.stretches():
        real = ~np.isnan(states[stretch])
        # Across a gap, a phase is taken to have moved by less than half a turn.
        latest = np.maximum.accumulate(real * np.arange(len(real))[:, None])
        filled = np.take_along_axis(np.nan_to_num(states[stretch]), latest, axis=0)
        part = np.where(real, np.unwrap(filled, axis=0), np.nan) - center
        offset = _mean(part, real)
        parts.append(center + part - offset + wrap(offset))
    return np.concatenate(parts)
