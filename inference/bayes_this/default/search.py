"""One node's equation: find its neighbours strictly, then look among them leniently.

A triad leaks into the linear terms of its members, so they are nearly always neighbours. That
leaves a few dozen likely triads in place of thousands, and each of them needs less evidence.
"""

from dataclasses import dataclass, replace
from math import log

import numpy as np

from bayes_this.arrays import Array
from bayes_this.default.design import Design, strongest
from bayes_this.default.model import Model, nuisance_fit, sparse_fit
from bayes_this.library import (
    WIDTH,
    among,
    as_terms,
    count_terms,
    degrees,
    distinct,
    hyperedge_orders,
    monomials,
)
from bayes_this.settings import Settings

PLAUSIBLE = 4.0  # the z² that a group of neighbours needs to enter the model
CERTAIN = 8.0  # the z² at which a hyperedge brings its nuisance terms
MOST_NEIGHBOURS = {2: 40, 3: 24, 4: 12}  # by order; the weaker ones count as strangers
MOST_NUISANCE = 300
SCREENED = 48  # strangers' terms that stay in the running
SCREENINGS, REFINEMENTS = 6, 3  # the most rounds of each
FEWEST_ROWS = 100  # that smooth data are taken to be worth
LEAST_RIDGE = 1e-5  # of a nuisance term; more where rows are redundant
CONSTANT = np.full((1, WIDTH), -1)


@dataclass(frozen=True)
class Sketch:
    """What one fit hands to the next."""

    neighbours: Array
    hyperedges: Array  # terms, the most certain first; they bring their nuisance terms
    selected: Array  # terms
    promising: Array  # terms
    freedom: int  # how many independent rows the data are worth


