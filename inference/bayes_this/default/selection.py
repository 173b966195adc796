"""From every node's scores to a list of hyperedges with a bounded false discovery rate."""

from dataclasses import dataclass
from math import comb

import numpy as np
from scipy.special import ndtr

from bayes_this.arrays import Array
from bayes_this.library import WIDTH, as_terms, keys
from bayes_this.result import Items

LOCAL_SHARE = 0.8  # of the error rate, spent on groups of neighbours


@dataclass(frozen=True)
class Tests:
    """One test for each directed item, or for each undirected hyperedge."""

    z: Array  # standard normal where there is no hyperedge
    orders: Array
    local: Array  # a group of neighbours
    of_item: Array  # (items,) the test that decides each


def groups_of(items: Items) -> Array:
    """Each item's members with its target, as a term."""
    return as_terms(np.column_stack([items.targets, items.terms[:, : WIDTH - 1]]))


def pool(items: Items, z: Array, local: Array) -> Tests:
    """Weigh the members' scores of each group by their precision. A member without a score counts
    as a zero of average precision."""
    _, first, group = np.unique(keys(groups_of(items)), return_index=True, return_inverse=True)
    orders, count = items.orders[first], np.bincount(group)
    # Units cancel in sd × the sources' spread ÷ the target's, which the caller has applied.
    weights = 1 / items.sd
    spread = np.sqrt(np.bincount(group, weights**2) * orders / count)
    return Tests(
        np.bincount(group, weights * z) / spread, orders, np.bincount(group, local) > 0, group
    )


def adjusted_p_values(tests: Tests, nodes: int, undirected: bool) -> Array:
    """For each test, the lowest false discovery rate at which it passes. Each order has its own
    rate, and groups of neighbours and groups of strangers each have a share of it."""
    p_values, adjusted = 2 * ndtr(-np.abs(tests.z)), np.ones(len(tests.z))
    for order in np.unique(tests.orders).tolist():
        possible = comb(nodes, order) * (1 if undirected else order)
        own = tests.orders == order
        local = own & tests.local & (order > 2)
        share = LOCAL_SHARE if local.any() else 0
        adjusted[local] = _benjamini_hochberg(p_values[local], local.sum()) / LOCAL_SHARE
        rest = own & ~local
        adjusted[rest] = _benjamini_hochberg(p_values[rest], possible - local.sum()) / (1 - share)
    return np.minimum(adjusted, 1)


def _benjamini_hochberg(p_values: Array, tests: int) -> Array:
    """Adjusted p-values; the `tests` that are not listed have p = 1."""
    ranked = np.argsort(p_values)
    scaled = p_values[ranked] * float(tests) / np.arange(1, len(ranked) + 1)
    adjusted = np.empty(len(ranked))
    adjusted[ranked] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted
