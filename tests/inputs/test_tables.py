"""Long tables and event tables, as files and as frames."""

import bz2
import gzip
import lzma

import dask.dataframe as dd
import pandas as pd
import pytest

from hoi_dask import InputError
from hoi_dask.columns import hois_schema
from tests.helpers import long_table, read_events, read_groups

CLEAN = "event,node,time\n1,ann,1\n1,zoë,1\n2,ann,3\n2,bo b,3\n"
EVENTS = [(0, ["ann", "zoë"]), (2, ["ann", "bo b"])]
SAVED_FORMS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "no last newline": CLEAN[:-1],
    "empty rows": "\n" + CLEAN.replace("\n2,ann", "\n\n,,\n  \n2,ann") + "\n,,\n",
    "spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("event,node,time", "Event,NODE,Time"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "title": "Meetings, by the secretary\n\n" + CLEAN,
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "quotes": CLEAN.replace("ann", ' "ann"'),
    "more columns": CLEAN.replace("\n", ',"a\nb",\n').replace('time,"a\nb"', "time,note"),
    "printed lists": "time,members\n1,\"['ann', 'zoë']\"\n2,[]\n3,\"('bo b', 'ann')\"\n",
    "event table": "time,members\n1,ann; zoë\n3,bo b;ann;\n",
}


@pytest.mark.parametrize("text", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_saved_forms_read_like_the_clean_file(run, text):
    assert read_events(run(text)) == EVENTS


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(run, ending, module):
    packed = module.compress(CLEAN.encode())
    assert read_events(run(packed, f"events.csv.{ending}")) == EVENTS
    with pytest.raises(InputError, match=r"truncated|damaged"):
        run(packed[:-12], f"events.csv.{ending}")


@pytest.mark.parametrize(
    ("content", "option", "value"),
    [
        (CLEAN.encode("cp1252"), "encoding", "cp1252"),
        (CLEAN.encode("utf-16"), "encoding", "utf-16"),
        (CLEAN.replace(",", ":"), "separator", ":"),
        (CLEAN.replace(",", ";").replace("1\n", "1,0\n").replace("3\n", "3,0\n"), "decimal", ","),
        (CLEAN.replace("node", "person"), "node_column", "person"),
        (CLEAN.replace("event", "paper"), "event_column", "paper"),
        (CLEAN.replace("time", "when"), "time_column", "when"),
        ('time,members\n1,"ann,zoë"\n3,"ann,bo b"\n', "member_separator", ","),
    ],
)
def test_the_message_names_the_option_that_settles_it(run, content, option, value):
    with pytest.raises(InputError, match=f"--{option.replace('_', '-')}"):
        run(content)
    assert read_events(run(content, **{option: value})) == EVENTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "2,eve,4\n", "event 2 has rows with different times"),
        (CLEAN + "x,eve,4\n3,eve,5\nx,ann,6\n", "event x has rows with different times"),
        (CLEAN + "\n3,eve,\n", "no time in line 7"),
        (CLEAN + "3,,5\n", "no node in line 6"),
        (CLEAN + "3,eve,5,6\n", "Line 6 .* has 4 cells"),
        (CLEAN + "3,eve,soon\n", "'soon' in line 6"),
        (CLEAN.replace("2,ann", '2,"ann'), "[Ll]ine 4"),
        ('time,members\n1,a;b\n2,"a;c\n3,b;c\n', "quote in line 3 .* is never closed"),
        ("Minutes\nDate;Who\n1;a, b, c\n2;a, b\n", "Its columns are: Date, Who"),
        (b"", "no header"),
    ],
)
def test_mistakes_are_named(run, text, message):
    with pytest.raises(InputError, match=message):
        run(text)


def test_ids_are_kept_as_spelled(run):
    ids = ["007", "7", "NA", "9.10", "9.1", "9007199254740993"]
    result = run("event,node,time\n" + "".join(f"1,{node},1\n" for node in ids))
    assert read_events(result) == [(0, sorted(ids))]


