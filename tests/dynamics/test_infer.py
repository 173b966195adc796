"""The job, from files to a result folder, on a real cluster."""

import json
import re

import edfio
import fsspec
import jsonschema
import numpy as np
import pandas as pd
import pytest
import xgi
from distributed import get_task_stream

import bayes_this
import hoi_dask
from bayes_this import InputError
from bayes_this.simulate import Dynamics, box_points
from hoi_dask.cli import run
from hoi_dask.dynamics import fitting
from hoi_dask.dynamics.edges import spell_sources
from tests.dynamics.systems import GRAPH, NAMES, STEP, TRIADS, effects, infer_file, recorded, runs
from tests.shared import SHARED, needs_shared

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture(scope="module")
def plain(client, tmp_path_factory):
    return infer_file(recorded(), tmp_path_factory.mktemp("plain"))


def assert_same_edges(result, expected):
    found = pd.read_csv(f"{result.path}/edges.csv", dtype={"sources": str})
    pd.testing.assert_frame_equal(found, spell_sources(expected.edges), rtol=1e-7)


def test_finds_the_triads_and_says_so(plain):
    assert effects(plain, 3) == TRIADS
    assert plain.manifest["counts"]["verdict"] == "enough"
    assert "2 triads in 1,800 samples of 6 channels" in str(plain)


@pytest.mark.parametrize(
    "rule",
    [{}, {"undirected": True, "diffusive": True}, {"method": "credible"}, {"method": "stls"}],
)
def test_batches_give_the_single_process_result(rule, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "LONGEST_TASK", 1e-9)
    with get_task_stream() as stream:
        result = infer_file(recorded(), tmp_path, **rule)
    assert_same_edges(result, bayes_this.infer(recorded(), times="time", **rule))
    names = [task["key"].split("-")[0] for task in stream.data]
    assert [names.count(n) for n in ("read_series", "prepare_part", "fit_nodes")] == [1, 1, 6]
    copies = bayes_this.prepare(recorded(), times="time", **rule).copies
    assert names.count("fit_null_copy") == 6 * copies and (copies or "method" in rule)


def test_batches_suit_the_size():
    assert fitting.count_batches(nodes=10, seconds=0.05, passes=1, threads=64) == 1
    assert fitting.count_batches(nodes=64, seconds=5, passes=1, threads=2) == 8
    assert fitting.count_batches(nodes=1000, seconds=200, passes=1, threads=2) == 100
    assert fitting.count_batches(nodes=30, seconds=1, passes=500, threads=2) == 1


def test_arrays_with_derivatives(tmp_path):
    states = box_points(300, 6, 0)
    slopes = Dynamics(GRAPH).derivatives(states, 0.1, 1)
    result = hoi_dask.infer(states, tmp_path, derivatives=slopes, quiet=True)
    assert_same_edges(result, bayes_this.infer(states, slopes))


def test_several_files_behind_urls(tmp_path):
    for number, own in enumerate(runs()):
        with fsspec.open(f"memory://runs/{number}.npy.gz", "wb", compression="gzip") as file:
            np.save(file, own)
    result = hoi_dask.infer("memory://runs/*.npy.gz", tmp_path, dt=STEP, quiet=True)
    assert_same_edges(result, bayes_this.infer(list(runs()), dt=STEP))


def test_units_change_nothing(plain, tmp_path):
    table = recorded() * [1000, 1e-6, 1e3, 1, 1, 1, 1] + [0, 0, 0, 1e4, 0, 0, 0]
    assert effects(infer_file(table, tmp_path)) == effects(plain)


def test_dead_and_copied_channels_are_named(plain, tmp_path):
    result = infer_file(recorded().assign(stuck=5, twin=lambda table: table["c"]), tmp_path)
    assert effects(result) == effects(plain)
    assert "Channel stuck never changes" in str(result)
    assert "Channel twin copies channel c" in str(result)


def test_gaps_are_counted(tmp_path):
    table = recorded()
    table.loc[[45, 46, 705], NAMES] = np.nan
    table.loc[1005, "b"] = np.nan
    result = infer_file(table, tmp_path)
    assert "missing in channel b (row 1005" in str(result)
    assert result.manifest["counts"]["rows_lost"] == 3
    assert "in 1,797 samples" in str(result)
    assert effects(result, 3) == TRIADS


def test_small_integers_do_not_overflow(tmp_path):
    counts = np.round(runs() * 20_000).astype(np.int16)
    np.save(tmp_path / "counts.npy", counts)
    result = hoi_dask.infer(tmp_path / "counts.npy", tmp_path / "result", dt=STEP, quiet=True)
    assert_same_edges(result, bayes_this.infer(list(counts.astype(float)), dt=STEP))


def test_wrapped_phases(tmp_path):
    table = recorded()
    table[NAMES] += 3
    unwrapped = infer_file(table, tmp_path / "unwrapped", phases=True)
    table[NAMES] = np.angle(np.exp(1j * table[NAMES]))
    wrapped = infer_file(table, tmp_path / "wrapped", phases=True)
    assert effects(wrapped) == effects(unwrapped) >= TRIADS


def test_xgi_reads_the_hypergraph(plain, tmp_path):
    directed = xgi.read_hif(f"{plain.path}/hypergraph.hif.json")
    sides = [(*head, ";".join(sorted(tail))) for tail, head in directed.edges.dimembers()]
    assert set(sides) == effects(plain)
    pooled = infer_file(recorded().assign(stuck=0), tmp_path, undirected=True)
    undirected = xgi.read_hif(f"{pooled.path}/hypergraph.hif.json")
    assert [own for own in undirected.edges.members() if len(own) == 3] == [{*"acd"}, {*"bef"}]
    assert set(undirected.nodes) == {*NAMES, "stuck"}


