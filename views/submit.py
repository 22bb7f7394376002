"""The Submit page: a card from its form, the file check, and the bundle."""

import base64
from collections.abc import Mapping

from ..scoring.storage.files import Json, json_bytes
from ..scoring.tasks.cards import make_card
from ..scoring.tasks.entries import CARD_FILE
from ..scoring.tasks.submissions.bundle import Bundle, bundle_folder, bundle_zip, slug
from ..scoring.tasks.submissions.preflight import (
    access_problems,
    claim_problems,
    preflight,
    takes_entries,
)
from ..scoring.tasks.task import PREDICTIONS_FILE, Task
from .rendering import render_regions

# Stands in for an empty field, so that the check can list it with every other problem.
UNFILLED = "\0"
# The fields that a card needs, and their labels on the form.
REQUIRED = {
    "name": "Name",
    "version": "Version",
    "family": "Kind of method",
    "reads": "What it reads",
    "fit": "How it was fitted",
    "link": "Link to its code",
}


def check(
    task: Task,
    form: Mapping[str, str],
    repository: str | None = None,
    predictions: bytes | None = None,
    card: bytes | None = None,
    is_example: bool = False,
) -> Json:
    """Check the predictions with the visitor's own card, or else with the form's."""
    files = {CARD_FILE: json_bytes(card_from(task.kind, form)) if card is None else card}
    if predictions is not None:
        files[PREDICTIONS_FILE] = predictions
    report = preflight(task, Bundle(files))
    if card is None and (problems := _form_problems(task, form)):
        others = [one for one in report["problems"] if not one.startswith(CARD_FILE)]
        report |= {"problems": problems + others}
    bundle, folder = None, None
    if report["passed"]:
        content = base64.b64encode(bundle_zip(task, report["observer"], Bundle(files))).decode()
        bundle = {"name": f"{slug(report['observer'])}.zip", "content": content}
        folder = bundle_folder(task, report["observer"]) if takes_entries(task) else None
    regions = render_regions(
        "regions/submit.html",
        task=task,
        report=report,
        card_text=files[CARD_FILE].decode(errors="replace"),
        bundle=bundle,
        folder=folder,
        repository=repository,
        is_example=is_example,
    )
    return {"bundle": bundle, "regions": regions}


def _form_problems(task: Task, form: Mapping[str, str]) -> list[str]:
    """What the file check would say of the form's card, by the form's labels."""
    typed = {field: text.strip() for field, text in form.items()}
    problems = [f"Fill in “{label}”." for field, label in REQUIRED.items() if not typed.get(field)]
    if typed.get("passes") and not typed["passes"].isdecimal():
        problems.append("“Extra forward passes per case” must be a whole number, or be left empty.")
    check_claims = claim_problems if typed.get("link") else access_problems
    return problems + check_claims(card_from(task.kind, form), task)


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
