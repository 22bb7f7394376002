"""Saving a command's output in a user's folder. Only what this program wrote is ever replaced.

A command names the files that an earlier run wrote, with `unchanged` or `marked`, and hands them
to `save_outputs` with the new ones.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from .errors import InputError
from .files import sha256, write_files

MARK_WITHIN_BYTES = 100_000


def unchanged(folder: Path, hashes: Mapping[str, str | None]) -> set[str]:
    """The names of the files that still have the SHA-256 that was recorded for them."""
    return {
        name
        for name, digest in hashes.items()
        if (data := content(folder / name)) is not None and sha256(data) == digest
    }


def marked(folder: Path, marks: Mapping[str, bytes]) -> set[str]:
    """The names of the files that hold their mark, such as a format's name, near their start."""
    return {
        name
        for name, mark in marks.items()
        if mark in (content(folder / name, MARK_WITHIN_BYTES) or b"")
    }


def content(path: Path, size: int = -1) -> bytes | None:
    """None for anything but a readable plain file: this program writes no links."""
    with suppress(OSError, ValueError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return file.read(size)
    return None


def check_outputs(
    folder: Path, names: Iterable[str], earlier: Collection[str] = (), inputs: Iterable[Path] = ()
) -> None:
    """Refuse to write `names` over the user's files. Call it before any long work, too."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder. Choose another place.")
    read = {path.resolve() for path in inputs}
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
    files: Mapping[str, bytes],
    earlier: Collection[str] = (),
    inputs: Collection[Path] = (),
) -> None:
    """Write `files` into the folder, all or none, in place of an earlier run's.

    `earlier` names what that run wrote; any of it that is not written again is removed. Every
    other file is left alone, and so are the command's `inputs`.
    """
    changed = {
        name: data for name, data in files.items() if content(folder / name, len(data) + 1) != data
    }
    check_outputs(folder, changed, earlier, inputs)
    write_files(folder, changed)
    root, read = folder.resolve(), {path.resolve() for path in inputs}
    for name in earlier:
        # The names come from a file in the folder, which may point anywhere.
        path = root / name
        if (
            name not in files
            and path == path.resolve()
            and root in path.parents
            and path not in read
        ):
            with suppress(OSError):
                path.unlink()
                while (path := path.parent) != root:
                    path.rmdir()
