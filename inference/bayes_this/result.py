"""What an inference returns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from bayes_this.arrays import Array
from bayes_this.checks import Check
from bayes_this.library import degrees
from bayes_this.settings import Settings

Code = Literal["enough", "too_little", "too_far", "synchrony", "unexplained"]


@dataclass(frozen=True)
class Verdict:
    """Whether to believe the hyperedges of the highest order, and why in plain words."""

    code: Code
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Result:
    """edges: order, target, sources, coefficient, sd and maybe_induced, a row for each item found.
    withheld: the same for the groups that passed the test, but which the verdict rules out.
    candidates: the same for every hyperedge's term in the fitted models, with `kept`.
    nodes: by name, each fitted channel's noise_sd, terms, converged and the check's p_value.
    """

    edges: pd.DataFrame
    withheld: pd.DataFrame
    candidates: pd.DataFrame
    check: Check
    verdict: Verdict
    nodes: pd.DataFrame
    names: list[Hashable]
    dead: list[Hashable]
    duplicates: dict[Hashable, Hashable]  # copy: original
    samples: int
    rows_lost: int
    notes: list[str]  # sentences on all that was set aside or left undecided
    settings: Settings

    def __repr__(self) -> str:
        counts = self.edges["order"].value_counts().sort_index()
        found = ", ".join(f"{count} of order {order}" for order, count in counts.items())
        head = f"{len(self.names)} channels, {self.samples:,} samples; found: {found or 'nothing'}."
        return "\n".join([head, self.verdict.text, *self.notes])


class Items(NamedTuple):
    """Terms that stand for hyperedges, each in one node's equation."""

    targets: Array
    terms: Array
    coefficient: Array
    sd: Array

    @property
    def orders(self) -> Array:
        return degrees(self.terms) + 1

    def take(self, which: Array) -> "Items":
        return Items(*(field[which] for field in self))

    @classmethod
    def join(cls, parts: list["Items"]) -> "Items":
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))


@dataclass(frozen=True)
class NodeFit:
    """One node's equation."""

    node: int
    items: Items
    noise_sd: float
    size: int  # terms in the model
    converged: bool


@dataclass(frozen=True)
class Findings:
    """What a method concludes, with nodes as numbers."""

    fits: Sequence[NodeFit]
    items: Items
    kept: Array  # (items,)
    withheld: Array  # (items,)
    resolved: Array  # (items,) known not to be a mere trace of a larger hyperedge
    check: Check
    verdict: Verdict
    notes: list[str]


def candidate_frame(findings: Findings, names: list[Hashable]) -> pd.DataFrame:
    items = findings.items
    members = [frozenset(row) - {-1} for row in items.terms.tolist()]
    keyed = list(zip(items.targets.tolist(), members, strict=True))
    shadows = {
        (target, smaller)
        for (target, group), kept in zip(keyed, findings.kept, strict=True)
        if kept and len(group) > 1
        for node in group
        for smaller in (frozenset([node]), group - {node})
    }
    # Names of mixed types have no order, and stay in the columns' order.
    rank: Any = names.__getitem__ if len(set(map(type, names))) == 1 else None
    frame = pd.DataFrame(
        {
            "order": items.orders,
            "target": pd.Series(names).take(items.targets).array,
            "sources": pd.Series(
                [tuple(names[node] for node in sorted(group, key=rank)) for group in members],
                dtype=object,
            ),
            "coefficient": items.coefficient,
            "sd": items.sd,
            "maybe_induced": np.array([key in shadows for key in keyed], bool) & ~findings.resolved,
            "kept": findings.kept,
            "withheld": findings.withheld,
        }
    )
    ranked = np.lexsort([*items.terms.T, items.targets, items.orders])
    return frame.take(ranked).reset_index(drop=True)
