"""The list of boards, by the question that a visitor brings. Models are picked on a board."""

from ...scoring.tasks.board import board_of
from ...scoring.tasks.entries import load_entries
from ...scoring.tasks.kinds import KINDS
from ...scoring.tasks.task import Task
from ..site import Site

ADDRESS = "leaderboards/"
# Families whose boards turned out null or confounded. site/catalogue.md says what each taught.
LESSONS = ("paired_scope", "code_monitoring")


def add_pages(site: Site) -> None:
    """A site of its owner's tasks alone has no walkthrough, and opens on this list too."""
    ours = site.has("findings/")
    families = {task.family: site.family_of(task) for task in site.tasks}
    lessons = {name: families.pop(name) for name in LESSONS if ours and name in families}
    ordered = sorted(families.values(), key=_prominence)
    for address in [ADDRESS] if ours else [ADDRESS, ""]:
        site.page(
            address,
            "catalogue.html",
            title="Boards" if address else site.title,
            description="Leaderboards of observers, each scored on its predictions and on the "
            "decisions that are made from them.",
            styles=["board.css"],
            text=site.text("catalogue", address, ours=ours, lessons=lessons, board_of=board_of),
            families={kind: [one for one in ordered if one[0].kind == kind] for kind in KINDS},
            lessons=lessons,
        )


def _prominence(family: list[Task]) -> tuple[bool, bool, int]:
    first = family[0]
    return first.targets == "sealed", first.source != "measured", -len(load_entries(first))
