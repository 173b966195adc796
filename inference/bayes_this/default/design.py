"""Moments of any set of terms, without ever holding the whole library."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.blas import ssyrk

from bayes_this.arrays import Array
from bayes_this.default.rows import Rows
from bayes_this.library import all_terms, as_terms, count_terms, degrees, keys
from bayes_this.regression import Moments
from bayes_this.settings import Settings

MOST_TERMS = 2_600  # the largest library whose Gram matrix is formed, beyond the linear terms
FEW_TERMS = 500  # the same for nuisance terms, and for a matrix that serves one node only
MOST_WORK = 3e11  # rows × terms²


@dataclass(frozen=True)
class Design:
    """Rows, and the moments of all terms up to the highest degree that is affordable."""

    rows: Rows
    terms: Array
    moments: Moments

    @classmethod
    def of(cls, rows: Rows, settings: Settings) -> "Design":
        nodes, degree = len(rows.variables), 1
        while degree < settings.order:
            size = count_terms(nodes, degree + 1)
            optional = settings.diffusive or degree + 1 == settings.order
            if size > (FEW_TERMS if optional else MOST_TERMS) or len(rows) * size**2 > MOST_WORK:
                break
            degree += 1
        terms = all_terms(nodes, degree)
        return cls(rows, terms, _measure(rows, terms, slice(None)))

    @property
    def degree(self) -> int:
        return int(degrees(self.terms[-1]))

    def moments_of(self, terms: Array, node: int) -> Moments:
        """For one target. `terms` are in the library's order and start with the constant."""
        if degrees(terms[-1]) > self.degree:
            return _measure(self.rows, terms, slice(node, node + 1))
        return self.moments.take(np.searchsorted(self._keys, keys(terms)), slice(node, node + 1))

    def residual(self, terms: Array, coefficients: Array, node: int) -> Array:
        fitted = [coefficients @ self.rows.columns(terms, chunk) for chunk in self.rows.chunks()]
        return np.asarray(self.rows.targets[node] - np.concatenate(fitted))

    def screen(self, residual: Array, factors: Array, count: int) -> Array:
        """The linear terms, and the terms xⱼ·xₖ·factor, that correlate most with a residual.
        A factor is a variable's number, or -1 for none. All products at once are Xᵀdiag(r)X."""
        standard, weights = self._standard, self.rows.unwhitened(residual)
        weights = (weights / (np.abs(weights).max() + 1e-300)).astype(np.float32)
        found = [as_terms(strongest(weights @ standard, count // 4)[:, None])]
        for factor in factors.tolist():
            own = weights if factor < 0 else weights * standard[:, factor]
            products = np.zeros((standard.shape[1],) * 2, np.float32, order="F")
            for sign in (1, -1):
                side = np.flatnonzero(sign * own > 0)
                scaled = standard[side]
                scaled *= np.sqrt(sign * own[side])[:, None]
                if len(side):
                    products = ssyrk(sign, scaled.T, beta=1, c=products, overwrite_c=True)
            best = strongest(products.T.ravel(), count // len(factors))
            pairs = np.divmod(best, len(products))
            found.append(as_terms(np.column_stack([*pairs, np.full(len(best), factor)])))
        return np.concatenate(found)

    @cached_property
    def _keys(self) -> Array:
        return keys(self.terms)

    @cached_property
    def _standard(self) -> Array:
        """(rows, nodes) in single precision, with mean 0 and sd 1."""
        spread = self.rows.variables.T - self.rows.variables.mean(axis=1)
        return np.ascontiguousarray(spread / (spread.std(axis=0) + 1e-300), np.float32)


def strongest(scores: Array, count: int) -> Array:
    """The places of the `count` largest magnitudes, in order of place."""
    sizes = np.abs(scores)
    if len(sizes) <= count:
        return np.arange(len(sizes))
    sample = sizes[:: max(1, len(sizes) // (200 * count))]  # its cut-off can only be too low
    places = np.flatnonzero(sizes >= np.partition(sample, -count)[-count])
    return np.sort(places[np.argpartition(sizes[places], -count)[-count:]])


def _measure(rows: Rows, terms: Array, targets: slice) -> Moments:
    gram, projections = np.zeros((len(terms), len(terms))), np.zeros(1)
    for chunk in rows.chunks():
        columns = rows.columns(terms, chunk)
        gram += columns @ columns.T
        projections = projections + rows.targets[targets, chunk] @ columns.T
    energy = np.einsum("ij,ij->i", rows.targets[targets], rows.targets[targets])
    return Moments.of_products(gram, projections, energy, len(rows))
