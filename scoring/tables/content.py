"""A file's bytes and text, whole or in pieces, and what a format must do with them."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from ..errors import InputError
from ..notices import Notice, notice
from ..storage.files import MAX_FILE_BYTES
from .limits import check_bytes
from .table import Table

GZIP = b"\x1f\x8b"
# About how much of a file is parsed at a time.
PIECE_BYTES = 4_000_000
# Tried in this order, after the one that a byte-order mark names.
_ENCODINGS = ["utf-8", "windows-1252"]
_NOT_A_TABLE = {
    b"ARROW1": "an Arrow file",
    b"\x93NUMPY": "a NumPy array",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\xfd7zXZ": "compressed with xz",
}


@dataclass
class Content:
    """A file, or some whole lines of one. `name` is what messages call it."""

    data: bytes
    name: str
    lines_above: int = 0
    # Known once the text has been asked for.
    encoding: str = ""

    @property
    def notices(self) -> tuple[Notice, ...]:
        if self.encoding == "windows-1252":
            return (notice("tables.windows_encoding", file=self.name),)
        return ()

    @cached_property
    def text(self) -> str:
        from bs4.dammit import UnicodeDammit

        if not self.data.removeprefix(codecs.BOM_UTF8):
            return ""
        decoded = UnicodeDammit(self.data, user_encodings=_ENCODINGS)
        self.encoding = decoded.original_encoding or "utf-8"
        if decoded.contains_replacement_characters or not self.encoding.startswith(
            ("utf-", *_ENCODINGS)
        ):
            raise InputError(
                f"{self.name} is damaged, or its encoding is not UTF-8, UTF-16 or Windows-1252. "
                "Save it again as UTF-8."
            )
        text = (decoded.unicode_markup or "").lstrip("\ufeff")
        if "\0" in text:
            line = self.lines_above + text.count("\n", 0, text.index("\0")) + 1
            raise InputError(
                f"{self.name} is not plain text: line {line} holds a NUL byte. "
                "Save the table again as CSV or JSON, in UTF-8."
            )
        return text


@dataclass(frozen=True)
class Format:
    """A kind of file. It is told by its content; `suffixes` only choose among a folder's files.

    `read` gives a table, or one for each sheet. A format with `batches` can be read from an open
    file a few rows at a time, and `recognises` is then shown only the file's start.
    """

    suffixes: tuple[str, ...]
    recognises: Callable[[Content], bool]
    read: Callable[[Content], Sequence[Table]]
    batches: Callable[[IO[bytes], str], Iterator[Table]] | None = None


def unpacked(data: bytes, name: str) -> Content:
    """The file's bytes, out of gzip if need be, once they are known to be within the limit."""
    check_bytes(len(data), name)
    if data.startswith(GZIP):
        with gzip_damage_reported(name), gzip.open(io.BytesIO(data)) as file:
            data = file.read(MAX_FILE_BYTES + 1)
        check_bytes(len(data), name, expanded=True)
    for magic, what in _NOT_A_TABLE.items():
        if data.startswith(magic):
            raise InputError(f"{name} is {what}. Save the table as CSV, JSON, Excel or Parquet.")
    return Content(data, name)


@contextmanager
def gzip_damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is a damaged gzip file. Copy or compress it again.") from None


def pieces(file: IO[bytes], name: str) -> Iterator[Content]:
    """A text file in pieces of whole lines. A short last piece joins the one before it."""
    lines, data = 0, _lines(file, name)
    while data:
        following = _lines(file, name)
        if len(following) < PIECE_BYTES:
            data, following = data + following, b""
        yield Content(data, name, lines)
        lines, data = lines + data.count(b"\n"), following


def _lines(file: IO[bytes], name: str) -> bytes:
    data = file.read(PIECE_BYTES) + file.readline(MAX_FILE_BYTES)
    check_bytes(len(data), f"A line of {name}")
    return data
