"""What a rerun reuses, replaces and leaves alone."""

import json
import shutil
from itertools import count

import pandas as pd
import pytest

import hoi_dask
from hoi_dask.runtime import storage
from tests.helpers import long_table

EVENTS = long_table([(time, "abc"[: 2 + time % 2]) for time in range(20)])
pytestmark = pytest.mark.usefixtures("client")


def written(folder, table):
    return [file.stat().st_mtime_ns for file in sorted((folder / table).iterdir())]


def test_stages_are_reused_until_their_settings_change(tmp_path):
    hoi_dask.features(EVENTS, tmp_path)
    before = {table: written(tmp_path, table) for table in ("events", "hois/2", "features/2")}
    hoi_dask.persistence(EVENTS, tmp_path)
    assert {table: written(tmp_path, table) for table in before} == before

    hoi_dask.persistence(EVENTS, tmp_path, sizes=[3])
    assert written(tmp_path, "events") == before["events"]
    assert [path.name for path in (tmp_path / "hois").iterdir()] == ["3"]
    assert not (tmp_path / "features").exists()


def test_a_damaged_stage_is_built_again(tmp_path):
    expected = hoi_dask.persistence(EVENTS, tmp_path).table("hois/2")
    next((tmp_path / "hois/2").iterdir()).write_bytes(b"cut")
    assert hoi_dask.persistence(EVENTS, tmp_path).table("hois/2").equals(expected)


def test_the_users_files_are_never_touched(tmp_path):
    hoi_dask.persistence(EVENTS, tmp_path)
    own = [tmp_path / name for name in ("notes.txt", "tables/mine.csv", "hois/2/mine.parquet")]
    for file in own[:2]:
        file.write_text("mine")
    hoi_dask.persistence(EVENTS, tmp_path, bins=3)
    own[2].write_text("mine")
    with pytest.raises(hoi_dask.InputError, match=r"mine\.parquet was not written by hoi-dask"):
        hoi_dask.persistence(EVENTS, tmp_path, bins=4)
    assert [file.read_text() for file in own] == ["mine"] * 3


@pytest.mark.parametrize("name", ["manifest.json", "labels.parquet", "events/raw.csv"])
def test_a_file_in_the_way_is_kept(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(hoi_dask.InputError, match="not written by hoi-dask"):
        hoi_dask.persistence(EVENTS, tmp_path)
    assert (tmp_path / name).read_text() == "{}"


def test_a_job_killed_at_any_move_is_completed_by_the_next(tmp_path, monkeypatch):
    hoi_dask.persistence(EVENTS, tmp_path / "old", bins=3)
    expected, move = hoi_dask.persistence(EVENTS, tmp_path / "new").table("hois/2"), storage.move
    for last in range(0, 13, 2):
        folder, moves = shutil.copytree(tmp_path / "old", tmp_path / str(last)), count()

        def dying_move(*paths, last=last, moves=moves):
            if next(moves) == last:
                raise KeyboardInterrupt
            move(*paths)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(storage, "move", dying_move)
            hoi_dask.persistence(EVENTS, folder)
        assert not (folder / "manifest.json").exists()
        assert hoi_dask.persistence(EVENTS, folder).table("hois/2").equals(expected)


def test_every_table_opens_with_pandas_after_a_move(tmp_path):
    hoi_dask.features(EVENTS, tmp_path / "here")
    folder = (tmp_path / "here").rename(tmp_path / "there")
    assert list(pd.read_parquet(folder / "events")) == ["event", "node", "unit"]
    assert pd.read_parquet(folder / "features/3")["persistence"].tolist() == [5]
    assert len(hoi_dask.open_result(folder).frame("nodes/2").compute()) == 3


def test_a_newer_format_is_refused(tmp_path):
    manifest = hoi_dask.persistence(EVENTS, tmp_path).manifest
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"format_version": 2}))
    with pytest.raises(hoi_dask.InputError, match="Upgrade hoi-dask"):
        hoi_dask.open_result(tmp_path)


def test_csv_cells_are_no_formulas(tmp_path):
    storage.write_csv(f"{tmp_path}/t.csv", pd.DataFrame({"label": ["=1+1", "@a", "b"], "n": -1}))
    assert (tmp_path / "t.csv").read_text() == "label,n\n'=1+1,-1\n'@a,-1\nb,-1\n"
