"""A submission's two files, and the folders and zips that carry them. They are only ever read."""

import io
import os
import re
import stat
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from ...errors import InputError, quote
from ...storage.archives import zip_bytes
from ...storage.files import read_bytes
from ...storage.outputs import RECEIPT_FILE
from ..cards import MAX_CARD_BYTES
from ..entries import CARD_FILE
from ..task import PREDICTIONS_FILE, Task

LIMITS = {PREDICTIONS_FILE: 5 * 1024 * 1024, CARD_FILE: MAX_CARD_BYTES}
PENDING = "submissions/pending"
MAX_FILES = 100
# What file managers leave behind, and `run --observer`.
CLUTTER = {".DS_Store", "Thumbs.db", "__MACOSX", RECEIPT_FILE}

# A file's path, and how to read it within a limit. None stands for a link or a device.
Listing = Mapping[PurePosixPath, Callable[[int], bytes] | None]


@dataclass(frozen=True)
class Bundle:
    """`place` ends in kind/task/submission when the folder is laid out for a pull request."""

    files: Mapping[str, bytes]
    place: PurePosixPath | None = None
    problems: tuple[str, ...] = ()
    unreadable: frozenset[str] = frozenset()


def slug(text: str) -> str:
    """A user's text as a folder name that is the same on every system."""
    return re.sub(r"[^a-z0-9_+.]+", "-", text.lower())[:60].strip("-_+.") or "observer"


def bundle_folder(task: Task, observer: str) -> str:
    return f"{PENDING}/{task.kind}/{task.id}/{slug(observer)}"


def bundle_zip(task: Task, observer: str, bundle: Bundle) -> bytes:
    """To be unzipped at the root of a clone."""
    folder = bundle_folder(task, observer)
    return zip_bytes({f"{folder}/{name}": data for name, data in bundle.files.items()})


def read_pair(predictions: Path, card: Path | None) -> Bundle:
    """Two files that a user names, whatever they are called."""
    paths = {PREDICTIONS_FILE: predictions, CARD_FILE: card}
    return _bundle({name: partial(read_bytes, path) for name, path in paths.items() if path}, None)


def is_bundle(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip"


def read_bundles(path: Path) -> list[Bundle]:
    """Every bundle in a folder or a zip: one for each folder that holds files."""
    listing = _list_folder(path) if path.is_dir() else _list_zip(path)
    folders: dict[PurePosixPath, dict[str, Callable[[int], bytes] | None]] = {}
    for file, read in sorted(listing.items()):
        if CLUTTER.isdisjoint(file.parts):
            folders.setdefault(file.parent, {})[file.name] = read
    if not folders:
        raise InputError(f"{path} holds no submission. It needs {' and '.join(LIMITS)}.")
    return [_bundle(files, place) for place, files in folders.items()]


def _bundle(
    readers: Mapping[str, Callable[[int], bytes] | None], place: PurePosixPath | None
) -> Bundle:
    files, problems = {}, []
    for name, read in readers.items():
        if read is None:
            problems.append(f"{quote(name)} is a link or a device. Put the file itself there.")
        elif name not in LIMITS:
            problems.append(f"{quote(name)} is not part of a submission. Remove it.")
        else:
            try:
                files[name] = read(LIMITS[name])
            except InputError as error:
                problems.append(str(error))
    return Bundle(files, place, tuple(problems), frozenset(readers.keys() - files.keys()))


def _list_folder(folder: Path) -> Listing:
    if folder.is_symlink():
        raise InputError(f"{folder} is a link. Give the folder itself.")
    listing: dict[PurePosixPath, Callable[[int], bytes] | None] = {}
    for parent, inner, names in os.walk(os.path.abspath(folder)):
        for name in (*inner, *names):
            path = Path(parent, name)
            if not stat.S_ISDIR(mode := path.lstat().st_mode):
                read = partial(read_bytes, path) if stat.S_ISREG(mode) else None
                listing[PurePosixPath(path.as_posix())] = read
        _check_count(len(listing), folder)
    return listing


def _list_zip(path: Path) -> Listing:
    data = read_bytes(path, 2 * LIMITS[PREDICTIONS_FILE])
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(f"{path} is not a zip that can be opened. Make it again.") from None
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    _check_count(len(members), path)
    listing = {
        PurePosixPath(member.filename.replace("\\", "/")): (
            None if stat.S_ISLNK(member.external_attr >> 16) else partial(_expand, archive, member)
        )
        for member in members
    }
    if len(listing) < len(members) or any(".." in name.parts for name in listing):
        raise InputError(f"{path} repeats a file's name, or has .. in one. Make it again.")
    return listing


def _expand(archive: zipfile.ZipFile, member: zipfile.ZipInfo, limit: int) -> bytes:
    name = PurePosixPath(member.filename).name
    if member.file_size > limit:
        raise InputError(f"{name} has {member.file_size:,} bytes, over the limit of {limit:,}.")
    # Only these two can be expanded a bounded piece at a time.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name} is compressed in an unusual way. Make a plain zip.")
    try:
        with archive.open(member) as file:
            return file.read(limit + 1)
    except Exception:  # zipfile has no one error for a damaged or encrypted member
        raise InputError(f"{name} is damaged or encrypted. Make the zip again.") from None


def _check_count(files: int, path: Path) -> None:
    if files > MAX_FILES:
        raise InputError(f"{path} holds over {MAX_FILES} files. Give the submission's own folder.")
