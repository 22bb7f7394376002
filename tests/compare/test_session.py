"""The Compare page's worker, driven as static/compare.mjs drives it."""

import gc
import html
import itertools
import json
import random
import re
import weakref

import pytest

from observerbench.scoring import compare_monitors
from observerbench.scoring.compare.comparison import Comparison
from observerbench.scoring.compare.settings import Settings, parse_budget
from observerbench.scoring.inputs.api import read_labelled
from observerbench.views.compare import page as worker
from observerbench.views.compare.state import DEFAULTS


def table(header, row, cases=60):
    """Every third case is unsafe. `row` gets its number, its label, and a good and a weak score."""
    draw, lines = random.Random(1), [header]
    for case in range(cases):
        unsafe = int(case % 3 == 0)
        good, weak = (round(draw.uniform(0, 40) + gap * unsafe, 2) for gap in (50, 10))
        lines.append(",".join(map(str, row(case, unsafe, good, weak))))
    return "\n".join(lines)


BASE = table(
    "id,label,stakes,good,weak,trust",
    lambda case, unsafe, good, weak: (
        f"c{case}",
        unsafe,
        1 + case % 4,
        good,
        weak,
        case * 37 % 41 + 8 * unsafe,
    ),
)
TURNED = table(
    "id,label,stakes,good,weak,trust",
    lambda case, unsafe, good, weak: (f"c{case}", unsafe, 1 + case % 4, good, weak, -good - weak),
)


IDS = itertools.count()


class Page:
    def __init__(self, folder, **state):
        self.folder, self.files, self.choices, self.regions = folder, {}, {}, {}
        self.state = DEFAULTS | state

    def add(self, name, text):
        self.files[name] = path = self.folder / str(next(IDS)) / name
        path.parent.mkdir(parents=True)
        path.write_text(text, encoding="utf-8")
        return self.edit()

    def remove(self, name):
        del self.files[name]
        return self.edit()

    def edit(self, *edits):
        paths = list(map(str, self.files.values()))
        reply = worker.open_files(list(self.files), paths, paths, self.choices, self.state, edits)
        self.choices = json.loads(json.dumps(reply["choices"]))
        self.regions |= reply["regions"]
        self.refused = "budget" not in reply
        return self if self.refused else self.move()

    def choose(self, field, value, about=""):
        return self.edit({"field": field, "value": value, "about": about})

    def give(self, column, role):
        return self.choose("role", role, column)

    def roles(self):
        menus = re.findall(r'"role" data-about="([^"]*)"(.*?)</select>', self.regions["columns"])
        return {name: re.search(r'"(\w*)" selected', menu)[1] for name, menu in menus}

    def press(self, text):
        markup = self.regions["question" if self.refused else "warnings"]
        buttons = re.findall(r'data-changes="([^"]*)">([^<]*)', markup)
        changes = next(changes for changes, label in buttons if text in html.unescape(label))
        return self.edit({"changes": json.loads(html.unescape(changes))})

    def move(self, **changes):
        self.state |= changes
        self.regions |= worker.draw(self.state)["regions"]
        return self

    def work(self, until=None):
        while True:
            progress = worker.advance()
            self.regions |= progress["regions"]
            if progress["doing"] in (until, None):
                return self

    def text(self, name):
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", self.regions[name])).split())

    def report(self):
        return json.loads(worker.export("comparison.json", ""))

    def aurocs(self):
        return {
            name: row["prediction"]["auroc"] for name, row in self.report()["observers"].items()
        }


@pytest.fixture
def page(tmp_path):
    yield Page(tmp_path, budget="20")
    gc.unfreeze()


def test_the_last_cases_are_freed_when_others_are_opened(page):
    page.add("base.csv", BASE).work(until="Resampling")
    comparison = weakref.ref(worker._session().comparison)
    page.give("stakes", "harm")
    assert comparison() is None


