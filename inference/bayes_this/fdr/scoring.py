"""From one channel's fit to a score for each candidate hyperedge."""

from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.evidence import INDEPENDENT
from bayes_this.fdr.bases import Group, Polynomials
from bayes_this.fdr.blocks import as_z, best_shells
from bayes_this.fdr.jackknife import Jackknife, jackknife
from bayes_this.fdr.rows import Rows
from bayes_this.fdr.search import Outcome
from bayes_this.library import WIDTH

FEWEST_CROSSINGS = 10
SPREAD = 3.0  # a Gaussian column spreads over a third of its rows, in effect
WORTH_CHECKING = 0.3  # the p-value below which the jackknife gets its say


class Scores(NamedTuple):
    """A row for each scored group in some channel's equation."""

    targets: Array
    terms: Array  # (groups, 4) the sources, as the library spells their product
    coefficient: Array
    sd: Array
    z: Array  # of its best level; like the size of a standard normal if there is no hyperedge
    first_z: Array  # signed, of its first term alone, where that is its whole first shell; else 0
    level: Array  # the best one
    strength: Array  # the share of the target's energy that nothing but its block explains
    move: Array  # how far its block moves the target in one step, in the target's sd
    sparsity: Array  # the share of its first column that the other blocks lack
    local: Array  # all its sources are neighbours

    @property
    def orders(self) -> Array:
        return np.asarray((self.terms >= 0).sum(axis=1) + 1)

    def take(self, which: Array) -> "Scores":
        return Scores(*(field[which] for field in self))

    @classmethod
    def join(cls, parts: "list[Scores]") -> "Scores":
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def score(outcome: Outcome) -> tuple[Scores, Jackknife]:
    """A block's score is the weaker of an F-test's and the jackknife's."""
    rows, sketch, groups, layout, fit, gains = outcome
    total, first = fit.moments.energy[0] + 1e-300, layout.firsts[:-1]
    unexplained = fit.optimum.variance * fit.moments.freedom / total
    # States that noise pushes around like a random walk cross their range only a few times, and
    # regressions on them have heavy tails.
    crossings = FEWEST_CROSSINGS + len(rows) * rows.steps.stride if rows.steps.stride else np.inf
    freedom = np.minimum(gains.freedom, crossings / (unexplained + 1e-9))
    tails = gains.tails(gains.energy, freedom)

    higher = np.where(layout.levels > 0, gains.p_values(tails), np.inf)
    shells = np.union1d(first, best_shells(higher, layout))
    shells = shells[(layout.groups[shells] > 0) & (tails[shells] < WORTH_CHECKING)]
    left_out = jackknife(rows, fit, _contrasts(outcome, shells))
    # How much more each block's fitted function varies with the noise than the F-test assumes.
    excess = np.ones(len(tails))
    excess[shells] = left_out.variances / (gains.energy * gains.variance)[shells] + 1e-300
    # A function that lives in a few blocks has only those to judge its variance by.
    freedom = np.minimum(gains.freedom, np.inf if rows.blocks is None else len(rows.blocks) - 2)
    freedom[shells] = np.minimum(freedom[shells], SPREAD * left_out.spread)
    freedom = np.maximum(freedom, 1)
    tails = np.maximum(tails, gains.tails(gains.energy / excess, freedom))
    unchecked = np.ones(len(tails), bool)
    unchecked[shells] = False
    tails[unchecked] = np.maximum(tails[unchecked], WORTH_CHECKING * (layout.levels[unchecked] > 0))
    p_values = gains.p_values(tails)
    best = best_shells(p_values, layout)

    noise = np.sqrt(gains.variance * np.maximum(excess, 1))
    if isinstance(rows.basis, Polynomials):
        units = [rows.basis.slope(group) for group in groups] / fit.moments.norms[
            layout.bounds[first]
        ]
        coefficient = _first_coefficients(outcome) * units
        sd = noise[first] / np.sqrt(np.maximum(gains.sparsity, INDEPENDENT)) * units
        first_z = np.sign(gains.coefficients[first, 0]) * as_z(tails[first])
    else:
        coefficient = _amplitudes(outcome, best)
        sd = coefficient * noise[best] / np.sqrt(gains.energy[best] + 1e-300)
        first_z = np.zeros(len(groups))
    # Harmonics of a triad leave no trace in its pairs, so neighbours' groups are no likelier.
    neighbours = set() if rows.steps.form.harmonics else {*sketch.neighbours}
    scores = Scores(
        np.full(len(groups), rows.channel),
        as_rows(groups),
        coefficient,
        sd,
        as_z(p_values[best]),
        first_z,
        layout.levels[best],
        np.maximum(gains.energy - gains.variance * (gains.sizes - 1), 0)[best] / total,
        _amplitudes(outcome, best) * rows.steps.move_of(rows.channel),
        np.maximum(gains.sparsity, INDEPENDENT),
        np.array([neighbours.issuperset(group) for group in groups]),
    )
    return scores.take(np.arange(1, len(groups))), left_out


