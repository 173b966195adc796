"""The paper's models besides the forest: the mean, linear regression, linear SVR and an MLP."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed, delayed
from sklearn.linear_model import SGDRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hoi_dask.arrays import Array
from hoi_dask.study.problems import Rows
from hoi_dask.study.splits import Split

SAMPLED_MODELS, MODEL_ROWS = ("svr", "mlp"), 50_000
SVR_UPDATES, MLP_STEPS, MLP_BATCH = 1_000_000, 1000, 500


class Linear(NamedTuple):
    coefficients: Array
    intercept: float

    def predict(self, features: Array) -> Array:
        return np.asarray(features @ self.coefficients + self.intercept)


class Moments(NamedTuple):
    """Of some rows' features and, last, their target."""

    rows: int
    mean: Array
    scatter: Array


def plan_models(split: Split, seed: int) -> dict[str, Delayed]:
    """Each model, fitted to the training rows."""
    moments = delayed(merge_moments)(list(map(delayed(find_moments), split.train.parts)))
    return {
        "mean": delayed(fit_mean)(moments),
        "linear": delayed(fit_linear)(moments),
        "svr": delayed(fit_svr)(split.sample, seed),
        "mlp": delayed(fit_mlp)(split.sample, seed),
    }


def find_moments(rows: Rows) -> Moments:
    columns = np.column_stack([rows.features, rows.target]).astype(float)
    mean = columns.mean(axis=0)
    columns -= mean
    return Moments(len(columns), mean, columns.T @ columns)


def merge_moments(parts: Sequence[Moments]) -> Moments:
    rows = np.array([part.rows for part in parts])
    means = np.array([part.mean for part in parts])
    mean = np.average(means, axis=0, weights=rows)
    between = (means - mean).T * rows @ (means - mean)
    return Moments(int(rows.sum()), mean, sum(part.scatter for part in parts) + between)


def fit_mean(moments: Moments) -> Linear:
    return Linear(np.zeros(len(moments.mean) - 1), moments.mean[-1])


def fit_linear(moments: Moments) -> Linear:
    """Ordinary least squares on every row. dask-ml's own is penalised and iterative."""
    scale = np.sqrt(moments.scatter.diagonal()[:-1])
    scale[scale == 0] = 1
    gram, cross = moments.scatter[:-1, :-1] / np.outer(scale, scale), moments.scatter[:-1, -1]
    coefficients = np.linalg.lstsq(gram, cross / scale, rcond=1e-10)[0] / scale
    return Linear(coefficients, moments.mean[-1] - moments.mean[:-1] @ coefficients)


def fit_svr(sample: Rows, seed: int) -> Any:
    """The objective of `LinearSVR`, by averaged gradient descent, as liblinear rarely converges."""
    rows = sample.take(slice(MODEL_ROWS))
    descent = SGDRegressor(
        loss="epsilon_insensitive",
        epsilon=0,
        alpha=1 / len(rows.target),
        max_iter=min(SVR_UPDATES // len(rows.target), 2000),
        tol=None,
        average=True,
        random_state=seed,
    )
    return make_pipeline(StandardScaler(), descent).fit(rows.features.astype(float), rows.target)


def fit_mlp(sample: Rows, seed: int) -> Any:
    """A fixed number of Adam steps, and at most the 200 passes of scikit-learn's default."""
    rows = sample.take(slice(MODEL_ROWS))
    scaler = StandardScaler().fit(rows.features)
    network = MLPRegressor(
        hidden_layer_sizes=(2 * rows.features.shape[1] + 1,),
        activation="tanh",
        learning_rate_init=0.006,
        batch_size=min(MLP_BATCH, len(rows.target)),
        random_state=seed,
    )
    passes = min(MLP_STEPS * MLP_BATCH // len(rows.target), 200)
    order = np.tile(np.arange(len(rows.target)), passes)
    network.partial_fit(scaler.transform(rows.features)[order], rows.target[order])
    return make_pipeline(scaler, network)
