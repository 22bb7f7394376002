"""After any steps, a live page equals a fresh load of its address with the same inputs."""

import pytest
from browser.random_steps import (
    SNAPSHOT,
    go_back,
    move,
    random_walk,
    reload,
    run_code,
    settle,
    write_code,
)
from playwright.sync_api import expect

from observerbench.scoring.tasks.catalogue import LEADERBOARDS

NAVIGATING = {"move": move, "move again": move, "go back": go_back, "reload": reload}
NO_RESULT = "The editor holds a working observer"


def fresh_load(page, repeat=None):
    fresh = page.context.new_page()
    fresh.goto(page.url)
    if repeat:
        repeat(fresh)
    settle(fresh)
    seen = fresh.evaluate(SNAPSHOT)
    fresh.close()
    return seen


def sort(page, rng):
    page.locator("details.whole-board").evaluate_all("all => all.forEach(one => one.open = true)")
    page.locator("[data-sort]").nth(rng.randrange(4)).click()


@pytest.mark.parametrize(
    "address",
    [
        "leaderboards/backup_deletion/",
        "leaderboards/ioi_gpt2/",
        "leaderboards/ioi_gpt2/entries/additive/",
        "leaderboards/reported_ioi_gpt2/",
        "heads/",
    ],
)
def test_a_page_of_controls(visit, address):
    def check(page):
        seen = page.evaluate(SNAPSHOT)
        assert None not in seen.values()
        assert seen == fresh_load(page)

    page = visit(address)
    steps = NAVIGATING | ({"sort": sort} if page.locator("[data-sort]").count() else {})
    random_walk(page, 1, steps, settle, check, rounds=1)


class Visitor:
    """Works at a page's workbench, and knows which input the page should be showing."""

    def __init__(self, source, file=None):
        self.source, self.file, self.repeat = source, file, None

    def run(self, page, rng):
        run_code(page, self.source.format(rng.randint(1, 3)))
        self.scored(page, run_code)

    def drop(self, page, rng=None):
        page.set_input_files("[data-workbench] .drop input", self.file)
        expect(page.locator("[data-stop]")).to_be_disabled()
        self.scored(page, self.drop)

    def scored(self, page, repeat):
        expect(page.locator("[data-message]")).to_be_empty()
        self.repeat, self.setting = repeat, self.setting_of(page)

    def fail(self, page, rng):
        run_code(page, "def score(:")
        expect(page.locator("[data-message]")).to_contain_text("SyntaxError")
        self.repeat = None

    def stop(self, page, rng):
        write_code(page, "print('on')\nwhile True: pass")
        page.click("[data-run]")
        expect(page.locator("[data-printed]")).to_have_text("on")
        move(page, rng)
        page.click("[data-stop]")
        self.repeat = None

    def reload(self, page, rng):
        reload(page, rng)
        self.repeat = None

    def setting_of(self, page):
        return page.evaluate("document.querySelector('#measurements')?.value")

    def check(self, page):
        holds = self.repeat and self.setting == self.setting_of(page)
        seen, fresh = page.evaluate(SNAPSHOT), fresh_load(page, holds and self.repeat)
        if not holds and "scorecard" in seen:
            # An earlier result may stay on the page, marked as that.
            assert seen["scorecard"] is None or NO_RESULT in seen["scorecard"]
            assert page.locator("[data-doubt]").is_visible() == (seen["scorecard"] is None)
            seen["scorecard"] = fresh["scorecard"]
        assert seen == fresh


@pytest.mark.parametrize(
    ("address", "source", "file", "seed"),
    [
        (
            "walkthrough/?choice=A",
            "score = lambda row: row['severity'] % ({} + 1)",
            "backup_deletion/entries/B/predictions.csv",
            3,
        ),
        (
            "practice/induction_copy_gpt2/",
            "predict = lambda rows: [row['mask_bits'].count('1') / {} for row in rows]",
            "induction_copy_gpt2/entries/additive/predictions-b040.csv",
            2,
        ),
        (
            "practice/control_analytic/",
            "estimate = lambda state: state[0] / {}\ndirection = lambda state: [1] * len(state)",
            None,
            1,
        ),
    ],
    ids=["walkthrough", "practice", "control"],
)
def test_a_page_with_a_workbench(visit, address, source, file, seed):
    visitor = Visitor(source, file and LEADERBOARDS / file)
    steps = {"move": move, "go back": go_back, "reload": visitor.reload}
    steps |= {name: getattr(visitor, name) for name in ("run", "fail", "stop")}
    if file:
        steps["drop"] = visitor.drop
    page = visit(address)
    random_walk(page, seed, steps, settle, visitor.check, rounds=1)
    # The walk may have ended with no result on show.
    if not visitor.repeat:
        random_walk(page, seed, {"run": visitor.run, "move": move}, settle, visitor.check, rounds=1)
