"""What each null model keeps, and what it randomises."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from hoi_dask.events.timeline import Timeline
from hoi_dask.study.nulls import chung_lu, time_shuffled


@pytest.fixture
def timeline():
    """Pairs in order of time, in four partitions. Node 0 is in every other event."""
    events = np.arange(4000)
    members = np.stack([np.where(events % 2, 0, 1 + events % 50), 51 + events % 49], axis=1)
    table = {"event": events.repeat(2), "node": members.ravel(), "unit": events.repeat(2) // 400}
    frame = pd.DataFrame(table).astype({"node": "int32", "unit": "int32"})
    return Timeline(dd.from_pandas(frame, 4), nodes=100, units=10)


def by_event(timeline):
    rows = timeline.frame.compute(scheduler="sync")
    return rows.groupby("event").agg(members=("node", frozenset), unit=("unit", "first"))


def test_shuffling_permutes_times_across_partitions(timeline):
    before, after = by_event(timeline), by_event(time_shuffled(timeline, seed=1))
    assert after["members"].equals(before["members"])
    assert sorted(after["unit"]) == sorted(before["unit"])
    assert abs(after["unit"].corr(before["unit"])) < 0.06


def test_chung_lu_keeps_sizes_times_and_about_the_degrees(timeline):
    before, after = by_event(timeline), by_event(chung_lu(timeline, seed=1))
    assert after["unit"].equals(before["unit"])
    assert set(after["members"].map(len)) == {2}
    # The hub has a quarter of all seats, and is drawn first or else second.
    with_hub = after["members"].map(lambda members: 0 in members).mean()
    assert with_hub == pytest.approx(0.25 + 0.75 * 0.25 / 0.99, abs=0.025)
    assert by_event(chung_lu(timeline, seed=1)).equals(after)
