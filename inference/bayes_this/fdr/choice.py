"""Choosing the equations' form, by how well a few channels predict rows left out of their fits.

The choices are made in turn: the background, flow or map, and the lags. The plainer
form stays unless its rival predicts clearly better.
"""

from dataclasses import replace
from statistics import fmean, median, median_high
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.errors import InputError
from bayes_this.fdr.background import Background, find_background
from bayes_this.fdr.jackknife import jackknife
from bayes_this.fdr.rows import Rows
from bayes_this.fdr.search import Outcome
from bayes_this.fdr.steps import Form
from bayes_this.fdr.system import System
from bayes_this.recordings import Recordings
from bayes_this.settings import MOST_LAGS, Settings

PILOT_CHANNELS, PILOT_SAMPLES = 4, 5_000
MARGIN = 4.0  # of deviance in each pilot channel, by which a rival must win
JUMPY = 0.4  # the stride past which samples are too far apart to trace a flow
EXPLAINED = 0.02  # with less than this share left over, the present state is all that it takes
MUCH, FEWER = 0.05, 0.8  # of a step's variance, and of a flow's hyperedges
EXACT = 0.005  # and with less than this, there is no background worth taking out
WEAK = 0.03  # of a step; in smooth data, the stride bounds what its error can do
ROWS_PER_LAG = 30
NEAR = 0.9  # the phase coherence above which they count as close to one value


class Trial(NamedTuple):
    """How well one form predicts the pilot channels."""

    cost: float  # the mean log of the held-out squared error, with a price for each hyperedge
    margin: float  # by how much a rival's cost must be lower
    unexplained: (
        float  # the share of the step's or the rate's energy that is left, in the typical channel
    )
    error: float  # the held-out squared error, over the variance of a step
    hyperedges: int  # that are too strong to come from the error of a step
    mix: float  # of process and observation noise, in the typical channel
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
        harmonics=settings.phases and not _stay_near(recordings.states, settings.diffusive),
        abundances=settings.abundances,
    )
    if recordings.derivatives is not None:
        return System.of(recordings, form, settings, owners), background

    steps = (system := System.of(recordings, form, settings, owners)).steps
    if not steps.even and (form.dynamics == "map" or form.lags > 1):
        raise InputError("A map, and lags past the first, need evenly spaced samples.")
    may_be_map = settings.dynamics == "auto" and steps.even
    if may_be_map and steps.stride > JUMPY:
        form, may_be_map = replace(form, dynamics="map"), False
    plain = not (settings.phases or settings.abundances)
    if plain and trial(form).unexplained > EXACT and (found := find_background(recordings)):
        # Taking it out of a system's own orbit would spoil the predictions.
        cleared = found.without(recordings)
        if trial(form, cleared).cost < trial(form).cost + trial(form).margin:
            recordings, background = cleared, found
    # A map has no filter for observation noise, so it can't win where that dominates.
    if (
        may_be_map
        and trial(form).mix > 1
        and _is_map(trial(replace(form, dynamics="map")), trial(form))
    ):
        form = replace(form, dynamics="map")
    if settings.lags == "auto" and steps.even and _may_need_lags(trial(form), steps.reach):
        # One missing lag makes older ones seem needed too, so the second is tried by itself first.
        most = trial(replace(form, lags=2)).lags
        form = better(replace(form, lags=2))
        form = better(replace(form, lags=most)) if most > 2 else form
    if background or form != steps.form:
        system = System.of(recordings, form, settings, owners)
    return system, background


def _is_map(as_map: Trial, as_flow: Trial) -> bool:
    """A flow is a map too, and one without the error of tracing it, but with its indirect effects
    as hyperedges. So a map must predict much better, or as well with fewer hyperedges."""
    if as_map.cost > as_flow.cost + as_flow.margin:
        return False
    return as_map.error < as_flow.error - MUCH or as_map.hyperedges < FEWER * as_flow.hyperedges


def _may_need_lags(trial: Trial, reach: float) -> bool:
    """The past always predicts the smooth error of a flow's step, which is no reason for lags."""
    return trial.lags > 1 and trial.unexplained > EXPLAINED + reach**4 / 2


