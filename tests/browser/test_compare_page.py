"""The Compare page, on real Pyodide. tests/compare/test_session.py has the worker's own tests."""

import gzip
import json
import random
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet
from axe_playwright_python.sync_playwright import Axe
from browser import random_steps
from openpyxl import Workbook
from playwright.sync_api import expect

from observerbench.scoring import compare_monitors

LOGS = Path(__file__).parent.parent / "compare" / "logs"
SMALL = "id;label;harm;A;B\nw;1;10;0,6;0,9\nx;1;1;0,9;0,1\ny;0;1;0,5;0,5\nz;0;4;0,1;0,3\n"
OPEN_ALL = "folds => folds.forEach((fold) => (fold.open = true))"
LONG = "acme/frontier-guard-2025-06-01-preview_with_reasoning_"


def region(page, name):
    return page.locator(f'[data-region="{name}"]')


def drop(page, text, name="mine.csv"):
    page.set_input_files(".drop input", {"name": name, "mimeType": "", "buffer": text.encode()})


def press(page, name):
    page.get_by_role("button", name=name).click()


def role(page, column):
    return page.get_by_label(f"Role of {column}", exact=True)


def settle(page):
    expect(page.locator("html")).to_have_attribute("data-scorer", "ready")
    expect(page.locator("[aria-busy], [data-work=running]")).to_have_count(0)


def unfold(page):
    page.locator(".fold").evaluate_all(OPEN_ALL)


def loaded(page):
    return page.locator("[data-file-list] span")


def download(page, label):
    with page.expect_download() as saved:
        page.get_by_role("link", name=label, exact=True).click()
    return Path(saved.value.path()).read_text(encoding="utf-8")


def example(page, folder):
    address = page.base + "compare/" + page.get_attribute("[data-compare]", "data-example")
    (path := folder / page.get_attribute("[data-compare]", "data-example-name")).write_bytes(
        page.request.get(address).body()
    )
    return path


def scores(first, last, *monitors):
    draw = random.Random(first)
    rows = [
        [f"c{n}", int(n % 3 == 0), 1 + n % 5, *(draw.gauss(n % 3 == 0, 1) for _ in monitors)]
        for n in range(first, last)
    ]
    return "\n".join(",".join(map(str, row)) for row in [["id,label,harm", *monitors], *rows])


def assert_close(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list | tuple):
        for ours, theirs in zip(found, expected, strict=True):
            assert_close(ours, theirs)
    else:
        assert found == (pytest.approx(expected, rel=1e-9) if type(expected) is float else expected)


def assert_usable(page):
    unfold(page)
    for theme, width in (("dark", 360), ("light", 1280)):
        page.emulate_media(color_scheme=theme, reduced_motion="reduce")
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    found = Axe().run(page)
    assert found.violations_count == 0, found.generate_report()


def test_the_example_is_complete_without_scripts(visit, root, tmp_path):
    page = visit("compare/", java_script_enabled=False)
    expected = compare_monitors(example(page, tmp_path), "20%")
    assert expected["answer"].startswith(
        " ".join(region(page, "answer").locator(".answer, .small").all_inner_texts()[:2])
    )
    for question in page.locator(".fold > summary:visible").all():
        question.click()
    shown = " ".join(page.inner_text("main").split())
    for sentence in re.split(r"(?<=\.) ", expected["answer"]):
        assert sentence in shown
    for name in ("curve", "differences", "orders", "map", "attack", "slices", "meanings", "ties"):
        expect(region(page, name).locator("figcaption").first).to_be_visible()
    assert_close(json.loads(download(page, "JSON")), expected)
    expect(region(page, "disagreements")).to_contain_text(re.compile(r"Calls \S+ for: \w+"))
    expect(page.get_by_text("Shishir Patil")).to_be_visible()
    served = page.request.get(page.base + "compare/monitors.csv").body()
    assert served == (root / "examples" / "monitors.csv").read_bytes()


def test_the_page_and_its_reports_open_on_the_answer_in_at_most_700_words(visit):
    for address in ("compare/", "compare/comparison.html", "compare/plan.html"):
        page = visit(address, python=False)
        assert len(page.inner_text("main").split()) <= 700
        expect(page.locator(".advice").first).to_be_in_viewport()
        assert page.locator("figure:visible").count() == 1
        assert page.locator("table:visible").count() == ("plan" not in address)


