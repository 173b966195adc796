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


def sort_channels(recordings: Recordings) -> Channels:
    """Set aside channels that never change, and those that copy another up to scale and shift."""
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
    shifted = states - states[0]
    shifted -= shifted.mean(axis=0)
    gram = shifted.T @ shifted
    norms = np.sqrt(gram.diagonal())
    varies = norms > 1e-14 * np.abs(states[0]) * samples**0.5
    same = (np.abs(gram) > (1 - 1e-11) * np.outer(norms, norms)) & varies
    original = same.argmax(axis=1)
    copies = varies & (original < np.arange(count))
    live = np.flatnonzero(varies & ~copies)
    if len(live) < 2:
        raise InputError(
            f"Only {len(live)} of the {count} channels vary and copy no other. Give at least 2."
        )
    steps = np.diff(states[recordings.stretches()[0]][:1000, live], axis=0)
    even = len(steps) > 3 and np.ptp(steps, axis=0) < 1e-6 * steps.mean(axis=0)
    return Channels(
        names,
        live,
        [names[channel] for channel in np.flatnonzero(~varies)],
        {names[channel]: names[original[channel]] for channel in np.flatnonzero(copies)},
        [names[channel] for channel in live[np.flatnonzero(even)]],
    )


def centered(recordings: Recordings, settings: Settings, channels: Channels) -> Recordings:
    """The live channels, as deviations from the point of expansion."""
    recordings, center = recordings.only(channels.live), None
    if settings.center is not None:
        center = as_floats(settings.center, "center's coordinates").ravel()
        if len(center) not in (1, len(channels.names)) or not np.isfinite(center).all():
            raise InputError(f"The center must be one finite number, or {len(channels.names)}.")
        center = np.broadcast_to(center, len(channels.names))[channels.live]
    states = _unwrapped(recordings, center) if settings.phases else recordings.states
    return replace(recordings, states=states - (states.mean(axis=0) if center is None else center))


def wrap(angles: Array) -> Array:
    return np.asarray(angles - 2 * np.pi * np.round(angles / (2 * np.pi)))


def circular_mean(angles: Array, axis: int = 0) -> Array:
    return np.asarray(np.arctan2(np.sin(angles).sum(axis), np.cos(angles).sum(axis)))


def _unwrapped(recordings: Recordings, center: Array | None) -> Array:
    """Phases without jumps, on the turn that is nearest to the center."""
    states = recordings.states
    center = circular_mean(states) if center is None else center
    if recordings.times is None:
        return np.asarray(center + wrap(states - center))
    parts = [np.unwrap(states[stretch], axis=0) - center for stretch in recordings.stretches()]
    return np.concatenate([center + part - part.mean(0) + wrap(part.mean(0)) for part in parts])
