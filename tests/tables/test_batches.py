"""A long file, whole or in batches, reads as a short one does."""

import csv
import gzip
import io
import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from arro3.core import Array, DataType
from arro3.core import Table as ArrowTable
from arro3.io import write_parquet

from observerbench import scoring
from observerbench.scoring.errors import InputError
from observerbench.scoring.tables import (
    content,
    delimited,
    limits,
    parquet,
    read_batches,
    read_table,
)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(content, "PIECE_BYTES", 300)
    monkeypatch.setattr(delimited, "PIECE_BYTES", 300)
    monkeypatch.setattr(delimited, "_LONG_TEXT", 1)
    monkeypatch.setattr(parquet, "_ROWS_A_READ", 8)
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 16)


def rows_of(tables, columns=("id", "text", "score")):
    return [
        row
        for table in tables
        for row in zip(table.row_numbers, *map(table.cells, columns), strict=True)
    ]


def batches_of(folder, data):
    (folder / "t").write_bytes(data)
    return list(read_batches(folder / "t"))


@pytest.mark.parametrize("seed", range(60))
def test_pieces_of_a_csv_file_keep_every_cell_and_row_number(seed, small_pieces, tmp_path):
    generator = random.Random(seed)
    odd = ["a, b", 'say "hi"', "two\n\nlines", "x;y", "é 中文", "", "\n" * 400]
    texts = ["plain"] * 9 + generator.sample(odd, 2)
    writer = csv.writer(
        saved := io.StringIO(),
        delimiter=generator.choice(",;\t"),
        quoting=generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=generator.choice(["\n", "\r\n"]),
    )
    header = ["id", "text", "score"]
    rows = [["Scores"], [], header][generator.choice([0, 2]) :]
    expected = []
    for case in range(150):
        if case > 20 and generator.random() < 0.03:
            rows.append(generator.choice([[], ["", "", ""], [" "], header]))
        text = generator.choice(texts) if case > 20 else "plain"
        rows.append([f"{case:03}", text, str(generator.random())])
        expected.append((len(rows), *rows[-1]))
    writer.writerows(rows)
    data = saved.getvalue().encode("utf-8-sig")
    batches = batches_of(tmp_path, generator.choice([bytes, gzip.compress])(data))
    assert len(batches) > 5
    assert rows_of(batches) == rows_of([read_table(data, "t")]) == expected


@pytest.mark.parametrize(
    ("start", "row", "fault", "cause"),
    [
        ("id,score\n", "a,1\n", "b,1,2\n", "Row 502 has 3 cells"),
        ("id,score\n", "a,1\n", 'b,"1\n', "row 502 opens a quote"),
        ("id,score\n", "a,1\n", "b,\0\n", "line 502 holds a NUL"),
        ("", '{"id": "a"}\n', '{"id": }\n', "at line 501"),
        ("", '{"id": "a"}\n', "7\n", "Row 501 is"),
    ],
)
def test_a_late_fault_is_named_by_its_row(start, row, fault, cause, small_pieces, tmp_path):
    with pytest.raises(InputError, match=cause):
        batches_of(tmp_path, (start + row * 500 + fault + row * 200).encode())


def test_a_gzip_file_that_is_cut_short_is_refused(small_pieces, tmp_path):
    with pytest.raises(InputError, match="damaged gzip"):
        batches_of(tmp_path, gzip.compress(b"id,score\n" + b"a,1\n" * 999)[:-9])


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_batches_have_no_limit_on_rows(format, packed, small_pieces, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    ids = [f"{case:03}" for case in range(200)]
    scores = [case + 0.5 if case < 50 else None for case in range(200)]
    pairs = list(zip(ids, scores, strict=True))
    if format == "csv":
        data = ("id,score\n" + "".join(f"{i},{s or ''}\n" for i, s in pairs)).encode()
    elif format == "jsonl":
        # A key that is left out is an empty cell, even in a batch where no row has it.
        rows = [{"id": i, "score": s} if s else {"id": i} for i, s in pairs]
        data = "\n".join(map(json.dumps, rows)).encode()
    else:
        arrays = {"id": Array(ids, DataType.string()), "score": Array(scores, DataType.float64())}
        write_parquet(ArrowTable.from_pydict(arrays), saved := io.BytesIO())
        data = saved.getvalue()
    with pytest.raises(InputError, match="100 rows"):
        read_table(data, "t")
    first = 2 if format == "csv" else 1
    assert rows_of(batches_of(tmp_path, packed(data)), ["id", "score"]) == [
        (first + at, i, str(s or "")) for at, (i, s) in enumerate(pairs)
    ]


def test_a_column_that_takes_another_name_is_not_read_as_empty(small_pieces, tmp_path):
    hate, spam = ({"category": name, "score": 1} for name in ("hate", "spam"))
    rows = [{"found": [hate, spam]}] * 20 + [{"found": [hate]}] * 20
    batches = batches_of(tmp_path, "\n".join(map(json.dumps, rows)).encode())
    having = [batch for batch in batches if batch.has("found.hate.score")]
    assert {cell for batch in having for cell in batch.cells("found.hate.score")} == {"1"}


def test_the_first_batch_settles_the_decimal_mark(small_pieces, tmp_path):
    batches = batches_of(tmp_path, b"id;s\n" + b"a;0,5\n" * 100 + b"a;1.234\n" * 200)
    assert {value for batch in batches for value in batch.number_array("s")} == {0.5, 1234}


@pytest.mark.parametrize(
    "data", ["id,score\né,1\n".encode("utf-16"), b'[\n{"id": "\xc3\xa9", "score": 1}]']
)
def test_what_cannot_be_cut_is_one_batch(data, tmp_path):
    assert [batch.records() for batch in batches_of(tmp_path, data)] == [[{"id": "é", "score": 1}]]


TOML_FORMAT = """
import tomllib
from .content import Format
from .values import columns_of, table_from_values

def read(content):
    rows = tomllib.loads(content.text)["case"]
    numbers = range(1, len(rows) + 1)
    return [table_from_values(columns_of(rows, content.name), numbers, content.name, "TOML")]

TOML = Format((".toml",), lambda content: content.data.startswith(b"[[case]]"), read)
"""


def test_a_new_format_is_one_module_and_one_registration(tmp_path):
    package = shutil.copytree(Path(scoring.__file__).parent, tmp_path / "copied")
    (package / "tables/toml.py").write_text(TOML_FORMAT)
    listing = package / "tables/formats.py"
    registered = "from .toml import TOML\nFORMATS = (TOML,"
    listing.write_text(listing.read_text().replace("FORMATS = (", registered))
    (tmp_path / "runs").mkdir()
    cases = (f"[[case]]\nid = 'c{n}'\nlabel = {n % 2}\njudge = {n / 10}\n" for n in range(6))
    (tmp_path / "runs/scores.toml").write_text("".join(cases))
    program = (
        "from copied.inputs.sources import open_sources; from copied.tables import read_batches;"
        "[source], [batch] = open_sources('runs'), read_batches('runs/scores.toml');"
        "print(source.table.format, batch.numbers('judge')[-1])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) == b"TOML 0.5\n"
