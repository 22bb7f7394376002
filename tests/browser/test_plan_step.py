"""The last step of the Compare page, on real Pyodide."""

import csv
import io
import json
import re
import runpy
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from observerbench.scoring import load_plan, make_plan
from observerbench.scoring.tables import write_csv

PRICES = {"m0": 0.1, "m1": 1}


def region(page, name):
    return page.locator(f'[data-region="plan-{name}"]')


def settle(page):
    expect(page.locator("html")).to_have_attribute("data-scorer", "ready")
    expect(page.locator("[aria-busy], [data-work=running], .plan [data-stale]")).to_have_count(0)


def download(page, name):
    with page.expect_download() as saved:
        page.click(f'.plan a[download="{name}"]')
    return Path(saved.value.path()).read_text(encoding="utf-8")


def test_the_example_reads_complete_without_scripts(visit):
    page = visit("compare/", java_script_enabled=False)
    address = page.get_attribute('.plan a[download="plan.json"]', "href")
    plan = load_plan(page.request.get(f"{page.base}compare/{address}").json())
    for line in str(plan).splitlines():
        expect(region(page, "flow")).to_contain_text(line)
    expect(region(page, "answer")).to_contain_text(f"{plan.expected.harm_stopped.value:.0%}")
    page.get_by_text("What would another limit stop?").click()
    expect(region(page, "curve").locator("svg")).to_be_visible()
    expect(region(page, "controls")).to_be_hidden()


def test_the_browser_apply_and_decide_agree(visit, root, tmp_path, observerbench):
    world = runpy.run_path(str(root / "benchmarks/plan_worlds.py"))["World"]
    table = world([1.7, 3, 0], 1500, harms=True, step=0.1).table(0)
    rows = zip(range(1500), *(column.tolist() for column in table.values()), strict=True)
    (cases := tmp_path / "cases.csv").write_bytes(write_csv(["id", *table], rows))

    page = visit("compare/")
    page.set_input_files(".drop input", cases)
    step = page.locator(".plan")
    expect(page.locator('[data-region="reading"]')).to_contain_text("cases.csv")
    step.get_by_label("Spend", exact=True).check()
    step.get_by_label("m0", exact=True).fill("0.1")
    step.get_by_label("m1", exact=True).fill("1")
    expect(region(page, "answer")).to_contain_text("needs the price of a review")
    expect(step.get_by_role("link", name="Save plan.json")).to_be_hidden()
    step.get_by_label("A review", exact=True).fill("20")
    step.get_by_label("Mean price of a case, as a slider").fill("50")
    expect(step.get_by_label("Mean price of a case", exact=True)).to_have_value("1.4")
    step.get_by_text("Is it better than what you run today?").click()
    step.get_by_label("Its threshold").fill("2.5")
    expect(region(page, "today")).to_have_text("Choose your monitor too.")
    step.get_by_label("Your monitor today").select_option("m0")
    expect(region(page, "today")).to_contain_text("review when m0 is above 2.5")
    settle(page)

    made = make_plan(cases, spend=1.4, prices=PRICES, review_price=20, today={"m0": 2.5})
    stops, *comparisons = re.split(r"(?<=\.) ", made["answer"])
    for figure in re.search(r"stops (\S+) of the harm \((.*)\)", stops).groups():
        expect(region(page, "answer")).to_contain_text(figure)
    expect(region(page, "rivals")).to_contain_text(" ".join(comparisons))
    (saved := tmp_path / "plan.json").write_text(download(page, "plan.json"), encoding="utf-8")
    plan = load_plan(saved)
    assert plan.rule == load_plan(made).rule and len(plan.rule.steps) == 2
    observerbench("apply", saved, cases, "--out", tmp_path / "applied.csv")
    decided = download(page, "decisions.csv")
    assert decided == (tmp_path / "applied.csv").read_text()
    verdicts = map(plan.decide, csv.DictReader(io.StringIO(cases.read_text())))
    assert [row["action"] for row in csv.DictReader(io.StringIO(decided))] == [
        verdict.action for verdict in verdicts
    ]
    assert json.loads(saved.read_text("utf-8"))["in_words"][0] in download(page, "plan.html")
    step.locator(".fold").evaluate_all("folds => folds.forEach((fold) => (fold.open = true))")
    assert Axe().run(page, context=".plan").violations_count == 0

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert "plan_spend=1.4" in page.url and "price%3Am1=1" in page.url
    step.get_by_label("Mean price of a case", exact=True).fill("20")
    expect(step.get_by_label("Mean price of a case, as a slider")).to_have_value("100")
