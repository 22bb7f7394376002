"""/studies/: where to read a model, and whether a fitted monitor survives a change of model."""

from ...scoring.tasks.task import Task
from .. import studies
from ..board_status import is_confounded
from ..site import Site

ADDRESS = "studies/"


def add_pages(site: Site) -> None:
    families: dict[str, list[Task]] = {}
    for task in site.tasks:
        if task.kind == "safety" and "layers.csv" in task.files:
            families.setdefault(task.title, []).append(task)
    ordered = sorted(families.values(), key=lambda tasks: tasks[0].family, reverse=True)
    named = {task.name: task for task in site.tasks}
    moves = [
        (named[task.notes["reuse_from"]], task)
        for tasks in ordered
        for task in tasks
        if task.notes.get("reuse_from") in named
    ]
    site.page(
        ADDRESS,
        "studies.html",
        title="Where should a probe read a model?",
        description="Which layer and which prompt show an unsafe action, and whether a fitted "
        "monitor survives a change of model.",
        styles=["findings.css"],
        text=site.text("studies", ADDRESS),
        families=ordered,
        moves=moves,
        studies=studies,
        is_confounded=is_confounded,
    )
