"""CSV and TSV files, cut between rows so that tasks read their pieces in parallel."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from dask.delayed import Delayed, delayed

from bayes_this import InputError
from hoi_dask.events.block import Block, Layout, block_from_table, find_layout, lacking_columns
from hoi_dask.events.formats.streams import is_compressed, open_input, wrong_encoding
from hoi_dask.events.ids import TEXT
from hoi_dask.options import Reading
from hoi_dask.runtime import storage
from hoi_dask.runtime.tasks import gather

BLOCK_BYTES = 2**25
SEPARATORS = ",;\t|"
HEADER_BYTES, HEADER_LINES = 2**18, 50
END_MARK = "\x1a"  # what DOS ends a file with
QUOTE, NEWLINE = b'"\n'


@dataclass(frozen=True)
class TextTable:
    """A table whose UTF-8 text is at `url`, with its first row at byte `start`."""

    source: str
    url: str
    separator: str
    names: list[str]
    layout: Layout
    start: int
    size: int
    first_line: int


class Stretch(NamedTuple):
    """What a stretch of bytes holds. `cuts[q]` is the first row boundary in it, as a byte and a
    count of lines, if q = 0 or 1 quotes are open where it starts."""

    quotes: int
    lines: int
    cuts: list[tuple[int, int] | None]


def read_delimited(files: Sequence[str], reading: Reading, scratch: str) -> list[Delayed]:
    opening = [delayed(open_table)(url, f"{scratch}/{i}", reading) for i, url in enumerate(files)]
    tables: list[TextTable] = gather("Reading headers", opening)
    starts = [range(t.start, t.size * (t.size > BLOCK_BYTES), BLOCK_BYTES) for t in tables]
    surveys = [
        delayed(find_rows)(t.url, at) for t, own in zip(tables, starts, strict=True) for at in own
    ]
    stretches = iter(gather("Finding rows", surveys))
    return [
        delayed(read_events)(table, start, stop, line, reading)
        for table, own in zip(tables, starts, strict=True)
        for start, stop, line in _pieces(table, [next(stretches) for _ in own])
    ]


def open_table(source: str, scratch: str, reading: Reading) -> TextTable:
    """Find the header: the first line that holds the columns we need."""
    url = source
    if is_compressed(source) or reading.encoding != Reading.encoding:
        url = scratch
        with open_input(source) as file, storage.open_file(url, "wb") as copy:
            text = io.TextIOWrapper(file, reading.encoding, newline="")
            while chunk := text.read(2**22):
                copy.write(chunk.encode())
    head = storage.read_bytes(url, 0, HEADER_BYTES)
    if b"\0" in head:
        raise wrong_encoding(source, reading.encoding)

    lines = head.splitlines(keepends=True)[:HEADER_LINES]
    tables = {own: [_cells(line, own) for line in lines] for own in reading.separator or SEPARATORS}
    for number in range(len(lines)):
        for separator, rows in tables.items():
            if isinstance(layout := find_layout(rows[number], reading), Layout):
                start, size = sum(map(len, lines[: number + 1])), storage.file_sizes(url)[url]
                return TextTable(
                    source, url, separator, rows[number], layout, start, size, number + 2
                )
    names = _likely_header(tables.values(), source)
    raise lacking_columns(source, str(find_layout(names, reading)), names)


def _cells(line: bytes, separator: str) -> list[str]:
    text = line.decode("utf-8-sig", "replace")
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])


def _likely_header(tables: Iterable[list[list[str]]], source: str) -> list[str]:
    """For the message alone: the first of the most lines that some separator divides alike."""
    rows = [(own, cells) for own, table in enumerate(tables) for cells in table if len(cells) > 1]
    if not rows:
        raise InputError(
            f"{source} has no header with several columns. If they are not separated by commas, "
            "semicolons, tabs or bars, give --separator."
        )
    shapes = Counter((own, len(cells)) for own, cells in rows)
    return max(rows, key=lambda row: shapes[row[0], len(row[1])])[1]


def find_rows(url: str, start: int) -> Stretch:
    """A line break ends a row only outside quotes, that is, after an even number of them."""
    text = np.frombuffer(storage.read_bytes(url, start, start + BLOCK_BYTES), np.uint8)
    quotes, breaks = np.flatnonzero(text == QUOTE), np.flatnonzero(text == NEWLINE)
    parity = quotes.searchsorted(breaks) % 2
    firsts = [np.flatnonzero(parity == is_open)[:1].tolist() for is_open in (0, 1)]
    cuts = [(start + int(breaks[at[0]]) + 1, at[0] + 1) if at else None for at in firsts]
    return Stretch(len(quotes), len(breaks), cuts)


def _pieces(table: TextTable, stretches: list[Stretch]) -> list[tuple[int, int, int]]:
    """First byte, last byte and first line of each piece."""
    starts, quotes, line = [(table.start, table.first_line)], 0, table.first_line
    for index, stretch in enumerate(stretches):
        if index and (cut := stretch.cuts[quotes % 2]):
            starts.append((cut[0], line + cut[1]))
        quotes, line = quotes + stretch.quotes, line + stretch.lines
    stops = [start for start, _ in starts[1:]] + [table.size]
    return [(start, stop, line) for (start, line), stop in zip(starts, stops, strict=True)]


def read_events(table: TextTable, start: int, stop: int, line: int, reading: Reading) -> Block:
    # Arrow lets an open quote swallow the rest. Then it also swallows this last, blank line.
    content = storage.read_bytes(table.url, start, stop) + b"\n" + END_MARK.encode()
    separator = re.escape(table.separator.encode())
    if table.separator != " " and b' "' in content and re.search(separator + b' +"', content):
        # Arrow takes a quote after a space for a letter.
        content = re.sub(b'("[^"]*")|(' + separator + b') +(?=")', rb"\1\2", content)
    skipped: list[int] = []
    misfits: list[Any] = []
    blanks: list[str] = []

    def skip_if_blank(row: Any) -> str:
        if row.text.strip(f" \t{END_MARK}{table.separator}"):
            misfits.append(row)
            return "error"
        skipped.append(row.number - 1 - len(skipped))
        blanks.append(row.text)
        return "skip"

    def place(row: int) -> str:
        return f"line {line + row + sum(at <= row for at in skipped)} of {table.source}"

    try:
        rows = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(
                column_names=table.names, use_threads=False, block_size=len(content) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=table.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=table.layout.columns,
                column_types=dict.fromkeys(table.layout.columns, TEXT),
            ),
        )
    except pa.ArrowInvalid as error:
        if misfits:
            row = misfits[0]
            raise InputError(
                f"Line {line + row.number - 1} of {table.source} has {row.actual_columns} cells, "
                f"but the header has {row.expected_columns}: {row.text[:80]!r}"
            ) from None
        if "UTF8" in str(error):
            raise wrong_encoding(table.source, reading.encoding) from None
        raise InputError(f"Can't read {table.source}: {error}") from None
    if blanks[-1:] != [END_MARK]:
        raise InputError(f"A quote in {place(len(rows) - 1)} is never closed.")
    return block_from_table(rows, table.layout, reading, place)
