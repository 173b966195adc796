"""The nodes that hyperedges join: one for each channel, unless the user has grouped them."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from bayes_this.arrays import Array
from bayes_this.errors import InputError
from bayes_this.settings import Settings


@dataclass(frozen=True)
class Network:
    names: list[Hashable]  # of the nodes
    owners: Array  # (channels,) the node of each
    driven: Array  # the channels that are no inputs

    @classmethod
    def of(cls, channels: list[Hashable], settings: Settings) -> "Network":
        """Of the `channels` that are left to fit. An input may stand outside the user's nodes."""
        owner = {c: node for node, own in (settings.nodes or {}).items() for c in own}
        nodes = [owner.get(channel, channel) for channel in channels]
        numbers = {node: number for number, node in enumerate(dict.fromkeys(nodes))}
        inputs = set(settings.inputs or ())
        driven = np.flatnonzero([channel not in inputs for channel in channels])
        if len(numbers) < 2:
            raise InputError("All usable channels belong to one node. Give at least 2 nodes.")
        if not len(driven):
            raise InputError("All usable channels are inputs, so there is nothing to fit.")
        return cls(list(numbers), np.array([numbers[node] for node in nodes]), driven)

    @property
    def sizes(self) -> Array:
        """(nodes,) how many channels each has."""
        return np.bincount(self.owners)

    @property
    def is_plain(self) -> bool:
        """Each node is one channel."""
        return len(self.names) == len(self.owners)


def check_names(channels: list[Hashable], settings: Settings) -> None:
    """Refuse nodes and inputs that don't fit the data's channels."""
    inputs = list(settings.inputs or ())
    members = [channel for own in (settings.nodes or {}).values() for channel in own]
    known, placed = set(channels), {*members, *inputs}
    for what, names in {"inputs": inputs, "nodes": members}.items():
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                f"The {what} name {_some(unknown)}, which the data lack. "
                f"The channels are {_some(channels)}."
            )
    if settings.nodes is None:
        return
    if len(set(members)) < len(members):
        twice = next(name for name in members if members.count(name) > 1)
        raise InputError(f"The nodes hold the channel {twice!r} twice. Give it to one node.")
    if missing := [channel for channel in channels if channel not in placed]:
        raise InputError(
            f"No node holds {_some(missing)}. Give every channel a node, or leave it out."
        )
    if clashing := [name for name in inputs if name in settings.nodes and name not in members]:
        raise InputError(f"{clashing[0]!r} names both a node and an input. Rename one.")


def _some(names: Iterable[Hashable]) -> str:
    spelled = [repr(name) for name in names]
    return ", ".join(spelled[:8]) + (f" and {len(spelled) - 8:,} more" if spelled[8:] else "")
