"""Choosing the equations' form, by how well a few channels predict rows that they were not fitted on.

The choices are made in turn: the basis, the background, flow or map, and the lags. The plainer
form stays unless its rival predicts clearly better.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.errors import InputError
from bayes_this.fdr.background import Background, find_background
from bayes_this.fdr.jackknife import jackknife
from bayes_this.fdr.rows import Rows
from bayes_this.fdr.steps import Form
from bayes_this.fdr.system import System
from bayes_this.recordings import Recordings
from bayes_this.settings import MOST_LAGS, Settings

PILOT_CHANNELS, PILOT_SAMPLES = 4, 10_000
MARGIN = 4.0  # of deviance in each pilot channel, by which a rival must win
JUMPY = 0.4  # the stride past which samples are too far apart to trace a flow
EXPLAINED = 0.02  # with less than this share left over, the present state is all that it takes
ROWS_PER_LAG = 30
NEAR = 0.9  # the phase coherence above which differences stay close to one value


class Trial(NamedTuple):
    """How well one form predicts the pilot channels."""

    cost: float  # the mean log of the held-out squared error, with a price for each hyperedge
    margin: float  # by how much a rival's cost must be lower
    unexplained: float  # the share of the target that is left, in the worst channel but one
    lags: int  # how far back the past seems to predict the residual


def choose_system(
    recordings: Recordings, settings: Settings, owners: Array, fitted: Array
) -> tuple[System, Background]:
    """fitted: the channels that get an equation."""
    pilots = fitted[np.unique(np.linspace(0, len(fitted) - 1, PILOT_CHANNELS).round().astype(int))]
    trials: dict[tuple[Form, bool], Trial] = {}
    given, background = recordings, Background()

    def trial(form: Form, own: Recordings | None = None) -> Trial:
        own = own or recordings
        if (key := (form, own is given)) not in trials:
            trials[key] = _try(System.of(_opening(own), form, settings, owners), pilots)
        return trials[key]

    def better(rival: Form) -> Form:
        return rival if trial(rival).cost < trial(form).cost - trial(form).margin else form

    form = Form(
        dynamics="map" if settings.dynamics == "map" else "flow",
        lags=1 if settings.lags == "auto" else settings.lags,
        harmonics=settings.phases,
        abundances=settings.abundances,
    )
    if settings.phases and _stay_near(recordings.states):
        form = replace(form, harmonics=False)
        form = better(replace(form, harmonics=True))
    if recordings.derivatives is not None:
        return System.of(recordings, form, settings, owners), background

    steps = (system := System.of(recordings, form, settings, owners)).steps
    if not steps.even and (form.dynamics == "map" or form.lags > 1):
        raise InputError("A map, and lags past the first, need evenly spaced samples.")
    may_be_map = settings.dynamics == "auto" and steps.even
    if may_be_map and steps.stride > JUMPY:
        form, may_be_map = replace(form, dynamics="map"), False
    if not (settings.phases or settings.abundances) and (found := find_background(recordings)):
        # Taking it out of a system's own orbit would spoil the predictions.
        cleared = found.without(recordings)
        if trial(form, cleared).cost < trial(form).cost + trial(form).margin:
            recordings, background = cleared, found
    if may_be_map:
        form = better(replace(form, dynamics="map"))
    if settings.lags == "auto" and steps.even:
        if trial(form).unexplained > EXPLAINED and trial(form).lags > 1:
            form = better(replace(form, lags=trial(form).lags))
    if background or form != steps.form:
        system = System.of(recordings, form, settings, owners)
    return system, background


def _stay_near(phases: Array) -> bool:
    """Whether a Taylor expansion has a chance: no channel strays far from the others' mean."""
    turns = np.nan_to_num(np.exp(1j * phases[:PILOT_SAMPLES]))
    relative = turns * np.exp(-1j * np.angle(turns.sum(axis=1, keepdims=True)))
    return bool(np.median(np.abs(relative.mean(axis=0))) > NEAR)


def _opening(recordings: Recordings) -> Recordings:
    if len(recordings.states) <= PILOT_SAMPLES:
        return recordings
    bounds = np.append(recordings.bounds[recordings.bounds < PILOT_SAMPLES], PILOT_SAMPLES)
    states, derivatives, times = (
        None if values is None else values[:PILOT_SAMPLES]
        for values in (recordings.states, recordings.derivatives, recordings.times)
    )
    return replace(recordings, states=states, derivatives=derivatives, times=times, bounds=bounds)


def _try(system: System, pilots: Array) -> Trial:
    costs, margins, shares, lags = [0.0], [0.0], [], 1
    for channel in pilots.tolist():
        if not system.can_fit(channel):
            continue
        outcome = system.search(channel).run()
        rows, fit = outcome.rows, outcome.fit
        errors = jackknife(rows, fit, np.zeros((0, len(fit.terms))))
        # In units of the state, so that flows and maps compare, whatever their noise.
        units = 0.0 if rows.filter is None else -np.log(rows.filter.scale).mean()
        units += 0.0 if rows.steps.foreseen is None else np.log(rows.spans * rows.steps.step).mean()
        price = 2 * np.log(rows.channels) * len(outcome.sketch.depths) / len(rows)
        costs.append(np.log(np.mean(errors.held_out**2) + 1e-300) + 2 * units + price)
        margins.append(MARGIN / fit.moments.freedom)
        shares.append(errors.residual @ errors.residual / (fit.moments.energy[0] + 1e-300))
        lags = max(lags, _lags_needed(rows, errors.residual))
    return Trial(np.mean(costs), np.mean(margins), np.median(shares or [0]), lags)


def _lags_needed(rows: Rows, residual: Array) -> int:
    """One more than the age of the oldest step of any channel that predicts the residual."""
    steps = rows.steps
    most = min(MOST_LAGS, len(rows) // ROWS_PER_LAG, int(2 * np.mean(steps.ages) / 4) + 1)
    if steps.changes is None or most < 2:
        return 1
    sizes = []
    for lag in range(1, most):
        weights = np.zeros(len(steps))
        old_enough = steps.ages[rows.index] >= lag
        weights[rows.index[old_enough] - lag] = residual[old_enough]
        spread = np.einsum("ij,ij,j->i", steps.changes, steps.changes, weights**2) + 1e-300
        sizes.append(((steps.changes @ weights) ** 2 / spread).max())
    clear = np.flatnonzero(np.array(sizes) > 2 * np.log(100 * most * rows.channels))
    return min(2 ** int(np.ceil(np.log2(clear[-1] + 2))), most) if len(clear) else 1
