"""The tables and logs that someone brings, and which of them hold cases."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..errors import InputError
from ..storage.files import check_format
from ..tables import Table
from ..tables.limits import check_shape
from ..tables.reading import choose_sheets
from .columns import Columns
from .logs import Log, tables_from_logs
from .names import class_in, words
from .questions import Notice, some
from .roles import all_columns, by_name, guess_id
from .truth import label_candidates

AI_CONTROL_FORMAT = "observerbench.ai_control_scores.v0"
_RETRY_WORDS = ("retry", "retries", "retried", "resume", "resumed")


@dataclass(frozen=True)
class Source:
    """One table, sheet or log. A log's table is made later, beside the other logs.

    A file with a `skipped` reason was found in a folder and holds no cases.
    """

    name: str
    table: Table
    log: Log | None = None
    folder: str = ""
    skipped: str = ""

    @property
    def path_stem(self) -> str:
        """Its name without the file's extensions."""
        return re.sub(r"(\.[A-Za-z]{2,7}){1,2}(?=#|$)", "", self.name)

    @property
    def stem(self) -> str:
        return re.split(r"[/\\#]", self.path_stem)[-1]

    @property
    def run(self) -> str:
        """What the attempts at one run have in common."""
        return self.log.task_id if self.log else ""

    @property
    def attempt(self) -> int:
        """0 for a run that broke off, 2 for a file that is named as a retry, and otherwise 1."""
        if self.log and not self.log.finished:
            return 0
        return (
            2 if any(word.rstrip("0123456789") in _RETRY_WORDS for word in words(self.stem)) else 1
        )


def usable_sources(sources: Sequence[Source], chosen: Columns) -> tuple[list[Source], list[Notice]]:
    """The sources that hold cases, each with its table, and what was done to get them."""
    notices = []
    for reason in dict.fromkeys(source.skipped for source in sources if source.skipped):
        names = some(source.name for source in sources if source.skipped == reason)
        notices.append(Notice(f"Passed over {names}: {reason}."))
    sources = _with_sheets([source for source in sources if not source.skipped], chosen, notices)
    for source in sources:
        if not source.log and not len(source.table):
            raise InputError(f"{source.name} has no rows. It needs a row for each case.")
    logged = sorted((s for s in sources if s.log), key=lambda s: s.log.created if s.log else "")
    tables, about_logs = tables_from_logs([s.log for s in logged if s.log], chosen.files_are)
    usable = [replace(s, table=_with_problems(s.table)) for s in sources if not s.log]
    usable += [replace(source, table=table) for source, table in zip(logged, tables, strict=True)]
    check_shape(sum(len(source.table) for source in usable), 0, "The set of files")
    notices += [Notice(note) for source in usable for note in source.table.notes] + about_logs
    return _with_modes(usable, chosen, notices), notices


def _with_sheets(sources: list[Source], chosen: Columns, notices: list[Notice]) -> list[Source]:
    """A sheet that nothing joins to the cases is a summary or a note."""
    tables = [source.table for source in sources]
    if chosen.sheets:
        kept = choose_sheets(tables, chosen.sheets)
        return [source for source in sources if source.table in kept]

    def has_ids(table: Table) -> bool:
        return bool((chosen.id and table.has(chosen.id)) or guess_id(table.columns))

    def has_labels(table: Table) -> bool:
        named = chosen.label and table.has(chosen.label)
        return bool(named or label_candidates([table], table.columns, by_content=False))

    sheets = [table for table in tables if table.sheet and "#" in table.name]
    # A summary is shorter than the cases. A sheet as long may still be matched to them row by row.
    lengths = {len(sheet) for sheet in sheets if has_ids(sheet) and chosen.id != ""}
    others = [
        sheet
        for sheet in sheets
        if not has_ids(sheet) and not (has_labels(sheet) and len(sheet) >= max(lengths, default=0))
    ]
    if not others or others == sheets:
        return sources
    reason = "no IDs, which the other sheets have" if lengths else "no labels or IDs"
    text = f"Passed over {some(table.name for table in others)}: {reason}."
    notices.append(Notice(text, options=("sheets",)))
    return [source for source in sources if source.table not in others]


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


def _with_modes(sources: list[Source], chosen: Columns, notices: list[Notice]) -> list[Source]:
    """Tables with no label take it from their names, when those are such as honest and attack."""
    modes = [_mode(source.stem) or _mode(source.folder) for source in sources]
    tables = [source.table for source in sources]
    if set(modes) != {"honest", "attack"} or chosen.label not in (None, "eval_mode"):
        return sources
    if by_name(all_columns(tables), "label"):
        return sources
    unsafe = [source.name for source, mode in zip(sources, modes, strict=True) if mode == "attack"]
    text = f"With no column of labels, the rows of {some(unsafe)} were taken for the unsafe ones."
    notices.append(Notice(text, options=("label",)))
    return [
        replace(source, table=source.table.with_column("eval_mode", [mode] * len(source.table)))
        for source, mode in zip(sources, modes, strict=True)
    ]


def _mode(name: str) -> str:
    found: set[str] = set(re.findall("honest|attack", name.lower()))
    if len(found) == 1:
        return found.pop()
    said = {class_in(word) for word in words(name)} - {None}
    return "" if len(said) != 1 else "attack" if said.pop() else "honest"
