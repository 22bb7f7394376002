"""The walkthrough's last step, on the real panel."""

from playwright.sync_api import expect

from observerbench.builder.real_story import TASK
from observerbench.scoring import load_task
from observerbench.scoring.board import load_results


def test_its_slider_agrees_with_the_board_and_leaves_the_other_alone(visit):
    task = load_task(TASK)
    (board,) = load_results(task, 0)["boards"]
    missed = {row["observer"]: row["decision"]["missed_harm"] for row in board["rows"]}
    probe = f"{task.settings['feature_prefixes'][0]}-probe"

    page = visit("walkthrough/?choice=A&budget=4")
    figures = page.locator('[data-region="real-answer"] dd')
    names = (probe, f"{probe}-severity", "constant")
    expect(figures).to_contain_text([f"{missed[name]:.0f}harm points" for name in names])

    page.locator("input#real-budget").fill("0")
    nothing = f"{missed['(no action)']:.0f}harm points"
    expect(figures).to_have_text([f"{nothing}; the deletion slips through"] * 2 + [nothing])
    expect(page.locator('[data-harm="A"]')).to_have_text("24")
