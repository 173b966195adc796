"""The deployment files, as far as they can be checked without their platforms."""

import os
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import jsonschema
import pytest
import yaml
from packaging.requirements import Requirement

import hoi_dask

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def without_unknown_fields(schema):
    """Kubernetes drops a misspelled field, so here it must be an error."""
    if not isinstance(schema, dict):
        return schema
    closed = {"additionalProperties": False} if "properties" in schema and "type" in schema else {}
    return closed | {key: without_unknown_fields(value) for key, value in schema.items()}


def test_the_cluster_fits_the_operators_schema():
    package = Path(find_spec("dask_kubernetes").origin).parent
    definition = yaml.safe_load(next(package.rglob("crds/daskcluster.yaml")).read_text())
    schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    *_, cluster = yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())
    jsonschema.validate(cluster["spec"], without_unknown_fields(schema))
    assert cluster["spec"]["worker"]["spec"]["containers"][0]["image"].endswith(
        hoi_dask.__version__
    )


def test_compose_publishes_only_on_loopback():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values()
    assert {port.split(":")[0] for own in services for port in own.get("ports", ())} == {
        "127.0.0.1"
    }


def test_the_image_pins_every_dependency():
    pins = dict(line.split("==") for line in (DEPLOY / "requirements.txt").read_text().split())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        assert pins[needed.name] in needed.specifier


@pytest.mark.slow
def test_the_slurm_script_runs_a_job_through_a_stand_in_for_sbatch(events, tmp_path):
    stand_ins = {
        "sbatch": "sed 's/--nthreads/--host 127.0.0.1 --nthreads/' $1 > job.sh\n"
        "setsid bash job.sh > worker.log 2>&1 &\necho Submitted batch job $!",
        "scancel": "kill -9 -$1",
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    options = ["--jobs", "1", "--cores", "1", "--host", "127.0.0.1"]
    subprocess.run(
        [sys.executable, DEPLOY / "slurm.py", *options, "--", "persistence", events, "-o", "out"],
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        cwd=tmp_path,
        check=True,
        timeout=180,
    )
    assert "#SBATCH -t 01:00:00" in (tmp_path / "job.sh").read_text()
    assert "tls://127.0.0.1" in (tmp_path / "worker.log").read_text()
    assert hoi_dask.open_result(tmp_path / "out").manifest["counts"]["events"] == 20_000
