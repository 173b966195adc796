"""Building small inputs, and reading results back by label."""

import pandas as pd
import pytest


def long_table(events):
    """A long table from (time, members)."""
    rows = [(i, node, time) for i, (time, members) in enumerate(events) for node in members]
    return pd.DataFrame(rows, columns=["event", "node", "time"])


def by_group(frame, labels=None):
    """{set of labels: the other columns}, with None for null."""
    nodes = frame.filter(regex=r"^node(_\d)?$")
    spell = str if labels is None else labels.__getitem__
    rows = frame.drop(columns=nodes.columns).astype(object).where(frame.notna(), None)
    groups = [frozenset(map(spell, row)) for row in nodes.itertuples(index=False)]
    assert len(set(groups)) == len(groups)
    return dict(zip(groups, rows.to_dict("records"), strict=True))


def read_groups(result, table):
    return by_group(result.table(table), result.table("labels")["label"].tolist())


def read_events(result):
    """The events of a result as sorted (unit, sorted labels)."""
    rows = result.table("events").merge(result.table("labels"))
    return sorted((own["unit"].iloc[0], sorted(own["label"])) for _, own in rows.groupby("event"))


def assert_same_rows(found, expected):
    assert found.keys() == expected.keys()
    for group, row in expected.items():
        assert found[group] == {
            name: value and pytest.approx(value, rel=1e-4 if name == "pagerank" else 1e-8)
            for name, value in row.items()
        }, group
