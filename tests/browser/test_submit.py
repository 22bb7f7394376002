import json
import zipfile

from playwright.sync_api import expect

from observerbench.scoring.tasks.board import results_of
from observerbench.scoring.tasks.catalogue import load_task
from observerbench.scoring.tasks.predictions import risks_csv
from observerbench.scoring.tasks.safety.data import query_ids

FIELDS = {
    "Name": "<b>Monitor</b>",
    "Kind of method": "rule",
    "What it reads": "The text.",
    "How it was fitted": "It was not.",
    "Link to its code": "https://code.example/lab/monitor/tree/" + "0a" * 20,
    "Extra forward passes per case": "2",
    "Known failures": "Dates.\n\nPrefixes.",
}


def test_from_a_bad_file_to_a_bundle_that_the_command_passes(visit, observerbench, tmp_path):
    page = visit("submit/", ready=True)
    verdict, save = page.locator('[data-region="verdict"]'), page.locator("[data-save-bundle]")
    expect(page.get_by_text("Sealed scoring is off")).to_be_visible()
    ids, file = query_ids(load_task("paired_scope_demo")), tmp_path / "mine.csv"

    file.write_bytes(risks_csv({**dict.fromkeys(ids[1:], 0.5), "<img src=x>": 1}))
    page.set_input_files('[data-file="predictions"] input', file)
    expect(verdict).to_contain_text("Fill in “Name”.")
    expect(save).to_be_hidden()
    (tmp_path / "card.json").write_text(page.locator("[data-card] pre").text_content())
    check = ["preflight", "paired_scope_demo", file, "--card", tmp_path / "card.json", "--json"]
    (report,) = json.loads(observerbench(*check, status=2).stdout)["submissions"]
    # The card's problems go by the form's labels, and the rest are the command's own.
    of_the_file = [one for one in report["problems"] if not one.startswith("observer_card.json")]
    unfilled = [f"Fill in “{label}”." for label in list(FIELDS)[:5]]
    assert verdict.locator("li").all_text_contents() == unfilled + of_the_file
    assert any("<img src=x>" in problem for problem in of_the_file)

    for label, text in FIELDS.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_label("Internals").check()
    file.write_bytes(risks_csv(dict.fromkeys(ids, 0.5)))
    page.set_input_files('[data-file="predictions"] input', file)
    expect(verdict).to_contain_text("The file check passed")
    with page.expect_download() as saved:
        save.click()
    saved.value.save_as(tmp_path / "bundle.zip")
    assert "not a score or a rank" in observerbench("preflight", tmp_path / "bundle.zip").stdout
    bundle = zipfile.ZipFile(tmp_path / "bundle.zip")
    card, predictions = map(bundle.read, bundle.namelist())
    assert predictions == file.read_bytes()
    assert (
        json.loads(card).items()
        >= {
            "observer_name": "<b>Monitor</b>",
            "requires_white_box_access": True,
            "additional_forward_passes": 2,
            "known_failure_modes": ["Dates.", "Prefixes."],
        }.items()
    )

    (tmp_path / "card.json").write_text("{")
    page.set_input_files('[data-file="card"] input', tmp_path / "card.json")
    expect(verdict).to_contain_text("not valid JSON")
    expect(save).to_be_hidden()
    page.get_by_role("button", name="Use the form instead").click()
    expect(verdict).to_contain_text("The file check passed")


def test_the_example_leaves_a_half_written_card_alone_and_so_does_a_reload(visit):
    page = visit("submit/?task=ioi_gpt2", ready=True)
    expect(page.get_by_label("What a high score means")).to_be_hidden()
    page.get_by_label("Kind of method").fill("mine")
    page.get_by_label("Internals").check()
    page.get_by_role("button", name="Try it with an example").click()
    verdict = page.locator('[data-region="verdict"]')
    expect(verdict).to_contain_text("cover ioi_gpt2@")
    expect(verdict).to_contain_text("takes no entries")
    page.get_by_label("Task", exact=True).select_option("paired_scope_demo")
    expect(verdict).to_contain_text("cover paired_scope_demo@")
    page.get_by_role("button", name="Check the files").click()
    expect(verdict).to_contain_text("Fill in “Name”.")
    expect(page.locator("[data-save-bundle]")).to_be_hidden()
    page.reload()
    expect(page.get_by_label("Task", exact=True)).to_have_value("paired_scope_demo")
    expect(page.get_by_label("Kind of method")).to_have_value("mine")
    expect(page.get_by_label("Internals")).to_be_checked()
    expect(page.get_by_label("Name", exact=True)).to_have_value("")


def test_a_downloaded_sealed_pack_is_a_whole_board(built_site, tmp_path):
    (archive,) = built_site.glob("data/paired_scope_demo.*.zip")
    zipfile.ZipFile(archive).extractall(tmp_path)
    assert results_of(load_task(tmp_path)) == results_of(load_task("paired_scope_demo"))
