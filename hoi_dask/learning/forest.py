"""The paper's random forest: 30 trees of depth 10, each on its own bootstrap sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_this.jit import kernel
from hoi_dask.arrays import Array, distinct
from hoi_dask.learning.tree import BINS, Tree, grow_tree

TREES = 30
ROWS_PER_BIN, LEAST_BINS = 100, 256  # every split scans the bins, so few rows get fewer


class Forest(NamedTuple):
    edges: Array
    trees: Sequence[Tree]

    def predict(self, features: Array) -> Array:
        """For `features` (rows, features)."""
        bins = to_bins(features, self.edges)
        return np.asarray(sum(tree.predict(bins) for tree in self.trees) / len(self.trees))

    @property
    def importances(self) -> Array:
        """Gini importance: each feature's share of the variance that a tree removes, averaged."""
        shares = np.sum([tree.gain / (tree.gain.sum() or 1) for tree in self.trees], axis=0)
        return np.asarray(shares / (shares.sum() or 1))


def fit_forest(features: Array, target: Array, seed: int) -> Forest:
    """A forest on `features` (rows, features) that one task holds."""
    edges = find_edges(features)
    bins, target = to_bins(features, edges), target.astype(float)
    samples = (bootstrap(len(target), seed, tree) for tree in range(TREES))
    return Forest(edges, [grow_tree(bins, target, weights) for weights in samples])


def bootstrap(rows: int, seed: int, tree: int) -> Array:
    """How often each row is in one tree's sample."""
    return np.bincount(np.random.default_rng([seed, tree]).integers(rows, size=rows), None, rows)


def find_edges(features: Array) -> Array:
    """(features, BINS - 1) upper edges of the bins, padded with infinity.

    Persistent groups are rare and lie in the features' tails, so the quantiles are finest there.
    """
    count = min(max(len(features) // ROWS_PER_BIN, LEAST_BINS), BINS)
    edges = np.full((features.shape[1], BINS - 1), np.inf)
    for own, column in zip(edges, features.T, strict=True):
        ordered = np.sort(column.astype(np.float32)).astype(float)
        values = distinct(ordered)
        after = (
            np.arange(len(values) - 1)
            if len(values) <= count
            else _spread_cuts(ordered, values, count)
        )
        own[: len(after)] = (values[after] + values[after + 1]) / 2
    return edges


def _spread_cuts(ordered: Array, values: Array, count: int) -> Array:
    """Which of the distinct `values` end a bin. Bins that ties leave unused go to other values."""
    levels = (1 - np.cos(np.linspace(0, np.pi, count + 1)[1:-1])) / 2
    by_rows = distinct(values.searchsorted(ordered[(levels * len(ordered)).astype(int)]))
    by_values = np.linspace(0, len(values) - 2, count - 1 - len(by_rows)).astype(int)
    return distinct(np.minimum(np.r_[by_rows, by_values], len(values) - 2))


def to_bins(features: Array, edges: Array) -> Array:
    bins = np.empty(features.shape, np.uint16)
    _search_edges(np.ascontiguousarray(features, np.float32), edges, bins)
    return bins


@kernel
def _search_edges(features: Array, edges: Array, bins: Array) -> None:
    for row in range(len(features)):
        for feature in range(len(edges)):
            below = 0
            for level in range(9, -1, -1):
                step = 1 << level
                below += step * (features[row, feature] > edges[feature, below + step - 1])
            bins[row, feature] = below
