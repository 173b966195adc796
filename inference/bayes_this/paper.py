"""The paper's methods, unchanged: Bayes-THIS with credible intervals (Algorithm 1), and THIS."""

from dataclasses import dataclass

import numpy as np

from bayes_this.arrays import Array
from bayes_this.checks import Check, can_check, check_moments
from bayes_this.differences import whiten
from bayes_this.library import Library, hyperedge_orders, require_memory, within
from bayes_this.recordings import Recordings, slopes
from bayes_this.regression import Moments, credible_width, posterior, thresholded
from bayes_this.result import Findings, Items, NodeFit, Verdict
from bayes_this.settings import Settings

CHECK_LEVEL = 0.05


@dataclass(frozen=True)
class PaperFit(NodeFit):
    items: Items


@dataclass(frozen=True)
class PaperRule:
    settings: Settings
    library: Library
    moments: Moments
    noise: Array  # (nodes,) the derivatives' noise sd; 0 where it is unknown

    @classmethod
    def prepare(cls, recordings: Recordings, settings: Settings, noise: Array) -> "PaperRule":
        library = Library(len(recordings.names), settings.order)
        require_memory(len(recordings.states), len(library))
        center = recordings.states.mean(axis=0) if settings.center is None else settings.center
        design, targets = library.evaluate(recordings.states, center), recordings.derivatives
        if targets is None:
            # The paper's diagonal approximation of the differences' noise.
            _, targets, gain, _ = slopes(recordings, settings.difference_order)
            typical = np.median(gain)
            weights, noise = (typical / gain)[:, None], noise * typical
            design *= weights
            targets *= weights
        if settings.noise_covariance is not None:
            both = whiten(np.hstack([design, targets]), settings.noise_covariance)
            design, targets = both[:, : len(library)], both[:, len(library) :]
        return cls(settings, library, Moments.of(design, targets), noise)

    @property
    def seconds_per_node(self) -> float:
        terms = len(self.library)
        return 2e-4 + 1e-10 * terms**2 * min(terms, 3 * self.moments.freedom)

    def fit(self, nodes: Array) -> list[PaperFit]:
        moments = self.moments
        if self.settings.method == "credible":
            fitted = posterior(moments, nodes, self.noise)
            mean, sd, noise, converged = fitted.mean, fitted.sd, fitted.noise_sd, fitted.converged
        else:
            gram, projections, energy = moments.uncentered(nodes)
            mean = thresholded(gram, projections, self.settings.threshold)
            residual = energy - np.einsum("ij,ij->j", mean, 2 * projections.T - gram @ mean)
            noise = np.sqrt(np.maximum(residual, 0) / moments.freedom)
            sd, converged = np.full(mean.shape, np.nan), np.ones(len(nodes), bool)
        fits, terms = [], self.library.terms
        for place, node in enumerate(nodes.tolist()):
            active = np.flatnonzero(mean[:, place])
            rows = active[hyperedge_orders(terms[active], node) > 0]
            items = Items(np.full(len(rows), node), terms[rows], mean[rows, place], sd[rows, place])
            fits.append(PaperFit(node, noise[place], len(active), converged[place], items))
        return fits

    @property
    def can_check(self) -> bool:
        return can_check(self.library, self.moments.freedom + 1)

    def conclude(self, fits: list[PaperFit], check: Check | None = None) -> Findings:
        """`check` stands in where the predictive check does not apply."""
        items, settings = Items.join([fit.items for fit in fits]), self.settings
        limit = settings.magnitude
        if limit is None and settings.method == "credible":
            kept = np.abs(items.coefficient) > credible_width(settings.level) * items.sd
        else:
            kept = np.abs(items.coefficient) > (limit or 0)
        check = check or check_moments(self.library, self.moments, self.noise)
        if check.p_value < CHECK_LEVEL:
            verdict = Verdict(
                "enough",
                "Enough signal: the check finds structure that a simpler model doesn't explain. "
                "This method does not limit the share of false hyperedges; the method 'fdr' does.",
            )
        else:
            verdict = Verdict(
                "too_little",
                "The check finds that a simpler model explains the data as well, so the largest "
                "hyperedges that this method lists are not to be believed. It does not limit the "
                "share of false hyperedges; the method 'fdr' does.",
            )
        return Findings(
            fits=fits,
            items=items,
            kept=kept,
            withheld=np.zeros(len(kept), bool),
            maybe_induced=within(items.targets, items.terms, kept),
            score=np.abs(items.coefficient) / np.nan_to_num(items.sd, nan=1),
            q=np.full(len(kept), np.nan),
            degree=items.orders - 1,
            check=check,
            verdicts=dict.fromkeys(range(2, settings.order + 1), verdict),
        )
