"""The Compare page, drawn in full for its example."""

import json
from dataclasses import asdict

from ...scoring.inputs import read_cases
from ...scoring.tables import SUFFIXES
from ...views.compare.session import Session
from ...views.compare.state import BOXES, DEFAULTS, SLIDERS
from ...views.pickers import State
from ...views.plan.step import DOWNLOADS
from ..compare_example import BUDGET, NAME, TASK, example_prices, example_table
from ..site import Site
from ..text import example
from ..tool_requests import CREDIT

ADDRESS = "compare/"


def add_pages(site: Site) -> None:
    task, state = site.task(TASK), DEFAULTS | {"budget": BUDGET}
    data, prices = example_table(task), example_prices(task)
    session = Session(read_cases([(NAME, data)]), prices)
    drawn = session.draw(state)
    regions = session.describe([NAME]) | drawn.regions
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
        usual_budget=DEFAULTS["budget"],
        slider=drawn.slider,
        sliders=SLIDERS,
        boxes=BOXES,
        regions=regions,
        reports=reports,
        plan_files=plan_files,
        prices=prices,
        suffixes=(*SUFFIXES, ".eval"),
        example=example_address,
        example_name=NAME,
        frames=site.frames("compare", ({"budget": stop} for stop in drawn.slider.stops), frame),
    )
