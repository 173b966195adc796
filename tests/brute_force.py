"""The definitions, written as plainly as possible. Events are (unit, set of nodes)."""

import math
from collections import Counter, defaultdict
from itertools import combinations
from statistics import mean

import networkx as nx
import numpy as np


def hois(events, size, units, observe, horizon, span):
    seen = defaultdict(set)
    for unit, members in events:
        for group in combinations(members, size):
            seen[frozenset(group)].add(unit)

    def appearances(group, start, stop):
        return len(seen[group] & set(range(start, stop))) if stop <= units else None

    return {
        group: {
            "first_unit": (first := min(own)),
            "last_unit": max(own),
            "total_persistence": len(own),
            "span_persistence": appearances(group, first, first + span),
            "persistence": appearances(group, first + observe + 1, first + observe + horizon + 1),
        }
        for group, own in seen.items()
    }


class Window:
    def __init__(self, events, first, observe, mode):
        start = {"from-first": first, "after-first": first + 1, "past": 0}[mode]
        self.events = [set(members) for unit, members in events if start <= unit <= first + observe]
        weights = Counter(frozenset(pair) for e in self.events for pair in combinations(e, 2))
        self.graph = nx.Graph()
        self.graph.add_weighted_edges_from((*pair, weight) for pair, weight in weights.items())
        self.cores = nx.core_number(self.graph)
        adjacency = nx.to_numpy_array(self.graph, weight=None)
        jump = np.full(len(adjacency), 0.15 / max(len(adjacency), 1))
        ranks = np.linalg.solve(np.eye(len(jump)) - 0.85 * adjacency / adjacency.sum(axis=0), jump)
        self.ranks = dict(zip(self.graph, ranks, strict=True))

    def of_node(self, node):
        graph = self.graph
        neighbors = list(graph[node]) if node in graph else []
        return {
            "degree": len(neighbors),
            "weighted_degree": sum(graph[node][other]["weight"] for other in neighbors),
            "core_number": self.cores.get(node, 0),
            "pagerank": self.ranks.get(node, 0),
            "neighbor_degree": mean([graph.degree(other) for other in neighbors] or [0]),
            "neighbor_weighted_degree": mean([graph.degree(o, "weight") for o in neighbors] or [0]),
            "clustering": nx.clustering(graph, node) if neighbors else 0,
            "occurrences": sum(node in event for event in self.events),
        }

    def of_group(self, group):
        holding = [len(event) for event in self.events if group <= event]
        touching = [len(event) for event in self.events if group & event]
        common = sum(group <= set(self.graph[node]) for node in self.graph if node not in group)
        shares = [count / len(holding) for count in Counter(holding).values()]
        members = [self.of_node(node) for node in group]
        return {
            "count": len(holding),
            "count_per_overlap": len(holding) / (len(touching) or 1),
            "size_sum_per_overlap": sum(holding) / (sum(touching) or 1),
            "common_neighbors": common,
            "count_per_common": len(holding) / (common or 1),
            "size_sum_per_common": sum(holding) / (common or 1),
            "mean_size": sum(holding) / (len(holding) or 1),
            "size_entropy": -sum(share * math.log(share) for share in shares),
        } | {name: mean(float(own[name]) for own in members) for name in members[0]}


def features(events, found, observe, mode):
    """The rows of features/K and of nodes/K, given the result of `hois`."""
    labelled = {group: row for group, row in found.items() if row["persistence"] is not None}
    firsts = {row["first_unit"] for row in labelled.values()}
    windows = {first: Window(events, first, observe, mode) for first in firsts}
    of_groups = {
        group: {name: row[name] for name in ("first_unit", "persistence")}
        | windows[row["first_unit"]].of_group(group)
        for group, row in labelled.items()
    }
    of_nodes = {}
    for node in set().union(*labelled):
        own = [row for group, row in labelled.items() if node in group]
        first = min(row["first_unit"] for row in own)
        of_nodes[frozenset([node])] = {
            "first_unit": first,
            "hois": len(own),
            "persistence": mean(row["persistence"] for row in own),
        } | windows[first].of_node(node)
    return of_groups, of_nodes
