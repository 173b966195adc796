import pytest

import hoi_dask


@pytest.fixture(scope="session")
def events(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "events.parquet"
    hoi_dask.simulate_events(path, events=20_000, years=30)
    return path
