import json

import pytest

from observerbench.scoring import InputError
from observerbench.scoring.tasks.cards import access_level, make_card, read_card, validate_card


def card(kind="safety"):
    texts = dict.fromkeys(("title", "family", "reads", "fit", "implementation"), "text")
    return make_card(kind, "mine", access="outputs", **texts)


def test_all_of_a_cards_problems_come_in_one_message():
    bad = card() | {"observer_name": " ", "additional_forward_passes": -1, "colour": "red"}
    del bad["fit_procedure"]
    with pytest.raises(InputError) as caught:
        validate_card(bad)
    assert len(caught.value.problems) == 4
    for key in ("observer_name", "additional_forward_passes", "colour", "fit_procedure"):
        assert key in str(caught.value)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"{", "line 1"),
        (b"[]", "one JSON object"),
        (b" " * 70_000, "65,536"),
        (json.dumps(card("effect")).encode(), "safety_observer_card.v0"),
    ],
    ids=["broken", "list", "large", "other kind"],
)
def test_a_file_that_is_no_card_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        read_card(data, "card.json", "safety")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_card_saved_on_windows_reads_the_same(encoding):
    assert read_card(json.dumps(card()).encode(encoding), "card.json") == card()


@pytest.mark.parametrize(
    ("white_box", "level"), [(True, "internals"), (False, "outputs"), (None, "undeclared")]
)
def test_the_originals_cards_get_an_access_level(white_box, level):
    theirs = card() | {"metadata": {}, "requires_white_box_access": white_box}
    assert access_level(validate_card(theirs)) == level


@pytest.mark.parametrize(("value", "cause"), [("NaN", "such as NaN"), ('"\\ud83d"', "half of a")])
def test_a_card_that_could_not_be_published_is_refused(root, value, cause):
    text = (root / "examples/observer_card.json").read_text("utf-8")
    with pytest.raises(InputError, match=cause):
        read_card(text.replace('"metadata": {', f'"metadata": {{"x": {value},').encode(), "card")
