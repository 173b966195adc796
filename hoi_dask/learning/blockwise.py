"""The same forest, trained and applied on the cluster through dask-ml.

A forest for each partition would be another model. Here each block is one tree's bootstrap sample
of all the rows, so the ensemble is a true random forest, and the same on any cluster.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from sklearn.base import BaseEstimator, RegressorMixin

from hoi_dask.arrays import Array
from hoi_dask.learning.forest import TREES, Forest, bootstrap, to_bins
from hoi_dask.learning.tree import grow_tree


class BlockTree(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A tree for dask-ml, whose `sample` (rows, 2) holds the target and each row's weight."""

    def fit(self, bins: Array, sample: Array) -> Self:
        self.tree_ = grow_tree(bins, *sample.T.astype(float, order="C"))
        return self

    def predict(self, bins: Array) -> Array:
        return self.tree_.predict(bins)


class BlockwiseForest(NamedTuple):
    edges: Array
    ensemble: Any

    @property
    def importances(self) -> Array:
        return Forest(self.edges, [block.tree_ for block in self.ensemble.estimators_]).importances

    def predict(self, features: Sequence[Delayed], lengths: Sequence[int]) -> list[Delayed]:
        """The prediction for each delayed (rows, features) array."""
        blocks = [
            da.from_delayed(delayed(to_bins)(own, self.edges), (rows, len(self.edges)), np.uint16)
            for own, rows in zip(features, lengths, strict=True)
        ]
        return list(self.ensemble.predict(da.concatenate(blocks)).to_delayed(optimize_graph=False))


def train_forest(
    features: Sequence[Delayed], targets: Sequence[Delayed], rows: int, edges: Array, seed: int
) -> BlockwiseForest:
    """Train on delayed parts with `rows` rows in all. Workers hold 2 bytes of each value."""
    from dask_ml.ensemble import BlockwiseVotingRegressor  # seconds to import

    bins = delayed(np.concatenate)([delayed(to_bins)(own, edges) for own in features])
    target = delayed(np.concatenate)(list(targets))
    ensemble = BlockwiseVotingRegressor(BlockTree())
    # Fusing would rename the tasks whose results the workers hold, and so compute them again.
    with dask.config.set({"optimization.fuse.active": False}):
        ensemble.fit(
            _for_each_tree(share_bins, (rows, len(edges)), np.uint16, bins),
            _for_each_tree(draw_sample, (rows, 2), np.float32, target, seed),
        )
    return BlockwiseForest(edges, ensemble)


def _for_each_tree(
    make: Callable[..., Array], shape: tuple[int, int], dtype: type, *arguments: Any
) -> da.Array:
    chunks = ((shape[0],) * TREES, shape[1:])
    return da.map_blocks(make, *arguments, chunks=chunks, meta=np.empty((0, 0), dtype))


def share_bins(bins: Array) -> Array:
    """Every tree sees the same rows, uncopied, and only their weights differ."""
    return bins


def draw_sample(target: Array, seed: int, block_id: tuple[int, int]) -> Array:
    return np.stack([target, bootstrap(len(target), seed, block_id[0])], axis=1, dtype=np.float32)
