"""Random events and settings against the brute-force definitions."""

import dask
import dask.dataframe as dd
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hoi_dask
from hoi_dask.arrays import sort_range
from tests import brute_force
from tests.helpers import assert_same_rows, by_group, long_table, read_groups

NAMES = ["0", "007", "7", "12", "NA", "ann", "bo b", "Ω", "9.10", "900719925474099311"]
members = st.lists(st.sampled_from(NAMES), min_size=1, max_size=9)
event_lists = st.lists(st.tuples(st.integers(0, 11), members), min_size=1, max_size=30)
options = st.fixed_dictionaries(
    {
        "sizes": st.sets(st.integers(2, 6), min_size=1, max_size=3).map(tuple),
        "observe": st.integers(1, 3),
        "horizon": st.integers(1, 4),
        "span": st.integers(1, 6),
        "window": st.sampled_from(["from-first", "after-first", "past"]),
        "max_edge_size": st.integers(4, 8),
    }
)


def expected_tables(events, size, *, observe, horizon, span, window, max_edge_size=25, **_):
    times = [time for time, _ in events]
    kept = [(t - min(times), set(own)) for t, own in events if len(set(own)) <= max_edge_size]
    hois = brute_force.hois(kept, size, max(times) - min(times) + 1, observe, horizon, span)
    return hois, *brute_force.features(kept, hois, observe, window)


def skewed_events(seed, count=400, nodes=60, units=14):
    rng = np.random.default_rng(seed)
    weights = 1 / np.arange(1, nodes + 1)
    return [
        (rng.integers(units), list(map(str, rng.choice(nodes, size, p=weights / weights.sum()))))
        for size in rng.integers(1, 6, count)
    ]


@pytest.fixture
def tiny_tasks(monkeypatch):
    """Make small data take every path that large data do: many shares, slices and batches."""
    for name, value in {
        "events.regroup.BLOCK_ROWS": 300,
        "hois.partition.PART_SUBSETS": 250,
        "hois.partition.BIN_BITS": 4,
        "hois.walk.ROW_GROUP": 7,
        "cohorts.partition.TASK_WORK": 2500,
        "cohorts.partition.COHORT_SLICE": 60,
        "cohorts.measure.CHUNK": 11,
        "cohorts.node_persistence.FAN_IN": 3,
        "runtime.parquet.LEAST_ROW_GROUP": 10,
    }.items():
        monkeypatch.setattr(f"hoi_dask.{name}", value)


@settings(max_examples=30)
@given(event_lists, options)
def test_lazy_frames_equal_brute_force(events, chosen):
    frame = dd.from_pandas(long_table(events), npartitions=2)
    hois = hoi_dask.lazy_hois(frame, unit=1, **chosen)
    features, nodes = hoi_dask.lazy_features(frame, unit=1, **chosen)
    computed = dask.compute(hois, features, nodes, scheduler="sync")
    for size in chosen["sizes"]:
        for found, expected in zip(computed, expected_tables(events, size, **chosen), strict=True):
            assert_same_rows(by_group(found[size]), expected)


@pytest.mark.parametrize("window", ["from-first", "after-first", "past"])
def test_many_small_tasks_equal_brute_force(client, tiny_tasks, tmp_path, window):
    events = skewed_events(len(window))
    chosen = {"observe": 2, "horizon": 4, "span": 8, "window": window}
    shuffled = dd.from_pandas(long_table(events).sample(frac=1, random_state=0), 5, sort=False)
    result = hoi_dask.features(shuffled, tmp_path, unit=1, **chosen)
    assert len(list((tmp_path / "hois/2").iterdir())) > 5
    for size in (2, 3, 4):
        tables = zip(
            ("hois", "features", "nodes"), expected_tables(events, size, **chosen), strict=True
        )
        for name, expected in tables:
            assert_same_rows(read_groups(result, f"{name}/{size}"), expected)


def test_files_do_not_depend_on_row_order_or_partitions(client, tmp_path):
    table = long_table(skewed_events(1))
    shuffled = dd.from_pandas(table.sample(frac=1, random_state=1), 7, sort=False)
    plain = hoi_dask.features(table, tmp_path / "a", unit=1, observe=1, horizon=3)
    other = hoi_dask.features(shuffled, tmp_path / "b", unit=1, observe=1, horizon=3)
    for name in ("events", "labels", "hois/3", "features/3", "nodes/2"):
        assert plain.table(name).equals(other.table(name))


def test_node_names_do_not_matter(client, tmp_path):
    table = long_table(skewed_events(2))
    renamed = table.assign(node=[f"n{99 - int(node)}" for node in table["node"]])
    plain = hoi_dask.features(table, tmp_path / "a", unit=1, observe=1, horizon=3)
    other = hoi_dask.features(renamed, tmp_path / "b", unit=1, observe=1, horizon=3)
    back = [str(99 - int(label[1:])) for label in other.table("labels")["label"]]
    assert_same_rows(by_group(other.table("features/3"), back), read_groups(plain, "features/3"))


def test_thousands_of_units(client, tmp_path):
    events = skewed_events(3, count=300, nodes=25, units=3000)
    chosen = {"observe": 40, "horizon": 900, "span": 1500, "window": "from-first"}
    result = hoi_dask.features(long_table(events), tmp_path, unit=1, sizes=[3], **chosen)
    hois, features, _ = expected_tables(events, 3, **chosen)
    assert_same_rows(read_groups(result, "hois/3"), hois)
    assert_same_rows(read_groups(result, "features/3"), features)


@given(st.lists(st.integers(0, 50), max_size=200), st.integers(0, 5))
def test_sort_range(values, start):
    array = np.array(values, np.int64)
    sort_range(array, start, len(array), np.empty_like(array))
    assert array.tolist() == values[:start] + sorted(values[start:])
