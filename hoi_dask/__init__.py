"""Persistence and inference of higher-order interactions, on Dask.

Names load on first use, so that importing the package and `hoi-dask --help` are instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from bayes_this import InputError as InputError
    from hoi_dask.dynamics.job import infer as infer
    from hoi_dask.forecasting.job import forecast as forecast
    from hoi_dask.forecasting.lookup import show as show
    from hoi_dask.lazy import lazy_features as lazy_features
    from hoi_dask.lazy import lazy_hois as lazy_hois
    from hoi_dask.pipeline import features as features
    from hoi_dask.pipeline import persistence as persistence
    from hoi_dask.public import fetch as fetch
    from hoi_dask.runtime.cluster import cluster as cluster
    from hoi_dask.runtime.result import Result as Result
    from hoi_dask.runtime.result import open_result as open_result
    from hoi_dask.simulation.dynamics import simulate_dynamics as simulate_dynamics
    from hoi_dask.simulation.events import simulate_events as simulate_events
    from hoi_dask.study.job import analyze as analyze
    from hoi_dask.sweeps.job import sweep as sweep
    from hoi_dask.tour import demo as demo

_HOMES = {
    "InputError": "bayes_this",
    "Result": "hoi_dask.runtime.result",
    "analyze": "hoi_dask.study.job",
    "cluster": "hoi_dask.runtime.cluster",
    "demo": "hoi_dask.tour",
    "features": "hoi_dask.pipeline",
    "fetch": "hoi_dask.public",
    "forecast": "hoi_dask.forecasting.job",
    "show": "hoi_dask.forecasting.lookup",
    "infer": "hoi_dask.dynamics.job",
    "simulate_dynamics": "hoi_dask.simulation.dynamics",
    "sweep": "hoi_dask.sweeps.job",
    "persistence": "hoi_dask.pipeline",
    "simulate_events": "hoi_dask.simulation.events",
    "lazy_features": "hoi_dask.lazy",
    "lazy_hois": "hoi_dask.lazy",
    "open_result": "hoi_dask.runtime.result",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hoi_dask' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
