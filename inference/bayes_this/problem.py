"""`infer`, and its three stages for a cluster to run: prepare, fit nodes in batches, combine."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_this.channels import Channels, complete_rows, live_part, sort_channels
from bayes_this.dirt import clean
from bayes_this.dirt.notes import listed
from bayes_this.errors import InputError
from bayes_this.fdr.rule import DefaultRule
from bayes_this.network import Network, check_names
from bayes_this.paper import PaperRule
from bayes_this.recordings import Recordings, read_recordings, separately
from bayes_this.regression import noise_levels
from bayes_this.result import Findings, Result, candidate_frame
from bayes_this.settings import Settings
from bayes_this.subjects import Subjects
from bayes_this.threads import one_thread


def infer(
    states: Any,
    derivatives: Any = None,
    *,
    dt: float | None = None,
    times: Any = None,
    each: bool = False,
    **settings: Any,
) -> Any:
    """Infer which groups of channels drive each channel, and return a `Result`.

    states: an array or a frame (samples, channels), or a list of them for several recordings.
    derivatives: in the same form, where they were measured. Otherwise give one of these:
    dt: the time between samples.
    times: each sample's time, a list of those, or the name of the frames' time column.
    each: infer a hypergraph for each recording, and return `Subjects`.
    settings: the fields of `Settings`.

    Without derivatives, NaN marks a gap. `Result.notes` names the samples that were set aside.
    """
    if not each:
        problem = prepare(states, derivatives, dt=dt, times=times, **settings)
        return combine(problem, fit_nodes(problem, range(problem.nodes)))
    results: list[Result | InputError] = []
    for own, slopes, clock in separately(states, derivatives, times):
        try:
            results.append(infer(own, slopes, dt=dt, times=clock, **settings))
        except InputError as refusal:
            results.append(refusal)
    return Subjects.of(results)


@dataclass(frozen=True)
class Problem:
    """Checked data, and all that the nodes' fits share."""

    settings: Settings
    channels: Channels
    network: Network
    samples: int
    rows_lost: int
    paper: PaperRule | None
    default: DefaultRule | None  # beside the paper's rule, if it must supply the check
    notes: list[str]  # on the samples that were set aside

    @property
    def nodes(self) -> int:
        """How many channels there are to fit."""
        return len(self.default.fitted if self.default else self.channels.live)

    @property
    def copies(self) -> int:
        """How many null copies of the data are fitted beside them."""
        return self.default.copies if self.default else 0

    @property
    def seconds_per_node(self) -> float:
        """A rough cost of one fit, for sizing batches."""
        return sum(rule.seconds_per_node for rule in (self.paper, self.default) if rule)


class Fit(NamedTuple):
    """One node's, under each of the problem's rules."""

    copy: int  # 0 for the data themselves
    node: int
    paper: Any
    default: Any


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
    given = Settings(**settings)
    recordings = read_recordings(states, derivatives, dt, times)
    _check_against_data(recordings, given)
    recordings, channels = _usable(recordings, given)
    options = replace(given, phases=True, band=None) if given.band else given
    noise = noise_levels(options.noise_sd, len(channels.names))[channels.live]
    recordings, options = live_part(recordings, options, channels)
    network, paper, default = Network.of(recordings.names, options), None, None
    if options.method != "fdr":
        paper = PaperRule.prepare(recordings, options, noise)
        options = replace(options, dynamics="flow", lags=1)
    if not paper or not paper.can_check:
        default = DefaultRule.prepare(recordings, options, network, noise)
    samples, lost = len(recordings.states), recordings.rows_lost
    return Problem(given, channels, network, samples, lost, paper, default, recordings.notes)


@one_thread()
def fit_nodes(
    problem: Problem, nodes: Iterable[int], copies: Iterable[int] | None = None
) -> list[Fit]:
    """Fit some of `range(problem.nodes)`. A node's fit doesn't depend on its batch.

    copies: which to fit, from 0 (the data themselves) to `problem.copies`. By default all.
    """
    batch, fits = np.fromiter(nodes, np.int64), []
    for copy in range(problem.copies + 1) if copies is None else copies:
        paper: list[Any] = [None] * len(batch)
        default = paper
        if problem.default:
            default = problem.default.fit_copy(batch, copy) if copy else problem.default.fit(batch)
        if problem.paper and not copy:
            paper = problem.paper.fit(batch)
        fits += [Fit(copy, *own) for own in zip(batch.tolist(), paper, default, strict=True)]
    return fits


