"""The `forecast` stage: learn, backtest, and score every active HOI."""

import numpy as np
from dask.delayed import delayed

from bayes_this import InputError
from hoi_dask.events.stage import open_timeline
from hoi_dask.events.timeline import collect_events
from hoi_dask.forecasting.backtest import COLUMNS
from hoi_dask.forecasting.findings import Findings
from hoi_dask.forecasting.history import index_history
from hoi_dask.forecasting.origins import Calendar
from hoi_dask.forecasting.predictors import look_from
from hoi_dask.forecasting.report import FIGURES, PAGE, write_page
from hoi_dask.forecasting.scoring import merge_scored, score_part, top_table, write_window_nodes
from hoi_dask.forecasting.tables import FORECAST, TOP, WINDOW_NODES
from hoi_dask.forecasting.training import plan_training
from hoi_dask.options import Measuring
from hoi_dask.runtime import parquet, storage
from hoi_dask.runtime.folder import Folder, Outcome, Stage
from hoi_dask.runtime.tasks import gather, hold

MAX_PAIRS = 300_000_000
BACKTEST_TABLES = [f"tables/{name}.csv" for name in COLUMNS]
OUTPUTS = (FORECAST, TOP, WINDOW_NODES, *BACKTEST_TABLES, PAGE, f"figures/{FIGURES}")


def checked_calendar(events: Stage, measuring: Measuring) -> Calendar:
    """The events' calendar, if there is something to learn from and it fits into a worker."""
    units = events.counts["units"]
    if units < measuring.units_to_label:
        raise InputError(
            f"There is nothing to learn from: a forecast takes {measuring.units_to_label} units "
            f"(1 + --observe + --horizon), and the data have {units}. Use a shorter --unit or "
            "more --bins, or lower --observe or --horizon."
        )
    volumes = open_timeline(events).volumes((2,))
    if (pairs := sum(volume.subsets.sum() for volume in volumes)) > MAX_PAIRS:
        raise InputError(
            f"The events hold {pairs:,.0f} pairs, and the limit of a forecast is {MAX_PAIRS:,}. "
            "Lower --max-edge-size, or leave old events out with --since."
        )
    calendar = Calendar(np.sum([volume.events for volume in volumes], axis=0), measuring)
    if not calendar.training_origins():
        raise InputError(
            f"There is nothing to learn from: after every window with events, the next "
            f"{measuring.horizon} units lie mostly in a gap or past the end. Use a longer --unit "
            "or fewer --bins, or lower --horizon."
        )
    return calendar


def forecast_stage(
    folder: Folder, events: Stage, hois: Stage, features: Stage, calendar: Calendar, seed: int
) -> Stage:
    return folder.stage(
        "forecast",
        lambda root: _build(root, events, hois, features, calendar, seed),
        outputs=OUTPUTS,
        settings={"seed": seed},
        needs=[events, hois, features],
    )


def _build(
    root: str, events: Stage, hois: Stage, features: Stage, calendar: Calendar, seed: int
) -> Outcome:
    timeline, sizes = open_timeline(events), calendar.measuring.sizes
    every_event = delayed(collect_events)(timeline.batches())
    history = delayed(index_history)(every_event, timeline.nodes, timeline.units)
    outlook = delayed(look_from)(history, calendar.origin, calendar.measuring)
    training = plan_training(history, features.path("features"), calendar, seed)
    _held = hold([history, outlook])
    forecaster, backtest = gather("Learning", [training.forecaster, training.backtest])
    if forecaster is None:
        raise InputError(
            f"There is nothing to learn from: the units before the last hold no recent group of "
            f"{sizes[0]} or more nodes. Check the input's columns, or ask for smaller --sizes."
        )

    methods = {size: backtest.choose(size) for size in sizes}
    parts = {
        (size, index): delayed(score_part)(
            history, outlook, delayed(forecaster, traverse=False), methods[size], size,
            source, parquet.part_path(f"{root}/{FORECAST}/{size}", index),
        )
        for size in sizes
        for index, source in enumerate(parquet.part_paths(hois.path(f"hois/{size}")))
    }  # fmt: skip
    nodes = delayed(write_window_nodes)(outlook, f"{root}/{WINDOW_NODES}")
    done = dict(zip(parts, gather("Forecasting", [*parts.values(), nodes]), strict=False))
    scored = {size: merge_scored([done[key] for key in done if key[0] == size]) for size in sizes}

    top = top_table(scored, events.path("labels.parquet"))
    for name, table in zip([TOP, *BACKTEST_TABLES], [top, *backtest], strict=True):
        storage.write_csv(f"{root}/{name}", table)
    findings = Findings(calendar, scored, backtest, methods)
    write_page(root, findings, top, events)
    return Outcome(
        counts={
            "forecast_hois": {size: own.hois for size, own in scored.items()},
            "forecast_methods": methods,
            "baselines": {size: own._asdict() for size, own in forecaster.baselines.items()},
            "backtest_origins": sorted(set(backtest.origins["origin"])),
        },
        summary=findings.summary(),
        notices=findings.notices(),
    )
