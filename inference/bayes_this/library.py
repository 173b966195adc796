"""The monomials of the Taylor expansion (Eq. 3), and the hyperedges that they stand for.

A *term* is a row of variable numbers in descending order, padded with -1: x₂·x₅ is (5, 2, -1, -1).
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from numpy.typing import ArrayLike

from bayes_this.arrays import Array, as_matrix
from bayes_this.errors import InputError
from bayes_this.jit import kernel

ORDERS = (2, 3, 4)
WIDTH = 4  # the highest degree: one more than the largest hyperedge needs
MOST_BYTES = 2**32


@dataclass(frozen=True)
class Library:
    """Every monomial in `nodes` variables that hyperedges of up to `order` members need.

    Column 0 is the constant, then come the linear terms, and so on by degree.
    """

    nodes: int
    order: int = 3

    def __post_init__(self) -> None:
        if self.order not in ORDERS:
            raise InputError(f"The order is {self.order}. It must be 2, 3 or 4.")

    def __len__(self) -> int:
        return count_terms(self.nodes, self.order - 1)

    @property
    def terms(self) -> Array:
        """(terms, 4)."""
        return all_terms(self.nodes, self.order - 1)

    @cached_property
    def orders(self) -> Array:
        """(terms, nodes): the order of the hyperedge that a term means in a node's equation."""
        return hyperedge_orders(self.terms[:, None], np.arange(self.nodes)[:, None])

    def index(self, terms: Array) -> Array:
        """The columns of `terms`."""
        return np.searchsorted(keys(self.terms), keys(terms))

    def evaluate(self, states: ArrayLike, center: ArrayLike = 0.0) -> Array:
        """Θ, (samples, terms), about `center`."""
        points = as_matrix(states, "states")
        if points.shape[1] != self.nodes:
            raise InputError(f"The states have {points.shape[1]} columns, not {self.nodes}.")
        require_memory(len(points), len(self))
        return evaluate((points - np.asarray(center)).T, self.terms).T


def require_memory(samples: int, terms: int) -> None:
    """Refuse a library that is too large to hold, with its Gram matrix."""
    needed = 8 * terms * (samples + terms)
    if needed > MOST_BYTES:
        raise InputError(
            f"A library of {terms:,} terms at {samples:,} samples needs {needed / 2**30:,.1f} GiB, "
            f"and the limit is {MOST_BYTES // 2**30}. Use the method 'fdr', which never forms "
            "it, or fewer channels, fewer samples or a lower order."
        )


def evaluate(variables: Array, terms: Array, rows: slice = slice(None)) -> Array:
    """(terms, samples), from some `rows` of `variables`, of shape (nodes, samples)."""
    first, last, _ = rows.indices(variables.shape[1])
    values = np.empty((len(terms), last - first))
    _multiply(np.ascontiguousarray(variables), terms.astype(np.int64), first, values)
    return values


@kernel
def _multiply(variables: Array, terms: Array, first: int, values: Array) -> None:
    for term in range(len(terms)):
        product = values[term]
        for row in range(len(product)):
            product[row] = 1.0
        for place in range(WIDTH):
            if terms[term, place] >= 0:
                factor = variables[terms[term, place], first:]
                for row in range(len(product)):
                    product[row] *= factor[row]


def as_terms(factors: Array) -> Array:
    """Terms from rows of variable numbers in any order."""
    terms = np.full((len(factors), WIDTH), -1)
    terms[:, : factors.shape[1]] = -np.sort(-factors, axis=1)
    return terms


def monomials(variables: Array, degree: int) -> Array:
    """Every term of one degree in the given variables."""
    places = _places(len(variables), degree)
    return as_terms(variables[places])


def degrees(terms: Array) -> Array:
    return np.asarray((terms >= 0).sum(axis=-1))


def keys(terms: Array) -> Array:
    """One integer for each term, which sorts by degree first."""
    return np.asarray((terms + 1) @ (1 << 15 * np.arange(WIDTH)))


def distinct(*groups: Array) -> Array:
    """The terms of all groups, once each and in the library's order."""
    terms = np.concatenate(groups)
    return terms[np.unique(keys(terms), return_index=True)[1]]


def among(terms: Array, others: Array) -> Array:
    """Whether each of `terms` is one of `others`."""
    wanted, known = keys(terms), np.append(np.sort(keys(others)), -1)
    return np.asarray(known[np.searchsorted(known[:-1], wanted)] == wanted)


def within(targets: Array, terms: Array, listed: Array) -> Array:
    """Which effects, sources → target, are part of a larger one among the `listed`, a mask."""
    larger, places = terms[listed], np.arange(WIDTH)
    masks = [mask for place in range(WIDTH - 1) for mask in (places == place, places != place)]
    parts = as_terms(np.concatenate([np.where(mask, larger, -1) for mask in masks]))
    smaller = degrees(parts) < np.tile(degrees(larger), len(masks))
    parts[:, -1] = np.tile(targets[listed], len(masks))
    return np.isin(keys(np.column_stack([terms[:, :-1], targets])), keys(parts[smaller]))


def hyperedge_orders(terms: Array, target: int | Array) -> Array:
    """The order of the hyperedge that each term means in the equation of `target`. It is 0 for
    the constant, for powers, and for terms that hold the target itself."""
    repeats = ((terms[..., 1:] == terms[..., :-1]) & (terms[..., 1:] >= 0)).any(axis=-1)
    degree = degrees(terms)
    return np.where(repeats | (terms == target).any(axis=-1) | (degree == 0), 0, degree + 1)


@lru_cache(128)
def _places(count: int, degree: int) -> Array:
    rows = list(combinations_with_replacement(range(count), degree))
    return np.array(rows, np.int64).reshape(len(rows), degree)


def count_terms(nodes: int, highest: int) -> int:
    return comb(nodes + highest, nodes)


@lru_cache(16)
def all_terms(nodes: int, highest: int) -> Array:
    """Every term up to the `highest` degree, in the library's order."""
    terms = distinct(*(monomials(np.arange(nodes), degree) for degree in range(highest + 1)))
    terms.flags.writeable = False
    return terms
