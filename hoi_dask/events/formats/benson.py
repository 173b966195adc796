"""Benson folders: event sizes, members and times in three files of one value a line.

Compressed text can only be read from its start, so one task streams each file into scratch batches,
and the tasks that make the blocks then pick their own stretch of all three.
"""

import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from dask.delayed import Delayed, delayed

from bayes_this import InputError
from hoi_dask.arrays import Array, balanced_cuts, offsets_of
from hoi_dask.events.block import BLOCK_ROWS, Block, make_block
from hoi_dask.events.formats.streams import open_input, plain_name
from hoi_dask.events.ids import TEXT, as_text
from hoi_dask.options import Reading
from hoi_dask.runtime import storage
from hoi_dask.runtime.tasks import gather

PARTS = ("nverts", "simplices", "times")
FILE_NAME = re.compile(rf"(.*?)-?({'|'.join(PARTS)}|node-labels)\.txt")


class Spool(NamedTuple):
    """A file's values in scratch batches. Batch i starts at value `offsets[i]`."""

    url: str
    offsets: Array
    sums: Array

    def read(self, start: int, stop: int) -> pa.Array:
        first = max(int(self.offsets.searchsorted(start, side="right")) - 1, 0)
        with storage.open_arrow(self.url) as file:
            spool = pa.ipc.open_file(file)
            batches = map(spool.get_batch, range(first, int(self.offsets.searchsorted(stop))))
            values = pa.Table.from_batches(batches, spool.schema)[0]
        return values[start - self.offsets[first] : stop - self.offsets[first]].combine_chunks()


def find_parts(files: Sequence[str]) -> dict[str, str] | None:
    """The file of each part, or None if these are not the files of a Benson folder."""
    matches = [(FILE_NAME.fullmatch(plain_name(url)), url) for url in sorted(files, reverse=True)]
    parts = {match[2]: url for match, url in matches if match}  # plain before compressed
    if not parts.keys() & set(PARTS):
        return None
    names = sorted({match[1] for match, _ in matches if match})
    if len(names) > 1:
        raise InputError(f"There are several data sets here ({', '.join(names)}). Give just one.")
    for part in PARTS:
        if part not in parts:
            raise InputError(
                f"{names[0]}-{part}.txt is missing. Give a folder that holds the nverts, simplices "
                "and times files."
            )
    return parts


def read_benson(parts: dict[str, str], reading: Reading, scratch: str) -> list[Delayed]:
    spooling = [
        delayed(unpack)(parts[part], f"{scratch}/{part}", part == "nverts") for part in PARTS
    ]
    sizes, members, times = gather("Unpacking", spooling)
    if sizes.offsets[-1] != times.offsets[-1]:
        raise InputError(
            f"The files differ in length: {parts['nverts']} has {sizes.offsets[-1]:,} events, but "
            f"{parts['times']} has {times.offsets[-1]:,} times."
        )
    if sizes.sums.sum() != members.offsets[-1]:
        raise InputError(
            f"The files differ in length: the sizes in {parts['nverts']} add up to "
            f"{sizes.sums.sum():,}, but {parts['simplices']} has {members.offsets[-1]:,} members."
        )
    cuts = balanced_cuts(sizes.sums, BLOCK_ROWS)
    events, rows = sizes.offsets[cuts].tolist(), offsets_of(sizes.sums)[cuts].tolist()
    return [
        delayed(read_events)(
            sizes, members, times, events[i : i + 2], rows[i : i + 2], parts["times"], reading
        )
        for i in range(len(cuts) - 1)
    ]


def unpack(url: str, target: str, are_sizes: bool) -> Spool:
    lengths, sums = [], []
    schema = pa.schema({"value": pa.int32() if are_sizes else TEXT})
    with (
        open_input(url) as source,
        storage.open_arrow(target, "wb") as file,
        pa.ipc.new_file(file, schema) as spool,
    ):
        # Read here rather than by Arrow's streaming reader, whose threads would wait for the GIL.
        while chunk := source.read(2**17 if are_sizes else 2**20) + source.readline():
            values = _lines(chunk, url)
            if are_sizes:
                values = _sizes(values, url)
                sums.append(pc.sum(values, min_count=0).as_py())
            lengths.append(len(values))
            spool.write_batch(pa.record_batch([values], schema))
    return Spool(target, offsets_of(np.array(lengths, int)), np.array(sums, int))


def _lines(chunk: bytes, url: str) -> pa.Array:
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(chunk),
            pyarrow.csv.ReadOptions(column_names=["line"], use_threads=False, block_size=2**30),
            pyarrow.csv.ParseOptions(delimiter="\x1f", quote_char=False),
            pyarrow.csv.ConvertOptions(column_types={"line": TEXT}),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"{url} is not UTF-8 text with one value a line: {error}") from None
    return as_text(table[0].combine_chunks()).drop_null()


def _sizes(lines: pa.Array, url: str) -> pa.Array:
    row = pc.index(pc.ascii_is_decimal(lines), False).as_py()
    if row >= 0:
        raise InputError(f"{url} must hold one event size a line, but has {lines[row].as_py()!r}.")
    return lines.cast(pa.int32())


def read_events(
    sizes: Spool,
    members: Spool,
    times: Spool,
    events: list[int],
    rows: list[int],
    times_url: str,
    reading: Reading,
) -> Block:
    return make_block(
        np.array(sizes.read(*events)),
        members.read(*rows),
        times.read(*events),
        reading,
        lambda row: f"line {events[0] + row + 1} of {times_url}",
    )


def read_names(url: str, reading: Reading) -> pa.Table:
    """`label` and `name` from lines that hold an id, a space and a name."""
    with open_input(url) as file:
        text = io.TextIOWrapper(file, reading.encoding).read().removeprefix("\ufeff")
    lines = as_text(pa.array(text.split("\n"), TEXT)).drop_null()
    fields = pc.extract_regex(lines, r"(?P<label>\S+)\s*(?P<name>.*)")
    return pa.table({"label": fields.field("label"), "name": fields.field("name")})
