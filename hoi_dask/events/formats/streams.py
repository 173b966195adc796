"""Opening an input file that may be compressed, and naming what is wrong with it."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from zipfile import BadZipFile

from fsspec.utils import infer_compression

from bayes_this import InputError
from hoi_dask.runtime import storage


def is_compressed(url: str) -> bool:
    return infer_compression(url) is not None


def plain_name(url: str) -> str:
    """The file's name in lower case, without the ending of its compression."""
    name = url.rsplit("/", 1)[-1].lower()
    return name.rpartition(".")[0] if is_compressed(url) else name


@contextmanager
def open_input(url: str) -> Iterator[IO[bytes]]:
    try:
        with storage.open_file(url, compression=infer_compression(url)) as file:
            yield file
    except EOFError:
        raise InputError(f"{url} is truncated: its compressed data end too early.") from None
    except UnicodeError as error:
        raise wrong_encoding(url, getattr(error, "encoding", "that encoding")) from None
    except (OSError, zlib.error, lzma.LZMAError, BadZipFile) as error:
        if getattr(error, "errno", None):  # the system's complaint, not the file's
            raise
        raise InputError(f"{url} is damaged: {error}") from None


def wrong_encoding(url: str, encoding: str) -> InputError:
    return InputError(
        f"{url} is not text in {encoding}. Give its --encoding, such as cp1252 or utf-16."
    )
