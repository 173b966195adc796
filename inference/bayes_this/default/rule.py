"""The stages in a row."""

from dataclasses import dataclass

import numpy as np

from bayes_this.arrays import Array
from bayes_this.checks import Check, can_check, check_moments
from bayes_this.default.design import Design
from bayes_this.default.induced import real_pairs
from bayes_this.default.rows import make_rows
from bayes_this.default.scoring import ScoredFit, score
from bayes_this.default.search import Search
from bayes_this.default.selection import Selection, groups_of, select, terms_in
from bayes_this.default.verdict import find_fault, on_signal
from bayes_this.library import Library, distinct
from bayes_this.recordings import Recordings
from bayes_this.result import Findings, Items
from bayes_this.settings import Settings

WORTH_POOLING = 2.5  # the pooled |z| above which all members of a group are made to score it


@dataclass(frozen=True)
class DefaultRule:
    settings: Settings
    design: Design
    noise: Array  # (nodes,) the noise sd that the user gave; 0 where it is unknown

    @classmethod
    def prepare(cls, recordings: Recordings, settings: Settings, noise: Array) -> "DefaultRule":
        return cls(settings, Design.of(make_rows(recordings), settings), noise)

    @property
    def seconds_per_node(self) -> float:
        nodes, rows = self.design.rows.variables.shape
        screening = self.design.degree < self.settings.order - 1
        return float(5e-3 + rows * (2e-6 + 2e-11 * nodes**2 * screening))

    def fit(self, nodes: Array) -> list[ScoredFit]:
        searches = map(self._search, nodes.tolist())
        return [score(search, *search.settle(search.explore())) for search in searches]

    def conclude(self, fits: list[ScoredFit]) -> Findings:
        settings, spread = self.settings, self.design.rows.variables.std(axis=1)
        selection, symptoms = select(fits, spread, settings), [fit.symptoms for fit in fits]
        if settings.undirected:
            fits = self._refit_together(fits, selection)
            selection = select(fits, spread, settings)
        items, kept = selection.items, selection.adjusted <= settings.fdr
        kept &= selection.complete
        found = bool((items.orders[kept] >= min(settings.order, 3)).any())
        fault = find_fault(symptoms, self.design.rows.stride, settings.order, found)
        withheld = kept & (items.orders > 2) & (fault is not None)
        kept, resolved, notes = self._without_induced(items, kept & ~withheld)
        shown = kept | withheld | np.concatenate([fit.active for fit in fits])
        return Findings(
            fits,
            items.take(shown),
            kept[shown],
            withheld[shown],
            resolved[shown],
            self._check(selection),
            fault or on_signal(settings.order, found, settings.fdr),
            notes,
        )

    def _search(self, node: int) -> Search:
        design, settings = self.design, self.settings
        if settings.diffusive:
            design = Design.of(design.rows.relative_to(node, settings.phases), settings)
        return Search(design, node, settings)

    def _refit_together(self, fits: list[ScoredFit], selection: Selection) -> list[ScoredFit]:
        """Tell each node what the others found on the hyperedges that it belongs to."""
        groups = groups_of(selection.items)
        found = distinct(groups[selection.adjusted <= self.settings.fdr])
        likely = distinct(groups[np.abs(selection.z) > WORTH_POOLING])
        refits = []
        for fit in fits:
            own, search = terms_in(found, fit.node), self._search(fit.node)
            sketch = search.informed(fit.sketch, own, terms_in(likely, fit.node))
            refits.append(score(search, search.refine(sketch), sketch))
        return refits

    def _without_induced(self, items: Items, kept: Array) -> tuple[Array, Array, list[str]]:
        """What stays kept, what is now known to be real or not, and a note on it."""
        settings, resolved = self.settings, np.zeros(len(kept), bool)
        wanted = settings.undirected if settings.remove_induced is None else settings.remove_induced
        if not wanted or not (items.orders[kept] > 2).any():
            return kept, resolved, []
        decided = real_pairs(items, kept, settings.undirected)
        if decided is None:
            return kept, resolved, ["The data can't tell real pairs from those that groups induce."]
        places, real = decided
        removed = (kept[places] & ~real).sum() // (2 if settings.undirected else 1)
        kept[places], resolved[places] = real, True
        return kept, resolved, [f"Pairs removed because triads induce them: {removed}."]

    def _check(self, selection: Selection) -> Check:
        """The paper's check where its assumptions hold; else the strongest group's adjusted p."""
        design, nodes = self.design, len(self.noise)
        library = Library(nodes, self.settings.order)
        whole = len(design.terms) >= len(library)
        if whole and design.rows.blocks is None and can_check(library, len(design.rows)):
            return check_moments(library, design.moments.take(np.arange(len(library))), self.noise)
        groups = selection.items.orders >= min(3, library.order)
        p_values = np.ones(nodes)
        np.minimum.at(p_values, selection.items.targets[groups], selection.adjusted[groups])
        return Check(float(p_values.min()), p_values, "selection")
