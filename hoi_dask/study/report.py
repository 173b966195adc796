"""The study's page: the findings first, then the evidence, then the small print."""

from collections.abc import Sequence

import pandas as pd

from hoi_dask.options import Measuring
from hoi_dask.report.page import Page, report_stage
from hoi_dask.runtime import storage
from hoi_dask.runtime.folder import Folder, Outcome, Stage
from hoi_dask.study import figures
from hoi_dask.study.findings import Tables, flattery, list_findings
from hoi_dask.study.models import MODEL_ROWS
from hoi_dask.study.scoring import ELIMINATION_ROWS, MODELS

PAGE = "study.html"
SHOWN_GROUPS = 5


def study_report(folder: Folder, stages: Sequence[Stage], measuring: Measuring) -> None:
    """`stages` are all those of the study, starting with `events` and `hois`."""
    page = folder.stage(
        "study",
        lambda root: _build(root, stages, measuring),
        outputs=[PAGE, "figures/study"],
        settings={},
        needs=stages,
    )
    report_stage(folder, page, PAGE)


def _build(root: str, stages: Sequence[Stage], measuring: Measuring) -> Outcome:
    tables = {
        output.removeprefix("tables/").removesuffix(".csv"): storage.read_csv(stage.path(output))
        for stage in stages
        for output in stage.outputs
        if output.endswith(".csv")
    }
    counts, findings = stages[0].counts, list_findings(tables, measuring.span)
    page = Page(
        f"Which groups persist in {stages[0].settings['input']['name']}",
        f"{counts['events']:,} events among {counts['nodes']:,} nodes, over {counts['units']:,} "
        f"time units. They hold {sum(stages[1].counts['hois'].values()):,} distinct groups.",
    )
    page.findings(findings)
    _add_persistence(page, tables, measuring)
    _add_features(page, tables, measuring)
    _add_predictions(page, tables)
    _add_small_print(page, tables, stages, measuring)
    page.write(root, PAGE)
    return Outcome(summary=findings)


def _add_persistence(page: Page, tables: Tables, measuring: Measuring) -> None:
    page.section(
        "How long groups last",
        "A group is a set of nodes inside some event. Its persistence is the number of time units "
        "in which it appears, however often it does so within each.",
    )
    if len(spans := tables["span_persistence"]):
        page.figure(
            "study/power_laws",
            figures.draw_power_laws(
                spans, tables["anomalies"], tables.get("null_span_persistence")
            ),
            f"Groups by the units in which they appear, of the {measuring.span} from their first. "
            "The line is a least-squares fit on these log axes.",
        )
    laws = [tables["power_laws"].assign(model="observed"), tables.get("null_power_laws")]
    shown = {"model": "data", "size": "size", "hois": "groups", "exponent": "exponent", "r2": "R²"}
    page.table(
        _renamed(pd.concat(laws), shown | {"mean_persistence": "mean persistence"}),
        f"Power laws, over the groups that can be followed for {measuring.span} units.",
    )
    top = tables["top_groups"].groupby("size").head(SHOWN_GROUPS)
    starts = tables["units"]["start"].astype(str)
    top = top.assign(first=top["first_unit"].map(starts), last=top["last_unit"].map(starts))
    shown = {"members": "group", "total_persistence": "units", "first": "first unit from"}
    page.table(
        _renamed(top, shown | {"last": "last unit from"}),
        "The most persistent groups of each size, over all the data.",
    )


