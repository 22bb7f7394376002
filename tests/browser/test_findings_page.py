"""The findings are short, and fit a phone."""

import pytest

PHONE = {"width": 390, "height": 844}
CUT_OFF = """[...document.querySelectorAll("main, main .scroll")]
    .filter((one) => one.checkVisibility() && one.scrollWidth > one.clientWidth).length"""


def test_the_findings_open_on_their_answer_and_are_short(visit):
    page = visit("findings/", python=False, viewport=PHONE)
    answer = page.locator(".answer")
    assert answer.inner_text().count(".") == 3
    assert answer.evaluate("one => one.getBoundingClientRect().bottom") < PHONE["height"]
    assert len(page.locator("body").inner_text().split()) <= 1000
    assert page.evaluate("document.body.scrollHeight") <= 8 * PHONE["height"]


@pytest.mark.parametrize("address", ["findings/", "findings/comparisons/", "studies/"])
def test_no_column_is_off_a_phones_screen(visit, address):
    assert visit(address, python=False, viewport=PHONE).evaluate(CUT_OFF) == 0
