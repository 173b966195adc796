"""Hypergraphs in JSON: the Hypergraph Interchange Format, and the older format of xgi-data."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bayes_this import InputError
from hoi_dask.events.block import Block, make_block, match_name, time_names
from hoi_dask.events.formats.streams import open_input
from hoi_dask.events.ids import TEXT, as_text
from hoi_dask.options import Reading

Id = str | int


class Hypergraph(NamedTuple):
    members: Mapping[Id, list[Id]]
    edge_attributes: Mapping[Id, Mapping[str, Any]]
    node_attributes: Mapping[Id, Mapping[str, Any]]


def read_json(url: str, reading: Reading) -> tuple[Block, pa.Table]:
    """The events, and the `label` and `name` of the nodes that have a name."""
    try:
        with open_input(url) as file:
            content = json.load(file)
        graph = _from_xgi(content) if "edge-dict" in content else _from_hif(content)
        names = {str(n): str(a["name"]) for n, a in graph.node_attributes.items() if "name" in a}
        table = pa.table([pa.array(names, TEXT), pa.array(names.values(), TEXT)], ["label", "name"])
        return _events(graph, url, reading), table
    except json.JSONDecodeError as error:
        raise InputError(f"{url} is not valid JSON: {error}") from None
    except (KeyError, TypeError, AttributeError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{url} is neither HIF nor xgi-data JSON: {problem}.") from None


def _from_hif(content: Mapping[str, Any]) -> Hypergraph:
    members = defaultdict(list)
    for incidence in content["incidences"]:
        members[incidence["edge"]].append(incidence["node"])
    return Hypergraph(
        members,
        {edge["edge"]: edge["attrs"] for edge in content.get("edges", ()) if "attrs" in edge},
        {node["node"]: node["attrs"] for node in content.get("nodes", ()) if "attrs" in node},
    )


def _from_xgi(content: Mapping[str, Any]) -> Hypergraph:
    return Hypergraph(
        content["edge-dict"], content.get("edge-data", {}), content.get("node-data", {})
    )


def _events(graph: Hypergraph, url: str, reading: Reading) -> Block:
    attributes = sorted(set().union(*graph.edge_attributes.values()))
    name = match_name(time_names(reading), attributes)
    if name is None and graph.members:
        raise InputError(
            f"{url} has no times: no edge has an attribute named {' or '.join(time_names(reading))}"
            f" (found: {', '.join(attributes) or 'none'}). --time-column names another."
        )
    times = {edge: own.get(name or "") for edge, own in graph.edge_attributes.items()}
    times = {edge: str(time) for edge, time in times.items() if time not in (None, "")}
    for edge in graph.members.keys() - times.keys():
        raise InputError(f"The edge {edge!r} of {url} has no {name}.")

    edges = list(times)
    members = [graph.members.get(edge, ()) for edge in edges]
    nodes = [node for own in members for node in own]
    kinds = set(map(type, nodes))
    if kinds != {int}:
        _refuse_clashes(nodes, url)
    return make_block(
        np.array([len(own) for own in members], int),
        as_text(pa.array(nodes if kinds == {str} else list(map(str, nodes)), TEXT)),
        as_text(pa.array(times.values(), TEXT)),
        reading,
        lambda row: f"edge {edges[row]!r} of {url}",
    )


def _refuse_clashes(nodes: Iterable[Id], url: str) -> None:
    """JSON tells 2 from "2", but as labels they would be one node."""
    seen: dict[str, Id] = {}
    for node in set(nodes):
        if node is None or not (label := str(node).strip()):
            raise InputError(f"An edge of {url} has a node without an id.")
        if type(seen.setdefault(label, node)) is not type(node):
            both = " and ".join(sorted(map(json.dumps, (node, seen[label]))))
            raise InputError(
                f"{url} has the two nodes {both}, which are spelled alike. Rename one."
            )
