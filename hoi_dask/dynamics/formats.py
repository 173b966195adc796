"""One reader for each format whose values already have types."""

import io
import warnings
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayes_this import InputError
from hoi_dask.dynamics.options import Sampling
from hoi_dask.dynamics.recording import Table, find_column
from hoi_dask.events.formats.streams import open_input, plain_name

MAX_VALUES, MAX_COLUMNS, MAX_BYTES = 250_000_000, 10_000, 2**31


def require_bytes(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source} has at least {size / 2**30:.1f} GiB, and the limit is {MAX_BYTES // 2**30}. "
            "Give fewer channels or a shorter recording. Text is larger than .npy or Parquet."
        )


def unpack(url: str) -> bytes:
    """A file's content. Its size on disk doesn't tell what it unpacks to."""
    content = io.BytesIO()
    with open_input(url) as file:
        while content.write(file.read(2**24)):
            require_bytes(content.tell(), url)
    return content.getvalue()


def require_size(values: int, source: str) -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"{source} holds {values:,} values, and the limit is {MAX_VALUES:,}. "
            "Give fewer channels or a shorter recording."
        )


def require_width(columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Rows must be "
            "samples: if they are channels, transpose it."
        )


def from_frame(frame: pd.DataFrame, source: str) -> list[Table]:
    """The index may hold the times or tell recordings apart, and is never a channel."""
    require_size(frame.size, source)
    require_width(frame.shape[1], source)
    numbered = all(isinstance(name, int | np.integer) for name in frame.columns)
    names = [int(name) if numbered else str(name).strip() for name in frame.columns]
    index = frame.index.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame.index
    levels = {
        str(name or ""): index.get_level_values(level)
        for level, name in enumerate(index.names)
        if name not in names and (name or index.dtype.kind in "fmM")
    }
    frame = frame.set_axis(names, axis=1).reset_index(drop=True)
    if levels:
        frame = pd.concat([pd.DataFrame(levels), frame], axis=1)
    return [Table(source, frame, lambda row: f"row {row + 1} of {source}", levels=list(levels))]


def from_array(array: Any, source: str) -> list[Table]:
    """(samples, channels), or (recordings, samples, channels)."""
    if array.dtype.names and array.ndim == 1:
        return from_frame(pd.DataFrame(array), source)
    if array.ndim not in (2, 3) or array.dtype.kind not in "biuf":
        raise InputError(
            f"{source} holds {array.dtype} in the shape {array.shape}. Give real numbers, with a "
            "row for each sample and a column for each channel."
        )
    require_size(array.size, source)
    values = np.ma.filled(array.astype(np.float64, copy=False), np.nan)
    if array.ndim == 2:
        return from_frame(pd.DataFrame(values, copy=False), source)
    return [from_array(own, f"recording {n} of {source}")[0] for n, own in enumerate(values)]


def read_npy(url: str, _: Sampling) -> list[Table]:
    formats, content = np.lib.format, io.BytesIO(unpack(url))
    try:
        first = formats.read_magic(content) == (1, 0)
        read_header = formats.read_array_header_1_0 if first else formats.read_array_header_2_0
        shape, _order, kind = read_header(content)
    except ValueError as error:
        raise InputError(f"{url} is damaged, or not a .npy file: {error}") from None
    if kind.hasobject:
        raise InputError(f"{url} holds pickled objects, which are never loaded. Save numbers.")
    require_size(prod(shape), url)
    try:
        content.seek(0)
        array = formats.read_array(content, allow_pickle=False)
    except ValueError as error:
        raise InputError(f"{url} is truncated: {error}") from None
    return from_array(array, url)


def read_parquet(url: str, _: Sampling) -> list[Table]:
    content = pa.BufferReader(unpack(url))
    try:
        table = pq.ParquetFile(content)
        require_size(table.metadata.num_rows * table.metadata.num_columns, url)
        return from_frame(table.read(use_threads=False).to_pandas(use_threads=False), url)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{url} is damaged, or not a Parquet file: {error}") from None


def read_edf(url: str, sampling: Sampling) -> list[Table]:
    signals: dict[Any, Any] = {}
    for number, signal in enumerate(_edf_signals(url), 1):  # labels need not differ
        signals[f"{signal.label} ({number})" if signal.label in signals else signal.label] = signal
    ignored = [find_column(name, [*signals], url) for name in sampling.ignore or ()]
    chosen = [find_column(name, [*signals], url) for name in sampling.chosen] or signals
    used = {name: signals[name] for name in chosen if name not in ignored}
    rates = {signal.sampling_frequency: name for name, signal in used.items()}
    if len(rates) != 1:
        examples = ", ".join(f"{label} at {rate:g} Hz" for rate, label in rates.items())
        raise InputError(
            f"The channels of {url} must share one rate, and it has {examples or 'none'}. "
            "Choose among them with --channels or --ignore."
        )
    require_size(sum(len(signal.digital) for signal in used.values()), url)
    frame = pd.DataFrame({name: signal.data for name, signal in used.items()})
    frame[ignored] = 0.0  # they may have another rate, and are dropped as in any other format
    return [Table(url, frame, lambda row: f"sample {row + 1} of {url}", dt=1 / min(rates))]


def _edf_signals(url: str) -> Any:
    try:
        import edfio
    except ImportError:
        raise InputError(f"To read {url}, install hoi-dask[edf] here and on the workers.") from None
    content = unpack(url)
    read = edfio.read_bdf if plain_name(url).endswith(".bdf") else edfio.read_edf
    try:
        with warnings.catch_warnings(action="ignore"):
            recording = read(content, header_encoding="latin-1")
        # The library only warns of a wrong length. -1 means that the recorder didn't count.
        if (promised := int(content[236:244])) not in (-1, found := recording.num_data_records):
            raise ValueError(f"its header promises {promised} records, and it holds {found}")
        continuous = "+D" not in recording.reserved or recording.is_continuous
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise InputError(f"{url} is damaged, or not an EDF file: {error}") from None
    if not continuous:
        raise InputError(f"{url} has pauses (EDF+D). Save each continuous part as its own file.")
    return recording.signals
