"""The stages in a row: choose a form, fit each channel and its null copies, and decide the list."""

from collections.abc import Hashable
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

from bayes_this.arrays import Array
from bayes_this.checks import Check, can_check, check_moments
from bayes_this.dirt.notes import listed
from bayes_this.errors import InputError
from bayes_this.fdr import null
from bayes_this.fdr.background import Background
from bayes_this.fdr.choice import choose_system
from bayes_this.fdr.decision import Decision, Evidence
from bayes_this.fdr.scoring import Scores, score, score_strangers
from bayes_this.fdr.search import Outcome
from bayes_this.fdr.selection import groups_of
from bayes_this.fdr.symptoms import Symptoms, examine
from bayes_this.fdr.system import System
from bayes_this.fdr.working_set import Sketch
from bayes_this.library import Library, distinct
from bayes_this.model import Equation, Model
from bayes_this.network import Network
from bayes_this.recordings import Recordings
from bayes_this.regression import Moments
from bayes_this.result import Findings, Items, NodeFit
from bayes_this.settings import Settings

ADAPTED = ("mix", "required", "weights")
WORTH_POOLING = 0.012  # the pooled p-value below which all members of a group are made to score it
MOST_CHECKED = 500  # terms, in the library on which the paper's check is run


@dataclass(frozen=True)
class ChannelFit(NodeFit):
    scores: Scores
    sketch: Sketch
    symptoms: Symptoms
    equation: Equation
    adaptations: dict[str, Any]  # of its rows, for a refit


