"""The *parts* of the series that each get a hypergraph: the whole, stretches, or recordings."""

from collections import Counter
from collections.abc import Hashable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import bayes_this
from bayes_this import InputError, Settings
from bayes_this.network import check_names
from hoi_dask.dynamics.nodes import NodeTable, match_inputs
from hoi_dask.dynamics.options import Inferring, Sampling
from hoi_dask.dynamics.source import Series

MAX_PARTS = 10_000


class Part(NamedTuple):
    label: int | str  # a stretch's number, or what the user calls a recording
    rows: tuple[int, int]  # its start and stop, in the recordings laid end to end
    start: Any  # its first time, or its first row if there are no times


class Overview(NamedTuple):
    """What the client needs to know of the series, which stay on the workers."""

    channels: list[Hashable]
    recordings: int
    samples: int
    parts: list[Part]
    rule: dict[str, Any]  # the keywords of `bayes_this.prepare`
    notes: list[str]

    @property
    def nodes(self) -> dict[Hashable, list[Hashable] | None]:
        """Each node's channels, or None where a node is simply a channel."""
        return self.rule["nodes"] or dict.fromkeys(self.channels)


def survey_series(
    series: Series, nodes: NodeTable | None, sampling: Sampling, inferring: Inferring
) -> Overview:
    """Cut the series into parts, and refuse options that don't fit them."""
    channels = series.states[0].names
    rule = inferring.rule | _roles(channels, nodes, sampling)
    notes = list(dict.fromkeys(note for own in series.states for note in own.notes))
    if inferring.each:
        spans = _recordings(series)
    else:
        spans = _stretches(series.samples, inferring.every or series.samples)
        if left := series.samples % (inferring.every or series.samples):
            notes.append(f"The last {left:,} samples fill no stretch, and were left out.")
    if inferring.part and inferring.abundances and any((r.values < 0).any() for r in series.states):
        # Only the rule can tell these from codes for a missing value. If they are none, it is the
        # option that is wrong, and not one part that is unusable.
        bayes_this.prepare(**series.arguments(), **rule)
    parts = [Part(label, rows, _first_time(series, rows[0])) for label, rows in spans.items()]
    return Overview(channels, len(series.states), series.samples, parts, rule, notes)


def _roles(channels: list[Hashable], table: NodeTable | None, sampling: Sampling) -> dict[str, Any]:
    inputs = match_inputs(channels, sampling)
    if table is None:
        return {"inputs": inputs or None, "nodes": None}
    nodes = table.match(channels, sampling)
    check_names(channels, Settings(nodes=nodes, inputs=inputs))
    # An input outside the table is a node of its own, named in text like the others.
    placed = {channel for own in nodes.values() for channel in own}
    for name in dict.fromkeys(inputs):
        if name not in placed and nodes.setdefault(str(name), [name]) != [name]:
            raise InputError(f"{name} names both a node and an input. Rename the node.")
    return {"inputs": inputs or None, "nodes": nodes}


def _stretches(samples: int, length: int) -> dict[int | str, tuple[int, int]]:
    if length > samples:
        raise InputError(f"--every {length} is more than the {samples:,} samples.")
    if (count := samples // length) > MAX_PARTS:
        raise InputError(
            f"--every {length} gives {count:,} stretches, and the limit is {MAX_PARTS:,}."
        )
    return {number: (number * length, (number + 1) * length) for number in range(count)}


def _recordings(series: Series) -> dict[int | str, tuple[int, int]]:
    if (count := len(series.states)) == 1:
        raise InputError(
            "--each needs several recordings, and the input is one. Give several files, or "
            "--recording-column."
        )
    if count > MAX_PARTS:
        raise InputError(f"--each takes at most {MAX_PARTS:,} recordings, and there are {count:,}.")
    ends = accumulate((len(own.values) for own in series.states), initial=0)
    spans: dict[int | str, tuple[int, int]] = {}
    seen: Counter[str] = Counter()
    for own, rows in zip(series.states, pairwise(ends), strict=True):
        label = own.label
        while label in spans:  # without times, a label that returns starts a new recording
            seen[own.label] += 1
            label = f"{own.label} ({seen[own.label] + 1})"
        spans[label] = rows
    return spans


def _first_time(series: Series, row: int) -> Any:
    times = series.cut(row, row + 1).states[0].times
    return row if times is None else times[0]
