"""How every compiled loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` to run without the GIL, and cache it where a folder is writable."""
    try:
        return cast(Function, njit(function, nogil=True, cache=True, error_model="numpy"))
    except RuntimeError:
        return cast(Function, njit(function, nogil=True, error_model="numpy"))
