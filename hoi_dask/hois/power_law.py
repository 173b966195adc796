"""The power law of persistence (the paper's Table 3)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from hoi_dask.arrays import Array

FAR_ABOVE, SIGNIFICANT_SDS = 2, 4


class PowerLaw(NamedTuple):
    """frequency = scale * persistence ** -exponent. All NaN if fewer than two values occur."""

    exponent: float
    scale: float
    r2: float

    def expected(self, persistence: pd.Series) -> pd.Series:
        return self.scale * persistence**-self.exponent


def count_spans(hois: pa.Table, span: int) -> Array:
    """How many of `hois` have each `span_persistence`."""
    return np.bincount(hois["span_persistence"].drop_null().to_numpy(), minlength=span + 1)


def fit_power_law(frequency: Array) -> PowerLaw:
    """A least-squares line on log axes. `frequency[p]` is the number of HOIs of persistence p."""
    values = np.flatnonzero(frequency)
    if len(values) < 2:
        return PowerLaw(np.nan, np.nan, np.nan)
    x, y = np.log(values), np.log(frequency[values])
    slope, intercept = np.polyfit(x, y, 1)
    r2 = np.corrcoef(x, y)[0, 1] ** 2 if np.ptp(y) else np.nan
    return PowerLaw(float(-slope), float(np.exp(intercept)), float(r2))


def power_law_table(frequencies: Mapping[int, Array]) -> pd.DataFrame:
    """A row for each size, over the HOIs whose `span_persistence` is known."""
    rows = []
    for size, frequency in frequencies.items():
        law, hois = fit_power_law(frequency), int(frequency.sum())
        mean = frequency @ np.arange(len(frequency)) / hois if hois else np.nan
        rows.append((size, hois, law.r2, law.exponent, mean))
    return pd.DataFrame(rows, columns=["size", "hois", "r2", "exponent", "mean_persistence"])


def frequency_table(frequencies: Mapping[int, Array]) -> pd.DataFrame:
    """The distributions behind the fits: `size`, `span_persistence` and its number of `hois`."""
    rows = [
        (size, value, frequency[value])
        for size, frequency in frequencies.items()
        for value in np.flatnonzero(frequency)
    ]
    return pd.DataFrame(rows, columns=["size", "span_persistence", "hois"])


def fit_frequency_table(spans: pd.DataFrame) -> PowerLaw:
    """The fit to one size's rows of `frequency_table`."""
    return fit_power_law(np.bincount(spans["span_persistence"], spans["hois"]))


def anomaly_table(spans: pd.DataFrame) -> pd.DataFrame:
    """The rows of `frequency_table` far above the line, with the number of HOIs `expected`.

    Far above: in the upper half of the values, at twice the line, and beyond Poisson noise.
    """
    expected, upper = pd.Series(np.nan, spans.index), pd.Series(False, spans.index)
    for _, own in spans.groupby("size"):
        values = own["span_persistence"]
        expected[own.index] = fit_frequency_table(own).expected(values)
        upper[own.index] = values > values.max() / 2
    least = np.maximum(FAR_ABOVE * expected, expected + SIGNIFICANT_SDS * np.sqrt(expected + 1))
    return spans.assign(expected=expected)[upper & (spans["hois"] >= least)]
