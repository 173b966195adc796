"""One job at a time in a result folder."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from bayes_this import InputError
from hoi_dask.runtime import storage


@contextmanager
def exclusive(lock: str, folder: str) -> Iterator[None]:
    """Hold the file `lock`, or refuse. A job that was killed holds nothing."""
    busy = f"Another job is writing to {folder}. Wait for it, or choose another folder."
    with (_lock_file if storage.is_local(lock) else _lock_object)(lock, busy):
        yield


@contextmanager
def _lock_file(path: str, busy: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        held = FileLock(path).acquire(blocking=False)
    except Timeout:
        raise InputError(busy) from None
    with held:
        yield


@contextmanager
def _lock_object(url: str, busy: str) -> Iterator[None]:
    """Object stores have no locks, but they can create an object only if it is absent."""
    filesystem, path = storage.locate(url)
    me = {"host": socket.gethostname(), "process": os.getpid()}
    if storage.exists(url):
        holder = storage.read_json(url)
        if holder["host"] != me["host"]:
            raise InputError(f"{busy} If the job on {holder['host']} is gone, delete {url}.")
        if not psutil.pid_exists(holder["process"]):
            storage.remove(url)
    try:
        filesystem.pipe_file(path, json.dumps(me).encode(), mode="create")
    except FileExistsError:
        raise InputError(busy) from None
    try:
        yield
    finally:
        storage.remove(url)
