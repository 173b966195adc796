"""Telling real pairs from those that triads induce (Section VI), where the data allow it.

If all triads share one coupling function, the linear coefficient of j in i's equation is
b = (the real edge) + κ·s, where s sums the coefficients of i's triads with j, and κ is one
constant. So b - κ·s is a mixture: near 0 for induced pairs, and like other edges for real ones.
"""

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.scoring import Scores

FEWEST_PAIRS = 3
MARGIN = 3.0  # of log-likelihood, over every other account of the data
MOST_REAL = 0.8
COUPLING_ERROR = 0.03  # how far κ·s may be off, as a share of itself
MOST_RATIOS = 100  # values of κ to try, of each kind


def real_pairs(items: Scores, kept: Array, undirected: bool) -> tuple[Array, Array] | None:
    """The places of the pairs that lie inside kept triads, and whether each is real. None if the
    data don't decide that."""
    if (items.orders[kept] > 3).any():
        return None
    pairs, triads = np.flatnonzero(items.orders == 2), items.take(kept & (items.orders == 3))

    def label(targets: Array, sources: Array) -> Array:
        ends = np.sort([targets, sources], axis=0) if undirected else (targets, sources)
        return np.asarray(ends[0] << 32 | ends[1])

    labels, pair = np.unique(
        label(items.targets[pairs], items.terms[pairs, 0]), return_inverse=True
    )
    sides = label(triads.targets.repeat(2), triads.terms[:, :2].ravel())
    side = np.where(np.isin(sides, labels), np.searchsorted(labels, sides), len(labels))
    count = np.bincount(pair)

    def mean(group: Array, values: Array) -> Array:
        return np.asarray(np.bincount(group, values, len(labels))[: len(labels)] / count)

    linear, linear_variance = mean(pair, items.coefficient[pairs]), mean(pair, items.sd[pairs] ** 2)
    triadic, triadic_variance = (
        mean(side, v.repeat(2)) for v in (triads.coefficient, triads.sd**2)
    )
    inside = triadic != 0
    edges = linear[~inside & (mean(pair, kept[pairs]) > 0)]
    if len(edges) < FEWEST_PAIRS < inside.sum():
        edges = _common_part(linear[inside], triadic[inside])
    if min(inside.sum(), len(edges)) < FEWEST_PAIRS:
        return None
    variances = (linear_variance / count)[inside], (triadic_variance / count)[inside]
    real = _separate(linear[inside], triadic[inside], *variances, edges)
    if real is None:
        return None
    return pairs[inside[pair]], real[(np.cumsum(inside) - 1)[pair[inside[pair]]]]


def _common_part(linear: Array, triadic: Array) -> Array:
    """Where nearly all pairs lie in triads: b - κ·s, if one line leaves it clearly away from 0."""
    design = np.column_stack([np.ones(len(linear)), triadic])
    inverse = np.linalg.inv(design.T @ design + 1e-12 * np.diag((design**2).sum(axis=0)))
    level, ratio = inverse @ design.T @ linear
    rest = linear - ratio * triadic
    return np.asarray(rest if level**2 > 25 * rest.var(ddof=2) * inverse[0, 0] else [])


def _separate(
    linear: Array, triadic: Array, linear_variance: Array, triadic_variance: Array, edges: Array
) -> Array | None:
    typical = float(edges.mean())
    spread = max(float(edges.var(ddof=1)), (0.1 * typical) ** 2)
    quantiles = np.linspace(0, 1, MOST_RATIOS)

    def leftover(shifts: list[float]) -> tuple[Array, Array]:
        """b - κ·s and its variance, for each κ that would put some pair at one of the shifts."""
        ratios = [np.quantile((linear - shift) / triadic, quantiles) for shift in shifts]
        ratio = np.concatenate(ratios)[:, None]
        slack = triadic_variance + (COUPLING_ERROR * triadic) ** 2
        return linear - ratio * triadic, linear_variance + ratio**2 * slack

    rest, variance = leftover([0, typical])
    induced, real = _density(rest, variance), _density(rest - typical, variance + spread)
    share = np.full((len(rest), 1), 0.5)
    for _ in range(50):
        either = (1 - share) * induced + share * real
        chance = share * real / either
        share = chance.mean(axis=1, keepdims=True)
    likelihood = np.log(either).sum(axis=1)
    best = likelihood.argmax()

    all_real = alike = -np.inf  # the second, if they are as alike as the other pairs are
    for level in np.linspace(0.6, 3, 13) * typical:
        rest, variance = leftover([level])
        for width in (0, 1, 4, 16):
            fit = np.log(_density(rest - level, variance + width * spread)).sum(axis=1).max()
            all_real, alike = max(all_real, fit), max(alike, fit if width <= 1 else alike)
    mixed = likelihood[share[:, 0] <= MOST_REAL]
    if alike > mixed.max(initial=-np.inf) + MARGIN:
        return np.ones(len(linear), bool)
    rivals = likelihood[((chance > 0.5) != (chance[best] > 0.5)).mean(axis=1) > 0.25]
    if share[best] > MOST_REAL or likelihood[best] < rivals.max(initial=all_real) + MARGIN:
        return None
    return np.asarray(chance[best] > 0.5)


def _density(deviation: Array, variance: Array) -> Array:
    """Student's t with 8 degrees of freedom, up to a factor."""
    return np.asarray((1 + deviation**2 / (8 * variance)) ** -4.5 / np.sqrt(variance) + 1e-300)
