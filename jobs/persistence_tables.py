"""The persistence paper's Tables 3 and 5 to 8 and Fig. 6, over several data sets on one cluster.

python jobs/persistence_tables.py email-Enron email-Eu -o tables [--scheduler ADDRESS]

Data sets are public ones, by name or as a folder of that name. Finished ones are reused.
"""

import argparse
from pathlib import Path

import pandas as pd

import hoi_dask
from hoi_dask.public import DATASETS
from hoi_dask.report.page import as_png
from hoi_dask.study.figures import draw_elimination

COLUMNS = ["r2_2", "r2_3", "r2_4", "exponent_3", "exponent_4", "mean_3", "mean_4"]
# Choo and Shin (2022), Table 3. Exponents and means are relative to size 2.
PRINTED = {
    "coauth-DBLP": (0.98, 0.99, 0.96, 0.72, 0.57, 0.76, 0.73),
    "coauth-MAG-Geology": (0.97, 0.99, 0.95, 0.83, 0.67, 0.83, 0.80),
    "coauth-MAG-History": (0.96, 0.92, 0.99, 0.85, 0.55, 0.95, 0.94),
    "contact-high-school": (0.95, 0.99, 1.00, 0.65, 0.51, 0.55, 0.48),
    "contact-primary-school": (0.85, 0.93, 0.99, 0.62, 0.64, 0.40, 0.35),
    "email-Enron": (0.80, 0.90, 0.95, 0.53, 0.42, 0.51, 0.35),
    "email-Eu": (0.90, 0.88, 0.86, 0.74, 0.67, 0.75, 0.66),
    "NDC-classes": (0.50, 0.36, 0.27, 0.99, 0.99, 1.00, 1.00),
    "NDC-substances": (0.93, 0.90, 0.87, 0.73, 0.59, 0.68, 0.60),
    "tags-ask-ubuntu": (0.99, 0.99, 0.97, 0.74, 0.66, 0.55, 0.43),
    "tags-math-sx": (0.97, 0.97, 0.97, 0.65, 0.54, 0.51, 0.34),
    "threads-ask-ubuntu": (0.97, 0.94, None, 0.51, None, 0.96, None),
    "threads-math-sx": (0.98, 0.98, 1.00, 0.64, 0.24, 0.83, 0.83),
}
ROUNDING = 0.006
# Our table, what the paper's has a row for, and what it averages over the data sets.
AVERAGES = {
    "table_5": (
        "correlations",
        ["pairing", "size", "feature"],
        ["correlation", "nmi", "nmi_paper"],
    ),
    "table_6": ("scores", ["problem", "split", "size", "model"], ["r2", "rmse"]),
    "table_7": ("importances", ["problem", "split", "size", "feature"], ["rank"]),
    "table_8": (
        "windows",
        ["problem", "split", "size", "past", "observe"],
        ["rmse", "improvement"],
    ),
    "figure_6": ("elimination", ["problem", "size", "features"], ["rmse"]),
}


def table_3_row(name: str, result: hoi_dask.Result) -> pd.Series:
    laws = result.table("power_laws").set_index("size")
    exponents, means = laws["exponent"], laws["mean_persistence"]
    ours = [*laws["r2"], *exponents[2] / exponents[[3, 4]], *means[[3, 4]] / means[2]]
    row = pd.Series(ours, COLUMNS, name=name)
    off = (row - pd.Series(PRINTED[name], COLUMNS, float)).abs().max()
    return pd.Series({**row, "largest_difference": off, "met": off <= ROUNDING}, name=name)


def average(
    results: list[hoi_dask.Result], name: str, by: list[str], of: list[str]
) -> pd.DataFrame:
    rows = pd.concat(result.table(name) for result in results).dropna(subset=of, how="all")
    groups = rows.astype(dict.fromkeys(of, float)).groupby(by)
    return groups[of].mean().assign(datasets=groups.size()).reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=list(DATASETS), help="by default all 13")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--scheduler")
    parser.add_argument("--no-windows", action="store_true", help="skip Table 8, the slow part")
    options = parser.parse_args()
    sources = {Path(source).name: source for source in options.datasets}
    if unknown := sources.keys() - DATASETS.keys():
        parser.error(f"{min(unknown)} is none of {', '.join(DATASETS)}")

    with hoi_dask.cluster(scheduler=options.scheduler):
        results = {
            name: hoi_dask.analyze(
                source,
                options.output / "datasets" / name,
                bins=DATASETS[name].bins,
                span=DATASETS[name].span,
                windows=not options.no_windows,
            )
            for name, source in sources.items()
        }
    table_3 = pd.DataFrame(table_3_row(name, result) for name, result in results.items())
    table_3.to_csv(options.output / "table_3.csv", index_label="dataset")
    print(table_3.round(2).to_string())
    wanted = AVERAGES.keys() - ({"table_8"} if options.no_windows else set())
    tables = {name: average(list(results.values()), *AVERAGES[name]) for name in wanted}
    for name, table in tables.items():
        table.to_csv(options.output / f"{name}.csv", index=False)
    (options.output / "figure_6.png").write_bytes(as_png(draw_elimination(tables["figure_6"])))


if __name__ == "__main__":
    main()
