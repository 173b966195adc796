"""Killed workers and clients, interruptions, full disks, and clusters that can't do the job."""

import os
import resource
import signal
import socket
from contextlib import ExitStack, suppress
from functools import partial

import psutil
import pytest
from distributed import Client, Security, WorkerPlugin

import hoi_dask
from tests.running.processes import command, outcome, scheduler, wait_until, worker

pytestmark = pytest.mark.slow


def snapshot(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {
        str(file.relative_to(folder)): file.read_bytes()
        for file in files
        if ".hoi-dask" not in file.parts
    }


def tables(folder):
    return {
        name: own for name, own in snapshot(folder).items() if name.endswith((".csv", ".parquet"))
    }


def in_stage(folder, name):
    """Whether the stage has begun to write."""
    return any(folder.glob(f".hoi-dask/stages/{name}-*/*"))


@pytest.fixture(scope="module")
def expected(events, tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    assert outcome("features", events, "-o", folder)[0] == 0
    return tables(folder)


def kill_after_each(names, markers):
    """Kill the first worker to finish a task of each of these names, before it can tell."""

    class Killer(WorkerPlugin):  # local, so that it reaches the workers by value
        def transition(self, key, start, finish, **_):
            name = str(key).split("-")[0]
            if name in names and (start, finish) == ("executing", "memory"):
                with suppress(FileExistsError):
                    (markers / name).touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

    return Killer()


def test_a_worker_killed_in_each_stage_changes_nothing(events, tmp_path):
    jobs = [["analyze", events, "--sizes", 3, "--null"], ["forecast", events, "--sizes", 3]]
    names = {"write_events", "count_hois", "measure_features", "relate_feature", "fit"}
    names |= {"count_null_hois", "score_part"}
    (markers := tmp_path / "killed").mkdir()

    with scheduler(tmp_path) as address, Client(address) as client, ExitStack() as stack:
        client.register_plugin(kill_after_each(names, markers))
        workers = []

        def keep_two_workers_until_done(process):
            if sum(own.poll() is None for own in workers) < 2:
                workers.append(stack.enter_context(worker(address)))
            return process.poll() is not None

        for job in jobs:
            assert outcome(*job, "-o", tmp_path / "calm")[0] == 0
            with command(*job, "-o", tmp_path / "rough", "--scheduler", address) as process:
                wait_until(partial(keep_two_workers_until_done, process), 600)
                assert process.returncode == 0, process.stderr.read()
    assert {marker.name for marker in markers.iterdir()} == names
    assert tables(tmp_path / "rough") == tables(tmp_path / "calm")


@pytest.mark.parametrize(
    ("how", "workers"), [(signal.SIGKILL, 1), (signal.SIGINT, 1), (signal.SIGINT, 2)]
)
def test_a_stopped_job_keeps_earlier_results_and_resumes(events, expected, tmp_path, how, workers):
    assert outcome("persistence", events, "-o", tmp_path, "--bins", 5)[0] == 0
    before = snapshot(tmp_path)
    with command(
        "features", events, "-o", tmp_path, "--workers", workers, start_new_session=True
    ) as process:
        wait_until(lambda: in_stage(tmp_path, "hois"))
        children = process.children(recursive=True)
        os.killpg(process.pid, how)
        _, errors = process.communicate(timeout=60)
    if how == signal.SIGINT:
        assert (process.returncode, errors.splitlines()[1:]) == (
            130,
            ["hoi-dask: Interrupted. The same command resumes the job."],
        )
    wait_until(lambda: all(not c.is_running() or c.status() == "zombie" for c in children), 20)
    assert snapshot(tmp_path) == before

    status, errors = outcome("features", events, "-o", tmp_path)
    assert (status, "Reusing events" in errors) == (0, True)
    assert tables(tmp_path) == expected


def test_a_disk_that_takes_no_more(events, expected, tmp_path):
    assert outcome("persistence", events, "-o", tmp_path)[0] == 0
    before = snapshot(tmp_path)

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    status, errors = outcome("features", events, "-o", tmp_path, "--quiet", preexec_fn=small_files)
    assert (status, len(errors.splitlines())) == (2, 1)
    assert snapshot(tmp_path) == before
    assert outcome("features", events, "-o", tmp_path)[0] == 0
    assert tables(tmp_path) == expected


@pytest.mark.parametrize("workers", [1, 2])
def test_a_running_job_listens_on_loopback_and_has_its_folder_alone(events, tmp_path, workers):
    with command("analyze", events, "-o", tmp_path, "--workers", workers) as process:
        wait_until(lambda: in_stage(tmp_path, "events"))
        family = [process, *process.children(recursive=True)]
        sockets = [own for member in family for own in member.net_connections()]
        assert {own.laddr.ip for own in sockets if own.status == psutil.CONN_LISTEN} == {
            "127.0.0.1"
        }
        with pytest.raises(hoi_dask.InputError, match="Another job is writing"):
            hoi_dask.persistence(events, tmp_path)


def test_a_scheduler_that_is_not_there(events, tmp_path, monkeypatch):
    monkeypatch.setattr("hoi_dask.runtime.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(hoi_dask.InputError, match="Can't reach a Dask scheduler"):
            hoi_dask.persistence(events, tmp_path, scheduler=f"127.0.0.1:{unused.getsockname()[1]}")


@pytest.mark.parametrize(
    ("preload", "message"),
    [
        ("import sys; sys.modules['hoi_dask'] = None", "lacks hoi-dask"),
        ("import hoi_dask; hoi_dask.__version__ = '0.0.1'", "has hoi-dask 0.0.1"),
        ("from hoi_dask.runtime import storage; storage.exists = lambda url: False", "can't see"),
    ],
    ids=["missing", "version", "paths"],
)
def test_a_worker_that_cannot_do_the_job(events, tmp_path, preload, message):
    (script := tmp_path / "preload.py").write_text(preload)
    with (
        scheduler(tmp_path) as address,
        worker(address, "--preload", script),
        pytest.raises(hoi_dask.InputError, match=f"Worker .* {message}"),
    ):
        hoi_dask.persistence(events, tmp_path / "out", scheduler=address)


def test_tls_and_the_address_through_dasks_configuration(events, expected, tmp_path):
    keys = Security.temporary()
    (tmp_path / "cert.pem").write_text(keys.tls_ca_file)
    (tmp_path / "key.pem").write_text(keys.tls_client_key)
    env = os.environ | {
        "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True",
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(tmp_path / "cert.pem"),
    }
    for role in ("CLIENT", "SCHEDULER", "WORKER"):
        for part in ("cert", "key"):
            env[f"DASK_DISTRIBUTED__COMM__TLS__{role}__{part.upper()}"] = f"{tmp_path}/{part}.pem"
    with scheduler(tmp_path, "--protocol", "tls", env=env) as address, worker(address, env=env):
        assert address.startswith("tls://")
        env["DASK_SCHEDULER_ADDRESS"] = address
        status, errors = outcome("features", events, "-o", tmp_path / "out", env=env)
    assert status == 0, errors
    assert tables(tmp_path / "out") == expected
