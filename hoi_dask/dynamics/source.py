"""Telling what kind of series the user gave, and reading them in tasks."""

import os
import posixpath
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import Delayed, delayed
from dask.tokenize import tokenize

from bayes_this import InputError
from hoi_dask.dynamics import formats
from hoi_dask.dynamics.options import Sampling
from hoi_dask.dynamics.recording import Recording, Table, to_recordings
from hoi_dask.dynamics.text import read_text
from hoi_dask.events.formats.streams import plain_name
from hoi_dask.events.source import ENDINGS
from hoi_dask.runtime import storage

READERS: dict[tuple[str, ...], Callable[[str, Sampling], list[Table]]] = {
    ENDINGS["parquet"]: formats.read_parquet,
    (".npy",): formats.read_npy,
    (".edf", ".bdf"): formats.read_edf,
}
UNREADABLE = (".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".npz", ".mat", ".h5", ".json", ".fif")
NOT_SERIES = re.compile(r"readme.*|(.*-)?truth\.csv")  # the second is what simulate writes


class Series(NamedTuple):
    """Recordings of one system, all with the same channels in the same order."""

    states: list[Recording]
    derivatives: list[Recording]  # one for each, or none

    @property
    def samples(self) -> int:
        return sum(len(recording.values) for recording in self.states)

    def cut(self, start: int, stop: int) -> "Series":
        """Some samples of the recordings laid end to end, with their seams."""
        ends = np.cumsum([0, *(len(recording.values) for recording in self.states)])
        touched = np.flatnonzero((ends[:-1] < stop) & (ends[1:] > start))
        spans = {n: slice(max(start - ends[n], 0), stop - ends[n]) for n in touched.tolist()}
        return Series(*([own[n].rows(rows) for n, rows in spans.items() if own] for own in self))

    def arguments(self) -> dict[str, Any]:
        """As the keywords of `bayes_this.infer`."""
        states, derivatives = (
            [pd.DataFrame(r.values, columns=r.names, copy=False) for r in own] for own in self
        )
        if derivatives:
            return {"states": states, "derivatives": derivatives}
        return {"states": states, "times": [recording.times for recording in self.states]}


@dataclass(frozen=True)
class Source:
    """Files, or else arrays and frames."""

    files: list[str]
    objects: list[Any]

    def describe(self) -> dict[str, Any]:
        """Where the input is, and a fingerprint that changes when it does."""
        if self.objects:
            return {"name": "the given series", "fingerprint": tokenize(self.objects)}
        return storage.describe_input(self.files)

    def read(self, sampling: Sampling, scratch: str, *, timed: bool) -> list[Delayed]:
        """Tasks that each give a list of recordings."""
        if self.files:
            # Names are as short as tells the files apart, so a single file needs none.
            shared = posixpath.commonpath(self.files)
            names = [posixpath.normpath(url).removeprefix(shared).lstrip("/") for url in self.files]
            return [
                delayed(read_series)(url, name, sampling, timed)
                for url, name in zip(self.files, names, strict=True)
            ]
        tables = []
        for number, given in enumerate(self.objects):
            is_frame = isinstance(given, pd.DataFrame)
            name = "the data frame" if is_frame else "the array"
            name = name if len(self.objects) == 1 else f"recording {number}"
            tables += (formats.from_frame if is_frame else formats.from_array)(given, name)
        # The values go by file: that spares the scheduler, and outlives any worker.
        recordings = _recordings(tables, "", sampling, timed)
        with storage.open_file(scratch, "wb") as file:
            for recording in recordings:
                np.save(file, recording.values)
                np.save(file, [] if recording.times is None else recording.times)
        bare = [recording.rows(np.arange(0)) for recording in recordings]
        return [delayed(load_series)(delayed(bare, traverse=False), scratch)]


def load_series(bare: list[Recording], url: str) -> list[Recording]:
    with storage.open_file(url) as file:
        stored = [(np.load(file), np.load(file)) for _ in bare]
    return [
        own._replace(values=values, times=None if own.times is None else times)
        for own, (values, times) in zip(bare, stored, strict=True)
    ]


def find_series(series: Any, besides: str | None = None) -> Source:
    """`series` is a path, folder, glob or URL, an array or a frame, or a list of those.

    `besides` is a file that may lie among them, and holds something else.
    """
    given = list(series) if isinstance(series, list | tuple) else [series]
    given = [item.compute() if hasattr(item, "npartitions") else item for item in given]
    if given and all(isinstance(item, pd.DataFrame | np.ndarray) for item in given):
        return Source([], given)
    if not given or not all(isinstance(item, str | os.PathLike) for item in given):
        raise InputError("Series come as paths, or as arrays and data frames, or a list of either.")
    found = (url for place in given for url in sorted(storage.expand(place), key=_by_number))
    files = [url for url in dict.fromkeys(found) if not NOT_SERIES.fullmatch(plain_name(url))]
    files = [url for url in files if url != besides]
    for url in files:
        if plain_name(url).endswith(UNREADABLE):
            raise InputError(f"{url} can't be read. Save it as CSV, Parquet, .npy or EDF.")
    sizes = (size for url in files for size in storage.file_sizes(url).values())
    formats.require_bytes(sum(sizes), "The input")
    if not files:
        raise InputError(f"There are no series at {given[0]}.")
    return Source(files, [])


def _by_number(url: str) -> list[str]:
    """So that run2 comes before run10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", url)]


def load(states: Source, derivatives: Source | None, sampling: Sampling, scratch: str) -> Delayed:
    """The task that holds the whole `Series`."""
    parts = [
        source.read(sampling, f"{scratch}/{name}", timed=not derivatives) if source else []
        for name, source in {"states": states, "derivatives": derivatives}.items()
    ]
    series: Delayed = delayed(join_recordings)(*parts)
    return series


def read_series(url: str, name: str, sampling: Sampling, timed: bool) -> list[Recording]:
    known = (read for endings, read in READERS.items() if plain_name(url).endswith(endings))
    return _recordings(next(known, read_text)(url, sampling), name, sampling, timed)


def _recordings(tables: list[Table], name: str, sampling: Sampling, timed: bool) -> list[Recording]:
    """Labelled by the file's `name`, the table's number and the recording column, as needed."""
    recordings = []
    for number, table in enumerate(tables):
        for own in to_recordings(table, sampling, timed=timed):
            words = [name, str(number) if len(tables) > 1 else "", own.label]
            recordings.append(own._replace(label=": ".join(filter(None, words))))
    return recordings


def join_recordings(
    state_parts: Sequence[list[Recording]], derivative_parts: Sequence[list[Recording]]
) -> Series:
    states, derivatives = (
        [r for part in own for r in part] for own in (state_parts, derivative_parts)
    )
    if not states:
        raise InputError("The input holds no recording.")
    formats.require_size(sum(recording.values.size for recording in states), "The input")
    names = states[0].names
    series = Series([_aligned(recording, states[0]) for recording in states], [])
    if series.samples < len(names):
        raise InputError(
            f"{states[0].source} has {series.samples:,} rows and {len(names):,} columns. Rows must "
            "be samples: transpose it, or give at least as many samples as channels."
        )
    if not derivatives:
        for recording in states:
            if recording.times is None:
                raise InputError(
                    f"{recording.source} has no column named time. Give --time-column, the step "
                    "--dt, or measured --derivatives."
                )
        return series
    if len(derivatives) != len(states):
        raise InputError(
            f"There are {len(states)} recordings, and derivatives for {len(derivatives)}."
        )
    for own, slopes in zip(states, derivatives, strict=True):
        if own.values.shape != slopes.values.shape:
            raise InputError(
                f"{own.source} has the shape {own.values.shape} and its derivatives, "
                f"{slopes.source}, have {slopes.values.shape}. They must be the same."
            )
    # Columns such as dx, dy stand for the states' columns in order.
    named = [
        slopes
        if _folded(slopes.names).keys() & _folded(names)
        else slopes._replace(names=own.names)
        for own, slopes in zip(states, derivatives, strict=True)
    ]
    return series._replace(derivatives=[_aligned(slopes, states[0]) for slopes in named])


def _aligned(recording: Recording, first: Recording) -> Recording:
    """With the channels of `first`, in its order."""
    if recording.names == first.names:
        return recording
    own, wanted = _folded(recording.names), _folded(first.names)
    if own.keys() != wanted.keys() or not len(own) == len(first.names) == len(recording.names):
        odd = ", ".join(sorted(own.keys() ^ wanted.keys()))[:200]
        raise InputError(
            f"{first.source} and {recording.source} differ in the channels {odd}. Choose the "
            "shared ones with --channels."
        )
    places = [own[name] for name in wanted]
    return recording._replace(names=first.names, values=recording.values[:, places])


def _folded(names: Sequence[Hashable]) -> dict[str, int]:
    return {str(name).casefold(): place for place, name in enumerate(names)}
