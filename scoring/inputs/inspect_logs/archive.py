"""The sample summaries inside an Inspect `.eval` file, which is a ZIP archive."""

import io
import re
import struct
import sys
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from ...errors import InputError
from ...storage.files import MAX_FILE_BYTES
from ...tables.json_rows import json_documents
from ...tables.limits import check_bytes
from ..questions import say

_ZSTANDARD = 93
_JOURNAL = re.compile(r"_journal/summaries/(\d{1,9})\.json")
_SAMPLE = re.compile(r"samples/[^/]+\.json")
_KEPT = ("id", "epoch", "input", "target", "metadata", "scores", "invalidation")
# A member's local header ends with the lengths of the two fields that precede its data.
_LOCAL_HEADER = struct.Struct("<26xHH")


def read_archive(file: IO[bytes], name: str) -> tuple[Any, list[Any]] | None:
    """The log's header and its samples, or None for an archive that is no log.

    Only the members that are needed are read, so the file may have any size. `reductions.json`
    is never among them, because it turns a missing score into 0.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            # A rewritten member is appended under the same name, and the last one counts.
            members = {member.filename: member for member in archive.infolist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise _damaged(name) from None
    # A damaged entry can swallow those after it, and the log would pass for an unfinished one.
    if any(b"PK\1\2" in m.comment + m.extra + m.orig_filename.encode() for m in members.values()):
        raise _damaged(name)
    # An unfinished log has only the second.
    header = next((m for m in ("header.json", "_journal/start.json") if m in members), None)
    if header is None:
        return None
    about = next(iter(_documents(file, [members[header]], name)), None)
    # The summaries don't say which samples were invalidated. Only the samples themselves do.
    whole = isinstance(about, dict) and about.get("invalidated")
    wanted = filter(_SAMPLE.fullmatch, members) if whole else _holding_samples(members)
    samples: list[Any] = []
    for batch in [[member] for member in wanted] if whole else [list(wanted)]:
        for found in _documents(file, [members[member] for member in batch], name):
            samples += map(_summary, found if isinstance(found, list) else [found])
    return about, samples


def _documents(file: IO[bytes], wanted: list[zipfile.ZipInfo], name: str) -> Iterator[Any]:
    check_bytes(sum(max(m.file_size, m.compress_size) for m in wanted), name, expanded=True)
    for member in wanted:
        text = _expand(file, member, name).decode(errors="replace")
        yield from json_documents(text, f"{member.filename} in {name}")[0]


def _summary(sample: Any) -> Any:
    """A sample without its transcript, which may be far larger than the rest."""
    return {k: v for k, v in sample.items() if k in _KEPT} if isinstance(sample, dict) else sample


def _holding_samples(members: dict[str, zipfile.ZipInfo]) -> list[str]:
    if "summaries.json" in members:
        return ["summaries.json"]
    journal = {int(found[1]): found[0] for found in map(_JOURNAL.fullmatch, members) if found}
    return [journal[part] for part in sorted(journal)] or list(filter(_SAMPLE.fullmatch, members))


def _expand(file: IO[bytes], member: zipfile.ZipInfo, name: str) -> bytes:
    """Decompress no further than the declared size. zipfile has no such bound for Zstandard."""
    bound = min(member.file_size, MAX_FILE_BYTES) + 1
    try:
        file.seek(member.header_offset)
        file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), io.SEEK_CUR)
        packed = file.read(member.compress_size)
        if member.compress_type == _ZSTANDARD:
            content = _expand_zstandard(packed, bound, name)
        elif member.compress_type == zipfile.ZIP_DEFLATED:
            content = zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, bound)
        elif member.compress_type == zipfile.ZIP_STORED:
            content = packed
        else:
            raise InputError(say("other_compression", file=name))
    except (struct.error, zlib.error, OverflowError, OSError):
        raise _damaged(name) from None
    if len(content) != member.file_size or zlib.crc32(content) != member.CRC:
        raise _damaged(name)
    return content


def _expand_zstandard(packed: bytes, bound: int, name: str) -> bytes:
    try:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
    except ImportError:
        raise InputError(say("no_zstandard", file=name)) from None
    try:
        with zstd.ZstdFile(io.BytesIO(packed)) as file:
            return file.read(bound)
    except (zstd.ZstdError, EOFError):
        raise _damaged(name) from None


def _damaged(name: str) -> InputError:
    return InputError(say("damaged_archive", file=name))
