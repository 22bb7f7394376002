"""The sample summaries inside an Inspect `.eval` file, which is a ZIP archive."""

import io
import re
import struct
import sys
import zipfile
import zlib
from typing import Any

from ..errors import InputError
from ..files import MAX_FILE_BYTES
from ..tables.decoding import decode
from ..tables.json_rows import json_documents
from ..tables.limits import check_bytes

_ZSTANDARD = 93
_JOURNAL = re.compile(r"_journal/summaries/(\d{1,9})\.json")
_SAMPLE = re.compile(r"samples/[^/]+\.json")
# A member's local header ends with the lengths of the two fields that precede its data.
_LOCAL_HEADER = struct.Struct("<26xHH")


def read_archive(data: bytes, name: str) -> tuple[Any, list[Any]]:
    """The log's header, or None while it is unfinished, and its samples.

    `reductions.json` is never read, because it turns a missing score into 0.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # A rewritten member is appended under the same name, and the last one counts.
            members = {member.filename: member for member in archive.infolist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise _damaged(name) from None
    if not {"header.json", "_journal/start.json"} & set(members):
        what = "an Excel workbook" if "xl/workbook.xml" in members else "a ZIP archive"
        raise InputError(f"{name} is {what}, not an Inspect log. Save the table as CSV or JSON.")
    wanted = [member for member in ("header.json", *_holding_samples(members)) if member in members]
    check_bytes(sum(members[member].file_size for member in wanted), name, expanded=True)
    header, samples = None, []
    for member in wanted:
        where = f"{member} in {name}"
        for document in json_documents(
            decode(_expand(data, members[member], name), where)[0], where
        )[0]:
            if member == "header.json":
                header = document
            else:
                samples += document if isinstance(document, list) else [document]
    return header, samples


def _holding_samples(members: dict[str, zipfile.ZipInfo]) -> list[str]:
    if "summaries.json" in members:
        return ["summaries.json"]
    journal = {int(found[1]): found[0] for found in map(_JOURNAL.fullmatch, members) if found}
    return [journal[part] for part in sorted(journal)] or list(filter(_SAMPLE.fullmatch, members))


def _expand(data: bytes, member: zipfile.ZipInfo, name: str) -> bytes:
    """Decompress no further than the declared size. zipfile has no such bound for Zstandard."""
    bound = min(member.file_size, MAX_FILE_BYTES) + 1
    try:
        start = member.header_offset + _LOCAL_HEADER.size
        start += sum(_LOCAL_HEADER.unpack_from(data, member.header_offset))
        packed = data[start : start + member.compress_size]
        if member.compress_type == _ZSTANDARD:
            content = _expand_zstandard(packed, bound, name)
        elif member.compress_type == zipfile.ZIP_DEFLATED:
            content = zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, bound)
        elif member.compress_type == zipfile.ZIP_STORED:
            content = packed
        else:
            raise InputError(
                f"{name} is compressed in a way that Inspect doesn't write. Use the original log."
            )
    except (struct.error, zlib.error, OverflowError):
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
        raise InputError(
            f"{name} is compressed with Zstandard. Run `pip install backports.zstd` to read it."
        ) from None
    try:
        with zstd.ZstdFile(io.BytesIO(packed)) as file:
            return file.read(bound)
    except (zstd.ZstdError, EOFError):
        raise _damaged(name) from None


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is a damaged or incomplete archive. Copy it again.")
