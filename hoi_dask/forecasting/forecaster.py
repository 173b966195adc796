"""All that is learnt at one origin."""

from collections.abc import Mapping
from typing import NamedTuple

from scipy.special import logit

from hoi_dask.forecasting.baselines import Baselines, fit_baselines
from hoi_dask.forecasting.model import Model, fit_model
from hoi_dask.forecasting.origins import Calendar, Exposure
from hoi_dask.forecasting.predictors import Description
from hoi_dask.forecasting.samples import Samples
from hoi_dask.forecasting.spread import Forecast

MODEL = "model"


class Forecaster(NamedTuple):
    model: Model
    baselines: Mapping[int, Baselines]

    def forecast(self, hois: Description, size: int, exposure: Exposure, method: str) -> Forecast:
        """By the model or, with the model's spread around it, by a simple baseline."""
        if method == MODEL:
            log_odds = self.model.log_odds(hois.predictors, exposure.earliness)
        else:
            log_odds = logit(self.baselines[size].rates(hois)[method])
        return self.model.spreads[size].forecast(log_odds, exposure.units)


def learn(samples: Mapping[int, Samples], calendar: Calendar, seed: int) -> Forecaster | None:
    """From samples by origin, with as much of their future as `calendar` knows. None if empty."""
    if not any(samples.values()):
        return None
    baselines = {size: fit_baselines(samples, calendar, size) for size in calendar.measuring.sizes}
    return Forecaster(fit_model(samples, calendar, seed), baselines)
