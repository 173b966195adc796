"""Benson folders, HIF and xgi-data JSON."""

import gzip
import json

import pytest

from hoi_dask import InputError
from tests.helpers import read_events
from tests.shared import SHARED, needs_shared

BENSON = {"nverts": "2\n1\n3\n", "simplices": "9\n4\n4\n70\n4\n9\n", "times": "5\n3\n5\n"}


def benson_folder(root, **changes):
    (folder := root / "toy").mkdir()
    for part, text in (BENSON | changes).items():
        if text is not None:
            (folder / f"toy-{part}.txt.gz").write_bytes(gzip.compress(text.encode()))
    return folder


def hif(members, times):
    incidences = [{"edge": edge, "node": n} for edge, own in enumerate(members) for n in own]
    edges = [{"edge": edge, "attrs": {"timestamp": time}} for edge, time in enumerate(times)]
    return json.dumps({"incidences": incidences, "edges": edges}).encode()


def test_benson_folder(run, tmp_path):
    names = {"node-labels": "4 Ann Lee\r\n70 Bo\r\n", "times": "\ufeff5\r\n 3 \r\n5\r\n\r\n"}
    result = run(benson_folder(tmp_path, **names), unit=1)
    assert read_events(result) == [(0, ["4"]), (2, ["4", "70", "9"]), (2, ["4", "9"])]
    assert result.table("labels")["name"].fillna("").tolist() == ["Ann Lee", "", "Bo"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"times": "5\n3\n"}, "has 3 events, but .* has 2 times"),
        ({"simplices": "9\n4\n"}, "add up to 6, but .* has 2 members"),
        ({"times": None}, "toy-times.txt is missing"),
        ({"nverts": "2\n-1\n3\n"}, "one event size a line"),
    ],
)
def test_broken_benson_folders(run, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run(benson_folder(tmp_path, **changes))


def test_truncated_gzip(run, tmp_path):
    part = benson_folder(tmp_path) / "toy-times.txt.gz"
    part.write_bytes(part.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"toy-times\.txt\.gz is truncated"):
        run(part.parent)


def test_hif(run):
    result = run(hif([["a", 2], [2]], ["2020-01-31", "2020-03-01"]), "graph.json", unit="1mo")
    assert read_events(result) == [(0, ["2", "a"]), (2, ["2"])]
    with pytest.raises(InputError, match='"2" and 2'):
        run(hif([["2", 2]], [1]), "graph.json")
    with pytest.raises(InputError, match="not valid JSON"):
        run(hif([["2", 2]], [1])[:-3], "graph.json")


def test_xgi_data_in_the_year_one(run):
    times = {"0": {"timestamp": "0001-01-01T00:00:20"}, "1": {"timestamp": "0001-01-01T00:01:00"}}
    content = {"edge-dict": {"0": ["1", "2"], "1": ["2"]}, "edge-data": times}
    result = run(json.dumps(content).encode(), "graph.json", unit="20s")
    assert read_events(result) == [(0, ["1", "2"]), (2, ["2"])]


@needs_shared
def test_the_standards_examples_load_or_have_no_times(run):
    outcomes = set()
    for file in (SHARED / "data/hif/compliant").iterdir():
        try:
            outcomes.add(f"{run(file).manifest['counts']['events']} events")
        except InputError as error:
            outcomes.add("no times" if "has no times" in str(error) else str(error))
    assert outcomes <= {"0 events", "1 events", "no times"}
    counts = run(SHARED / "data/hif/email-enron.json.gz").manifest["counts"]
    assert counts["events"] + counts["dropped_events"] == 10_885