def score_strangers(outcome: Outcome, residual: Array) -> Scores:
    """The pairs that the screening passed over, by their first shell's product with the residual.
    That can only understate them, and it ranks them."""
    rows, known = outcome.rows, {group[0] for group in outcome.groups if len(group) == 1}
    sources = np.setdiff1d(np.arange(rows.channels), [rows.channel, *known])
    products, energies = _linear_products(rows, sources, residual)
    variance, count = outcome.fit.optimum.variance, len(sources)
    z = products / np.sqrt(energies * variance)
    terms = np.full((count, WIDTH), -1)
    terms[:, 0] = sources
    return Scores(
        np.full(count, rows.channel),
        terms,
        products / energies,
        np.sqrt(variance / energies),
        np.minimum(np.abs(z), 2.0),  # no jackknife has checked them
        np.zeros(count),
        np.zeros(count, int),
        products**2 / energies / (outcome.fit.moments.energy[0] + 1e-300),
        np.zeros(count),
        np.ones(count),
        np.zeros(count, bool),
    )


def as_rows(groups: list[Group]) -> Array:
    return np.array([(*group[::-1], *[-1] * (WIDTH - len(group))) for group in groups], np.int64)


def _linear_products(rows: Rows, sources: Array, residual: Array) -> tuple[Array, Array]:
    if not len(sources):
        return np.zeros(0), np.ones(0)
    products, energies = np.zeros(len(sources)), np.full(len(sources), 1e-300)
    for chunk in rows.chunks():
        values = rows.steps.variables[sources].take(rows.index[chunk], axis=1)
        if rows.steps.form.harmonics:
            values = np.sin(values - rows.values(np.array([rows.channel]), chunk))
        values -= values.mean(axis=1, keepdims=True)
        values = rows.whiten(values, chunk)
        products += values @ residual[chunk]
        energies += np.einsum("ij,ij->i", values, values)
    return products, energies


def _contrasts(outcome: Outcome, shells: Array) -> Array:
    """(shells, terms): each block's fitted function, less its regression on the other blocks."""
    _, _, _, layout, fit, gains = outcome
    active, inverse, firsts = fit.optimum.active, fit.optimum.inverse, layout.firsts
    starts = layout.bounds[firsts[layout.groups[shells]]]
    stops = layout.bounds[firsts[layout.groups[shells] + 1]]
    contrasts = np.zeros((len(shells), len(fit.terms)))
    for contrast, shell, start, stop in zip(contrasts, shells, starts, stops, strict=True):
        contrast[start:stop] = gains.coefficients[shell, : stop - start]
    regressions = contrasts @ fit.moments.gram[:, active] @ inverse
    for regression, start, stop in zip(regressions, starts, stops, strict=True):
        if len(own := np.flatnonzero((active >= start) & (active < stop))):
            regression -= np.linalg.solve(inverse[own][:, own], regression[own]) @ inverse[own]
    contrasts[:, active] -= regressions
    return contrasts


def _first_coefficients(outcome: Outcome) -> Array:
    """(groups,) of each first term, unshrunk. One in the fit is given its higher shells too."""
    layout, optimum = outcome.layout, outcome.fit.optimum
    firsts, fitted = layout.firsts[:-1], np.full(len(outcome.fit.terms), np.nan)
    kept = np.maximum(1 - optimum.ridge * optimum.inverse.diagonal(), INDEPENDENT)
    fitted[optimum.active] = optimum.mean / kept
    own = fitted[layout.bounds[firsts]]
    return np.where(np.isnan(own), outcome.gains.coefficients[firsts, 0], own)


def _amplitudes(outcome: Outcome, best: Array) -> Array:
    """(groups,) the root of the summed squares of each block's coefficients."""
    layout, norms = outcome.layout, outcome.fit.moments.norms
    starts, coefficients = layout.bounds[layout.firsts[:-1]], outcome.gains.coefficients[best]
    places = np.minimum(starts[:, None] + np.arange(coefficients.shape[1]), len(norms) - 1)
    return np.asarray(np.linalg.norm(coefficients / norms[places], axis=1))
