"""Choosing the equations' form, by how well a few channels predict rows left out of their fits.

The choices are made in turn: the background, flow or map, and the lags. The plainer
form stays unless its rival predicts clearly better.
"""

from dataclasses import replace

import numpy as np

from bayes_this.arrays import Array
from bayes_this.errors import InputError
from bayes_this.fdr.background import Background, find_background
from bayes_this.fdr.steps import Form
from bayes_this.fdr.system import System
from bayes_this.fdr.trial import Trial, try_form
from bayes_this.recordings import Recordings
from bayes_this.settings import Settings

PILOT_CHANNELS, PILOT_SAMPLES = 4, 5_000
JUMPY = 0.4  # the stride past which samples are too far apart to trace a flow
EXPLAINED = 0.02  # with less than this share left over, the present state is all that it takes
EXACT = 0.005  # and with less than this, there is no background worth taking out
MUCH, FEWER = 0.05, 0.8  # of a step's variance, and of a flow's hyperedges
NEAR = 0.9  # the coherence above which phases count as close to one value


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
            trials[key] = try_form(System.of(_opening(own), form, settings, owners), pilots)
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
    as_map = replace(form, dynamics="map")
    if may_be_map and trial(form).mix > 1 and _is_map(trial(as_map), trial(form)):
        form = as_map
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
