"""From a text file's bytes to its text."""

import io
import re

from ..errors import InputError
from ..notices import Notice, notice
from ..storage.files import MAX_FILE_BYTES
from .limits import check_bytes

# What spreadsheets and scripts write. Short samples are misread when every encoding is allowed.
# ASCII must be listed: without it, the library can prefer Windows-1252 to sound UTF-8.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
# At the default of 0.2, a short text that mixes scripts loses even with a byte-order mark.
# From 0.5, Shift-JIS can pass for UTF-16.
_MOST_MESS = 0.4
_FENCE = re.compile(r"\s*```\w*")
_NOT_A_TABLE = {
    b"ARROW1": "an Arrow file",
    b"\x93NUMPY": "a NumPy array",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\xfd7zXZ": "compressed with xz",
}


def decode(data: bytes, name: str) -> tuple[str, list[Notice]]:
    """The text of a user's file, and a note when its encoding is one that can't be proved."""
    from charset_normalizer import from_bytes

    match = from_bytes(
        data, threshold=_MOST_MESS, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(
            f"{name} is damaged, or its encoding is not UTF-8, UTF-16 or Windows-1252. "
            "Save it again as UTF-8."
        )
    guessed = match.encoding == "cp1252"
    return str(match), [notice("tables.windows_encoding", file=name)] if guessed else []


def unpacked(data: bytes, name: str) -> bytes:
    """The file's bytes, out of gzip if need be, once they are known to be within the limit."""
    check_bytes(len(data), name)
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data, name)
    for magic, what in _NOT_A_TABLE.items():
        if data.startswith(magic):
            raise InputError(f"{name} is {what}. Save the table as CSV, JSON, Excel or Parquet.")
    return data


def table_text(text: str, name: str) -> str:
    """The text without a Markdown code fence. The fence's line stays, to keep row numbers."""
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{name} is not plain text: line {line} holds a NUL byte. "
            "Save the table again as CSV or JSON."
        )
    opening = _FENCE.match(text)
    if opening and text.rstrip().endswith("```"):
        return text[opening.end() :].rstrip()[:-3]
    return text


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
