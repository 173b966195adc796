"""One channel's equation: find its neighbours strictly, look among them leniently, and give each
hyperedge as many shells as the data ask for.

A triad leaks into the linear terms of its members, so they are nearly always neighbours. That
leaves a few dozen likely triads in place of thousands, and each of them needs less evidence.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from math import comb, log
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from bayes_this.arrays import Array
from bayes_this.fdr.adapt import adapted
from bayes_this.fdr.bases import CONSTANT, HIGHEST_POWER, Group, Term
from bayes_this.fdr.blocks import Gains, Layout, as_z, best_shells, measure_gains
from bayes_this.fdr.design import Design
from bayes_this.fdr.fit import Fit, nuisance_fit
from bayes_this.fdr.rows import Rows
from bayes_this.fdr.screen import SCREENED, screen

import os; DBG=os.environ.get('DBG')
PLAUSIBLE = 4.0  # the z² that a group of neighbours needs to enter the fit
CERTAIN = 8.0  # the z² at which a hyperedge brings its nuisance terms
DEEPER = 1e-4  # the p-value at which a hyperedge gains a shell
MOST_NEIGHBOURS = {2: 40, 3: 24, 4: 12}  # by order; the weaker ones count as strangers
FEW_NEIGHBOURS = 12  # all of whose groups are tried in a long recording; screening finds the rest
MOST_NUISANCE = 300
MOST_SECOND_SHELLS = 120  # terms, in the blocks of groups that are not in the fit
ROWS_PER_OWN_DEGREE = 250
FEW = 6
MOST_ROUNDS, LAST_ROUNDS = 8, 3  # the second, after those on a long recording's opening
FEWEST_ROWS = 100  # that smooth data are taken to be worth
LEAST_RIDGE = 1e-7  # of a nuisance term; more where rows are redundant
ADAPTATIONS = 3  # how often the rows and their noise model may change
OPENING_ROWS = 2_500


@dataclass(frozen=True)
class Sketch:
    """What one fit hands to the next."""

    neighbours: tuple[int, ...] = ()  # the most certain first
    depths: dict[Group, int] = field(default_factory=dict)  # hyperedges, the most certain first
    selected: frozenset[Term] = frozenset()
    promising: tuple[Group, ...] = ()
    freedom: int | None = None  # how many independent rows the data are worth, if not all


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
        self._shells: dict[tuple[Group, int], list[Term]] = {}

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
        self.design = Design(adapted(replace(opening.rows, most=rows.most), equation, sketch.depths))
        residual = self.design.residual(*equation)
        return self._settle(self._with_freedom(sketch, residual), residual, 0, LAST_ROUNDS)

    def _settle(self, sketch: Sketch, residual: Array, adaptations: int, rounds: int = MOST_ROUNDS) -> Outcome:
        """Fit and sketch in turn, until the hyperedges stay the same."""
        screened = None
        for _ in range(rounds):
            screened = screened or screen(self.rows, residual, self.order, sketch.neighbours)
            outcome = self.refine(sketch, screened)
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

    def _with_freedom(self, sketch: Sketch, residual: Array) -> Sketch:
        """Fewer than the rows if the residual is smooth, as for an autoregression of order 1."""
        memory = max(residual[1:] @ residual[:-1] / (residual @ residual + 1e-300), 0)
        rows = len(residual) - 1
        worth = int(max(rows * (1 - memory) / (1 + memory), min(rows, FEWEST_ROWS)))
        smooth = self.rows.blocks is not None and worth < 0.7 * rows
        return replace(sketch, freedom=worth if smooth else None)

    def refine(self, sketch: Sketch, screened: list[Group]) -> Outcome:
        """Fit with the hyperedges' shells as nuisance, and with lenient bars among neighbours."""
        rows, held = self.rows, self._held_levels(sketch)
        freedom = sketch.freedom or len(rows) - 1
        terms, kinds, bars, shells = [CONSTANT], [-1], [np.inf], []
        tops = self._top_levels(sketch, screened, held, freedom)
        local = {*sketch.neighbours}
        for number, (group, top) in enumerate(tops.items()):
            for level in range(top + 1):
                shell = self._shell(group, level)
                shells.append((len(terms), number, level))
                terms += shell
                bars += [self._bar(group, level, local.issuperset(group))] * len(shell)
                if level <= held.get(group, -1) and (level or not group):
                    kinds += [self._kind(term, level) for term in shell]
                else:
                    kinds += [-1] * len(shell)
        starts, numbers, levels = np.array(shells).T
        layout = Layout(np.append(starts, len(terms)), numbers, levels)
        moments = replace(self.design.moments(terms), freedom=freedom)
        likely = np.array([term in sketch.selected for term in terms])
        least = LEAST_RIDGE * len(rows) / freedom
        fit = nuisance_fit(terms, moments, np.array(bars), np.array(kinds), likely, least)
        if DBG: print(rows.channel,rows.channels,len(rows),rows.mix,len(terms),len(fit.optimum.active),sketch.depths)
        return Outcome(rows, sketch, list(tops), layout, fit, measure_gains(fit, layout))

    def sketch(self, outcome: Outcome) -> Sketch:
        _, before, groups, layout, fit, gains = outcome
        tails = gains.tails(gains.energy, gains.freedom)
        p_values = gains.p_values(tails)
        best = best_shells(p_values, layout)
        strength = as_z(np.where(layout.levels[best] == 0, tails[best], p_values[best])) ** 2
        strength += 1e-9 * gains.energy[best] / gains.variance[best]  # p-values end at 1e-300
        owners = layout.groups[np.searchsorted(layout.bounds, fit.selected, side="right") - 1]
        inside = {
            *owners.tolist(),
            *(n for n, group in enumerate(groups) if group in before.depths),
        }
        depth = _depths(gains, layout)

        depths, neighbours, admitted = {(): int(depth[0])}, [], False
        loudest = 0.0
        ranked = [number for number in np.argsort(-strength, kind="stable").tolist() if number]
        for number in ranked:
            group = groups[number]
            if strength[number] <= min(CERTAIN, self._bar((0,), 0, False)):
                break
            if len(group) == 1 and strength[number] > self._bar(group, 0, False):
                neighbours.append(group[0])
            # Rivals for one residual would hide each other, so they come one at a time.
            enters = not admitted and strength[number] > self._bar(group, 1, False)
            if strength[number] > CERTAIN and (number in inside or enters):
                if group not in before.depths:  # a far weaker newcomer may be a trace of the first
                    loudest = max(loudest, gains.energy[best[number]])
                    if gains.energy[best[number]] < loudest / 300:
                        continue
                depths[group] = int(max(depth[number], layout.levels[best[number]]))
                admitted |= number not in inside
        selected = fit.selected[np.argsort(-np.abs(fit.optimum.z[fit.selected]))]
        return Sketch(
            tuple(neighbours[: MOST_NEIGHBOURS[self.order]]),
            depths,
            frozenset(fit.terms[place] for place in selected[: fit.moments.freedom // 2]),
            tuple(groups[number] for number in ranked[: len(depths) + FEW]),
            before.freedom,
        )

    def informed(self, sketch: Sketch, found: list[Group], likely: list[Group]) -> Sketch:
        """With the groups that other channels' equations have `found`, or made `likely`."""
        added = [group[0] for group in found if len(group) == 1]
        neighbours = list(dict.fromkeys([*sketch.neighbours, *added]))
        return Sketch(
            tuple(neighbours[: MOST_NEIGHBOURS[self.order]]),
            {group: sketch.depths.get(group, 0) for group in [(), *found[::-1]]},
            sketch.selected | {term for group in found for term in self._shell(group, 0)},
            (*sketch.promising, *likely),
            sketch.freedom,
        )

    def _held_levels(self, sketch: Sketch) -> dict[Group, int]:
        """Up to which level each block stays in the fit: one past the last that its hyperedge is
        known to need. A hyperedge brings its parts along, to the same degree."""
        held: dict[Group, int] = {}
        count, wanted = 0, {(): 0} | sketch.depths
        degrees = {g: max(self.order, max(len(g), 1) + depth + 1) for g, depth in wanted.items()}
        # The target's own terms are few, and a source that keeps step with it can mimic them.
        degrees[()] = max(degrees[()], min(len(self.rows) // ROWS_PER_OWN_DEGREE, HIGHEST_POWER))
        for degree in range(self.order, max(degrees.values()) + 1):
            for group in [group for group in degrees if degrees[group] >= degree]:
                if group and count > MOST_NUISANCE:
                    continue
                for part in (
                    p for size in range(len(group) + 1) for p in combinations(group, size)
                ):
                    for level in range(held.get(part, -1) + 1, degree - max(len(part), 1) + 1):
                        held[part] = level
                        count += len(self._shell(part, level))
        return held

    def _top_levels(
        self, sketch: Sketch, screened: list[Group], held: dict[Group, int], freedom: int
    ) -> dict[Group, int]:
        """The groups of the working set, each with the last level that the fit may draw on."""
        roomy = int(freedom >= FEWEST_ROWS)
        sizes = range(1, self.order)
        closest = sorted(sketch.neighbours[: FEW_NEIGHBOURS if len(self.rows) > OPENING_ROWS else None])
        local = [group for size in sizes for group in combinations(closest, size)]
        local += [(source,) for source in sketch.neighbours]
        groups = {(), *screened, *sketch.promising, *sketch.depths, *local, *held}
        groups |= {(source,) for group in groups for source in (*group, *self.rows.siblings)}
        tops, room = dict.fromkeys(sorted(groups), 0), roomy * MOST_SECOND_SHELLS
        pairs = [group for group in screened if len(group) == 1]
        strangers = [group for group in screened if len(group) > 1]
        first = [*sketch.promising, *strangers[:FEW], *pairs[: len(pairs) * (len(pairs) < SCREENED)]]
        for group in dict.fromkeys([*first, *local, *strangers]):
            if group not in held and (room := room - len(self._shell(group, 1))) >= 0:
                tops[group] = 1
        for source in sketch.neighbours:
            tops[source,] = max(self.order - 2, roomy)
        for group, level in held.items():
            deep = level == sketch.depths.get(group, -1) + 1 > 1
            tops[group] = level + roomy * deep
        return tops

    def _bar(self, group: Group, level: int, local: bool) -> float:
        """The z² that a term needs to be selected."""
        if local and level == 0:
            return 1.0 if len(group) < 2 else PLAUSIBLE
        if local and level == 1 and len(group) < self.order - 1:
            return PLAUSIBLE
        return self._strict[min(len(group) + level if group else 1, len(self._strict) - 1)]

    @cached_property
    def _strict(self) -> list[float]:
        """By degree, the z² that noise rarely passes in any term."""
        channels = self.rows.channels
        return [0, 2 * log(channels), *(2 * log(comb(channels + d, d)) for d in (2, 3))]

    def _kind(self, term: Term, level: int) -> int:
        lag = term[0][0] // self.rows.channels
        return 1000 * lag + self.rows.basis.kind(term, self.rows.channel, level)

    def _shell(self, group: Group, level: int) -> list[Term]:
        if (group, level) not in self._shells:
            self._shells[group, level] = self.rows.shell(group, level)
        return self._shells[group, level]



def _depths(gains: Gains, layout: Layout) -> Array:
    """(groups,) the highest level that clearly adds to those below it."""
    added, sizes = np.diff(gains.energy, prepend=0), np.diff(gains.sizes, prepend=0)
    clear = (sizes > 0) & (added > gains.variance * chdtri(np.maximum(sizes, 1), DEEPER))
    return np.maximum.reduceat(layout.levels * (clear & (gains.shares > 0)), layout.firsts[:-1])


def _agree(after: Sketch, before: Sketch) -> bool:
    freedoms = after.freedom or np.inf, before.freedom or np.inf
    alike = freedoms[0] == freedoms[1] or 0.5 < freedoms[0] / freedoms[1] < 2
    return alike and after.depths == before.depths and {*after.neighbours} == {*before.neighbours}