@dataclass(frozen=True)
class Search:
    design: Design
    node: int
    settings: Settings

    def explore(self) -> Sketch:
        """Fit with thresholds that noise rarely passes. Terms beyond the shared ones are screened
        against the residual, until that finds nothing new."""
        design, order = self.design, self.settings.order
        model = self._strict_fit(design.terms[degrees(design.terms) < order])
        if design.degree < order - 1:
            model = self._strict_fit(self._working_set(self.sketch(model)))
            for _ in range(SCREENINGS):
                sketch, residual = self.sketch(model), design.residual(*model.equation(), self.node)
                factors = np.append(-1, sketch.neighbours[: 0 if order < 4 else None])
                screened = design.screen(residual, factors, SCREENED)
                model = self._strict_fit(distinct(self._working_set(sketch), screened))
                if among(model.active, sketch.selected).all():
                    break
        if design.rows.blocks is None:
            return self.sketch(model)
        freedom = _effective_rows(design.residual(*model.equation(), self.node))
        if freedom < 0.7 * model.moments.freedom:
            moments = replace(model.moments, freedom=freedom)
            model = sparse_fit(model.terms, moments, self._thresholds(model.terms, None))
        return self.sketch(model)

    def refine(self, sketch: Sketch) -> Model:
        """Fit with lenient thresholds among the neighbours, and with the nuisance terms."""
        nuisance = self._nuisance(sketch.hyperedges)
        terms = distinct(self._working_set(sketch), nuisance)
        moments = replace(self.design.moments_of(terms, self.node), freedom=sketch.freedom)
        kinds = (WIDTH + 1) * degrees(terms) + (terms == self.node).sum(axis=1)
        return nuisance_fit(
            terms,
            moments,
            self._thresholds(terms, sketch.neighbours),
            np.where(among(terms, nuisance), kinds, -1),
            among(terms, sketch.selected),
            LEAST_RIDGE * len(self.design.rows) / sketch.freedom,
        )

    def settle(self, sketch: Sketch) -> tuple[Model, Sketch]:
        """Refine until the hyperedges stay the same. Returns the last fit and what it assumed."""
        for remaining in reversed(range(REFINEMENTS)):
            model = self.refine(sketch)
            after = self.sketch(model)
            same = np.array_equal(distinct(after.hyperedges), distinct(sketch.hyperedges))
            if same or not remaining:
                break
            sketch = after
        return model, sketch

    def informed(self, sketch: Sketch, found: Array, likely: Array) -> Sketch:
        """With the terms that other nodes' equations have `found`, or made `likely`."""
        added = np.setdiff1d(found[degrees(found) == 1, 0], sketch.neighbours)
        room = MOST_NEIGHBOURS[self.settings.order] - len(sketch.neighbours)
        return Sketch(
            np.append(sketch.neighbours, added[:room]),
            found[::-1],
            distinct(found, sketch.selected),
            distinct(likely, sketch.promising),
            sketch.freedom,
        )

    def sketch(self, model: Model) -> Sketch:
        terms, order = model.terms, self.settings.order
        strength, orders = model.optimum.z**2, hyperedge_orders(terms, self.node)
        linked = np.flatnonzero((orders == 2) & (strength > 2 * log(self._nodes)))
        neighbours = terms[linked[strongest(strength[linked], MOST_NEIGHBOURS[order])], 0]
        selected = model.selected[np.argsort(-strength[model.selected])]
        certain = (orders > 0) & (orders <= order) & (strength > CERTAIN)
        return Sketch(
            neighbours,
            terms[selected[certain[selected]]],
            terms[selected[: model.moments.freedom // 2]],
            terms[strongest(strength, SCREENED)],
            model.moments.freedom,
        )

    @property
    def _nodes(self) -> int:
        return len(self.design.rows.variables)

    def _working_set(self, sketch: Sketch) -> Array:
        family = np.append(sketch.neighbours, self.node)
        local = [monomials(family, degree) for degree in range(1, self.settings.order)]
        members = as_terms(sketch.hyperedges[sketch.hyperedges >= 0][:, None])
        return distinct(CONSTANT, sketch.selected, sketch.promising, members, *local)

    def _nuisance(self, hyperedges: Array) -> Array:
        """The monomials on each hyperedge's members, to one degree past those that name any."""
        order, own = self.settings.order, [] if self.settings.diffusive else [self.node]
        families = [[self.node]] + [[*term[term >= 0], *own] for term in hyperedges]
        groups: list[Array] = []
        for family in families:
            groups += [monomials(np.array(family), degree) for degree in range(1, order + 1)]
            if len(groups[-1]) * len(groups) > MOST_NUISANCE < len(distinct(*groups)):
                break
        terms = distinct(*groups)
        orders = hyperedge_orders(terms, self.node)
        return np.asarray(terms[(orders == 0) | (orders > order)])

    def _thresholds(self, terms: Array, neighbours: Array | None) -> Array:
        degree, groups = degrees(terms), hyperedge_orders(terms, self.node) > 2
        strict = 2 * np.log([float(count_terms(self._nodes, d)) for d in range(WIDTH + 1)])[degree]
        thresholds = np.where(groups | (degree > 2), strict, 2 * log(self._nodes))
        if neighbours is not None:
            local = np.isin(terms, [*neighbours, self.node, -1]).all(axis=1)
            thresholds[local] = np.where(degree > 1, PLAUSIBLE, 1.0)[local]
        own = (terms == self.node).any(axis=1)
        if self.settings.diffusive:
            thresholds[own] = strict[own]
        else:
            thresholds[own & (degree == 1)] = 1.0
        return thresholds

    def _strict_fit(self, terms: Array) -> Model:
        moments = self.design.moments_of(terms, self.node)
        return sparse_fit(terms, moments, self._thresholds(terms, None))


def _effective_rows(residual: Array) -> int:
    """Fewer than the rows if the residual is smooth, as for an autoregression of order 1."""
    memory = max(residual[1:] @ residual[:-1] / (residual @ residual + 1e-300), 0)
    rows = len(residual) - 1
    return int(max(rows * (1 - memory) / (1 + memory), min(rows, FEWEST_ROWS)))
