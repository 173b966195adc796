"""Keeping BLAS on one thread.

NumPy and SciPy each bring a thread pool. On the many small products here the two fight for the
cores, and make a fit several times slower. One thread also gives the same digits everywhere.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import scipy.linalg  # noqa: F401  (its BLAS must be loaded for the controller to find it)
from threadpoolctl import ThreadpoolController

_controller, _limit, _lock, _users = ThreadpoolController(), ExitStack(), Lock(), 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the process's, so the first caller sets it and the last one lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller.limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
