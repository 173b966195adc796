import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import get_task_stream

import hoi_dask
from bayes_this import InputError
from hoi_dask.sweeps.functions import fingerprint

pytestmark = pytest.mark.usefixtures("client")
GRID = {"size": [3, 5, 8], "law": ["normal", "uniform"]}
sweep = partial(hoi_dask.sweep, quiet=True)


def draw(seed, size, law):
    return {"mean": getattr(np.random.default_rng(seed), law)(size=size).mean()}


def logged(folder, seed, size, law):
    """Leaves a file for each call, and fails at the last size while there is a file named stop."""
    if size == 8 and Path(folder, "stop").exists():
        raise RuntimeError("stopped")
    with Path(folder, "calls").open("a") as calls:
        calls.write(".")
    return draw(seed, size, law)


def calls(folder):
    count = len((folder / "calls").read_text())
    (folder / "calls").write_text("")
    return count


def test_rows_are_those_of_a_plain_loop_in_few_tasks():
    with get_task_stream() as stream:
        table = sweep(draw, GRID, repeats=500)
    assert list(table) == ["size", "law", "repeat", "seed", "mean"]
    assert table["size"].tolist() == [3] * 1000 + [5] * 1000 + [8] * 1000
    assert table["seed"].is_unique
    assert table["mean"].tolist() == [
        draw(r.seed, r.size, r.law)["mean"] for r in table.itertuples()
    ]
    assert 1 < sum(task["key"].startswith("run_trials") for task in stream.data) < 100


def test_a_point_keeps_its_numbers_in_another_grid_but_not_under_another_seed():
    whole = sweep(draw, GRID, repeats=3).query("size == 5 and law == 'uniform' and repeat < 2")
    point = [{"law": "uniform", "size": np.int64(5)}]
    assert sweep(draw, point, repeats=2)["mean"].tolist() == whole["mean"].tolist()
    assert not set(sweep(draw, point, repeats=2, seed=1)["mean"]) & set(whole["mean"])


def test_trials_may_return_several_rows():
    table = sweep(lambda seed, n: pd.DataFrame({"n": n, "step": range(n)}), {"n": [2, 0, 1]})
    assert table[["n", "step"]].to_numpy().tolist() == [[2, 0], [2, 1], [1, 0]]


def test_an_interrupted_sweep_resumes(tmp_path):
    trial, options = partial(logged, str(tmp_path)), {"repeats": 40, "save": tmp_path / "saved"}
    (tmp_path / "stop").touch()
    with pytest.raises(RuntimeError, match=r"stopped\nIn the trial at \{'size': 8"):
        sweep(trial, GRID, **options)
    (tmp_path / "stop").unlink()
    next((tmp_path / "saved").glob("*/*.json")).with_name("cut.json").write_text('{"ab')
    calls(tmp_path)
    resumed = sweep(trial, GRID, **options)
    assert 80 <= calls(tmp_path) < 240
    pd.testing.assert_frame_equal(resumed, sweep(draw, GRID, repeats=40), check_exact=True)

    wider = sweep(trial, {"size": [5, 6], "law": "normal"}, **options)
    assert (calls(tmp_path), set(wider["size"]), len(wider)) == (40, {5, 6}, 80)
    sweep(trial, {"size": 5, "law": "normal"}, seed=1, **options)
    assert calls(tmp_path) == 40


def test_saved_results_of_another_trial_are_not_used(tmp_path):
    for factor in (1, 2):
        trial = partial(lambda factor, seed, x: {"y": factor * x}, factor)
        assert sweep(trial, {"x": [3]}, save=tmp_path)["y"].tolist() == [3 * factor]


SCRIPT = """
import numpy as np
SCALE, TABLE = 2, np.zeros(5000)
class Model:
    def run(self):
        return 10
def helper(x):
    return x + 1
def trial(seed, shift=0):
    return {"y": [helper(x) * SCALE for x in TABLE][0] + shift + Model().run()}
"""


def fingerprint_of(script):
    space = {"__name__": __name__}
    exec(script, space)
    return fingerprint(space["trial"])


@pytest.mark.parametrize(
    "edit",
    [("= 2,", "= 3,"), ("x + 1", "x - 1"), ("=0", "=1"), ("zeros", "ones"), ("n 10", "n 11")],
)
def test_a_trial_is_known_by_all_that_it_reaches(edit):
    assert fingerprint_of(SCRIPT) == fingerprint_of(f"# moved down\nUNUSED = 1{SCRIPT}")
    assert fingerprint_of(SCRIPT) != fingerprint_of(SCRIPT.replace(*edit))


def test_callable_objects_are_known_by_their_fields():
    @dataclass
    class Scaled:
        factor: int

        def __call__(self, seed):
            return {"y": self.factor}

    assert fingerprint(Scaled(1)) == fingerprint(Scaled(1)) != fingerprint(Scaled(2))


@pytest.mark.parametrize(
    ("trial", "grid", "message"),
    [
        (draw, {"size": []}, "0 trials"),
        (draw, {"size": range(10**9)}, "1,000,000,000 trials"),
        (draw, {"size": [1, 1]}, "twice"),
        (draw, {"seed": [1]}, "sets seed itself"),
        (lambda seed: 1.0, {}, "dict or a list"),
        (lambda seed, x: {"x": 2}, {"x": 1}, "column already"),
        (lambda seed: {"y": object()}, {}, "numbers and text"),
    ],
)
def test_refusals(trial, grid, message):
    with pytest.raises(InputError, match=message):
        sweep(trial, grid)


@pytest.mark.slow
def test_a_plain_script_gets_the_same_numbers_on_any_cluster(client, tmp_path):
    """It has no main guard, and its helper can't be imported by this process's workers."""
    (tmp_path / "helpers.py").write_text("def half(x):\n    return x / 2\n")
    (tmp_path / "script.py").write_text(
        "import sys, hoi_dask, helpers\n"
        "def trial(seed, x):\n"
        "    return {'y': helpers.half(seed) if x in {'a', 'b'} else 0}\n"
        "save, at = sys.argv[1], sys.argv[2] or None\n"
        "table = hoi_dask.sweep(trial, {'x': ['a', 'c']}, repeats=9, save=save, scheduler=at)\n"
        "print(table.to_csv())"
    )

    def script(save, scheduler=""):
        command = [sys.executable, "script.py", save, scheduler]
        environment = os.environ | {"PYTHONHASHSEED": "random"}
        options = {"capture_output": True, "text": True, "check": True, "timeout": 120}
        return subprocess.run(command, cwd=tmp_path, env=environment, **options)

    local, remote, again = script("a"), script("b", client.scheduler.address), script("a")
    assert local.stdout == remote.stdout == again.stdout
    assert "Reusing 18 of 18" in again.stderr
    (tmp_path / "helpers.py").write_text("def half(x):\n    return x / 2.5\n")
    assert script("a", client.scheduler.address).stdout != local.stdout
