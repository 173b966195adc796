"""Timing whole processes, and the inputs that several benchmarks share."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

PUBLIC = Path(os.environ.get("HOI_DASK_PUBLIC", Path(__file__).parents[2] / "shared/data"))
WORK = Path(tempfile.gettempdir()) / "hoi-dask-benchmarks"
HOI_DASK = [sys.executable, "-m", "hoi_dask"]
AUTHORS = {"coauth-DBLP": 1924991, "coauth-MAG-Geology": 1256385, "coauth-MAG-History": 1014734}


class Timing(NamedTuple):
    seconds: float
    gib: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gib:.1f} GiB"


def measure(command: Sequence[object], output: Path | None = None, repeats: int = 1) -> Timing:
    """The fastest of `repeats` runs, each into an empty `output`, and its peak memory."""
    timings = []
    for _ in range(repeats):
        if output:
            shutil.rmtree(output, ignore_errors=True)
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.05)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, list(map(str, command)))
        timings.append(Timing(time.perf_counter() - started, peak / 2**30))
    return min(timings)


def time_job(job: str, *arguments: object, repeats: int = 1) -> Timing:
    """Time a hoi-dask command, whose results are left in WORK / "result"."""
    output = WORK / "result"
    return measure([*HOI_DASK, job, *arguments, "-o", output, "--quiet"], output, repeats)


def generated(profile: str = "coauth-DBLP", scale: float = 1, ending: str = ".parquet") -> Path:
    """Generated members on a real profile of event sizes and years, made once."""
    import hoi_dask

    path = WORK / f"{profile}-{scale:g}{ending}"
    if not path.exists():
        hoi_dask.simulate_events(
            path,
            profile=PUBLIC / "profiles" / profile,
            nodes=round(AUTHORS[profile] * scale),
            events=None if scale == 1 else round(3_700_067 * scale),
        )
    return path


def print_row(*cells: object, header: bool = False) -> None:
    """A row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def chosen(*groups: Iterable[str]) -> list[list[str]]:
    """From each group, the names that start with a word of the command line; all if none does."""
    words, lists = tuple(sys.argv[1:]), [list(group) for group in groups]
    for word in words:
        if not any(name.startswith(word) for names in lists for name in names):
            sys.exit(f"{word!r} is none of: {'; '.join(', '.join(names) for names in lists)}.")
    return [[name for name in names if name.startswith(words)] or names for names in lists]
