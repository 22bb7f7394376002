"""The Submit page, the card schemas, and a predictions template for each sealed pack."""

from ...scoring.tasks.cards import ACCESS_MEANINGS, card_formats
from ...scoring.tasks.submissions.preflight import takes_entries, takes_predictions
from ...scoring.tasks.submissions.schemas import schema_files
from ...scoring.tasks.task import ACCESS_LEVELS
from ..site import Site
from .practice import blank_predictions


def add_pages(site: Site) -> None:
    for name, data in schema_files().items():
        site.file(f"schemas/{name}", data, hashed=False)
    tasks = list(filter(takes_predictions, site.tasks))
    sealed = [task for task in tasks if task.targets == "sealed"]
    for task in sealed:
        template = blank_predictions(task)
        site.file(f"leaderboards/{site.slug(task)}/predictions.csv", template, hashed=False)
    open_boards = list(filter(takes_entries, sealed))
    groups = {
        "Sealed boards that take entries": open_boards,
        "Sealed packs, file check only": [task for task in sealed if not takes_entries(task)],
        "Public tasks, file check only": [task for task in tasks if task.targets == "public"],
    }
    site.page(
        "submit/",
        "submit.html",
        title="Submit an observer",
        description="Write an ObserverCard, check your predictions, and get a bundle to submit.",
        scripts=["submit.mjs"],
        styles=["submit.css"],
        scorer="now",
        text=site.text("submit", "submit/", open_boards=open_boards, formats=card_formats()),
        groups={label: members for label, members in groups.items() if members},
        open_boards=open_boards,
        levels={level: ACCESS_MEANINGS[level] for level in ACCESS_LEVELS},
    )
