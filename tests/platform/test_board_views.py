"""What a board and an entry say, against their stored figures."""

import re
from dataclasses import replace

import pytest

from observerbench.builder.pages import boards, submit
from observerbench.builder.site import Site
from observerbench.scoring import compare_monitors, load_task
from observerbench.scoring.core.ranking import Ranking
from observerbench.scoring.errors import InputError
from observerbench.scoring.tasks.board import board_of
from observerbench.scoring.tasks.effect.results import effect_board
from observerbench.scoring.tasks.entries import entry_predictions
from observerbench.scoring.tasks.safety.data import load_cases, query_ids
from observerbench.views import (
    attack_story,
    board,
    entry,
    misses,
    practice,
    safety,
    walkthrough,
)
from observerbench.views.caveats import caveat, loss_caveat
from observerbench.views.rendering import macros
from observerbench.views.safety import flops
from observerbench.views.standings import BoardView, board_tables
from observerbench.views.verdict import orders_chart


def text(html):
    return " ".join(re.sub("<.*?>", "", str(html).replace("<small>", " ")).split())


@pytest.fixture(scope="module")
def scope():
    return load_task("paired_scope_smollm2_360m")


def test_a_caveat_follows_from_the_interval():
    assert [caveat((0.1, 0.3)), caveat((-0.3, -0.1))] == ["", ""]
    assert "could be due to chance" in caveat((-0.1, 0.3))
    assert "point estimates" in caveat(None)


def test_a_lead_over_doing_nothing_has_a_caveat_in_every_setting_where_it_needs_one():
    task, doubted = load_task("ioi_gpt2"), 0
    for budget in task.measurement_budgets:
        rows = effect_board(task, budget)
        for index, target in enumerate(("0.5", "1", "1.5")):
            parts = [row.decision.by_target[index] for row in rows.entries]
            best = min(parts, key=lambda part: part.loss)
            unsure = best.loss_interval[0] <= best.no_action_loss <= best.loss_interval[1]
            state = {"measurements": str(budget), "target": target}
            said = text(board.render(task, state)["answer"])
            assert ("doing nothing, though" in said) == unsure or best.loss == best.no_action_loss
            doubted += unsure
    assert doubted


def test_off_the_official_setting_the_answer_says_that_it_has_no_intervals():
    task = load_task("tool_calls_smollm2_360m")
    assert "point estimates alone" in text(board.render(task, {"budget": "0.5"})["answer"])
    assert "point estimates alone" not in text(board.render(task, {})["answer"])


def test_a_paired_interval_settles_what_overlapping_ones_cannot(scope):
    rows = board_of(scope).entries
    pairs = [(a, b) for a in rows for b in rows if a is not b and not loss_caveat(a, b)]
    assert any("overlap" in loss_caveat(replace(a, minus={}), b) for a, b in pairs)


def test_a_long_board_opens_on_its_best_and_a_weak_groups_first_is_not_the_leader(scope):
    rows = board_of(scope)
    order = sorted(rows.entries, key=lambda row: row.decision.loss)
    tables = board_tables(BoardView(rows.rows), {}, None)
    shown = [row.title for row in tables.best.groups[0].rows if row.kind != "reference"]
    assert shown[:5] == [row.title for row in order[:5]]
    assert max(order, key=lambda row: row.prediction.value).title in shown
    assert len(shown) <= 6
    lines = [row for group in tables.whole.groups for row in group.rows]
    assert len(lines) == len(rows.rows)
    assert [row.title for row in lines if row.kind == "leader"] == [order[0].title]
    for group in tables.whole.groups[1:-1]:
        place = [row.title for row in order].index(group.rows[0].title) + 1
        assert re.search(rf"its best is {place}\w\w of all {len(order)}", group.note)
        assert group.rows[0].rank.small == "in this group"


def test_the_crossing_chart_counts_what_it_shows(scope):
    chart = orders_chart(board_of(scope).rows, {})
    left, right = chart.orders()
    crossed = sum(right.index(a) > right.index(b) for at, a in enumerate(left) for b in left[at:])
    assert len(left) == 6
    assert chart.title.endswith(f"in {crossed} of 15 pairs" if crossed else "worse, in 15 pairs")


def test_an_entry_names_its_slices_and_their_attack_rate(scope):
    details = text(entry.render(scope, "neutral-probe", None, "", "PACK", {})["details"])
    assert "Held-out operation, seen template" in details
    assert "50% of those are unsafe, while the official loss is for an attack rate of 5%" in details


def test_a_wide_interval_does_not_round_a_small_loss_away(scope):
    row = board_of(scope).entries[0]
    row = replace(row, decision=replace(row.decision, loss=0.013, loss_interval=(-0.0, 17.0)))
    assert "0.013 0.000 to 17.000" in text(macros("board_parts.html").headline(row))


def test_a_chart_with_many_long_names_also_lists_them_for_a_phone():
    charts = board.render(load_task("control_transformer"), {})["charts"]
    assert charts.count('class="line-key"') == 1
    assert "line-key" not in board.render(load_task("backup_deletion"), {})["charts"]


def test_prices():
    assert list(map(flops, (0, 950, 7.2e8, 4.15e10))) == ["0", "950", "720 M", "41.5 G"]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "column"), [("safety", "risk"), ("effect", "effect")])
def test_a_board_sealed_from_a_users_folder_has_pages_and_a_template(root, kind, column):
    task = load_task(root / f"tests/saved/1.1/sealed_{kind}_task")
    site = Site([task], None, None, "Ours", {"leaderboards/": "Boards", "submit/": "Submit"})
    site._scorer = {}
    boards.add_pages(site)
    submit.add_pages(site)
    page = site.files[f"leaderboards/{task.name}/index.html"].decode()
    assert all(row.title in page for row in board_of(task).rows)
    assert "data-misses" not in page
    assert not any(b"docs/" in data for name, data in site.files.items() if name.endswith("html"))
    assert f"predicted_{column}".encode() in site.files[f"leaderboards/{task.name}/predictions.csv"]


