"""A hypergraph for each recording, and what they have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from bayes_this.errors import InputError
from bayes_this.result import Result


@dataclass(frozen=True, repr=False)
class Subjects:
    """results: by the recording's number, from 0.
    unusable: why the other recordings could not be fitted.
    """

    results: dict[int, Result]
    unusable: dict[int, str]

    @classmethod
    def of(cls, outcomes: Sequence[Result | InputError]) -> "Subjects":
        """Raises the first refusal, if no recording could be fitted."""
        results = {number: own for number, own in enumerate(outcomes) if isinstance(own, Result)}
        if not results:
            raise InputError(str(outcomes[0]))
        return cls(results, {n: str(own) for n, own in enumerate(outcomes) if n not in results})

    @property
    def edges(self) -> pd.DataFrame:
        """Each result's `edges`, with the number of its `recording`."""
        frames = [own.edges.assign(recording=number) for number, own in self.results.items()]
        return pd.concat([own for own in frames if len(own)] or frames, ignore_index=True)

    @property
    def shared(self) -> pd.DataFrame:
        """For each listed effect, the number and the `share` of the fitted `recordings` that list
        it, and its mean `coefficient` in those. The most common come first."""
        effects = self.edges.groupby(["order", "target", "sources"], as_index=False, sort=False)
        table = effects.agg(recordings=("recording", "size"), coefficient=("coefficient", "mean"))
        table.insert(4, "share", table["recordings"] / len(self.results))
        return table.sort_values("recordings", ascending=False, kind="stable", ignore_index=True)

    def __repr__(self) -> str:
        shared = self.shared
        return (
            f"{len(self.results):,} recordings were fitted, and {len(self.unusable):,} could not "
            f"be. Of the {len(shared):,} effects that they list, "
            f"{(shared['share'] > 0.5).sum():,} are listed in more than half."
        )
