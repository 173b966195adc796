import pytest
from hypothesis import HealthCheck, settings

from hoi_dask.options import Running
from hoi_dask.runtime.cluster import connect

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="module")
def client():
    """A real cluster on loopback, which jobs find as the current client."""
    with connect(Running(threads=2, quiet=True)) as client:
        yield client
