"""Which terms one fit may use, which it holds as nuisance, and what the others must show."""

from dataclasses import dataclass, field
from itertools import combinations
from math import comb, log
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.bases import CONSTANT, HIGHEST_POWER, Group, Term
from bayes_this.fdr.blocks import Layout
from bayes_this.fdr.rows import Rows
from bayes_this.fdr.screen import SCREENED

PLAUSIBLE = 4.0  # the z² that a group of neighbours needs to enter the fit
MOST_NUISANCE = 300  # terms
MOST_SECOND_SHELLS = 90  # terms, in the blocks of groups that are not in the fit
FEW = 6  # strangers, of those that look best, come first for a second shell
FEW_NEIGHBOURS, LONG = 12, 2_500  # past so many rows, screening finds the weaker ones' groups
ROOMY = 100  # the rows that it takes to look past the shells that are held
ROWS_PER_OWN_DEGREE = 250


@dataclass(frozen=True)
class Sketch:
    """What one fit hands to the next."""

    neighbours: tuple[int, ...] = ()  # the most certain first
    depths: dict[Group, int] = field(default_factory=dict)  # each hyperedge's last clear level
    selected: frozenset[Term] = frozenset()
    promising: tuple[Group, ...] = ()
    freedom: int | None = None  # how many independent rows the data are worth, if not all


class WorkingSet(NamedTuple):
    groups: list[Group]  # the empty one first
    layout: Layout
    terms: list[Term]  # the constant first
    kinds: Array  # (terms,) of each nuisance term, and -1 for the others
    bars: Array  # (terms,) the z² that each of the others needs to be selected


class Planner:
    """Lays out the working sets of one channel."""

    def __init__(self, rows: Rows, order: int) -> None:
        self.rows, self.order = rows, order
        self._shells: dict[tuple[Group, int], list[Term]] = {}
        # By degree, the z² that noise rarely passes in any term.
        counts = [1, rows.channels, comb(rows.channels + 2, 2), comb(rows.channels + 3, 3)]
        self._strict = [2 * log(count) for count in counts]

    def plan(self, sketch: Sketch, screened: list[Group], rows: int) -> WorkingSet:
        held, local = self._held_levels(sketch, rows), {*sketch.neighbours}
        tops = self._top_levels(sketch, screened, held, rows)
        terms, kinds, bars, shells = [CONSTANT], [-1], [np.inf], []
        for number, (group, top) in enumerate(tops.items()):
            for level in range(top + 1):
                shell = self.shell(group, level)
                shells.append((len(terms), number, level))
                terms += shell
                bars += [self._bar(group, level, local.issuperset(group))] * len(shell)
                # A lone first term is selected. Several, as a sine and its cosine, stay together.
                together = level or not group or (len(shell) > 1 and group in sketch.depths)
                if together and level <= held.get(group, -1):
                    kinds += [self._kind(term, level) for term in shell]
                else:
                    kinds += [-1] * len(shell)
        starts, numbers, levels = np.array(shells).T
        layout = Layout(np.append(starts, len(terms)), numbers, levels)
        return WorkingSet(list(tops), layout, terms, np.array(kinds), np.array(bars))

    def shell(self, group: Group, level: int) -> list[Term]:
        if (group, level) not in self._shells:
            self._shells[group, level] = self.rows.shell(group, level)
        return self._shells[group, level]

    def strict(self, degree: int) -> float:
        return self._strict[min(degree, len(self._strict) - 1)]

    def _held_levels(self, sketch: Sketch, rows: int) -> dict[Group, int]:
        """Up to which level each block stays in the fit: one past the last that its hyperedge is
        known to need. A hyperedge brings its parts along, to the same degree."""
        wanted = {(): 0} | sketch.depths
        degrees = {
            group: max(self.order, _first_degree(group) + depth + 1)
            for group, depth in wanted.items()
        }
        # The target's own terms are few, and a source that keeps step with it can mimic them.
        degrees[()] = max(degrees[()], min(rows // ROWS_PER_OWN_DEGREE, HIGHEST_POWER))
        held: dict[Group, int] = {}
        count = 0
        for degree in range(self.order, max(degrees.values()) + 1):
            for group, highest in degrees.items():
                if highest < degree or (group and count > MOST_NUISANCE):
                    continue
                for part in _parts(group):
                    for level in range(held.get(part, -1) + 1, degree - _first_degree(part) + 1):
                        held[part] = level
                        count += len(self.shell(part, level))
        return held

    def _top_levels(
        self, sketch: Sketch, screened: list[Group], held: dict[Group, int], rows: int
    ) -> dict[Group, int]:
        """The groups of the working set, each with the last level that the fit may draw on."""
        roomy = int((sketch.freedom or rows - 1) >= ROOMY)
        closest = sorted(sketch.neighbours[: FEW_NEIGHBOURS if rows > LONG else None])
        local = [group for size in range(1, self.order) for group in combinations(closest, size)]
        local += [(source,) for source in sketch.neighbours]
        groups = {(), *sketch.promising, *sketch.depths, *local, *held}
        groups |= {(source,) for group in groups for source in (*group, *self.rows.siblings)}
        tops = dict.fromkeys(sorted({*groups, *screened}), 0)

        pairs = [group for group in screened if len(group) == 1]
        strangers = [group for group in screened if len(group) > 1]
        first = [*sketch.promising, *strangers[:FEW], *(pairs if len(pairs) < SCREENED else [])]
        room = roomy * MOST_SECOND_SHELLS
        for group in dict.fromkeys([*first, *local, *strangers]):
            if group not in held and (room := room - len(self.shell(group, 1))) >= 0:
                tops[group] = 1
        for source in sketch.neighbours:
            tops[source,] = max(self.order - 2, roomy)
        for group, level in held.items():
            # An odd or even function skips every other level, so a growing block looks two ahead.
            growing = level == sketch.depths.get(group, -1) + 1 > 1
            tops[group] = level + roomy * growing
        return tops

    def _bar(self, group: Group, level: int, local: bool) -> float:
        if local and level == 0:
            return 1.0 if len(group) < 2 else PLAUSIBLE
        if local and level == 1 and len(group) < self.order - 1:
            return PLAUSIBLE
        return self.strict(len(group) + level if group else 1)

    def _kind(self, term: Term, level: int) -> int:
        lag = term[0][0] // self.rows.channels
        return 1000 * lag + self.rows.basis.kind(term, self.rows.channel, level)


def _first_degree(group: Group) -> int:
    return max(len(group), 1)


def _parts(group: Group) -> list[Group]:
    return [part for size in range(len(group) + 1) for part in combinations(group, size)]
