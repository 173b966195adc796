"""HOIs and features as lazy Dask frames, for work that goes on in Dask rather than in a folder."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.dataframe.utils import make_meta
from dask.delayed import Delayed, delayed

from bayes_this import InputError
from hoi_dask.cohorts.measure import feature_schemas, measure_cohorts
from hoi_dask.cohorts.partition import share_cohorts
from hoi_dask.columns import hois_schema
from hoi_dask.events.load import load_events
from hoi_dask.events.source import find_source
from hoi_dask.events.timeline import Timeline
from hoi_dask.hois.partition import share_out
from hoi_dask.hois.walk import walk_hois
from hoi_dask.options import Measuring, Reading, pick, refuse_unknown

Name = TypeVar("Name")


class FeatureFrames(NamedTuple):
    """By HOI size, what a result folder has in ``features/K`` and in ``nodes/K``."""

    features: dict[int, dd.DataFrame]
    nodes: dict[int, dd.DataFrame]


def lazy_hois(events: pd.DataFrame | dd.DataFrame, **options: Any) -> dict[int, dd.DataFrame]:
    """For each size, a lazy frame of the HOIs and their persistence, with nodes by label.

    `options` are the fields of `hoi_dask.options.Reading` and `Measuring`. The events are read and
    checked at once, since the plan depends on them; no HOI is computed until it is asked for.
    Compute several sizes together, as in ``dask.compute(frames)``, and they share the work.
    """
    timeline, labels, measuring = _load(events, options)
    return _with_labels(hoi_frames(timeline, measuring), labels)


def lazy_features(events: pd.DataFrame | dd.DataFrame, **options: Any) -> FeatureFrames:
    """Like `lazy_hois`, for the features of the labelled HOIs and of their nodes."""
    timeline, labels, measuring = _load(events, options)
    return FeatureFrames(
        *(_with_labels(own, labels) for own in feature_frames(timeline, measuring))
    )


def hoi_frames(timeline: Timeline, measuring: Measuring) -> dict[int, dd.DataFrame]:
    """The tables of the `hois` stage, without writing them."""
    parts = [
        delayed(count_hois)(events, share, measuring, timeline.units)
        for share, events in share_out(timeline, measuring.sizes)
    ]
    return _frames(parts, {size: hois_schema(size) for size in measuring.sizes})


def feature_frames(timeline: Timeline, measuring: Measuring) -> FeatureFrames:
    """The tables of the `features` stage, without writing them."""
    labelled = {
        size: frame[frame["persistence"].notnull()]
        for size, frame in hoi_frames(timeline, measuring).items()
    }
    parts = [
        delayed(measure_features)(measuring, timeline.nodes, *task)
        for task in share_cohorts(timeline, labelled, measuring)
    ]
    frames = _frames(parts, feature_schemas(measuring.sizes))
    return FeatureFrames(
        {size: frames[f"features/{size}"] for size in measuring.sizes},
        {size: frames[f"nodes/{size}"] for size in measuring.sizes},
    )


def count_hois(*share: Any) -> Mapping[int, list[pa.Table]]:
    return _by_table(walk_hois(*share))


def measure_features(*task: Any) -> Mapping[str, list[pa.Table]]:
    return _by_table(measure_cohorts(*task))


def _by_table(rows: Iterable[tuple[Name, pa.Table]]) -> dict[Name, list[pa.Table]]:
    tables: dict[Name, list[pa.Table]] = {}
    for name, batch in rows:
        tables.setdefault(name, []).append(batch)
    return tables


def _frames(
    parts: Sequence[Delayed], schemas: Mapping[Name, pa.Schema]
) -> dict[Name, dd.DataFrame]:
    return {
        name: dd.from_delayed(
            [delayed(to_frame)(part, name, schema) for part in parts or [delayed(dict)()]],
            meta=to_frame({}, name, schema),
            verify_meta=False,
        )
        for name, schema in schemas.items()
    }


def to_frame(tables: Mapping[Name, list[pa.Table]], name: Name, schema: pa.Schema) -> pd.DataFrame:
    return pa.concat_tables(tables.get(name, [schema.empty_table()])).to_pandas(use_threads=False)


def _load(events: Any, options: Mapping[str, Any]) -> tuple[Timeline, Delayed, Measuring]:
    refuse_unknown(options, Reading, Measuring)
    reading, measuring = pick(Reading, options), pick(Measuring, options)
    source = find_source(events)
    if source.frame is None:
        raise InputError("The lazy functions take a data frame. For files, use hoi_dask.features.")
    loaded = load_events(source, reading, scratch="")
    return Timeline(loaded.frame, loaded.nodes, len(loaded.units.starts)), loaded.labels, measuring


def _with_labels(frames: Mapping[int, dd.DataFrame], labels: Delayed) -> dict[int, dd.DataFrame]:
    no_labels = pa.table({"label": pa.array([], pa.large_string())})
    return {
        size: frame.map_partitions(name_nodes, labels, meta=name_nodes(make_meta(frame), no_labels))
        for size, frame in frames.items()
    }


def name_nodes(rows: pd.DataFrame, labels: pa.Table) -> pd.DataFrame:
    spelled = pd.array(labels["label"], dtype="str")
    nodes = rows.filter(regex=r"^node(_\d)?$")
    return rows.assign(**{name: spelled.take(codes.to_numpy()) for name, codes in nodes.items()})
