"""Reading and writing files: limits checked first, and outputs that appear whole or not at all."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import CONTROLS, InputError, quote

Json = dict[str, Any]

MAX_FILE_BYTES = 200_000_000
SCRATCH = re.compile(r"\.observerbench-(?P<machine>\w{8})-(?P<process>\d{1,9})-\w{8}\.tmp")
ABANDONED_AFTER_S = 24 * 3600


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_sha256(path: Path) -> str | None:
    """None for anything but a readable plain file: this program writes no links."""
    with suppress(OSError, ValueError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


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


def format_of(path: Path) -> object:
    """The `schema_version` of a plain JSON file. None for any other file, or a link."""
    with suppress(InputError):
        if path.is_file() and not path.is_symlink():
            return read_json_object(path).get("schema_version")
    return None


def json_bytes(value: object) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()


def json_export(value: object) -> bytes:
    """As `json_bytes`, with the control characters that JSON allows escaped too."""
    return CONTROLS.sub(
        lambda found: f"\\u{ord(found[0]):04x}", json_bytes(value).decode()
    ).encode()


def check_format(found: object, versions: str | Sequence[str], name: str) -> None:
    """Refuse any format but these, of which the latest comes last. Say so if it is later still."""
    *earlier, expected = [versions] if isinstance(versions, str) else versions
    if found in (*earlier, expected):
        return
    stem, _, known = expected.rpartition(".v")
    version = re.fullmatch(re.escape(stem) + r"\.v(\d{1,9})", str(found))
    if version and int(version[1]) > int(known):
        raise InputError(
            f"{name} is in format {found}, which is newer than this release reads ({expected}). "
            "Upgrade ObserverBench."
        )
    raise InputError(f"{name} has schema_version {quote(found)}; it must be {expected!r}.")


def read_versioned(path: Path, versions: str | Sequence[str]) -> Json:
    """A JSON object whose `schema_version` is one of these."""
    stored = read_json_object(path)
    check_format(stored.get("schema_version"), versions, str(path))
    return stored


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write the files beside whatever the folder holds; none appears until all are on disk.

    This replaces files of the same names. For a folder of the user's, see `outputs.save_outputs`.
    """
    with staging(folder) as staged:
        for name, data in files.items():
            write_chunks(staged / name, [data])


def write_chunks(path: Path, chunks: Iterable[bytes]) -> str:
    """Write a file a chunk at a time, and return its SHA-256."""
    digest = hashlib.sha256()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for chunk in chunks:
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """An empty folder whose files move into `folder` when the block ends without an error."""
    try:
        target = folder.resolve()
        home = next(path for path in (target, *target.parents) if path.exists())
        with scratch_folder(home) as scratch:
            staged = scratch / target.relative_to(home)
            staged.mkdir(parents=True, exist_ok=True)
            yield staged
            moves = list(_moves(scratch, home))
            try:
                _move_all(moves)
            except (KeyboardInterrupt, SystemExit):
                _move_all(moves)
                raise
    except OSError as error:
        raise InputError(f"{folder} can't be written: {error.strerror}.") from None


def _moves(staged: Path, home: Path) -> Iterator[tuple[Path, Path]]:
    """A new folder moves whole. One that exists stays, since a shell may be standing in it."""
    for source in sorted(staged.iterdir()):
        target = home / source.name
        if source.is_dir() and target.is_dir():
            yield from _moves(source, target)
        elif target.exists() and source.is_dir() != target.is_dir():
            found, wanted = ("folder", "file") if target.is_dir() else ("file", "folder")
            raise InputError(f"{target} is a {found}, so it can't be written as a {wanted}.")
        else:
            yield source, target


def _move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    for source, target in moves:
        if source.is_dir() and target.is_dir():  # another process has just made it
            _move_all(list(_moves(source, target)))
        elif source.exists():
            source.replace(target)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder for work in progress. Any that a killed command left nearby goes."""
    import platform

    machine = sha256(platform.node().encode())[:8]
    for path in (*parent.glob(".observerbench-*"), *parent.parent.glob(".observerbench-*")):
        if (owner := SCRATCH.fullmatch(path.name)) and _is_abandoned(path, owner, machine):
            shutil.rmtree(path, ignore_errors=True)
    scratch = parent / f".observerbench-{machine}-{os.getpid()}-{os.urandom(4).hex()}.tmp"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _is_abandoned(path: Path, owner: re.Match[str], machine: str) -> bool:
    try:
        if owner["machine"] == machine and os.name == "posix":
            os.kill(int(owner["process"]), 0)  # signal 0 only asks whether it exists
        return time.time() - path.stat().st_mtime > ABANDONED_AFTER_S
    except OSError as error:
        return isinstance(error, ProcessLookupError)
