"""The page that tells what an inference found, and whether to believe it."""

import pandas as pd

from hoi_dask.dynamics import figures, report_evidence, report_model
from hoi_dask.dynamics.edges import KINDS, clearest_first, hyperedges, spell_sources
from hoi_dask.dynamics.stored import Stored
from hoi_dask.dynamics.summary import VERDICT_NAMES, verdict_lines
from hoi_dask.dynamics.tables import CANDIDATES, EDGES, EVENTS, SHARED, VERDICTS
from hoi_dask.phrases import counted
from hoi_dask.report.page import Page
from hoi_dask.runtime.folder import Folder, Outcome, Stage

MOST_ROWS, FEW_ROWS, MOST_TIMELINES = 10, 5, 25
RING_NODES, RING_HYPEREDGES = 40, 60  # past either, a ring is a ball of wool
PLURALS = {"stretch": "stretches", "recording": "recordings"}
SETTLED = ("enough", "nothing_more")  # the verdicts that are no warning


def page_stage(folder: Folder, hypergraph: Stage) -> Stage:
    def build(root: str) -> Outcome:
        _page(Stored(hypergraph)).write(root, "report.html")
        return Outcome()

    outputs = ["report.html", "figures"]
    return folder.stage("report", build, outputs=outputs, settings={}, needs=[hypergraph])


def _page(stored: Stored) -> Page:
    settings, inferring = dict(stored.stage.settings), stored.inferring
    page = Page(
        f"What drives what in {settings.pop('input')['name']}",
        f"A hyperedge is a group of {'nodes' if stored.has_nodes else 'channels'} in which one, "
        "the target, is driven by all the others, its sources. Each member that it drives counts "
        "as one effect.",
    )
    _verdicts(page, stored)
    if inferring.every:
        _over_time(page, stored)
    if inferring.each:
        _shared(page, stored)
    _drawing(page, stored)
    if inferring.part:
        _mean_ranking(page, stored, PLURALS[inferring.part])
    else:
        _ranking(page, stored)
    if inferring.method == "fdr":
        report_evidence.against_null(page, stored)
        report_model.explained(page, stored)
        if not inferring.part:
            report_model.shapes(page, stored)
    else:
        if not inferring.part:
            report_evidence.check(page, stored)
        report_evidence.decisions(page, stored)
    page.section("Settings")
    page.settings(settings | {"nodes": stored.stage.counts["nodes"] if stored.has_nodes else None})
    return page


def _verdicts(page: Page, stored: Stored) -> None:
    lines = verdict_lines(stored.verdicts, stored.inferring)
    warnings = [line.text for line in lines if line.code not in SETTLED]
    page.findings([line for line in stored.stage.summary if line not in warnings])
    for warning in warnings:
        page.warning(warning)
    for notice in stored.stage.notices:
        page.text(f"Note: {notice}")


def _drawing(page: Page, stored: Stored) -> None:
    effects, part = stored.effects, stored.inferring.part
    if part:
        counts = effects.groupby("members")[part].transform("nunique")
        effects = effects[2 * counts > stored.fitted_parts]
        effects = effects.drop_duplicates(["target", "members"])
    page.section(f"Hyperedges in most {PLURALS[part]}" if part else "The hypergraph")
    if effects.empty:
        page.text("There are none to draw.")
        return
    if len(stored.nodes) > RING_NODES or effects["members"].nunique() > RING_HYPEREDGES:
        caption = (
            "A mark says that the column is a source in a listed effect on the row. Both are in "
            "the order of the data."
        )
        page.figure("hypergraph", figures.draw_matrix(effects, stored.nodes), caption)
        return
    directed = not stored.inferring.undirected
    caption = "A pair is a line, and a larger group is a hub with a spoke to each member."
    if directed:
        caption += " Arrowheads mark the members that are driven."
    if effects["maybe_induced"].any():
        caption += (
            " A dashed pair may be induced: it lies within a larger hyperedge, which by itself "
            "makes its members look pairwise coupled."
        )
    figure = figures.draw_hypergraph(effects, stored.nodes, directed=directed)
    page.figure("hypergraph", figure, caption)


