"""The rows of the regression, for all channels: what is predicted, and from which state.

With derivatives given, a row is a sample. Otherwise it is a step between two samples. A map
predicts the step's end from its start. A flow predicts the step's rate from its midpoint.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from bayes_this.arrays import Array
from bayes_this.channels import wrap
from bayes_this.fdr.midpoints import foreseen_rates
from bayes_this.recordings import Recordings, evenly_spaced


@dataclass(frozen=True)
class Form:
    """What kind of equation all channels get."""

    dynamics: Literal["flow", "map"] = "flow"
    lags: int = 1  # how many past samples it may use
    harmonics: bool = False  # of phases, in place of polynomials
    abundances: bool = False  # it predicts the growth of the logarithm

    def __str__(self) -> str:
        return self.dynamics + (f" with {self.lags} lags" if self.lags > 1 else "")


@dataclass(frozen=True)
class Steps:
    form: Form
    variables: Array  # (channels, rows); a missing value repeats the last one
    targets: Array  # (channels, rows); NaN where a row can't be used
    present: Array | None  # (channels, rows) where variables were recorded, if not everywhere
    bounds: Array  # (stretches + 1,) the first row of each, and the end
    in_sequence: bool  # rows may depend on those beside them
    changes: Array | None = None  # (channels, rows) over each step
    spans: Array | None = None  # (rows,) how long each step takes
    spreads: Array | None = None  # (channels,) the sd of what changes
    stride: float = 0.0  # 1 less a typical channel's correlation across a step
    foreseen: Array | None = None  # (channels, rows) the rates that placed a flow's midpoints
    reach: float = 0.0  # how far the dynamics move a typical channel in a step, in its sd
    originals: Array | None = None  # (channels,) in a null copy: each decoy's, else itself

    def __len__(self) -> int:
        return int(self.variables.shape[1])

    def move_of(self, channel: int) -> float:
        """What turns the size of a term in a channel's equation into its move, in sd a step."""
        if self.spreads is None:
            return 0.0
        return float((1.0 if self.foreseen is None else self.step) / self.spreads[channel])

    @cached_property
    def step(self) -> float:
        return 1.0 if self.spans is None else float(np.median(self.spans))

    @property
    def short_time(self) -> float:
        """In which no channel moves far, at its measured rates."""
        rates = np.sqrt(np.ma.masked_invalid(self.targets**2).mean(axis=1).filled(0))
        spreads = 1.0 if self.form.abundances else self.variables.std(axis=1)
        return float(0.1 / max((rates / spreads).max(), 1e-30))

    @cached_property
    def even(self) -> bool:
        return self.spans is not None and evenly_spaced(self.spans)

    @cached_property
    def ages(self) -> Array:
        """(rows,) how many rows of its stretch come before each."""
        return np.arange(len(self)) - self.bounds[:-1].repeat(np.diff(self.bounds))

    @cached_property
    def standard(self) -> Array:
        """The variables as (rows, channels) in single precision, with mean 0 and sd 1."""
        return standardized(self.variables)


def standardized(variables: Array) -> Array:
    spread = variables.T - variables.mean(axis=1)
    sd = spread.std(axis=0)
    return np.ascontiguousarray(spread / np.where(sd > 0, sd, 1), np.float32)


def make_steps(recordings: Recordings, form: Form) -> Steps:
    states = np.ascontiguousarray(recordings.states.T)
    missing = np.isnan(states)
    filled = pd.DataFrame(states.T).ffill().bfill().to_numpy().T.copy() if missing.any() else states
    if form.abundances:
        states = np.where(states > 0, states, np.nan)
    if recordings.derivatives is not None:
        targets = recordings.derivatives.T / (states if form.abundances else 1)
        wound = np.sin(filled) if form.harmonics else filled
        spread = wound - wound.mean(axis=1, keepdims=True)
        memory = (spread[:, 1:] * spread[:, :-1]).sum(axis=1) / (spread**2).sum(axis=1)
        in_sequence = bool(np.median(memory) > 0.5)
        present = ~missing if missing.any() else None
        return Steps(form, filled, targets.copy(), present, recordings.bounds, in_sequence)

    assert recordings.times is not None
    starts = np.delete(np.arange(states.shape[1]), recordings.bounds[1:] - 1)
    spans = recordings.times[starts + 1] - recordings.times[starts]
    bounds = recordings.bounds - np.arange(len(recordings.bounds))
    levels = np.log(states) if form.abundances else states
    changes = levels.take(starts + 1, axis=1) - levels.take(starts, axis=1)
    if form.harmonics:
        changes = wrap(changes)
    variables, usable = filled.take(starts, axis=1), ~np.isnan(changes)
    present = ~missing.take(starts, axis=1) if missing.any() else None
    targets, changes = changes, np.where(usable, changes, 0.0)
    if form.harmonics:
        spreads = np.full(len(states), 0.5**0.5)  # that of a sine
    else:
        spreads = np.ma.masked_invalid(levels).std(axis=1).filled(1) + 1e-300
    stride = _typical_size(changes, spreads, form) ** 2 / 2
    steps = Steps(form, variables, targets, present, bounds, True, changes, spans, spreads, stride)
    if form.dynamics == "map":
        return (
            steps
            if form.harmonics or form.abundances
            else replace(steps, targets=targets + variables)
        )

    foreseen = foreseen_rates(variables, targets / spans, bounds, form.harmonics)
    halfway = foreseen * (spans / 2)
    return replace(
        steps,
        variables=variables * np.exp(halfway) if form.abundances else variables + halfway,
        targets=targets / spans,
        foreseen=foreseen,
        reach=2 * _typical_size(halfway, spreads, form),
    )


def _typical_size(moves: Array, spreads: Array, form: Form) -> float:
    """How far the median channel moves, in its sd. Phases move against each other."""
    if form.harmonics:
        return float(np.median(np.sqrt(((moves - moves.mean(axis=0)) ** 2).mean(axis=1)) / spreads))
    return float(np.median(moves.std(axis=1) / spreads))
