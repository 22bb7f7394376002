"""A practice page for each task whose targets are public."""

import json
import re
from dataclasses import replace

from ...scoring.tasks.control.running import runs_without_model
from ...scoring.tasks.effect.data import query_rows
from ...scoring.tasks.kinds import kind_of
from ...scoring.tasks.predictions import effects_csv, risks_csv
from ...scoring.tasks.safety.data import query_ids
from ...scoring.tasks.search.data import seeded_aims
from ...scoring.tasks.search.record import Search, searches_csv
from ...scoring.tasks.task import Task, predictions_name
from ...views import practice, safety
from ...views.control_episode import draw, pickers
from ...views.effect import budget_control
from ...views.standings import YOURS
from ..site import Site
from ..text import example
from ..tool_requests import published_requests


def add_pages(site: Site) -> None:
    for task in site.tasks:
        if task.rescorable and task.kind == "control":
            _add_loop(site, task)
        elif task.rescorable:
            add_practice(site, task)


def add_practice(site: Site, task: Task) -> None:
    slug = site.slug(task)
    address, links = f"practice/{slug}/", f"../../leaderboards/{slug}/entries/"
    sliders = safety.controls(task) if task.kind == "safety" else []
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
        sliders=sliders,
        regions=practice.render(task, links) | (practice.at_setting(task, {}) if sliders else {}),
        baselines=site.frames(
            f"{slug}-baselines",
            [{"measurements": str(size)} for size in task.measurement_budgets] or [{}],
            lambda state: practice.render(
                task, links, int(state["measurements"]) if state else None
            ),
        ),
        blank=site.file(address + predictions_name(None), blank_predictions(task), hashed=False),
        **published_requests(site, task),
    )


def blank_predictions(task: Task) -> bytes:
    """The template of a predictions file: 0 for every query."""
    if task.searches:
        nothing, aims = "0" * len(task.settings["heads"]), seeded_aims(task).items()
        return searches_csv([Search(seed, target, (), nothing) for seed, target in aims])
    if task.kind == "effect":
        return effects_csv({row["query_id"]: 0.0 for row in query_rows(task)})
    if "inspection" in task.settings:
        return kind_of(task).predict(task, lambda: {"score": lambda row: 0}, None)
    return risks_csv(dict.fromkeys(query_ids(task), 0.0))


def starter(task: Task) -> str:
    """The example that the editor opens with."""
    if task.kind == "effect":
        return example("search_observer.py" if task.searches else "effect_observer.py")
    if "inspection" in task.settings:
        return example("safety_inspector.py")
    if "featured" in task.notes:
        return example("safety_tutorial.py")
    for prefix in task.settings.get("feature_prefixes", ())[:1]:
        line = f"FEATURES = {json.dumps(prefix)}"
        return re.sub(r'FEATURES = "\w*"', line.replace("\\", "\\\\"), example("safety_probe.py"))
    return example("safety_words.py")


def _add_loop(site: Site, task: Task) -> None:
    """A live loop, or a viewer where the loop needs a model."""
    slug, live = site.slug(task), runs_without_model(task)
    links = f"../../leaderboards/{slug}/entries/"
    analytic = task.settings["system"] == "analytic"
    observer, *others = pickers(task)
    if live:
        observer = replace(observer, options={YOURS: "Yours", **observer.options})
    baselines = practice.render(task, links)
    site.page(
        f"practice/{slug}/",
        "control.html",
        title=f"{'Practice' if live else 'Trajectories'}: {site.label(task)}",
        description=f"See the estimated and the true trajectory together. {task.summary}",
        scripts=["control.mjs" if live else "live.mjs"],
        styles=["board.css", "control.css"],
        scorer="now",
        task=task,
        live=live,
        starter=example("control_first_order.py" if analytic else "control_observer.py"),
        pickers=[picker for picker in (observer, *others) if len(picker.options) > 1],
        regions=draw(task, {}) | baselines,
        links=links,
        baselines=site.frames(f"{slug}-baselines", [{}], lambda _: baselines),
    )
