from itertools import count

import pytest

import hoi_dask


@pytest.fixture
def run(client, tmp_path):
    """Run `persistence` on a source, or on the content of a file called `name`."""
    numbers = count()

    def persistence(source, name="events.csv", **options):
        if isinstance(source, bytes) or (isinstance(source, str) and "\n" in source):
            (tmp_path / name).write_bytes(source if isinstance(source, bytes) else source.encode())
            source = tmp_path / name
        return hoi_dask.persistence(source, tmp_path / f"result-{next(numbers)}", **options)

    return persistence
