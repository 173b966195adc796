"""The frame around every job: one folder, held exclusively, and one checked cluster."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bayes_this import InputError
from hoi_dask.options import Running
from hoi_dask.runtime import storage
from hoi_dask.runtime.cluster import connect
from hoi_dask.runtime.folder import WORK, Folder
from hoi_dask.runtime.lock import exclusive
from hoi_dask.runtime.preflight import check_cluster


@contextmanager
def job(output: storage.Location, running: Running, inputs: Sequence[str] = ()) -> Iterator[Folder]:
    """Yield the folder to build stages in. The job ends by calling its `publish`."""
    root = storage.absolute(output)
    filesystem, path = storage.locate(root)
    if filesystem.isfile(path):
        raise InputError(f"{output} is a file, and -o takes a folder.")
    with exclusive(f"{root}/{WORK}/lock", root):
        folder = Folder(root, inputs)
        with connect(running) as client:
            # A new file, since a worker's own disk may hold an older folder of the same name.
            marker = f"{folder.work}/seen-by-workers-{uuid.uuid4().hex[:8]}"
            storage.write_bytes(marker, b"")
            try:
                check_cluster(client, [*inputs[:1], *inputs[1:][-1:], marker])
            finally:
                storage.remove(marker)
            yield folder
