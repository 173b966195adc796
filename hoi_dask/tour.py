"""The demo: both halves, on generated data."""

from typing import Any, NamedTuple

import hoi_dask
from hoi_dask.options import Running
from hoi_dask.runtime import storage
from hoi_dask.runtime.cluster import connect
from hoi_dask.runtime.result import Result


class Demo(NamedTuple):
    inference: Result
    against_truth: str
    study: Result

    def __str__(self) -> str:
        return (
            f"Inference, from generated oscillators\n{self.inference}\n{self.against_truth}\n\n"
            f"Persistence, in generated co-authorship data\n{self.study}"
        )


def demo(output: storage.Location = "demo", **options: Any) -> Demo:
    """Infer a hypergraph into `output`/inference, and run the persistence study into `output`.

    The generated data are kept in `output`/input. `options` are the fields of `Running`.
    """
    running, root = Running(**options), storage.absolute(output)
    seed, inputs = running.seed, f"{root}/input/seed-{running.seed}"
    with connect(running):
        recording = hoi_dask.simulate_dynamics(f"{inputs}/oscillators", "oscillators", seed=seed)
        inference = hoi_dask.infer(recording.series, f"{root}/inference", phases=True, seed=seed)
        papers = hoi_dask.simulate_events(f"{inputs}/papers.parquet", nodes=3000, seed=seed)
        study = hoi_dask.analyze(papers.path, root, unit=1, seed=seed)
    return Demo(inference, recording.compare(inference), study)
