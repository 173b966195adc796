"""Real `dask scheduler`, `dask worker` and `hoi-dask` processes, all on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return found


@contextmanager
def started(*arguments, **options):
    """A Python process that doesn't outlive the block, nor do its children."""
    with psutil.Popen([sys.executable, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.Error):
                for member in [*process.children(recursive=True), process]:
                    member.kill()


@contextmanager
def scheduler(folder, *arguments, **options):
    """Yield the address of a new scheduler."""
    file = folder / "scheduler.json"
    own = ["--port", 0, "--scheduler-file", file, *LOOPBACK, *arguments]
    with started("-m", "dask", "scheduler", *own, **QUIET, **options):
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"]


def worker(address, *arguments, env=os.environ):
    own = ["--nthreads", 1, "--no-nanny", "--no-dashboard", *LOOPBACK, *arguments]
    env = {**env, "OPENBLAS_NUM_THREADS": "1"}  # as a nanny would
    return started("-m", "dask", "worker", address, *own, **QUIET, env=env)


def command(*arguments, **options):
    return started(
        "-m",
        "hoi_dask",
        *arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def outcome(*arguments, **options):
    """The exit status and standard error of a hoi-dask command."""
    with command(*arguments, **options) as process:
        _, errors = process.communicate(timeout=300)
        return process.returncode, errors
