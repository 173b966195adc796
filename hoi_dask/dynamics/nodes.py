"""Which channels form a node, and which are inputs: from the user's spelling to the data's."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from bayes_this import InputError
from hoi_dask.dynamics.options import Sampling
from hoi_dask.dynamics.text import read_cells
from hoi_dask.events.block import match_name
from hoi_dask.runtime import storage

Nodes = storage.Location | Mapping[Hashable, Iterable[Hashable]]
COLUMNS = ("channel", "node")


@dataclass(frozen=True)
class NodeTable:
    rows: list[tuple[str, str]]  # a channel and its node
    url: str | None = None
    may_have_header: bool = False  # only the data can tell sensor,zone from Cz,central

    @classmethod
    def of(cls, nodes: Nodes, sampling: Sampling) -> "NodeTable":
        if isinstance(nodes, str | os.PathLike):
            return _read(nodes, sampling)
        if not isinstance(nodes, Mapping):
            raise InputError('Give the nodes as a path, or a mapping such as {"a": ["x0", "y0"]}.')
        rows = []
        for node, own in nodes.items():
            several = isinstance(own, Iterable) and not isinstance(own, str)
            rows += [(str(channel), str(node)) for channel in (own if several else [own])]
        return cls(rows)

    def match(
        self, channels: Sequence[Hashable], sampling: Sampling
    ) -> dict[Hashable, list[Hashable]]:
        """Each node's channels, as the data name them."""
        spelled = {str(name): name for name in channels}
        nodes: dict[Hashable, list[Hashable]] = {}
        for number, (wanted, node) in enumerate(self.rows):
            if (channel := _find(wanted, spelled)) is not None:
                if channel not in nodes.setdefault(node, []):
                    nodes[node].append(channel)
                continue
            is_header = self.may_have_header and number == 0
            left_out = sampling.channels or match_name(sampling.ignore or (), [wanted])
            if not (is_header or left_out):
                raise _lacking(self.url or "The mapping of nodes", wanted, spelled)
        return nodes


def match_inputs(channels: Sequence[Hashable], sampling: Sampling) -> list[Hashable]:
    """The inputs, as the data name them."""
    spelled, inputs = {str(name): name for name in channels}, []
    for wanted in sampling.inputs or ():
        if (channel := _find(wanted, spelled)) is None:
            raise _lacking("--inputs", wanted, spelled)
        inputs.append(channel)
    return inputs


def _find(wanted: str, spelled: Mapping[str, Hashable]) -> Hashable | None:
    found = wanted if wanted in spelled else match_name([wanted], list(spelled))
    return None if found is None else spelled[found]


def _lacking(who: str, wanted: str, channels: Iterable[str]) -> InputError:
    return InputError(
        f"{who} names the channel {wanted[:80]!r}, which the series lack. Their channels are: "
        f"{', '.join(channels)[:300]}."
    )


def _read(location: storage.Location, sampling: Sampling) -> NodeTable:
    url, *others = storage.expand(location)
    if others:
        raise InputError(f"--nodes takes one table, and {location} is several files.")
    lines = read_cells(url, sampling)
    header, places = _find_columns(lines, url)
    rows = []
    for number, cells in lines.items():
        if header is None or number > header:
            channel, node = (cells[place] if place < len(cells) else "" for place in places)
            if not (channel and node):
                lacking = "node" if channel else "channel"
                raise InputError(f"Line {number} of {url} has no {lacking}. Fill it in.")
            if header is not None and any(cells[len(lines[header]) :]):
                raise InputError(f"Line {number} of {url} has more cells than its header.")
            rows.append((channel, node))
    if not rows:
        raise InputError(f"{url} has no rows below its header.")
    return NodeTable(rows, url, may_have_header=header is None)


def _find_columns(lines: Mapping[int, list[str]], url: str) -> tuple[int | None, list[int]]:
    """The line that names the columns, if one does, and the places of the channel and the node."""
    for number, cells in lines.items():
        names = [match_name([column], cells) for column in COLUMNS]
        if all(names):
            return number, [cells.index(name) for name in names if name]
    filled = sorted({place for cells in lines.values() for place, own in enumerate(cells) if own})
    if len(filled) != len(COLUMNS):
        raise InputError(f"{url} needs a header with the columns channel and node.")
    return None, filled
