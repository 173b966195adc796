"""The user's own data as the null.

A *copy* of the data has *decoys* beside the real channels: the same channels moved in time, or
taken from other runs. A decoy behaves like a real channel and drives nothing, so any hyperedge with
one is false. The real sources stay, so a triad with a decoy is tested against the real pairs. Real
scores are then marked down until the decoys' would pass only as often as they should.
"""

from dataclasses import replace
from math import comb
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.bases import Polynomials
from bayes_this.fdr.blocks import as_z
from bayes_this.fdr.scoring import Scores, score
from bayes_this.fdr.steps import Steps
from bayes_this.fdr.system import System

FEWEST_FITS, MOST_COPIES = 12, 4
MOST_ROWS = 40_000  # of a copy; and of all fits together, past which one copy is enough
FEWEST_DECOYS = 100  # with more channels than this, a quarter of them may be enough
FEWEST_TESTED, MOST_TESTED, TESTED_ROWS = 8, 100, 100_000  # channels, and their rows together
WILD = 1.5  # a tail this much too wide is no normal one, and may reach far past the decoys'
TOP = (3, 10, 30)  # how many of the decoys' highest scores are set against the normal law's


class Decoyed(NamedTuple):
    """What one channel's fit in one copy found among the groups with a decoy."""

    scores: Scores
    tests: dict[int, int]  # by order, how many such groups there are


class Null(NamedTuple):
    """The decoys' scores of one order."""

    z: Array  # the highest first
    tests: int  # how many groups could have been scored
    inflation: float  # by how much scores are divided, for the width of the decoys' tail

    def calibrated(self, z: Array) -> Array:
        """No higher than the inflation allows, nor than the share of the decoys above it."""
        above = np.searchsorted(-self.z, -np.abs(z), side="right")
        sizes = np.minimum(np.abs(z) / self.inflation, as_z(above / max(self.tests, 1)))
        return np.asarray(np.copysign(sizes, z))


def measure_nulls(fits: list[Decoyed], highest: int, in_sequence: bool) -> dict[int, Null]:
    """By order. What inflates pairs inflates the few groups of neighbours too, among which decoys
    are rare: so a higher order's inflation is at least a lower one's."""
    scores, nulls, inflation = Scores.join([fit.scores for fit in fits]), {}, 1.0
    for order in range(2, highest + 1):
        z, tests = -np.sort(-scores.z[scores.orders == order]), sum(f.tests[order] for f in fits)
        for count in filter(None, (min(count, len(z), tests // 5) for count in TOP)):
            expected = as_z((np.arange(count) + 0.5) / tests).mean()
            # On independent rows the tests are nearly exact, so only a clear excess counts.
            by_chance = 0.0 if in_sequence else 2 / (expected**2 * count**0.5)
            width = z[:count].mean() / expected - by_chance
            inflation = max(inflation, width * max(width / WILD, 1))
        nulls[order] = Null(z, tests, inflation)
    return nulls


def count_copies(channels: int, rows: int) -> int:
    """More where channels are few, so that the tail has enough scores."""
    wanted = min(FEWEST_FITS, MOST_ROWS / rows) / channels
    return int(np.clip(round(wanted), 1, MOST_COPIES))


def tested_channels(fitted: Array, rows: int, copy: int) -> Array:
    """Those that one copy fits: all, unless there are many or they are long."""
    count = max(min(MOST_TESTED, TESTED_ROWS // rows), FEWEST_TESTED, len(fitted) // 5)
    return np.asarray(np.random.default_rng([copy, 1]).permutation(fitted)[:count])


def with_decoys(system: System, copy: int) -> System:
    """One copy. It depends on its number and the data alone."""
    steps, basis, channels = system.steps, system.basis, len(system.owners)
    rng, count = np.random.default_rng(copy), min(channels, max(FEWEST_DECOYS, channels // 4))
    originals, partners = np.sort(rng.permutation(channels)[:count]), _partners(steps, rng)

    both = np.append(np.arange(channels), originals)

    def extended(lines: Array) -> Array:
        return np.vstack([lines, lines[originals][:, partners]])

    steps = replace(
        steps,
        originals=both,
        variables=extended(steps.variables),
        present=None if steps.present is None else extended(steps.present),
        changes=None if steps.changes is None else extended(steps.changes),
    )
    if isinstance(basis, Polynomials):
        basis = Polynomials(basis.shifts[both], basis.scales[both])
    owners = np.append(system.owners, ~system.owners[originals])
    return replace(system, owners=owners, steps=steps, basis=basis)


def fit_decoys(copy: System, channel: int) -> Decoyed:
    outcome = copy.search(channel, most=MOST_ROWS).run()
    scores, real = score(outcome)[0], int((copy.owners >= 0).sum())
    sources = len(copy.owners) - 1 - len(outcome.rows.barred)
    tests = {size + 1: comb(sources, size) - comb(real - 1, size) for size in (1, 2, 3)}
    return Decoyed(scores.take(scores.terms[:, 0] >= real), tests)


def _partners(steps: Steps, rng: np.random.Generator) -> Array:
    """(rows,) the row of the originals that the decoys show in each row."""
    lengths, share = np.diff(steps.bounds), rng.uniform(0.2, 0.8)
    if not steps.in_sequence:
        return rng.permutation(len(steps))
    if len(lengths) < 3 or 2 * lengths.max() > len(steps):
        return np.roll(np.arange(len(steps)), int(len(steps) * share))
    # Runs keep their own time, so what all of them do after their start counts as chance too.
    runs = np.flatnonzero(lengths)
    others = np.roll(runs, np.clip(round(len(runs) * share), 1, len(runs) - 1)).repeat(
        lengths[runs]
    )
    return np.asarray(steps.bounds[others] + steps.ages % lengths[others])
