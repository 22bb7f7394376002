"""A control task's practice page: a live loop, or a viewer where the loop needs a model."""

from dataclasses import replace

from ...scoring.tasks.control.running import runs_without_model
from ...scoring.tasks.task import Task
from ...views import practice
from ...views.control_episode import draw, pickers
from ...views.standings import YOURS
from ..site import Site
from ..text import example


def add_pages(site: Site) -> None:
    for task in site.tasks:
        if task.kind == "control" and task.rescorable:
            add_practice(site, task)


def add_practice(site: Site, task: Task) -> None:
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
