"""From every node's scores to a list of hyperedges with a bounded false discovery rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np
from scipy.special import ndtr

from bayes_this.arrays import Array
from bayes_this.default.scoring import ScoredFit
from bayes_this.library import WIDTH, as_terms, keys
from bayes_this.result import Items
from bayes_this.settings import Settings

LOCAL_SHARE = 0.8  # of the error rate, spent on groups of neighbours


@dataclass(frozen=True)
class Selection:
    items: Items
    z: Array  # (items,) pooled over the members, if undirected
    adjusted: Array  # (items,) the lowest false discovery rate at which each is kept
    complete: Array  # (items,) scored in the equation of every node that it acts on


def select(fits: Sequence[ScoredFit], spread: Array, settings: Settings) -> Selection:
    """Test each directed item, or each undirected hyperedge. spread: (nodes,) the states' sd."""
    items = Items.join([fit.items for fit in fits])
    z, local = np.concatenate([fit.z for fit in fits]), np.concatenate([fit.local for fit in fits])
    if not settings.undirected:
        adjusted = _adjusted(z, items.orders, local, len(fits), directed=True)
        return Selection(items, z, adjusted, np.ones(len(z), bool))

    # Members weigh by their precision, free of units. One with no score counts as an average 0.
    _, first, group = np.unique(keys(groups_of(items)), return_index=True, return_inverse=True)
    orders = items.orders[first]
    weights = spread[items.targets] / (items.sd * np.append(spread, 1)[items.terms].prod(axis=1))
    norms = np.sqrt(np.bincount(group, weights**2) * orders / np.bincount(group))
    z, local = np.bincount(group, weights * z) / norms, np.bincount(group, local) > 0
    adjusted = _adjusted(z, orders, local, len(fits), directed=False)
    return Selection(items, z[group], adjusted[group], (np.bincount(group) == orders)[group])


def groups_of(items: Items) -> Array:
    """Each item's target and sources together, as a term."""
    return as_terms(np.column_stack([items.targets, items.terms[:, : WIDTH - 1]]))


def terms_in(groups: Array, node: int) -> Array:
    """The terms that stand for the groups in the equation of one member."""
    own = groups[(groups == node).any(axis=1)]
    return as_terms(np.where(own == node, -1, own))


def _adjusted(z: Array, orders: Array, local: Array, nodes: int, *, directed: bool) -> Array:
    """Each order has its own rate, of which groups of neighbours and of strangers have a share."""
    p_values, adjusted = 2 * ndtr(-np.abs(z)), np.ones(len(z))
    for order in np.unique(orders).tolist():
        likely = (orders == order) & local & (order > 2)
        rest, count = (orders == order) & ~likely, int(likely.sum())
        adjusted[likely] = _benjamini_hochberg(p_values[likely], count) / LOCAL_SHARE
        strangers = comb(nodes, order) * (order if directed else 1) - count
        share = 1 - LOCAL_SHARE if count else 1
        adjusted[rest] = _benjamini_hochberg(p_values[rest], strangers) / share
    return np.minimum(adjusted, 1)


def _benjamini_hochberg(p_values: Array, tests: int) -> Array:
    """Adjusted p-values; the `tests` that are not listed have p = 1."""
    ranked = np.argsort(p_values)
    scaled = p_values[ranked] * float(tests) / np.arange(1, len(ranked) + 1)
    adjusted = np.empty(len(ranked))
    adjusted[ranked] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted
