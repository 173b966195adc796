"""The forest through dask-ml beside scikit-learn's, on real features and the same cores.

python -m benchmarks.forest
"""

import time

import numpy as np
from dask.delayed import delayed
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import root_mean_squared_error

import hoi_dask
from benchmarks.harness import PUBLIC, WORK, generated, print_row
from hoi_dask.columns import FEATURES
from hoi_dask.learning.blockwise import train_forest
from hoi_dask.learning.forest import find_edges
from hoi_dask.public import DATASETS
from hoi_dask.study.splits import SAMPLE_ROWS

CASES = [
    ("email-Eu", 3, 100_000),
    ("tags-ask-ubuntu", 3, 100_000),
    ("NDC-substances", 4, 100_000),
    ("tags-math-sx", 3, 100_000),
    ("email-Eu", 4, 500_000),
    ("coauth-DBLP", 2, 500_000),
]


def compare(client, name: str, size: int, rows: int) -> None:
    source = generated() if name == "coauth-DBLP" else PUBLIC / "benson" / name
    result = hoi_dask.features(source, WORK / "forest", bins=DATASETS[name].bins, sizes=[size])
    table = result.table(f"features/{size}").sample(frac=1, random_state=0)
    features = np.ascontiguousarray(table[list(FEATURES)], np.float32)
    target, test = table["persistence"].to_numpy(np.float32), slice(rows, rows + 250_000)
    held = [delayed(own) for own in client.scatter([features[:rows], target[:rows]])]

    train_forest([delayed(features[:99])], [delayed(target[:99])], 99, find_edges(features[:99]), 0)
    started = time.perf_counter()
    ours = train_forest(held[:1], held[1:], rows, find_edges(features[: min(rows, SAMPLE_ROWS)]), 0)
    between = time.perf_counter()
    theirs = RandomForestRegressor(30, max_depth=10, n_jobs=-1, random_state=0)
    theirs.fit(features[:rows], target[:rows])
    ended = time.perf_counter()

    predicted = ours.predict([delayed(client.scatter(features[test]))], [len(target[test])])[
        0
    ].compute()
    errors = [
        root_mean_squared_error(target[test], p)
        for p in (predicted, theirs.predict(features[test]))
    ]
    print_row(
        f"{name}, size {size}",
        f"{rows:,}",
        f"{errors[0] / errors[1] - 1:+.1%}",
        f"{np.abs(ours.importances - theirs.feature_importances_).max():.3f}",
        f"{between - started:.1f} s",
        f"{(ended - between) / (between - started):.0f}x",
    )


if __name__ == "__main__":
    print_row("Data", "Rows", "RMSE", "Largest importance gap", "Training", "Lead", header=True)
    with hoi_dask.cluster(quiet=True) as cluster:
        for case in CASES:
            compare(cluster, *case)
