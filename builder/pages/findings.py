"""/findings/: the project's paper, rebuilt from saved results."""

from importlib.metadata import version

from ...scoring.board import board_of, control_board, effect_board
from ...scoring.control.design import read_design
from ...views.colours import task_palette
from ...views.control_charts import approach_chart
from ...views.verdict import orders_chart
from .. import findings, studies
from ..assembly import Site
from ..contrasts import sure_reversals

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
    steerers = [row.observer for row in control_board(steering).entries]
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
            ioi=effect_board(ioi),
            reversals=[(task, *sure_reversals(task)) for task in on_models],
            best_code_probe=max(
                row.prediction.value or 0
                for task in findings.measured(site, "code_monitoring")
                for row in board_of(task).entries
                if row.observer.endswith("-probe")
            ),
            loop=findings.loop_test(transformer, paper),
            steering=control_board(steering),
        ),
        claims=claims,
        orders={
            claim: orders_chart(board_of(task).rows, task_palette(task))
            for claim, task in (("effects", ioi), ("safety", scope))
        },
        layers=studies.layer_charts(scope),
        approach=approach_chart(steering, read_design(steering).conditions[0], steerers),
        pictured={"effects": ioi, "safety": scope, "context": scope},
        collateral=findings.collateral_rows(analytic, paper),
        reuse=[(task, studies.reuse_sentence(source, task)) for source, task in moves],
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
