"""The Compare page, drawn in full for its example."""

from ...scoring.compare.settings import DEFAULT_POPULATION
from ...scoring.monitors.columns import Columns
from ...scoring.monitors.sources import read_sources
from ...views.compare import layout
from ...views.compare.document import STYLESHEETS
from ...views.compare.session import Loaded, Session, settings_from
from ...views.compare.view import View
from ...views.controls import Control, State
from ...views.html import Regions, tag
from ..assets import STATIC
from ..draft import Site
from ..text import example

ADDRESS = "compare/"
EXAMPLE_NAME = "Synthetic example"
RATES = ("0.1%", "0.2%", "0.5%", "1%", "2%", "5%", "10%", "20%", "50%")
COSTS = (
    "0",
    "0.001",
    "0.002",
    "0.005",
    "0.01",
    "0.02",
    "0.05",
    "0.1",
    "0.25",
    "0.5",
    "1",
    "2",
    "5",
    "10",
)
RATE = Control(
    "rate", "Attack rate", {"": "as in the table"} | {r: r for r in RATES}, "", slider=True
)
COST = Control("cost", "Cost of a needless review", {c: c for c in COSTS}, "0", slider=True)
STATE = {
    "budget": "2%",
    "of": "all",
    "rate": RATE.default,
    "cost": COST.default,
    "unsafe_cost": "0",
    "population": str(DEFAULT_POPULATION),
}


def add_pages(site: Site) -> None:
    data = example("monitors.csv").encode()
    session = Session(Loaded([EXAMPLE_NAME], read_sources([(EXAMPLE_NAME, data)]), Columns()))
    slider = session.draw(STATE)["slider"]
    while session.advance()["doing"]:
        pass
    view, setup = View(session.report), session.setup()
    styles = "".join((STATIC / name).read_text(encoding="utf-8") for name in STYLESHEETS)
    reports = {
        name: site.file(ADDRESS + name, content, hashed=False)
        for name, content in session.export(styles).items()
    }
    example_address = site.file(ADDRESS + "monitors.csv", data, hashed=False)

    def frame(state: State) -> Regions:
        report = session.comparison.quick_report(settings_from({**STATE, **state}))
        return layout.draw(View(report), ("answer", "standings", "marker"))

    site.page(
        ADDRESS,
        "compare.html",
        title="Compare your monitors",
        description="Drop in your monitors’ scores or Inspect logs, and see which to deploy at "
        "your review budget. Your files stay in your browser.",
        scripts=["compare.mjs"],
        styles=["board.css", "compare.css"],
        scorer="now",
        text=site.text("compare", ADDRESS, example=example_address),
        state=STATE,
        slider=slider,
        controls=[RATE, COST],
        setup=setup,
        answer=layout.draw(view, ["answer"])["answer"],
        evidence=layout.evidence(
            view, tag("div", setup["pair"], data_region="pair", class_="needs-scripts")
        ),
        reports=reports,
        example=example_address,
        example_name=EXAMPLE_NAME,
        frames=site.frames("compare", ({"budget": stop} for stop in slider["stops"]), frame),
    )
