"""Columns held as arrays, against lists of the same cells."""

import math
import random

import numpy as np
import pytest
from arro3.core import Array

from observerbench.scoring.errors import InputError
from observerbench.scoring.tables import as_table, read_table, write_batches, write_csv
from observerbench.scoring.tables.column import TEXT, Column

CELLS = ["0.5", "-3", "1e-3", " 2", "007", "", "NA", "nan", "inf", "85%", "1_0", "é", "a\n", "x;y"]
PLAIN = {"0.5": 0.5, "-3": -3, "1e-3": 0.001, " 2": 2, "007": 7}
MISSING = {"", "NA", "nan"}


@pytest.mark.parametrize("seed", range(40))
def test_a_column_agrees_with_a_list(seed):
    generator = random.Random(seed)
    texts = generator.choices(generator.sample(CELLS, 4), k=generator.choice([0, 1, 3, 30]))
    # An empty cell may be a null.
    column = Column(Array([text or generator.choice([None, ""]) for text in texts], TEXT))
    assert (list(column), column[1:3], column[::-1]) == (texts, texts[1:3], texts[::-1])
    assert [column[row] for row in range(len(texts))] == texts
    levels, codes = column.distinct()
    assert (levels, [levels[code] for code in codes]) == (list(dict.fromkeys(texts)), texts)
    assert column.is_unique() == (len(set(texts)) == len(texts))
    assert ("" in column) == ("" in texts)
    assert list(column.stripped()) == [text.replace(" 2", "2") for text in texts]
    assert list(Column.joined([column, ["z"], Column.of_numbers([1, math.nan])])) == [
        *texts,
        *("z", "1", ""),
    ]
    plain = set(texts) <= {*PLAIN, *MISSING}
    expected = [PLAIN.get(text, math.nan) for text in texts]
    np.testing.assert_equal(column.numbers(), expected if plain else None)
    written = b"".join(write_batches([{"a": column, "b": Column.of(texts[::-1])}]))
    assert written == write_csv(["a", "b"], zip(texts, texts[::-1], strict=True))


def test_arrays_follow_the_tables_decimal_mark():
    table = read_table(b"a;b;c\n0,5;1.234;x\n;2;y\n", "t.csv")
    np.testing.assert_equal(table.column("a").numbers(), [0.5, math.nan])
    assert table.column("b").numbers() is None
    assert list(table.number_array("b")) == [1234, 2]
    with pytest.raises(InputError, match="Row 3 is empty"):
        table.numbers("a")


def test_a_repeat_far_down_a_column_is_found():
    ids = [f"case-{number}" for number in range(50_000)]
    assert Column.of(ids).is_unique()
    assert not Column.of([*ids, "case-7"]).is_unique()


def test_typed_numbers_are_spelt_as_a_file_would_hold_them():
    gaps = np.ma.masked_array([1.0, 2.0], [False, True])
    table = as_table({"id": np.array([2**60 + 1, 7]), "s": np.array([7.0, np.nan]), "gaps": gaps})
    assert table.text("id") == [str(2**60 + 1), "7"]
    assert (table.text("s"), table.text("gaps")) == (["7", ""], ["1", ""])


@pytest.mark.parametrize("odd", ["plain", "=1", " a", "'-b", "a;b", 'a"', "a\n", "-3"])
def test_one_odd_cell_among_many_is_written_as_it_is_alone(odd):
    ids = [*(f"c{number}" for number in range(200)), odd]
    assert b"".join(write_batches([{"id": Column.of(ids)}])) == write_csv(["id"], zip(ids))
