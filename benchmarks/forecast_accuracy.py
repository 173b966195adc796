"""The forecast's accuracy on nine public data sets, forward in time.

    python -m benchmarks.forecast_accuracy [NAME...]

At each of three origins the events are cut off, `hoi_dask.forecast` runs on what is left, and all
of its rows are set against the events that followed. A case is a data set and a size.
"""

import shutil
import sys
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

import hoi_dask
from benchmarks.harness import PUBLIC, WORK, print_row
from hoi_dask.cohorts.group_features import hoi_features
from hoi_dask.cohorts.node_features import node_features
from hoi_dask.cohorts.window import build_window
from hoi_dask.columns import FEATURES, node_columns
from hoi_dask.events.batch import Events
from hoi_dask.learning.forest import fit_forest
from hoi_dask.learning.sampling import blind_origins
from hoi_dask.options import Measuring
from hoi_dask.public import DATASETS

DEVELOPED_ON = [
    *("contact-high-school", "contact-primary-school", "email-Enron"),
    *("NDC-classes", "tags-ask-ubuntu", "threads-ask-ubuntu"),
]
HELD_OUT = ["email-Eu", "NDC-substances", "tags-math-sx"]
# By default these two have no origin with both something to learn from and a gap-free horizon.
SHORTER = dict.fromkeys(["contact-high-school", "email-Eu"], Measuring(observe=2, horizon=4))
FOREST_ROWS = 100_000
RATIOS = [("new", name) for name in ("forest", "mean", "zero", "rate")]
RATIOS += [("all", name) for name in ("mean", "zero", "rate")]


