"""CSV, TSV and space-separated tables: of samples, and of labels."""

import csv
import io
import re
from statistics import mode

import pandas as pd

from bayes_this import InputError
from hoi_dask.dynamics.formats import require_width, unpack
from hoi_dask.dynamics.options import Sampling
from hoi_dask.dynamics.recording import MISSING, Table
from hoi_dask.events.block import match_name
from hoi_dask.events.formats.streams import wrong_encoding

# Commas come late, since they may be the decimal marks of a table with another separator.
SEPARATORS = "\t;|, "
HEADER_LINES = 100
NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf)", re.IGNORECASE)


def read_text(url: str, sampling: Sampling) -> list[Table]:
    numbers, lines = _filled_lines(url, sampling.encoding)
    separator, rows = _split_head(lines[:HEADER_LINES], sampling.separator, url)
    top, names = _find_header(rows, sampling.header, url)
    width = max(map(len, rows[top:]))
    first, notes = top + (names is not None), []
    if names is None:
        notes.append("The table has no header, so its columns are numbered from 0.")
    elif first < len(rows) and _are_units(rows[first]):
        notes.append(f"Line {numbers[first]} holds no numbers, and was taken for units.")
        first += 1
    body = io.BytesIO()
    body.writelines(map(str.encode, lines[first:]))
    body.seek(0)
    del lines
    # Recordings keep their labels as spelled: subject 007 is not 7.
    label = (
        match_name([sampling.recording_column], names or []) if sampling.recording_column else None
    )
    labelled = [names.index(label)] if names and label else []
    try:
        frame = pd.read_csv(
            body,
            sep=r"\s+" if separator == " " else separator,
            names=range(width),
            decimal=sampling.decimal,
            dtype=dict.fromkeys(labelled, "str"),
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if not (long := re.search(r"in line (\d+), saw (\d+)", str(error))):
            raise InputError(f"Can't read {url}: {error}") from None
        raise _too_long(url, numbers[first + int(long[1]) - 1], int(long[2]), width) from None

    for column in labelled:
        frame[column] = frame[column].str.strip()
    if names is not None:
        for row, cells in enumerate(rows[first:], first):
            if any(cells[len(names) :]):
                raise _too_long(url, numbers[row], len(cells), len(names))
        frame.columns = names + [""] * (width - len(names))
    return [Table(url, frame, lambda row: f"line {numbers[first + row]} of {url}", notes)]


def read_cells(url: str, sampling: Sampling) -> dict[int, list[str]]:
    """A small table of labels as they are spelled, by line number, from below any titles."""
    numbers, lines = _filled_lines(url, sampling.encoding)
    # It need not have been saved with the separator of the series.
    separator, head = _split_head(
        lines[:HEADER_LINES], (sampling.separator or "") + SEPARATORS, url
    )
    top, names = _find_header(head, True, url)
    rows = {n: _cells(line, separator, url) for n, line in zip(numbers, lines, strict=True)}
    rows[numbers[top]] = names or []  # with a place for the row labels that R doesn't name
    return {number: rows[number] for number in numbers[top:] if any(rows[number])}


def _filled_lines(url: str, encoding: str) -> tuple[list[int], list[str]]:
    """The lines that aren't blank, and their numbers."""
    try:
        lines = io.TextIOWrapper(io.BytesIO(unpack(url)), encoding).readlines()
    except UnicodeError:
        raise wrong_encoding(url, encoding) from None
    if not any(map(str.strip, lines)):
        raise InputError(f"{url} is empty.")
    if "\0" in lines[0]:
        raise wrong_encoding(url, encoding)
    lines[0] = lines[0].removeprefix("\ufeff")
    lines[-1] = lines[-1].removesuffix("\x1a")
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    return numbers, [lines[number - 1] for number in numbers]


def _split_head(lines: list[str], given: str | None, url: str) -> tuple[str, list[list[str]]]:
    """The first separator that divides most lines, and their cells."""
    for separator in given or SEPARATORS:
        rows = [_cells(line, separator, url) for line in lines]
        if mode(map(len, rows[::-1])) > 1:
            return separator, rows
    raise InputError(
        f"{url} has only one column. If its columns are not separated by commas, semicolons, "
        "tabs, bars or spaces, give --separator."
    )


def _cells(line: str, separator: str, url: str) -> list[str]:
    line = line.removeprefix("# ")  # as NumPy writes a header
    line = line.strip() if separator == " " else line
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        raise InputError(f"{url} is not a table of text.") from None
    require_width(len(cells), url)
    return [cell.strip() for cell in cells]


def _find_header(
    rows: list[list[str]], header: bool | None, url: str
) -> tuple[int, list[str] | None]:
    """The first line below any titles, and the names that it holds unless it is a sample."""
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = mode([count for count in filled[::-1] if count] or [0])
    for top, cells in enumerate(rows):
        if filled[top] < 2:
            continue
        if _are_values(cells):
            named = _are_numbered_names(cells, url) if header is None else header
            return top, cells if named else None
        # A column of row labels has an empty name from pandas, and none at all from R.
        if filled[top] >= usual - (not cells[0]):
            return top, cells
        below = rows[top + 1 : top + 2]
        if filled[top] == len(cells) == usual - 1 and below and below[0][0] == "1":
            return top, ["", *cells]
        if below and _are_values(below[0]) and 2 * filled[top] > usual:
            return top, cells
    raise InputError(f"{url} has no header, and no row with two values.")


def _are_values(cells: list[str]) -> bool:
    """The first cell may also be a date."""
    fits = [bool(NUMBER.fullmatch(cell)) or cell.lower() in MISSING for cell in cells]
    return all(fits[1:]) and (fits[0] or cells[0][0].isdigit())


def _are_units(cells: list[str]) -> bool:
    worded = any(cell.lower() not in MISSING for cell in cells)
    return worded and not cells[0][:1].isdigit() and not any(map(NUMBER.fullmatch, cells))


def _are_numbered_names(cells: list[str], url: str) -> bool:
    labels = cells if cells[0] else cells[1:]
    if not all(map(str.isdigit, labels)) or len(set(labels)) < len(labels):
        return False
    if any(labels == [str(start + n) for n in range(len(labels))] for start in (0, 1)):
        return True
    raise InputError(
        f"{url} starts with whole numbers ({', '.join(labels[:3])}). Give --header if they name "
        "the channels, and --no-header if they are the first sample."
    )


def _too_long(url: str, line: int, cells: int, expected: int) -> InputError:
    return InputError(f"Line {line} of {url} has {cells} cells, but the table has {expected}.")
