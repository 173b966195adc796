"""One node's equation: find its neighbours strictly, then look among them leniently.

A triad leaks into the linear terms of its members, so they are nearly always neighbours. That
leaves a few dozen likely triads in place of thousands, and each of them needs less evidence.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from bayes_this.arrays import Array
from bayes_this.default.design import Design, strongest
from bayes_this.evidence import Optimum, maximize
from bayes_this.library import (
    as_terms,
    count_terms,
    degrees,
    distinct,
    hyperedge_orders,
    keys,
    monomials,
)
from bayes_this.regression import Moments
from bayes_this.settings import Settings

PLAUSIBLE = 4.0  # the z² that a group of neighbours, or a nuisance term, needs
MOST_NEIGHBOURS = {2: 40, 3: 24, 4: 12}  # by order; the weaker ones count as strangers
MOST_NUISANCE = 300
SCREENED = 80  # strangers' terms that stay in the running
ROUNDS = 6
CONSTANT = as_terms(np.empty((1, 0), np.int64))


@dataclass(frozen=True)
class Model:
    """A fit on a working set of terms."""

    terms: Array
    moments: Moments
    optimum: Optimum

    @property
    def active(self) -> Array:
        return np.asarray(self.terms[self.optimum.active])

    def above(self, threshold: float) -> Array:
        return np.asarray(self.terms[self.optimum.z**2 > threshold])

    def equation(self) -> tuple[Array, Array]:
        """The constant and the active terms, and their coefficients."""
        moments, active = self.moments, self.optimum.active
        values = self.optimum.mean / moments.norms[active]
        constant = moments.target_offsets[0] - values @ moments.offsets[active]
        return self.terms[np.append(0, active)], np.append(constant, values)


@dataclass(frozen=True)
class Search:
    """The stages of one node's fit."""

    design: Design
    node: int
    settings: Settings
    target: int  # the node's place among the design's targets

    def explore(self) -> Model:
        """Fit with thresholds that noise rarely passes. Terms beyond the shared ones are screened
        against the residual, until that finds nothing new."""
        design, order = self.design, self.settings.order
        model = self._fit(design.terms[degrees(design.terms) < order], None)
        if design.degree >= order - 1:
            return model
        model = self._fit(self._working_set(model, self.neighbours(model)), None)
        for _ in range(ROUNDS):
            neighbours = self.neighbours(model)
            factors = np.append(-1, neighbours if order > 3 else neighbours[:0])
            residual = design.residual(*model.equation(), self.node)
            screened, before = design.screen(residual, factors, SCREENED), model
            model = self._fit(distinct(self._working_set(model, neighbours), screened), None)
            if np.isin(keys(model.active), keys(before.active)).all():
                break
        return model

    def neighbours(self, model: Model) -> Array:
        linear = np.flatnonzero((degrees(model.terms) == 1) & (model.terms[:, 0] != self.node))
        linear = linear[model.optimum.z[linear] ** 2 > 2 * log(self._nodes)]
        best = strongest(model.optimum.z[linear], MOST_NEIGHBOURS[self.settings.order])
        return np.asarray(model.terms[linear[best], 0])

    def refine(self, model: Model, neighbours: Array, extra: Array) -> Model:
        """Refit with lenient thresholds among the neighbours, and with the next degree's terms on
        the hyperedges found so far, which absorb the truncation error."""
        terms = distinct(self._working_set(model, neighbours), self._nuisance(model), extra)
        return self._fit(terms, neighbours)

    @property
    def _nodes(self) -> int:
        return len(self.design.rows.variables)

    def _working_set(self, model: Model, neighbours: Array) -> Array:
        family = np.append(neighbours, self.node)
        local = [monomials(family, degree) for degree in range(1, self.settings.order)]
        promising = model.terms[strongest(model.optimum.z, SCREENED)]
        return distinct(CONSTANT, model.active, promising, *local)

    def _nuisance(self, model: Model) -> Array:
        order, z = self.settings.order, np.abs(model.optimum.z)
        found = hyperedge_orders(model.terms, self.node)
        found = np.flatnonzero((found > 0) & (found <= order) & (z**2 > PLAUSIBLE))
        groups, count = [monomials(np.array([self.node]), order)], 0
        for term in model.terms[found[np.argsort(-z[found])]]:
            members = term[term >= 0]
            family = members if self.settings.diffusive else np.append(members, self.node)
            groups.append(monomials(family, order))
            if (count := count + len(groups[-1])) > MOST_NUISANCE:
                break
        return np.concatenate(groups)

    def _thresholds(self, terms: Array, neighbours: Array | None) -> Array:
        degree, order = degrees(terms), self.settings.order
        strict = np.array([2 * log(count_terms(self._nodes, max(d, 1))) for d in range(5)])
        groups = hyperedge_orders(terms, self.node) > 2
        thresholds = np.where(groups | (degree > 2), strict[degree], 2 * log(self._nodes))
        if neighbours is not None:
            local = np.isin(terms, [*neighbours, self.node, -1]).all(axis=1)
            thresholds[local] = np.where(groups | (degree >= order), PLAUSIBLE, 1.0)[local]
        own = (terms == self.node).any(axis=1)
        if self.settings.diffusive:
            thresholds[own] = strict[degree[own]]
        else:
            thresholds[own & (degree == 1)] = 1.0
        return thresholds

    def _fit(self, terms: Array, neighbours: Array | None) -> Model:
        moments = self.design.moments_of(terms, self.node)
        optimum = maximize(
            moments.gram,
            moments.projections[0],
            moments.energy[0],
            moments.freedom,
            self._thresholds(terms, neighbours),
        )
        return Model(terms, moments, optimum)
