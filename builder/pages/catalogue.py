"""The list of boards, by the question that a visitor brings. Models are picked on a board."""

from ...scoring.entries import load_entries
from ...scoring.task import KINDS, Task
from ..draft import Site

ADDRESS = "leaderboards/"


def add_pages(site: Site) -> None:
    families = {task.family: site.family_of(task) for task in site.tasks}
    ordered = sorted(families.values(), key=_prominence)
    site.page(
        ADDRESS,
        "catalogue.html",
        title="Boards",
        description="Leaderboards for safety monitors, effect predictors and state estimators, "
        "each scored on its predictions and on its decisions.",
        styles=["board.css"],
        text=site.text("boards", ADDRESS),
        families={kind: [tasks for tasks in ordered if tasks[0].kind == kind] for kind in KINDS},
    )


def _prominence(family: list[Task]) -> tuple[bool, bool, int]:
    first = family[0]
    return first.targets == "sealed", first.source != "measured", -len(load_entries(first))
