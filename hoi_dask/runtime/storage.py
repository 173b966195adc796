"""Files, local or behind an fsspec URL. Both are plain strings, so that tasks can carry them."""

import json
import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import fsspec

from bayes_this import InputError

if TYPE_CHECKING:
    import pandas as pd

Location = str | os.PathLike[str]


def is_local(url: str) -> bool:
    return "://" not in url


def locate(url: str) -> tuple[Any, str]:
    """The file system that holds `url`, and the path on it."""
    if is_local(url):
        return fsspec.filesystem("file"), url
    try:
        filesystem, path = fsspec.core.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise InputError(f"Can't open {url}: {error}") from error
    filesystem.invalidate_cache()  # other processes write to the same folders
    return filesystem, path


def absolute(location: Location) -> str:
    """A spelling of `location` that means the same on every worker."""
    url = os.fspath(location).removeprefix("file://")
    return Path(url).expanduser().resolve().as_posix() if is_local(url) else url.rstrip("/")


def exists(url: str) -> bool:
    filesystem, path = locate(url)
    return bool(filesystem.exists(path))


def file_sizes(url: str) -> dict[str, int]:
    """Bytes in the file `url`, or in each file below it, by sorted URL."""
    filesystem, path = locate(url)
    found = filesystem.find(path, detail=True)
    return {url + name[len(path) :]: found[name]["size"] for name in sorted(found)}


def expand(location: Location) -> list[str]:
    """The files that a path, folder or glob stands for, without a folder's hidden files."""
    url = absolute(location)
    filesystem, path = locate(url)
    if filesystem.isdir(path):
        files = [
            file
            for file in file_sizes(url)
            if not any(part.startswith((".", "_")) for part in file[len(url) :].split("/"))
        ]
    elif filesystem.exists(path):
        files = [url]
    else:
        matches = filesystem.glob(path) if any(mark in path for mark in "*?[") else []
        spell = str if is_local(url) else filesystem.unstrip_protocol
        files = [file for match in sorted(matches) for file in expand(spell(match))]
    if not files:
        raise InputError(f"There is no file at {os.fspath(location)}.")
    return files


def fingerprint(urls: list[str]) -> list[str]:
    """For each file, a token that changes whenever the file does."""
    return [filesystem.ukey(path) for filesystem, path in map(locate, urls)]


def describe_input(urls: list[str]) -> dict[str, Any]:
    """For a manifest: a short name, the files, and one fingerprint of them all."""
    from dask.tokenize import tokenize  # late, since `show` does without Dask

    name = posixpath.basename(posixpath.commonpath(urls)) or "the input"
    return {"name": name, "files": urls, "fingerprint": tokenize(urls, fingerprint(urls))}


@contextmanager
def open_file(url: str, mode: str = "rb", *, compression: str | None = None) -> Iterator[IO[bytes]]:
    """Open a binary file, making its folder when it is written."""
    filesystem, path = locate(url)
    if "r" not in mode and is_local(url):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    with fsspec.core.OpenFile(filesystem, path, mode, compression=compression) as file:
        yield file


@contextmanager
def open_arrow(url: str, mode: str = "rb") -> Iterator[Any]:
    """Open a file for Arrow. Its own local files don't hold the GIL, so threads run in parallel."""
    import pyarrow as pa

    with open_file(url, mode) as file:
        if is_local(url):
            with pa.OSFile(url, mode) as native:
                yield native
        else:
            yield file


def read_bytes(url: str, start: int | None = None, stop: int | None = None) -> bytes:
    filesystem, path = locate(url)
    return bytes(filesystem.cat_file(path, start=start, end=stop))


def write_bytes(url: str, content: bytes) -> None:
    """Write `content`, whole or not at all."""
    draft = f"{url}.partial" if is_local(url) else url  # object stores show only whole objects
    with open_file(draft, "wb") as file:
        file.write(content)
    if draft != url:
        Path(draft).replace(url)


def read_json(url: str) -> Any:
    return json.loads(read_bytes(url))


def write_json(url: str, content: Any) -> None:
    write_bytes(url, json.dumps(content, indent=1, default=_plain).encode())


def as_json(content: Any) -> Any:
    """`content` as it would come back from a JSON file."""
    return json.loads(json.dumps(content, default=_plain))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def read_csv(url: str) -> "pd.DataFrame":
    """A table that `write_csv` wrote. Only an empty cell is missing: NA is somebody's name."""
    import pandas as pd

    with open_file(url) as file:
        return pd.read_csv(file, keep_default_na=False, na_values=[""])


def write_csv(url: str, table: "pd.DataFrame") -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    texts = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]).columns
    safe = table.assign(**{name: table[name].map(_defuse, na_action="ignore") for name in texts})
    write_bytes(url, safe.to_csv(index=False, lineterminator="\n").encode())


def _defuse(cell: Any) -> Any:
    runs = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if runs else cell


def move(source: str, target: str) -> None:
    """Move a file or folder to a place that is free. On a local disk this is one rename."""
    if is_local(source):
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        Path(source).rename(target)
        return
    for file in file_sizes(source):
        filesystem, path = locate(file)
        filesystem.cp_file(path, locate(target + file[len(source) :])[1])
        filesystem.rm_file(path)


def remove(url: str) -> None:
    """Delete a file or folder, if it is there."""
    filesystem, path = locate(url)
    if is_local(url) and filesystem.isdir(path):
        filesystem.rm(path, recursive=True)
        return
    for file in file_sizes(url):
        filesystem.rm_file(locate(file)[1])
