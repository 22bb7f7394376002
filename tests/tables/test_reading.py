import csv
import gzip
import io
import json
import random

import pandas as pd
import pytest

from observerbench.scoring.errors import InputError
from observerbench.scoring.tables import read_own_table, read_table, write_csv
from observerbench.scoring.tables.limits import MAX_ROWS
from observerbench.scoring.tables.reading import read_tables
from observerbench.scoring.tasks.predictions import RISKS_FORMAT, read_values, risks_csv
from observerbench.scoring.wording import sentence

CLEAN = "id,label,score\n007,1,0.5\nré,0,-1234.25\n"
EXPECTED = (["007", "ré"], [True, False], [0.5, -1234.25])
FRAME = pd.DataFrame(dict(zip(("id", "label", "score"), EXPECTED, strict=True)))


def read(content):
    return read_table(content if isinstance(content, bytes) else content.encode(), "t.csv")


def content_of(table):
    return table.text("id"), table.flags("label"), table.numbers("score")


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")),
        # The bytes are the test's id, which parallel workers must agree on: no timestamp.
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", " | "),
        "sep=|\n" + CLEAN.replace(",", "|"),
        "Scores,,\nExported,2031-01-05,\n,,\n" + CLEAN,
        "Scores, by monitor, final\n\n" + CLEAN,
        "# made by hand, twice\n" + CLEAN,
        "id,label,score\n007,1,0.5\nid,label,score\nré,0,-1234.25\n",
        "Score;ID;LABEL\n0,5;007;WAHR\n-1.234,25;ré;FALSCH\n",
        'id, label, score\n"007", yes, 50%\n ré , No, "−1,234.25"\n',
        "id\tlabel\tscore\n007\tT\t5E-1\nré\tF\t-1\xa0234.25\n",
        '"id" "label" "score"\n"1" "007" TRUE 0.5\n"2" "ré" FALSE -1234.25\n',
        FRAME.to_csv(),
        "Unnamed: 0" + FRAME.to_csv(),
        FRAME.to_json(orient="records", lines=True),
        *(
            FRAME.to_json(orient=shape)
            for shape in ("records", "columns", "split", "index", "table")
        ),
        json.dumps(FRAME.to_dict("list")),
        json.dumps([list(FRAME), *zip(*EXPECTED, strict=True)]),
        json.dumps({"run": 3, "rows": FRAME.to_dict("records")}),
        json.dumps({"a": {"asked": [{"q": 1}], "b": {"rows": FRAME.to_dict("records")}}}),
        '{"started": 1}\n' + FRAME.to_json(orient="records", lines=True),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    table = read(content)
    assert content_of(table) == EXPECTED
    assert {column.lower() for column in table.columns} - {"index"} == {"id", "label", "score"}


@pytest.mark.parametrize("seed", range(150))
def test_random_tables_survive_random_ways_of_saving(seed):
    generator = random.Random(seed)
    separator = generator.choice(",;\t|")
    comma = generator.random() < 0.4
    words = ["007", "a,b", 'say "hi"', "two\nlines", "x;y", "é 中文", "#1", "=2", "a|b", "plain"]
    words = words if generator.random() < 0.5 else ["007", "plain", "é 中文"]
    rows = [
        (
            generator.choice(words),
            generator.random() < 0.5,
            generator.gauss(0, 10.0 ** generator.randint(-9, 9)),
        )
        for _ in range(generator.choice([1, 2, 5, 90]))
    ]
    order = generator.sample(range(3), 3)
    index = generator.random() < 0.3
    text = io.StringIO()
    quoting = generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ending = generator.choice(["\n", "\r\n"])
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows([["Monitor scores"], []] * (generator.random() < 0.3))
    writer.writerow(
        [""] * index + [generator.choice([str.upper, str])(FRAME.columns[at]) for at in order]
    )
    for number, (name, label, score) in enumerate(rows):
        cells = (name, label, repr(score).replace(".", "," if comma else "."))
        writer.writerow([number] * index + [cells[at] for at in order])
        writer.writerows([[]] * (generator.random() < 0.05))
    table = read(text.getvalue().encode(generator.choice(["utf-8", "utf-8-sig", "utf-16"])))
    assert list(zip(*content_of(table), strict=True)) == rows
    assert len(table.columns) == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_short_text_that_mixes_scripts_is_read_as_written(encoding):
    for count in range(1, 12):
        table = read(("id,label,score\n" + "é中,1,0.5\n" * count).encode(encoding))
        assert list(table.text("id")) == ["é中"] * count


