"""One channel's regression: the rows that it can use, and any term's whitened column on them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayes_this.arrays import Array
from bayes_this.channels import circular_mean, wrap
from bayes_this.fdr.bases import Basis, Group, Packed, Polynomials, Term
from bayes_this.fdr.noise import Filter
from bayes_this.fdr.steps import Steps

BLOCKS = 30, 60  # the fewest and most blocks that long recordings are cut into
BLOCK_ROWS = 100
CHUNK_ROWS = 2048
ROWS_PER_SOURCE_LAG = 4  # and channel; with fewer, only the target's own past goes back so far


@dataclass(frozen=True)
class Rows:
    steps: Steps
    shared_basis: Basis
    channel: int
    owners: Array  # (channels,) the node of each; for a decoy, ~ that of its original
    mix: float  # of process and observation noise
    diffusive: bool = False  # xⱼ - xᵢ stands in place of every other variable xⱼ
    phases: bool = False
    required: Group = ()  # the sources that must have been recorded
    most: int | None = None  # rows, from the start
    weights: Array | None = None  # (steps,) below 1 where the noise is loud
    _variables: dict[int, Array] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def channels(self) -> int:
        return len(self.steps.variables)

    @cached_property
    def siblings(self) -> list[int]:
        """The other channels of its node."""
        family = np.flatnonzero(self.owners == self.owners[self.channel]).tolist()
        return [other for other in family if other != self.channel]

    @cached_property
    def barred(self) -> list[int]:
        """In a null copy, the decoys of its own node."""
        return list(np.flatnonzero(self.owners == ~self.owners[self.channel]).tolist())

    @cached_property
    def index(self) -> Array:
        """(rows,) among the steps."""
        steps = self.steps
        usable = ~np.isnan(steps.targets[self.channel]) & (steps.ages >= steps.form.lags - 1)
        if steps.present is not None:
            usable &= steps.present[list(self.required)].all(axis=0)
        return np.flatnonzero(usable)[: self.most]

    @cached_property
    def pieces(self) -> Array:
        """The bounds of the unbroken runs of rows, with long ones cut into equal pieces."""
        opens = (np.diff(self.index, prepend=-2) > 1) | (self.steps.ages[self.index] == 0)
        bounds = np.append(np.flatnonzero(opens), len(self))
        lengths, length = np.diff(bounds), len(self) / np.clip(len(self) / BLOCK_ROWS, *BLOCKS)
        passed = np.cumsum([0, *np.clip(np.round(lengths / length), 1, lengths)])
        return np.unique(np.interp(np.arange(passed[-1] + 1), passed, bounds).astype(int))

    @cached_property
    def blocks(self) -> Array | None:
        """The bounds of the runs of rows that may depend on each other, if any do."""
        if not self.steps.in_sequence:
            return None
        return np.append(self.pieces[: -1 : max(1, len(self.pieces) // BLOCKS[1])], len(self))

    @cached_property
    def spans(self) -> Array:
        """(rows,) over their median."""
        assert self.steps.spans is not None
        return np.asarray(self.steps.spans[self.index] / self.steps.step)

    @cached_property
    def filter(self) -> Filter | None:
        if self.steps.foreseen is None or (self.mix == np.inf and np.allclose(self.spans, 1)):
            return None
        return Filter.of(self.spans, self.pieces, self.mix)

    @cached_property
    def raw_target(self) -> Array:
        return np.asarray(self.steps.targets[self.channel, self.index])

    @cached_property
    def target(self) -> Array:
        """(rows,) about its mean, and whitened."""
        return np.asarray(self.whiten(self.raw_target[None] - self.raw_target.mean())[0])

    @cached_property
    def basis(self) -> Basis:
        if not self.is_relative:
            return self.shared_basis
        return Polynomials.of(self.values(np.arange(self.channels)))

    @property
    def is_relative(self) -> bool:
        """Harmonics hold the differences of phases anyway."""
        return self.diffusive and not self.steps.form.harmonics

    def shell(self, group: Group, level: int) -> list[Term]:
        """The basis's terms. The target's past joins its first shell, and a source's its second."""
        target = None if self.is_relative and group else self.channel
        terms = self.basis.shell(target, group, level)
        if len(group) == level < 2:
            channel, lags = self.channel, self.steps.form.lags
            if group:
                room = len(self.steps) // (ROWS_PER_SOURCE_LAG * len(self.steps.targets))
                channel, lags = group[0], min(lags, room)
            terms += [((lag * self.channels + channel, 1),) for lag in range(1, lags)]
        return terms

    def chunks(self) -> Iterator[slice]:
        """Whole blocks, a few thousand rows at a time."""
        return map(slice, self._cuts[:-1], self._cuts[1:])

    def raw_columns(self, terms: Packed, chunk: slice = slice(None)) -> Array:
        """(terms, rows)."""
        return self.basis.evaluate(terms, self.values(terms.variables, chunk), self.channels)

    def columns(self, terms: Packed, chunk: slice = slice(None)) -> Array:
        """(terms, rows), whitened."""
        return self.whiten(self.raw_columns(terms, chunk), chunk)

    def whiten(self, values: Array, chunk: slice = slice(None)) -> Array:
        """`values` (lines, rows) in place."""
        if self.filter is not None:
            self.filter.whiten(values, chunk)
        if self.weights is not None:
            values *= self.weights[self.index[chunk]]
        return values

    def transposed(self, white: Array) -> Array:
        """The vector whose product with a raw column is that of `white` with the whitened one."""
        white = white if self.weights is None else white * self.weights[self.index]
        return white if self.filter is None else self.filter.transposed(white)

    def values(self, variables: Array, chunk: slice = slice(None)) -> Array:
        """(variables, rows)."""
        lines = [self._variable(variable)[chunk] for variable in variables.tolist()]
        return np.array(lines).reshape(len(lines), len(self.index[chunk]))

    def _variable(self, variable: int) -> Array:
        if variable not in self._variables:
            lag, channel = divmod(variable, self.channels)
            if lag:
                assert self.steps.changes is not None
                line = self.steps.changes[channel].take(self.index - lag)
            else:
                line = self.steps.variables[channel]
                line = line if len(self) == len(line) else line.take(self.index)
            if self.is_relative and not lag and channel != self.channel:
                line = line - self._variable(self.channel)
                if self.phases:
                    line = wrap(line - (middle := circular_mean(line))) + middle
            self._variables[variable] = line
        return self._variables[variable]

    @cached_property
    def _cuts(self) -> list[int]:
        bounds = np.arange(len(self) + 1) if self.blocks is None else self.blocks
        ends = bounds[np.searchsorted(bounds, np.arange(0, len(self), CHUNK_ROWS))]
        return list(np.unique(np.append(ends, len(self))).tolist())
