"""Finding or starting the cluster that a job runs on."""

import logging
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from typing import Any

import dask
from dask.system import CPU_COUNT
from dask.utils import format_bytes, parse_bytes
from distributed import Client, LocalCluster
from distributed.system import MEMORY_LIMIT
from threadpoolctl import threadpool_limits

from bayes_this import InputError
from hoi_dask.options import Running
from hoi_dask.runtime.console import say, silenced

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10
LEAST_WORKER_MEMORY = 2**29
LEAVE_CTRL_C_TO_CLIENT = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
LOCAL_SETTINGS = {
    # A paused worker waits for memory that nobody else on this machine is going to free.
    "distributed.worker.memory.pause": False,
    # Dask's value makes worker processes return every array's pages, and fault them in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # These wake up many times a second, and take the GIL from the tasks.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}


@contextmanager
def connect(running: Running) -> Iterator[Client]:
    """Yield a client, which is the current one inside the block.

    In order of preference: the given scheduler, the current client, the scheduler in Dask's
    configuration, or a new cluster on loopback. Only what was started here is closed again.
    """
    with ExitStack() as stack:
        stack.enter_context(silenced(running.quiet))
        client = None if running.scheduler else current_client()
        if client is None:
            address = running.scheduler or dask.config.get("scheduler-address", None)
            client = stack.enter_context(
                _remote_client(address) if address else _local_client(running)
            )
            say(f"Dashboard: {client.dashboard_link}")
        stack.enter_context(client.as_current())
        # A user's frame travels in the graph on purpose: scattered data die with their worker.
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
        )
        # Tasks are the unit of parallelism, so threads inside BLAS would only compete with them.
        stack.enter_context(threadpool_limits(1))
        yield client


def cluster(**options: Any) -> AbstractContextManager[Client]:
    """One cluster for all the jobs in a ``with`` block. `options` are the fields of `Running`."""
    return connect(Running(**options))


def current_client() -> Client | None:
    try:
        return Client.current()
    except ValueError:
        return None


def _remote_client(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Can't reach a Dask scheduler at {address}: {error.__cause__ or error}. Check the "
            "address, that the scheduler runs, and the TLS settings if it uses them."
        ) from error


@contextmanager
def _local_client(running: Running) -> Iterator[Client]:
    workers = running.workers or 1
    with (
        dask.config.set(LOCAL_SETTINGS),
        _script_hidden(),
        LocalCluster(
            n_workers=workers,
            processes=workers > 1,
            threads_per_worker=running.threads or max(CPU_COUNT // workers, 1),
            memory_limit=_worker_memory(running.memory_limit, workers),
            protocol="tcp",
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
            preload=[LEAVE_CTRL_C_TO_CLIENT] if workers > 1 else [],
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@contextmanager
def _script_hidden() -> Iterator[None]:
    """With this spec, worker processes don't run the user's script again, so it needs no guard."""
    script = sys.modules["__main__"]
    own, script.__spec__ = getattr(script, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        script.__spec__ = own


def _worker_memory(total: str | None, workers: int) -> int:
    try:
        share = (MEMORY_LIMIT if total is None else parse_bytes(total)) // workers
    except ValueError:
        raise InputError(f"--memory-limit takes a size such as 8GiB, not {total}.") from None
    if share < LEAST_WORKER_MEMORY:
        raise InputError(
            f"Each worker needs at least {format_bytes(LEAST_WORKER_MEMORY)} and would get "
            f"{format_bytes(share)}. Raise --memory-limit or lower --workers."
        )
    return int(share)
