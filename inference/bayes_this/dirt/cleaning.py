"""The checks in their order, and the recordings that are left."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np

from bayes_this.arrays import Array
from bayes_this.dirt.copies import copied_rows, duplicate_rows
from bayes_this.dirt.flats import held_and_stuck, padding
from bayes_this.dirt.jumps import shared_jumps, summary_rows
from bayes_this.dirt.notes import Places
from bayes_this.dirt.outliers import glitches, sentinels
from bayes_this.dirt.traces import Traces
from bayes_this.errors import InputError
from bayes_this.recordings import Recordings

GAPS = "Samples that are missing in {channels} ({rows})"
COPIES = "Rows set aside because they copy earlier rows ({rows})"
SUMMARIES = "Rows set aside as a table's closing totals or means ({rows})"
PADDING = "Rows set aside as padding, where no channel changes ({rows})"
ARTEFACTS = "Rows set aside as artefacts, where most channels jump at once ({rows})"
SENTINELS = "Samples of {channels} taken as missing for the far-off value {values} ({rows})"
GLITCHES = "Samples of {channels} taken as missing for being lone glitches ({rows})"
HELD = "Samples of {channels} taken as missing because they hold the value before ({rows})"
DROPOUTS = "Samples of {channels} taken as missing for being stuck at one value ({rows})"
SEAMS = "Cuts made where most channels jump at once to a new level (before {rows})"
WILD_RATES = "Rows set aside for a far-off value among the derivatives ({rows})"


def clean(
    recordings: Recordings,
    *,
    phases: bool = False,
    abundances: bool = False,
    exempt: Collection[Hashable] = (),
) -> Recordings:
    """Recordings from `read_recordings` without their dirt, and with `notes` that name it.

    A bad sample becomes NaN. A row with nothing usable is dropped, and cuts its stretch.

    phases: states are angles, so a wrap by 2π is no jump.
    abundances: zeros are real values, and so are runs of them.
    exempt: channels that are known inputs. They are not judged, and may step or stand still.
    """
    values = np.ascontiguousarray(recordings.states.T)
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    judged = varies & [name not in exempt for name in recordings.names]
    if not judged.any():
        return recordings  # `sort_channels` says what is wrong
    firsts = recordings.bounds[:-1][np.diff(recordings.origins, prepend=-1) > 0]
    bounds = np.append(firsts, values.shape[1])
    gaps = Places(recordings.names, bounds).cells_note(GAPS, _own_gaps(values, varies))

    opens = recordings.opens()
    traces = Traces(values[judged], opens, _waits(recordings.times, opens), phases, abundances)
    empty = np.isnan(traces.values).all(axis=0)
    names = [recordings.names[channel] for channel in np.flatnonzero(judged)]
    sieve = _Sieve(traces, Places(names, bounds))
    with np.errstate(over="ignore", invalid="ignore"):  # a code may be the largest float
        if recordings.derivatives is None:
            skipped, seams = _sift_series(sieve)
        else:
            _sift_points(sieve, values, recordings.derivatives.T)
            skipped = seams = np.zeros(len(opens), bool)

    states = recordings.states
    if sieve.traces is not traces:
        values = values.copy()
        values[judged] = sieve.traces.values
        states = np.ascontiguousarray(values.T)
    usable = ~np.isnan(sieve.traces.values).all(axis=0)
    if not usable.any():
        raise InputError(f"No sample is usable. {' '.join(sieve.notes)}")
    segments = np.repeat(recordings.origins, np.diff(recordings.bounds)) + seams.cumsum()
    starts = np.flatnonzero(opens | seams)
    cut = replace(
        recordings,
        states=states,
        bounds=np.append(starts, len(opens)),
        origins=segments[starts],
        rows_lost=recordings.rows_lost + int((empty & ~sieve.dropped).sum()),
        notes=recordings.notes + gaps + sieve.notes,
    )
    return cut.keep(np.asarray(usable), bridged=skipped)


class _Sieve:
    """What is left of the samples so far, and the notes on the rest."""

    def __init__(self, traces: Traces, places: Places) -> None:
        self.traces, self.places = traces, places
        self.dropped = np.zeros(len(traces.opens), bool)
        self.notes: list[str] = []

    def drop_rows(self, sentence: str, rows: Array) -> None:
        self.notes += self.places.rows_note(sentence, rows & ~self.dropped)
        self.dropped |= rows
        self.traces = self.traces.without(rows)

    def drop_cells(self, sentence: str, cells: Array) -> None:
        values = self.traces.values if "{values}" in sentence else None
        self.notes += self.places.cells_note(sentence, cells, values)
        self.traces = self.traces.without(cells)


def _sift_series(sieve: _Sieve) -> tuple[Array, Array]:
    """Run every check. Return the rows whose loss cuts no stretch, and those after a seam."""
    # Whole rows go first, so that one bad row isn't reported as a fault of every channel.
    sieve.drop_rows(COPIES, copied_rows(sieve.traces))
    sieve.drop_rows(SUMMARIES, summary_rows(sieve.traces, sieve.places.bounds))
    sieve.drop_rows(PADDING, padding(sieve.traces))
    artefacts, seams = shared_jumps(sieve.traces)
    sieve.drop_rows(ARTEFACTS, artefacts)
    sieve.drop_cells(SENTINELS, codes := sentinels(sieve.traces))
    if codes.any(axis=1).mean() >= 0.5:  # their jumps may have hidden a shared one
        seams |= shared_jumps(sieve.traces)[1]
    held, stuck = held_and_stuck(sieve.traces)
    sieve.drop_cells(HELD, held)
    sieve.drop_cells(DROPOUTS, stuck)
    sieve.drop_cells(GLITCHES, glitches(sieve.traces))

    missing = np.isnan(sieve.traces.values)
    # A jump into a code or out of it is no new level.
    gone = missing.mean(axis=0) > 0.5
    seams &= ~gone & ~(np.roll(gone & ~artefacts, 1))
    sieve.notes += sieve.places.rows_note(SEAMS, seams)
    # A table that is held as a whole was only sampled more slowly than it was written.
    repeated = held.any(axis=0) & missing.all(axis=0)
    return repeated & (repeated.mean() > 1 / 3), seams


def _sift_points(sieve: _Sieve, states: Array, derivatives: Array) -> None:
    """With derivatives the rows may be in any order, so steps and runs mean nothing."""
    sieve.drop_rows(COPIES, duplicate_rows(np.vstack([states, derivatives])))
    sieve.drop_rows(SUMMARIES, summary_rows(sieve.traces, sieve.places.bounds))
    rates = replace(sieve.traces, values=derivatives.copy(), phases=False)
    sieve.drop_rows(WILD_RATES, np.any(sentinels(rates.without(sieve.dropped)), axis=0))
    sieve.drop_cells(SENTINELS, sentinels(sieve.traces))


def _own_gaps(values: Array, varies: Array) -> Array:
    """(channels, samples) the cells that are missing in rows where other channels are not."""
    missing = np.isnan(values) & varies[:, None]
    return np.asarray(missing & (missing.sum(axis=0) < varies.sum()))


def _waits(times: Array | None, opens: Array) -> Array | None:
    if times is None or opens.all():
        return None
    waits = np.diff(times, prepend=times[0])
    waits = np.where(opens, 1, waits / np.median(waits[~opens]))
    return waits if waits.max() > 1.01 else None
