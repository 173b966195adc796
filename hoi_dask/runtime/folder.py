"""Filling a result folder, stage by stage.

Stages are built in a hidden working folder, where a later run finds those that finished. Only when
the job has all of its stages do they replace what the folder held, with the manifest last.
"""

import hashlib
import json
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from bayes_this import InputError
from hoi_dask import __version__
from hoi_dask.runtime import storage
from hoi_dask.runtime.console import say
from hoi_dask.runtime.result import FORMAT_VERSION, MANIFEST, Result, open_result

WORK = ".hoi-dask"


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What building a stage found. All of it goes into the manifest, so it is small and plain."""

    counts: Mapping[str, Any] = field(default_factory=dict)
    summary: Sequence[str] = ()
    notices: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Stage(Outcome):
    """A finished stage. Its `key` stands for its settings and those of all that it `needs`."""

    name: str
    key: str
    needs: Mapping[str, str]
    settings: Mapping[str, Any]
    outputs: Sequence[str]
    files: Mapping[str, int]
    seconds: float
    root: str

    def path(self, output: str) -> str:
        """Where an output lies until the job ends."""
        return f"{self.root}/{output}"

    def is_whole(self) -> bool:
        found = _files(self.root, self.outputs)
        return all(found.get(name) == size for name, size in self.files.items())


class Folder:
    """A result folder that this job has to itself."""

    def __init__(self, root: str, inputs: Sequence[str]) -> None:
        self.root = root
        self.work = f"{root}/{WORK}"
        self._journal = f"{self.work}/publishing.json"
        self._finish_publishing()
        known = storage.exists(f"{root}/{MANIFEST}")
        records = open_result(root).manifest["stages"] if known else {}
        self._published = {name: Stage(**record, root=root) for name, record in records.items()}
        self._own = {name for stage in self._published.values() for name in stage.files}
        self._current: dict[str, Stage] = {}
        if overlap := {f"{root}/{name}" for name in self._own} & set(inputs):
            raise InputError(f"The input {min(overlap)} is a result in {root}. Choose another -o.")

    def stage(
        self,
        name: str,
        build: Callable[[str], Outcome],
        *,
        outputs: Sequence[str],
        settings: Mapping[str, Any],
        needs: Sequence[Stage] = (),
    ) -> Stage:
        """Reuse the stage if it exists for these settings, and build it otherwise.

        `build` gets an empty folder. Of what it writes there, the files and folders named in
        `outputs` become results, and the rest is scratch.
        """
        parents = {stage.name: stage.key for stage in needs}
        settings = storage.as_json(settings)
        recipe = json.dumps([__version__, name, parents, settings], sort_keys=True)
        key = hashlib.sha256(recipe.encode()).hexdigest()[:16]
        if not needs and self._published and name not in self._published:
            raise InputError(f"{self.root} holds another kind of result. Choose another -o.")

        stage = self._finished(name, key)
        if stage is None or stage.root != self.root:
            self._refuse_foreign(outputs)
        if stage is not None:
            say(f"Reusing {name}")
        else:
            # A new name for each attempt: workers may still be running the tasks of a killed one.
            root, started = f"{self.work}/stages/{name}-{uuid.uuid4().hex[:8]}", time.monotonic()
            try:
                outcome = build(root)
            except BaseException:
                with suppress(OSError):
                    storage.remove(root)
                raise
            stage = Stage(
                **storage.as_json(asdict(outcome)),
                name=name,
                key=key,
                needs=parents,
                settings=settings,
                outputs=list(outputs),
                files=_files(root, outputs),
                seconds=round(time.monotonic() - started, 2),
                root=root,
            )
            storage.write_json(f"{self.work}/stages/{name}.json", asdict(stage))
        self._current[name] = stage
        return stage

    def publish(self) -> Result:
        """Show this job's stages, beside the earlier ones that still rest on the same data."""
        stages = dict(self._current)
        for name, stage in self._published.items():  # parents come before their children
            valid = all(name in stages and stages[name].key == k for name, k in stage.needs.items())
            if name not in stages and valid and stage.is_whole():
                stages[name] = stage
        retired = [stage for name, stage in self._published.items() if stages.get(name) != stage]
        plan = {
            "retire": [{"outputs": stage.outputs, "files": stage.files} for stage in retired],
            "move": [
                [stage.root.removeprefix(self.root), output]
                for stage in stages.values()
                if stage.root != self.root
                for output in stage.outputs
            ],
            "manifest": _manifest(list(stages.values())),
        }
        storage.write_json(self._journal, plan)
        self._finish_publishing()
        return open_result(self.root)

    def _finish_publishing(self) -> None:
        """Carry out the journal. Each step can be repeated, so a killed job's is completed."""
        if not storage.exists(self._journal):
            return
        plan = storage.read_json(self._journal)
        draft = f"{self.work}/{MANIFEST}"
        storage.write_json(draft, plan["manifest"])  # before anything goes: the disk may be full
        storage.remove(f"{self.root}/{MANIFEST}")
        for stage in plan["retire"]:
            for output in stage["outputs"]:
                self._retire(output, stage["files"])
        storage.write_json(self._journal, plan | {"retire": []})
        for source, output in plan["move"]:
            self._move_in(self.root + source, output)
        storage.move(draft, f"{self.root}/{MANIFEST}")
        storage.remove(self._journal)
        storage.remove(f"{self.work}/stages")

    def _retire(self, output: str, own: Mapping[str, int]) -> None:
        found = _files(self.root, [output]).keys()
        if found and found <= own.keys() and storage.is_local(self.root):
            storage.move(f"{self.root}/{output}", f"{self.work}/stages/old-{uuid.uuid4().hex}")
            return
        for name in found & own.keys():
            storage.remove(f"{self.root}/{name}")

    def _move_in(self, source: str, output: str) -> None:
        files = _files(source, [output])
        at_once = files and not storage.exists(f"{self.root}/{output}")
        for name in [output] if at_once else files:
            storage.move(f"{source}/{name}", f"{self.root}/{name}")

    def _finished(self, name: str, key: str) -> Stage | None:
        candidates = [self._published[name]] if name in self._published else []
        if storage.exists(record := f"{self.work}/stages/{name}.json"):
            candidates.append(Stage(**storage.read_json(record)))
        for stage in candidates:
            if stage.root != self.root:  # the folder may have been moved since
                stage = replace(stage, root=f"{self.work}/stages/{stage.root.rsplit('/', 1)[1]}")
            if stage.key == key and stage.is_whole():
                return stage
        return None

    def _refuse_foreign(self, outputs: Sequence[str]) -> None:
        """A file of the user's would be overwritten, or be read as a part of our table."""
        for name in _files(self.root, outputs).keys() - self._own:
            if not name.rsplit("/", 1)[-1].startswith("."):
                raise InputError(
                    f"{self.root}/{name} was not written by hoi-dask and is in the way. "
                    "Move it, or choose another -o."
                )


def _files(root: str, outputs: Sequence[str]) -> dict[str, int]:
    return {
        url.removeprefix(f"{root}/"): size
        for output in outputs
        for url, size in storage.file_sizes(f"{root}/{output}").items()
    }


def _manifest(stages: list[Stage]) -> dict[str, Any]:
    settings = {name: value for stage in stages for name, value in stage.settings.items()}
    return {
        "format_version": FORMAT_VERSION,
        "hoi_dask_version": __version__,
        "input": settings.pop("input", None),
        "settings": settings,
        "counts": {name: value for stage in stages for name, value in stage.counts.items()},
        "seconds": {stage.name: stage.seconds for stage in stages},
        "notices": [notice for stage in stages for notice in stage.notices],
        "stages": {
            stage.name: {name: value for name, value in asdict(stage).items() if name != "root"}
            for stage in stages
        },
    }
