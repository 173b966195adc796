"""What an inference returns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from bayes_this.arrays import Array
from bayes_this.checks import Check
from bayes_this.library import degrees, keys
from bayes_this.model import Model
from bayes_this.settings import Settings

Code = Literal[
    "enough", "nothing_more", "too_little", "too_far", "synchrony", "shared_driver", "unexplained"
]


@dataclass(frozen=True)
class Verdict:
    """What was found of one order, and what would help, in plain words."""

    code: Code
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Result:
    """edges: a row for each listed effect, sources → target: order, target, sources, coefficient,
        sd, maybe_induced, score (higher is likelier), q (the lowest rate that it meets) and degree.
    withheld: the same for effects that stand out from chance, but that the rate can't cover.
    candidates: the same for every directed pair and every scored group, with `kept`.
    verdicts: one for each order.
    nodes: by name, each fitted channel's noise_sd, terms, converged and the check's p_value.
    explained: by name, each fitted channel's held-out R² with `own` terms, `pairs` and `groups`.
    null: the `order` and `score` of each group with a decoy that was scored in the `copies`. Their
        `weight`s above a score add up to how many real candidates would pass it by chance.
    model: the fitted equations.

    The paper's methods have no q, no null, no R² and no model.
    """

    edges: pd.DataFrame
    withheld: pd.DataFrame
    candidates: pd.DataFrame
    check: Check
    verdicts: dict[int, Verdict]
    nodes: pd.DataFrame
    explained: pd.DataFrame
    null: pd.DataFrame
    copies: int
    model: Model | None
    names: list[Hashable]  # of the channels
    dead: list[Hashable]
    duplicates: dict[Hashable, Hashable]  # copy: original
    samples: int
    rows_lost: int
    notes: list[str]  # sentences on all that was set aside or left undecided
    settings: Settings

    @property
    def verdict(self) -> Verdict:
        """The code of the highest order, and the text of all."""
        text = " ".join(dict.fromkeys(own.text for own in self.verdicts.values()))
        return Verdict(self.verdicts[self.settings.order].code, text)

    @property
    def form(self) -> str:
        """A sentence on the equations that were fitted."""
        if self.model is None:
            return "Fitted as a flow, with the paper's library."
        form = self.model.form
        what = {"flow": "rate of change", "map": "next state"}[form.dynamics]
        what = "rate of growth" if form.abundances else what
        basis = "harmonics of the phases" if form.harmonics else "polynomials"
        past = f"the last {form.lags} samples" if form.lags > 1 else "the present state"
        lags = f"{form.lags} lag{'s' * (form.lags > 1)}"
        return f"Fitted as a {form.dynamics} with {lags}: the {what} from {past}, in {basis}."

    def __repr__(self) -> str:
        counts = self.edges["order"].value_counts().sort_index()
        found = ", ".join(f"{count} of order {order}" for order, count in counts.items())
        head = f"{len(self.names)} channels, {self.samples:,} samples; found: {found or 'nothing'}."
        texts = dict.fromkeys(own.text for own in self.verdicts.values())
        return "\n".join([head, self.form, *texts, *self.notes])


class Items(NamedTuple):
    """Terms that stand for hyperedges, each in one node's equation."""

    targets: Array
    terms: Array
    coefficient: Array
    sd: Array

    @property
    def orders(self) -> Array:
        return degrees(self.terms) + 1

    @classmethod
    def join(cls, parts: list["Items"]) -> "Items":
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))


@dataclass(frozen=True)
class NodeFit:
    """One channel's equation."""

    node: int
    noise_sd: float
    size: int  # terms in the model
    converged: bool


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What a method concludes, with nodes as numbers. Arrays have a row for each item."""

    fits: Sequence[NodeFit]
    items: Items
    kept: Array
    withheld: Array
    maybe_induced: Array
    score: Array
    q: Array
    degree: Array
    check: Check
    verdicts: dict[int, Verdict]
    notes: list[str] = field(default_factory=list)
    null: dict[int, tuple[Array, float]] = field(default_factory=dict)  # by order: scores, weight
    explained: Array | None = None  # (fits, 3)
    model: Model | None = None


def candidate_frame(findings: Findings, names: list[Hashable]) -> pd.DataFrame:
    items = findings.items
    # Names of mixed types have no order, and stay in the columns' order.
    rank: Any = names.__getitem__ if len(set(map(type, names))) == 1 else None
    _, first, group = np.unique(keys(items.terms), return_index=True, return_inverse=True)
    groups = [sorted(set(row) - {-1}, key=rank) for row in items.terms[first].tolist()]
    spelled = pd.Series([tuple(names[node] for node in own) for own in groups], dtype=object)
    frame = pd.DataFrame(
        {
            "order": items.orders,
            "target": pd.Series(names).take(items.targets).array,
            "sources": spelled.to_numpy()[group],
            "coefficient": items.coefficient,
            "sd": items.sd,
            "maybe_induced": findings.maybe_induced,
            "score": findings.score,
            "q": findings.q,
            "degree": findings.degree,
            "kept": findings.kept,
            "withheld": findings.withheld,
        }
    )
    return frame.take(np.lexsort([group, items.targets, items.orders])).reset_index(drop=True)
