"""The eight features of a node in a window's projected graph."""

import numpy as np

from bayes_this.jit import kernel
from hoi_dask.arrays import Array, at, offsets_of, stable_order
from hoi_dask.cohorts.window import WindowGraph
from hoi_dask.columns import NODE_FEATURES
from hoi_dask.prefetch import AHEAD, ahead, prefetch

DAMPING = 0.85
PAGERANK_ERROR = 2e-5


def node_features(window: WindowGraph) -> Array:
    """(the window's nodes, 8), in the order of `NODE_FEATURES`."""
    offsets, neighbors = window.neighbor_offsets, window.neighbors
    degree = np.diff(offsets).astype(float)
    divisor = np.maximum(degree, 1)
    copies = window.copies.astype(float)
    weighted = _sums(window.event_offsets, window.events, copies * (window.sizes - 1))
    features = {
        "degree": degree,
        "weighted_degree": weighted,
        "core_number": _core_numbers(offsets, neighbors),
        "pagerank": _pagerank(offsets, neighbors, degree),
        "neighbor_degree": _sums(offsets, neighbors, degree) / divisor,
        "neighbor_weighted_degree": _sums(offsets, neighbors, weighted) / divisor,
        "clustering": 2 * _triangles(offsets, neighbors) / np.maximum(degree * (degree - 1), 1),
        "occurrences": _sums(window.event_offsets, window.events, copies),
    }
    return np.stack([features[name] for name in NODE_FEATURES], axis=1)


def _sums(offsets: Array, items: Array, values: Array) -> Array:
    """For each node, the sum of `values` over the items in its list."""
    sums = np.empty(len(offsets) - 1)
    _add_up(offsets, items, values, sums)
    return sums


@kernel
def _add_up(offsets: Array, items: Array, values: Array, sums: Array) -> None:
    for node in range(len(sums)):
        total = 0.0
        for position in range(offsets[node], offsets[node + 1]):
            prefetch(values, ahead(items, position, 8 * AHEAD))
            total += values[items[position]]
        sums[node] = total


def _pagerank(offsets: Array, neighbors: Array, degree: Array) -> Array:
    """PageRank is D y, normalised, where (D - damping A) y = 1.

    On an undirected graph that system is symmetric, and conjugate gradients need a third of the
    steps of power iteration. Its inverse has no negative entry, so the largest residual bounds the
    relative error of every node.
    """
    residual = np.minimum(degree, 1)
    inverse = residual / np.maximum(degree, 1)
    solution, direction = np.zeros_like(degree), inverse.copy()
    energy = residual @ direction
    while max(residual.max(), -residual.min()) > PAGERANK_ERROR / 2:
        single = direction.astype(np.float32)  # any direction serves, and this one fits the cache
        direction = single.astype(float)
        image = degree * direction - DAMPING * _sums(offsets, neighbors, single)
        step = energy / (direction @ image)
        solution += step * direction
        residual -= step * image
        scaled = residual * inverse
        energy, previous = residual @ scaled, energy
        direction = scaled + energy / previous * direction
    ranks = solution * degree
    return np.asarray(ranks / (ranks.sum() or 1))


def _core_numbers(offsets: Array, neighbors: Array) -> Array:
    cores = np.diff(offsets).astype(np.uint32)
    order = stable_order(cores).astype(np.uint32)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    _peel(
        offsets, neighbors, cores, order, places, offsets_of(np.bincount(cores)).astype(np.uint32)
    )
    return cores


@kernel
def _peel(
    offsets: Array, neighbors: Array, degree: Array, order: Array, places: Array, firsts: Array
) -> None:
    """Batagelj and Zaversnik's algorithm: remove nodes by least `degree`, which becomes the core
    number. `order` stays sorted by it, with the nodes of degree d from `firsts[d]` on."""
    for place in range(len(order)):
        node = order[place]
        prefetch(offsets, ahead(order, place, 2 * AHEAD))
        prefetch(neighbors, offsets[ahead(order, place, AHEAD)])
        for position in range(offsets[node], offsets[node + 1]):
            other = neighbors[position]
            if degree[other] > degree[node]:
                front = firsts[degree[other]]
                swapped = order[front]
                order[places[other]], places[swapped] = swapped, places[other]
                order[front], places[other] = other, front
                firsts[degree[other]] += 1
                degree[other] -= 1


def _triangles(offsets: Array, neighbors: Array) -> Array:
    triangles = np.zeros(len(offsets) - 1, np.int64)
    marks = np.zeros(len(triangles), np.int32)
    busier = np.zeros(len(neighbors) // 2 + 1, np.uint32)
    _count_triangles(offsets, neighbors, np.zeros_like(offsets), busier, marks, triangles)
    return triangles


@kernel
def _count_triangles(
    offsets: Array, neighbors: Array, starts: Array, busier: Array, marks: Array, triangles: Array
) -> None:
    """Follow each edge only towards its busier end, so that hubs have short lists."""
    count = 0
    for node in range(len(triangles)):
        for position in range(offsets[node], offsets[node + 1]):
            busier[at(count)] = neighbors[position]
            count += neighbors[position] < node
        starts[node + 1] = count
    for node in range(len(triangles)):
        for position in range(starts[node], starts[node + 1]):
            marks[busier[position]] = node
        for position in range(starts[node], starts[node + 1]):
            prefetch(starts, ahead(busier, position, 2 * AHEAD))
            prefetch(busier, starts[ahead(busier, position, AHEAD)])
            second, found = busier[position], 0
            for onward in range(starts[second], starts[second + 1]):
                closes = marks[busier[onward]] == node
                triangles[busier[onward]] += closes
                found += closes
            triangles[second] += found
            triangles[node] += found
