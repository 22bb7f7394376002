"""The editor and its workbench: what a visitor types is kept, and what it prints is shown."""

import json

from browser.random_steps import run_code, write_code
from playwright.sync_api import expect

PAGE, KEY = "practice/backup_deletion/", "observerbench:editor:backup_deletion"


def holds(page, source):
    expect(page.locator(".cm-line")).to_have_text(source.split("\n"))


def test_it_highlights_indents_undoes_and_lets_the_keyboard_through(visit):
    page = visit(PAGE, python=False)
    write_code(page, "def score(row):")
    page.keyboard.press("Enter")
    page.keyboard.type("return 1")
    source = "def score(row):\n    return 1"
    expect(page.locator(".editor-box textarea")).to_have_value(source)
    expect(page.locator(".tok-keyword")).to_have_text(["def", "return"])
    page.keyboard.press("Tab")
    expect(page.locator(".editor-box textarea")).to_have_value(source.replace("  ", "    "))
    for key in ("Shift+Tab", "Escape", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("[data-run]")).to_be_focused()
    for key in ("Shift+Tab", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("[data-run]")).to_be_focused()

    page.click("[data-restart]")
    expect(page.locator("#editor")).to_contain_text("Higher scores")
    page.locator("#editor").press("ControlOrMeta+z")
    holds(page, source)
    page.click("[data-restart]")
    page.reload()
    page.get_by_role("button", name="Bring back my code").click()
    holds(page, source)

    second = page.context.new_page()
    second.goto(page.url)
    holds(second, source)
    write_code(second, "x = 2")
    holds(page, "x = 2")
    page.locator("#editor").press("ControlOrMeta+z")
    holds(second, source)


def test_saved_code_opens_from_every_release_and_a_newer_ones_is_kept(visit, root):
    page = visit(PAGE, python=False)

    def open_saved(text):
        page.evaluate("([key, text]) => localStorage.setItem(key, text)", [KEY, text])
        page.reload()

    for release in ("1.0", "1.1"):
        saved = (root / "tests/saved" / release / "editor.json").read_text()
        open_saved(saved)
        holds(page, json.loads(saved)["source"])
    page.get_by_role("button", name="Bring back my code").click()
    holds(page, json.loads(saved)["replaced"][0])

    newer = saved.replace("editor.v1", "editor.v99")
    open_saved(newer)
    expect(page.locator(".editor-note")).to_contain_text("newer release")
    write_code(page, "x = 1")
    assert page.evaluate("(key) => localStorage.getItem(key)", KEY) == newer


def test_errors_printing_and_dropped_code(visit):
    page = visit(PAGE)
    message, printed = page.locator("[data-message]"), page.locator("[data-printed]")
    run_code(page, "x = 1\ndef score(row:\n")
    expect(message).to_contain_text("line 2: SyntaxError")
    expect(page.locator(".cm-line.faulty")).to_have_text("def score(row:")
    run_code(page, "print('no line end', end='')")
    expect(printed).to_have_text("no line end")

    latin = "# coding: latin-1\nwhile True: print('é' * 99)"
    dropped = {"name": "mine.py", "mimeType": "text/plain", "buffer": latin.encode("latin-1")}
    page.set_input_files(".drop input", dropped)
    holds(page, latin)
    expect(printed).to_have_text("no line end")
    page.locator("#editor").press("ControlOrMeta+Enter")
    expect(printed).to_contain_text("Only the first 20,000 characters")
    assert len(printed.text_content()) < 20_100
    page.set_input_files(".drop input", dropped | {"name": "next.py", "buffer": b"x = 2"})
    expect(message).to_contain_text("next.py will open when this run ends")
    page.click("[data-stop]")
    expect(message).to_have_text("Stopped.")
    holds(page, "x = 2")


def test_an_error_from_a_stopped_worker_leaves_the_next_one_running(visit):
    page = visit(PAGE, ready=True)
    # Python that is ended halfway sometimes throws as it goes.
    page.evaluate("""() => {
      const { terminate } = Worker.prototype;
      Worker.prototype.terminate = function () {
        terminate.call(this);
        setTimeout(() => this.dispatchEvent(new ErrorEvent("error", { message: "NoGilError" })));
      };
    }""")
    write_code(page, "print('started')\nwhile True: pass")
    page.click("[data-run]")
    expect(page.locator("[data-printed]")).to_contain_text("started")
    page.click("[data-stop]")
    expect(page.locator("[data-message]")).to_have_text("Stopped.")
    expect(page.locator("html")).not_to_have_attribute("data-scorer", "loading")
    assert page.get_attribute("html", "data-scorer") == "ready"


def test_without_codemirror_the_plain_editor_keeps_the_code(visit):
    page = visit(None, python=False)
    page.context.route("**/codemirror-*/**", lambda route: route.abort())
    page.goto(page.base + PAGE)
    expect(page.locator(".editor-note")).to_contain_text("This plain one works")
    page.fill("textarea#editor", "x = 1")
    page.reload()
    expect(page.locator("textarea#editor")).to_have_value("x = 1")
    page.context.close()
    page.problems.clear()
