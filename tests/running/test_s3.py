"""Input and output behind URLs, on an S3 mock on loopback."""

import fsspec
import pytest
from moto.server import ThreadedMotoServer

import hoi_dask
from hoi_dask.runtime.lock import exclusive

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def bucket():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "testing")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        fsspec.filesystem("s3").mkdir("data")
        yield "s3://data"
    server.stop()


@pytest.mark.parametrize("name", ["events.parquet", "events.csv.gz", "benson"])
def test_from_a_bucket_to_a_bucket(client, bucket, tmp_path, name):
    hoi_dask.simulate_events(f"{bucket}/{name}", events=500)
    hoi_dask.simulate_events(tmp_path / name, events=500)
    remote = hoi_dask.features(f"{bucket}/{name}*", f"{bucket}/out", sizes=[2])
    local = hoi_dask.features(tmp_path / name, tmp_path / "out", sizes=[2])
    for table in ("labels", "units", "hois/2", "features/2"):
        assert remote.table(table).equals(local.table(table))
    assert not fsspec.filesystem("s3", use_listings_cache=False).find(f"{bucket}/out/.hoi-dask")


def test_one_job_at_a_time(bucket, events):
    with (
        exclusive(f"{bucket}/busy/.hoi-dask/lock", "busy"),
        pytest.raises(hoi_dask.InputError, match="Another job is writing"),
    ):
        hoi_dask.persistence(events, f"{bucket}/busy")
