"""The `hoi-dask` command. It only parses and prints; the work is in the Python functions."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from bayes_this import InputError
from hoi_dask.cli import events, series  # noqa: F401  (importing a module registers its commands)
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


def main() -> None:
    for library in ("OMP", "OPENBLAS", "MKL"):  # Dask's threads already fill the cores
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(200_000)  # importing the stack makes many objects and no garbage
    status = run(sys.argv[1:])
    sys.stdout.flush()
    os._exit(status)  # all is closed, and unloading the stack would take half a second
