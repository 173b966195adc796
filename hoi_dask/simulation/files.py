"""Saving generated files without destroying anything."""

from collections.abc import Mapping

from bayes_this import InputError
from hoi_dask.runtime import storage


def save_files(contents: Mapping[str, bytes], *, overwrite: bool) -> None:
    """Write each URL's content. A file that already holds it is left as it is."""
    present = {
        url: storage.read_bytes(url) == contents[url] for url in contents if storage.exists(url)
    }
    for url, same in present.items():
        if not same and not overwrite:
            raise InputError(f"{url} holds other data. Choose another -o, or give --overwrite.")
    for url, content in contents.items():
        if not present.get(url):
            storage.write_bytes(url, content)
