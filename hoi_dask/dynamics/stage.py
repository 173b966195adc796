"""The stage that turns series into the tables of a hypergraph, or of one for each part."""

from dataclasses import asdict

from bayes_this import InputError
from hoi_dask.dynamics.fitting import fit_parts
from hoi_dask.dynamics.nodes import NodeTable
from hoi_dask.dynamics.options import Inferring, Sampling
from hoi_dask.dynamics.source import Source, load
from hoi_dask.dynamics.summary import summarize
from hoi_dask.dynamics.tables import outputs, write_tables
from hoi_dask.runtime.folder import Folder, Outcome, Stage


def hypergraph_stage(
    folder: Folder,
    states: Source,
    derivatives: Source | None,
    nodes: NodeTable | None,
    sampling: Sampling,
    inferring: Inferring,
) -> Stage:
    def build(root: str) -> Outcome:
        fitted = fit_parts(load(states, derivatives, sampling, root), nodes, sampling, inferring)
        if not fitted.results:
            option = f"--every {inferring.every}" if inferring.every else "--each"
            raise InputError(
                f"With {option}, no {inferring.part} can be used. {fitted.outcomes[0]}"
            )
        effects, verdicts = write_tables(root, fitted, inferring)
        return summarize(fitted, effects, verdicts, inferring)

    source = states.describe() | ({"derivatives": derivatives.describe()} if derivatives else {})
    settings = {"input": source, **asdict(sampling), **asdict(inferring)}
    settings["nodes"] = nodes.rows if nodes else None  # by content, so that an edit is noticed
    return folder.stage("hypergraph", build, outputs=outputs(inferring), settings=settings)
