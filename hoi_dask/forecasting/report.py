"""The forecast's page."""

import pandas as pd
from matplotlib.figure import Figure

from hoi_dask.forecasting.backtest import LEAST_TOP, METHODS, TOP_SHARE, Backtest
from hoi_dask.forecasting.findings import NAMES, Findings
from hoi_dask.forecasting.samples import BACKTEST_ROWS
from hoi_dask.forecasting.spread import COVERAGE
from hoi_dask.forecasting.tables import TOP, TOP_ROWS, VALUES
from hoi_dask.report.page import COLORS, Page, new_figure
from hoi_dask.runtime.folder import Stage

PAGE, FIGURES = "forecast.html", "forecast"
SHOWN = 10
LEAST_IN_BIN = 20
HOIS = {"all": "all active", "new": "new"}


def write_page(root: str, findings: Findings, top: pd.DataFrame, events: Stage) -> None:
    origin, measuring = findings.calendar.origin, findings.calendar.measuring
    page = Page("Which groups will keep meeting", f"{events.summary[0]}.")
    for notice in [*findings.notices(), *events.notices]:
        page.warning(notice)
    page.findings([f"{line}." for line in findings.summary()])

    page.section(
        "Top groups",
        f"A group (HOI) is active if it appeared in units {origin - measuring.observe}-{origin}. "
        f"Its persistence is the number of the next {measuring.horizon} units in which it appears. "
        f"Here are the expected value, the probability of at least one, and an {COVERAGE:.0%} "
        f"interval from low to high. {TOP} has the best {TOP_ROWS:,} of each size.",
    )
    for size, own in top.groupby("size"):
        page.table(own[["members", *VALUES]].head(SHOWN), f"Size {size}")
    if not findings.backtest.errors.empty:
        _add_errors(page, findings.backtest)
        _add_uncertainty(page, findings.backtest)
    page.write(root, PAGE)


def _add_errors(page: Page, backtest: Backtest) -> None:
    page.section(
        "Backtest",
        "The forecast was also made at earlier origins (the ends of these units), from what was "
        f"known then, for up to {BACKTEST_ROWS:,} active HOIs of each size. The window's rate "
        "assumes that a HOI goes on as in the window. A baseline that the model beats at no origin "
        "takes its place.",
    )
    page.table(
        backtest.origins.rename(columns=NAMES),
        "Root mean squared error, over the units of each horizon that are recorded so far",
    )
    page.text(
        "The rest pools the origins whose whole horizon has passed. New HOIs are those first seen "
        "at the start of the window. The paper's forest is made for them alone."
    )
    page.figure(
        f"{FIGURES}/errors",
        _errors_figure(backtest.errors),
        "Root mean squared error of the expected persistence. Shorter is better.",
    )
    captions = {
        "rmse": "Root mean squared error",
        "top_precision": f"Precision: of each method's top {TOP_SHARE:.0%} (at least {LEAST_TOP} "
        "HOIs), the share that appeared again. Zero and the mean pick at random.",
    }
    for score, caption in captions.items():
        wide = backtest.errors.pivot(
            index=["size", "hois", "tested"], columns="method", values=score
        )
        wide = wide.reindex(columns=METHODS).rename(columns=NAMES).reset_index()
        page.table(wide.assign(hois=wide["hois"].map(HOIS)), caption)


def _add_uncertainty(page: Page, backtest: Backtest) -> None:
    page.section(
        "Probabilities and intervals",
        "The Brier score is the squared error of the probability. The interval score is the width "
        "plus ten times the distance by which the outcome fell outside. Lower is better for both. "
        f"Intervals hold whole numbers, so they often cover more than {COVERAGE:.0%}.",
    )
    names = {name: name.replace("_", " ") for name in backtest.uncertainty}
    page.table(backtest.uncertainty.rename(columns=names), "All active HOIs in the backtest")
    page.figure(
        f"{FIGURES}/calibration",
        _calibration_figure(backtest.calibration),
        f"Calibration, in bins of at least {LEAST_IN_BIN} HOIs. Points on the line are exact.",
    )


def _errors_figure(errors: pd.DataFrame) -> Figure:
    sizes = errors["size"].unique().tolist()
    figure, axes = new_figure(len(HOIS), len(sizes), height=1.9, sharey="row")
    for row, (hois, title) in zip(axes, HOIS.items(), strict=True):
        for panel, size in zip(row, sizes, strict=True):
            own = errors[(errors["size"] == size) & (errors["hois"] == hois)]
            colors = [COLORS[0 if method == METHODS[0] else -1] for method in own["method"]]
            bars = panel.barh(own["method"].map(NAMES), own["rmse"], color=colors)
            panel.bar_label(bars, fmt="%.3g", padding=2, fontsize=8)
            panel.margins(x=0.15)
            panel.set_title(f"Size {size}, {title}", fontsize=10)
        row[0].invert_yaxis()
    return figure


def _calibration_figure(calibration: pd.DataFrame) -> Figure:
    by_size = calibration.groupby("size")
    figure, axes = new_figure(1, len(by_size), sharey=True)
    for panel, (size, own) in zip(axes[0], by_size, strict=True):
        shown = own[own["tested"] >= LEAST_IN_BIN]
        panel.plot([0, 1], [0, 1], color=COLORS[-1], linewidth=0.8)
        panel.plot(shown["probability"], shown["returned"], "o-", color=COLORS[0], markersize=4)
        panel.set_title(f"Size {size}", fontsize=10)
        panel.set_xlabel("forecast probability")
    axes[0, 0].set_ylabel("share that appeared again")
    return figure