@needs_shared
@pytest.mark.parametrize("rule", [{"method": "stls"}, {"undirected": True, "every": 900}])
def test_the_hypergraph_is_valid_hif(rule, tmp_path):
    infer_file(recorded(), tmp_path, **rule)
    text = (tmp_path / "result/hypergraph.hif.json").read_text()
    schema = json.loads((SHARED / "data/hif/hif_schema.json").read_text())
    jsonschema.validate(json.loads(text, parse_constant=pytest.fail), schema)


def test_names_stay_text(tmp_path):
    names = ["<script>alert(1)</script>", "=1+1", r"$\bad{$", "NA", "007", "é ü"]
    result = infer_file(recorded().set_axis(["time", *names], axis=1), tmp_path)
    page = (tmp_path / "result/report.html").read_text()
    assert "<script" not in page and "&lt;script" in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert page.count("<img") == 4
    assert set(result.table("edges")["target"]) == {*names, "'=1+1"} - {"=1+1"}


@pytest.mark.parametrize("every", [None, 100])
def test_noise_gives_empty_tables_and_a_warning(every, tmp_path):
    noise = np.random.default_rng(0).normal(size=(2, 200, 4))
    options = {"derivatives": noise[1], "fdr": 1e-6, "every": every}
    result = hoi_dask.infer(noise[0], tmp_path, quiet=True, **options)
    assert result.table("edges").empty
    assert list(result.table("edges"))[:3] == ["order", "target", "sources"]
    assert result.manifest["counts"]["verdict"] == "too_little"
    assert 'class="warning"' in (tmp_path / "report.html").read_text()


def test_a_result_is_reused_only_for_the_same_input_and_settings(tmp_path):
    infer_file(recorded(), tmp_path, every=900)
    series, output = tmp_path / "series.csv", tmp_path / "result"
    hoi_dask.infer(series, output, quiet=True)
    assert not (output / "events.parquet").exists()
    written = (output / "edges.csv").stat().st_mtime_ns
    hoi_dask.infer(series, output, quiet=True)
    assert (output / "edges.csv").stat().st_mtime_ns == written
    assert infer_file(recorded()[:900], tmp_path).manifest["counts"]["samples"] == 900


@pytest.mark.parametrize(
    ("shape", "flags", "message"),
    [
        ((8, 5000), "--dt 1", "transpose"),
        ((8, 500_000), "--dt 1", "transpose"),
        ((5, 3), "--dt 1", "too few"),
        ((50, 3), "", "--dt"),
        ((50, 3), "--dt 0", "positive"),
        ((50, 3), "--dt 1 --order 5", "2, 3 or 4"),
        ((50, 3), "--dt 1 --every 51", "more than the 50 samples"),
        ((50, 3), "--dt 1 --every 5", "no stretch can be used"),
        ((20_002, 2), "--dt 1 --every 2", "10,001 stretches"),
        ((400, 300), "--dt 1 --method credible", "GiB"),
        ((50, 3), "--dt 1 --each", "several recordings"),
        ((2, 50, 3), "--dt 1 --each --every 20", "not both"),
        ((2, 5, 3), "--dt 1 --each", "no recording can be used"),
        ((500, 3), "--dt 1 --band 0.1,0.6", "Nyquist"),
        ((500, 3), "--dt 1 --band 0.1", "LOW,HIGH"),
        ((500, 3), "--dt 1 --band a,b", "LOW,HIGH"),
        ((50, 3), "--dt 1 --abundances", "negative"),
        ((50, 3), "--dt 1 --lags 0", "1 to 16"),
        ((50, 3), "--dt 1 --inputs 7", "'7', which the series lack"),
        ((50, 3), "--dt 1 --inputs 0 --method stls", "no use for inputs"),
        ((50, 3), "--dt 1 --nodes absent.csv", "no file at absent.csv"),
    ],
)
def test_a_mistake_is_one_message(shape, flags, message, tmp_path, capsys):
    np.save(tmp_path / "s.npy", np.random.default_rng(0).normal(size=shape))
    with get_task_stream() as stream:
        status = run(["infer", str(tmp_path / "s.npy"), "-o", str(tmp_path / "r"), *flags.split()])
    fits = [task for task in stream.data if task["key"].startswith("fit_")]
    assert status == 2 and (not fits or "can be used" in message)  # parts refuse one by one
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    with pytest.raises(InputError, match="no finished result"):
        hoi_dask.open_result(tmp_path / "r")


def test_an_edf_recording(tmp_path):
    system = Dynamics(GRAPH.scaled(2, 0.5), damping=1)
    states = system.trajectories(np.zeros(6), 0.02, 10_000, process_noise=0.4, seed=0)
    signals = [edfio.EdfSignal(x, 50, label=name) for x, name in zip(states.T, NAMES, strict=True)]
    edfio.Edf(signals).write(tmp_path / "s.edf")
    result = hoi_dask.infer(
        tmp_path / "s.edf", tmp_path / "result", remove_induced=False, quiet=True
    )
    stored = pd.DataFrame({signal.label: signal.data for signal in signals})
    assert_same_edges(result, bayes_this.infer(stored, dt=0.02, remove_induced=False))
    assert {("a", "b"), ("e", "d")} <= effects(result)