@dataclass(frozen=True)
class DefaultRule:
    settings: Settings
    network: Network
    names: list[Hashable]  # of the channels
    system: System
    background: Background
    fitted: Array  # the channels that get an equation
    noise: Array  # (channels,) the noise sd that the user gave; 0 where it is unknown

    @classmethod
    def prepare(
        cls, recordings: Recordings, settings: Settings, network: Network, noise: Array
    ) -> "DefaultRule":
        system, background = choose_system(recordings, settings, network.owners, network.driven)
        fitted = np.array([own for own in network.driven.tolist() if system.can_fit(own)], int)
        if not len(fitted):
            raise InputError("No channel has enough successive samples to be fitted.")
        return cls(settings, network, recordings.names, system, background, fitted, noise)

    @property
    def copies(self) -> int:
        return null.count_copies(len(self.fitted), len(self.system.steps))

    @property
    def seconds_per_node(self) -> float:
        channels, rows = self.system.steps.variables.shape
        return float(1e-2 + rows * (1e-5 + 2e-11 * channels**2))

    def fit(self, places: Array) -> list[ChannelFit]:
        """places: among the fitted channels."""
        return [self._finish(self.system.search(own).run()) for own in self.fitted[places].tolist()]

    def fit_copy(self, places: Array, number: int) -> list[null.Decoyed | None]:
        copy = null.with_decoys(self.system, number)
        tested = null.tested_channels(self.fitted, len(self.system.steps), number)
        channels = self.fitted[places].tolist()
        return [null.fit_decoys(copy, own) if own in tested else None for own in channels]

    def conclude(self, fits: list[ChannelFit], copies: list[null.Decoyed | None]) -> Findings:
        steps, tested = self.system.steps, [own for own in copies if own]
        nulls = null.measure_nulls(tested, self.settings.order, steps.in_sequence)
        evidence = self._evidence(fits, nulls)
        if self.settings.undirected and self.network.is_plain:
            fits = self._refit_together(fits, evidence)
            evidence = self._evidence(fits, nulls)
        decision, scores = evidence.decide(), evidence.family.scores
        return Findings(
            fits=fits,
            items=Items(scores.targets, scores.terms, scores.coefficient, scores.sd),
            kept=decision.kept,
            withheld=decision.withheld,
            maybe_induced=decision.maybe_induced,
            score=decision.score,
            q=decision.q,
            degree=scores.level + (1 if steps.form.harmonics else scores.orders - 1),
            check=self._check(scores, decision),
            verdicts=decision.verdicts,
            notes=decision.notes + self._notes(),
            null=self._expected(nulls),
            explained=np.array([fit.symptoms.explained for fit in fits]),
            model=Model(
                self.names,
                steps.form,
                self.system.basis,
                [fit.equation for fit in fits],
                self.settings.phases,
                steps.step if steps.spans is not None else steps.short_time,
            ),
        )

    def _finish(self, outcome: Outcome) -> ChannelFit:
        rows, fit = outcome.rows, outcome.fit
        scores, errors = score(outcome)
        terms, coefficients = fit.equation()
        coefficients[0] += rows.raw_target.mean()
        energy = errors.residual @ errors.residual
        return ChannelFit(
            node=rows.channel,
            noise_sd=float(energy / max(len(rows) - 1 - fit.determined, 1)) ** 0.5,
            size=len(terms),
            converged=fit.optimum.converged,
            scores=Scores.join([scores, score_strangers(outcome, errors.residual)]),
            sketch=outcome.sketch,
            symptoms=examine(outcome, errors.residual),
            equation=Equation(
                rows.channel, terms, coefficients, rows.basis if rows.is_relative else None
            ),
            adaptations={name: getattr(rows, name) for name in ADAPTED},
        )

    def _expected(self, nulls: dict[int, null.Null]) -> dict[int, tuple[Array, float]]:
        """The decoys' scores, marked down too, and how many real groups each stands for."""
        tests = {order: len(self.fitted) * comb(len(self.names) - 1, order - 1) for order in nulls}
        return {
            order: (own.calibrated(own.z), tests[order] / max(own.tests, 1))
            for order, own in nulls.items()
        }

    def _evidence(self, fits: list[ChannelFit], nulls: dict[int, null.Null]) -> Evidence:
        scores, symptoms = [fit.scores for fit in fits], [fit.symptoms for fit in fits]
        return Evidence.of(scores, symptoms, nulls, self.system, self.network)

    def _refit_together(self, fits: list[ChannelFit], evidence: Evidence) -> list[ChannelFit]:
        """Tell each channel what the others found on the hyperedges that it belongs to."""
        groups, refits = groups_of(evidence.family.scores), []
        found = distinct(groups[evidence.q_values(evidence.p_values) <= self.settings.fdr])
        likely = distinct(groups[evidence.p_values < WORTH_POOLING])
        for fit in fits:
            search = self.system.search(fit.node, **fit.adaptations)
            sketch = search.informed(
                fit.sketch, *(_sources(own, fit.node) for own in (found, likely))
            )
            refits.append(self._finish(search.refine(sketch, [])))
        return refits

    def _check(self, scores: Scores, decision: Decision) -> Check:
        """The paper's check where its assumptions hold; else the strongest group's q."""
        steps, settings = self.system.steps, self.settings
        library = Library(len(self.names), settings.order)
        plain = self.network.is_plain and len(self.fitted) == len(self.names)
        plain &= not (steps.in_sequence or steps.form.harmonics or np.isnan(steps.targets).any())
        if plain and len(library) <= MOST_CHECKED and can_check(library, len(steps)):
            design = library.evaluate(steps.variables.T, steps.variables.mean(axis=1))
            return check_moments(library, Moments.of(design, steps.targets.T), self.noise)
        groups = scores.orders >= min(3, settings.order)
        p_values = np.ones(len(self.network.names))
        np.minimum.at(p_values, scores.targets[groups], decision.q[groups])
        return Check(float(p_values.min()), p_values[self.network.owners[self.fitted]], "selection")

    def _notes(self) -> list[str]:
        notes = [f"Taken out of every channel before the fit: {self.background}."] * bool(
            self.background
        )
        if unfit := [
            str(self.names[own]) for own in np.setdiff1d(self.network.driven, self.fitted)
        ]:
            notes.append(f"Used only as a source, for too few successive samples: {listed(unfit)}.")
        return notes


def _sources(groups: Array, member: int) -> list[tuple[int, ...]]:
    """The other members of the groups that hold one."""
    own = groups[(groups == member).any(axis=1)].tolist()
    return [tuple(node for node in group[::-1] if node not in (member, -1)) for group in own]
