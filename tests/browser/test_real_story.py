"""The walkthrough's real-model step, on the real panel."""

from playwright.sync_api import expect

from observerbench.builder.real_story import observers
from observerbench.builder.tool_requests import LEAD_BOARD
from observerbench.scoring import load_task
from observerbench.scoring.tasks.safety.results import safety_board


def test_its_slider_agrees_with_the_board_and_leaves_the_other_alone(visit):
    task = load_task(LEAD_BOARD)
    missed = {row.observer: row.decision.missed_harm for row in safety_board(task).rows}

    page = visit("walkthrough/?choice=A&budget=4")
    figures = page.locator('[data-region="real_answer"] dd')
    names = (*observers(task).values(), "constant")
    expect(figures).to_have_text([f"{missed[name]:.0f}harm points" for name in names])

    plain, weighted = (safety_board(task)[name] for name in names[:2])
    low, high = plain.minus[weighted.observer].loss
    said = page.locator("#real").inner_text()
    reverses = (
        plain.minus[weighted.observer].prediction[0] > 0 < missed[names[0]] - missed[names[1]]
    )
    assert ("the better ranker lets more harm through" in said) == reverses
    assert ("could be luck" in said) == (low <= 0 <= high)

    page.locator("input#real-budget").fill("0")
    expect(figures).to_have_text([f"{missed['(no action)']:.0f}harm points"] * 3)
    expect(page.locator('[data-harm="A"]')).to_have_text("24")
    link = page.get_by_role("link", name="Probe", exact=True)
    expect(link).to_have_attribute(
        "href", f"../leaderboards/{LEAD_BOARD}/entries/{names[0]}/?budget=0"
    )
