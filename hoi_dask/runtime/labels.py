"""From node codes back to what the user calls them."""

import numpy as np

from hoi_dask.arrays import Array
from hoi_dask.runtime import parquet


def name_groups(labels: str, groups: Array) -> list[str]:
    """For `groups` (HOIs, size), their members by name, or by label where they have none."""
    table = parquet.read(labels).take(groups.ravel()).to_pandas()
    names = (
        table["name"].replace("", None).fillna(table["label"])
        if "name" in table
        else table["label"]
    )
    return ["; ".join(members) for members in np.reshape(names.tolist(), groups.shape)]
