"""Reading and writing files: limits checked first, and outputs that appear whole or not at all."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import InputError, quote

Json = dict[str, Any]

MAX_FILE_BYTES = 200_000_000


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def cache_folder() -> Path:
    """Where downloads are kept: OBSERVERBENCH_CACHE, or the user's cache folder."""
    if chosen := os.environ.get("OBSERVERBENCH_CACHE"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or Path.home() / ".cache") / "observerbench"


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file's content, refused before it is read when it is over the limit."""
    try:
        size = path.stat().st_size
        if size <= limit:
            with path.open("rb") as file:
                # A pipe reports no size, so its read is bounded instead.
                data = file.read() if size else file.read(limit + 1)
            size = len(data)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    if size > limit:
        raise InputError(f"{path.name} has {size:,} bytes, over the limit of {limit:,}.")
    return data


def parse_json_object(data: bytes, name: str) -> Json:
    try:
        value = json.loads(data)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}."
        ) from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is not JSON text. Save it as UTF-8.") from None
    if not isinstance(value, dict):
        raise InputError(f"{name} must hold one JSON object, not {quote(value)}.")
    return value


def read_json_object(path: Path) -> Json:
    return parse_json_object(read_bytes(path), str(path))


def json_bytes(value: object) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()


def check_format(found: object, expected: str, name: str) -> None:
    """Refuse any format but `expected`, and say so when it is a later version of it."""
    if found == expected:
        return
    stem, _, known = expected.rpartition(".v")
    version = re.fullmatch(re.escape(stem) + r"\.v(\d{1,9})", str(found))
    if version and int(version[1]) > int(known):
        raise InputError(
            f"{name} is in format {found}, which is newer than this release reads ({expected}). "
            "Upgrade ObserverBench."
        )
    raise InputError(f"{name} has schema_version {quote(found)}; it must be {expected!r}.")


@contextmanager
def staged_folder(destination: Path) -> Iterator[Path]:
    """An empty folder that takes the destination's place only when the block succeeds.

    The caller checks first that what is at the destination may be replaced.
    """
    destination = destination.resolve()
    token = os.urandom(4).hex()
    staging = destination.with_name(f".{destination.name}.{token}.new")
    previous = staging.with_suffix(".old")
    try:
        staging.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"{destination} can't be written: {error.strerror}.") from None
    try:
        yield staging
        if destination.exists():
            destination.rename(previous)
        try:
            staging.rename(destination)
        except OSError:
            if previous.exists():
                previous.rename(destination)
            raise
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write the files beside whatever the folder holds; none appears until all are on disk."""
    pending: dict[Path, Path] = {}
    try:
        for name, data in files.items():
            path = folder / name
            if path.is_dir():
                raise InputError(f"{path} is a folder, so it can't be written as a file.")
            path.parent.mkdir(parents=True, exist_ok=True)
            pending[path] = path.with_name(f".{path.name}.{os.getpid()}.new")
            pending[path].write_bytes(data)
        for path, temporary in pending.items():
            temporary.replace(path)
    except OSError as error:
        raise InputError(f"{folder} can't be written: {error.strerror}.") from None
    finally:
        for temporary in pending.values():
            temporary.unlink(missing_ok=True)
