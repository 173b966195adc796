"""Our histogram forest against scikit-learn, and on the cluster against itself."""

import numpy as np
import pytest
from dask.delayed import delayed
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from hoi_dask.learning.blockwise import train_forest
from hoi_dask.learning.forest import bootstrap, find_edges, fit_forest, to_bins
from hoi_dask.learning.sampling import blind_origins, uniform
from hoi_dask.learning.tree import DEPTH, grow_tree


def skewed_problem(rows, columns=6):
    rng = np.random.default_rng(0)
    features = rng.lognormal(size=(rows, columns)).astype(np.float32)
    features[:, 0] = rng.zipf(2.5, rows)
    rate = np.log(features[:, 0]) + 0.5 * (features[:, 1] > 2) + 0.1 * np.sqrt(features[:, 2])
    return features, rng.poisson(rate).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_is_the_exact_tree_on_its_bins(seed):
    rng = np.random.default_rng(seed)
    bins = rng.integers(256, size=(3000, 4), dtype=np.uint16)
    target, weights = np.sin(bins[:, 0] / 30) + rng.normal(size=3000), bootstrap(3000, seed, 0)
    exact = DecisionTreeRegressor(max_depth=DEPTH).fit(bins, target, sample_weight=weights)
    drawn = bins[weights > 0]
    np.testing.assert_allclose(
        grow_tree(bins, target, weights).predict(drawn), exact.predict(drawn)
    )


def test_bins_keep_few_values_apart_and_many_in_order():
    features, _ = skewed_problem(5000)
    bins = to_bins(features, find_edges(features))
    assert len(np.unique(bins[:, 0])) == len(np.unique(features[:, 0]))
    assert (np.diff(bins[features[:, 1].argsort(), 1].astype(int)) >= 0).all()
    assert len(np.unique(bins[:, 1])) > 240


@pytest.mark.slow
def test_as_accurate_as_scikit_learn():
    features, target = skewed_problem(130_000, columns=4)
    train, test = slice(100_000), slice(100_000, None)
    ours = fit_forest(features[train], target[train], seed=0)
    theirs = RandomForestRegressor(30, max_depth=10, random_state=0, n_jobs=2)
    theirs.fit(features[train], target[train])
    errors = [np.std(own.predict(features[test]) - target[test]) for own in (ours, theirs)]
    assert errors[0] == pytest.approx(errors[1], rel=0.02)
    np.testing.assert_allclose(ours.importances, theirs.feature_importances_, atol=0.03)


@pytest.mark.parametrize("parts", [1, 3])
def test_the_forest_of_dask_ml_is_the_same_forest(client, parts):
    features, target = skewed_problem(3000)
    pieces = [list(map(delayed, np.split(own, parts))) for own in (features, target)]
    blockwise = train_forest(*pieces, 3000, find_edges(features), seed=4)
    plain = fit_forest(features, target, seed=4)
    predicted = delayed(np.concatenate)(blockwise.predict(pieces[0], [3000 // parts] * parts))
    np.testing.assert_allclose(predicted.compute(), plain.predict(features))
    np.testing.assert_array_equal(blockwise.importances, plain.importances)


def test_draws_are_uniform_and_independent_across_seeds():
    pairs = np.indices((200, 200)).reshape(2, -1)
    first, second = uniform(pairs, 0), uniform(pairs, 1)
    assert np.histogram2d(first, second, 4, [(0, 1)] * 2)[0] == pytest.approx(2500, rel=0.08)
    np.testing.assert_array_equal(uniform(pairs[:, ::7], 0), first[::7])


def test_blind_origins():
    assert np.flatnonzero(blind_origins([[4, 6]], units=10, horizon=3)).tolist() == [2, 3, 4]
