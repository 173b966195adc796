"""A file as people save it gives the clean table, or a message that names the cause."""

import bz2
import gzip
import io

import edfio
import fsspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_this
from bayes_this import InputError
from hoi_dask.dynamics import formats
from tests.dynamics.systems import read

CLEAN = "time,a,b\n0,1.5,-2\n0.5,2.5,0.25\n1,0.5,3\n1.5,4,1\n"
VALUES = [[1.5, -2], [2.5, 0.25], [0.5, 3], [4, 1]]
FRAME = pd.read_csv(io.StringIO(CLEAN))
BARE = "a,b\n1.5,-2\n2.5,0.25\n0.5,3\n4,1\n"


@pytest.fixture
def save(tmp_path):
    def write(content, name="series.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def assert_clean(series, names=("a", "b")):
    (recording,) = series.states
    assert recording.names == list(names)
    np.testing.assert_array_equal(recording.values, VALUES)
    steps = np.diff(recording.times)
    assert list(steps / (np.timedelta64(1, "s") if steps.dtype.kind == "m" else 1)) == [0.5] * 3


def with_times(pattern):
    return FRAME.assign(time=[pattern.format(t) for t in FRAME["time"]]).to_csv(index=False)


SPELLINGS = {
    "mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "CR": (CLEAN.replace("\n", "\r"), {}),
    "blank lines": ("\n" + CLEAN.replace("\n", "\n \n"), {}),
    "empty rows": (CLEAN.replace("\n", "\n,,\n"), {}),
    "empty columns": ("".join(f",{line},,\n" for line in CLEAN.splitlines()), {}),
    "trailing commas": (CLEAN.replace("\n", ",\n").replace("b,", "b"), {}),
    "spaces": (CLEAN.replace(",", " , "), {}),
    "quotes": (FRAME.to_csv(index=False, quoting=1), {}),
    "title": ("Export of rig 3,,\nMonday\n\n" + CLEAN, {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "aligned": ("# " + CLEAN.replace(",", "   "), {}),
    "other separator": (CLEAN.replace(",", "~"), {"separator": "~"}),
    "decimal comma": (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
    "utf-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "time with a unit": (CLEAN.replace("time", "Time (s)"), {}),
    "t": (CLEAN.replace("time", "t"), {}),
    "named time": (CLEAN.replace("time", "Zeit"), {"time_column": "zeit"}),
    "time last": (FRAME[["a", "b", "time"]].to_csv(index=False), {}),
    "row numbers": (FRAME.to_csv(), {}),
    "row numbers of R": (FRAME.set_axis(range(1, 5)).to_csv(index_label=False), {}),
    "unnamed times": (CLEAN.removeprefix("time"), {}),
    "newest first": (FRAME[::-1].to_csv(index=False), {}),
    "dates": (with_times("2021-03-04 10:00:{:04.1f}"), {}),
    "stopwatch": (with_times("00:00:{:04.1f}"), {}),
    "step": (BARE, {"dt": 0.5}),
    "counter": (FRAME.assign(time=range(4)).to_csv(index=False).replace("time", "n"), {"dt": 0.5}),
    "units": (CLEAN.replace("b\n", "b\ns,mV,-\n"), {}),
    "minus sign": (CLEAN.replace("-", "−"), {}),
    "remarks": (FRAME.assign(remark=["", "ok", "", ""]).to_csv(index=False), {}),
    "ignored text": (FRAME.assign(state="T0").to_csv(index=False), {"ignore": ["State"]}),
    "chosen": (FRAME.assign(state="rest").to_csv(index=False), {"channels": "time,A,b"}),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_table(spelling, save):
    content, options = SPELLINGS[spelling]
    assert_clean(read(save(content), **options))


FAULTS = {
    "is empty": ("\n", {}),
    "holds no samples": ("time,a,b\n", {}),
    "only one column.*--separator": (CLEAN.replace(",", "~"), {}),
    "--encoding": (CLEAN.encode("utf-16"), {}),
    "not text in utf-8": (CLEAN.replace("a", "ä").encode("cp1252"), {}),
    "'1,5' in line 2.*--decimal": (CLEAN.replace(",", ";").replace(".", ","), {}),
    "b has 'oops' in line 5.*--missing": (CLEAN.replace(",3\n", ",oops\n").replace("b", "b\n"), {}),
    "state has 'rest'.*--ignore": (
        FRAME[["a", "b"]].assign(state="rest").to_csv(index=False),
        {"dt": 1},
    ),
    "Line 3 .* has 4 cells": (CLEAN.replace("0.25", "0,25"), {}),
    "Line 106 .* has 4 cells": (BARE.replace("\n", ",0\n") + "1,2,3\n" * 100 + "1,2,3,4\n", {}),
    "b is infinite in line 4": (CLEAN.replace(",3\n", ",inf\n"), {}),
    "no time in line 3": (CLEAN.replace("\n0.5,", "\n,"), {}),
    "time 0 is repeated in line 3": ("time,a,b\n0,1,2\n0,2,1\n1,3,5\n2,0,0\n", {}),
    "time 0.0 follows 1.5 in line 6.*--recording-column": (CLEAN + "0,1,1\n", {}),
    "uneven, so leave out --dt": (CLEAN + "9,1,1\n", {"dt": 0.5}),
    "--time-column, the step --dt": (BARE, {}),
    "no column clock. Its columns are: time, a, b": (CLEAN, {"time_column": "clock"}),
    "Two columns .* named a": (CLEAN.replace("b", "a"), {}),
    "columns date and time": (FRAME.assign(date=1)[["date", *FRAME]].to_csv(index=False), {}),
    "--header": ("101,205\n1.5,2\n2.5,1\n", {"dt": 1}),
    "--time-format": ("date,a,b\n03/04/2021,1,2\n04/04/2021,2,1\n05/04/2021,0,3\n", {}),
    "transpose": (pd.DataFrame(np.eye(3, 50), list("abc")).to_csv(index_label="id"), {"dt": 1}),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_named(message, save):
    content, options = FAULTS[message]
    with pytest.raises(InputError, match=message):
        read(save(content), **options)


def test_numbers_as_names_or_as_the_first_sample(save):
    body = BARE.removeprefix("a,b\n")
    assert_clean(read(save(body), dt=0.5), [0, 1])
    assert_clean(read(save("0,1\n" + body), dt=0.5), ["0", "1"])
    assert_clean(read(save("101,205\n" + body), dt=0.5, header=True), ["101", "205"])
    assert read(save("0,1\n" + body), dt=0.5, header=False).samples == 5


@pytest.mark.parametrize(
    ("cell", "options"),
    [("", {}), (" NA ", {}), ("nan", {}), ("-999", {"missing": "-999"}), ("?", {"missing": "?"})],
)
def test_missing_values(cell, options, save):
    (recording,) = read(save(CLEAN.replace("0.25", cell)), **options).states
    assert np.argwhere(np.isnan(recording.values)).tolist() == [[1, 1]]


@settings(max_examples=25)
@given(st.lists(st.floats(-1e300, 1e300), min_size=6, max_size=6))
def test_text_gives_back_every_bit(numbers):
    frame = pd.DataFrame(np.reshape(numbers, (3, 2)), columns=["a", "b"])
    fsspec.filesystem("memory").pipe("/bits.csv", frame.to_csv(index=False).encode())
    (recording,) = read("memory://bits.csv", dt=1, channels="a,b").states
    np.testing.assert_array_equal(recording.values, frame)


def as_npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def test_containers(save):
    indexed = FRAME.set_index(pd.to_datetime(FRAME["time"].to_numpy(), unit="s"))[["a", "b"]]
    assert_clean(read(save(gzip.compress(CLEAN.encode()), "s.csv.gz")))
    assert_clean(read(save(FRAME.to_parquet(), "s.parquet")))
    assert_clean(read(save(indexed.tz_localize("Europe/Paris").to_parquet(), "s.PQ")))
    assert_clean(read(save(as_npy(FRAME.to_records(index=False)), "s.npy")))
    packed = bz2.compress(as_npy(np.asfortranarray(VALUES, ">f4")))
    assert_clean(read(save(packed, "s.npy.bz2"), dt=0.5), [0, 1])
    labelled = FRAME.set_axis(pd.Index([7, 2, 9, 4], name="id"))
    for frame in (FRAME, FRAME.set_index("time"), indexed.rename_axis("when"), labelled):
        assert_clean(read(frame))
    assert_clean(read(np.array(VALUES), dt=0.5), [0, 1])


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_pickles_are_never_loaded(save, tmp_path):
    with pytest.raises(InputError, match="pickled"):
        read(save(as_npy(np.array([[Trap(tmp_path / "ran")]])), "s.npy"), dt=1)
    assert not (tmp_path / "ran").exists()


def as_edf(**rates):
    wave = {name: np.sin(np.arange(4 * rate) * ord(name)) for name, rate in rates.items()}
    return edfio.Edf([edfio.EdfSignal(wave[n], rates[n], label=n) for n in rates]).to_bytes()


def test_edf_has_its_own_names_and_step(save):
    path = save(as_edf(a=50, b=50, c=2), "s.edf")
    with pytest.raises(InputError, match=r"c at 2 Hz.*--channels"):
        read(path)
    for options in ({"ignore": "c"}, {"channels": "a,b"}):
        (recording,) = read(path, **options).states
        assert recording.names == ["a", "b"]
        np.testing.assert_allclose(recording.times, np.arange(200) / 50)
        np.testing.assert_allclose(recording.values[:, 1], np.sin(np.arange(200) * 98), atol=1e-4)


def test_an_edf_file_that_was_copied_as_text_is_refused(save):
    mangled = as_edf(a=50, b=50).decode(errors="replace").encode()
    with pytest.raises(InputError, match="damaged"):
        read(save(mangled, "s.edf"))


@pytest.mark.parametrize("share", [0, 0.05, 0.4, 0.95])
@pytest.mark.parametrize("name", ["s.npy", "s.parquet", "s.edf", "s.csv.gz"])
def test_cut_files_are_refused(name, share, save):
    whole = {
        "s.npy": as_npy(np.eye(50, 3)),
        "s.parquet": FRAME.to_parquet(),
        "s.edf": as_edf(a=50, b=50),
        "s.csv.gz": gzip.compress(CLEAN.encode()),
    }[name]
    with pytest.raises(InputError, match=r"damaged|truncated|empty"):
        read(save(whole[: int(share * len(whole))], name), dt=0.5)


def test_recordings_come_in_order_with_their_channels_aligned(save, tmp_path):
    save(CLEAN, "run2.csv")
    save((FRAME[["b", "time", "a"]] * 2).to_csv(index=False).upper(), "run10.csv")
    first, second = read(tmp_path).states
    np.testing.assert_array_equal([first.values, second.values / 2], [VALUES, VALUES])
    save(CLEAN.replace("b", "c"), "run11.csv")
    with pytest.raises(InputError, match=r"run11.csv differ in the channels b, c"):
        read(tmp_path)


def test_recordings_within_one_file(save):
    both = pd.concat([FRAME.assign(trial="x"), FRAME.assign(trial="y")])
    for series in (
        read(save(both.sort_index().to_csv(index=False)), recording_column="trial"),
        read(save(both[["trial", "a", "b"]].to_csv(index=False)), recording_column="trial", dt=1),
        read(save(as_npy(np.array([VALUES, VALUES])), "s.npy"), dt=1),
    ):
        np.testing.assert_array_equal([own.values for own in series.states], [VALUES, VALUES])


def test_derivatives_follow_names_where_they_share_them(save):
    states = save(CLEAN)
    for slopes in (FRAME[["b", "a"]], FRAME.set_axis(["time", "da", "db"], axis=1)):
        (found,) = read(states, save(slopes.to_csv(index=False), "d.csv")).derivatives
        np.testing.assert_array_equal(found.values, VALUES)
    with pytest.raises(InputError, match=r"shape \(4, 2\).*\(5, 2\)"):
        read(states, save(BARE + "1,2\n", "d.csv"))
    with pytest.raises(InputError, match="b has no value in line 3"):
        read(states, save(BARE.replace("0.25", ""), "d.csv"))


def slopes_of(series):
    given = series.arguments()
    return bayes_this.differentiate(given["states"], times=given["times"])


def column(values):
    return "wave,x\n" + "".join(f"{n % 2},{value}\n" for n, value in enumerate(values))


def test_nothing_is_differenced_across_a_seam(save):
    files = [save(column(range(5)), "1.csv"), save(column(range(100, 105)), "2.csv")]
    np.testing.assert_allclose(slopes_of(read(files, dt=1)).derivatives[:, 1], np.ones(10))


def test_a_gap_costs_its_row(save):
    slopes = slopes_of(read(save(column([0, 1, 2, "NaN", 4, 5, 6])), dt=1))
    np.testing.assert_allclose(slopes.derivatives[:, 1], np.ones(6))
    assert slopes.rows_lost == 1


def test_uneven_times(save):
    times = np.array([0, 1, 3, 4, 7, 8, 10])
    table = pd.DataFrame({"t": times, "x": times**2, "y": times % 2}).to_csv(index=False)
    np.testing.assert_allclose(
        slopes_of(read(save(table))).derivatives[:, 0], 2 * times, atol=1e-12
    )


def test_limits(save, monkeypatch):
    monkeypatch.setattr(formats, "MAX_VALUES", 7)
    for path in (save(CLEAN), save(as_npy(VALUES), "s.npy"), save(FRAME.to_parquet(), "s.pq")):
        with pytest.raises(InputError, match="values, and the limit is 7"):
            read(path, dt=0.5)
    monkeypatch.setattr(formats, "MAX_BYTES", 500)
    for path in (save(CLEAN * 20), save(gzip.compress(CLEAN.encode() * 20), "s.csv.gz")):
        with pytest.raises(InputError, match="GiB, and the limit"):
            read(path)
