"""Excel workbooks, read by python-calamine: a table for each visible sheet that has one."""

import io
import re
import zipfile
from dataclasses import replace

from ..errors import InputError
from ..notices import notice
from .cells import cell_text
from .content import Content, Format
from .header import OPENING_ROWS, check_header, filled, header_index, named_table, no_table
from .limits import check_bytes, check_shape, damage_reported
from .table import Table

# calamine holds a sheet as a full grid, at 32 bytes a cell, however few cells are written.
_MAX_GRID = 25_000_000
_OPENINGS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,7})(\d{1,12})["']""")
_SHARED_TEXT = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_USE_OF_TEXT = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")
_ERROR = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*?\bt=)["']e["']""")
# A cell with a formula and no value. A formula that gave empty text has the type `str`.
_UNCALCULATED = re.compile(
    rb"""<(\w+:|)c\b(?![^<>]*"str")([^<>]*?)(?:\st="\w+"([^<>]*))?>"""
    rb"<\1f\b[^<>]*(?:/>|>[^<]*</\1f>)(?:<\1v\s*/>|<\1v></\1v>)?</\1c>"
)
_AS_TEXT = rb'<\1c\2\3 t="str"><\1v>#UNCALCULATED!</\1v></\1c>'


def _read(content: Content) -> list[Table]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    data, name = content.data, content.name
    with damage_reported(name, "Excel workbook"):
        if data.startswith(b"PK"):
            parts = _unzipped(data, name)
            _check_expansion(parts, name)
            data = _with_failures_as_text(parts) or data
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        grids = {}
        for sheet in book.sheets_metadata:
            if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
                cells = book.get_sheet_by_name(sheet.name)
                check_shape(cells.height - 1, cells.width, name)
                rows = [list(map(cell_text, row)) for row in cells.to_python()]
                if any(map(filled, rows)):
                    grids[sheet.name] = rows, cells.start[0] if cells.start else 0
    if not grids:
        raise no_table(name)
    tables = [
        _table(rows, above, f"{name}#{sheet}" if len(grids) > 1 else name, sheet)
        for sheet, (rows, above) in grids.items()
    ]
    if len(tables) == 1:
        check_header(tables[0].columns, name)
    # A sheet with one column or no rows is a cover or a note, unless there is nothing else.
    kept = [table for table in tables if len(table) and len(table.columns) > 1] or tables
    notices = [
        notice("tables.sheet_passed_over", sheet=table.name)
        for table in tables
        if len(table) >= len(kept[0]) and table not in kept
    ]
    return [replace(kept[0], notices=tuple(notices)), *kept[1:]]


EXCEL = Format((".xlsx", ".xls"), lambda content: content.data.startswith(_OPENINGS), _read)


def _table(rows: list[list[str]], rows_above: int, name: str, sheet: str) -> Table:
    written = [index for index, row in enumerate(rows) if "".join(row).strip()]
    start = header_index(rows[: written[:OPENING_ROWS][-1] + 1], name)
    header = rows[start]
    body = [index for index in written if index > start and rows[index] != header]
    columns = [[rows[index][position] for index in body] for position in range(len(header))]
    numbers = [rows_above + index + 1 for index in body]
    return named_table(name, header, columns, numbers, format="Excel", sheet=sheet)


def _unzipped(data: bytes, name: str) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{name} is a ZIP archive, not an .xlsx workbook. Unpack or convert it."
            )
        check_bytes(sum(member.file_size for member in members), name, expanded=True)
        parts = {}
        for member in members:
            # A bounded read stops at the declared size, and a false size fails the checksum.
            with archive.open(member) as file:
                parts[member.filename] = file.read(member.file_size + 1)
    return parts


def _with_failures_as_text(parts: dict[str, bytes]) -> bytes | None:
    """calamine reads an error, and a formula with no value, as a blank. None if there are none."""
    shown = {
        path: _UNCALCULATED.sub(_AS_TEXT, _ERROR.sub(rb'\1"str"', part))
        for path, part in parts.items()
        if b"sheetData" in part
    }
    if shown.items() <= parts.items():
        return None
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, part in (parts | shown).items():
            archive.writestr(path, part)
    return packed.getvalue()


def _check_expansion(parts: dict[str, bytes], name: str) -> None:
    """Refuse a small file that would fill memory, by far cells or by repeated text."""
    shared = next((parts[path] for path in parts if path.lower() == "xl/sharedstrings.xml"), b"")
    lengths = list(map(len, _SHARED_TEXT.split(shared)))
    text = 0
    for part in parts.values():
        if b"sheetData" not in part:
            continue
        addresses = _ADDRESS.findall(part)
        rows = max((int(row) for _, row in addresses), default=0)
        columns = max(map(_column_number, {letters for letters, _ in addresses}), default=0)
        if rows * columns > _MAX_GRID:
            raise InputError(
                f"{name} has a sheet of {rows:,} rows by {columns:,} columns, over the limit of "
                f"{_MAX_GRID:,} cells. Clear any stray cells, or save the table as CSV."
            )
        text += sum(lengths[at] for at in map(int, _USE_OF_TEXT.findall(part)))
    check_bytes(text, name, expanded=True)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
