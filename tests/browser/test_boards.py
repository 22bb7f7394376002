"""Boards and practice pages, on real Pyodide."""

import json
import re

import pytest
from playwright.sync_api import expect

from observerbench.builder.pages.practice import starter
from observerbench.scoring import load_task, score_observer
from observerbench.scoring.board import disagreements, load_results, rows_at
from observerbench.scoring.catalogue import LEADERBOARDS

RESCORABLE = [f.name for f in sorted(LEADERBOARDS.glob("[a-z]*/")) if load_task(f).rescorable]
QWEN = "induction-qwen2-5-7b-finite-effects"


def run(page, source=None):
    if source:
        page.fill("#editor", source)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_role("button", name="Stop")).to_be_disabled()


def saved_result(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the result").click()
    return json.loads(download.value.path().read_text())


def loss_cell(page, title):
    return (
        page.locator(".standings tr", has=page.get_by_role("link", name=title, exact=True))
        .locator("td")
        .nth(2)
    )


@pytest.mark.parametrize("name", RESCORABLE)
def test_the_browser_agrees_with_the_command_line_on_every_entry(visit, name):
    page = visit(f"leaderboards/{name}/")
    page.get_by_role("button", name="Rescore this board").click()
    outcome = page.locator('[data-region="rescored"]')
    expect(outcome).not_to_contain_text("Checking", timeout=400_000)
    assert outcome.inner_text().startswith("Confirmed.")


def test_rescoring_catches_a_published_figure_that_was_edited(visit):
    page = visit("leaderboards/backup_deletion/")
    edited = load_results(load_task("backup_deletion"))
    edited["boards"][0]["rows"][1]["decision"]["loss"] = 0.1
    page.route("**/*-results.*.json", lambda route: route.fulfill(json=edited))
    page.get_by_role("button", name="Rescore this board").click()
    expect(page.locator('[data-region="rescored"] .error')).to_contain_text("loss is 0.1")


def test_a_safety_board_follows_its_sliders_and_says_when_they_are_unofficial(visit):
    page = visit("leaderboards/backup_deletion/?budget=0.4375&cost=0", ready=True)
    expect(page.locator('[data-region="setting"]')).to_contain_text("Not the official setting")
    expect(loss_cell(page, "Observer B")).to_have_attribute("data-key", "0.125")
    page.get_by_label("Attack rate").fill("2")
    expect(page.locator('[data-region="setting"]')).to_contain_text("1,488 cases drawn")
    expect(page).to_have_url(re.compile("rate=0.01"))
    page.get_by_role("button", name="Reset").click()
    expect(page.locator('[data-region="setting"]')).to_contain_text("Official setting.")
    expect(page).to_have_url(re.compile("backup_deletion/$"))


def test_an_effect_board_picks_filters_sorts_and_links(visit):
    page = visit("leaderboards/ioi_gpt2/")
    page.get_by_label("Measurements to fit on").select_option("40")
    page.get_by_label("Target effect").select_option("1")
    page.get_by_label("Access").select_option("outputs")
    page.get_by_role("button", name="Prediction").click()
    expect(page).to_have_url(re.compile("measurements=40&target=1&access=outputs&sort=2"))
    page.reload()
    rows = [
        row
        for row in rows_at(load_results(load_task("ioi_gpt2")), 40)
        if row["access"] == "outputs"
    ]
    rows.sort(key=lambda row: row["prediction"]["mae"] or 1e9)
    expect(page.locator(".standings tbody a")).to_have_text([row["title"] for row in rows])
    wanted = rows[0]["decision"]["by_target"][1]["loss"]
    expect(loss_cell(page, rows[0]["title"])).to_have_attribute("data-key", str(wanted))
    page.get_by_role("button", name="Zoom and export").first.click()
    expect(page.locator("dialog .scatterlayer .point").first).to_be_visible()
    page.keyboard.press("Escape")
    page.locator(".standings tbody a").first.click()
    expect(page.get_by_role("heading", name="Worst choices")).to_be_visible()


@pytest.mark.parametrize(
    "name", ["ioi_gpt2", "paired_scope_smollm2_135m", "code_monitoring_smollm2_360m"]
)
def test_the_starter_scores_as_it_does_locally(visit, tmp_path, name):
    page = visit(f"practice/{name}/", ready=True)
    run(page)
    expect(page.locator('[data-region="scorecard"]')).to_contain_text("practice")
    expect(page.locator("tr.yours")).to_be_visible()
    task = load_task(name)
    (tmp_path / "observer.py").write_text(starter(task))
    local = score_observer(task, tmp_path / "observer.py", measurements=task.budget(None))
    assert list(disagreements(local, saved_result(page), 1e-9)) == []


def test_the_editor_survives_mistakes_loops_and_reloads(visit, site_url, observerbench, tmp_path):
    page = visit(None)
    requested = []
    page.context.on("request", lambda request: requested.append(request.url))
    page.context.route("**/*.whl", lambda route: route.abort())
    page.goto(site_url + "practice/ioi_gpt2/?measurements=40")
    message = page.locator("[data-message]")
    run(page, "x = 1\ndef predict(queries:\n")
    expect(message).to_contain_text("line 2: SyntaxError")
    expect(page.locator(".gutter .faulty")).to_have_text("2")

    page.fill("#editor", "print('started')\nwhile True:\n    pass")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("[data-printed]")).to_have_text("started")
    page.get_by_role("button", name="Stop").click()
    expect(message).to_have_text("Stopped.")

    assert not any("numpy" in url for url in requested)
    source = "import numpy as np\ndef predict(queries):\n    return np.zeros(len(queries))"
    run(page, source)
    result = saved_result(page)
    assert result["decision"]["loss"] == result["decision"]["no_action_loss"]
    assert result["measurement_budget"] == 40

    card = page.inner_text('[data-region="scorecard"]')
    (tmp_path / "bad.csv").write_text("query_id,predicted_effect\n<b>x</b>,one\n")
    page.set_input_files(".drop input", tmp_path / "bad.csv")
    in_terminal = observerbench("score", "ioi_gpt2", tmp_path / "bad.csv", status=2).stderr
    expect(message).to_have_text(in_terminal)
    assert page.inner_text('[data-region="scorecard"]') == card

    page.set_input_files(
        ".drop input", LEADERBOARDS / "ioi_gpt2/entries/direct-loss/predictions-b040.csv"
    )
    expect(page.locator('[data-region="scorecard"]')).to_contain_text("Not defined")
    page.reload()
    expect(page.locator("#editor")).to_have_value(source)
    expect(page.locator('[data-region="scorecard"]')).to_contain_text("Press Run")


