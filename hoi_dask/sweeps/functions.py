"""Knowing a user's function again in a later run, and sending it to workers."""

import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
from dask.tokenize import tokenize

from hoi_dask import __version__

INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
OURS = ("hoi_dask", "bayes_this")


def fingerprint(function: Any) -> str:
    """A token that changes with the function's code, and with the user's own helpers and constants
    that it reaches. Dask's token of an importable function stands for little but its name."""
    parts = [part for part in _reached(function, {}) if not isinstance(part, ModuleType)]
    return str(tokenize(__version__, parts))[:16]


def pack(function: Any) -> bytes:
    """A pickle that also holds the user's loose modules, which other machines can't import."""
    modules = {part for part in _reached(function, {}) if isinstance(part, ModuleType)}
    known = cloudpickle.list_registry_pickle_by_value()
    loose = [own for own in modules if not own.__package__ and own.__name__ not in known]
    for module in loose:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(function))
    finally:
        for module in loose:
            cloudpickle.unregister_pickle_by_value(module)


def _reached(value: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """The data and code that `value` stands for, and the user's modules that these come from."""
    if isinstance(value, str | bytes | int | float | None):
        yield value
    elif isinstance(value, set | frozenset):
        yield sorted(map(fingerprint, value))
    elif isinstance(value, Mapping | list | tuple):
        yield type(value).__name__, len(value)
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _reached(item, seen)
    elif id(value) in seen:
        yield "again", list(seen).index(id(value))
    else:
        seen[id(value)] = value
        home = inspect.getmodule(value if hasattr(value, "__qualname__") else type(value))
        home = value if isinstance(value, ModuleType) else home
        if home and _is_users(home):
            yield home
        parts = _parts(value, home is None or _is_users(home))
        yield from [value] if parts is None else _reached(parts, seen)


def _parts(value: Any, is_users: bool) -> Any:
    """What `value` is made of, or None if Dask's token stands for it."""
    match value:
        case ModuleType():
            return value.__name__, getattr(value, "__version__", None)
        case partial():
            return value.func, value.args, value.keywords
        case MethodType():
            return value.__func__, value.__self__
        case CodeType():
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        case FunctionType() if is_users:
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return value.__code__, value.__defaults__, value.__kwdefaults__, cells, _globals(value)
        case type() if is_users:
            own = vars(value).items()
            return value.__bases__, {n: v for n, v in own if n[:1] != "_" or inspect.isfunction(v)}
        case property():
            return [value.fget]
        case _ if hasattr(value, "__wrapped__") and (is_users or not inspect.isfunction(value)):
            return [value.__wrapped__]
        case _ if is_users and hasattr(value, "__dict__"):
            return type(value), vars(value)
    return None


def _globals(function: FunctionType) -> list[dict[str, Any]]:
    """The globals that a function names, and what it names in the user's modules among them."""
    names = sorted(set(_names(function.__code__)))
    spaces = [function.__globals__]
    for space in spaces:
        modules = (space[name] for name in names if isinstance(space.get(name), ModuleType))
        new = [vars(module) for module in modules if _is_users(module)]
        spaces += [own for own in new if not any(own is other for other in spaces)]
    return [{name: space[name] for name in names if name in space} for space in spaces]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_users(module: ModuleType) -> bool:
    package = module.__name__.partition(".")[0]
    if package in OURS or package in sys.stdlib_module_names - {"__main__"}:
        return False
    return not (getattr(module, "__file__", None) or "").startswith(INSTALLED)
