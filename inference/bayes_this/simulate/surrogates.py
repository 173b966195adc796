"""Recordings with no nonlinear structure, to see what the inference reports on nothing."""

import numpy as np
from numpy.typing import ArrayLike

from bayes_this.arrays import Array, Seed, as_matrix


def phase_surrogate(states: ArrayLike, seed: Seed = None) -> Array:
    """Turn each frequency by one random phase, shared by all channels. That keeps every spectrum
    and cross-correlation."""
    values = as_matrix(states, "states")
    spectrum = np.fft.rfft(values, axis=0)
    free = (len(values) - 1) // 2  # the mean and the Nyquist frequency must stay real
    spectrum[1 : free + 1] *= np.exp(2j * np.pi * np.random.default_rng(seed).random((free, 1)))
    return np.fft.irfft(spectrum, len(values), axis=0)
