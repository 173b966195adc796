"""The stages in a row."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri_exp, stdtr

from bayes_this.arrays import Array
from bayes_this.checks import Check
from bayes_this.default.design import Design
from bayes_this.default.jackknife import estimates
from bayes_this.default.model import CONSTANT, Model, Search
from bayes_this.default.rows import Rows, make_rows
from bayes_this.default.selection import Tests, adjusted_p_values, pool
from bayes_this.library import hyperedge_orders
from bayes_this.recordings import Recordings
from bayes_this.result import Findings, Items, NodeFit, Verdict
from bayes_this.settings import Settings


@dataclass(frozen=True)
class ScoredFit(NodeFit):
    z: Array  # (items,) standard normal where there is no hyperedge
    local: Array  # (items,) all sources are neighbours
    active: Array  # (items,) in the model
    neighbours: Array


@dataclass(frozen=True)
class DefaultRule:
    settings: Settings
    design: Design
    noise: Array

    @classmethod
    def prepare(cls, recordings: Recordings, settings: Settings, noise: Array) -> "DefaultRule":
        return cls(settings, Design.of(make_rows(recordings), settings.order), noise)

    @property
    def seconds_per_node(self) -> float:
        nodes, rows = self.design.rows.variables.shape
        screening = self.design.degree < self.settings.order - 1
        return float(5e-3 + rows * (2e-6 + 3e-11 * nodes**2 * screening))

    def fit(self, nodes: Array) -> list[ScoredFit]:
        return [self._fit_node(node) for node in nodes.tolist()]

    def _fit_node(self, node: int) -> ScoredFit:
        design, settings = self.design, self.settings
        if settings.diffusive:
            design = Design.of(design.rows.relative_to(node, settings.phases), settings.order)
        search = Search(design, node, settings, node)
        model = search.explore()
        neighbours = search.neighbours(model)
        for _ in range(2):
            model = search.refine(model, neighbours, CONSTANT)
        return _scored(design.rows, node, model, neighbours, settings.order)

    def conclude(self, fits: list[ScoredFit]) -> Findings:
        settings, nodes = self.settings, len(fits)
        items = Items.join([fit.items for fit in fits])
        z, local, active = (
            np.concatenate([getattr(fit, name) for fit in fits])
            for name in ("z", "local", "active")
        )
        tests = (
            pool(items, z, local)
            if settings.undirected
            else Tests(z, items.orders, local, np.arange(len(z)))
        )
        adjusted = adjusted_p_values(tests, nodes, settings.undirected)[tests.of_item]
        kept = adjusted <= settings.fdr
        p = np.ones(nodes)
        top = items.orders >= min(3, settings.order)
        np.minimum.at(p, items.targets[top], adjusted[top])
        shown = kept | active
        verdict = (
            Verdict("enough", "Enough signal.")
            if kept[top].any()
            else Verdict("too_little", "Too little signal.")
        )
        return Findings(
            fits,
            items.take(shown),
            kept[shown],
            np.zeros(shown.sum(), bool),
            Check(float(p.min()), p, "selection"),
            verdict,
            [],
        )


def _scored(rows: Rows, node: int, model: Model, neighbours: Array, order: int) -> ScoredFit:
    orders, optimum = hyperedge_orders(model.terms, node), model.optimum
    chosen = np.flatnonzero((orders > 0) & (orders <= order))
    coefficient, assumed, robust, _ = estimates(rows, node, model, chosen)
    freedom = max(len(rows) - 1 - len(optimum.active), 1)
    blocks = freedom if rows.blocks is None else len(rows.blocks) - 2
    tail = np.maximum(
        stdtr(freedom, -np.abs(coefficient / assumed)), stdtr(blocks, -np.abs(coefficient / robust))
    )
    z = -np.sign(coefficient) * ndtri_exp(np.log(np.maximum(tail, 1e-300)))
    terms = model.terms[chosen]
    items = Items(np.full(len(chosen), node), terms, coefficient, np.maximum(assumed, robust))
    return ScoredFit(
        node,
        items,
        optimum.variance**0.5,
        len(optimum.active) + 1,
        optimum.converged,
        z,
        np.asarray(np.isin(terms, [*neighbours, -1]).all(axis=1)),
        np.isin(chosen, optimum.active),
        neighbours,
    )
