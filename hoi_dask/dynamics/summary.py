"""What an inference says of itself: its counts, its summary and its notes."""

import re
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import pandas as pd

from bayes_this import Result
from hoi_dask.dynamics.edges import KINDS, hyperedges
from hoi_dask.dynamics.fitting import Fitted
from hoi_dask.dynamics.options import Inferring
from hoi_dask.dynamics.tables import NOTES, VERDICTS
from hoi_dask.phrases import counted, listed
from hoi_dask.runtime.folder import Outcome

VERDICT_NAMES = {
    "enough": "enough signal",
    "nothing_more": "nothing more to list",
    "too_little": "no clear signal",
    "too_far": "samples too far apart",
    "synchrony": "too close to synchrony",
    "shared_driver": "signs of a shared driver",
    "unexplained": "unexplained residuals",
    "unusable": "unusable",
}
MOST_NOTES = 12


class VerdictLine(NamedTuple):
    code: str  # over several parts, the most common one
    text: str


def summarize(
    fitted: Fitted, effects: pd.DataFrame, verdicts: pd.DataFrame, inferring: Inferring
) -> Outcome:
    overview, results = fitted.overview, fitted.results.values()
    found = hyperedges(effects).drop_duplicates("members")["order"].value_counts()
    directed = effects.drop_duplicates(["target", "sources"])["order"].value_counts()
    counts = {
        "channels": len(overview.channels),
        "nodes": len(overview.nodes),
        "recordings": overview.recordings,
        "samples": overview.samples,
        "samples_used": sum(own.samples for own in results),
        "rows_lost": sum(own.rows_lost for own in results),
        "stretches": len(verdicts) if inferring.every else 1,
        "hyperedges": {order: int(found.get(order, 0)) for order in inferring.orders},
        "effects": {order: int(directed.get(order, 0)) for order in inferring.orders},
        "verdict": verdicts["verdict"].mode()[0],
    }
    summary = [
        _headline(counts, len(results), inferring.part),
        *_effects(counts),
        _form(list(results), inferring.part),
        *(line.text for line in verdict_lines(verdicts, inferring)),
    ]
    return Outcome(
        counts=counts, summary=summary, notices=overview.notes + _notes(fitted, inferring)
    )


def verdict_lines(verdicts: pd.DataFrame, inferring: Inferring) -> list[VerdictLine]:
    """One for each order. The paper's methods have one verdict, which is on the highest."""
    lines = []
    for order in inferring.orders if inferring.method == "fdr" else [inferring.order]:
        tally = verdicts[f"verdict_{order}"].value_counts()
        text = verdicts[f"text_{order}"][0]
        if inferring.part:
            spelled = [
                f"{VERDICT_NAMES[code]} in {counted(count, inferring.part)}"
                for code, count in tally.items()
            ]
            text = f"{KINDS[order].capitalize()}s: {', '.join(spelled)}."
            if inferring.method != "fdr":
                text += " This method does not limit the share of false hyperedges."
        lines.append(VerdictLine(tally.index[0], text))
    return lines


def _headline(counts: dict[str, Any], fitted: int, part: str | None) -> str:
    size = f"{counts['samples_used']:,} samples of {counts['channels']:,} channels"
    if counts["nodes"] < counts["channels"]:
        size += f", which form {counts['nodes']:,} nodes"
    found = listed([counted(count, KINDS[order]) for order, count in counts["hyperedges"].items()])
    if not part:
        return f"Found {found} in {size}."
    return f"Fitted {counted(fitted, part)}, with {size}, and found {found} in one or more."


def _effects(counts: dict[str, Any]) -> list[str]:
    """The verdicts and edges.csv count effects, which would seem to contradict the headline."""
    if counts["effects"] == counts["hyperedges"]:
        return []
    spelled = [
        f"{counted(count, 'effect')} in {KINDS[order]}s"
        for order, count in counts["effects"].items()
        if count
    ]
    return [f"That is {listed(spelled)}: a hyperedge has an effect on each member that it drives."]


def _form(results: list[Result], part: str | None) -> str:
    ((form, count),) = Counter(own.form for own in results).most_common(1)
    if not part or count == len(results):
        return form
    return f"{form} That holds for {counted(count, part)}; {VERDICTS} has the others' forms."


def _notes(fitted: Fitted, inferring: Inferring) -> list[str]:
    """Each note once, with the parts that it is about. Counts at their ends are added up."""
    labels: dict[str, list[int | str]] = defaultdict(list)
    totals: Counter[str] = Counter()
    for part, own in zip(fitted.overview.parts, fitted.outcomes, strict=True):
        for note in own.notes if isinstance(own, Result) else [str(own)]:
            if count := re.fullmatch(r"(.*): ([\d,]+)\.", note):
                totals[note := count[1]] += int(count[2].replace(",", ""))
            labels[note].append(part.label)
    notes = []
    for note, (first, *others) in labels.items():
        text = f"{note}: {totals[note]:,}." if note in totals else note
        where = f"In {inferring.part} {first}" + (f" and {len(others):,} more" if others else "")
        notes.append(text if len(others) + 1 == len(fitted.outcomes) else f"{where}: {text}")
    names_rows = any(re.search(r"\brows? \d", note) for note in labels)
    if (hidden := len(notes) - MOST_NOTES) > 0:
        where = f"{NOTES} and {VERDICTS}" if inferring.part else NOTES
        notes[MOST_NOTES:] = [f"And {hidden:,} more, in {where}."]
    if inferring.every and names_rows:
        notes.append("These notes number rows and recordings from the start of their stretch.")
    return notes
