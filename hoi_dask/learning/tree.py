"""One regression tree on binned features, grown from histograms."""

from typing import NamedTuple

import numpy as np

from bayes_this.jit import kernel
from hoi_dask.arrays import Array

BINS = 1024
DEPTH = 10


class Tree(NamedTuple):
    """A complete tree: node i has the children 2i and 2i + 1, and the root is node 1.

    A row goes right if its bin of `feature[i]` is above `threshold[i]`. `gain` is the squared
    error that each feature's splits removed.
    """

    feature: Array
    threshold: Array
    value: Array
    gain: Array

    def predict(self, bins: Array) -> Array:
        """For `bins` (rows, features)."""
        predicted = np.empty(len(bins))
        _descend(bins, self.feature, self.threshold, self.value, predicted)
        return predicted


def grow_tree(bins: Array, target: Array, weights: Array) -> Tree:
    """Fit `target` on `bins` (rows, features), each row counting `weights` times."""
    features = bins.shape[1]
    tree = Tree(
        np.zeros(2**DEPTH, np.uint8),
        np.full(2**DEPTH, BINS - 1, np.uint16),
        np.zeros(2 ** (DEPTH + 1)),
        np.zeros(features),
    )
    # Ties go to the first feature, so each sample tries them in an order of its own.
    order = np.random.default_rng(weights[:64].astype(int)).permutation(features)
    rows = np.flatnonzero(weights).astype(np.uint32)
    _grow(
        bins,
        np.stack([weights, weights * target], axis=1, dtype=float),
        target @ target / len(target) * 1e-9,
        order,
        rows,
        np.empty_like(rows),
        np.zeros((DEPTH + 1, features, int(bins.max()) + 1, 2)),
        np.zeros((DEPTH + 1, 3), np.int64),
        *tree,
    )
    return tree


@kernel
def _grow(
    bins: Array,
    moments: Array,
    least_gain: float,
    order: Array,
    rows: Array,
    spare: Array,
    histograms: Array,
    waiting: Array,
    feature: Array,
    threshold: Array,
    value: Array,
    gains: Array,
) -> None:
    """Depth first. `waiting` is a stack of nodes with their range of `rows`, and `histograms` holds
    their summed `moments`: the weight, and the weight times the target."""
    waiting[0, 0], waiting[0, 2], top = 1, len(rows), 0
    _add_rows(bins, moments, rows, histograms[0])
    while top >= 0:
        node, start, stop = waiting[top, 0], waiting[top, 1], waiting[top, 2]
        gain, best, cut, mean, left_mean, right_mean = _best_split(histograms[top], order)
        if gain <= least_gain:
            while node < len(feature):  # no row goes right from here on
                node *= 2
            value[node], top = mean, top - 1
            continue
        feature[node], threshold[node] = best, cut
        gains[best] += gain
        if 2 * node >= len(feature):
            value[2 * node], value[2 * node + 1], top = left_mean, right_mean, top - 1
            continue

        middle, moved = start, 0
        for position in range(start, stop):
            row = rows[position]
            rows[middle], spare[moved] = row, row
            goes_right = bins[row, best] > cut
            middle, moved = middle + 1 - goes_right, moved + goes_right
        for position in range(moved):
            rows[middle + position] = spare[position]

        # Only the smaller child is counted; the other is what is left of the parent.
        small = np.int64(moved < middle - start)
        for child in range(2):
            place = top + (child == small)
            waiting[place, 0] = 2 * node + child
            waiting[place, 1], waiting[place, 2] = (middle, stop) if child else (start, middle)
        parent, counted = histograms[top].reshape(-1), histograms[top + 1].reshape(-1)
        top += 1
        for cell in range(len(counted)):
            counted[cell] = 0
        _add_rows(bins, moments, rows[waiting[top, 1] : waiting[top, 2]], histograms[top])
        for cell in range(len(counted)):
            parent[cell] -= counted[cell]


@kernel
def _add_rows(bins: Array, moments: Array, rows: Array, histogram: Array) -> None:
    for row in rows:
        weight, total = moments[row, 0], moments[row, 1]
        for feature in range(bins.shape[1]):
            own = bins[row, feature]
            histogram[feature, own, 0] += weight
            histogram[feature, own, 1] += total


@kernel
def _best_split(histogram: Array, order: Array) -> tuple[float, int, int, float, float, float]:
    """Its gain, feature and last left bin, and the means of the node and of its two children."""
    weight = total = 0.0
    for own in range(histogram.shape[1]):
        weight, total = weight + histogram[0, own, 0], total + histogram[0, own, 1]
    mean = total / weight
    gain, best, cut, best_weight, best_total = 0.0, 0, 0, 0.0, 0.0
    for feature in order:
        left_weight = left_total = 0.0
        for own in range(histogram.shape[1]):
            left_weight += histogram[feature, own, 0]
            left_total += histogram[feature, own, 1]
            if left_weight == weight:
                break
            spread = left_weight * (weight - left_weight)
            excess = (left_total - mean * left_weight) ** 2 * weight
            if excess > gain * spread * (1 + 1e-9) and left_weight > 0:
                gain, best, cut = excess / spread, feature, own
                best_weight, best_total = left_weight, left_total
    last = cut  # cut midway through the empty bins
    while gain > 0 and histogram[best, last + 1, 0] == 0:
        last += 1
    right_mean = (total - best_total) / (weight - best_weight)
    return gain, best, (cut + last) // 2, mean, best_total / best_weight, right_mean


@kernel
def _descend(bins: Array, feature: Array, threshold: Array, value: Array, predicted: Array) -> None:
    for row in range(len(bins)):
        node = np.uint64(1)
        for _ in range(DEPTH):
            node += node + np.uint64(bins[row, feature[node]] > threshold[node])
        predicted[row] = value[node]
