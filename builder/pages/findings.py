"""/findings/: the project's paper, rebuilt from saved results."""

from importlib.metadata import version

from ...scoring.board import official_rows
from ...scoring.control.design import read_design
from ...scoring.task import Task
from ...views.colours import task_palette
from ...views.control import approach_chart
from ...views.html import Html
from ...views.standings import entries_in, orders_chart
from .. import findings, safety_studies
from ..contrasts import sure_reversals
from ..draft import Site

ADDRESS = "findings/"


def add_pages(site: Site) -> None:
    paper = findings.read_paper()
    claims = {
        "effects": findings.effect_tests(site, paper),
        "safety": findings.safety_tests(site, paper),
        "context": findings.context_tests(site, paper),
    }
    on_models = findings.measured(site, "paired_scope", "code_monitoring")
    moves = [(site.task(t.notes["reuse_from"]), t) for t in on_models if "reuse.csv" in t.files]
    scope, ioi = findings.measured(site, "paired_scope")[-1], site.task("ioi_gpt2")
    analytic, transformer, steering = (
        site.task(f"control_{name}") for name in ("analytic", "transformer", "steering_gpt2")
    )
    loop, loop_verdict, correlation = findings.loop_test(transformer, paper)
    steerers = entries_in(list(official_rows(steering).values()))
    site.page(
        ADDRESS,
        "findings.html",
        title="Findings",
        description="Does a better estimate make a better decision? Three published claims, "
        "tested again on our own measurements, with intervals.",
        styles=["findings.css"],
        text=site.text(
            "findings",
            ADDRESS,
            paper=paper,
            version=version("observerbench"),
            ioi=official_rows(ioi),
            reversals=[(task, *sure_reversals(task)) for task in on_models],
            best_code_probe=max(
                row["prediction"]["auroc"]
                for task in findings.measured(site, "code_monitoring")
                for name, row in official_rows(task).items()
                if name.endswith("-probe")
            ),
            loop=loop,
            loop_verdict=loop_verdict,
            correlation=correlation,
            steering=official_rows(steering),
            steerers=steerers,
        ),
        claims=claims,
        figures={
            "effects": _orders(ioi),
            "safety": _orders(scope),
            "context": [safety_studies.layer_figure(scope, of) for of in ("auroc", "loss")],
            "control": approach_chart(
                steering, read_design(steering).conditions[0], [r["observer"] for r in steerers]
            ),
        },
        pictured={"effects": ioi, "safety": scope, "context": scope},
        collateral=findings.collateral_rows(analytic, paper),
        reuse=[(task, safety_studies.reuse_sentence(source, task)) for source, task in moves],
        evidence={
            "Effects": findings.measured(site, "ioi", "induction_copy"),
            "Safety, and where to read": [*on_models, site.task("safety_interlock_analytic")],
            "Control": [analytic, transformer, steering],
        },
        moves=moves,
        paper_file=site.file(
            ADDRESS + findings.PAPER.name, findings.PAPER.read_bytes(), hashed=False
        ),
    )


def _orders(task: Task) -> Html:
    return orders_chart(list(official_rows(task).values()), task_palette(task))
