"""A report as a list of blocks, rendered to one page that needs no network."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hoi_dask import __version__
from hoi_dask.runtime import storage
from hoi_dask.runtime.folder import Folder, Outcome, Stage

COLORS = ("#2563a8", "#d9772b", "#2f8f62", "#b8405e", "#7a5ba6", "#6b7280")
PAGE_INCHES = 9.6


class Page:
    """Everything given to a page is shown as text, never as markup."""

    def __init__(self, title: str, lead: str = "") -> None:
        self.title, self.lead = title, lead
        self._blocks: list[dict[str, Any]] = []
        self._images: dict[str, bytes] = {}

    def findings(self, sentences: Sequence[str]) -> None:
        self._blocks.append({"kind": "findings", "sentences": sentences})

    def section(self, title: str, text: str = "") -> None:
        self._blocks.append({"kind": "section", "title": title})
        self.text(text)

    def heading(self, title: str) -> None:
        """A title within a section."""
        self._blocks.append({"kind": "heading", "title": title})

    def text(self, text: str) -> None:
        if text:
            self._blocks.append({"kind": "text", "text": text})

    def warning(self, text: str) -> None:
        self._blocks.append({"kind": "warning", "text": text})

    def table(self, frame: pd.DataFrame, caption: str = "") -> None:
        """Show all columns of `frame`, without its index."""
        numeric = [kind.kind in "iuf" for kind in frame.dtypes]
        rows = [list(map(spell, row)) for row in frame.itertuples(index=False)]
        columns = list(zip(map(str, frame.columns), numeric, strict=True))
        self._blocks.append({"kind": "table", "columns": columns, "rows": rows, "caption": caption})

    def settings(self, settings: Mapping[str, Any]) -> None:
        """List the settings that have a value, under the names of their options."""
        pairs = {
            name.replace("_", "-"): ",".join(map(str, value)) if isinstance(value, list) else value
            for name, value in storage.as_json(settings).items()
            if value is not None
        }
        self._blocks.append({"kind": "settings", "pairs": pairs})

    def figure(self, name: str, figure: Figure, caption: str = "") -> None:
        """Show a figure, which is also saved as figures/`name`.png."""
        self._images[name] = as_png(figure)
        encoded = base64.b64encode(self._images[name]).decode()
        self._blocks.append({"kind": "figure", "png": encoded, "caption": caption})

    def write(self, root: str, name: str) -> None:
        for figure, image in self._images.items():
            storage.write_bytes(f"{root}/figures/{figure}.png", image)
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("hoi_dask", "report"), autoescape=True, trim_blocks=True
        )
        page = templates.get_template("page.html").render(
            title=self.title, lead=self.lead, blocks=self._blocks, version=__version__
        )
        storage.write_bytes(f"{root}/{name}", page.encode())


def spell(cell: Any) -> str:
    """A table cell: counts with separators, and other numbers to about three digits."""
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return "–"
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return f"{int(cell):,}"
    if isinstance(cell, Real):
        size = abs(number := float(cell))
        return format(number, ",.0f" if size >= 1000 else ".2g" if 0 < size < 1e-3 else ".3f")
    return str(cell)


def new_figure(
    rows: int = 1, columns: int = 1, *, height: float = 2.8, width: float = PAGE_INCHES, **grid: Any
) -> tuple[Figure, Any]:
    """A figure as wide as the page, and its (rows, columns) array of axes, each `height` high.

    Give users' labels to Matplotlib with ``parse_math=False``, or a $ in them starts a formula.
    """
    figure = Figure(figsize=(width, height * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **grid)
    for panel in axes.flat:
        panel.set_prop_cycle(color=COLORS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=9)
    return figure, axes


def as_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables have every name in full
        figure.savefig(image, format="png", dpi=140)
    return image.getvalue()


def report_stage(folder: Folder, stage: Stage, name: str) -> Stage:
    """Make the page `name` of `stage` the folder's report.html."""

    def copy(root: str) -> Outcome:
        storage.write_bytes(f"{root}/report.html", storage.read_bytes(stage.path(name)))
        return Outcome()

    return folder.stage("report", copy, outputs=["report.html"], settings={}, needs=[stage])
