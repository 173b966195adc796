"""What any method says about a series, in one form, and its scores against the truth."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

import bayes_this


class Answer(NamedTuple):
    listed: set  # of (target, sorted sources)
    ranking: dict  # (target, source): score, higher for likelier pairs
    note: str = ""


class Tally(NamedTuple):
    true: int
    listed: int
    real: int

    @property
    def f1(self):
        return 2 * self.true / max(self.listed + self.real, 1)

    @property
    def fdr(self):
        return (self.listed - self.true) / max(self.listed, 1)

    def __str__(self):
        return f"{self.true} / {self.listed} / {self.real}"


def items(frame):
    return {(t, tuple(sorted(s))) for t, s in zip(frame["target"], frame["sources"], strict=True)}


def default(data):
    """Our default rule."""
    result = bayes_this.infer(**data)
    pairs = result.candidates[result.candidates["order"] == 2]
    rows = zip(pairs["target"], pairs["sources"], pairs["score"], strict=True)
    ranking = {(target, source): score for target, (source,), score in rows}
    return Answer(items(result.edges), ranking)


def tally(listed, truth, order, *, regulators=False):
    """With `regulators` the truth has only pairs, and a group is true if all its sources are."""
    found, real = ({i for i in both if len(i[1]) == order - 1} for both in (listed, truth))
    if regulators:
        true = sum(all((target, (s,)) in truth for s in sources) for target, sources in found)
        return Tally(true, len(found), len(real))
    return Tally(len(found & real), len(found), len(real))


def areas(ranking, truth, names):
    """AUROC and average precision over all directed pairs. Those not ranked share the last place.

    A pair is true if the source acts on the target in any hyperedge.
    """
    links = {(target, source) for target, sources in truth for source in sources}
    pairs = list(permutations(names, 2))
    scores = pd.Series([ranking.get(pair, np.nan) for pair in pairs]).rank().fillna(0)
    real = [pair in links for pair in pairs]
    return roc_auc_score(real, scores), average_precision_score(real, scores)


def recordings(data):
    """The channels' names, and a list of arrays (samples, channels)."""
    states = data["states"]
    tables = list(states) if isinstance(states, list) or states.ndim == 3 else [states]
    names = list(getattr(tables[0], "columns", range(tables[0].shape[1])))
    return names, [np.asarray(table, float) for table in tables]


def node_names(data):
    """The node of each channel."""
    owners = {channel: node for node, own in data.get("nodes", {}).items() for channel in own}
    return [owners.get(name, name) for name in recordings(data)[0]]


def as_item(target, members):
    """The hyperedge that a term in these nodes means in a target's equation."""
    return target, tuple(sorted(set(members) - {target}))
