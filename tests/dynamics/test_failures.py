"""Losing a worker costs time and nothing else."""

import os
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from distributed import WorkerPlugin

import bayes_this
import hoi_dask
from hoi_dask.dynamics import fitting
from hoi_dask.dynamics.edges import spell_sources
from tests.dynamics.systems import recorded

pytestmark = pytest.mark.slow


def die_once(marker):
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return
    os._exit(1)


class DieAfterAFit(WorkerPlugin):
    def __init__(self, marker):
        self.marker = marker

    def transition(self, key, start, finish, **_):
        if str(key).startswith("fit_nodes") and (start, finish) == ("executing", "memory"):
            die_once(self.marker)


def fragile(marker, seed, x):
    if x == 5:
        die_once(marker)
    return {"y": seed % 100 + x}


@pytest.fixture(scope="module")
def processes():
    with hoi_dask.cluster(workers=2, threads=1, quiet=True) as client:
        yield client
        client.wait_for_workers(2)  # closing is slow while one is still restarting


def test_infer_survives_a_killed_worker(processes, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "LONGEST_TASK", 1e-9)
    processes.register_plugin(DieAfterAFit(tmp_path / "died"))
    result = hoi_dask.infer(recorded(), tmp_path / "result", quiet=True)
    assert (tmp_path / "died").exists()
    expected = spell_sources(bayes_this.infer(recorded(), times="time").edges)
    pd.testing.assert_frame_equal(result.table("edges"), expected, rtol=1e-7)


def test_a_sweep_survives_a_killed_worker(processes, tmp_path):
    table = hoi_dask.sweep(partial(fragile, tmp_path / "died"), {"x": range(9)}, repeats=5)
    assert (tmp_path / "died").exists()
    assert len(table) == 45 and (table["y"] == table["seed"] % 100 + table["x"]).all()
