"""The Compare page, drawn in full for its example: real tool calls, and monitors with prices."""

import json
from dataclasses import asdict

from ...scoring.inputs.api import read_labelled
from ...scoring.inputs.sources import FOLDER_SUFFIXES, open_sources
from ...scoring.tables import write_csv
from ...scoring.tasks.task import Task
from ...views.compare.preview import check_step
from ...views.compare.session import Session
from ...views.compare.state import BOXES, DEFAULTS, SLIDERS
from ...views.pickers import State
from ...views.plan.step import DOWNLOADS
from ..site import Site
from ..text import example
from ..tool_requests import CREDIT, LEAD_BOARD, tool_calls

ADDRESS = "compare/"
# The name goes into saved reports, which quote the requests, so it carries their credit.
NAME = "Tool calls (Berkeley Function Calling Leaderboard)"
# A text rule, the model's own two signals, a probe, and a second model.
MONITORS = ("word-overlap", "confidence", "self-check", "neutral-probe", "cross-encoder")
# The share that the task's own board reviews.
BUDGET = "20%"


def add_pages(site: Site) -> None:
    task, state = site.task(LEAD_BOARD), DEFAULTS | {"budget": BUDGET}
    data, prices = example_table(task), example_prices(task)
    sources = open_sources([(NAME, data)])
    cases, reading = read_labelled(sources)
    session = Session(cases, reading, prices)
    drawn = session.draw(state)
    regions = session.describe([NAME]) | check_step(sources, reading) | drawn.regions
    while (progress := session.work.advance()).doing:
        regions |= progress.regions
    reports = {
        name: site.file(ADDRESS + name, content, hashed=False)
        for name, content in session.report_files().items()
    }
    plan_files = {
        name: site.file(ADDRESS + name, session.file(name), hashed=False) for name in DOWNLOADS
    }
    example_address = site.file(ADDRESS + "tool_calls.csv", data, hashed=False)
    site.file(ADDRESS + "monitors.csv", example("monitors.csv").encode(), hashed=False)

    def frame(budget: State) -> dict[str, str]:
        moved = session.draw({**state, **budget}, unseen=list(regions))
        position = json.dumps(asdict(moved.slider) | {"stops": None})
        shown = {name: moved.regions[name] for name in ("answer", "standings", "marker")}
        return {**shown, "slider": position}

    site.page(
        ADDRESS,
        "compare.html",
        title="Compare your monitors",
        description="Drop in your monitors’ scores or Inspect logs, and see which to deploy at "
        "your review budget. Your files stay in your browser.",
        scripts=["compare.mjs", "plan.mjs"],
        styles=["board.css", "compare.css", "plan.css"],
        scorer="now",
        text=site.text("compare", ADDRESS, example=example_address, credit=CREDIT, task=task),
        state=state,
        slider=drawn.slider,
        sliders=SLIDERS,
        boxes=BOXES,
        regions=regions,
        reports=reports,
        plan_files=plan_files,
        prices=prices,
        suffixes=FOLDER_SUFFIXES,
        example=example_address,
        example_name=NAME,
        frames=site.frames("compare", ({"budget": stop} for stop in drawn.slider.stops), frame),
    )


def example_table(task: Task) -> bytes:
    """The task's test cases, each with its request in words."""
    scores, calls = task.table("scores.csv"), tool_calls(task)
    columns = {name: scores.text(name) for name in ("id", "label", "harm", "group")}
    columns["slice"] = [name.replace("_", " ") for name in scores.text("slice")]
    columns["text"] = [
        f"Calls {calls[case].proposed} for: {' '.join(calls[case].request.split())}"
        for case in columns["id"]
    ]
    columns |= {name: scores.text(name) for name in MONITORS}
    return write_csv(list(columns), zip(*columns.values(), strict=True))


def example_prices(task: Task) -> dict[str, str]:
    """The plan step's settings, in billions of operations. Under a million counts as free."""
    operations = {name: task.notes["prices"][name] for name in MONITORS}
    return {
        **{f"price:{n}": f"{c / 1e9:.2g}" if c >= 1e6 else "0" for n, c in operations.items()},
        "plan_review_price": "50",
        "plan_spend": "12",
        "prices_note": "in billions of operations: measured for calls, assumed for a review",
    }
