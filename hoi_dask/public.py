"""The persistence paper's 13 public data sets (Benson et al., 2018), and downloading them."""

import hashlib
import io
import os
from difflib import get_close_matches
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import urlopen

from platformdirs import user_cache_path

from bayes_this import InputError
from hoi_dask.events.formats.streams import open_input
from hoi_dask.runtime.console import progress, silenced

ADDRESS = "https://raw.githubusercontent.com/arbenson/ScHoLP-Data/"
COMMIT = "c830836d89870e41c665bfbac60adac42c766970"
PARTS = ("nverts", "simplices", "times", "node-labels")


class Dataset(NamedTuple):
    """Table 2's counts, the paper's settings, and how the SHA-256 of the parts in a row starts."""

    nodes: int
    events: int
    bins: int
    span: int
    checksum: str = ""


DATASETS = {
    "coauth-DBLP": Dataset(1_924_991, 3_700_067, 83, 30),
    "coauth-MAG-Geology": Dataset(1_256_385, 1_590_335, 219, 30),
    "coauth-MAG-History": Dataset(1_014_734, 1_812_511, 219, 30),
    "contact-high-school": Dataset(327, 172_035, 84, 30, "82f250c36408e968941804a6"),
    "contact-primary-school": Dataset(242, 106_879, 108, 30, "5abffbaf00fc03dac2199e1c"),
    "email-Enron": Dataset(143, 10_883, 43, 20, "2373082a3d7eb231c4302bd1"),
    "email-Eu": Dataset(998, 234_760, 38, 15, "c56d1c5a0958ba5077c2b939"),
    "NDC-classes": Dataset(1_161, 49_724, 59, 20, "69824f2fa988916d72fe1b49"),
    "NDC-substances": Dataset(5_311, 112_405, 59, 15, "b5e61da50c1e12703e885729"),
    "tags-ask-ubuntu": Dataset(3_029, 271_233, 104, 30, "7e3a08d041c8bd270cf68a0a"),
    "tags-math-sx": Dataset(1_629, 822_059, 89, 30, "9f47cea5a1d4199647adbf3d"),
    "threads-ask-ubuntu": Dataset(125_602, 192_947, 92, 30, "585be8397174c0fab479cd73"),
    "threads-math-sx": Dataset(176_445, 719_792, 85, 30),
}


def find_dataset(name: str) -> str | None:
    """The public data set of this name in any letter case."""
    return next((known for known in DATASETS if known.casefold() == name.casefold()), None)


def fetch(name: str, *, quiet: bool = False) -> Path:
    """Download and check a public data set, unless it is in the cache, and return its folder.

    The variables HOI_DASK_CACHE and HOI_DASK_MIRROR replace the cache folder and the address.
    """
    known = find_dataset(name)
    if known is None:
        choices = ", ".join(get_close_matches(name, DATASETS, cutoff=0.5) or DATASETS)
        raise InputError(f"There is no public data set {name}. Choose from: {choices}.")
    cache = Path(os.environ.get("HOI_DASK_CACHE") or user_cache_path("hoi-dask")).expanduser()
    if not (cache / known).exists():
        cache.mkdir(parents=True, exist_ok=True)
        address = os.environ.get("HOI_DASK_MIRROR", ADDRESS + COMMIT).rstrip("/")
        with TemporaryDirectory(prefix=".partial-", dir=cache) as scratch, silenced(quiet):
            (draft := Path(scratch, known)).mkdir()
            files = [draft / f"{known}-{part}.txt.gz" for part in PARTS]
            for file in files:
                _download(f"{address}/{known}/{file.name}", file, optional=file == files[-1])
            _check(known, [file for file in files if file.exists()])
            if not (cache / known).exists():  # another process may have been quicker
                draft.rename(cache / known)
    return cache / known


def _download(url: str, target: Path, *, optional: bool) -> None:
    try:
        with (
            urlopen(url, timeout=30) as response,
            progress(target.name, int(response.headers["Content-Length"] or 0)) as advance,
            target.open("wb") as file,
        ):
            while chunk := response.read(2**16):
                advance(file.write(chunk))
    except (OSError, HTTPException, ValueError) as error:
        if not (optional and isinstance(error, HTTPError) and error.code == 404):
            raise InputError(f"Can't download {url}: {error}. Nothing was kept.") from None


def _check(name: str, files: list[Path]) -> None:
    dataset = DATASETS[name]
    sizes, members, times, *_ = map(_unpacked, files)
    nodes = len({line.strip() for line in io.BytesIO(members)} - {b""})
    counts = nodes, len(sizes.split()), len(times.split())
    if counts != (dataset.nodes, dataset.events, dataset.events):
        raise InputError(
            "The download of {} has {:,} nodes, {:,} events and {:,} times, but the paper has "
            "{:,} nodes and {:,} events. Nothing was kept.".format(name, *counts, *dataset[:2])
        )
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    if not digest.startswith(dataset.checksum):
        raise InputError(f"The download of {name} has the wrong checksum. Nothing was kept.")


def _unpacked(file: Path) -> bytes:
    with open_input(str(file)) as text:
        return text.read()
