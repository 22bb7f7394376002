"""The Submit page: a card from its form, the file check, and the bundle."""

import base64
from collections.abc import Mapping

from ..scoring.cards import make_card
from ..scoring.entries import CARD_FILE
from ..scoring.files import Json, json_bytes
from ..scoring.submissions.bundle import PREDICTIONS_FILE, Bundle, bundle_folder, bundle_zip, slug
from ..scoring.submissions.preflight import preflight, takes_entries
from ..scoring.task import Task
from .html import Html, join, notice, tag

# Stands in for an empty field, so that the check can list it with every other problem.
UNFILLED = "\0"


def check(
    task: Task,
    form: Mapping[str, str],
    repository: str | None = None,
    predictions: bytes | None = None,
    card: bytes | None = None,
) -> Json:
    """Check the predictions with the visitor's own card, or else with the form's."""
    files = {CARD_FILE: json_bytes(card_from(task.kind, form)) if card is None else card}
    if predictions is not None:
        files[PREDICTIONS_FILE] = predictions
    report = preflight(task, Bundle(files))
    answer: Json = {"card": files[CARD_FILE].decode(errors="replace"), "bundle": None}
    if not report["passed"]:
        return answer | {"regions": {"verdict": _failed(report["problems"]), "next": ""}}
    name = f"{slug(report['observer'])}.zip"
    content = base64.b64encode(bundle_zip(task, report["observer"], Bundle(files))).decode()
    steps = _next_steps(task, report["observer"], name, repository)
    regions = {"verdict": _passed(task, report), "next": steps}
    return answer | {"bundle": {"name": name, "content": content}, "regions": regions}


def card_from(kind: str, form: Mapping[str, str]) -> Json:
    def typed(field: str) -> str:
        return form.get(field, "").strip() or UNFILLED

    card = make_card(
        kind,
        typed("name"),
        title=form.get("name", "").strip(),
        version=typed("version"),
        family=typed("family"),
        access=form["access"],
        reads=typed("reads"),
        fit=typed("fit"),
        implementation=typed("link"),
        meaning=form.get("meaning", "").strip(),
        failure_modes=filter(None, map(str.strip, form.get("failures", "").splitlines())),
    )
    if (passes := typed("passes")) != UNFILLED:
        holder = card if kind == "safety" else card["metadata"]
        holder["additional_forward_passes"] = int(passes[:18]) if passes.isdecimal() else passes
    return {key: value for key, value in card.items() if value != UNFILLED}


def _failed(problems: list[str]) -> Html:
    return join(
        tag("h2", f"{len(problems)} {'thing' if len(problems) == 1 else 'things'} to fix"),
        notice(tag("ul", [tag("li", problem) for problem in problems]), tone="error"),
    )


def _passed(task: Task, report: Json) -> Html:
    return join(
        tag("h2", "The file check passed", class_="passed"),
        tag(
            "p",
            f"The card is valid, and {report['rows']:,} rows cover {task.id} exactly. "
            "This is not a score or a rank.",
        ),
        [notice(note, tone="warning") for note in report["notes"]],
    )


def _next_steps(task: Task, observer: str, name: str, repository: str | None) -> Html:
    if not takes_entries(task):
        return join(
            tag("p", "The same check, in a terminal:"), _commands(f"observerbench preflight {name}")
        )
    home = tag("a", "the repository", href=repository) if repository else "this site’s repository"
    return join(
        tag("p", "Unzip it at the root of your fork of ", home, ", and open a pull request:"),
        _commands(
            f"unzip {name}",
            f"git add {bundle_folder(task, observer)}",
            f'git commit -m "Submit {slug(observer)}"',
        ),
        tag(
            "p",
            "A maintainer scores it against the sealed targets and adds its row. "
            "A pull request is public, and so are the predictions in it.",
            class_="small",
        ),
    )


def _commands(*lines: str) -> Html:
    return tag("pre", tag("code", "\n".join(lines)))