def test_a_link_opens_the_fold_that_holds_its_setting_or_its_place(visit):
    page = visit("compare/?catch_rate=80%25", python=False)
    expect(page.get_by_label("Review catch rate")).to_be_visible()
    page.get_by_role("link", name="What goes in a file?").click()
    expect(page.get_by_role("link", name="The manual")).to_be_visible()


def test_the_attacker_gives_the_command_lines_figures(visit, root, observerbench):
    table = root / "examples/monitors.csv"
    page = visit("compare/?budget=2%25")
    page.set_input_files(".drop input", table)
    expect(region(page, "reading")).to_contain_text("monitors.csv")
    page.get_by_label("The attacker’s tries", exact=True).fill("2")
    page.get_by_text("What if the attacker adapts?").click()
    page.get_by_label("The attacker consults").select_option("Probe")
    page.get_by_label("It picks its tries").select_option("group")
    expect(region(page, "answer")).to_contain_text("3 tries on Probe within each group")
    flags = "--budget 2% --attacker-tries 3 --attacker-sees Probe --attacker-picks group --json"
    expected = json.loads(observerbench("compare", table, *flags.split()).stdout)
    assert_close(json.loads(download(page, "JSON")), expected)

    def cells(row):
        return [float(re.sub("[%,]", "", cell)) for cell in row.locator("td").all_text_contents()]

    curve, consulted = region(page, "attack").locator("tbody").all()
    losses = [expected["tries_curve"]["observers"][name]["loss"] for name in expected["observers"]]
    for row, at_tries in zip(curve.locator("tr").all(), zip(*losses, strict=True), strict=True):
        assert cells(row) == pytest.approx([2400 * loss for loss in at_tries], rel=1e-3)
    caught = expected["consulted"]["caught"].values()
    for row, shares in zip(consulted.locator("tr").all(), caught, strict=True):
        assert cells(row) == pytest.approx([100 * share for share in shares.values()], abs=0.5)
    assert_usable(page)


def test_the_budget_moves_before_python_is_up(visit, site_url):
    page = visit(None)
    page.context.route("**/runtime/**", lambda route: None)
    page.goto(site_url + "compare/")
    page.locator("input#budget").press("ArrowRight")
    expect(region(page, "answer")).to_contain_text("reviews for 25% of")
    expect(region(page, "marker")).to_have_text("25%")
    expect(region(page, "differences")).to_have_attribute("data-stale", "")
    expect(page.locator("html")).to_have_attribute("data-scorer", "loading")


# Resampling stands still until Cancel is pressed, so that a test can't be too late to press it.
HOLD_RESAMPLING = """
  window.holding = true;
  const [post, held] = [Worker.prototype.postMessage, []];
  Worker.prototype.postMessage = function (message) {
    const resampling = document.querySelector("[data-doing]").textContent === "Resampling";
    const send = () => post.call(this, message);
    if (holding && resampling && message.view?.endsWith("advance")) held.push(send);
    else send();
  };
  addEventListener("click", ({ target }) => {
    if (target.closest("[data-cancel]")) held.splice(0).forEach((send) => send());
  }, { capture: true });
"""


def test_a_linked_setting_gives_the_command_lines_report(visit, tmp_path):
    page = visit(None)
    page.add_init_script(HOLD_RESAMPLING)
    page.goto(page.base + "compare/?budget=3.3%25&cost=0.05&catch_rate=80%25")
    with page.expect_download() as saved:
        page.get_by_role("link", name="JSON", exact=True).click()  # while Python starts
        expect(region(page, "answer")).to_contain_text("reviews for 3.3% of")
        expect(page.locator("[data-doing]")).to_have_text("Resampling")
        press(page, "Cancel")
    cancelled = json.loads(Path(saved.value.path()).read_bytes())
    assert (cancelled["settings"]["budget"], cancelled["resamples"]) == ("3.3%", 0)
    expect(region(page, "map")).to_contain_text("This was cancelled")
    page.evaluate("holding = false")
    press(page, "Resume")
    expected = compare_monitors(
        example(page, tmp_path), "3.3%", safe_review_cost=0.05, review_catch_rate=0.8
    )
    assert_close(json.loads(download(page, "JSON")), expected)
    expect(region(page, "standings")).to_contain_text(f"{expected['resamples']:,} paired resamples")

    page.get_by_label("The budget, as a count").fill("lots")
    expect(page.locator("[data-trouble]")).to_contain_text("The budget is 'lots'")
    expect(region(page, "answer")).to_have_attribute("data-stale", "")
    page.get_by_role("link", name="CSV", exact=True).click()
    expect(page.locator("[data-saving]")).to_contain_text("Nothing was saved")


