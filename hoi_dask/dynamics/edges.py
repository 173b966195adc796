"""Inferred hyperedges in the forms that other programs read.

A table of *effects* has a row for each target that a group of sources drives. A *hyperedge* is the
set of a target and its sources, which up to one effect for each member stands for.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

KINDS = {2: "pair", 3: "triad", 4: "quadruple"}
MEMBER_SEPARATOR = ";"


def spell_sources(effects: pd.DataFrame) -> pd.DataFrame:
    """With each row's sources in one cell of text."""
    spelled = [MEMBER_SEPARATOR.join(map(str, sources)) for sources in effects["sources"]]
    return effects.assign(sources=spelled)


def with_members(effects: pd.DataFrame) -> pd.DataFrame:
    """With each row's hyperedge as the sorted tuple `members`."""
    groups = zip(effects["target"], effects["sources"], strict=True)
    members = [tuple(sorted([target, *sources])) for target, sources in groups]
    return effects.assign(members=pd.Series(members, effects.index, dtype=object))


def hyperedges(effects: pd.DataFrame) -> pd.DataFrame:
    """`stretch`, `order` and `members`, once for each hyperedge of each stretch."""
    return with_members(effects)[["stretch", "order", "members"]].drop_duplicates()


def clearest_first(effects: pd.DataFrame) -> pd.DataFrame:
    """By score. Scores have a ceiling, where a coefficient's size over its sd decides."""
    clarity = effects["coefficient"].abs() / effects["sd"]
    ranked = effects.assign(clarity=clarity).sort_values(["score", "clarity"], ascending=False)
    return ranked.drop(columns="clarity")


def as_events(effects: pd.DataFrame, stretches: int) -> pa.Table:
    """An event for each hyperedge, whose time is the number of its stretch."""
    found = hyperedges(effects)
    rows = list(zip(found["stretch"], found["members"], strict=True))
    # An event without members keeps a stretch in which nothing was found on the time axis.
    rows += [(stretch, ()) for stretch in set(range(stretches)) - set(found["stretch"])]
    rows.sort(key=lambda row: row[0])
    return pa.table(
        {
            "time": pa.array([stretch for stretch, _ in rows], pa.int64()),
            "members": pa.array([list(map(str, row[1])) for row in rows], pa.list_(pa.string())),
        }
    )


def as_hif(
    effects: pd.DataFrame,
    nodes: Mapping[Hashable, Sequence[Hashable] | None],
    metadata: Mapping[str, Any],
    *,
    undirected: bool,
) -> dict[str, Any]:
    """The Hypergraph Interchange Format. A directed edge is one effect, with its target as the
    head. An undirected one is a hyperedge, with the mean of its effects' coefficients.

    nodes: each one's channels, where the user has grouped them.
    """
    effects = with_members(effects)
    if undirected:
        summary = {"coefficient": "mean", "maybe_induced": "any", "score": "max", "q": "min"}
        keys = list(effects.columns.intersection(["stretch", "recording", "order", "members"]))
        effects = effects.groupby(keys, as_index=False, sort=False).agg(summary)
    edges, incidences = [], []
    for edge, row in enumerate(effects.rename(columns={"stretch": "time"}).to_dict("records")):
        members, target, _ = row.pop("members"), row.pop("target", None), row.pop("sources", None)
        attributes = {name: value for name, value in row.items() if pd.notna(value)}
        edges.append({"edge": edge, "weight": abs(row["coefficient"]), "attrs": attributes})
        for node in members:
            role = {} if undirected else {"direction": "head" if node == target else "tail"}
            incidences.append({"edge": edge, "node": node, **role})
    return {
        "network-type": "undirected" if undirected else "directed",
        "metadata": dict(metadata),
        "nodes": [
            {"node": name} | ({"attrs": {"channels": own}} if own else {})
            for name, own in nodes.items()
        ],
        "edges": edges,
        "incidences": incidences,
    }
