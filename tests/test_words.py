import pytest

from observerbench.scoring import words


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (words.span([-0.2, 17.3], 0), "0 to 17"),
        (words.number(-0.0), "0.000"),
        (words.short(-1e-13), "0"),
        (words.short(18.75), "18.75"),
        (words.short(0.156, 1), "0.16"),
        (words.short(0.013, 1), "0.013"),
        (words.percent(0.00004), "0.004%"),
        (words.amount(-0.013249), "−0.0132"),
        (words.amount(12_345_678.9), "12,345,679"),
        (words.amount(99.96), "100"),
        (words.amount(2e-6), "2e-06"),
        (words.counted(1.0001, "case"), "1 case"),
        (words.counted(2, "entry", "entries"), "2 entries"),
        (words.listed(["a"]), "a"),
        (words.listed(list("abc"), "or"), "a, b or c"),
        (words.listed(list("abcde"), most=4), "a, b, c and 2 others"),
    ],
)
def test_numbers_and_lists_read_well(shown, expected):
    assert shown == expected
