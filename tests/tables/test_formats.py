"""Workbooks, Parquet, Python objects, encodings, and the limits on each."""

import datetime
import io
import json
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import arro3.core
import arro3.io
import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from observerbench.scoring.errors import InputError
from observerbench.scoring.tables import as_table, read_table, write_batches
from observerbench.scoring.tables.column import Column
from observerbench.scoring.wording import sentence

COLUMNS = {"id": ["007", "7", "ré"], "label": [True, False, True], "score": [0.1, None, -3.0]}
FRAME = pd.DataFrame(COLUMNS)
ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]


def content_of(table):
    found = table.text("id"), table.flags("label"), table.optional_numbers("score")
    return dict(zip(COLUMNS, found, strict=True))


def workbook(hidden=(), **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def rewritten(data, changes):
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in dict.fromkeys([*old.namelist(), *changes]):
            new.writestr(name, changes[name] if name in changes else old.read(name))
    return packed.getvalue()


def parquet(**columns):
    table = arro3.core.Table.from_pydict(columns)
    arro3.io.write_parquet(table, saved := io.BytesIO(), compression="zstd(1)")
    return saved.getvalue()


def arrow_columns():
    kinds = (
        arro3.core.DataType.string(),
        arro3.core.DataType.bool(),
        arro3.core.DataType.float64(),
    )
    return {n: arro3.core.Array(v, k) for (n, v), k in zip(COLUMNS.items(), kinds, strict=True)}


SHAPES = {
    "workbook": lambda: workbook(Data=ROWS),
    "titled": lambda: workbook(Data=[["Scores"], [], *([None, *row] for row in ROWS)]),
    "other sheets": lambda: workbook(["Old"], Empty=[], Note=[["Hi"]], Old=ROWS[:2], Data=ROWS),
    "parquet": lambda: parquet(**arrow_columns()),
    "frame": lambda: FRAME,
    "indexed": lambda: FRAME.set_index("id"),
    "nullable": lambda: FRAME.convert_dtypes().set_index(pd.Index([5, 3, 9])),
    "dict": lambda: COLUMNS,
    "series and arrays": lambda: {**FRAME, "score": np.array([0.1, np.nan, -3])},
    "rows": lambda: FRAME.to_dict("records"),
    "record array": lambda: FRAME.to_records(index=False),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_table_reads_the_same_whatever_holds_it(shape):
    table = as_table(SHAPES[shape]())
    assert (table.columns, content_of(table)) == (tuple(COLUMNS), COLUMNS)


def test_series_and_arrays_have_plain_column_names():
    assert as_table(pd.Series({"a": 1.5})).records() == [{"index": "a", "value": 1.5}]
    assert as_table(np.array([1, 2])).records() == [{"value": 1}, {"value": 2}]
    assert as_table(np.eye(2)[:1]).records() == [{"0": 1, "1": 0}]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (3, "of type int"),
        (None, "of type NoneType"),
        ({1, 2}, "of type set"),
        ({"a": 1}, "column 'a' is of type int"),
        ({"a": [1], "b": [1, 2]}, "different lengths"),
        ({"a": FRAME.id, "b": FRAME.score[::-1]}, "different indexes"),
    ],
    ids=range(6),
)
def test_a_wrong_type_is_an_input_error(value, cause):
    with pytest.raises(InputError, match=cause):
        as_table(value)


def test_a_workbooks_cells_keep_their_meaning_and_their_rows():
    table = as_table(workbook(Data=[[], ["id", "day", "s"], [7, datetime.date(2031, 1, 2), "x"]]))
    assert (table.text("id"), table.text("day")) == (["7"], ["2031-01-02"])
    with pytest.raises(InputError, match="Row 3 is 'x'"):
        table.numbers("s")


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    (tmp_path / "b.xlsx").write_bytes(workbook(Old=ROWS[:2], New=ROWS))
    with pytest.raises(InputError, match="several sheets: 'Old', 'New'"):
        as_table(tmp_path / "b.xlsx")
    assert content_of(as_table(tmp_path / "b.xlsx#New")) == COLUMNS


