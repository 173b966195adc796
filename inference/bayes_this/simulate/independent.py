"""Channels that do not interact at all, in the forms that tempt an inference to list something."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from bayes_this.arrays import Array, Seed
from bayes_this.errors import InputError
from bayes_this.simulate.roaming import record, wrapped

CHANNELS, SAMPLES = 10, 2000


def independent_channels(kind: str, seed: Seed = None) -> dict[str, Any]:
    """The keywords for `infer` on one of the kinds in `INDEPENDENT`. Whatever it lists is false.

    Examples
    --------
    >>> independent_channels("decays", seed=0)["states"].shape
    (46, 21, 100)
    """
    if kind not in _KINDS:
        raise InputError(f"There are no channels of the kind {kind!r}. Use one of {INDEPENDENT}.")
    states = _KINDS[kind](np.random.default_rng(seed))
    return {"states": states, "dt": 1.0} | ({"phases": True} if kind == "uneven-phases" else {})


def _filtered(kicks: Array, *memory: Array) -> Array:
    """xₜ = Σₗ memoryₗ·xₜ₋ₗ + kickₜ from rest, for kicks (samples, channels)."""
    from scipy.signal import lfilter

    each = zip(kicks.T, np.column_stack(memory), strict=True)
    return np.column_stack([lfilter([1], [1, *-weights], own) for own, weights in each])


def _red_noise(rng: Generator, samples: int = SAMPLES) -> Array:
    """Stationary, of variance 1, with a memory of its own in each channel."""
    memory, kicks = rng.uniform(0.5, 0.95, CHANNELS), rng.normal(size=(samples, CHANNELS))
    kicks[1:] *= np.sqrt(1 - memory**2)
    return _filtered(kicks, memory)


def _decays(rng: Generator) -> Array:
    """Short runs in the shape of DREAM3, where measurement noise soon outweighs the signal."""
    rates, starts = rng.uniform(0.05, 0.8, 100), rng.uniform(-0.5, 0.5, (46, 1, 100))
    exact: Array = starts * np.exp(-rates * np.arange(21)[:, None])
    return exact + rng.normal(0, 0.05, exact.shape)


def _resonances(rng: Generator) -> Array:
    """Narrow AR(2) peaks at nearby frequencies, which stay in step by chance for long."""
    radius, angle = rng.uniform(0.98, 0.998, CHANNELS), rng.uniform(0.2, 0.4, CHANNELS)
    kicks = rng.normal(size=(2 * SAMPLES, CHANNELS))
    return _filtered(kicks, 2 * radius * np.cos(angle), -(radius**2))[SAMPLES:]


def _uneven_phases(rng: Generator) -> Array:
    """Six oscillators over 15 to 40 oversampled cycles, faster in one part of each cycle."""
    samples, channels = 4000, 6
    speeds = 2 * np.pi * rng.uniform(17, 36) * rng.uniform(0.9, 1.1, channels) / samples
    steps = speeds + rng.normal(0, 0.003, (samples, channels))
    even = rng.uniform(0, 2 * np.pi, channels) + steps.cumsum(axis=0)
    first, second = rng.uniform(0.2, 0.5, channels), rng.uniform(0, 0.2, channels)
    uneven = even + first * np.sin(even) + second * np.sin(2 * even + rng.normal(size=channels))
    return wrapped(uneven + rng.normal(0, 0.002, even.shape))


def _limit_cycles(rng: Generator) -> Array:
    """The same oscillators, seen as signals."""
    signals: Array = np.cos(_uneven_phases(rng))
    return signals + rng.normal(0, 0.005, signals.shape)


def _random_walks(rng: Generator) -> Array:
    return rng.normal(size=(SAMPLES, CHANNELS)).cumsum(axis=0)


def _drifts(rng: Generator) -> Array:
    """A straight, a curved and a settling trend in each channel, a few times its noise."""
    time = np.linspace(-1, 1, SAMPLES)
    trends = np.column_stack([time, time**2, np.exp(-3 * (time + 1))])
    drift: Array = trends @ rng.normal(0, 3, (3, CHANNELS))
    return _red_noise(rng) + drift


def _subjects(rng: Generator) -> Array:
    """Twenty recordings, whose levels and scales differ: partly together, partly by channel."""
    shape = (20, 1, CHANNELS)
    levels = rng.normal(0, 2, (20, 1, 1)) + rng.normal(0, 2, shape)
    scales = rng.lognormal(0, 0.4, (20, 1, 1)) * rng.lognormal(0, 0.3, shape)
    return levels + scales * _red_noise(rng, 20 * 150).reshape(20, 150, CHANNELS)


def _spikes(rng: Generator) -> Array:
    """Rare jumps with heavy-tailed heights, which decay."""
    shape = (SAMPLES, CHANNELS)
    jumps = (rng.random(shape) < 0.02) * (1 + rng.pareto(2.0, shape))
    return _filtered(jumps, rng.uniform(0.6, 0.95, CHANNELS)) + rng.normal(0, 0.05, shape)


def _copies(rng: Generator) -> Array:
    """One recording given twice, which doubles the evidence for every accident in it."""
    return np.stack([_red_noise(rng)] * 2)


def _shared_cycle(rng: Generator) -> Array:
    """A rhythm from outside, such as the day, that reaches each channel with its own delay."""
    angle = 2 * np.pi * np.arange(SAMPLES)[:, None] / rng.uniform(20, 200)
    cycle: Array = np.sin(angle + rng.uniform(0, 2 * np.pi, CHANNELS))
    return _red_noise(rng) + rng.uniform(1, 3, CHANNELS) * cycle


def _shared_step(rng: Generator) -> Array:
    """All levels change at one moment, as when an instrument is reset."""
    after = np.arange(SAMPLES)[:, None] > rng.uniform(0.3, 0.7) * SAMPLES
    return _red_noise(rng) + after * rng.normal(0, 4, CHANNELS)


def _chaotic_maps(rng: Generator) -> Array:
    return record("logistic-maps", rng, nodes=CHANNELS, samples=SAMPLES, pairs=0, triads=0).states


_KINDS: dict[str, Callable[[Generator], Array]] = {
    "decays": _decays,
    "resonances": _resonances,
    "limit-cycles": _limit_cycles,
    "uneven-phases": _uneven_phases,
    "random-walks": _random_walks,
    "drifts": _drifts,
    "subjects": _subjects,
    "spikes": _spikes,
    "copies": _copies,
    "shared-cycle": _shared_cycle,
    "shared-step": _shared_step,
    "chaotic-maps": _chaotic_maps,
}
INDEPENDENT = tuple(_KINDS)
