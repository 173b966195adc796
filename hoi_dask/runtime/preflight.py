"""Checks, before any work, that a cluster can run a job."""

from collections.abc import Callable, Sequence

from distributed import Client

from bayes_this import InputError
from hoi_dask.runtime.console import say

PACKAGES = ("hoi_dask", "dask", "distributed")


def check_cluster(client: Client, paths: Sequence[str] = ()) -> None:
    """Refuse a cluster that runs other software than this process, or doesn't see `paths`."""
    versions, unseen = _probes()
    if not client.nthreads():
        say("Waiting for a worker to join the cluster")
        client.wait_for_workers(1)
    expected = versions(PACKAGES)
    found = {"The scheduler": client.run_on_scheduler(versions, PACKAGES)}
    found |= {f"Worker {name}": seen for name, seen in client.run(versions, PACKAGES).items()}
    for machine, installed in found.items():
        for package, version in expected.items():
            if installed[package] != version:
                name = package.replace("_", "-")
                has = f"has {name} {installed[package]}" if installed[package] else f"lacks {name}"
                raise InputError(
                    f"{machine} {has}. Install {name} {version}, as here, on the scheduler and "
                    "on every worker."
                )
    for worker, missing in client.run(unseen, list(paths)).items():
        if missing:
            raise InputError(
                f"Worker {worker} can't see {missing}. Input and output must be on storage that "
                "the workers share, under the same path, or behind a URL such as s3://."
            )


def _probes() -> tuple[Callable[..., dict[str, str | None]], Callable[..., str | None]]:
    """Local functions travel by value, so these run even where the package is missing."""

    def versions(packages: Sequence[str]) -> dict[str, str | None]:
        from importlib import import_module

        found: dict[str, str | None] = {}
        for package in packages:
            try:
                found[package] = getattr(import_module(package), "__version__", None)
            except ImportError:
                found[package] = None
        return found

    def unseen(paths: Sequence[str]) -> str | None:
        from hoi_dask.runtime.storage import exists

        for path in paths:
            try:
                if not exists(path):
                    return path
            except Exception as error:  # every storage library has its own
                return f"{path} ({error})"
        return None

    return versions, unseen