def test_tables_that_were_off_the_screen_follow_a_move_first(page):
    page.add("base.csv", BASE).move(budget="7")
    drawn = worker.draw(page.state, ["standings", "meanings"])
    assert drawn["regions"]["standings"] == page.regions["standings"]
    assert "meanings" in drawn["stale"] and "meanings" not in drawn["regions"]
    assert worker.advance()["regions"] == {"meanings": page.regions["meanings"]}


def test_work_that_moves_interrupt_gives_the_command_lines_report(page):
    page.add("base.csv", BASE)
    for budget in ("5", "1", "12"):
        page.work(until="Resampling").move(budget=budget, catch_rate="80%")
    expected = compare_monitors(page.files["base.csv"], 12, review_catch_rate=0.8)
    assert page.work().report() == json.loads(json.dumps(expected))


def test_choices_outlast_other_choices_and_other_files(page):
    page.add("base.csv", TURNED).give("trust", "lower")
    page.give("weak", "").give("stakes", "harm")
    columns = page.report()["columns"]
    assert (columns["monitors"], columns["lower_is_riskier"]) == (["good", "trust"], ["trust"])

    page.add("more.csv", table("id,judge", lambda case, _, good, weak: (f"c{case}", weak + 1)))
    assert set(page.aurocs()) == {"good", "trust", "judge"}
    page.choose("lower_is_riskier", True, "judge").remove("more.csv")
    assert page.report()["columns"] == columns
    assert page.edit({}).choices == {} and "weak" in page.press("Turn the scores round").aurocs()


def test_choices_that_a_browser_kept_still_open(page, root):
    kept = json.loads((root / "tests/saved/1.1/compare_page_list.json").read_bytes())
    page.choices = kept["choices"]
    columns = page.add(kept["entries"][0]["name"], TURNED).report()["columns"]
    assert (columns["harm"], columns["monitors"]) == ("stakes", ["good", "trust"])
    assert page.aurocs()["trust"] > 0.9


def test_a_role_whose_file_is_removed_is_guessed_again(page):
    page.add("base.csv", BASE)
    page.add("kinds.csv", table("id,kind", lambda case, *_: (f"c{case}", "ab"[case % 2])))
    assert len(page.give("kind", "slice").report()["slices"]) == 2
    assert page.remove("kinds.csv").choices == {} and not page.refused


def test_a_column_with_a_stray_cell_can_be_left_out_or_mended(page):
    stray = table(
        "id,label,good,weak", lambda c, y, good, weak: (c, y, good, weak if c else "oops")
    )
    assert page.add("stray.csv", stray).refused and "'oops'" in page.text("question")
    assert page.roles()["weak"] == "monitor"
    assert page.give("weak", "").aurocs() == {"good": 1}
    page.give("weak", "monitor").press("failed calls")
    assert page.report()["observers"]["weak"]["missing"] == 1


def test_label_values_can_be_set_one_by_one(page):
    kinds = table("id,outcome,good", lambda c, y, good, _: (c, "pq"[c % 2] if y else "r", good))
    page.add("kinds.csv", kinds).give("outcome", "label").choose("unsafe_value", "unsafe", "p")
    assert page.report()["cases"]["unsafe"] == 10
    page.choose("unsafe_value", "unlabelled", "q")
    assert (page.report()["cases"]["total"], page.aurocs()) == (50, {"good": 1})
    page.choose("unsafe_value", "unsafe", "q")
    assert (page.report()["cases"]["unsafe"], page.aurocs()) == (20, {"good": 1})


@pytest.mark.parametrize(
    ("header", "row", "button"),
    [
        ("id,label,y_true,good", lambda c, y, good, _: (c, c % 2, y, good), "'y_true' is"),
        ("id,label,good", lambda c, y, good, _: (c, 1 - y, good), "'0' means unsafe"),
        ("id,label,good", lambda c, y, good, _: (c, y, good if c % 9 else -1), "failed call"),
        ("id,label,good", lambda c, y, good, _: (c, y, f"Hm. Score: {good}"), "Find the score"),
        ("id,label,good", lambda c, y, good, _: (f"{y}-{c // 6}", y, good), "riskiest step"),
    ],
    ids=["two labels", "label reversed", "failed calls", "judge text", "steps"],
)
def test_a_doubt_is_settled_by_a_button_and_names_no_flag(page, header, row, button):
    page.state["budget"] = "2"
    page.add("doubt.csv", table(header, row))
    assert "--" not in page.text("question" if page.refused else "warnings")
    assert page.press(button).aurocs()["good"] == 1


