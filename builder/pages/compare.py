"""The Compare page, drawn in full for its example."""

import json
from dataclasses import asdict

from ...scoring.monitors import read_cases
from ...views.compare.session import Session
from ...views.compare.state import DEFAULTS, SLIDERS
from ...views.controls import State
from ...views.plan.step import DOWNLOADS
from ..assembly import Site
from ..text import example

ADDRESS = "compare/"
EXAMPLE_NAME = "Synthetic example"
PRICES = {"price:Probe": "0.02", "price:Judge": "1", "price:Rules": "0", "plan_review_price": "20"}


def add_pages(site: Site) -> None:
    data = example("monitors.csv").encode()
    session = Session(read_cases([(EXAMPLE_NAME, data)]), PRICES)
    drawn = session.draw(DEFAULTS)
    regions = session.describe([EXAMPLE_NAME]) | drawn.regions
    while (progress := session.work.advance()).doing:
        regions |= progress.regions
    reports = {
        name: site.file(ADDRESS + name, content, hashed=False)
        for name, content in session.report_files().items()
    }
    plan_files = {
        name: site.file(ADDRESS + name, session.file(name), hashed=False) for name in DOWNLOADS
    }
    example_address = site.file(ADDRESS + "monitors.csv", data, hashed=False)

    def frame(state: State) -> dict[str, str]:
        moved = session.draw({**DEFAULTS, **state}, unseen=list(regions))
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
        text=site.text("compare", ADDRESS, example=example_address),
        state=DEFAULTS,
        slider=drawn.slider,
        sliders=SLIDERS,
        regions=regions,
        reports=reports,
        plan_files=plan_files,
        prices=PRICES,
        example=example_address,
        example_name=EXAMPLE_NAME,
        frames=site.frames("compare", ({"budget": stop} for stop in drawn.slider.stops), frame),
    )
