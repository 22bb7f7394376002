"""The list of boards, by the question that a visitor brings. Models are picked on a board."""

from ...scoring.tasks.entries import load_entries
from ...scoring.tasks.kinds import KINDS
from ...scoring.tasks.task import Task
from ..board_status import Status, is_confounded, trick_test
from ..site import Site

ADDRESS = "leaderboards/"


def add_pages(site: Site) -> None:
    """A site of its owner's tasks alone has no walkthrough, and opens on this list too."""
    ours = site.has("findings/")
    families = {task.family: site.family_of(task) for task in site.tasks}
    ordered = sorted(families.values(), key=_prominence)
    lessons = [family for family in ordered if ours and is_confounded(family[0])]
    others = [family for family in ordered if not (ours and is_confounded(family[0]))]
    for address in [ADDRESS] if ours else [ADDRESS, ""]:
        site.page(
            address,
            "catalogue.html",
            title="Boards" if address else site.title,
            description="Leaderboards of observers, each scored on its predictions and on the "
            "decisions that are made from them.",
            styles=["board.css"],
            text=site.text("catalogue", address, ours=ours, lessons=lessons),
            families={kind: [one for one in others if one[0].kind == kind] for kind in KINDS},
            lessons=lessons,
        )


def _prominence(family: list[Task]) -> tuple[bool, bool, Status, int]:
    first = family[0]
    status = found.status if (found := trick_test(first)) else Status.CLOSE
    return first.targets == "sealed", first.source != "measured", status, -len(load_entries(first))
