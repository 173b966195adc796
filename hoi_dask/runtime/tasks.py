"""Running delayed tasks, and moving data between partitions."""

from collections.abc import Mapping, Sequence
from typing import Any

import dask
from dask.delayed import Delayed, delayed
from distributed import KilledWorker, as_completed

from bayes_this import InputError
from hoi_dask.runtime.cluster import current_client
from hoi_dask.runtime.console import progress, shows_progress


def gather(label: str, tasks: Sequence[Delayed]) -> list[Any]:
    """Compute `tasks`, with a progress bar, and bring their (small) results here."""
    client = current_client()
    if client is None or not tasks:
        return list(dask.compute(*tasks))
    futures = client.compute(list(tasks))
    try:
        if shows_progress():
            with progress(label, len(futures)) as advance:
                for future in as_completed(futures):
                    if future.status != "finished":
                        break
                    advance(1)
        return list(client.gather(futures))
    except KilledWorker as error:
        raise InputError(
            f"{label} failed: workers died repeatedly in {error.task}, most likely for lack of "
            "memory. Give each worker more (--memory-limit), or fewer --threads."
        ) from error
    except BaseException:
        client.cancel(futures)
        raise


def hold(tasks: Sequence[Delayed]) -> object:
    """Keep the results of `tasks` on the workers while the returned object lives.

    Later graphs that contain these tasks then find them done. Unlike graphs on persisted
    collections, they stay whole, so they can always compute again what was lost or let go.
    """
    client = current_client()
    return client.compute(list(tasks)) if client and tasks else None


def exchange(
    splits: Sequence[Delayed], targets: Sequence[Sequence[int]], count: int
) -> list[list[Delayed]]:
    """The pieces that each of `count` new partitions receives.

    `splits[i]` computes a mapping from new partition to piece, which has the keys `targets[i]`.
    Unlike a data-frame shuffle, this moves arrays without copying them within a worker, and has
    no task for two partitions that have nothing to say to each other.
    """
    received: list[list[Delayed]] = [[] for _ in range(count)]
    for split, own in zip(splits, targets, strict=True):
        for target in own:
            received[target].append(delayed(send_piece)(split, target))
    return received


def send_piece(pieces: Mapping[int, Any], target: int) -> Any:
    return pieces[target]
