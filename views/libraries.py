"""In the browser, a library is downloaded by the first import of it."""

import importlib
import io
import site
import sys
import zipfile
from collections.abc import Callable, Iterable
from typing import Any

from ..scoring.errors import InputError

# The library of our own modules that only the Compare page needs.
MONITORS = "monitors"


def is_about_monitors(module: str) -> bool:
    package, *parts = module.split(".")
    named = any(part.startswith(("inputs", "compare", "plan")) for part in parts)
    return package == "observerbench" and named


class LibraryInstaller:
    """An import hook. It unpacks a library, and leaves the usual finders to find it there."""

    def __init__(self, names: Iterable[str], download: Callable[[str], Any]) -> None:
        self._missing = set(names)
        self._download = download

    def find_spec(self, name: str, path: Any, *_: object) -> None:
        if is_about_monitors(name):
            # Its package came in the first archive, and now has a second folder to search.
            folder = "/".join([site.getsitepackages()[0], *name.split(".")[:-1]])
            if folder not in path:
                path.append(folder)
            name = MONITORS
        if name not in self._missing:
            return
        try:
            with zipfile.ZipFile(io.BytesIO(self._download(name).to_bytes())) as archive:
                archive.extractall(site.getsitepackages()[0])
        except Exception:  # the browser's own errors have no class here
            raise InputError(
                f"This needs {name}, which could not be downloaded. "
                "Check your connection, then try again."
            ) from None
        self._missing.remove(name)
        importlib.invalidate_caches()


def load(modules: Iterable[str]) -> None:
    """Import ahead of need, while the page is idle."""
    for module in modules:
        importlib.import_module(module)


def install_on_import(names: Iterable[str], download: Callable[[str], Any]) -> None:
    sys.meta_path.insert(0, LibraryInstaller(names, download))