@one_thread()
def combine(problem: Problem, fits: Iterable[Fit]) -> Result:
    """The result, from every node's fits in any order."""
    findings = _conclude(problem, sorted(fits, key=lambda fit: fit[:2]))
    channels = problem.channels
    names = [channels.names[channels.live[fit.node]] for fit in findings.fits]
    index = pd.Index(names, name="node", tupleize_cols=False)
    candidates = candidate_frame(findings, problem.network.names)
    withheld = candidates.pop("withheld")
    nodes = pd.DataFrame(
        [(fit.noise_sd, fit.size, fit.converged) for fit in findings.fits],
        index,
        ["noise_sd", "terms", "converged"],
    ).assign(p_value=findings.check.node_p_values)
    null = [(order, z, weight) for order, (own, weight) in findings.null.items() for z in own]
    return Result(
        edges=candidates[candidates["kept"]].drop(columns="kept").reset_index(drop=True),
        withheld=candidates[withheld].drop(columns="kept").reset_index(drop=True),
        candidates=candidates,
        check=findings.check,
        verdicts=findings.verdicts,
        nodes=nodes,
        explained=pd.DataFrame(findings.explained, index, ["own", "pairs", "groups"], float),
        null=pd.DataFrame(null, columns=["order", "score", "weight"], dtype=float).astype(
            {"order": int}
        ),
        copies=0 if problem.paper else problem.copies,
        model=findings.model,
        names=channels.names,
        dead=channels.dead,
        duplicates=channels.duplicates,
        samples=problem.samples,
        rows_lost=problem.rows_lost,
        notes=_notes(problem, list(nodes.index[~nodes["converged"]])) + findings.notes,
        settings=problem.settings,
    )


def _check_against_data(recordings: Recordings, settings: Settings) -> None:
    check_names(recordings.names, settings)
    stepwise = settings.dynamics == "map" or settings.lags not in ("auto", 1)
    if stepwise and recordings.derivatives is not None:
        raise InputError("Derivatives make a flow without lags. Leave out dynamics and lags.")
    if settings.band:
        from bayes_this.band import check_band  # scipy.signal is slow to import

        check_band(recordings, settings.band)


def _usable(recordings: Recordings, settings: Settings) -> tuple[Recordings, Channels]:
    """Without dirt, and as phases if there is a band."""
    inputs = settings.inputs or ()
    if settings.noise_covariance is None:  # which describes the rows as they were given
        recordings = clean(
            recordings, phases=settings.phases, abundances=settings.abundances, exempt=inputs
        )
    if settings.abundances:
        amounts = [name not in inputs for name in recordings.names]
        for row, column in np.argwhere((recordings.states < 0) & amounts)[:1]:
            raise InputError(
                f"Channel {recordings.names[column]!r} holds {recordings.states[row, column]:g}, "
                "and abundances can't be negative. Set such values to 0 for absent, or mark them "
                "as missing."
            )
    if settings.band:
        from bayes_this.band import band_phases

        recordings, channels = complete_rows(recordings, 2)
        return band_phases(recordings, settings.band), channels
    if settings.method != "fdr":
        return complete_rows(recordings, settings.difference_order + 1)
    return recordings, sort_channels(recordings)


def _conclude(problem: Problem, fits: list[Fit]) -> Findings:
    nodes = problem.nodes
    if [fit[:2] for fit in fits] != list(np.ndindex(problem.copies + 1, nodes)):
        raise ValueError(f"Each of the {nodes} nodes must be fitted once, in each copy too.")
    findings = None
    if problem.default:
        own = [fit.default for fit in fits]
        findings = problem.default.conclude(own[:nodes], own[nodes:])
    if problem.paper:
        return problem.paper.conclude(
            [fit.paper for fit in fits[:nodes]], findings.check if findings else None
        )
    assert findings is not None
    return findings


def _notes(problem: Problem, unconverged: list[Any]) -> list[str]:
    channels = problem.channels
    notes = [f"Channel {name} never changes, and was left out." for name in channels.dead]
    for copy, original in channels.duplicates.items():
        notes.append(f"Channel {copy} copies channel {original}, and was left out.")
    for name in [name for name in channels.clocks if name not in (problem.settings.inputs or ())]:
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
