"""A forecast and its backtest, in sentences for the terminal and the report."""

from collections.abc import Mapping
from typing import NamedTuple

from hoi_dask.forecasting.backtest import SIMPLE, Backtest
from hoi_dask.forecasting.forecaster import MODEL, Choice
from hoi_dask.forecasting.origins import Calendar
from hoi_dask.forecasting.scoring import Scored

NAMES = {
    MODEL: "the model",
    "forest": "the paper's forest",
    "zero": "zero",
    "mean": "the training mean",
    "rate": "the window's rate",
    "base_rate": "the base rate",
    "fixed": "a fixed interval",
}
PARTS = ("expected persistence", "the probability", "the interval")


class Findings(NamedTuple):
    calendar: Calendar
    scored: Mapping[int, Scored]
    backtest: Backtest
    choices: Mapping[int, Choice]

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
        measuring = self.calendar.measuring
        if not self.backtest.origins:
            needed = measuring.units_to_label + measuring.horizon
            return [
                f"The forecast is untested: a backtest takes at least {needed} units with groups "
                "(1 + --observe + twice --horizon), and horizons mostly outside gaps. The data "
                f"have {self.calendar.origin + 1}."
            ]
        notices = []
        for size, choice in self.choices.items():
            if self.scored[size].hois and not self.backtest.rmse(size):
                notices.append(
                    f"The forecast of size {size} is untested: no such HOI was active at the "
                    "backtest's origins."
                )
            parts = zip(PARTS, choice, strict=True)
            if used := [f"{NAMES[method]} for {part}" for part, method in parts if method != MODEL]:
                notices.append(
                    f"At size {size} the model didn't beat the simple baselines in the backtest, "
                    f"so the forecast uses {', and '.join(used)}."
                )
        return notices
