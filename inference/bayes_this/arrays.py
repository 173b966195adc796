"""The array type, and the checks that every entry point makes on arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayes_this.errors import InputError

Array = NDArray[Any]
Seed = int | np.random.Generator | None


def as_floats(values: ArrayLike, what: str) -> Array:
    """`values` in floating point, so that products of integer samples can't overflow."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The {what} must be real numbers in rows of one length: {error}"
        ) from None


def as_matrix(values: ArrayLike, what: str) -> Array:
    """Finite floats of shape (samples, columns). A vector is one column."""
    matrix = as_floats(values, what)
    if matrix.ndim not in (1, 2) or not matrix.size:
        raise InputError(f"The {what} have shape {matrix.shape}. Give one row for each sample.")
    matrix = matrix.reshape(len(matrix), -1)
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(
            f"The {what} hold {matrix[row, column]} in row {row}, column {column} (from 0). "
            "Drop the rows that are not finite."
        )
    return matrix


def as_regression(design: ArrayLike, targets: ArrayLike) -> tuple[Array, Array]:
    """A design (samples, terms) and its targets (samples, targets)."""
    columns, values = as_matrix(design, "design's columns"), as_matrix(targets, "targets")
    if len(columns) != len(values):
        raise InputError(
            f"The design has {len(columns)} rows and the targets have {len(values)}. "
            "Give both one row for each sample."
        )
    if len(columns) < 3:
        raise InputError(f"{len(columns)} rows are too few for a regression. Give at least 3.")
    return columns, values