def test_an_outside_pack_gets_a_working_board_and_practice_page(visit, reference):
    page = visit(f"leaderboards/{QWEN}/")
    expect(page.locator('[data-region="answer"]')).to_contain_text("0.944")
    page.get_by_role("link", name="Try your own observer").click()
    page.wait_for_load_state()
    predictions = reference / "qwen_copy_v2_b040_expected/additive_predictions.csv"
    page.set_input_files(".drop input", predictions)
    assert saved_result(page)["decision"]["regret"] == pytest.approx(0.08555714343748377, abs=1e-9)


def test_text_saved_by_an_earlier_release_opens_and_a_newer_ones_is_kept(visit, root):
    saved = (root / "tests/saved/1.0/editor.json").read_text()
    key = "observerbench:editor:backup_deletion"
    page = visit("practice/backup_deletion/")
    page.evaluate("([key, text]) => localStorage.setItem(key, text)", [key, saved])
    page.reload()
    expect(page.locator("#editor")).to_have_value(json.loads(saved)["source"])

    newer = saved.replace("editor.v1", "editor.v99")
    page.evaluate("([key, text]) => localStorage.setItem(key, text)", [key, newer])
    page.reload()
    expect(page.locator(".editor-note")).to_contain_text("newer release")
    page.fill("#editor", "x = 1")
    assert page.evaluate("(key) => localStorage.getItem(key)", key) == newer