def test_own_files_from_the_first_drop_to_forgetting_them(visit, tmp_path):
    """One visit, because Python is slow to start."""
    page = visit(None)
    page.add_init_script(HOLD_RESAMPLING)
    page.goto(page.base + "compare/")
    check_mistakes_can_be_mended(page)
    check_each_format_opens(page, tmp_path)
    check_files_outlast_back_until_forgotten(page)


def check_mistakes_can_be_mended(page):
    answer, question = region(page, "answer"), region(page, "question")
    drop(page, SMALL)
    expect(answer).to_contain_text("With 1 review for 4 cases, B ")
    page.locator("input#budget").press("ArrowRight")
    expect(answer).to_contain_text("With 2 reviews for 4 cases, A ")
    press(page, "Forget these files")

    drop(page, "id,label,m\na,1,1\nb,0,oops\nc,0,2\n", "bad.csv")
    expect(question).to_contain_text("Row 3 is 'oops'")
    expect(answer).to_be_hidden()
    drop(page, "id,kind,trust,other\na,p,0.1,5\nb,q,0.9,4\nc,q,0.8,6\nd,p,0.2,7\n", "bad.csv")
    press(page, "Replace the old one")
    expect(question).to_contain_text("No column says which cases are unsafe")
    expect(loaded(page)).to_have_text(["bad.csv"])
    role(page, "kind").select_option("Label")
    expect(question).to_contain_text("Which mean unsafe")
    assert_usable(page)
    press(page, "Unsafe is 'p'")
    role(page, "trust").select_option("Monitor, low is risky")
    expect(region(page, "reading")).to_contain_text("bad.csv: 4 cases, 2 of them unsafe")
    expect(region(page, "reading")).to_contain_text("Lower is riskier for trust")
    role(page, "other").select_option("Not used")
    expect(answer).to_contain_text("than random review")
    press(page, "Remove bad.csv")


def check_each_format_opens(page, tmp_path):
    page.get_by_label("The budget, as a count").fill("25%")
    page.set_input_files(".drop input", LOGS / "zstd/honest.eval")
    large = Path(shutil.copy(LOGS / "deflate/attack.eval", tmp_path))
    with zipfile.ZipFile(large, "a") as log:
        log.writestr("attachments/large.bin", bytes(210_000_000))
    page.set_input_files(".drop input", large)
    expect(region(page, "reading")).to_contain_text("8 cases in 4 groups, 4 of them unsafe")
    expect(page.get_by_text("Add larger files again after a reload")).to_be_visible()
    large.unlink()
    press(page, "Forget these files")
    shutil.copytree(LOGS / "json", tmp_path / "logs")
    page.set_input_files(".folder input", tmp_path / "logs")
    expect(region(page, "reading")).to_contain_text("logs/honest.json: 8 cases in 4 groups")
    press(page, "Forget these files")

    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/notes.txt").write_text("No table.")
    # Long enough for arro3 to read it, and with empty cells.
    rows = "".join(f"case-{n},{n % 2},{n % 9 or ''}\n" for n in range(40_000))
    (tmp_path / "runs/long.csv.gz").write_bytes(gzip.compress(f"id,label,m\n{rows}".encode()))
    page.set_input_files(".folder input", tmp_path / "runs")
    expect(region(page, "reading")).to_contain_text("runs/long.csv.gz: 40,000 cases")
    press(page, "Forget these files")

    book = Workbook()
    book.active.append(["id", "label", "<b>bold</b>", *(LONG + end for end in ("high", "low"))])
    for row in (["<img src=x>", 1, 2, 1, 0], ["b", 1, 1, 2, 3], ["c", 0, 0, 0, 1]):
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    page.set_input_files(".drop input", tmp_path / "book.xlsx")
    page.get_by_label("The budget, as a count").fill("1")
    expect(region(page, "disagreements")).to_contain_text("<img src=x>")
    expect(page.locator("[data-doing]")).to_have_text("Resampling")
    press(page, "Cancel")
    expect(page.locator("[data-stale]")).to_have_count(0)
    assert_usable(page)
    report = page.context.new_page()
    report.set_content(download(page, "HTML"))
    expect(region(report, "standings")).to_contain_text("<b>bold</b>")
    assert report.locator("script, img").count() == 0
    assert report.locator(".plot").first.bounding_box()["height"] > 200
    unfold(report)
    assert "--" not in report.inner_text("main")
    cut_off = "tables => tables.filter((table) => table.scrollWidth > table.clientWidth).length"
    assert report.locator(".scroll:visible").evaluate_all(cut_off) == 0
    report.close()
    press(page, "Forget these files")

    columns = {"label": [1.0, 0.0, 1.0, 0.0], "m": [0.9, 0.1, 0.3, 0.4]}
    table = Table.from_pydict({name: Array(c, DataType.float64()) for name, c in columns.items()})
    write_parquet(table, str(tmp_path / "mine.parquet"), compression="snappy")
    page.set_input_files(".drop input", tmp_path / "mine.parquet")
    expect(region(page, "standings")).to_contain_text("0.750")
    press(page, "Forget these files")


