"""Precompiling zipped Python for Pyodide, which halves the time that the scorer takes to start."""

import shutil
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from ..scoring.errors import InputError
from ..scoring.storage.archives import unzip, zip_bytes
from ..scoring.storage.files import json_bytes, sha256
from .packages import cached, run_program, runtime_cache, venv_program

PYTHON_VERSION = "3.14"
# Pyodide refuses bytecode that starts with any other number, a release candidate's included.
MAGIC_NUMBER = "2b0e0d0a"
PYODIDE_BUILD = "pyodide-build==0.39.2"
# With a fixed date, bytecode records its source's hash in place of the time.
REPEATABLE = {"SOURCE_DATE_EPOCH": "315532800", "PYTHONHASHSEED": "0", "PYTHONOPTIMIZE": ""}
KEPT_FOR_S = 7 * 24 * 3600


class NoCompiler(Exception):
    """This machine has no way to make Pyodide's bytecode."""


def importable_zip(label: str, sources: Mapping[str, bytes]) -> bytes:
    """A zip for sys.path: bytecode where this machine can make it, else the source."""
    hashes = {name: sha256(data) for name, data in sorted(sources.items())}
    name = f"{label}-{sha256(json_bytes([PYODIDE_BUILD, MAGIC_NUMBER, hashes]))[:16]}.zip"

    def make() -> bytes:
        compiled = _compile(sources)
        _forget_old(label)
        return compiled

    try:
        return cached(name, make, is_whole_zip)
    except NoCompiler:
        return zip_bytes(sources)


def is_whole_zip(data: bytes) -> bool:
    try:
        return bool(unzip(data))
    except (zipfile.BadZipFile, zlib.error, EOFError):
        return False


def _forget_old(label: str) -> None:
    """Every edit of the sources leaves a zip behind."""
    for path in runtime_cache().glob(f"{label}-*.zip*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > KEPT_FOR_S:
                path.unlink()


def _compile(sources: Mapping[str, bytes]) -> bytes:
    compiler = _compiler(runtime_cache())
    if compiler is None:
        raise NoCompiler
    with tempfile.TemporaryDirectory() as temporary:
        archive = Path(temporary) / "modules.zip"
        archive.write_bytes(zip_bytes(sources, zipfile.ZIP_STORED))
        command: list[str | Path] = [compiler, "py-compile", "--compression-level", "0", archive]
        run_program(command, archive.parent, REPEATABLE)
        return zip_bytes(unzip(archive.read_bytes()))


@cache
def _compiler(folder: Path) -> Path | None:
    """The `pyodide` program, installed on first use. Its absence is reported once a process."""
    environment = folder / PYODIDE_BUILD.replace("==", "-")
    python, program = venv_program(environment, "python"), venv_program(environment, "pyodide")
    finished = environment / "installed"
    reason = f"no CPython {PYTHON_VERSION} was found on PATH, or through micromamba or uv"
    with FileLock(f"{environment}.lock"):
        if finished.is_file() and _makes_our_bytecode(python, folder):
            return program
        for base in _interpreters(folder):
            if not _makes_our_bytecode(base, folder):
                continue
            print(f"Installing pyodide-build on CPython {PYTHON_VERSION}, once.", file=sys.stderr)
            try:
                run_program([base, "-m", "venv", "--clear", environment], folder)
                run_program([python, "-m", "pip", "install", "--quiet", PYODIDE_BUILD], folder)
            except InputError as error:
                reason = error.summary.rstrip(".")
                continue
            finished.touch()
            return program
    print(f"The scorer ships as source and will start more slowly: {reason}.", file=sys.stderr)
    return None


def _interpreters(folder: Path) -> Iterator[Path]:
    """Pythons to try, the cheapest first."""
    yield Path(sys.executable)
    for name in (f"python{PYTHON_VERSION}", "python3"):
        if found := shutil.which(name):
            yield Path(found)
    if micromamba := shutil.which("micromamba"):
        prefix = folder / f"cpython-{PYTHON_VERSION}"
        python = prefix / ("python.exe" if sys.platform == "win32" else "bin/python")
        create = ["create", "--yes", "--prefix", str(prefix), "--channel", "conda-forge"]
        with suppress(InputError):
            if not _makes_our_bytecode(python, folder):
                shutil.rmtree(prefix, ignore_errors=True)
                run_program([micromamba, *create, f"python={PYTHON_VERSION}"], folder)
            yield python
    if uv := shutil.which("uv"):
        ask = ["python", "-c", "import sys; print(sys._base_executable)"]
        with suppress(InputError):
            found = run_program([uv, "run", "--no-project", "-p", PYTHON_VERSION, *ask], folder)
            yield Path(found.strip())


def _makes_our_bytecode(python: Path, folder: Path) -> bool:
    ask = "import importlib.util; print(importlib.util.MAGIC_NUMBER.hex())"
    try:
        return run_program([python, "-I", "-c", ask], folder).strip() == MAGIC_NUMBER
    except InputError:
        return False
