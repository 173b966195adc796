"""The fitted equations in a result folder. They are JSON, so opening one runs nobody's code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from bayes_this import InputError, Model
from hoi_dask.runtime import storage

MODEL, MODELS = "model.json", "models.json"


def write_models(root: str, models: Mapping[int | str, Model], part: str | None) -> None:
    """`models` are by each part's label. `part` is what those are, or None for the whole series."""
    if part:
        stored: Any = [{part: label, "model": own.to_dict()} for label, own in models.items()]
    else:
        stored = models[0].to_dict()
    storage.write_bytes(f"{root}/{MODELS if part else MODEL}", json.dumps(stored).encode())


def read_model(root: str, manifest: Mapping[str, Any]) -> Model:
    if part := _part(root, manifest):
        raise InputError(f"{root} has a model for each {part}. Take one from its `models`.")
    with _stored(f"{root}/{MODEL}") as stored:
        return Model.from_dict(stored)


def read_models(root: str, manifest: Mapping[str, Any]) -> dict[int | str, Model]:
    if not (part := _part(root, manifest)):
        return {0: read_model(root, manifest)}
    with _stored(f"{root}/{MODELS}") as stored:
        return {own[part]: Model.from_dict(own["model"]) for own in stored}


def _part(root: str, manifest: Mapping[str, Any]) -> str | None:
    """What the folder has a model for each of. Raises if it has no model at all."""
    if (stage := manifest["stages"].get("hypergraph")) is None:
        raise InputError(f"{root} is no result of infer, so it holds no equations.")
    settings = stage["settings"]
    if settings["method"] != "fdr":
        raise InputError(
            f"The method {settings['method']} gives no model. Run infer with the default method."
        )
    if not {MODEL, MODELS} & {*stage["outputs"]}:
        raise InputError(
            f"{root} was written by hoi-dask {manifest['hoi_dask_version']}, which kept no model. "
            "Run infer again."
        )
    return "recording" if settings["each"] else "stretch" if settings["every"] else None


@contextmanager
def _stored(url: str) -> Iterator[Any]:
    """The file's content. Whatever is wrong with it, also inside the block, is one clear error."""
    try:
        yield storage.read_json(url)
    except FileNotFoundError:
        raise InputError(f"{url} is missing. Run infer again.") from None
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError(f"{url} is damaged. Delete it, and run infer again.") from None
