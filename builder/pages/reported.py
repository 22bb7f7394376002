"""A board for each task whose figures are the original's, beside our own runs of it."""

from functools import partial

from ...views import reported
from ..site import Site


def add_pages(site: Site) -> None:
    for task in site.tasks:
        if task.source != "reported":
            continue
        slug, controls = site.slug(task), reported.controls(task)
        address = f"leaderboards/{slug}/"
        states = [{picker.name: value} for picker in controls for value in picker.options]
        site.page(
            address,
            "reported.html",
            title=site.label(task),
            description=task.summary,
            scripts=["live.mjs"] if controls else [],
            styles=["board.css"],
            task=task,
            controls=controls,
            regions=reported.render(task, {}),
            frames=controls and site.frames(slug, states, partial(reported.render, task)),
            ours=[other for other in site.family_of(task) if other.rescorable],
            results=site.file(f"{address}results.json", site.results(task), hashed=False),
        )
