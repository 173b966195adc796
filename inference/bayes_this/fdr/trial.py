"""Trying one form of the equations on a few channels."""

from statistics import fmean, median, median_high
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.jackknife import jackknife
from bayes_this.fdr.rows import Rows
from bayes_this.fdr.search import Outcome
from bayes_this.fdr.system import System
from bayes_this.settings import MOST_LAGS

MARGIN = 4.0  # of deviance in each pilot channel, by which a rival must win
WEAK = 0.03  # of a step; in smooth data, the stride bounds what a step's error can do
ROWS_PER_LAG = 30


class Trial(NamedTuple):
    """How well one form predicts the pilot channels."""

    cost: float  # the mean log of the held-out squared error, with a price for each hyperedge
    margin: float  # by how much a rival's cost must be lower
    unexplained: float  # the share of the rate's or a map's step's energy that is left
    error: float  # the held-out squared error, over the variance of a step
    hyperedges: int  # that are too strong to come from the error of a step
    mix: float  # of process and observation noise, in the typical channel
    lags: int  # how far back the past seems to predict the residual


def try_form(system: System, pilots: Array) -> Trial:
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
    most = min(MOST_LAGS, len(rows) // ROWS_PER_LAG, int(np.mean(steps.ages) / 2) + 1)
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
