"""Saving a command's output in a user's folder. Only what this program wrote is ever replaced.

A hidden receipt in the folder holds the hash of each file written, so an edited one is the user's.
A task folder or a site keeps a record of its own instead, and names its `earlier` files itself.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from ..errors import InputError
from .files import (
    Json,
    file_sha256,
    format_of,
    json_bytes,
    read_json_object,
    staging,
    write_chunks,
    write_files,
)

RECEIPT_FILE = ".observerbench-written.json"
RECEIPT_FORMAT = "observerbench.written.v1"


def read_receipt(folder: Path, part: str = "files") -> dict[str, str]:
    """The SHA-256 with which each file was written. Empty where there is no sound receipt.

    The part `replaced` has those of the files that an unfinished run was replacing.
    """
    with suppress(InputError, KeyError, TypeError, ValueError):
        if (stored := read_json_object(folder / RECEIPT_FILE))["schema_version"] == RECEIPT_FORMAT:
            return dict(stored[part])
    return {}


def unchanged(folder: Path, hashes: Mapping[str, str | None]) -> set[str]:
    """The names of the files that still have the SHA-256 that was recorded for them."""
    return {name for name, old in hashes.items() if old and file_sha256(folder / name) == old}


def check_outputs(
    folder: Path, names: Iterable[str], earlier: Collection[str] = (), inputs: Iterable[Path] = ()
) -> None:
    """Refuse to write `names` over the user's files. Call it before any long work, too."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder. Choose another place.")
    read, names = {path.resolve() for path in inputs}, list(names)
    earlier = _ours(folder, names, earlier)
    problems = [
        f"{folder / name} is one of the inputs."
        if (folder / name).resolve() in read
        else f"{folder / name} is not ObserverBench's output, or was changed since."
        for name in names
        if os.path.lexists(folder / name)
        and (name not in earlier or (read and (folder / name).resolve() in read))
    ]
    if problems:
        raise InputError(
            "Nothing was written, because files of yours are in the way. "
            "Move them, or choose another place.",
            problems,
        )


def save_outputs(
    folder: Path,
    files: Mapping[str, bytes | Iterable[bytes]],
    earlier: Collection[str] = (),
    inputs: Collection[Path] = (),
    *,
    receipt: bool = True,
) -> None:
    """Write `files` into the folder, all or none, in place of an earlier run's.

    A file may come as chunks, which are never held together. `earlier` names what that run wrote;
    any of it that is not written again is removed. Every other file is left alone, and so are the
    command's `inputs`. A site or a task folder keeps a record of its own, and needs no `receipt`.
    """
    check_outputs(folder, ())
    with ExitStack() as locks:
        with staging(folder) as staged:
            hashes = {
                name: write_chunks(staged / name, [data] if isinstance(data, bytes) else data)
                for name, data in files.items()
            }
            _take_turn(folder, locks)
            in_place = unchanged(folder, hashes)
            for name in in_place:
                _remove(staged, name)
            check_outputs(folder, [name for name in files if name not in in_place], earlier, inputs)
            ours = _ours(folder, [*in_place, *earlier], earlier)
            stale = _removable(folder, ours - files.keys(), inputs)
            if receipt:
                # A file that was in place already stays its writer's.
                written = {name: hashes[name] for name in files.keys() - (in_place - ours)}
                record = _receipt(folder, written, stale)
                (staged / RECEIPT_FILE).write_bytes(json_bytes(record))
        if receipt and record["replaced"]:
            # The run is whole, so an old file that comes back was put there by the user.
            write_files(folder, {RECEIPT_FILE: json_bytes(record | {"replaced": {}})})
    for name in stale:
        _remove(folder.resolve(), name)


def _receipt(folder: Path, written: Mapping[str, str], removed: Collection[str]) -> Json:
    if format_of(folder / RECEIPT_FILE) != RECEIPT_FORMAT:
        check_outputs(folder, [RECEIPT_FILE])
    hashes = {name: old for name, old in read_receipt(folder).items() if name not in removed}
    listed = dict(sorted({**hashes, **written}.items()))
    # The receipt moves in first. If the run is killed before the rest do, the old files are ours.
    replaced = read_receipt(folder, "replaced") | {n: file_sha256(folder / n) for n in written}
    replaced = {name: old for name in listed if (old := replaced.get(name))}
    return {"schema_version": RECEIPT_FORMAT, "files": listed, "replaced": replaced}


def _take_turn(folder: Path, locks: ExitStack) -> None:
    """Wait for any other run that is saving here, or one would lose the other's receipt."""
    with suppress(ImportError, OSError):
        import fcntl

        target, held = folder.resolve(), None
        # Until the folder exists, the lock is on the one that it will be made in.
        while (home := next(path for path in (target, *target.parents) if path.exists())) != held:
            locks.callback(os.close, descriptor := os.open(held := home, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)


def _removable(folder: Path, names: Iterable[str], inputs: Collection[Path]) -> set[str]:
    """The names come from a file in the folder, and may point anywhere."""
    root, read = folder.resolve(), {path.resolve() for path in inputs}
    return {
        name
        for name in names
        if (path := root / name) == path.resolve() and root in path.parents and path not in read
    }


def _remove(root: Path, name: str) -> None:
    """Remove a file, and the folders that this leaves empty."""
    path = root / name
    with suppress(OSError):
        path.unlink()
        while (path := path.parent) != root:
            path.rmdir()


def _ours(folder: Path, names: Iterable[str], earlier: Collection[str]) -> set[str]:
    """Those of `names` that this program wrote. The receipt has the last word on what it lists."""
    names, hashes = set(names), read_receipt(folder)
    listed = {name: hashes[name] for name in names & hashes.keys()}
    replaced = read_receipt(folder, "replaced")
    left_over = unchanged(folder, {name: replaced.get(name) for name in listed})
    return unchanged(folder, listed) | left_over | (names.intersection(earlier) - listed.keys())
