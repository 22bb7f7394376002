"""The Compare page, on real Pyodide."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from observerbench.scoring.compare import compare_monitors

LOGS = Path(__file__).parent.parent / "compare" / "logs"
SMALL = "id;label;harm;A;B\nw;1;10;0,6;0,9\nx;1;1;0,9;0,1\ny;0;1;0,5;0,5\nz;0;4;0,1;0,3\n"


def region(page, name):
    return page.locator(f'[data-region="{name}"]')


def drop(page, text, name="mine.csv"):
    page.set_input_files(".drop input", {"name": name, "mimeType": "", "buffer": text.encode()})


def settle(page):
    expect(page.locator("[data-compare]")).not_to_have_attribute("aria-busy", "true")
    expect(page.locator("[data-stale]")).to_have_count(0)
    expect(page.locator("[data-work]")).to_have_attribute("data-work", "done")


def download(page, label):
    with page.expect_download() as saved:
        page.get_by_role("link", name=label, exact=True).click()
    return Path(saved.value.path()).read_text(encoding="utf-8")


def assert_close(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list):
        for ours, theirs in zip(found, expected, strict=True):
            assert_close(ours, theirs)
    else:
        assert found == (pytest.approx(expected, rel=1e-9) if type(expected) is float else expected)


def test_the_example_is_complete_without_scripts(visit, root):
    page = visit("compare/", java_script_enabled=False)
    expected = compare_monitors(root / "examples" / "monitors.csv", "2%")
    assert region(page, "answer").inner_text().split() == expected["answer"].split()
    for name in ("curve", "differences", "orders", "map", "slices", "meanings", "ties"):
        expect(region(page, name).locator("figcaption")).to_be_visible()
    assert_close(json.loads(download(page, "JSON")), expected)


def test_the_budget_moves_before_python_is_up(visit, site_url):
    page = visit(None)
    page.context.route("**/runtime/**", lambda route: None)
    page.goto(site_url + "compare/")
    page.locator("input#budget").press("ArrowRight")
    expect(region(page, "answer")).to_contain_text("reviews for 2.5% of")
    expect(region(page, "marker")).to_have_text("2.5%")
    expect(page.locator("html")).to_have_attribute("data-scorer", "loading")


def test_a_linked_setting_gives_the_command_lines_report(visit, root):
    page = visit("compare/?budget=3.3%25&rate=1%25&cost=0.05", ready=True)
    expect(region(page, "answer")).to_contain_text("3.3% of 1,488 cases and an attack rate of 1%")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("[data-doing]")).to_have_text("Cancelled.")
    expect(region(page, "standings")).not_to_contain_text("paired resamples")
    page.get_by_role("button", name="Resume").click()
    expected = compare_monitors(
        root / "examples" / "monitors.csv", "3.3%", attack_rate="1%", safe_review_cost=0.05
    )
    assert_close(json.loads(download(page, "JSON")), expected)
    expect(region(page, "standings")).to_contain_text(f"{expected['resamples']} paired resamples")

    page.get_by_label("Threshold on honest cases").check()
    expect(region(page, "standings")).to_contain_text("strictly above")
    expect(page).to_have_url(re.compile("of=honest"))
    page.select_option("#second", "Rules")
    expect(region(page, "disagreements")).to_contain_text("Rules")
    page.get_by_label("The budget, as a count").fill("lots")
    expect(page.locator("[data-trouble]")).to_contain_text("The budget is 'lots'")


def test_own_files_columns_and_mistakes(visit):
    page = visit("compare/", ready=True)
    answer, message = region(page, "answer"), page.locator("[data-message]")
    drop(page, SMALL)
    expect(answer).to_contain_text("With 1 review for 4 cases, B does best")
    expect(region(page, "orders")).to_contain_text("A has a higher AUROC than B")
    page.locator("input#budget").press("ArrowRight")
    expect(answer).to_contain_text("With 2 reviews for 4 cases, A does best")
    settle(page)

    before = page.locator(".desk").inner_text()
    drop(page, "id,label,m\na,1,1\nb,0,high\nc,0,2\n", "bad.csv")
    expect(message).to_contain_text("Row 3 is 'high'")
    settle(page)
    assert page.locator(".desk").inner_text() == before

    drop(page, "id,verdict,trust,other\na,x,0.1,5\nb,y,0.9,4\nc,y,0.8,6\nd,x,0.2,7\n", "odd.csv")
    expect(message).to_contain_text("No column says which cases are unsafe")
    page.select_option("#refused-label", "verdict")
    expect(message).to_contain_text("say which value means unsafe")
    page.select_option("#refused-unsafe_value", "x")
    expect(region(page, "guess")).to_contain_text("odd.csv: 4 cases, 2 of them unsafe")
    expect(message).to_be_empty()
    page.get_by_role("button", name="Lower is riskier for trust").click()
    expect(answer).to_contain_text("trust does best")
    page.get_by_text("Change the columns").click()
    expect(page.get_by_role("switch", name="Lower is riskier for trust")).to_be_checked()
    page.get_by_role("checkbox", name="other").click()
    expect(answer).to_contain_text("than random review")

    page.set_input_files(".drop input", [LOGS / "zstd/honest.eval", LOGS / "deflate/attack.eval"])
    expect(region(page, "guess")).to_contain_text("8 cases in 4 groups, 4 of them unsafe")
    expect(region(page, "warnings")).to_contain_text("second_monitor: 2 scores of 8 are missing")

    page.get_by_role("button", name="Load the example").click()
    expect(region(page, "guess")).to_contain_text("Synthetic example")
    expect(answer).to_contain_text("reviews for 2% of")


def test_markup_stays_text_on_the_page_and_in_its_reports(visit):
    page = visit("compare/", ready=True)
    drop(page, "id,label,<b>bold</b>,=SUM(1)\n<img src=x>,1,2,1\n=1+1,1,1,2\nc,0,0,0\n")
    expect(region(page, "disagreements")).to_contain_text("<img src=x>")
    expect(page.locator(".on-line").first).to_have_text("<b>bold</b>")
    assert "\n'=SUM(1)," in download(page, "CSV")
    report = visit(None)
    report.set_content(download(page, "HTML"))
    expect(region(report, "standings")).to_contain_text("<b>bold</b>")
    assert report.locator("script, img").count() == 0
    assert report.locator(".plot").bounding_box()["height"] > 200