def choose_origins(whole: hoi_dask.Result, measuring: Measuring) -> list[int]:
    """The first, middle and last of the last third of the origins with a gap-free horizon."""
    volume = whole.table("units")["events"].to_numpy()
    in_gap = np.zeros(len(volume), bool)
    for first, last in whole.manifest["counts"]["gaps"]:
        in_gap[first : last + 1] = True
    origins = [
        origin
        for origin in range(measuring.observe, len(volume) - measuring.horizon)
        if not in_gap[origin : origin + measuring.horizon + 1].any()
    ]
    third = origins[2 * len(origins) // 3 :]
    return [third[0], third[len(third) // 2], third[-1]]


def add_units_present(
    tables: dict[int, pd.DataFrame], column: str, events: pd.DataFrame, units: range
) -> None:
    """In how many of `units` each group appears: its total persistence in those events alone."""
    own = events[events["time"].isin(units)]
    result = hoi_dask.persistence(own, WORK / "stretch", unit=1, quiet=True)
    for size, rows in tables.items():
        found = rows[node_columns(size)].merge(by_label(result, f"hois/{size}"), how="left")
        rows[column] = found["total_persistence"].fillna(0).to_numpy()


def by_label(result: hoi_dask.Result, name: str) -> pd.DataFrame:
    table, labels = result.table(name), result.table("labels")["label"].to_numpy(np.int32)
    return table.assign(**{node: labels[table[node]] for node in table.filter(like="node_")})


def paper_forecasts(
    result: hoi_dask.Result, window: pd.DataFrame, groups: pd.DataFrame, measuring: Measuring
) -> dict[str, np.ndarray | float]:
    """The paper's forest and mean, from all cohorts that were labelled at the origin."""
    counts, labelled = result.manifest["counts"], result.table(f"features/{groups.shape[1]}")
    blind = blind_origins(counts["gaps"], counts["units"], measuring.horizon)
    labelled = labelled[~blind[labelled["first_unit"] + measuring.observe]]
    rows = labelled.sample(min(len(labelled), FOREST_ROWS), random_state=0)
    forest = fit_forest(rows[list(FEATURES)].to_numpy(float), rows["persistence"].to_numpy(), 0)
    graph = build_window(Events.from_frame(window), int(window["node"].max()) + 1)
    features = hoi_features(graph, node_features(graph), groups.to_numpy().T.copy())
    predicted = forest.predict(np.column_stack([*features.values()]))
    return {"forest": predicted, "mean": labelled["persistence"].mean()}


def forecasts_of(name: str) -> Iterator[pd.DataFrame]:
    """For each origin and size, a row for each active HOI, and another if it is new."""
    measuring, output = SHORTER.get(name, Measuring()), WORK / "accuracy"
    observe, horizon = measuring.observe, measuring.horizon
    shutil.rmtree(output, ignore_errors=True)
    whole = hoi_dask.persistence(
        PUBLIC / "benson" / name, output, bins=DATASETS[name].bins, sizes=(2,), quiet=True
    )
    table = whole.table("events")
    events = table.rename(columns={"unit": "time"})
    for origin in choose_origins(whole, measuring):
        known = events[events["time"] <= origin]
        result = hoi_dask.forecast(
            known, output, unit=1, observe=observe, horizon=horizon, quiet=True
        )
        window, future = (
            range(origin - observe, origin + 1),
            range(origin + 1, origin + horizon + 1),
        )
        counts, tables = result.manifest["counts"], {}
        for size in measuring.sizes:
            rows = by_label(result, f"forecast/{size}")
            simple = counts["baselines"][str(size)]
            tables[size] = rows.assign(
                size=size, hois="all", zero=0, mean=simple["mean_rate"] * horizon,
                base_rate=simple["base_rate"],
                fallback=counts["forecast_methods"][str(size)] != "model",
            )  # fmt: skip
        add_units_present(tables, "actual", events, future)
        add_units_present(tables, "in_window", events, window)
        for size, rows in tables.items():
            rows["rate"], rows["origin"] = rows["in_window"] * horizon / len(window), origin
            yield rows
            new = rows[rows["first_unit"] == window.start]
            if len(new):
                in_window = table[table["unit"].isin(window)]
                paper = paper_forecasts(result, in_window, new[node_columns(size)], measuring)
                yield new.assign(hois="new", **paper)


def interval_score(low: np.ndarray | int, high: np.ndarray | int, actual: np.ndarray) -> np.ndarray:
    return high - low + 10 * (np.maximum(low - actual, 0) + np.maximum(actual - high, 0))


def score_case(rows: pd.DataFrame) -> dict[str, float]:
    """Our scores over the baselines'. A baseline without any error has no ratio."""

    def error(hois: str, method: str) -> float:
        own = rows[rows["hois"] == hois]
        return ((own[method] - own["actual"]) ** 2).mean() ** 0.5 if method in own else np.nan

    scores = {
        f"{hois}: {method}": error(hois, "expected") / (error(hois, method) or np.nan)
        for hois, method in RATIOS
    }
    active = rows[rows["hois"] == "all"]
    low, high, actual = (active[name].to_numpy(int) for name in ("low", "high", "actual"))
    ours, base = (
        ((active[name] - (actual > 0)) ** 2).mean() for name in ("probability", "base_rate")
    )
    # The best of all fixed intervals, chosen with hindsight.
    ends = combinations_with_replacement(range(actual.max() + 1), 2)
    values, frequency = np.unique(actual, return_counts=True)
    fixed = min(np.average(interval_score(*own, values), weights=frequency) for own in ends)
    return scores | {
        "Brier": ours / (base or np.nan),
        "interval": interval_score(low, high, actual).mean() / (fixed or np.nan),
        "coverage": np.mean((low <= actual) & (actual <= high)),
        "fallbacks": active.groupby("origin")["fallback"].first().sum(),
    }


def main(names: list[str]) -> None:
    cases = {}
    with hoi_dask.cluster(quiet=True):
        for name in names:
            for size, rows in pd.concat(forecasts_of(name), ignore_index=True).groupby("size"):
                scores = cases[name, size] = score_case(rows)
                if len(cases) == 1:
                    print_row("data set", "size", *scores, header=True)
                print_row(name, size, *(f"{score:.3g}" for score in scores.values()))
    table = pd.DataFrame(cases).T.drop(columns="fallbacks")
    at_defaults = [name for name in names if name not in SHORTER]
    print()
    print_row("geometric mean", *table, header=True)
    for title, own in [
        ("developed on", DEVELOPED_ON),
        ("held out", HELD_OUT),
        ("all", names),
        ("all with the default horizon", at_defaults),
    ]:
        means = np.exp(np.log(table[table.index.isin(own, level=0)]).mean())
        print_row(title, *(f"{mean:.3f}" for mean in means))


if __name__ == "__main__":
    main(sys.argv[1:] or DEVELOPED_ON + HELD_OUT)