def _ranking(page: Page, stored: Stored) -> None:
    inferring = stored.inferring
    has_rate = inferring.method == "fdr"
    meaning = "A higher score is likelier."
    if has_rate:
        meaning += " q is the lowest false discovery rate at which the score passes."
    page.section("The top of the ranking", f"{meaning} {CANDIDATES} has all of it.")
    for order in reversed(inferring.orders):
        kind, listed = KINDS[order], stored.effects[stored.effects["order"] == order]
        if len(listed):
            shown = clearest_first(listed).head(MOST_ROWS)
            caption = f"The clearest {len(shown)} of {counted(len(listed), 'effect')} in {EDGES}."
            page.heading(f"Listed {kind}s")
            page.table(_effect_table(shown), caption)
        others = stored.runners_up(order, FEW_ROWS if len(listed) else MOST_ROWS)
        if len(others):
            caption = "The highest scores among effects that are not listed. Any may be false."
            if (others["q"] <= inferring.fdr).any():
                caption += " The verdict says why one with a low q is left out."
            uncovered = ", and not covered by the error rate" if has_rate else ""
            page.heading(f"{kind.capitalize()}s that are not listed{uncovered}")
            page.table(_effect_table(others), caption)


def _mean_ranking(page: Page, stored: Stored, parts: str) -> None:
    page.section(
        "The top of the ranking",
        f"A higher score is likelier. These are means over the fitted {parts}, with 0 where a "
        f"group was not scored. {CANDIDATES} has every score.",
    )
    for order in reversed(stored.inferring.orders):
        if len(best := stored.best_on_average(order, MOST_ROWS)):
            page.heading(
                f"{KINDS[order].capitalize()}s by mean score, not covered by an error rate"
            )
            page.table(best, f"The last column counts the {parts} that list the effect.")


def _effect_table(effects: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that have nothing to say, such as q for the paper's methods."""
    columns = ["sources", "target", "coefficient", "sd", "score", "q"]
    table = spell_sources(effects)[columns].dropna(axis=1, how="all")
    if effects["maybe_induced"].any():
        table["maybe induced"] = effects["maybe_induced"]
    return table


def _shared(page: Page, stored: Stored) -> None:
    page.section("What the recordings share")
    shared = stored.read_csv(SHARED)
    if shared.empty:
        page.text("No recording lists an effect.")
    for order, own in shared.groupby("order"):
        shown = own[["sources", "target", "recordings", "share", "coefficient"]].head(MOST_ROWS)
        caption = (
            f"The most common {len(shown)} of {counted(len(own), 'effect')} in {KINDS[order]}s, "
            f"with the mean coefficient where it is listed. {SHARED} has them all."
        )
        page.table(shown, caption)
    if len(shared) and stored.inferring.method == "fdr":
        page.text(
            "The error rate is that of each recording's own list. False effects add up over the "
            "recordings, so one that few of them list deserves less trust."
        )
    _unsettled(page, stored, ["recording"])


def _over_time(page: Page, stored: Stored) -> None:
    page.section(
        "Which hyperedges last",
        f"{EVENTS} has an event for each hyperedge in each stretch. To measure their "
        f"persistence, run: hoi-dask persistence {EVENTS} --unit 1 -o FOLDER",
    )
    found = hyperedges(stored.effects)
    counts = found["members"].value_counts()
    for order in sorted(set(found["order"]), reverse=True):
        own = [members for members in counts.index if len(members) == order]
        shown, verdicts = own[:MOST_TIMELINES], stored.verdicts[f"verdict_{order}"]
        caption = f"The {len(shown)} most frequent of {counted(len(own), KINDS[order])}."
        if (verdicts != "enough").any():
            caption += (
                " In a grey stretch the verdict was not 'enough signal', so an absence there says "
                "little."
            )
        page.figure(f"{KINDS[order]}s_over_time", figures.presence(found, shown, verdicts), caption)
    _unsettled(page, stored, ["stretch", "start"])


def _unsettled(page: Page, stored: Stored, labels: list[str]) -> None:
    """The parts whose verdict on some order is a warning."""
    inferring = stored.inferring
    orders = inferring.orders if inferring.method == "fdr" else [inferring.order]
    names = {f"verdict_{order}": f"{KINDS[order]}s" for order in orders}
    codes = stored.verdicts[list(names)].rename(columns=names)
    doubted = ~codes.isin(SETTLED).all(axis=1)
    if doubted.any():
        table = stored.verdicts[labels].join(codes.map(VERDICT_NAMES.get))[doubted]
        page.table(
            table.head(MOST_ROWS),
            f"{min(len(table), MOST_ROWS)} of the {counted(len(table), labels[0])} with a warning. "
            f"{VERDICTS} has them all, with the reasons.",
        )
