"""The control pages: the live loop, the trajectory viewer, a board, and the reported boards."""

import csv
import json

import pytest
from browser.random_steps import write_code
from playwright.sync_api import expect

from observerbench.scoring import score_observer

TITLE = '[data-region="episode"] figcaption'


def drawn(page, name):
    """A series of the episode's chart, from the table under it."""
    table = page.locator('[data-region="episode"] table')
    column = table.locator("thead th").all_text_contents().index(name)
    cells = table.locator(f"tbody tr > :nth-child({column + 1})").all_text_contents()
    return [float(cell.replace("−", "-")) for cell in cells]


def saved(root, task, observer, episode, series):
    path = root / "leaderboards" / task / "entries" / observer / "predictions.csv"
    row = next(
        r for r in csv.DictReader(path.read_text().splitlines()) if r["episode_id"] == episode
    )
    return [float(value) for key, value in row.items() if key.startswith(f"{series}_") and value]


def test_a_visitor_steers_the_transformer_and_sees_their_mistakes(visit, root):
    page = visit("practice/control_transformer/?group=3&input=4&setpoint=4", ready=True)
    expect(page.locator(TITLE)).to_contain_text("“x1=1, x2=1” (seed 2)")
    page.click("[data-run]")
    expect(page.locator("#observer")).to_have_value("(yours)")
    expect(page.locator("[data-message]")).to_have_text("Scoring every episode…")
    page.click("[data-stop]")
    expect(page.locator("[data-message]")).to_have_text("Stopped.")
    # The example's probe is the lifted baseline by another route.
    lifted = saved(root, "control_transformer", "lifted", "i1.15-loop-s2-x11-t3", "value")
    assert drawn(page, "True value") == pytest.approx(lifted, abs=5e-3)
    assert drawn(page, "Estimate")[-1] == pytest.approx(drawn(page, "Setpoint")[-1], abs=0.01)
    expect(page.locator(TITLE)).to_contain_text("The observer reports success, but")

    page.select_option("#condition", "i0-once")
    expect(page.locator('[data-region="episode"] tbody tr')).to_have_count(2)

    write_code(page, "def estimate(state):\n    return state[99]")
    page.click("[data-run]")
    expect(page.locator("[data-message]")).to_contain_text("IndexError on line 2, at step 0")
    expect(page.locator(".cm-line.faulty")).to_contain_text("state[99]")

    write_code(page, "estimate = lambda state: 1e9\ndirection = lambda state: state")
    page.click("[data-run]")
    expect(page.locator(TITLE)).to_contain_text("The loop diverged")
    expect(page.locator('[data-region="scorecard"]')).to_contain_text("diverged in 512 of 512")


def test_the_analytic_score_is_pythons_and_a_loop_behind_a_picker_can_be_stopped(visit, root):
    page = visit("practice/control_analytic/?observer=(yours)")
    episode = page.locator('[data-region="episode"]')
    expect(episode).to_contain_text("Press Run")
    page.click("[data-run]")
    expect(page.locator("tr.yours").first).to_be_visible()
    with page.expect_download() as download:
        page.click('[data-save="result"]')
    there = json.loads(download.value.path().read_text())["decision"]
    here = score_observer("control_analytic", root / "examples/control_first_order.py")["decision"]
    for key in ("loss", "loss_interval", "collateral"):
        assert there[key] == pytest.approx(here[key], rel=1e-6)
    worst = page.locator("[data-episode]").first
    worst.click()
    expect(page.locator(TITLE)).to_contain_text(
        "“{}” ({})".format(*worst.inner_text().split(" · "))
    )
    expect(episode).not_to_have_attribute("data-stale", "")

    # It hangs in its second episode, whichever that is.
    source = """fits = []
def fit(rows):
    while fits: pass
    fits.append(1)
estimate = lambda state: state[0]
direction = lambda state: [1] * len(state)"""
    write_code(page, source)
    page.click("[data-run]")
    expect(page.locator("[data-message]")).to_have_text("Scoring every episode…")
    page.click("[data-stop]")
    expect(page.locator("tr.yours")).to_have_count(0)
    page.select_option("#condition", index=0)
    expect(episode).to_have_attribute("data-stale", "")
    page.click("[data-stop]")
    expect(episode).to_contain_text("Press Run")


def test_an_entrys_worst_episode_opens_in_the_viewer(visit, root):
    page = visit("leaderboards/control_steering_gpt2/entries/gradient/")
    worst = page.get_by_label("Worst episodes").locator("tbody tr").first
    prompt, last = worst.locator("a").inner_text(), worst.locator("td").nth(3).inner_text()
    worst.locator("a").click()
    expect(page.locator(TITLE)).to_contain_text(prompt)
    expect(page.locator("#observer")).to_have_value("gradient")
    assert drawn(page, "True value")[-1] == pytest.approx(float(last.replace("−", "-")), abs=0.006)


def test_a_board_follows_its_condition(visit):
    page = visit("leaderboards/control_analytic/?condition=i1.15-o0")
    row = page.locator(
        ".standings tr", has=page.get_by_role("link", name="First order", exact=True)
    )
    expect(row).to_contain_text("0.588")
    page.select_option("#condition", "i0-o0")
    expect(row).to_contain_text("0.732")


def test_a_reported_board_is_credited_and_follows_its_budget(visit):
    page = visit("leaderboards/reported_ioi_gpt2/")
    expect(page.locator(".notice.warning")).to_contain_text("Vijay Erramilli published")
    additive = page.locator("table.reported tr", has_text="one weight a head")
    expect(additive).to_contain_text("0.486")
    page.select_option("#measurements", "20")
    expect(additive).to_contain_text("0.846")
    page.locator(".notice.warning").get_by_role("link", name="GPT-2").click()
    expect(page.locator(".eyebrow .badge").first).to_have_text("measured")
