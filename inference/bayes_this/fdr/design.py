"""The moments of one channel's terms. Those that the last set of terms had are not formed again."""

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.bases import Packed, Term
from bayes_this.fdr.rows import Rows
from bayes_this.regression import Moments


class Design:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._places: dict[Term, int] = {}
        self._gram, self._projections = np.zeros((0, 0)), np.zeros(0)

    def moments(self, terms: list[Term]) -> Moments:
        """`terms` start with the constant."""
        if any(term not in self._places for term in terms):
            self._measure(terms)
        places, target = np.array([self._places[term] for term in terms]), self.rows.target
        gram, projections = self._gram[places].take(places, axis=1), self._projections[None, places]
        return Moments.of_products(gram, projections, np.array([target @ target]), len(target))

    def residual(self, terms: list[Term], coefficients: Array) -> Array:
        rows, packed = self.rows, Packed.of(terms)
        fitted = [coefficients @ rows.raw_columns(packed, chunk) for chunk in rows.chunks()]
        return np.asarray(rows.target - rows.whiten(np.concatenate(fitted)[None])[0])

    def _measure(self, terms: list[Term]) -> None:
        known = [term for term in terms if term in self._places]
        new = [term for term in terms if term not in self._places]
        places, count = np.array([self._places[term] for term in known], int), len(known)
        gram, projections = np.zeros((len(terms), len(terms))), np.zeros(len(terms))
        gram[:count, :count] = self._gram[places].take(places, axis=1)
        projections[:count] = self._projections[places]
        packed = Packed.of(known + new)
        for chunk in self.rows.chunks():
            columns = self.rows.columns(packed, chunk)
            fresh = columns[count:]
            gram[count:, :count] += fresh @ columns[:count].T
            gram[count:, count:] += fresh @ fresh.T
            projections[count:] += fresh @ self.rows.target[chunk]
        gram[:count, count:] = gram[count:, :count].T
        self._places = {term: place for place, term in enumerate(known + new)}
        self._gram, self._projections = gram, projections
