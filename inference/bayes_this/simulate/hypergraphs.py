"""Weighted, directed hypergraphs, and the paper's ways to draw them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayes_this.arrays import Array, Seed
from bayes_this.errors import InputError
from bayes_this.library import ORDERS, WIDTH, Library, as_terms, degrees

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Hypergraph:
    """A list of items, sources → target. An undirected hyperedge is one item for each member."""

    nodes: int
    targets: Array  # (items,)
    sources: Array  # (items, 4), as the library's terms
    weights: Array  # (items,)

    @classmethod
    def of(
        cls,
        nodes: int,
        groups: Iterable[Sequence[int]],
        weights: ArrayLike = 1.0,
        *,
        directed: bool = False,
    ) -> "Hypergraph":
        """From groups of 2 to 4 nodes, numbered from 0. A directed group acts on its first."""
        members = [list(group) for group in groups]
        rows, owners = [], []
        for owner, group in enumerate(members):
            if len(group) not in ORDERS or len({m for m in group if 0 <= m < nodes}) < len(group):
                raise InputError(f"{group} is not 2 to 4 different nodes from 0 to {nodes - 1}.")
            for turn in range(1 if directed else len(group)):
                rows.append(group[turn:] + group[:turn] + [-1] * (WIDTH - len(group)))
                owners.append(owner)
        table = np.array(rows, np.int64).reshape(-1, WIDTH)
        each = np.asarray(weights, np.float64) * np.ones(len(members))
        return cls(nodes, table[:, 0].copy(), as_terms(table[:, 1:]), each[owners])

    @property
    def orders(self) -> Array:
        return degrees(self.sources) + 1

    def degree(self, order: int) -> Array:
        """(nodes,) how many hyperedges of one order act on each node."""
        return np.bincount(self.targets[self.orders == order], minlength=self.nodes)

    def degree_correlation(self) -> float:
        """The Pearson correlation of pairwise and triadic degree (Section VI)."""
        return float(np.corrcoef(self.degree(2), self.degree(3))[0, 1])

    def scaled(self, pairs: float = 1.0, triads: float = 1.0, quads: float = 1.0) -> "Hypergraph":
        """With each order's weights multiplied."""
        factors = np.array([pairs, triads, quads])
        return replace(self, weights=self.weights * factors[self.orders - 2])

    def normalized(self, strength: float = 1.0) -> "Hypergraph":
        """With the weights of Eq. 13, where `strength` is c."""
        pairs, triads = (max(self.degree(order).sum(), 1) / self.nodes for order in (2, 3))
        return self.scaled(1 / pairs, strength / (2 * triads))

    def swapped(self, swaps: int) -> "Hypergraph":
        """Exchange, in the groups only, the `swaps` nodes of lowest pairwise degree with those of
        highest. That lowers the degree correlation and keeps both degree distributions."""
        if not 0 <= swaps <= self.nodes // 2:
            raise InputError(f"{self.nodes} nodes allow from 0 to {self.nodes // 2} swaps.")
        ranked = np.argsort(self.degree(2), kind="stable")
        low, high, label = ranked[:swaps], ranked[::-1][:swaps], np.append(np.sort(ranked), -1)
        label[low], label[high] = high, low
        group = self.orders > 2
        return replace(
            self,
            targets=np.where(group, label[self.targets], self.targets),
            sources=as_terms(np.where(group[:, None], label[self.sources], self.sources)),
        )

    def mask(self, library: Library) -> Array:
        """(terms, nodes): the library's terms that stand for an item."""
        present = np.zeros((len(library), self.nodes), bool)
        within = self.orders <= library.order
        present[library.index(self.sources[within]), self.targets[within]] = True
        return present

    def items(self) -> list[tuple[int, tuple[int, ...]]]:
        """(target, sorted sources) for each item."""
        sources = [tuple(node for node in row[::-1] if node >= 0) for row in self.sources.tolist()]
        return list(zip(self.targets.tolist(), sources, strict=True))

    def to_frame(self) -> "pd.DataFrame":
        """Columns order, target, sources and weight."""
        import pandas as pd

        frame = pd.DataFrame(self.items(), columns=["target", "sources"])
        frame.insert(0, "order", self.orders)
        frame["weight"] = self.weights
        return frame.sort_values(["order", "target", "sources"], ignore_index=True)


def random_hypergraph(
    nodes: int,
    counts: Mapping[int, int],
    seed: Seed = None,
    *,
    directed: bool = False,
    spread: float = 0.0,
) -> Hypergraph:
    """Exactly `counts[order]` hyperedges of each order, on groups drawn without replacement.

    directed: each acts on one random member. spread: weights are uniform in 1 ± spread.
    """
    rng, groups = np.random.default_rng(seed), []
    for order, count in counts.items():
        possible = comb(nodes, order)
        if not 0 <= count <= possible:
            raise InputError(f"{nodes} nodes have {possible} groups of {order}, not {count}.")
        ranks, members = rng.choice(possible, count, replace=False), np.empty((count, order), int)
        for place in range(order):  # the combinatorial number system
            below = np.array([comb(node, order - place) for node in range(nodes)])
            members[:, place] = np.searchsorted(below, ranks, side="right") - 1
            ranks = ranks - below[members[:, place]]
        groups += (rng.permuted(members, axis=1) if directed else members).tolist()
    weights = rng.uniform(1 - spread, 1 + spread, len(groups))
    return Hypergraph.of(nodes, groups, weights, directed=directed)


def flag_complex(nodes: int, edges: int, seed: Seed = None) -> Hypergraph:
    """A random graph in which every triangle is also a triad."""
    graph = random_hypergraph(nodes, {2: edges}, seed)
    above = np.zeros((nodes, nodes), bool)
    above[graph.targets, graph.sources[:, 0]] = graph.targets < graph.sources[:, 0]
    pairs = np.argwhere(above)
    pair, third = np.nonzero(above[pairs[:, 0]] & above[pairs[:, 1]])
    return Hypergraph.of(nodes, pairs.tolist() + np.column_stack([pairs[pair], third]).tolist())