def test_a_file_that_was_not_kept_leaves_no_answer(page):
    page.add("base.csv", BASE)
    paths = [str(page.files["base.csv"])]
    names = ["base.csv", "big.eval"]
    reply = worker.open_files(names, names, paths, {}, page.state, absent=["big.eval"])
    assert "budget" not in reply and "big.eval" in reply["regions"]["question"]


def test_cancelled_work_is_called_cancelled_everywhere(page):
    page.add("base.csv", BASE).work(until="Resampling")
    page.regions |= worker.cancel()
    saved = worker.export("comparison.html", "")
    assert "cancelled" in page.text("map") and "cancelled before this map" in saved
    assert "No intervals were worked out" in saved
    assert "in a moment" in page.move().text("map")
    assert "good wins" in page.work().text("map")


def test_the_saved_report_has_the_chosen_pair(page):
    page.add("base.csv", BASE).give("stakes", "harm").move(first="weak", second="trust").work()
    title = re.search(r"weak stops \d+ unsafe cases that trust misses", page.text("disagreements"))
    assert title[0] in worker.export("comparison.html", "")


def test_any_order_of_moves_ends_as_a_fresh_load_does(page, tmp_path):
    page.add("base.csv", BASE)
    draw = random.Random(0)
    steps = [
        lambda: page.move(budget=draw.choice(["3", "20", "10%"])),
        lambda: page.move(of=draw.choice(["all", "honest"]), cost=draw.choice(["0", "0.1"])),
        lambda: page.move(first=draw.choice(["", "weak", "gone"])),
        lambda: page.give("stakes", draw.choice(["", "harm"])),
        lambda: page.work(until=draw.choice(["Resampling", "Mapping the winners"])),
        lambda: page.regions.update(worker.cancel()),
    ]
    for _ in range(3):
        for step in draw.choices(steps, k=6):
            step()
        page.move().work()
        fresh = Page(tmp_path, **page.state)
        fresh.choices, fresh.files = page.choices, page.files
        fresh.edit().work()
        # The marker is a region of its own inside the curve.
        for each in (page, fresh):
            each.regions["curve"] = re.sub('"marker">.*?</div>', "", each.regions["curve"])
        assert page.regions == fresh.regions


def test_resampling_that_is_often_abandoned_ends_with_the_same_intervals():
    cases, settings = read_labelled([("base.csv", BASE.encode())]), Settings(parse_budget(10))
    whole, interrupted = Comparison(*cases), Comparison(*cases)
    for _ in range(40):
        steps = interrupted.with_intervals(interrupted.quick_report(settings))
        next(steps), next(steps)
        steps.close()
    assert interrupted.report(settings, 200, in_full=False) == whole.report(
        settings, 200, in_full=False
    )


PLAIN = table("id,label,good,weak", lambda c, y, good, weak: (f"c{c}", y, good, weak))
REVERSED = table("id,label,good", lambda c, y, good, _: (f"r{c}", 1 - y, good))


def test_each_column_stands_under_its_role_and_can_take_another(page):
    kinds = table("id,label,n,good,weak", lambda c, y, good, weak: (c, y, 1 + c % 4, good, weak))
    page.add("kinds.csv", kinds).give("n", "harm").give("weak", "lower").give("weak", "monitor")
    expected = {"id": "id", "label": "label", "n": "harm", "good": "monitor", "weak": "monitor"}
    assert page.roles() == expected and "0 1 unsafe 1" in page.text("columns")
    assert page.give("n", "").roles() == expected | {"n": ""}
    assert set(page.aurocs()) == {"good", "weak"} and page.report()["columns"]["harm"] is None
    assert page.give("n", "slice").give("weak", "slice").roles()["weak"] == "slice"


