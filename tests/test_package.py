"""What users install."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import hoi_dask

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    installed = {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"}
    assert installed == {"bayes_this", "hoi_dask"}
    assert (tmp_path / "site/hoi_dask/report/page.html").exists()

    (tmp_path / "events.csv").write_text("time,members\n1,a;b\n")
    code = "import hoi_dask as h; print(h.__file__, h.persistence('events.csv', 'out'))"
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=env, text=True
    )
    assert printed.startswith(str(tmp_path))
    assert "Size 2: 1 HOIs" in printed


def test_every_public_name_loads():
    assert all(callable(getattr(hoi_dask, name)) for name in hoi_dask.__all__)