def test_damaged_files_raise_nothing_but_input_errors():
    generator = random.Random(0)
    samples = [
        CLEAN,
        FRAME.to_json(),
        FRAME.to_json(orient="split"),
        FRAME.to_json(orient="records"),
    ]
    outcomes = set()
    for _ in range(4000):
        text = list(generator.choice(samples))
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(len(text) + 1)
            text[at : at + generator.choice([0, 1, 9, 40])] = generator.choice(
                [*',;"\n\r\t[]{} #1', ""]
            )
        try:
            table = read("".join(text))
            outcomes.add(len(table.records()) == len(table) or not table.columns)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("1,2\n3,4\n", "first row that names the columns"),
        ("id,score,score\na,1,2\n", "two columns named 'score'"),
        ("id,Score,SCORE\na,1,2\n", "both 'Score' and 'SCORE'"),
        ("id,risk\na,1\n", "no column named 'score'. Its columns are 'id', 'risk'"),
        ("id,score\na,1\nb,0,5\nc,2\n", "Row 3 has 3 cells"),
        ("id,score\na,0,5\nb,0,25\n", "Row 2 has 3 cells"),
        ("id,x,score\na,1,2\nb,1\n", "Row 3 has 2 cells"),
        ('id,score\n"a,1\nb,2\n', "row 2 opens a quote"),
        ('id,score\na,"1,234"\n', "could be 1.234 or 1234"),
        ("id;score\na;0,5\nb;0.5\nc;1.234\n", "Row 4 is '1.234'. That could be"),
        ("Title\n\nid,score\na,1\n\nb,high\n", "Row 6 is 'high'"),
        ("id,score\na,1e999\n", "finite number"),
        ("id,score\na,1_0\n", "Row 2 is '1_0'"),
        ("id,score\na,NaN\nb,\n", "Row 2 is 'NaN'.*\n.*Row 3 is empty"),
        ('[{"score": 1},]', "not valid JSON.*line 1"),
        ('{"score": 1}\n\n{"score": "x"}', "Row 3 is 'x'"),
        ('[{"score": 1}, 2]', "Row 2 is"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        (b"PK\x03\x04rest", "whole Excel workbook"),
        (b"id,score\na,\x001\n", "line 2 holds a NUL"),
        (b"\x1f\x8bnot gzip", "damaged gzip"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content).numbers("score")


def test_other_columns_settle_a_decimal_mark():
    assert read("a;b\n0,5;1.234\n").numbers("b") == [1234]
    assert read("a;b\n0,5;1,234\n").numbers("b") == [1.234]
    assert read('a,b\n0.5,"1,234"\n').numbers("b") == [1234]
    assert read("a;b\n0,5;0.125\n").numbers("b") == [0.125]


def test_gaps_are_none_and_never_zero():
    table = read("id,s\na,1\nb,\nc,NA\nd,nan\ne,#N/A\nf,0\n")
    assert table.optional_numbers("s") == [1, None, None, None, None, 0]


@pytest.mark.slow
def test_limits_apply_to_rows_and_after_decompression():
    assert len(read("a,b\n" + "x,1\n" * MAX_ROWS)) == MAX_ROWS
    for content, cause in (
        ("a,b\n" + "x,1\n" * (MAX_ROWS + 1), "1,000,000 rows"),
        ('a,b\n"x",1\n' + "x,1\n" * MAX_ROWS, "1,000,000 rows"),
        (gzip.compress(b"a" * 1_000_000) * 201, "expands to more than the limit of 200 MB"),
        (json.dumps([{f"k{n}": 1} for n in range(15_000)]), "cells"),
    ):
        with pytest.raises(InputError, match=cause):
            read(content)


def test_a_wide_task_table_comes_back_as_it_was_written():
    features = {f"x_{n:03d}": n / 7 for n in range(600)}
    code = '    if a:\r\n        return "b,c"\n' * 9000
    rows = [
        {"query_id": "10", "mask_bits": "0011", "n": 2, "text": code, "gap": None, **features},
        {"query_id": "11", "mask_bits": "1100", "n": -3, "text": "1_0", "gap": 1.5, **features},
    ]
    assert read(write_csv(list(rows[0]), rows)).records(text=["Query ID"]) == rows


def test_columns_may_be_named_by_numbers():
    table = read("query_id,0,1,2\nq,0.5,1.5,2.5\n")
    assert table.records() == [{"query_id": "q", "0": 0.5, "1": 1.5, "2": 2.5}]


def test_exported_text_is_no_live_formula():
    rows = [["=1+1", -2.5], [" @cmd", "-3"], ["a;=b", None], ["-1+1", "'=2"]]
    written = write_csv(["+name", "n"], rows).decode()
    assert written == "'+name,n\n'=1+1,-2.5\n' @cmd,-3\n\"a;=b\",\n'-1+1,''=2\n"


def test_our_own_tables_read_back_exactly():
    generator = random.Random(0)
    texts = ["".join(generator.choices("''=+-@ \t\n1.e,a", k=4)) for _ in range(3000)]
    table = read_own_table(write_csv(["n", "-text"], enumerate(texts)), "t.csv")
    assert table.cells("-text") == texts


def test_predictions_find_a_query_whose_id_was_guarded():
    table = read(risks_csv({"-a1": 0.5}))
    assert read_values(table, ["-a1"], ["predicted_risk"], [RISKS_FORMAT]) == [0.5]


def test_records_without_a_cases_fields_are_set_aside_and_failed_cases_are_not():
    cases = [{"kind": "case", "id": n, "label": n % 2, "score": n} for n in range(9)]
    failed = [{"id": 9, "error": "timeout"}, {"kind": "case"}]
    records = [{"kind": "start", "version": 2}, *cases, *failed, {"kind": "end"}]
    table = read("\n".join(map(json.dumps, records)))
    assert list(table.row_numbers) == list(range(2, 13))
    assert not table.has("version")
    assert "rows 1 and 13" in sentence(*table.notices)


def test_lists_of_like_rows_are_sheets():
    rows = [{"id": n, "score": n} for n in range(5)]
    document = {"run": {"honest": rows, "attack": rows[:2], "models": [{"name": "a"}]}}
    tables = read_tables(json.dumps(document).encode(), "t.json")
    assert [(table.sheet, len(table)) for table in tables] == [("run.honest", 5), ("run.attack", 2)]
    assert "'run.models'" in sentence(*tables[0].notices)


def test_a_list_inside_each_row_is_a_cell():
    document = {name: {"found": [{"score": n}]} for n, name in enumerate("abc")}
    assert read(json.dumps(document)).numbers("found.score") == [0, 1, 2]


@pytest.mark.parametrize("above", ["// exported today", "# run 3", "```json"])
@pytest.mark.parametrize("body", ['[\n {"id": "a", "score": 1}\n]', '{"id": "a"}\n{"id": "b"}'])
def test_json_under_a_comment_or_a_fence_is_refused_as_json(above, body):
    with pytest.raises(InputError, match=r"not valid JSON: .* at line 1,"):
        read_table(f"{above}\n{body}\n".encode(), "t")
