"""All that is learnt at one origin, and which of it a forecast is to use."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hoi_dask.forecasting.baselines import Baselines, fit_baselines
from hoi_dask.forecasting.model import Model, fit_model
from hoi_dask.forecasting.origins import Calendar
from hoi_dask.forecasting.predictors import Description
from hoi_dask.forecasting.samples import Samples
from hoi_dask.forecasting.spread import Forecast

MODEL = "model"


class Choice(NamedTuple):
    """The method behind each part of one size's forecast."""

    expected: str = MODEL  # or zero, mean, rate
    probability: str = MODEL  # or base_rate
    interval: str = MODEL  # or fixed


class Forecaster(NamedTuple):
    model: Model
    baselines: Mapping[int, Baselines]

    def forecast(self, hois: Description, size: int, units: int, choice: Choice) -> Forecast:
        expected, probability, low, high = self.model.forecast(hois, size, units)
        simple = self.baselines[size]
        if choice.expected != MODEL:
            expected = simple.expected(hois, units)[choice.expected]
        if choice.probability != MODEL:
            probability = np.full_like(probability, simple.base_rate)
        if choice.interval != MODEL:
            low, high = np.full_like(low, simple.low), np.full_like(high, simple.high)
        return Forecast(expected, probability, low, high)


def learn(samples: Mapping[int, Samples], calendar: Calendar, seed: int) -> Forecaster | None:
    """From samples by origin, with as much of their future as `calendar` knows. None if empty."""
    if not any(samples.values()):
        return None
    baselines = {size: fit_baselines(samples, calendar, size) for size in calendar.measuring.sizes}
    return Forecaster(fit_model(samples, calendar, seed), baselines)
