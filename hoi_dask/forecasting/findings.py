"""A forecast and its backtest, in sentences for the terminal and the report."""

from collections.abc import Mapping
from typing import NamedTuple

from hoi_dask.forecasting.backtest import SIMPLE, Backtest
from hoi_dask.forecasting.forecaster import MODEL
from hoi_dask.forecasting.origins import Calendar
from hoi_dask.forecasting.scoring import Scored

NAMES = {
    MODEL: "the model",
    "forest": "the paper's forest",
    "zero": "zero",
    "mean": "the training mean",
    "rate": "the window's rate",
}


class Findings(NamedTuple):
    calendar: Calendar
    scored: Mapping[int, Scored]
    backtest: Backtest
    methods: Mapping[int, str]

    def summary(self) -> list[str]:
        origin, horizon = self.calendar.origin, self.calendar.measuring.horizon
        lines = []
        for size, (hois, returning, _) in self.scored.items():
            line = (
                f"Forecast, size {size}: about {returning:,.0f} of {hois:,} active HOIs will "
                f"appear in units {origin + 1}-{origin + horizon}"
            )
            if rmse := self.backtest.rmse(size):
                best = min(SIMPLE, key=rmse.__getitem__)
                line += f" (backtest RMSE {rmse[MODEL]:.3g}; {NAMES[best]} {rmse[best]:.3g})"
            lines.append(line)
        return lines

    def notices(self) -> list[str]:
        unfinished = (
            "The last unit has far fewer events than those before it. The forecast takes it as "
            "unfinished, and not as a decline."
        )
        return [unfinished] * self.calendar.is_unfinished + self._caveats()

    def _caveats(self) -> list[str]:
        measuring = self.calendar.measuring
        if self.backtest.errors.empty:
            needed = measuring.units_to_label + measuring.horizon
            return [
                f"The forecast is untested: a backtest takes at least {needed} units with groups "
                "(1 + --observe + twice --horizon), and horizons mostly outside gaps. The data "
                f"have {self.calendar.origin + 1}."
            ]
        return [notice for size in self.methods if (notice := self._caveat(size))]

    def _caveat(self, size: int) -> str | None:
        method, rmse = self.methods[size], self.backtest.rmse(size)
        if not self.scored[size].hois:
            return None
        if method != MODEL:
            return (
                f"At size {size} the model didn't beat the simple baselines in the backtest, so "
                f"the forecast uses the best of them: {NAMES[method]}."
            )
        if not rmse:
            return f"The forecast of size {size} is untested: no such HOI was active earlier."
        if rmse[best := min(SIMPLE, key=rmse.__getitem__)] < rmse[MODEL]:
            return (
                f"At size {size} the backtest is mixed: {NAMES[best]} did better over the complete "
                "horizons, but the model won at some origins. The forecast uses the model."
            )
        return None
