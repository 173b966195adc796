"""Fitting one channel's rows to what its equation shows of their gaps and their noise."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bayes_this.arrays import Array
from bayes_this.fdr.bases import Group, Packed, Term
from bayes_this.fdr.noise import likeliest_mix, quiet_weights
from bayes_this.fdr.rows import Rows

MIX_ROWS = 100_000
FEWEST_ROWS = 100  # that a gappy source must leave, or else its gaps stay filled in


def adapted(rows: Rows, equation: tuple[list[Term], Array], groups: Iterable[Group]) -> Rows:
    """The same object, if nothing needs to change."""
    terms, coefficients = equation
    rows, packed = _without_gaps(rows, groups), Packed.of(terms)
    if rows.blocks is None:
        return rows
    fitted = np.concatenate([coefficients @ rows.raw_columns(packed, own) for own in rows.chunks()])
    return _with_weights(_with_own_mix(rows, terms, fitted), fitted)


def _without_gaps(rows: Rows, groups: Iterable[Group]) -> Rows:
    if (present := rows.steps.present) is None:
        return rows
    sources = {source for group in groups for source in group}
    gappy = tuple(sorted(source for source in sources if not present[source].all()))
    fewer = replace(rows, required=gappy)
    return fewer if gappy != rows.required and len(fewer) > FEWEST_ROWS else rows


def _with_own_mix(rows: Rows, terms: list[Term], fitted: Array) -> Rows:
    """The linear terms, and the fit as a whole, may change with the mix."""
    if rows.steps.foreseen is None:
        return rows
    sample, linear = slice(MIX_ROWS), [term for term in terms if sum(abs(p) for _, p in term) < 2]
    columns = rows.raw_columns(Packed.of(linear[: len(rows) // 4]), sample)
    columns, count = np.vstack([columns, fitted[sample]]), columns.shape[1]
    pieces = np.append(rows.pieces[rows.pieces < count], count)
    mix = likeliest_mix(
        columns, rows.raw_target[None, sample], rows.spans[sample], pieces, rows.mix
    )
    return rows if mix == rows.mix else replace(rows, mix=mix)


def _with_weights(rows: Rows, fitted: Array) -> Rows:
    residual = (rows.raw_target - rows.raw_target.mean() - fitted)[None]
    residual = (residual if rows.filter is None else rows.filter.whiten(residual))[0]
    # A smooth residual is signal that the fit has yet to explain.
    own = (
        None
        if residual[1:] @ residual[:-1] > 0.5 * residual @ residual
        else quiet_weights(residual)
    )
    before = 1.0 if rows.weights is None else rows.weights[rows.index]
    if np.mean(np.abs(np.log(before / (1.0 if own is None else own)))) < 0.02 and (own is None) == (
        rows.weights is None
    ):
        return rows
    weights = np.ones(len(rows.steps))
    weights[rows.index] = 1.0 if own is None else own
    return replace(rows, weights=None if own is None else weights)