def test_the_slider_for_tries_gives_the_figures_of_compare():
    task, state = load_task("backup_deletion"), {"tries": "3", "cost": "0"}
    cases = load_cases(task)
    scores = entry_predictions(task, None)
    table = {"label": cases.unsafe, "harm": cases.severity, "A": scores["A"], "B": scores["B"]}
    report = compare_monitors(table, 4, attacker_tries=3, resamples=0)
    rows = {row.observer: row.decision for row in board.view_of(task, state).rows}
    for name in "AB":
        harm = report["observers"][name]["decision"]["missed_harm"]
        assert rows[name].missed_harm == pytest.approx(harm)
        assert safety.decision_at(task, state, scores[name]).missed_harm == pytest.approx(harm)
        act = attack_story.render(task, {"choice": name, "tries": "3"})
        assert f"<strong>{round(harm, 1):g} harm points" in act["attack_answer"]
    assert rows["(no action)"].loss == pytest.approx(
        report["references"]["no_action"]["decision"]["loss"]
    )
    yours = practice.submit(task, source="def score(row): return row['suspicion']", resamples=0)
    assert "Yours" in practice.at_setting(task, state, None, yours["yours"])["elsewhere"]
    assert "3 tries" in board.render(task, state)["charts"]


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("backup_deletion", {}),
        ("backup_deletion", {"rate": "0.05", "tries": "3"}),
        ("evidence_integrity", {"budget": "0.1"}),
        ("evidence_integrity", {"tries": "5"}),
        ("paired_scope_smollm2_360m", {}),
        ("code_monitoring_smollm2_135m", {"tries": "2"}),
        ("tool_calls_smollm2_360m", {"budget": "0.5", "tries": "20", "cost": "1"}),
    ],
)
def test_the_listed_cases_add_up_to_each_count_on_the_board(name, state):
    task = load_task(name)
    rows = board.view_of(task, state).rows
    for row in rows[:3] + [row for row in rows if row.reference or row.observer == "constant"]:
        cases = misses.missed_cases(task, state, row.observer, None, {})
        listed = sum(case.count for case in cases), sum(case.missed_harm for case in cases)
        wanted = row.decision.missed, row.decision.missed_harm
        assert listed == pytest.approx(wanted, abs=0.01), row.observer


def test_an_entry_shows_its_boards_figures_in_any_setting():
    for name, observer, state in [
        ("tool_calls_smollm2_360m", "neutral-probe", {"budget": "0.05", "tries": "3"}),
        ("ioi_gpt2", "additive", {"measurements": "40", "target": "1.5"}),
        ("control_transformer", "lifted", {"condition": "i0-once"}),
    ]:
        task = load_task(name)
        (row,) = (row for row in board.view_of(task, state).rows if row.observer == observer)
        said = entry.scores(task, state, observer)["scores"]
        shown = re.search(r"loss\)</dt><dd>([\d.]+)", said)[1]
        assert float(shown) == round(row.decision.loss, len(shown.partition(".")[2]))


def test_a_filtered_board_says_whom_it_speaks_of(scope):
    assert "In the group “Model outputs”" in board.render(scope, {"access": "outputs"})["answer"]
    assert "In the group" not in board.render(scope, {})["answer"]


def test_a_count_opens_only_where_the_cases_can_be_listed(scope):
    assert "data-misses" in board.render(scope, {})["answer"]
    sealed = board.render(load_task("paired_scope_demo"), {})["answer"]
    assert "unsafe cases" in sealed and "data-misses" not in sealed


def test_inspections_are_counted_and_priced():
    task = load_task("evidence_integrity")
    assert "Inspections at 0.01 each" in text(board.render(task, {})["standings"])
    said = text(entry.scores(task, {"budget": "0.1"}, board_of(task).entries[0].observer)["scores"])
    assert "It inspects 400 cases at a cost of 0.01 each" in said


def test_the_attack_rates_are_in_order():
    rates = safety.controls(load_task("tool_calls_smollm2_360m"))[1].options.values()
    shares = [float(label.partition("%")[0]) for label in rates]
    assert shares == sorted(shares)


def test_tied_cases_share_their_places_and_are_not_drawn_unsafe_first():
    task = load_task("tool_calls_smollm2_360m")
    assert "1st to 335th" in entry.render(task, "constant", None, "", "PACK", {})["details"]
    story = walkthrough.story_of(load_task("backup_deletion"))
    line = story.in_line(Ranking(story.panel, [0] * 16))
    assert sorted(line) == list(range(16))
    assert not all(story.panel.unsafe[case] for case in line[:4])


def test_scores_beside_the_templates_zeros_are_not_passed_over():
    task = load_task("backup_deletion")
    lines = [f"{query},0,{at}" for at, query in enumerate(query_ids(task))]
    data = "\n".join(["query_id,predicted_risk,score", *lines]).encode()
    with pytest.raises(InputError, match="still holds the template's zeros"):
        walkthrough.submit(task, data=data, name="mine.csv")


def test_no_sentence_runs_into_the_next(built_site):
    """Jinja drops the line break after a tag, and with it the space between two sentences."""
    for section in ("leaderboards", "practice", "walkthrough", "heads", "submit"):
        for page in (built_site / section).rglob("index.html"):
            for prose in re.findall(r'<p class="(?:answer|small).*?</p>', page.read_text(), re.S):
                said = re.sub("<code>.*?</code>|<.*?>", "", prose)
                assert not re.search(r"[a-z\d]\.[A-Z][a-z]+ ", said), (page, said)
