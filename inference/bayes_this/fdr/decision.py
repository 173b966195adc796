"""What to list: the scores, marked down by the null copies and by the floors, order by order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.blocks import as_z
from bayes_this.fdr.doubts import Floors, discounted, find_floors
from bayes_this.fdr.induced import real_pairs
from bayes_this.fdr.null import Null
from bayes_this.fdr.scoring import Scores
from bayes_this.fdr.selection import Family, allowing_for, between_nodes
from bayes_this.fdr.symptoms import Symptoms
from bayes_this.fdr.system import System
from bayes_this.fdr.verdict import Tally, judge
from bayes_this.library import within
from bayes_this.network import Network
from bayes_this.result import Verdict

FIRST_ENTRY = 25  # nothing is listed unless some effect reaches the rate over this
LEAST_SEPARATION = 0.0003  # the share of a typical likely group's column that must be its own
FEW_ROWS = 60  # the share must also pass the square of this over the rows
EXACT = 20  # unless it is this many times what the fits leave unexplained


class Decision(NamedTuple):
    """Arrays have a row for each of the family's effects."""

    kept: Array
    withheld: Array  # they stand out from chance, but are not listed
    maybe_induced: Array
    score: Array
    q: Array
    verdicts: dict[int, Verdict]
    notes: list[str]


@dataclass(frozen=True)
class Evidence:
    system: System
    family: Family  # its scores are marked down by the null copies
    trials: Array  # (effects,) among how many groups of channels each is the best
    floors: Floors  # in the equation of each effect
    symptoms: Sequence[Symptoms]

    @classmethod
    def of(
        cls,
        parts: list[Scores],
        symptoms: Sequence[Symptoms],
        nulls: Mapping[int, Null],
        system: System,
        network: Network,
    ) -> "Evidence":
        scores = Scores.join(parts)
        for order, null in nulls.items():
            own = scores.orders == order
            scores.z[own] = null.calibrated(scores.z[own])
            scores.first_z[own] = null.calibrated(scores.first_z[own])
        floors = find_floors(scores, symptoms, system)
        scores, best, trials = between_nodes(scores, network)
        spread = np.bincount(network.owners, system.steps.variables.std(axis=1))
        family = Family(network, scores, system.settings.undirected, spread)
        return cls(system, family, trials, floors.take(best), symptoms)

    @cached_property
    def p_values(self) -> Array:
        """Of standing above the noise and all floors."""
        return self._p_values(np.sum(self.floors, axis=0))

    def q_values(self, p_values: Array) -> Array:
        orders = self.family.scores.orders
        by_order = [self.family.q_values(p_values, orders == order) for order in np.unique(orders)]
        return np.asarray(np.min(by_order, axis=0))

    def decide(self) -> Decision:
        settings, scores = self.system.settings, self.family.scores
        orders, floor = scores.orders, np.sum(self.floors, axis=0)
        clear = _gated(self.q_values(self._p_values(np.zeros(len(floor))))) <= settings.fdr
        confounded = [order for order in np.unique(orders).tolist() if self._too_alike(order)]
        too_alike = np.isin(orders, confounded)
        q = _gated(np.where(too_alike, 1, self.q_values(self.p_values)))
        # An effect at the very margin may miss the list by a floor that is no real doubt.
        marked_down = discounted(scores.z, scores.strength, floor) < 0.9 * scores.z
        doubted = clear & (q > settings.fdr) & (marked_down | too_alike)
        kept, inside, notes = self._without_induced(q)
        verdicts = {}
        for order in range(2, settings.order + 1):
            own = orders == order
            tally = Tally(
                order,
                listed=int((own & kept).sum()),
                doubted=int((own & doubted).sum()),
                cause="synchrony" if order in confounded else self._cause(own & doubted),
                within=int((own & inside & ~kept).sum()),
                marked=int((own & inside & kept).sum()),
            )
            smaller = int(orders[clear & (orders < order)].max(initial=0))
            verdicts[order] = judge(tally, settings.fdr, smaller, self._is_linear())
        withheld = (doubted | inside) & ~kept
        return Decision(kept, withheld, inside, self._ranking(), q, verdicts, notes)

    def _ranking(self) -> Array:
        """Without the floors that mark down whole equations, which say nothing of their order."""
        scores, floor = self.family.scores, self.floors.step + self.floors.path
        if self.system.settings.undirected:
            return as_z(self._p_values(floor))
        return allowing_for(discounted(scores.z, scores.strength, floor), self.trials)

    def _is_linear(self) -> bool:
        form = self.system.steps.form
        return not (form.harmonics or form.abundances or any(own.curved for own in self.symptoms))

    def _p_values(self, floor: Array) -> Array:
        scores = self.family.scores
        z, first_z = (discounted(own, scores.strength, floor) for own in (scores.z, scores.first_z))
        return self.family.p_values(allowing_for(z, self.trials), first_z)

    def _too_alike(self, order: int) -> bool:
        shares = [own.separation[order] for own in self.symptoms if order in own.separation]
        misfit = EXACT * np.median([own.unexplained for own in self.symptoms])
        few = (FEW_ROWS / len(self.system.steps)) ** 2
        least = max(LEAST_SEPARATION, min(few, misfit, 0.1))
        return bool(shares and np.median(shares) < least)

    def _cause(self, doubted: Array) -> str | None:
        """The floor that is highest for most of the doubted effects."""
        if not doubted.any():
            return None
        highest = np.argmax([floor[doubted] for floor in self.floors], axis=0)
        return Floors._fields[np.bincount(highest).argmax()]

    def _without_induced(self, q: Array) -> tuple[Array, Array, list[str]]:
        """What is listed, which effects may be mere traces of a listed larger one, and a note.

        Without those sure ones, the rest of their order must meet the rate by itself: `q` is raised
        to that.
        """
        settings, scores = self.system.settings, self.family.scores
        kept, inside = q <= settings.fdr, np.zeros(len(q), bool)
        notes: list[str] = []
        if self.system.steps.form.harmonics:  # harmonics of different groups are orthogonal
            return kept, inside, notes
        wanted = settings.undirected if settings.remove_induced is None else settings.remove_induced
        for order in range(settings.order - 1, 1, -1):
            own = scores.orders == order
            covered = own & within(scores.targets, scores.terms, kept & (scores.orders > order))
            inside |= covered & kept
            if settings.remove_induced is False or not covered.any():
                continue
            rest = own & ~covered
            decided = (
                real_pairs(scores, kept, settings.undirected) if wanted and order == 2 else None
            )
            q[rest] = np.maximum(q, self.family.q_values(self.p_values, rest))[rest]
            kept[own] = (rest & (q <= settings.fdr))[own]
            if decided is not None:
                places, real = decided
                removed = (inside[places] & ~real).sum() // (2 if settings.undirected else 1)
                kept[places], inside[places] = real & inside[places], False
                q[places[~real]] = 1
                notes.append(f"Pairs removed because triads induce them: {removed}.")
            elif wanted and order == 2:
                notes.append("The data can't tell real pairs from those that groups induce.")
        return kept, inside, notes


def _gated(q: Array) -> Array:
    """Every order is a chance of a first false entry, and misfit hides in the tail that decoys
    barely sample. So the best effect must be clearer than the rate asks."""
    return np.maximum(q, min(FIRST_ENTRY * q.min(), 1))
