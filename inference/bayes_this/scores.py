"""Scores of an inferred hypergraph against the truth, on directed items.

A score's name ends in its order, as `f1_3` for triads; without an ending it pools all orders.
"""

from typing import TYPE_CHECKING

import numpy as np

from bayes_this.arrays import Array, Seed
from bayes_this.library import ORDERS, Library
from bayes_this.simulate.hypergraphs import Hypergraph

if TYPE_CHECKING:
    import pandas as pd


def score_edges(edges: "pd.DataFrame", truth: Hypergraph) -> dict[str, float]:
    """Precision, recall, F1 and the false discovery rate of `result.edges`, whose nodes are
    numbers. Finding nothing has precision 1."""
    found, real = set(zip(edges["target"], edges["sources"], strict=True)), set(truth.items())
    counts = [
        np.bincount([len(sources) + 1 for _, sources in items], minlength=ORDERS[-1] + 1)
        for items in (found & real, found, real)
    ]
    return _detection(np.array(counts), ORDERS[-1])


def score_kept(library: Library, kept: Array, truth: Hypergraph) -> dict[str, float]:
    """As `score_edges`, for a mask (terms, nodes) such as `Posterior.credible()`."""
    real = truth.mask(library)
    counts = [
        np.bincount(library.orders[mask], minlength=library.order + 1)
        for mask in (kept & real, kept, real)
    ]
    return _detection(np.array(counts), library.order)


def score_ranking(
    library: Library, coefficients: Array, truth: Hypergraph, seed: Seed = 0
) -> dict[str, float]:
    """AUROC and AUPRC of the ranking by |coefficient|, with ties in random order.

    AUPRC is the paper's trapezoid area, not average precision.
    """
    candidates = np.random.default_rng(seed).permutation(np.flatnonzero(library.orders))
    ranked = candidates[np.argsort(-np.abs(coefficients.ravel()[candidates]), kind="stable")]
    real, orders = truth.mask(library).ravel()[ranked], library.orders.ravel()[ranked]
    scores = _areas(real, "")
    for order in range(2, library.order + 1):
        scores |= _areas(real[orders == order], f"_{order}")
    return scores


def _areas(real: Array, ending: str) -> dict[str, float]:
    above = np.flatnonzero(real)  # how many items outrank each true one
    positives, negatives = len(above), len(real) - len(above)
    if not positives or not negatives:
        return {f"auroc{ending}": np.nan, f"auprc{ending}": np.nan}
    true_above = np.arange(positives)
    before = np.where(above > 0, true_above / np.maximum(above, 1), 1.0)
    return {
        f"auroc{ending}": 1 - float((above - true_above).sum()) / (positives * negatives),
        f"auprc{ending}": float((before + (true_above + 1) / (above + 1)).sum()) / (2 * positives),
    }


def _detection(counts: Array, highest: int) -> dict[str, float]:
    """counts: (right, found, real) by order."""
    groups = {f"_{order}": counts[:, order] for order in range(2, highest + 1)}
    scores = {}
    for ending, column in {"": counts[:, 2:].sum(axis=1), **groups}.items():
        right, found, real = column.tolist()
        scores[f"precision{ending}"] = right / found if found else 1.0
        scores[f"recall{ending}"] = right / real if real else np.nan
        scores[f"f1{ending}"] = 2 * right / (found + real) if found + real else np.nan
        scores[f"fdr{ending}"] = 1 - scores[f"precision{ending}"]
    return scores