SHEET = "xl/worksheets/sheet1.xml"
BOMBS = {
    "compressed": lambda: {"xl/padding.xml": bytes(201_000_000)},
    "far cell": lambda: {
        SHEET: '<worksheet><sheetData><row r="1"><c r="A1"><v>1</v></c></row><row r="1048576">'
        '<c r="XFD1048576"><v>1</v></c></row></sheetData></worksheet>'
    },
    "repeated text": lambda: {
        "xl/sharedStrings.xml": f"<sst><si><t>{'x' * 1_000_000}</t></si></sst>",
        SHEET: "<sheetData>" + '<row><c t="s"><v>0</v></c></row>' * 10_000 + "</sheetData>",
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("bomb", BOMBS)
def test_a_workbook_that_expands_too_far_is_refused(bomb):
    with pytest.raises(InputError, match="the limit of"):
        read_table(rewritten(workbook(Data=ROWS), BOMBS[bomb]()), "b.xlsx")


def test_a_parquet_file_that_expands_too_far_is_refused(monkeypatch):
    with pytest.raises(InputError, match="1,000,000 rows"):
        read_table(parquet(n=arro3.core.Array.from_numpy(np.zeros(3_000_000, "i1"))), "a.parquet")
    monkeypatch.setattr("observerbench.scoring.tables.limits.MAX_FILE_BYTES", 1_000_000)
    data = parquet(t=arro3.core.Array(["x" * 1000] * 5000, arro3.core.DataType.string()))
    with pytest.raises(InputError, match="expands to more than the limit"):
        read_table(data, "a.parquet")


@pytest.mark.parametrize("shape", ["workbook", "parquet"])
def test_a_damaged_file_raises_nothing_but_input_errors(shape):
    data, generator, refused = SHAPES[shape](), random.Random(0), 0
    for _ in range(50):
        at = generator.randrange(5, len(data))
        try:
            rest = data[at + 1 :] if generator.random() < 0.8 else b""
            read_table(data[:at] + b"\xff" + rest, "a")
        except InputError:
            refused += 1
    assert refused > 8


def with_text(text, rows=1):
    return "id,text,score\n" + f"a,{text},0.5\n" * rows


@pytest.mark.parametrize("text", ["€5", "−1", "ré", "😀", "Привет", "これは", "it’s ±2 µs"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_never_taken_for_another_encoding(text, encoding):
    table = read_table(with_text(text).encode(encoding), "a.csv")
    assert (table.text("text"), table.notices) == ([text], ())


@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize("encoding", ["shift_jis", "cp1251", "damaged"])
def test_another_encoding_gets_a_message(encoding, rows):
    texts = {"shift_jis": "危険な操作です", "cp1251": "Удалить файл", "damaged": "café"}
    data = with_text(texts[encoding], rows).encode(encoding.replace("damaged", "utf-8"))
    try:
        said = sentence(*read_table(data.replace(b"caf", b"c\xfff", 1), "a.csv").notices)
    except InputError as error:
        said = str(error)
    assert "encoding" in said


def test_a_semicolon_in_every_line_is_not_the_separator():
    table = read_table(b"id,label,score,a;b\nx,1,0.5,cd x; ls\ny,0,0.25,cd y; rm\n", "a.csv")
    assert table.numbers("score") == [0.5, 0.25]


def test_a_ragged_row_that_starts_with_a_hash_is_refused():
    head = b"id,label,score,text\n#1,0,0.5,ls\n"
    for row in (b"#2,1,0.05,rm a, b\n", b"#2,1\n", b"# 2,1,0.05\n"):
        with pytest.raises(InputError, match="Row 3 has"):
            read_table(head + row + b"#3,0,0.1,pwd\n", "a.csv")


def test_our_own_tables_need_only_the_standard_library():
    program = (
        "from observerbench.scoring.tables import read_own_table; import sys;"
        "assert read_own_table('a,b\\né,1\\n'.encode(), 't').text('a') == ['é'];"
        "assert not {'bs4', 'numpy', 'python_calamine', 'arro3'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_parquet_columns_of_every_kind_are_spelt_as_text():
    text, integer = arro3.core.DataType.string(), arro3.core.DataType.int32()
    words = arro3.core.Array(["b", None, "b"], text)
    counts = arro3.core.Array([7, None, -1], integer)
    table = read_table(
        parquet(
            coded=words.cast(arro3.core.DataType.dictionary(integer, text)),
            count=counts,
            single=arro3.core.Array.from_numpy(np.array([0.5, np.nan, 2], "f4")),
            nested=arro3.core.struct_array([counts], fields=[arro3.core.Field("n", integer)]),
        ),
        "a.parquet",
    )
    assert {name: table.text(name) for name in table.columns} == {
        "coded": ["b", "", "b"],
        "count": ["7", "", "-1"],
        "single": ["0.5", "", "2"],
        "nested.n": ["7", "", "-1"],
    }


def test_a_failed_cell_of_a_workbook_is_no_blank():
    rows = [["id", "s"], ["a", "#DIV/0!"], ["b", "=1/2"], ["c", None], ["d", 0.5]]
    assert as_table(workbook(Data=rows)).text("s") == ["#DIV/0!", "#UNCALCULATED!", "", "0.5"]


@pytest.mark.parametrize(("stop", "ids"), [(2, ["8", "6", "4"]), (0, None)])
def test_a_range_index_is_a_column_unless_rows_were_dropped(stop, ids):
    index = {"kind": "range", "name": "case", "start": 8, "stop": stop, "step": -2}
    table = arro3.core.Table.from_pydict(arrow_columns())
    about = {"pandas": json.dumps({"index_columns": [index]})}
    arro3.io.write_parquet(table, saved := io.BytesIO(), key_value_metadata=about)
    read = read_table(saved.getvalue(), "a.parquet")
    assert (read.text("case") if read.has("case") else None) == ids


def test_a_categorical_column_of_booleans_is_read():
    # Written by pandas 3.1 with pyarrow 27, from pd.Categorical([True, False, True]).
    table = as_table(Path(__file__).with_name("categorical_booleans.parquet"))
    assert table.flags("label") == [True, False, True]


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_typed_formats_keep_every_text(suffix):
    ids = ["=1+1", "007", "'@a", "a;b\n", "é"]
    batch = {"id": Column.of(ids), "spend": Column.of_numbers([0.1, 0, 1, 2, 1e-9])}
    table = read_table(b"".join(write_batches([batch, batch], suffix)), "t")
    assert list(table.cells("id")) == ids * 2
    assert table.numbers("spend") == [0.1, 0, 1, 2, 1e-9] * 2


def test_damage_that_aborts_arro3_gets_a_message():
    with pytest.raises(InputError, match="can't be read as a whole Parquet file"):
        as_table(Path(__file__).with_name("damaged.parquet"))
