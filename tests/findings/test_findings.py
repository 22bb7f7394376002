"""The findings' verdicts follow from the intervals, and its figures from the boards."""

import html
import re
from itertools import combinations
from urllib.parse import parse_qsl

import pytest

from observerbench.builder.build import draft_site
from observerbench.builder.contrasts import (
    Contrast,
    Figures,
    Replication,
    contrast,
    decisions_differ,
    orders_reverse,
    sure_orders,
    tally,
)
from observerbench.builder.pages import findings
from observerbench.builder.retests import (
    harms_contrast,
    measured,
    rare_contrast,
    refits,
    reuse_test,
)
from observerbench.builder.tool_requests import LEAD_BOARD
from observerbench.scoring import load_task, score
from observerbench.scoring.core.uncertainty import sign
from observerbench.scoring.tasks.board import board_of
from observerbench.views import board

YES, NO, UNCLEAR = Replication
ABOVE, BELOW, ACROSS = [0.1, 0.2], [-0.2, -0.1], [-0.1, 0.2]


def pair(unit, prediction, loss):
    return Contrast(None, ("a", "b"), Figures(unit, 0, 0, prediction), Figures("loss", 0, 0, loss))


@pytest.mark.parametrize(
    ("unit", "prediction", "loss", "verdict"),
    [
        ("AUROC", ABOVE, ABOVE, YES),
        ("AUROC", BELOW, BELOW, YES),
        ("AUROC", ABOVE, BELOW, NO),
        ("MAE", BELOW, ABOVE, YES),
        ("MAE", BELOW, BELOW, NO),
        ("MAE", BELOW, ACROSS, UNCLEAR),
        ("AUROC", ACROSS, ABOVE, UNCLEAR),
        ("AUROC", None, None, UNCLEAR),
    ],
)
def test_a_reversal_needs_both_intervals(unit, prediction, loss, verdict):
    assert orders_reverse(pair(unit, prediction, loss)) is verdict


@pytest.mark.parametrize(
    ("loss", "reported", "verdict"),
    [(BELOW, 1, YES), (ACROSS, 1, NO), (ACROSS, 0.15, UNCLEAR), (ACROSS, None, UNCLEAR)],
)
def test_no_difference_is_claimed_only_below_the_reported_size(loss, reported, verdict):
    assert decisions_differ(pair("AUROC", ACROSS, loss), reported) is verdict


def test_sure_orders_count_each_pair_by_its_two_intervals():
    task = load_task(LEAD_BOARD)
    gaps = [one.minus[other.observer] for one, other in combinations(board_of(task).entries, 2)]
    signs = [sign(gap.prediction) * sign(gap.loss) for gap in gaps]
    assert sure_orders(task) == (signs.count(-1), signs.count(1), len(signs))


def test_a_tally_hides_no_verdict():
    assert tally([UNCLEAR, YES, NO]) == (
        "Repeated on 1 of 3; did not repeat on 1; can’t be told on 1"
    )


def test_reuse_is_judged_by_the_refit_against_the_moved_monitor():
    task = load_task("tool_calls_smollm2_1_7b")
    found, verdict = reuse_test(task)
    refit = score(task, task.folder / "entries/score-distribution/predictions.csv", resamples=0)
    assert found.prediction.first == pytest.approx(refit["prediction"]["auroc"], abs=1e-6)
    low, high = found.prediction.interval
    assert low < found.prediction.first - found.prediction.second < high
    assert low < 0 < high and verdict is UNCLEAR


def test_an_end_near_zero_shows_its_side():
    assert Figures("AUROC", 1, 1, [-0.0002, 0.02]).difference == "−0.00020 to 0.02000"


def test_missed_attacks_are_those_that_the_scorer_counts():
    task = load_task("code_monitoring_smollm2_135m")
    result = score(task, task.folder / "entries/text/predictions.csv", resamples=0)
    assert contrast(task, "text", "constant").decision.first == pytest.approx(
        result["decision"]["missed"]
    )


@pytest.fixture(scope="module")
def site():
    site = draft_site()
    findings.add_pages(site)
    return site


def page_at(site, address):
    return site.files[f"{address}index.html"].decode()


def words_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def rows_behind(site, markup):
    """The rows of the board that the markup's first link to one opens, at that link's setting."""
    name, query = re.search(r'leaderboards/(\w+)/\??([^"]*)"', markup).groups()
    task, state = site.task(name), dict(parse_qsl(html.unescape(query)))
    offered = {control.name: control.options for control in board.controls(task)}
    assert all(value in offered[setting] for setting, value in state.items())
    return {row.observer: row for row in board.view_of(task, state).rows}


def test_reported_figures_stand_beside_freshly_scored_ones(site):
    text = words_of(page_at(site, findings.COMPARISONS))
    assert "AUROC 0.893 vs 0.870 missed 10.80 vs 9.07 Reported" in text
    task = load_task("ioi_gpt2")
    files = (task.folder / f"entries/{n}/predictions-b160.csv" for n in ("pairwise", "direct-loss"))
    losses = [score(task, file, resamples=0)["decision"]["loss"] for file in files]
    assert "loss {:.3f} vs {:.3f}".format(*losses) in text


def test_a_finding_is_a_claim_one_picture_and_the_board_that_has_its_figures(site):
    sections = dict(
        re.findall(r'(?s)<section[^>]*id="(\w+)">(.*?)</section>', page_at(site, "findings/"))
    )
    assert len(sections) == 6
    for section in sections.values():
        assert (section.count("<h2"), section.count("<figure")) == (1, 1)
        rows = rows_behind(site, section).values()
        shown = {f"{x:.2f}" for row in rows for x in (row.decision.loss, row.prediction.value or 0)}
        shown |= {f"{getattr(row.decision, 'missed', 0):.1f}" for row in rows}
        assert set(re.findall(r"<b>(.*?)</b>", section)) <= shown
    chosen = rows_behind(site, sections["search"])["thompson"].decision.loss
    assert f"{chosen:.4f}" in sections["search"]


def test_a_rare_attack_link_opens_the_board_where_it_has_those_misses(site):
    table = page_at(site, findings.COMPARISONS)
    rare = [row for row in table.split("<tr") if "1% of calls wrong" in row]
    assert len(rare) == len(measured(site, "tool_calls"))
    for row in rare:
        rows = rows_behind(site, row)
        missed = [rows[name].decision.missed for name in ("self-check", "sae-probe")]
        assert "missed {:.2f} vs {:.2f}".format(*missed) in words_of(row)


def test_the_first_of_the_refits_is_the_boards_own_fit(site):
    task = site.task(LEAD_BOARD)
    context = contrast(task, "verdict-probe", "neutral-probe")
    fixed = {"harms": harms_contrast(task), "rare": rare_contrast(task), "context": context}
    for name, found in fixed.items():
        for column, figures in (("auroc", found.prediction), ("decision", found.decision)):
            gap = figures.first - figures.second
            assert refits(task, name, column)[0] == pytest.approx(gap, abs=1e-5)


def test_a_link_to_a_file_says_so(site):
    links = re.findall(r'href="[^"]*\.json">(.*?)</a>', page_at(site, findings.COMPARISONS))
    assert links and all(text.endswith("(JSON)") for text in links)


def test_the_anchors_of_earlier_releases_are_on_both_pages(site):
    anchors = "effects safety context baselines control reuse inspection limits evidence cite"
    for address in (findings.ADDRESS, findings.COMPARISONS):
        assert set(anchors.split()) <= set(re.findall(r' id="(\w+)"', page_at(site, address)))
