"""Sentences that say what was set aside, and where the user can find it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from bayes_this.arrays import Array
from bayes_this.dirt.traces import spans

MOST_NAMED = 4


@dataclass(frozen=True)
class Places:
    """Names for channels and rows. Each note is a list: empty, or of one sentence."""

    names: list[Hashable]
    bounds: Array  # (recordings + 1,) the first row of each recording as given, and the end

    def rows_note(self, sentence: str, rows: Array) -> list[str]:
        """`sentence`, with {rows} filled in from a mask (samples,), and their count."""
        if not rows.any():
            return []
        return [f"{sentence.format(rows=self._rows(rows))}: {rows.sum():,}."]

    def cells_note(self, sentence: str, cells: Array, values: Array | None = None) -> list[str]:
        """The same with {channels} too, from a mask (channels, samples), and maybe {values}."""
        if not cells.any():
            return []
        names = [str(self.names[channel]) for channel in np.flatnonzero(cells.any(axis=1))]
        codes = [] if values is None else [f"{code:g}" for code in np.unique(values[cells])]
        text = sentence.format(
            channels=f"channel{'s' * (len(names) > 1)} {listed(names)}",
            rows=self._rows(np.any(cells, axis=0)),
            values=listed(codes),
        )
        return [f"{text}: {cells.sum():,}."]

    def _rows(self, rows: Array) -> str:
        parts: list[str] = []
        named, several = 0, len(self.bounds) > 2
        owners = np.flatnonzero(np.logical_or.reduceat(rows, self.bounds[:-1]))
        for owner in owners[:MOST_NAMED]:
            starts, stops = spans(rows[self.bounds[owner] : self.bounds[owner + 1]])
            room = MOST_NAMED - len(parts)
            for start, stop in zip(starts[:room], stops[:room], strict=True):
                span = f"{start}" if stop - start == 1 else f"{start}–{stop - 1}"
                parts.append(f"{span} of recording {owner}" if several else span)
                named += int(stop - start)
        total = int(rows.sum())
        return f"row{'s' * (total > 1)} {listed(parts, total - named)}, from 0"


def listed(words: Sequence[str], more: int = 0) -> str:
    """Such as "a, b, c, d and 3 more"."""
    more += max(len(words) - MOST_NAMED, 0)
    words = [*words[:MOST_NAMED], *[f"{more:,} more"] * (more > 0)]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
