"""One channel's equation: find its neighbours strictly, look among them leniently, and give each
hyperedge as many shells as the data ask for.

A triad leaks into the linear terms of its members, so they are nearly always neighbours. That
leaves a few dozen likely triads in place of thousands, and each of them needs less evidence.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from bayes_this.arrays import Array
from bayes_this.fdr.adapt import adapted
from bayes_this.fdr.bases import Group
from bayes_this.fdr.blocks import Gains, Layout, as_z, best_shells, measure_gains
from bayes_this.fdr.design import Design
from bayes_this.fdr.fit import Fit, nuisance_fit
from bayes_this.fdr.rows import Rows
from bayes_this.fdr.screen import MOST_PAIRS, screen
from bayes_this.fdr.working_set import FEW, Planner, Sketch

CERTAIN = 8.0  # the z² at which a hyperedge brings its nuisance terms
DEEPER = 1e-4  # the p-value at which a hyperedge gains a shell
FAINTEST = 1 / 300  # of the strongest newcomer's energy; a fainter one may be its trace, and waits
MOST_NEIGHBOURS = {2: 40, 3: 24, 4: 12}  # by order; the weaker ones count as strangers
MOST_ROUNDS, LAST_ROUNDS = 8, 3  # the second, after those on a long recording's opening
OPENING_ROWS = 2_500
ADAPTATIONS = 3  # how often the rows and their noise model may change
FEWEST_ROWS = 100  # that smooth data are taken to be worth
LEAST_RIDGE = 1e-7  # of a nuisance term; more where rows are redundant


class Outcome(NamedTuple):
    """A fit, with the blocks in its working set."""

    rows: Rows
    sketch: Sketch  # that it assumed
    groups: list[Group]
    layout: Layout
    fit: Fit
    gains: Gains


class Search:
    def __init__(self, rows: Rows, order: int) -> None:
        self.design, self.order = Design(rows), order
        self.planner = Planner(rows, order)

    @property
    def rows(self) -> Rows:
        return self.design.rows

    def run(self) -> Outcome:
        """A long recording's opening gives most of the answer at a fraction of the cost."""
        rows = self.rows
        if len(rows) <= 2 * OPENING_ROWS:
            return self._settle(Sketch(), rows.target, ADAPTATIONS)
        self.design = Design(replace(rows, most=max(OPENING_ROWS, len(rows) // 10)))
        opening = self._settle(Sketch(), self.rows.target, ADAPTATIONS - 1)
        sketch, equation = self.sketch(opening), opening.fit.equation()
        self.design = Design(
            adapted(replace(opening.rows, most=rows.most), equation, sketch.depths)
        )
        residual = self.design.residual(*equation)
        return self._settle(self._with_freedom(sketch, residual), residual, 0, LAST_ROUNDS)

    def _settle(
        self, sketch: Sketch, residual: Array, adaptations: int, rounds: int = MOST_ROUNDS
    ) -> Outcome:
        """Fit and sketch in turn, until the hyperedges stay the same."""
        screened = None
        for _ in range(rounds):
            # Until the strong pairs are fitted, they would drown the screening for larger groups.
            order = self.order if sketch.depths or self.rows.channels < MOST_PAIRS else 2
            screened = screened or screen(self.rows, residual, order, sketch.neighbours)
            outcome = self.refine(sketch, screened + self._originals(sketch))
            after, equation = self.sketch(outcome), outcome.fit.equation()
            rows = adapted(self.rows, equation, after.depths) if adaptations else self.rows
            if changed := rows is not self.rows:
                self.design, adaptations = Design(rows), adaptations - 1
            residual = self.design.residual(*equation)
            after = self._with_freedom(after, residual)
            if _agree(after, sketch) and not changed:
                break
            screened = None if after.depths.keys() - sketch.depths.keys() else screened
            sketch = after
        return outcome

    def _originals(self, sketch: Sketch) -> list[Group]:
        """In a null copy, the real groups that its hyperedges with decoys might stand in for."""
        if (originals := self.rows.steps.originals) is None:
            return []
        return [
            tuple(sorted({*originals[list(group)].tolist()})) for group in sketch.depths if group
        ]

    def _with_freedom(self, sketch: Sketch, residual: Array) -> Sketch:
        """Fewer than the rows if the residual is smooth, as for an autoregression of order 1."""
        memory = max(residual[1:] @ residual[:-1] / (residual @ residual + 1e-300), 0)
        rows = len(residual) - 1
        worth = int(max(rows * (1 - memory) / (1 + memory), min(rows, FEWEST_ROWS)))
        smooth = self.rows.blocks is not None and worth < 0.7 * rows
        return replace(sketch, freedom=worth if smooth else None)

    def refine(self, sketch: Sketch, screened: list[Group]) -> Outcome:
        """Fit with the hyperedges' shells as nuisance, and with lenient bars among neighbours."""
        rows, plan = self.rows, self.planner.plan(sketch, screened, len(self.rows))
        freedom = sketch.freedom or len(rows) - 1
        moments = replace(self.design.moments(plan.terms), freedom=freedom)
        likely = np.array([term in sketch.selected for term in plan.terms])
        least = LEAST_RIDGE * len(rows) / freedom
        fit = nuisance_fit(plan.terms, moments, plan.bars, plan.kinds, likely, least)
        return Outcome(rows, sketch, plan.groups, plan.layout, fit, measure_gains(fit, plan.layout))

    def sketch(self, outcome: Outcome) -> Sketch:
        _, before, groups, layout, fit, gains = outcome
        tails = gains.tails(gains.energy, gains.freedom)
        p_values = gains.p_values(tails)
        best = best_shells(p_values, layout)
        strength = as_z(np.where(layout.levels[best] == 0, tails[best], p_values[best])) ** 2
        strength += 1e-9 * gains.energy[best] / gains.variance[best]  # p-values end at 1e-300
        ranked = [number for number in np.argsort(-strength, kind="stable").tolist() if number]
        clear = [groups[number] for number in ranked if strength[number] > self.planner.strict(1)]
        neighbours = [group[0] for group in clear if len(group) == 1]
        depths = self._hyperedges(outcome, ranked, strength, best)
        selected = fit.selected[np.argsort(-np.abs(fit.optimum.z[fit.selected]))]
        return Sketch(
            tuple(neighbours[: MOST_NEIGHBOURS[self.order]]),
            depths,
            frozenset(fit.terms[place] for place in selected[: fit.moments.freedom // 2]),
            tuple(groups[number] for number in ranked[: len(depths) + FEW]),
            before.freedom,
        )

    def _hyperedges(
        self, outcome: Outcome, ranked: list[int], strength: Array, best: Array
    ) -> dict[Group, int]:
        """The groups that stay or come in, with their depths. strength, best: (groups,) the z² and
        the shell at which each is clearest."""
        _, before, groups, layout, fit, gains = outcome
        shells = np.searchsorted(layout.bounds, fit.selected, side="right") - 1
        with_term, depth = {*layout.groups[shells].tolist()}, _depths(gains, layout)
        depths: dict[Group, int] = {(): int(depth[0])}
        loudest, admitted = 0.0, False
        for number in [number for number in ranked if strength[number] > CERTAIN]:
            group, energy = groups[number], gains.energy[best[number]]
            if group not in before.depths:
                # Whole blocks that vie for one residual would hide each other, so one may come.
                as_block = number not in with_term
                if as_block and (
                    admitted or strength[number] <= self.planner.strict(len(group) + 1)
                ):
                    continue
                loudest = max(loudest, energy)
                if energy < FAINTEST * loudest:
                    continue
                admitted |= as_block
            depths[group] = int(max(depth[number], layout.levels[best[number]]))
        return depths

    def informed(self, sketch: Sketch, found: list[Group], likely: list[Group]) -> Sketch:
        """With the groups that other channels' equations have `found`, or made `likely`."""
        added = [group[0] for group in found if len(group) == 1]
        neighbours = list(dict.fromkeys([*sketch.neighbours, *added]))
        return Sketch(
            tuple(neighbours[: MOST_NEIGHBOURS[self.order]]),
            {group: sketch.depths.get(group, 0) for group in [(), *found[::-1]]},
            sketch.selected | {term for group in found for term in self.planner.shell(group, 0)},
            (*sketch.promising, *likely),
            sketch.freedom,
        )


def _depths(gains: Gains, layout: Layout) -> Array:
    """(groups,) the highest level that clearly adds to those below it."""
    added, sizes = np.diff(gains.energy, prepend=0), np.diff(gains.sizes, prepend=0)
    clear = (sizes > 0) & (added > gains.variance * chdtri(np.maximum(sizes, 1), DEEPER))
    return np.maximum.reduceat(layout.levels * (clear & (gains.shares > 0)), layout.firsts[:-1])


def _agree(after: Sketch, before: Sketch) -> bool:
    freedoms = after.freedom or np.inf, before.freedom or np.inf
    alike = freedoms[0] == freedoms[1] or 0.5 < freedoms[0] / freedoms[1] < 2
    return alike and after.depths == before.depths and {*after.neighbours} == {*before.neighbours}