def _add_features(page: Page, tables: Tables, measuring: Measuring) -> None:
    if tables["correlations"].empty:
        return
    page.section(
        "What goes with persistence",
        f"Features are measured up to {measuring.observe} units after a group's first, and "
        f"persistence over the {measuring.horizon} units after that. A node's persistence is the "
        "mean over its groups of one size.",
    )
    page.figure(
        "study/correlations",
        figures.draw_correlations(tables["correlations"]),
        "Pearson correlation of each feature with persistence, over all labelled groups and nodes.",
    )
    page.figure(
        "study/distributions",
        figures.draw_distributions(tables["distributions"]),
        "Features at each level of persistence: median (line), quartiles (band), mean (dots).",
    )
    means = tables["correlations"].groupby(["pairing", "feature"], sort=False).mean().reset_index()
    best = means.sort_values("nmi", ascending=False).groupby("pairing").head(3).sort_index()
    page.table(
        best[["pairing", "feature", "correlation", "nmi", "nmi_paper"]],
        "The features with the most mutual information in each pairing, averaged over sizes. nmi "
        "uses deciles; nmi_paper takes every distinct value for a class, which inflates it.",
    )


def _add_predictions(page: Page, tables: Tables) -> None:
    scores = tables["scores"]
    page.section(
        "How well it can be predicted",
        "Every score is on held-out rows. The random split is the paper's, and puts subsets of one "
        "event on both sides. The later split tests on the newest groups, and trains only on "
        "outcomes that were known by then.",
    )
    if warning := flattery(scores):
        page.warning(warning)
    if scores["rmse"].notna().any():
        page.figure(
            "study/scores",
            figures.draw_scores(scores),
            "RMSE as a share of that of guessing the training mean. Past 100%, a model does harm.",
        )
    key = ["problem", "size", "split"]
    errors = scores.pivot(index=key, columns="model", values="rmse")[list(MODELS)]
    forest = scores[scores["model"] == "forest"].set_index(key)
    shown = {"r2": "forest R²", "train_rows": "train", "test_rows": "test"}
    if forest["note"].notna().any():
        shown["note"] = "note"
    sampled = (
        f" SVR and MLP train on a seeded sample of at most {MODEL_ROWS:,} rows, the others on all."
    )
    page.table(
        errors.join(_renamed(forest, shown)).loc[forest.index].reset_index(),
        f"RMSE of each model.{sampled}",
    )
    if len(importances := tables["importances"].query("split == 'random'")):
        page.figure(
            "study/importances",
            figures.draw_importances(importances),
            "Each feature's share of the variance that the forest explains, on the random split.",
        )
        page.figure(
            "study/elimination",
            figures.draw_elimination(tables["elimination"]),
            "The forest's error as the least important feature is dropped, again and again. On "
            f"seeded samples of about {ELIMINATION_ROWS:,} rows a side where there are more.",
        )
    if "windows" in tables:
        windows = tables["windows"].assign(
            setting=lambda own: (
                "Ts=" + own["observe"].astype(str) + own["past"].map({True: " + past", False: ""})
            )
        )
        page.table(
            windows.pivot(index=key, columns="setting", values="improvement").reset_index(),
            "The share of the mean's error that the forest removes, by observation period.",
        )


def _add_small_print(
    page: Page, tables: Tables, stages: Sequence[Stage], measuring: Measuring
) -> None:
    page.section("Data and settings")
    if len(tables["units"]):
        page.figure(
            "study/timeline", figures.draw_timeline(tables["units"]), "Events in each unit."
        )
    events, hois = stages[0].counts, stages[1].counts
    page.text(f"Events dropped for their size: {events['dropped_events']:,}.")
    for notice in (notice for stage in stages for notice in stage.notices):
        page.warning(notice)
    counts = pd.DataFrame({"groups": hois["hois"], "labelled": hois["labelled_hois"]})
    page.table(
        counts.assign(unlabelled=counts["groups"] - counts["labelled"]).reset_index(names="size"),
        f"Groups first seen in the last {measuring.units_to_label - 1} units are unlabelled: their "
        "persistence is not known yet, so no correlation or model uses them.",
    )
    settings = {name: value for stage in stages for name, value in stage.settings.items()}
    page.settings(settings | {"input": settings["input"]["name"], "unit": events["unit"]})


def _renamed(table: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    return table[list(names)].rename(columns=names)
