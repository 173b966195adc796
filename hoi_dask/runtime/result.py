"""A finished result folder, as its readers see it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bayes_this import InputError
from hoi_dask.runtime import storage

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd

    from bayes_this import Model

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


@dataclass(frozen=True, repr=False)
class Result:
    """A result folder and its manifest. It prints as the job's summary."""

    path: str
    manifest: Mapping[str, Any]

    def frame(self, name: str) -> "dd.DataFrame":
        """A Parquet table such as ``"hois/3"``, as a lazy Dask frame."""
        import dask.dataframe as dd

        return dd.read_parquet(self._find(name))

    def table(self, name: str) -> "pd.DataFrame":
        """A table such as ``"power_laws"``, ``"labels"`` or ``"hois/3"``, in memory."""
        import pandas as pd

        url = self._find(name)
        if url.endswith(".csv"):
            return storage.read_csv(url)
        filesystem, path = storage.locate(url)  # Arrow's own S3 client has other settings
        return pd.read_parquet(path, filesystem=None if storage.is_local(url) else filesystem)

    @cached_property
    def model(self) -> "Model":
        """The equations that `infer` fitted, which `predict` and `simulate`."""
        from hoi_dask.dynamics.models import read_model

        return read_model(self.path, self.manifest)

    @cached_property
    def models(self) -> "dict[int | str, Model]":
        """The same by the stretch's number for ``every``, or by the recording's label for ``each``.

        One that could not be fitted is left out.
        """
        from hoi_dask.dynamics.models import read_models

        return read_models(self.path, self.manifest)

    def _find(self, name: str) -> str:
        for spelling in (f"tables/{name}.csv", f"{name}.csv", f"{name}.parquet", name):
            if storage.exists(url := f"{self.path}/{spelling}"):
                return url
        raise InputError(f"{self.path} has no table {name}.")

    def __repr__(self) -> str:
        stages = self.manifest["stages"].values()
        lines = [line for stage in stages for line in stage["summary"]]
        lines += [f"Note: {notice}" for notice in self.manifest["notices"]]
        lines.append(f"Results: {self.path}")
        if any("report.html" in stage["files"] for stage in stages):
            lines.append(f"Report:  {self.path}/report.html")
        return "\n".join(lines)


def open_result(folder: storage.Location) -> Result:
    """Open the result folder of a finished job."""
    path = storage.absolute(folder)
    if not storage.exists(f"{path}/{MANIFEST}"):
        raise InputError(f"{folder} holds no finished result: it has no {MANIFEST}.")
    try:
        manifest = storage.read_json(f"{path}/{MANIFEST}")
        version = manifest["format_version"]
        manifest["stages"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}/{MANIFEST} is damaged, or was not written by hoi-dask.") from None
    if version != FORMAT_VERSION:
        raise InputError(
            f"{folder} is in format {version}, and this hoi-dask reads format {FORMAT_VERSION}. "
            "Upgrade hoi-dask."
        )
    return Result(path, manifest)