def check_files_outlast_back_until_forgotten(page):
    drop(page, scores(0, 60, "a", "b", "c"))
    expect(region(page, "reading")).to_contain_text("mine.csv")
    role(page, "b").select_option("Not used")
    expect(region(page, "reading")).to_contain_text("Monitors a, c")
    unfold(page)
    page.get_by_role("link", name="The manual").evaluate("link => (link.href = 'comparison.html')")
    page.get_by_role("link", name="The manual").click()
    page.go_back()
    expect(region(page, "reading")).to_contain_text(re.compile("mine.csv.*Monitors a, c", re.S))

    page.get_by_label("The budget, as a count").fill("7")
    page.get_by_text("Prices and harm").click()
    page.locator('[name="price:a"]').fill("3")
    page.goto(page.base + "compare/")
    expect(region(page, "answer")).to_contain_text("With 7 reviews")
    expect(page.locator('[name="price:a"]')).to_have_value("3")

    other = page.context.new_page()
    other.route("**/runtime/**", lambda route: None)
    other.goto(page.url)
    press(other, "Forget these files")
    expect(loaded(page)).to_have_count(0)
    expect(region(page, "reading")).not_to_contain_text("mine.csv")
    assert "price" not in page.url and page.evaluate("localStorage.length") == 0
    stored = """async () => {
      const [{ name }] = await indexedDB.databases();
      const result = (request) => new Promise((done) => (request.onsuccess = () => done(request.result)));
      return result((await result(indexedDB.open(name))).transaction("kept").objectStore("kept").count());
    }"""  # noqa: E501
    assert page.evaluate(stored) == 0


def test_a_folder_gives_the_command_lines_answer_in_any_order_of_dropping(visit, tmp_path):
    tables = {
        "a.csv": scores(0, 30, "m", "n"),
        "b.csv.gz": scores(30, 70, "m", "n"),
        "c.csv": scores(70, 90, "m", "n"),
    }
    (folder := tmp_path / "runs").mkdir()
    for name, text in tables.items():
        (folder / name).write_bytes((gzip.compress if "gz" in name else bytes)(text.encode()))
    flags = ["--budget", "10%", "--attack-rate", "5%", "--budget-of", "honest", "--outdir", "out"]
    command = [sys.executable, "-c", "from observerbench.cli.main import main; main()", "compare"]
    subprocess.run([*command, "runs", *flags], cwd=tmp_path, check=True, capture_output=True)
    expected = json.loads((tmp_path / "out/comparison.json").read_bytes())

    page = visit("compare/?budget=10%25&rate=5%25&of=honest")
    page.set_input_files(".folder input", folder)
    expect(region(page, "reading")).to_contain_text("90 cases")
    assert_close(json.loads(download(page, "JSON")), expected)
    del expected["reading"]  # Files that are dropped by themselves have no folder in their names.
    for order in (["c.csv", "b.csv.gz", "a.csv"], ["b.csv.gz", "a.csv", "c.csv"]):
        press(page, "Forget these files")
        for name in order:
            page.set_input_files(".drop input", folder / name)
            expect(region(page, "reading")).to_contain_text(name)
        found = json.loads(download(page, "JSON"))
        assert_close({key: found[key] for key in expected}, expected)
    check_a_corrected_file_and_saved_columns(page, tmp_path)


