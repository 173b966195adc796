"""Phases from raw signals: each channel is band-passed, and its analytic signal gives the angle."""

from dataclasses import replace

import numpy as np
from scipy.signal import butter, hilbert, sosfiltfilt

from bayes_this.errors import InputError
from bayes_this.recordings import Recordings, evenly_spaced

FILTER_ORDER = 2
SETTLING = 1.5  # the time lost at each end of a stretch, times the band's width


def check_band(recordings: Recordings, band: tuple[float, float]) -> float:
    """The time between samples, if the band fits it."""
    if recordings.times is None:
        raise InputError("A band needs samples in time, and not measured derivatives.")
    spans = np.diff(recordings.times)[~recordings.opens()[1:]]
    if not evenly_spaced(spans):
        raise InputError("A band needs evenly spaced samples.")
    step = float(np.median(spans))
    if band[1] * step >= 0.5 - 1e-9:
        raise InputError(
            f"The band ends at {band[1]:g}, and samples {step:g} apart only hold frequencies below "
            f"{0.5 / step:g} (Nyquist). Give the band in cycles per unit of time."
        )
    return step


def band_phases(recordings: Recordings, band: tuple[float, float]) -> Recordings:
    """`recordings` have no gaps. The ends of each stretch, where the filter rings, are dropped."""
    step = check_band(recordings, band)
    margin = max(round(SETTLING / (band[1] - band[0]) / step), 16)
    sections = butter(FILTER_ORDER, band, "bandpass", fs=1 / step, output="sos")
    phases, kept = np.zeros_like(recordings.states), np.zeros(len(recordings.states), bool)
    for rows in recordings.stretches():
        if rows.stop - rows.start > 3 * margin:
            passed = sosfiltfilt(sections, recordings.states[rows], axis=0)
            phases[rows] = np.angle(hilbert(passed, axis=0))
            kept[rows.start + margin : rows.stop - margin] = True
    if not kept.any():
        raise InputError(
            f"A band this narrow needs over {3 * margin:,} samples in a row, and no stretch has "
            "them. Widen the band."
        )
    note = (
        f"Rows left out at the ends of stretches, where the band's filter rings: {(~kept).sum():,}."
    )
    return replace(recordings, states=phases, notes=[*recordings.notes, note]).keep(kept)
