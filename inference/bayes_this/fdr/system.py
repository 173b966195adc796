"""The data in one form, from which each channel's regression is set up."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.bases import Basis, Harmonics, Polynomials
from bayes_this.fdr.noise import likeliest_mix
from bayes_this.fdr.rows import Rows
from bayes_this.fdr.search import Search
from bayes_this.fdr.steps import Form, Steps, make_steps
from bayes_this.library import all_terms, count_terms, evaluate
from bayes_this.recordings import Recordings
from bayes_this.settings import Settings

PILOT_ROWS, PILOT_TERMS = 5_000, 150
FEWEST_ROWS = 8


@dataclass(frozen=True)
class System:
    settings: Settings
    owners: Array  # (channels,) the node of each; for a decoy, ~ that of its original
    steps: Steps
    basis: Basis
    mix: float  # of process and observation noise; each channel's search starts from it

    @classmethod
    def of(cls, recordings: Recordings, form: Form, settings: Settings, owners: Array) -> "System":
        steps = make_steps(recordings, form)
        center = None if settings.center is None else np.asarray(settings.center)
        basis = Harmonics() if form.harmonics else Polynomials.of(steps.variables, center)
        return cls(settings, owners, steps, basis, _typical_mix(steps))

    def can_fit(self, channel: int) -> bool:
        target = self.rows(channel).raw_target
        return len(target) >= FEWEST_ROWS

    def search(self, channel: int, **adaptations: Any) -> Search:
        """adaptations: the fields of `Rows` that an earlier search has settled."""
        return Search(replace(self.rows(channel), **adaptations), self.settings.order)

    def rows(self, channel: int) -> Rows:
        diffusive, phases = self.settings.diffusive, self.settings.phases
        return Rows(self.steps, self.basis, channel, self.owners, self.mix, diffusive, phases)


def _typical_mix(steps: Steps) -> float:
    """From a regression of the first channels on the first rows and the simplest terms."""
    if steps.foreseen is None or steps.spans is None or steps.form.lags > 1:
        return np.inf
    rows = min(len(steps), PILOT_ROWS)
    room = max(min(PILOT_TERMS, rows // 4), 2)
    variables = steps.variables[: room - 1, :rows]
    channels = 1 if steps.form.harmonics else len(variables)
    terms = all_terms(channels, 3 if count_terms(channels, 3) <= room else 2)[:room]
    columns = evaluate(variables - variables.mean(axis=1, keepdims=True), terms)
    rates = steps.targets[: room - 1, :rows]
    rates = np.where(np.isnan(rates), steps.foreseen[: room - 1, :rows], rates)
    rates = rates - rates.mean(axis=1, keepdims=True)
    pieces = np.append(steps.bounds[steps.bounds < rows], rows)
    return likeliest_mix(columns, rates, steps.spans[:rows] / steps.step, pieces)