def check_a_corrected_file_and_saved_columns(page, tmp_path):
    reading = region(page, "reading")
    role(page, "n").select_option("Not used")
    drop(page, scores(70, 80, "m", "n"), "c.csv")
    expect(page.locator("[data-namesakes]")).to_contain_text("c.csv")
    settle(page)
    assert_usable(page)
    press(page, "Replace the old one")
    expect(reading).to_contain_text("80 cases")
    with page.expect_download() as saved:
        press(page, "Save these columns")
    saved.value.save_as(tmp_path / "columns.json")

    press(page, "Forget these files")
    drop(page, scores(0, 50, "m", "n"))
    expect(reading).to_contain_text("Monitors m, n")
    with page.expect_file_chooser() as chooser:
        press(page, "Load saved columns")
    chooser.value.set_files(tmp_path / "columns.json")
    expect(role(page, "n")).to_have_value("")

    # Damage that makes the library give up must not end the visit.
    page.set_input_files(".drop input", LOGS.parent.parent / "tables/damaged.parquet")
    expect(region(page, "question")).to_contain_text("damaged")
    page.problems.clear()
    press(page, "Remove damaged.parquet")
    expect(reading).to_contain_text("50 cases")


def test_random_steps_end_where_a_fresh_load_does(visit):
    tables = {
        "first.csv": scores(0, 45, "a", "b", "c"),
        "second.csv": scores(45, 75, "a", "b", "c"),
        "broken.csv": "id,label,a\nz1,1,1,1\n",
    }

    def drawn(page):
        expect(page.locator("[aria-busy]")).to_have_count(0)

    def when_shown(step):
        def take(page, rng):
            drawn(page)
            if page.locator("#settings").is_visible():
                page.locator(".desk details").evaluate_all(OPEN_ALL)
                step(page, rng)

        return take

    def fail(page, rng):
        drop(page, tables["broken.csv"], "broken.csv")
        expect(region(page, "question")).to_contain_text("broken.csv")
        press(page, "Remove broken.csv")

    def cancel(page, rng):
        page.locator("input#budget").fill(str(rng.randint(1, 20)))
        drawn(page)
        page.locator("[data-cancel]").dispatch_event("click")

    def remove(page, rng):
        if count := loaded(page).count():
            page.locator("[data-remove]").nth(rng.randrange(count)).click()

    def change_a_role_and_back(page, rng):
        drawn(page)
        if loaded(page).count():
            role(page, rng.choice("abc")).select_option(rng.choice(["Not used", "Slice"]))
            press(page, "Undo my choices")
            drawn(page)

    def check(page):
        page.locator("[data-resume]").dispatch_event("click")
        settle(page)
        fresh = visit(page.url.removeprefix(page.base))
        for name in loaded(page).all_inner_texts():
            drop(fresh, tables[name], name)
        expect(loaded(fresh)).to_have_text(loaded(page).all_inner_texts())
        settle(fresh)
        assert page.locator("[data-stale]").count() == 0
        assert page.evaluate(random_steps.SNAPSHOT) == fresh.evaluate(random_steps.SNAPSHOT)
        assert download(page, "CSV") == download(fresh, "CSV")

    steps = {
        **{f"move {turn}": when_shown(random_steps.move) for turn in range(3)},
        "go back": when_shown(random_steps.go_back),
        "cancel": when_shown(cancel),
        "fail": fail,
        "drop": lambda page, rng: drop(page, tables["first.csv"], "first.csv"),
        "drop another": lambda page, rng: drop(page, tables["second.csv"], "second.csv"),
        "remove": remove,
        "role": change_a_role_and_back,
        "reload": random_steps.reload,
    }
    page = visit("compare/")
    drop(page, tables["first.csv"], "first.csv")
    random_steps.random_walk(page, 1, steps, drawn, check, rounds=1)
