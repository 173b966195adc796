"""From every channel's scores to each effect's q: the lowest false discovery rate that it meets."""

from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from bayes_this.arrays import Array
from bayes_this.fdr.blocks import FIRST_SHARE, as_z
from bayes_this.fdr.scoring import Scores
from bayes_this.library import WIDTH, as_terms, degrees, keys
from bayes_this.network import Network

LOCAL_SHARE = 0.8  # of the error rate, spent on groups of neighbours
SIGNED_SHARE = 0.9  # spent on members that agree in their first terms, if undirected


class Family(NamedTuple):
    """The hypotheses: scored effects of nodes on nodes, and how to test them."""

    network: Network
    scores: Scores  # with nodes in place of channels
    undirected: bool
    spread: Array  # (nodes,) the sd of the states

    def p_values(self, z: Array, first_z: Array) -> Array:
        """Of each effect; if undirected, of the hyperedge that it belongs to."""
        own = 2 * ndtr(-np.maximum(z, 0))
        if not self.undirected:
            return np.asarray(own)
        scores, (_, group) = self.scores, self._groups()
        members = self._driven_members()
        # Members that agree in sign weigh by their precision, free of units. One with no score
        # counts as an average 0.
        sources = np.append(self.spread, 1)[scores.terms].prod(axis=1)
        weights = self.spread[scores.targets] / (scores.sd * sources + 1e-100)
        norms = np.sqrt(np.bincount(group, weights**2)[group] * members / np.bincount(group)[group])
        signed = 2 * ndtr(-np.abs(np.bincount(group, weights * first_z)[group] / norms))
        fisher = chdtrc(2 * members, -2 * np.bincount(group, np.log(own + 1e-300))[group])
        if not first_z.any():
            return np.asarray(fisher)
        return np.asarray(
            np.minimum(signed / SIGNED_SHARE, fisher / (1 - SIGNED_SHARE)).clip(max=1)
        )

    def q_values(self, p_values: Array, among: Array) -> Array:
        """Benjamini–Hochberg on the effects of a mask, which are of one order; 1 for the others.
        Larger groups of neighbours and of strangers each have a share of the rate."""
        scores, q = self.scores, np.ones(len(p_values))
        if not among.any():
            return q
        order, nodes = int(scores.orders[among.argmax()]), len(self.network.names)
        tests = len(np.unique(self.network.owners[self.network.driven])) * comb(
            nodes - 1, order - 1
        )
        local, first, group = scores.local, np.arange(len(q)), np.arange(len(q))
        if self.undirected:
            first, group = self._groups()
            tests, local = comb(nodes, order), np.bincount(group, local) > 0
        tests -= int(((scores.orders == order) & ~among)[first].sum())
        likely = among[first] & local & (order > 2)
        rest, count, q = among[first] & ~likely, int(likely.sum()), q[first]
        q[likely] = benjamini_hochberg(p_values[first][likely], count) / LOCAL_SHARE
        share = 1 - LOCAL_SHARE if count else 1
        q[rest] = benjamini_hochberg(p_values[first][rest], tests - count) / share
        q = np.minimum(q, 1)[group]
        if self.undirected:  # only what was scored for every member can be listed for them
            q[np.bincount(group)[group] < self._driven_members()] = 1
        return q

    def _groups(self) -> tuple[Array, Array]:
        """Each hyperedge's first effect, and each effect's hyperedge."""
        _, first, group = np.unique(keys(groups_of(self.scores)), True, True)
        return first, group

    def _driven_members(self) -> Array:
        driven = self.network.owners[self.network.driven]
        return np.asarray(np.isin(groups_of(self.scores), driven).sum(axis=1))


def between_nodes(scores: Scores, network: Network) -> tuple[Scores, Array, Array]:
    """Each effect of nodes on a node, by its best-scoring group of channels. Also the place of that
    among `scores`, and how many such groups there could have been."""
    if network.is_plain:
        return scores, np.arange(len(scores.z)), np.ones(len(scores.z))
    targets, sources = network.owners[scores.targets], np.append(network.owners, -1)[scores.terms]
    repeated = np.diff(sources := as_terms(sources), axis=1, prepend=-1) == 0
    terms = as_terms(np.where(repeated | (sources == targets[:, None]), -1, sources))
    sizes = np.append(network.sizes, 1)
    one_from_each = sizes[terms].prod(axis=1)
    # A group with a further channel, of a source or of the target, has a smaller share of the rate.
    further = (sizes[terms] - 1).sum(axis=1) + sizes[targets] - 1
    extra = degrees(scores.terms) - degrees(terms)
    trials = np.where(extra, further**extra / (1 - FIRST_SHARE), 1 / FIRST_SHARE)
    trials = trials * one_from_each * sizes[targets]
    effect = np.unique(np.column_stack([targets, terms]), axis=0, return_inverse=True)[1]
    ranked = np.lexsort([-scores.z, 2 * ndtr(-scores.z) * trials, effect])
    best = ranked[np.flatnonzero(np.diff(effect[ranked], prepend=-1))]
    best = best[degrees(terms[best]) > 0]
    local = np.bincount(effect, scores.local)[effect] > 0
    merged = scores._replace(targets=targets, terms=terms, local=local, first_z=0 * scores.first_z)
    return merged.take(best), best, trials[best]


def allowing_for(z: Array, trials: Array) -> Array:
    """The score of the best of so many trials."""
    return np.where((trials > 1) & (z > 0), as_z(2 * ndtr(-z) * trials) + 1e-3 * z, z)


def groups_of(scores: Scores) -> Array:
    """Each effect's target and sources together, as a term."""
    return as_terms(np.column_stack([scores.targets, scores.terms[:, : WIDTH - 1]]))


def benjamini_hochberg(p_values: Array, tests: int) -> Array:
    """Adjusted p-values; the `tests` that are not listed have p = 1."""
    ranked = np.argsort(p_values)
    scaled = p_values[ranked] * float(tests) / np.arange(1, len(ranked) + 1)
    adjusted = np.empty(len(ranked))
    adjusted[ranked] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted
