"""In the browser, a library is downloaded by the first import of it."""

import importlib
import io
import site
import sys
import zipfile
from collections.abc import Callable, Iterable
from typing import Any

from ..scoring.errors import InputError


class LibraryInstaller:
    """An import hook. It unpacks a library, and leaves the usual finders to find it there."""

    def __init__(self, names: Iterable[str], download: Callable[[str], Any]) -> None:
        self._missing = set(names)
        self._download = download

    def find_spec(self, name: str, *_: object) -> None:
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
