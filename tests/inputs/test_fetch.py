"""Downloading public data sets, from a server on loopback."""

import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import hoi_dask
from hoi_dask.cli import run as command
from hoi_dask.public import DATASETS, Dataset
from tests.shared import SHARED, needs_shared

PARTS = {"nverts": b"2\n2\n", "simplices": b"1\n2\n2\n5\n", "times": b"0\n100\n"}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The server's folder, with a data set called toy."""
    (root := tmp_path / "served/toy").mkdir(parents=True)
    packed = {part: gzip.compress(text) for part, text in PARTS.items()}
    for part, content in packed.items():
        (root / f"toy-{part}.txt.gz").write_bytes(content)
    checksum = hashlib.sha256(b"".join(packed.values())).hexdigest()
    monkeypatch.setitem(DATASETS, "toy", Dataset(3, 2, bins=7, span=4, checksum=checksum))
    handler = partial(SimpleHTTPRequestHandler, directory=root.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HOI_DASK_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HOI_DASK_CACHE", str(tmp_path / "cache"))
        yield root
        server.shutdown()


def test_a_second_fetch_needs_no_server(served):
    folder = hoi_dask.fetch("TOY")
    assert gzip.decompress((folder / "toy-times.txt.gz").read_bytes()) == PARTS["times"]
    served.rename(served.with_name("gone"))
    assert hoi_dask.fetch("toy") == folder


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "404"),
        (gzip.compress(PARTS["simplices"])[:-9], "truncated"),
        (b"<html>Sign in</html>", "damaged"),
        (gzip.compress(b"1\n2\n2\n1\n"), "has 2 nodes.* the paper has 3 nodes"),
        (gzip.compress(b"1\n2\n1\n5\n"), "wrong checksum"),
    ],
    ids=["missing", "cut", "page", "counts", "checksum"],
)
def test_a_bad_download_leaves_nothing(served, tmp_path, content, message):
    file = served / "toy-simplices.txt.gz"
    file.unlink() if content is None else file.write_bytes(content)
    with pytest.raises(hoi_dask.InputError, match=message):
        hoi_dask.fetch("toy")
    assert not list((tmp_path / "cache").iterdir())


def test_a_name_brings_the_papers_defaults(served, client, tmp_path):
    def settings(*options):
        assert command(["persistence", "toy", "-o", str(tmp_path / "out"), *options]) == 0
        manifest = hoi_dask.open_result(tmp_path / "out").manifest
        return manifest["counts"]["units"], manifest["settings"]["span"]

    assert settings() == (7, 4)
    assert settings("--unit", "50", "--span", "30") == (3, 30)


def test_a_misspelled_name(served):
    with pytest.raises(hoi_dask.InputError, match="Choose from: email-Enron"):
        hoi_dask.fetch("email-Enrom")


@needs_shared
def test_real_files_pass_the_checks(served):
    for folder in (SHARED / "data/benson").iterdir():
        served.with_name(folder.name).symlink_to(folder)
        assert len(list(hoi_dask.fetch(folder.name).iterdir())) == len(list(folder.iterdir()))
