"""`infer`, and its three stages for a cluster to run: prepare, fit nodes in batches, combine."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_this.channels import Channels, centered, complete_rows
from bayes_this.default.rule import DefaultRule
from bayes_this.dirt import clean
from bayes_this.dirt.notes import listed
from bayes_this.paper import PaperRule
from bayes_this.recordings import read_recordings
from bayes_this.regression import noise_levels
from bayes_this.result import Findings, NodeFit, Result, candidate_frame
from bayes_this.settings import Settings
from bayes_this.threads import one_thread

Fit = tuple[NodeFit, ...]  # one node's, under each of the problem's rules


def infer(
    states: Any,
    derivatives: Any = None,
    *,
    dt: float | None = None,
    times: Any = None,
    **settings: Any,
) -> Result:
    """Infer which groups of channels drive each channel.

    states: an array or a frame (samples, channels), or a list of them for several recordings.
    derivatives: in the same form, where they were measured. Otherwise give one of these:
    dt: the time between samples.
    times: each sample's time, a list of those, or the name of the frames' time column.
    settings: the fields of `Settings`.

    Without derivatives, NaN marks a gap. `Result.notes` names the samples that were set aside.
    """
    problem = prepare(states, derivatives, dt=dt, times=times, **settings)
    return combine(problem, fit_nodes(problem, range(problem.nodes)))


@dataclass(frozen=True)
class Problem:
    """Checked data, and all that the nodes' fits share."""

    settings: Settings
    channels: Channels
    samples: int
    rows_lost: int
    rules: tuple[Any, ...]  # the method's; then the default rule, if it must supply the check
    notes: list[str]  # on the samples that were set aside

    @property
    def nodes(self) -> int:
        """How many channels there are to fit."""
        return len(self.channels.live)

    @property
    def seconds_per_node(self) -> float:
        """A rough cost, for sizing batches."""
        return float(sum(rule.seconds_per_node for rule in self.rules))


@one_thread()
def prepare(
    states: Any,
    derivatives: Any = None,
    *,
    dt: float | None = None,
    times: Any = None,
    **settings: Any,
) -> Problem:
    """Check the arguments of `infer`, and compute what the nodes share."""
    options = Settings(**settings)
    shortest = 2 if options.method == "fdr" else options.difference_order + 1
    recordings = read_recordings(states, derivatives, dt, times)
    if options.noise_covariance is None:  # which describes the rows as they were given
        recordings = clean(recordings, phases=options.phases)
    recordings, channels = complete_rows(recordings, shortest)
    noise = noise_levels(options.noise_sd, len(channels.names))[channels.live]
    recordings = centered(recordings, options, channels)
    rules: list[Any] = []
    if options.method != "fdr":
        rules.append(PaperRule.prepare(recordings, options, noise))
    if not rules or not rules[0].can_check:
        rules.append(DefaultRule.prepare(recordings, options, noise))
    samples, lost = len(recordings.states), recordings.rows_lost
    return Problem(options, channels, samples, lost, tuple(rules), recordings.notes)


@one_thread()
def fit_nodes(problem: Problem, nodes: Iterable[int]) -> list[Fit]:
    """Fit some of `range(problem.nodes)`. A node's fit doesn't depend on its batch."""
    batch = np.fromiter(nodes, np.int64)
    return list(zip(*(rule.fit(batch) for rule in problem.rules), strict=True))


@one_thread()
def combine(problem: Problem, fits: Iterable[Fit]) -> Result:
    """The result, from every node's fit in any order."""
    ranked = sorted(fits, key=lambda fit: fit[0].node)
    if [fit[0].node for fit in ranked] != list(range(problem.nodes)):
        raise ValueError(f"Each of the {problem.nodes} nodes must be fitted once.")
    (rule, own), *others = zip(problem.rules, map(list, zip(*ranked, strict=True)), strict=True)
    findings: Findings = rule.conclude(own, *(other.conclude(its).check for other, its in others))

    channels = problem.channels
    names = [channels.names[channel] for channel in channels.live]
    candidates = candidate_frame(findings, names)
    withheld = candidates.pop("withheld")
    nodes = pd.DataFrame(
        [(fit.noise_sd, fit.size, fit.converged) for fit in findings.fits],
        pd.Index(names, name="node", tupleize_cols=False),
        ["noise_sd", "terms", "converged"],
    ).assign(p_value=findings.check.node_p_values)
    return Result(
        edges=candidates[candidates["kept"]].drop(columns="kept").reset_index(drop=True),
        withheld=candidates[withheld].drop(columns="kept").reset_index(drop=True),
        candidates=candidates,
        check=findings.check,
        verdict=findings.verdict,
        nodes=nodes,
        names=channels.names,
        dead=channels.dead,
        duplicates=channels.duplicates,
        samples=problem.samples,
        rows_lost=problem.rows_lost,
        notes=_notes(problem, list(nodes.index[~nodes["converged"]])) + findings.notes,
        settings=problem.settings,
    )


def _notes(problem: Problem, unconverged: list[Any]) -> list[str]:
    channels = problem.channels
    notes = [f"Channel {name} never changes, and was left out." for name in channels.dead]
    for copy, original in channels.duplicates.items():
        notes.append(f"Channel {copy} copies channel {original}, and was left out.")
    for name in channels.clocks:
        notes.append(f"Channel {name} rises evenly. If it is the time, give it as such instead.")
    notes += problem.notes
    if channels.scarce:
        names = listed([str(name) for name in channels.scarce])
        which = f"Channels {names} were" if channels.scarce[1:] else f"Channel {names} was"
        notes.append(f"{which} left out, for too few usable samples in a row.")
    if problem.rows_lost:
        notes.append(f"Rows lost to gaps: {problem.rows_lost:,}.")
    if unconverged:
        notes.append(f"The fit did not converge for {', '.join(map(str, unconverged))}.")
    return notes
