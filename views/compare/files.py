"""The files in the page's list: those that hold cases, and perhaps one of saved columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...scoring.errors import InputError
from ...scoring.inputs.sources import Source, open_sources
from ...scoring.inputs.spec import SPEC_FORMAT, Spec
from ...scoring.storage.files import read_json_object
from ...scoring.tables import Table

_SAVED_COLUMNS = re.compile(rb'"schema_version"\s*:\s*"' + SPEC_FORMAT.rpartition("v")[0].encode())
_LARGEST_SPEC = 1_000_000
# What the page adds to the name of a second file of one name.
_COPY_NUMBER = re.compile(r" \(\d+\)(?=(\.[^./]*)?$)")


@dataclass(frozen=True)
class OpenFiles:
    """`tables` are under their files' IDs. `saved` is the ID and the content of a column spec."""

    names: Sequence[str]
    sources: Sequence[Source]
    tables: Mapping[str, Sequence[Table]]
    saved: tuple[str, Spec] | None


def opened(names: Sequence[str], ids: Sequence[str], paths: Sequence[str]) -> OpenFiles:
    """They are read in the order of their names, as a folder is, whichever was dropped first."""
    data, specs = [], []
    for name, id, path in zip(names, ids, map(Path, paths), strict=True):
        if "/" not in name and _holds_columns(path):
            specs.append((id, Spec.from_json(read_json_object(path), name)))
        else:
            data.append((name, id, path))
    if len(specs) > 1:
        raise InputError("More than one of these files holds saved columns. Keep only one.")
    if not data:
        raise InputError("These are saved columns. Now add the files that they describe.")
    data.sort(key=lambda file: PurePosixPath(_COPY_NUMBER.sub("", file[0])))
    sources = open_sources([(name, path) for name, _, path in data])
    tables = {
        id: [s.table for s in sources if s.name == name or s.name.startswith(f"{name}#")]
        for name, id, _ in data
    }
    return OpenFiles([name for name, _, _ in data], sources, tables, specs[0] if specs else None)


def _holds_columns(path: Path) -> bool:
    if path.stat().st_size > _LARGEST_SPEC:
        return False
    return bool(_SAVED_COLUMNS.search(path.read_bytes()))
