"""Questions to a finished forecast. They read a few files, and need neither Dask nor a cluster."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_this import InputError
from hoi_dask.arrays import Array
from hoi_dask.cohorts.group_features import hoi_features
from hoi_dask.cohorts.window import build_window
from hoi_dask.columns import NODE_FEATURES, node_columns
from hoi_dask.events.batch import Events
from hoi_dask.forecasting.tables import FORECAST, TOP, TOP_ROWS, VALUES, WINDOW_NODES, best_first
from hoi_dask.forecasting.views import Group, TopGroups
from hoi_dask.options import Measuring, pick
from hoi_dask.runtime import parquet, storage
from hoi_dask.runtime.labels import name_groups
from hoi_dask.runtime.result import Result, open_result


def show(folder: storage.Location | Result, *nodes: str | int, top: int = 10) -> TopGroups | Group:
    """The top groups of a forecast or, given `nodes`, all about that group. Print the answer.

    Parameters
    ----------
    folder
        The result of `forecast`.
    nodes
        Labels as spelled in the input, or names. One node is enough.
    top
        How many groups of each size, or how many additions, to list.
    """
    result = folder if isinstance(folder, Result) else open_result(folder)
    if "forecast" not in result.manifest["stages"]:
        raise InputError(
            f"{result.path} holds no forecast. Make one with: hoi-dask forecast EVENTS -o DIR"
        )
    if not 1 <= top <= TOP_ROWS:
        raise InputError(f"--top is from 1 to {TOP_ROWS:,}. The tables in {FORECAST}/ have all.")
    if not nodes:
        return _top_groups(result, top)
    return _group(result, _find_nodes(f"{result.path}/labels.parquet", list(map(str, nodes))), top)


def _top_groups(result: Result, top: int) -> TopGroups:
    best = storage.read_csv(f"{result.path}/{TOP}").groupby("size").head(top)
    # The file's names are made safe for spreadsheets, and would be read back as numbers.
    members = [
        name
        for size, own in best.groupby("size")
        for name in name_groups(
            f"{result.path}/labels.parquet", own[node_columns(size)].to_numpy(int)
        )
    ]
    table = best.assign(members=members)[["size", "members", *VALUES]].reset_index(drop=True)
    return TopGroups(table, *_context(result))


def _context(result: Result) -> tuple[range, list[str]]:
    """The units that are forecast, and what a reader should know."""
    units, horizon = result.manifest["counts"]["units"], result.manifest["settings"]["horizon"]
    return range(units, units + horizon), result.manifest["stages"]["forecast"]["notices"]


def _find_nodes(url: str, wanted: Sequence[str]) -> Array:
    """The sorted codes of the nodes with these labels or, failing that, names."""
    labels, codes = parquet.read(url), set()
    columns = [labels[name] for name in ("label", "name") if name in labels.column_names]
    for text in map(str.strip, wanted):
        matches = (pc.indices_nonzero(pc.equal(column, text)) for column in columns)
        found: list[int] = next((rows.to_pylist() for rows in matches if len(rows)), [])
        if len(found) > 1:
            spelled = ", ".join(labels["label"].take(found[:10]).to_pylist())
            raise InputError(f"{len(found)} nodes are named {text!r}. Give a label: {spelled}.")
        if not found:
            near = columns[-1].filter(pc.match_substring(columns[-1], text, ignore_case=True))
            hint = f" Some that contain it: {near[:5].to_pylist()}." if len(near) else ""
            raise InputError(f"No node has the label or name {text!r}.{hint}")
        codes.add(found[0])
    return np.array(sorted(codes), np.int32)


def _group(result: Result, members: Array, top: int) -> Group:
    measuring, units = pick(Measuring, result.manifest["settings"]), result.table("units")
    first_active, labels = len(units) - 1 - measuring.observe, f"{result.path}/labels.parquet"
    touching = _read(f"{result.path}/events", [("node", "in", members)])
    hits = touching.groupby(["event", "unit"], as_index=False).size()
    together = hits[hits["size"] == len(members)]
    timeline = units[["unit", "start"]].assign(
        events=np.bincount(together["unit"], None, len(units))
    )

    window = measuring.window_of(first_active)
    start = min(window.start, first_active)
    nearby = hits.loc[hits["unit"] >= start, "event"].to_numpy()
    rows = _read(f"{result.path}/events", [("unit", ">=", start), ("event", "in", nearby)])
    active = together.loc[together["unit"] >= first_active, "event"]
    others = np.setdiff1d(rows.loc[rows["event"].isin(active), "node"], members)

    own = _forecasts(result, members[None][: len(active)], measuring)
    supersets = np.sort(np.column_stack([np.tile(members, (len(others), 1)), others]), axis=1)
    best = best_first(_forecasts(result, supersets, measuring), top)
    added = best[node_columns(len(members) + 1)].to_numpy(int).sum(axis=1) - members.sum()
    additions = best[list(VALUES)].assign(addition=name_groups(labels, added[:, None]))
    return Group(
        name_groups(labels, members[:, None]),
        timeline,
        _features(result, members, rows[rows["unit"] >= window.start]),
        own[list(VALUES)].to_dict("records")[0] if len(own) else None,
        additions[["addition", *VALUES]],
        measuring,
        *_context(result),
    )


def _read(table: str, filters: parquet.Filters) -> pd.DataFrame:
    parts = [parquet.read(part, filters=filters) for part in parquet.part_paths(table)]
    return pa.concat_tables(parts).to_pandas()


def _forecasts(result: Result, groups: Array, measuring: Measuring) -> pd.DataFrame:
    """The forecasts of `groups` (HOIs, size), if their size was asked for."""
    size = groups.shape[1]
    wanted = pd.DataFrame(groups, columns=node_columns(size))
    if size not in measuring.sizes or wanted.empty:
        return wanted.head(0).reindex(columns=[*wanted, *VALUES])
    filters = [(name, "in", own.unique()) for name, own in wanted.items()]
    return _read(f"{result.path}/{FORECAST}/{size}", filters).merge(wanted)


def _features(result: Result, members: Array, rows: pd.DataFrame) -> dict[str, float]:
    """From the window's events that hold a member, which settle the eight group features."""
    stored = parquet.read(f"{result.path}/{WINDOW_NODES}", filters=[("node", "in", members)])
    means = {name: float(stored[name].to_numpy().sum()) / len(members) for name in NODE_FEATURES}
    if len(members) == 1:
        return means
    window = build_window(Events.from_frame(rows), result.manifest["counts"]["nodes"])
    unknown = np.zeros((len(window.event_offsets) - 1, len(NODE_FEATURES)))
    features = hoi_features(window, unknown, members[:, None])
    return {name: values.item() for name, values in features.items()} | means
