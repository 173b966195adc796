"""Which origins to learn from and to test at. Each choice uses only what was known by then."""

from math import ceil
from typing import NamedTuple

import numpy as np

from hoi_dask.arrays import Array, offsets_of
from hoi_dask.events.units import find_gaps
from hoi_dask.learning.sampling import blind_origins
from hoi_dask.options import Measuring

TRAINING_ORIGINS = 30
ORIGINS_PER_HORIZON = 10
BACKTESTS = 3
USUAL_UNITS, LEAST_PROGRESS = 3, 0.75


class Exposure(NamedTuple):
    """The recorded `units` of a horizon, and how much sooner they come than all of its units."""

    units: int
    earliness: float = 0


class Calendar(NamedTuple):
    """The units that are known at one origin, which is the last of them."""

    volume: Array  # events in each unit
    measuring: Measuring

    @property
    def origin(self) -> int:
        return len(self.volume) - 1

    @property
    def window(self) -> range:
        """A HOI that appears in these units is *active*, and gets a forecast."""
        return range(self.origin - self.measuring.observe, self.origin + 1)

    def until(self, origin: int) -> "Calendar":
        return self._replace(volume=self.volume[: origin + 1])

    @property
    def progress(self) -> float:
        """How much of the last unit seems to have passed, by its events against the usual number.

        Data seldom end where a unit does. Taken at face value, a unit that has just begun would
        halve the forecast.
        """
        earlier = self.volume[:-1][self.volume[:-1] > 0][-USUAL_UNITS:]
        if not len(earlier) or not self.volume[-1]:
            return 1.0
        return min(float(self.volume[-1] / np.median(earlier)), 1.0)

    @property
    def is_unfinished(self) -> bool:
        return self.progress < LEAST_PROGRESS

    def recorded_after(self, origin: int) -> Array:
        """For the finished units of an origin's horizon, whether they lie outside the gaps."""
        recorded = np.ones(len(self.volume) - self.is_unfinished, bool)
        for gap in find_gaps(self.volume):
            recorded[gap.start : gap.stop] = False
        return recorded[origin + 1 : origin + self.measuring.horizon + 1]

    def usable(self) -> Array:
        """The earlier origins with events in a whole window, and a horizon mostly outside gaps."""
        observe, horizon = self.measuring.observe, self.measuring.horizon
        gaps = [(gap.start, gap.stop - 1) for gap in find_gaps(self.volume)]
        blind, before = blind_origins(gaps, len(self.volume), horizon), offsets_of(self.volume > 0)
        origins = np.arange(observe, self.origin - self.is_unfinished)
        return origins[(before[origins + 1] > before[origins - observe]) & ~blind[origins]]

    def complete(self) -> Array:
        """The usable origins whose whole horizon has passed."""
        usable = self.usable()
        return usable[usable <= self.origin - self.measuring.horizon]

    def training_origins(self) -> list[int]:
        """The latest usable origins, most of them complete. Empty unless one is complete."""
        usable, complete = self.usable(), self.complete()
        if not len(complete):
            return []
        stride = ceil(self.measuring.horizon / ORIGINS_PER_HORIZON)
        _, firsts = np.unique((usable - self.measuring.observe) // stride, return_index=True)
        latest = {*usable[firsts][-TRAINING_ORIGINS:].tolist(), int(complete[-1])}
        return [origin for origin in sorted(latest) if self.recorded_after(origin).any()]

    def backtest_origins(self) -> list[int]:
        """The latest complete origins at which a forecast was possible, some way apart. If there
        are any, also those after them at the same pace, whose horizon has only partly passed."""
        complete, horizon = self.complete(), self.measuring.horizon
        step = max(horizon // BACKTESTS, 1)
        chosen: list[int] = []
        for origin in complete[complete >= complete[0] + horizon][::-1].tolist():
            if len(chosen) < BACKTESTS and (not chosen or origin <= chosen[0] - step):
                chosen.insert(0, origin)
        later = np.intersect1d(
            self.origin - horizon + step * np.arange(1, BACKTESTS), self.usable()
        )
        origins = chosen + later.tolist() if chosen else []
        return [origin for origin in origins if self.recorded_after(origin).any()]

    def exposure(self, origin: int) -> Exposure:
        """Of an origin after which some unit was recorded."""
        leads, recorded = np.log1p(np.arange(self.measuring.horizon)), self.recorded_after(origin)
        earliness = leads.mean() - leads[: len(recorded)][recorded].mean()
        return Exposure(int(recorded.sum()), float(earliness))
