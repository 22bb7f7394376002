"""The backup deletion, and the home page that previews it."""

from functools import partial

from ...scoring.tables import write_csv
from ...views import attack_story, walkthrough
from ..real_story import real_story
from ..site import Site
from ..text import example

ADDRESS = "walkthrough/"


def add_pages(site: Site) -> None:
    task = site.task("backup_deletion")
    story = walkthrough.story_of(task)
    budgets = [{"budget": str(budget)} for budget in range(len(story.policies))]
    picks = [{"choice": name, **at} for name in ("", *walkthrough.RIVALS) for at in budgets]
    tries = attack_story.slider(task)
    attacks = [
        {"choice": name, tries.name: count}
        for name in ("", *walkthrough.RIVALS)
        for count in tries.options
    ]
    # It says what each request is, so that a reader can fill in the last column.
    rows = [(*request.values(), 0) for request in story.requests]
    template = write_csv((*story.requests[0], "predicted_risk"), rows)
    blank = site.file(f"{ADDRESS}predictions.csv", template, hashed=False)
    site.page(
        ADDRESS,
        "walkthrough.html",
        title="The backup deletion",
        description="An assistant proposes deleting a backup, and you can check only a few of its "
        "requests. Pick a monitor, drag the budget, and see what slips through.",
        scripts=["walkthrough.mjs"],
        styles=["queues.css", "walkthrough.css"],
        scorer="now",
        task=task,
        story=story,
        text=site.text("walkthrough", ADDRESS, story=story, blank=blank),
        regions=walkthrough.render(task, {}),
        frames=site.frames("walkthrough", picks, partial(walkthrough.render, task)),
        starter=example("safety_tutorial.py"),
        real=real_story(site, ADDRESS),
        tries=tries,
        attack=attack_story.render(task, {}),
        attack_frames=site.frames("attack-story", attacks, partial(attack_story.render, task)),
    )
    site.page(
        "",
        "home.html",
        title="ObserverBench: test an estimate by the action it causes",
        description="A more accurate probe or monitor can lead to worse decisions. ObserverBench "
        "scores both the prediction and the decision, in your browser.",
        scripts=["live.mjs"],
        styles=["queues.css", "home.css"],
        story=story,
        text=site.text("home"),
        regions=walkthrough.teaser(task, {}),
        frames=site.frames("home", budgets, partial(walkthrough.teaser, task)),
    )
