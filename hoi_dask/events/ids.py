"""Ids are text, kept as spelled. Here they become integers: first keys, then node codes.

The key of a plain number such as `17` is that number, and the key of any other text (`007`, `bob`)
is a negative hash. So every block finds its keys alone, and only text has to be remembered.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_this import InputError
from bayes_this.jit import kernel
from hoi_dask.arrays import Array, at, distinct

TEXT = pa.large_string()
MAX_DIGITS = 18
MIXER = 0x5851F42D4C957F2D


def as_ids(column: pa.Array) -> pa.Array:
    """Any column as plain numbers or as trimmed text, null where there is no id."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type) and pc.all(pc.equal(pc.floor(column), column)).as_py():
        column = column.cast(pa.int64())  # what pandas makes of whole numbers with gaps
    if pa.types.is_integer(column.type):
        low, high = (bound.as_py() or 0 for bound in pc.min_max(column).values())
        if low >= 0 and high < 10**MAX_DIGITS:
            return column.cast(pa.int64())
    return as_text(column)


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed text, null where a cell is blank."""
    text = column.cast(TEXT)
    offsets, characters = _buffers(text)
    own = characters[offsets[0] : offsets[-1]]
    if len(own) and (own.min() <= ord(" ") or own.max() > 127):
        text = pc.utf8_trim_whitespace(text)
        offsets, _ = _buffers(text)
    blank = offsets[1:] == offsets[:-1]
    return pc.if_else(blank, None, text) if blank.any() else text


def keys_of(ids: pa.Array) -> Array:
    """The int64 key of each of `as_ids(...)`, which holds no nulls."""
    if pa.types.is_integer(ids.type):
        return np.array(ids)
    keys = np.empty(len(ids), np.int64)
    _key_text(*_buffers(ids), keys)
    return keys


def text_among(ids: pa.Array, keys: Array) -> pa.Array:
    """The ids that their keys don't spell."""
    is_text = keys < 0
    return ids.filter(is_text) if is_text.any() else pa.array([], TEXT)


def _buffers(text: pa.Array) -> tuple[Array, Array]:
    _, offsets, characters = text.buffers()
    ends = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    letters = np.frombuffer(characters or b"", np.uint8)
    ends.flags.writeable = letters.flags.writeable = False  # one signature to compile
    return ends, letters


@kernel
def _key_text(offsets: Array, characters: Array, keys: Array) -> None:
    for row in range(len(keys)):
        start, stop = offsets[row], offsets[row + 1]
        plain = stop - start <= MAX_DIGITS and (stop - start == 1 or characters[start] != 48)
        key = np.int64(0)
        for position in range(start, stop):
            digit = np.int64(characters[position]) - 48
            plain &= (digit >= 0) & (digit <= 9)
            key = key * 10 + digit
        if not plain:
            state = np.uint64(stop - start) * np.uint64(MIXER)
            for position in range(start, stop):
                state = (state ^ characters[position]) * np.uint64(MIXER)
                state ^= state >> np.uint64(29)
            key = ~np.int64(state >> np.uint64(1))
        keys[row] = key


class Vocabulary(NamedTuple):
    """All nodes. Codes number them in order: plain numbers ascending, then text alphabetically."""

    keys: Array
    text: pa.Array
    slots: Array

    def labels(self) -> pa.Array:
        numbers = pa.array(self.keys[: len(self.keys) - len(self.text)])
        return pa.concat_arrays([numbers.cast(TEXT), self.text])

    def codes_of(self, keys: Array) -> Array:
        codes = np.empty(len(keys), np.int32)
        _find_codes(self.keys, self.slots, keys, codes)
        return codes


def list_nodes(keys: Sequence[Array], text: Sequence[pa.Array]) -> Vocabulary:
    """The vocabulary of the nodes with these keys. `text` spells at least the negative ones."""
    used = distinct(np.concatenate(keys))
    hashes, numbers = np.split(used, [used.searchsorted(0)])
    spelled = pc.unique(pa.chunked_array(text, TEXT))
    if len(spelled) > len(hashes):
        spelled = spelled.filter(pc.is_in(pa.array(keys_of(spelled)), pa.array(hashes)))
    if len(spelled) > len(hashes):
        counts = pc.value_counts(pa.array(keys_of(spelled)))
        key = counts.field("values").filter(pc.greater(counts.field("counts"), 1))[0].as_py()
        clash = spelled.filter(keys_of(spelled) == key).to_pylist()
        raise InputError(f"The nodes {clash} have the same 63-bit hash. Rename one of them.")
    spelled = spelled.sort()
    ordered = np.concatenate([numbers, keys_of(spelled)])
    slots = np.full(2 << len(ordered).bit_length(), -1, np.int32)
    _fill_slots(ordered, slots)
    return Vocabulary(ordered, spelled, slots)


@kernel
def _fill_slots(known: Array, slots: Array) -> None:
    mask = len(slots) - 1
    for code in range(len(known)):
        slot = _first_slot(known[code], mask)
        while slots[at(slot)] >= 0:
            slot = _next_slot(slot, known[code], mask)
        slots[at(slot)] = code


@kernel
def _find_codes(known: Array, slots: Array, keys: Array, codes: Array) -> None:
    """Small numbers were placed first, each in its own slot, so they need no second look."""
    mask = len(slots) - 1
    for row in range(len(keys)):
        slot = _first_slot(keys[row], mask)
        while slot != keys[row] and known[at(slots[at(slot)])] != keys[row]:
            slot = _next_slot(slot, keys[row], mask)
        codes[row] = slots[at(slot)]


@kernel
def _first_slot(key: int, mask: int) -> int:
    return key if 0 <= key <= mask else key * MIXER >> 32 & mask


@kernel
def _next_slot(slot: int, key: int, mask: int) -> int:
    """A stride of the key's own, or it would have to pass all consecutive numbers one by one."""
    return slot + (key * MIXER >> 12 | 1) & mask