@pytest.mark.parametrize("block_bytes", [2**25, 100_000])
def test_a_name_after_many_numbers(run, monkeypatch, block_bytes):
    monkeypatch.setattr("hoi_dask.events.formats.delimited.BLOCK_BYTES", block_bytes)
    rows = [f'{i // 2},{i},1,"a,\n""b"""\n' for i in range(60_000)]
    counts = run("".join(["event,node,time,note\n", *rows, "0,bob,1,\n"])).manifest["counts"]
    assert (counts["nodes"], counts["events"], counts["hois"]["2"]) == (60_001, 30_000, 30_002)


@pytest.mark.parametrize("container", ["pandas", "parquet", "dask"])
def test_list_column(run, tmp_path, container):
    source = pd.DataFrame({"time": [1, 2], "members": [["a", "b"], ["c"]]})
    if container == "parquet":
        source.to_parquet(source := tmp_path / "events.parquet")
    elif container == "dask":
        source = dd.from_pandas(source, 2)
    result = run(source)
    assert result.table("labels")["label"].tolist() == ["a", "b", "c"]
    assert list(read_groups(result, "hois/2")) == [{"a", "b"}]


@pytest.mark.parametrize("members", [["Lee, A.", "O'Neil", "a\\b", "'\"", "x;y"], [7, -2]])
def test_a_list_column_that_pandas_saved_as_csv(run, members):
    text = pd.DataFrame({"time": [1], "members": [members]}).to_csv()
    assert read_events(run(text)) == [(0, sorted(map(str, members)))]


def test_repeats(run):
    assert read_events(run("time,members\n1,a;a;b\n")) == [(0, ["a", "b"])]
    result = run("time,members\n1,a;b\n1,b;a\n2,a;b;c\n")
    assert len(read_events(result)) == 3
    assert read_groups(result, "hois/2")[frozenset("ab")]["total_persistence"] == 2


@pytest.mark.parametrize("text", ["time,members\n1,\n2,a\n", "event,node,time\n"])
def test_no_groups_give_empty_tables(run, text):
    hois = run(text).table("hois/3")
    assert (len(hois), list(hois.columns)) == (0, hois_schema(3).names)


def test_many_nodes_do_not_collide(run):
    singles = [(1, [node]) for node in range(131_072)]
    quadruples = [(1, [first, 20000, 20001, 20002]) for first in (0, 8192)]
    assert len(run(long_table(singles + quadruples)).table("hois/4")) == 2


def test_empty_partitions(run):
    table = long_table([(1, "abc"), (2, "ab"), (4, "bcd")])
    parts = dd.from_map(table.iloc.__getitem__, [slice(0), slice(4), slice(0), slice(4, 8)])
    assert run(parts).table("hois/2").equals(run(table).table("hois/2"))


def test_globs_and_folders(run, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    header, *rows = CLEAN.splitlines(keepends=True)
    for index, own in enumerate([rows[:1], rows[1:], []]):
        (folder / f"{index}.csv").write_text("".join([header, *own]), "utf-8")
    assert read_events(run(folder)) == read_events(run(f"{folder}/*.csv")) == EVENTS
    pd.read_csv(folder / "1.csv").to_parquet(tmp_path / "by-time", partition_cols=["time"])
    assert read_events(run(tmp_path / "by-time")) == [(0, ["zoë"]), EVENTS[1]]


def test_a_changed_file_is_read_again(run):
    run(CLEAN)
    assert read_events(run(CLEAN.replace("ann", "amy")))[0] == (0, ["amy", "zoë"])


def test_pickles_are_never_opened(run, tmp_path):
    long_table([(1, "ab")]).to_pickle(tmp_path / "events.pkl")
    with pytest.raises(InputError, match="Save it as CSV or Parquet"):
        run(tmp_path / "events.pkl")


def test_too_many_subsets_are_refused_before_the_work(run):
    crowd = long_table([(1, range(5000)), (2, [1, 2])])
    assert run(crowd).manifest["counts"]["dropped_events"] == 1
    with pytest.raises(InputError, match=r"26,031,2\d\d,\d+,\d+ subsets.*--max-edge-size"):
        run(crowd, max_edge_size=5000)
