"""A finished hypergraph stage, read back for the report."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hoi_dask.dynamics.edges import MEMBER_SEPARATOR, clearest_first, with_members
from hoi_dask.dynamics.options import Inferring
from hoi_dask.dynamics.tables import CANDIDATES, CHANNELS, VERDICTS
from hoi_dask.options import pick
from hoi_dask.runtime import parquet, storage
from hoi_dask.runtime.folder import Stage

LABELS = ("target", "sources", "recording")


@dataclass(frozen=True)
class Stored:
    """Candidates may be millions, so they stay in Arrow until a few have been chosen."""

    stage: Stage

    @cached_property
    def inferring(self) -> Inferring:
        return pick(Inferring, self.stage.settings)

    @property
    def has_nodes(self) -> bool:
        return self.stage.settings["nodes"] is not None

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return self.read_csv(VERDICTS)

    @property
    def fitted_parts(self) -> int:
        return int((self.verdicts["verdict"] != "unusable").sum())

    @cached_property
    def channels(self) -> pd.DataFrame:
        return self.read_parquet(CHANNELS)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The listed ones, with `members`."""
        return with_members(self._candidates.filter(pc.field("kept")).to_pandas())

    @cached_property
    def nodes(self) -> list[Any]:
        """The fitted ones in the data's order, and then those that are only sources."""
        sources = (node for own in self.effects["sources"] for node in own)
        return list(dict.fromkeys([*self.channels["node"], *sources]))

    def numbers(self, *columns: str) -> pd.DataFrame:
        """Columns of all candidates. Those with names would be slow."""
        return self._candidates.select(columns).to_pandas()

    def runners_up(self, order: int, count: int) -> pd.DataFrame:
        """The highest-scoring effects of one order that are not listed."""
        numbers = self.numbers("order", "score", "kept")
        scores = numbers["score"][(numbers["order"] == order) & ~numbers["kept"]]
        rows = np.asarray(scores.nlargest(count).index, np.int64)
        return clearest_first(self._candidates.take(rows).to_pandas())

    def best_on_average(self, order: int, count: int) -> pd.DataFrame:
        """The effects with the highest mean score over the parts, and how many parts list each."""
        own = self._candidates.filter(pc.field("order") == order)
        if not len(own):
            return pd.DataFrame()
        sources = pc.binary_join(own["sources"].cast(pa.list_(pa.string())), MEMBER_SEPARATOR)
        own = own.drop("sources").append_column("sources", sources)
        groups = own.group_by(["sources", "target"], use_threads=False)
        totals = groups.aggregate([("score", "sum"), ("kept", "sum")])
        best = totals.sort_by([("score_sum", "descending")])[:count].to_pandas()
        best["score_sum"] /= self.fitted_parts
        return best.rename(columns={"score_sum": "mean score", "kept_sum": "listed in"})

    def read_parquet(self, name: str) -> pd.DataFrame:
        return parquet.read(self.stage.path(name)).to_pandas()

    def read_csv(self, name: str) -> pd.DataFrame:
        """With labels as the user spelled them: not as numbers, nor guarded for spreadsheets."""
        with storage.open_file(self.stage.path(name)) as file:
            texts = dict.fromkeys(LABELS, "str")
            table = pd.read_csv(file, dtype=texts, keep_default_na=False, na_values=[""])
        for column in table.columns.intersection(LABELS):
            table[column] = table[column].str.replace(r"^'(\s*[-+=@])", r"\1", regex=True)
        return table

    @cached_property
    def _candidates(self) -> pa.Table:
        return parquet.read(self.stage.path(CANDIDATES))
