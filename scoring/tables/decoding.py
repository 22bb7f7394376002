"""From a file's bytes to its text."""

import codecs
import io
import re

from ..errors import InputError
from ..files import MAX_FILE_BYTES
from .limits import check_bytes

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_FENCE = re.compile(r"\s*```\w*")
_NOT_TEXT = {
    b"PK\x03\x04": "a ZIP archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"ARROW1": "an Arrow file",
    b"\x93NUMPY": "a NumPy array",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\xfd7zXZ": "compressed with xz",
}


def decode(data: bytes, name: str) -> str:
    check_bytes(len(data), name)
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data, name)
    for magic, what in _NOT_TEXT.items():
        if data.startswith(magic):
            raise InputError(f"{name} is {what}. Save the table as CSV or JSON.")
    encoding = _declared_encoding(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise InputError(
                f"{name} starts as {error.encoding.upper()} text but is damaged at byte "
                f"{error.start:,}. Save it again as UTF-8."
            ) from None
        # What Excel on Windows writes when asked for plain "CSV".
        text = data.decode("cp1252", errors="replace")
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{name} is not plain text: line {line} holds a NUL byte. "
            "Save the table again as CSV or JSON."
        )
    return _unfenced(text)


def _unfenced(text: str) -> str:
    """Text copied with its Markdown code fence. The fence's line stays, to keep row numbers."""
    opening = _FENCE.match(text)
    if opening and text.rstrip().endswith("```"):
        return text[opening.end() :].rstrip()[:-3]
    return text


def _declared_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:200:2], data[1:200:2]
    if odd.count(0) > len(odd) / 2 and 0 not in even:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and 0 not in odd:
        return "utf-16-be"
    return None


def _gunzip(data: bytes, name: str) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.open(io.BytesIO(data)) as file:
            expanded = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{name} is a damaged gzip file. Copy or compress it again.") from None
    check_bytes(len(expanded), name, expanded=True)
    return expanded
