"""Splitting a text cell into an event's members."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from bayes_this import InputError

Place = Callable[[int], str]  # names a row for the user

# What pandas writes for a list of members, and what Dask makes of a list column.
ITEM = r"""(?:'((?:[^'\\]|\\['\\])*)'|"((?:[^"\\]|\\["\\])*)"|(-?\d+))"""
ITEMS = rf"{ITEM}(?:, ?{ITEM})*"
PRINTED_LIST = rf"^(?:\[(?:{ITEMS})?\]|\{{{ITEMS}\}}|\({ITEM},(?: ?{ITEMS})?\))$"
UNIT_SEPARATOR = "\x1f"


def split_members(text: pa.Array, separator: str | None, place: Place) -> pa.Array:
    if separator:
        return pc.split_pattern(text, separator)
    if _are_printed_lists(text[:16]) and _are_printed_lists(text):
        return _split_printed(pc.utf8_slice_codeunits(text, 1, -1))
    if not pc.any(pc.match_substring(text, ";")).as_py():
        # Unsplit lists would pass for single nodes, and the result would have no groups at all.
        row = pc.index(pc.match_substring_regex(text, r"[,|\s]"), True).as_py()
        if row >= 0:
            raise InputError(
                f"No members are separated by ';', and {place(row)} has "
                f"{text[row].as_py()[:80]!r}. Give --member-separator."
            )
    return pc.split_pattern(text, ";")


def _are_printed_lists(text: pa.Array) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, PRINTED_LIST), min_count=0).as_py())


def _split_printed(items: pa.Array) -> pa.Array:
    if not pc.any(pc.match_substring_regex(items, "['\"]")).as_py():
        return pc.split_pattern(items, ",")
    bare = pc.replace_substring_regex(items, rf"{ITEM},? ?", rf"\1\2\3{UNIT_SEPARATOR}")
    return pc.split_pattern(pc.replace_substring_regex(bare, r"\\(.)", r"\1"), UNIT_SEPARATOR)
