"""From the files that someone brings, tables or logs, to tables."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from ..errors import InputError
from ..files import check_format
from ..tables import Table
from ..tables.decoding import decode, table_text, unpacked
from ..tables.delimited import read_delimited
from ..tables.json_rows import json_documents, looks_like_json, table_from_json
from ..tables.limits import check_bytes, check_shape
from .columns import guess_label
from .logs import Log, is_log, table_from_logs

AI_CONTROL_FORMAT = "observerbench.ai_control_scores.v0"


def read_sources(files: Sequence[tuple[str, bytes]]) -> list[Table]:
    """A table for each file, except that all Inspect logs become one."""
    if not files:
        raise InputError("Give at least one table of scores or one Inspect log.")
    if len(files) > 1:
        check_bytes(sum(len(data) for _, data in files), "The set of files")
    tables, logs = [], []
    for position, (name, data) in enumerate(files):
        if twin := next((other for other, seen in files[:position] if seen == data), None):
            raise InputError(f"{twin} and {name} are the same file. Give it once.")
        source = _read(data, name)
        if isinstance(source, Log):
            logs.append(source)
        elif not len(source):
            raise InputError(f"{name} has no rows. It needs a row for each case.")
        else:
            tables.append(_with_problems(source))
    if logs:
        tables.append(table_from_logs(logs))
    check_shape(sum(map(len, tables)), 0, "The set of files")
    return _with_modes(tables)


def _read(data: bytes, name: str) -> Table | Log:
    if data.startswith(b"PK\x03\x04"):
        from .eval_archive import read_archive

        return Log(name, *read_archive(data, name))
    text = table_text(decode(unpacked(data, name), name)[0], name)
    if not looks_like_json(text):
        return read_delimited(text, name)
    documents, lines = json_documents(text, name)
    if len(documents) == 1 and is_log(documents[0]):
        samples = documents[0].get("samples")
        return Log(name, documents[0], samples if isinstance(samples, list) else [])
    return table_from_json(documents, lines, name)


def _with_problems(table: Table) -> Table:
    """The original's APPS tables pair an honest and an attack sample as `problem::mode`."""
    formats = set(table.text("schema_version")) if table.has("schema_version") else set()
    for found in formats:
        if found.startswith(AI_CONTROL_FORMAT.removesuffix("0")):
            check_format(found, AI_CONTROL_FORMAT, table.name)
    if table.has("sample_id") and table.has("eval_mode") and not table.has("problem"):
        problems = [sample.rpartition("::")[0] for sample in table.text("sample_id")]
        if all(problems):
            return table.with_column("problem", problems)
    return table


def _with_modes(tables: list[Table]) -> list[Table]:
    """Tables with no label take it from their names, when those are honest… and attack…."""
    words = [set(re.findall("honest|attack", PurePath(t.name).name.lower())) for t in tables]
    named = all(len(found) == 1 for found in words) and len(set.union(*words)) == 2
    if not named or guess_label(tables, by_content=False):
        return tables
    return [
        table.with_column("eval_mode", [*found] * len(table))
        for table, found in zip(tables, words, strict=True)
    ]
