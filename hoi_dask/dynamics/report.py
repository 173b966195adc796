"""The page that tells what an inference found, and whether to believe it."""

from typing import Any

import pandas as pd

from hoi_dask.dynamics import figures
from hoi_dask.dynamics.edges import KINDS, hyperedges, spell_sources, with_members
from hoi_dask.dynamics.stage import CANDIDATES, CHANNELS, VERDICT_NAMES, VERDICTS
from hoi_dask.phrases import counted
from hoi_dask.report.page import Page
from hoi_dask.runtime import parquet, storage
from hoi_dask.runtime.folder import Folder, Outcome, Stage

CHECK_LEVEL = 0.05
MOST_ROWS, MOST_TIMELINES = 10, 25
MOST_CHANNELS, EXCERPT = 80, 30
TESTS = {
    "predictive": "the posterior predictive check, which relies on the noise level that you gave",
    "F": "an F-test of the model with groups against the one without",
    "selection": "the best-supported group's p-value, adjusted for all the groups that were tried",
}


def page_stage(folder: Folder, hypergraph: Stage) -> Stage:
    def build(root: str) -> Outcome:
        _page(hypergraph).write(root, "report.html")
        return Outcome()

    outputs = ["report.html", "figures"]
    return folder.stage("report", build, outputs=outputs, settings={}, needs=[hypergraph])


def _page(stage: Stage) -> Page:
    settings = dict(stage.settings)
    candidates = with_members(parquet.read(stage.path(CANDIDATES)).to_pandas())
    channels = parquet.read(stage.path(CHANNELS)).to_pandas()
    verdicts = storage.read_csv(stage.path(VERDICTS))
    effects, names = candidates[candidates["kept"]], channels["node"].unique().tolist()

    page = Page(
        f"What drives what in {settings.pop('input')['name']}",
        "A hyperedge is a group of channels in which some drive another jointly: how fast that "
        "one changes depends on the product of the others.",
    )
    believed = stage.counts["verdict"] == "enough"
    page.findings(stage.summary if believed else stage.summary[:1])
    for warning in [] if believed else stage.summary[1:]:
        page.warning(warning)
    for notice in stage.notices:
        page.text(f"Note: {notice}")
    if settings["every"]:
        _over_time(page, effects, verdicts)
        counts = effects.groupby("members")["stretch"].transform("nunique")
        lasting = effects[2 * counts > len(verdicts)]
        _drawing(page, "Hyperedges in most stretches", lasting, names, settings)
    else:
        _drawing(page, "The hypergraph", effects, names, settings)
        _strongest(page, effects)
        _check(page, verdicts.iloc[0], channels, settings)
    _decisions(page, candidates, settings)
    page.section("Settings")
    page.settings(settings)
    return page


def _drawing(
    page: Page, title: str, effects: pd.DataFrame, names: list[Any], settings: dict[str, Any]
) -> None:
    page.section(title)
    if effects.empty:
        page.text("There are none to draw.")
        return
    directed = not settings["undirected"]
    caption = "Channels lie on a ring, and a larger group is a hub with a spoke to each member."
    if len(names) > MOST_CHANNELS:
        names = figures.neighbourhood(effects["members"].unique(), EXCERPT)
        effects = effects[effects["members"].map(set(names).issuperset)]
        page.text(f"This is the part among {len(names)} channels around the best-connected one.")
    if directed:
        caption += " Arrowheads mark the members that are driven."
    if effects["maybe_induced"].any():
        caption += (
            " A dashed pair may be induced: it lies within a larger hyperedge, which by itself "
            "makes its members look pairwise coupled."
        )
    page.figure("hypergraph", figures.draw_hypergraph(effects, names, directed=directed), caption)


def _strongest(page: Page, effects: pd.DataFrame) -> None:
    support = effects["coefficient"].abs() / effects["sd"].fillna(1)
    ranked = spell_sources(effects.loc[support.sort_values(ascending=False, kind="stable").index])
    for order in sorted(set(effects["order"]), reverse=True):
        own = ranked[ranked["order"] == order]
        shown = own[["sources", "target", "coefficient", "sd", "maybe_induced"]].head(MOST_ROWS)
        page.table(
            shown.rename(columns={"target": "drive", "maybe_induced": "maybe induced"}),
            f"The clearest {len(shown)} of the {counted(len(own), 'effect')} in {KINDS[order]}s. "
            "edges.csv has them all.",
        )


def _check(
    page: Page, verdict: pd.Series, channels: pd.DataFrame, settings: dict[str, Any]
) -> None:
    simpler = "pairs alone" if settings["order"] > 2 else "uncoupled channels"
    page.section("Is there signal beyond pairs?" if settings["order"] > 2 else "Is there signal?")
    p_value = verdict["p_value"]
    spelled = f"p = {p_value:.2g}" if p_value >= 1e-6 else "p < 0.000001"
    if p_value >= CHECK_LEVEL:
        answer = f"These data show none: no group explains clearly more than {simpler} ({spelled})."
    else:
        answer = f"Yes: {simpler} don't explain these data ({spelled})."
        if verdict["verdict"] != "enough":
            answer += " But that doesn't tell which groups act: see the verdict at the top."
    alarmed = int((channels["p_value"] < CHECK_LEVEL).sum())
    page.text(
        f"{answer} This is {TESTS[verdict['test']]}. Taken one by one, {alarmed:,} of the "
        f"{len(channels):,} fitted channels have p < {CHECK_LEVEL}."
    )


def _decisions(page: Page, candidates: pd.DataFrame, settings: dict[str, Any]) -> None:
    uncertain = candidates[(candidates["sd"] > 0) & (candidates["coefficient"] != 0)]
    if uncertain.empty:
        return
    if settings["method"] == "fdr":
        rule = (
            f"The bar is set so that about {100 * settings['fdr']:g}% or fewer of the listed terms "
            "of each order are due to noise, so it rises with the number of candidates."
        )
    else:
        rule = f"A term is listed if its {100 * settings['level']:g}% credible interval excludes 0."
    page.section("How clear the decisions were", rule)
    page.figure(
        "decision_space",
        figures.decision_space(uncertain),
        "Each point is a term in one channel's equation. The further it lies to the right of the "
        "lines, the more clearly it differs from zero. Sizes are in the channels' own units.",
    )


def _over_time(page: Page, effects: pd.DataFrame, verdicts: pd.DataFrame) -> None:
    page.section(
        "Which hyperedges last",
        "events.parquet has an event for each hyperedge in each stretch. To measure their "
        "persistence, run: hoi-dask persistence events.parquet --unit 1 -o FOLDER",
    )
    found = hyperedges(effects)
    counts = found["members"].value_counts()
    for order in sorted(set(found["order"]), reverse=True):
        own = [members for members in counts.index if len(members) == order]
        shown = own[:MOST_TIMELINES]
        page.figure(
            f"{KINDS[order]}s_over_time",
            figures.presence(found, shown, verdicts["verdict"]),
            f"The {len(shown)} most frequent of {counted(len(own), KINDS[order])}. In a grey "
            "stretch the verdict was not 'enough signal', so an absence there says little.",
        )
    doubted = verdicts[verdicts["verdict"] != "enough"]
    if len(doubted):
        page.table(
            doubted.assign(verdict=doubted["verdict"].map(VERDICT_NAMES))[
                ["stretch", "start", "verdict"]
            ].head(MOST_ROWS),
            f"Stretches with another verdict. {VERDICTS} has them all, with the reasons.",
        )
