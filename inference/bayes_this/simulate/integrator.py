"""Running a system forward in time.

Numba caches these loops with the equations inside them, and notices changes only to this file.
It compares contents, not dates: after editing `equations`, edit this file or delete its cache.
"""

import numpy as np

from bayes_this.arrays import Array
from bayes_this.errors import InputError
from bayes_this.jit import kernel
from bayes_this.simulate.equations import LOGISTIC, System, field, kick_size


def integrate(
    system: System,
    starts: Array,
    dt: float,
    samples: int,
    *,
    substeps: int,
    process_noise: float | Array,
    rng: np.random.Generator,
) -> Array:
    """(samples, channels, runs) from starts (runs, channels), in steps of dt / substeps.

    process_noise: the sd of the kicks over one unit of time; one, or (channels, 1).
    """
    state = starts.T.copy()
    paths, step = np.empty((samples, *state.shape)), dt / substeps
    paths[0] = state
    batch = max(1, 2**20 // (state.size * substeps))  # bounds the memory that the kicks take
    for first in range(1, samples, batch):
        out = paths[first : first + batch]
        shape = (len(out), substeps, *state.shape)
        kicks = np.zeros(shape)
        if np.any(process_noise):
            kicks = rng.standard_normal(shape) * (process_noise * step**0.5)
        if system.kind == LOGISTIC:
            _iterate(system, state, out)
        else:
            _runge_kutta(system, state, step, kicks, out)
    if not np.isfinite(paths).all():
        raise InputError("The trajectories diverge. Use more substeps, or weaker noise.")
    return paths


@kernel
def _iterate(system: System, state: Array, out: Array) -> None:
    """A map, which takes no kicks: they would throw it out of its range."""
    for sample in range(len(out)):
        field(system, out[sample - 1] if sample else state, out[sample])
    for channel in range(len(state)):
        for run in range(state.shape[1]):
            state[channel, run] = out[-1, channel, run]


@kernel
def _runge_kutta(system: System, state: Array, step: float, kicks: Array, out: Array) -> None:
    """Advance `state` (channels, runs) in place, with a kick after each fourth-order step."""
    probe, slope, total = np.empty_like(state), np.empty_like(state), np.empty_like(state)
    for sample in range(len(out)):
        for substep in range(kicks.shape[1]):
            for stage in range(4):
                field(system, probe if stage else state, slope)
                share, reach = (2.0 if 0 < stage < 3 else 1.0), (step if stage == 2 else step / 2)
                for channel in range(len(state)):
                    for run in range(state.shape[1]):
                        so_far = total[channel, run] if stage else 0.0
                        total[channel, run] = so_far + share * slope[channel, run]
                        probe[channel, run] = state[channel, run] + reach * slope[channel, run]
            for channel in range(len(state)):
                for run in range(state.shape[1]):
                    own = state[channel, run]
                    kick = kick_size(system.kind, own) * kicks[sample, substep, channel, run]
                    state[channel, run] = own + (step / 6 * total[channel, run] + kick)
                    out[sample, channel, run] = state[channel, run]