def _stay_near(phases: Array, diffusive: bool) -> bool:
    """Whether phases, or only their differences, keep so close to one value that a Taylor
    expansion describes them with fewer terms than harmonics do."""
    turns = np.exp(1j * phases[:: -(-len(phases) // PILOT_SAMPLES)])
    if diffusive:
        turns *= np.exp(-1j * np.angle(np.nansum(turns, axis=1, keepdims=True)))
    coherence = np.abs(np.nansum(turns, axis=0)) / np.maximum(np.isfinite(turns).sum(axis=0), 1)
    return bool(np.quantile(coherence, 0.25) > NEAR)


def _opening(recordings: Recordings) -> Recordings:
    return recordings.keep(np.arange(len(recordings.states)) < PILOT_SAMPLES)


def _try(system: System, pilots: Array) -> Trial:
    own = [_try_channel(system, channel) for channel in pilots.tolist() if system.can_fit(channel)]
    if not own:
        return Trial(0, 0, 0, 0, 0, np.inf, 1)
    return Trial(
        cost=fmean(trial.cost for trial in own),
        margin=fmean(trial.margin for trial in own),
        unexplained=median(trial.unexplained for trial in own),
        error=fmean(trial.error for trial in own),
        hyperedges=sum(trial.hyperedges for trial in own),
        mix=median_high(trial.mix for trial in own),
        lags=max(trial.lags for trial in own),
    )


def _try_channel(system: System, channel: int) -> Trial:
    outcome = system.search(channel).run()
    rows, fit, steps = outcome.rows, outcome.fit, system.steps
    errors = jackknife(rows, fit, np.zeros((0, len(fit.terms))))
    left = errors.held_out @ errors.held_out + 1e-300
    squared = left / len(rows) * _state_unit(rows) ** 2
    moved = 1.0 if steps.changes is None else steps.changes[channel, rows.index].var() + 1e-300
    is_map = steps.form.dynamics == "map"
    return Trial(
        cost=np.log(squared) + 2 * np.log(rows.channels) * len(outcome.sketch.depths) / len(rows),
        margin=MARGIN / fit.moments.freedom,
        unexplained=squared / moved if is_map else left / (fit.moments.energy[0] + 1e-300),
        error=squared / moved,
        hyperedges=_count_strong(outcome, min(steps.stride, WEAK) * moved**0.5),
        mix=rows.mix,
        lags=_lags_needed(rows, errors.residual),
    )


def _state_unit(rows: Rows) -> float:
    """What turns a residual into an error of the next state, so that any two forms compare."""
    logs = [0.0] if rows.weights is None else [-np.log(rows.weights[rows.index]).mean()]
    if rows.filter is not None:
        logs.append(-np.log(rows.filter.scale).mean())
    if rows.steps.foreseen is not None:
        logs.append(np.log(rows.spans * rows.steps.step).mean())
    return float(np.exp(sum(logs)))


def _count_strong(outcome: Outcome, least: float) -> int:
    """The hyperedges from other nodes that move the target by more than `least` in a step."""
    rows, energies = outcome.rows, dict.fromkeys(outcome.sketch.depths, 0.0)
    span = 1.0 if rows.steps.foreseen is None else rows.steps.step
    for term, coefficient in zip(*outcome.fit.equation(), strict=True):
        group = tuple(sorted({variable % rows.channels for variable, _ in term} - {rows.channel}))
        if group in energies and {*group} - {*rows.siblings}:
            energies[group] += (coefficient * span) ** 2
    return sum(energy > least**2 for energy in energies.values())


def _lags_needed(rows: Rows, residual: Array) -> int:
    """One more than the age of the oldest step of any channel that predicts the residual."""
    steps = rows.steps
    most = min(MOST_LAGS, len(rows) // ROWS_PER_LAG, int(2 * np.mean(steps.ages) / 4) + 1)
    if steps.changes is None or most < 2:
        return 1
    changes, sizes = steps.changes - steps.changes.mean(axis=1, keepdims=True), []
    for lag in range(1, most):
        weights = np.zeros(len(steps))
        old_enough = steps.ages[rows.index] >= lag
        weights[rows.index[old_enough] - lag] = residual[old_enough]
        spread = np.einsum("ij,ij,j->i", changes, changes, weights**2) + 1e-300
        sizes.append(((changes @ weights) ** 2 / spread).max())
    clear = np.flatnonzero(np.array(sizes) > 2 * np.log(100 * most * rows.channels))
    return min(2 ** int(np.ceil(np.log2(clear[-1] + 2))), most) if len(clear) else 1
