"""The `hoi-dask` command. It only parses and prints; the work is in the Python functions."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from bayes_this import InputError

# Importing a module registers its commands.
from hoi_dask.cli import demo, events, forecast, series, simulate  # noqa: F401
from hoi_dask.cli.app import app

MISTAKE, INTERRUPTED = 2, 130


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        app(list(arguments), exit_on_error=False, print_error=False)
    except (CycloptsError, InputError, OSError) as error:
        print(f"hoi-dask: {error}", file=sys.stderr)
        return MISTAKE
    except KeyboardInterrupt:
        print("hoi-dask: Interrupted. The same command resumes the job.", file=sys.stderr)
        return INTERRUPTED
    return 0


def _interrupt(*_: object) -> None:
    logging.disable()  # a cluster that is torn down has much to say, and none of it helps
    raise KeyboardInterrupt


def main() -> None:
    for library in ("OMP", "OPENBLAS", "MKL"):  # Dask's threads already fill the cores
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, _interrupt)
    gc.set_threshold(200_000)  # importing the stack makes many objects and no garbage
    status = run(sys.argv[1:])
    sys.stdout.flush()
    os._exit(status)  # all is closed, and unloading the stack would take half a second
