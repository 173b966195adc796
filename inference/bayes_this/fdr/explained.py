"""How much of a channel its own terms, its pairs and its groups predict in held-out rows."""

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.jackknife import unit_columns
from bayes_this.fdr.search import Outcome

FOLDS = 5


def fold_grams(outcome: Outcome, past: Array) -> Array:
    """(folds, lines, lines) of the constant and the active terms, the target, and the past."""
    rows, fit = outcome.rows, outcome.fit
    held = np.append(0, fit.optimum.active)
    edges = np.linspace(0, len(rows), FOLDS + 1).astype(int)
    grams = np.zeros((FOLDS, *[len(held) + 1 + len(past)] * 2))
    for chunk, columns in unit_columns(rows, fit, held):
        lines = np.vstack([columns, rows.target[chunk], past[:, chunk]])
        cuts = np.clip(edges - chunk.start, 0, lines.shape[1]).tolist()
        for gram, start, stop in zip(grams, cuts, cuts[1:], strict=False):
            if stop > start:
                gram += lines[:, start:stop] @ lines[:, start:stop].T
    return grams


def held_out_shares(grams: Array, outcome: Outcome) -> tuple[float, float, float]:
    """R² with the terms that involve no other node, at most one, and any number."""
    rows, _, groups, layout, fit, _ = outcome
    foreign = [len({*rows.owners[list(group)]} - {rows.owners[rows.channel]}) for group in groups]
    shells = np.searchsorted(layout.bounds, fit.optimum.active, side="right") - 1
    sources = np.append(0, np.array(foreign)[layout.groups[shells]])
    grams = grams[:, : len(sources) + 1, : len(sources) + 1]  # the target is now the last line
    shares: list[float] = []
    whole = grams.sum(axis=0)
    ridge = np.append(0, fit.optimum.ridge) + 1e-9
    for most in (0, 1, sources.max()):
        used, error = np.flatnonzero(sources <= most), 0.0
        for gram in grams:
            rest = whole[used] - gram[used]
            weights = np.linalg.solve(rest[:, used] + np.diag(ridge[used]), rest[:, -1])
            own = gram[used]
            error += gram[-1, -1] - 2 * weights @ own[:, -1] + weights @ own[:, used] @ weights
        shares.append(float(1 - max(error, 0) / (fit.moments.energy[0] + 1e-300)))
    return shares[0], shares[1], shares[2]
