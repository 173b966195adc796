"""The stage that turns series into the tables of a hypergraph, or of one for each stretch."""

import re
from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

import pandas as pd

from bayes_this import InputError, Result
from hoi_dask.dynamics.edges import KINDS, as_events, as_hif, hyperedges, spell_sources
from hoi_dask.dynamics.fitting import Overview, fit_stretches
from hoi_dask.dynamics.options import Inferring, Sampling
from hoi_dask.dynamics.source import Source, load
from hoi_dask.phrases import counted, listed
from hoi_dask.runtime import parquet, storage
from hoi_dask.runtime.folder import Folder, Outcome, Stage

EDGES, HIF, EVENTS = "edges.csv", "hypergraph.hif.json", "events.parquet"
CANDIDATES, CHANNELS, VERDICTS = "candidates.parquet", "channels.parquet", "tables/verdicts.csv"
VERDICT_NAMES = {
    "enough": "enough signal",
    "too_little": "too little signal",
    "too_far": "sampled too far",
    "synchrony": "too close to synchrony",
    "unexplained": "unexplained residuals",
    "unusable": "unusable",
}
MOST_NOTES = 12


def hypergraph_stage(
    folder: Folder,
    states: Source,
    derivatives: Source | None,
    sampling: Sampling,
    inferring: Inferring,
) -> Stage:
    def build(root: str) -> Outcome:
        series = load(states, derivatives, sampling, root)
        overview, results = fit_stretches(series, inferring.every, inferring.rule)
        if all(isinstance(result, InputError) for result in results):
            context = f"With --every {inferring.every}, no stretch can be used. "
            raise InputError(f"{context if inferring.every else ''}{results[0]}")
        return _write(root, overview, results, inferring)

    source = states.describe() | ({"derivatives": derivatives.describe()} if derivatives else {})
    return folder.stage(
        "hypergraph",
        build,
        outputs=[EDGES, HIF, CANDIDATES, CHANNELS, VERDICTS] + [EVENTS] * bool(inferring.every),
        settings={"input": source, **asdict(sampling), **asdict(inferring)},
    )


def _write(
    root: str, overview: Overview, results: list[Result | InputError], inferring: Inferring
) -> Outcome:
    fitted = {number: own for number, own in enumerate(results) if isinstance(own, Result)}
    candidates = _stacked({number: own.candidates for number, own in fitted.items()})
    channels = _stacked({number: own.nodes.reset_index() for number, own in fitted.items()})
    effects = candidates[candidates["kept"]].drop(columns="kept")
    verdicts = pd.DataFrame(map(_verdict, results))
    verdicts.insert(0, "start", overview.starts)
    verdicts = verdicts.reset_index(names="stretch")

    single = [] if inferring.every else ["stretch"]
    edges = effects.drop(columns=single)
    metadata = storage.as_json(asdict(inferring)) | {"verdicts": verdicts["verdict"].tolist()}
    hif = as_hif(edges, overview.names, metadata, undirected=inferring.undirected)
    storage.write_json(f"{root}/{HIF}", hif)
    storage.write_csv(f"{root}/{EDGES}", spell_sources(edges))
    storage.write_csv(f"{root}/{VERDICTS}", verdicts)
    parquet.write(f"{root}/{CANDIDATES}", candidates)
    parquet.write(f"{root}/{CHANNELS}", channels)
    if inferring.every:
        parquet.write(f"{root}/{EVENTS}", as_events(effects, len(results)))

    found = hyperedges(effects).drop_duplicates("members")["order"].value_counts()
    counts = {
        "channels": len(overview.names),
        "recordings": overview.recordings,
        "samples": overview.samples,
        "rows_lost": sum(own.rows_lost for own in fitted.values()),
        "stretches": len(results),
        "hyperedges": {order: int(found.get(order, 0)) for order in range(2, inferring.order + 1)},
        "verdict": verdicts["verdict"].mode()[0],
    }
    summary = _summary(counts, verdicts, inferring.every)
    return Outcome(counts=counts, summary=summary, notices=overview.notes + _notes(results))


def _stacked(frames: dict[int, pd.DataFrame]) -> pd.DataFrame:
    filled = {number: frame for number, frame in frames.items() if len(frame)} or frames
    return pd.concat([own.assign(stretch=n) for n, own in filled.items()], ignore_index=True)


def _verdict(result: Result | InputError) -> dict[str, Any]:
    if isinstance(result, InputError):
        code, text, samples, effects, test, p_value = "unusable", str(result), 0, 0, None, None
    else:
        code, text, samples = str(result.verdict.code), result.verdict.text, result.samples
        effects, test, p_value = len(result.edges), result.check.test, result.check.p_value
    return {
        "samples": samples,
        "effects": effects,
        "verdict": code,
        "test": test,
        "p_value": p_value,
        "text": text,
    }


def _summary(counts: dict[str, Any], verdicts: pd.DataFrame, every: int | None) -> list[str]:
    size = f"{counts['samples']:,} samples of {counts['channels']:,} channels"
    found = listed([counted(count, KINDS[order]) for order, count in counts["hyperedges"].items()])
    if not every:
        return [f"Found {found} in {size}.", verdicts["text"][0]]
    tally = verdicts["verdict"].value_counts().items()
    return [
        f"Cut {size} into {counted(len(verdicts), 'stretch')}, and found {found} in one or more.",
        f"Verdicts: {', '.join(f'{VERDICT_NAMES[code]} in {count:,}' for code, count in tally)}.",
    ]


def _notes(results: list[Result | InputError]) -> list[str]:
    """Each note once, with the stretches that it is about. Counts at their ends are added up."""
    stretches: dict[str, list[int]] = defaultdict(list)
    totals: Counter[str] = Counter()
    for number, own in enumerate(results):
        for note in own.notes if isinstance(own, Result) else [str(own)]:
            if count := re.fullmatch(r"(.*): ([\d,]+)\.", note):
                totals[note := count[1]] += int(count[2].replace(",", ""))
            stretches[note].append(number)
    notes = []
    for note, (first, *others) in stretches.items():
        text = f"{note}: {totals[note]:,}." if note in totals else note
        where = f"In stretch {first}" + (f" and {len(others):,} more" if others else "")
        notes.append(text if len(others) + 1 == len(results) else f"{where}: {text}")
    if (hidden := len(notes) - MOST_NOTES) > 0:
        notes[MOST_NOTES:] = [f"And {hidden:,} more. {CHANNELS} lists the fitted channels."]
    return notes
