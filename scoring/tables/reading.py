"""Tell a table's format from its content, whatever its file is called."""

from .decoding import decode
from .delimited import read_delimited
from .json_rows import json_documents, looks_like_json, table_from_json
from .table import Table


def read_table(data: bytes, name: str) -> Table:
    """Read CSV with any separator, JSON or JSON Lines. `name` is what messages call the file."""
    text = decode(data, name)
    if looks_like_json(text):
        return table_from_json(*json_documents(text, name), name)
    return read_delimited(text, name)