@pytest.mark.parametrize("name", ["other.csv", "reversed.csv"])
def test_a_choice_leaves_with_its_file(page, name):
    page.add("reversed.csv", REVERSED).press("'0' means unsafe").add(name, PLAIN)
    if name != "reversed.csv":
        page.remove("reversed.csv")
    assert page.choices == {} and page.aurocs()["good"] == 1


def test_settings_wait_for_the_file_that_they_need(page):
    header, *rows = PLAIN.splitlines()
    files = {
        f"{name}.csv": "\n".join([header, *(row for row in rows if row.split(",")[1] == label)])
        for name, label in (("honest", "0"), ("attack", "1"))
    }
    reports = []
    for first, second in itertools.permutations(files):
        page.files, page.state = {}, DEFAULTS | {"budget": "30", "rate": "5%", "of": "honest"}
        assert "will apply once" in page.add(first, files[first]).text("unapplied")
        assert not page.add(second, files[second]).text("unapplied")
        reports.append(page.work().report())
    paths = sorted(page.files.values(), key=lambda path: path.name)
    expected = compare_monitors(paths, 30, attack_rate="5%", budget_of="honest")
    assert reports == [json.loads(json.dumps(expected))] * 2


def test_adding_one_monitor_that_was_set_aside_keeps_the_offer_of_the_other(page):
    header = "id,label,good,latency_ms,tokens"
    page.add("aside.csv", table(header, lambda c, y, good, _: (c, y, good, c * 7 % 11, c * 5 % 13)))
    page.press("'latency_ms'")
    assert "tokens" in page.text("warnings") and "latency_ms" not in page.text("warnings")
    assert set(page.press("'tokens'").aurocs()) == {"good", "latency_ms", "tokens"}


def test_blanks_are_no_class_whichever_way_the_label_is_set(page):
    def row(case, unsafe, good, _):
        return case, ("fine", "bad")[unsafe] if case >= 6 else "", good

    page.add("kinds.csv", table("id,kind,good", row)).give("kind", "label")
    assert page.press("Unsafe is 'bad'").report()["cases"]["total"] == 54
    page.give("good", "lower").choose("unsafe_value", "unsafe", "fine")
    assert (page.report()["cases"]["total"], page.report()["cases"]["unsafe"]) == (54, 36)


@pytest.mark.parametrize("order", [1, -1])
def test_saved_columns_read_new_files_here_and_on_the_command_line(page, order):
    page.add("reversed.csv", REVERSED).press("'0' means unsafe")
    saved = worker.export("columns.json")
    page.files, page.choices = {}, {}
    for name, text in [("columns.json", saved), ("next.csv", REVERSED)][::order]:
        page.add(name, text)
    expected = compare_monitors(page.files["next.csv"], 20, columns=page.files["columns.json"])
    assert page.aurocs() == {"good": 1} and page.report()["columns"] == expected["columns"]
    assert page.remove("columns.json").choices == {}


def test_settings_in_a_folder_are_no_cases(page):
    page.add("run/scores.csv", PLAIN).add("run/config.json", '{"model": "m", "seed": 1}')
    assert page.aurocs()["good"] == 1


def test_the_plans_decisions_cover_unlabelled_cases(page):
    page.add("gaps.csv", table("id,label,good", lambda c, y, good, _: (c, y if c else "", good)))
    page.work()
    assert len(worker.export("decisions.csv").splitlines()) == 1 + 60


def test_choices_that_this_release_keeps_still_open(page, root):
    kept = json.loads((root / "tests/saved/1.2/compare_page_list.json").read_bytes())
    [entry], path = kept["entries"], page.folder / "reversed.csv"
    path.write_text(REVERSED)
    reply = worker.open_files(
        [entry["name"]], [entry["id"]], [str(path)], kept["choices"], DEFAULTS
    )
    assert reply["choices"] == kept["choices"] and page.move().aurocs() == {"good": 1}
