"""The samples as the checks see them: their steps, and how large a step usually is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_this.arrays import Array
from bayes_this.channels import wrap

MEASURED_STEPS = 1_000  # enough to tell a channel's usual step


@dataclass(frozen=True)
class Traces:
    values: Array  # (channels, samples), NaN where missing
    opens: Array  # (samples,) whether a sample is the first of its stretch
    waits: Array | None  # (samples,) time since the last sample, in usual intervals; None if even
    phases: bool
    abundances: bool

    def without(self, dirt: Array) -> "Traces":
        """With NaN in some cells (channels, samples), or in whole rows (samples,)."""
        return replace(self, values=np.where(dirt, np.nan, self.values)) if dirt.any() else self

    def distance(self, one: Array, other: Array) -> Array:
        change = wrap(one - other) if self.phases else one - other
        return np.asarray(np.abs(change, out=change))

    @cached_property
    def steps(self) -> Array:
        """(channels, samples) the size of the step into each sample, or NaN if there is none."""
        steps = self.distance(self.values, np.roll(self.values, 1, axis=1))
        steps[:, self.opens] = np.nan
        if self.waits is not None:
            steps /= np.maximum(self.waits, 1)  # a longer wait explains a longer step
        return steps

    @cached_property
    def usual_step(self) -> Array:
        """(channels,) the size that nine in ten moves stay below. NaN if a channel never moves."""
        steps = self.steps
        if steps.shape[1] > MEASURED_STEPS:  # drawn, as a stride could fall in with a cycle
            chosen = np.random.default_rng(0).choice(steps.shape[1], MEASURED_STEPS, replace=False)
            steps = steps.take(chosen, axis=1)
        return quantile(np.where(steps > 0, steps, np.nan), 0.9)


def quantile(table: Array, share: float) -> Array:
    """Of each row, ignoring NaN and rounding down. Far faster than `np.nanquantile`."""
    ranked = np.sort(table, axis=1)
    last = np.maximum((ranked == ranked).sum(axis=1) - 1, 0)
    return np.asarray(ranked[np.arange(len(table)), (share * last).astype(int)])


def spans(flags: Array) -> tuple[Array, Array]:
    """Where each run of True starts, and where it stops."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def covered(starts: Array, stops: Array, samples: int) -> Array:
    """(samples,) whether each sample lies in one of the spans, which may overlap."""
    depth = np.bincount(starts, minlength=samples + 1) - np.bincount(stops, minlength=samples + 1)
    return np.asarray(depth.cumsum()[:-1] > 0)
