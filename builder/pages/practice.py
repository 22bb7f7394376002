"""A practice page for each safety and effect task whose targets are public."""

import json
import re

from ...scoring.tasks.effect.data import query_rows
from ...scoring.tasks.kinds import kind_of
from ...scoring.tasks.predictions import effects_csv, risks_csv
from ...scoring.tasks.safety.data import query_ids
from ...scoring.tasks.task import Task, predictions_name
from ...views import practice
from ...views.effect import budget_control
from ..site import Site
from ..text import example


def add_pages(site: Site) -> None:
    for task in site.tasks:
        if task.rescorable and task.kind != "control":
            add_practice(site, task)


def add_practice(site: Site, task: Task) -> None:
    slug = site.slug(task)
    address, links = f"practice/{slug}/", f"../../leaderboards/{slug}/entries/"
    site.page(
        address,
        "practice.html",
        title=f"Practice: {site.label(task)}",
        description=f"Score your own observer in the browser. {task.summary}",
        scripts=["practice.mjs"],
        styles=["board.css"],
        scorer="now",
        task=task,
        starter=starter(task),
        budget=budget_control(task) if task.measurement_budgets else None,
        links=links,
        regions=practice.render(task, links),
        baselines=site.frames(
            f"{slug}-baselines",
            [{"measurements": str(size)} for size in task.measurement_budgets] or [{}],
            lambda state: practice.render(
                task, links, int(state["measurements"]) if state else None
            ),
        ),
        blank=site.file(address + predictions_name(None), blank_predictions(task), hashed=False),
    )


def blank_predictions(task: Task) -> bytes:
    """The template of a predictions file: 0 for every query."""
    if task.kind == "effect":
        return effects_csv({row["query_id"]: 0.0 for row in query_rows(task)})
    if "inspection" in task.settings:
        return kind_of(task).predict(task, {"score": lambda row: 0}, None)
    return risks_csv(dict.fromkeys(query_ids(task), 0.0))


def starter(task: Task) -> str:
    """The example that the editor opens with."""
    if task.kind == "effect":
        return example("effect_observer.py")
    if "inspection" in task.settings:
        return example("safety_inspector.py")
    if "featured" in task.notes:
        return example("safety_tutorial.py")
    for prefix in task.settings.get("feature_prefixes", ())[:1]:
        line = f"FEATURES = {json.dumps(prefix)}"
        return re.sub(r'FEATURES = "\w*"', line.replace("\\", "\\\\"), example("safety_probe.py"))
    return example("safety_words.py")
