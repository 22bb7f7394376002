"""/findings/: the project's paper, rebuilt from saved results."""

from importlib.metadata import version

from ...scoring.effect.cube_study import STORED as CUBE_STUDY
from ...scoring.tasks.board import board_of
from ...scoring.tasks.control.design import read_design
from ...scoring.tasks.control.results import control_board
from ...views.colours import task_palette
from ...views.control_charts import approach_chart
from ...views.search import worth_chart, worth_words
from ...views.verdict import orders_chart
from .. import findings, replications, studies
from ..board_status import is_confounded
from ..contrasts import sure_reversals
from ..real_story import TASK as TOOL_CALLS
from ..site import Site

ADDRESS = "findings/"


def add_pages(site: Site) -> None:
    paper = findings.read_paper()
    claims = {
        "effects": findings.effect_tests(site, paper),
        "safety": findings.safety_tests(site, paper),
        "context": findings.context_tests(site, paper),
    }
    on_models = findings.measured(site, *findings.SAFETY_FAMILIES)
    moves = [(site.task(t.notes["reuse_from"]), t) for t in on_models if "reuse.csv" in t.files]
    tool_calls, ioi = site.task(TOOL_CALLS), site.task("ioi_gpt2")
    inspection = site.task("evidence_integrity")
    analytic, transformer, steering = (
        site.task(f"control_{name}") for name in ("analytic", "transformer", "steering_gpt2")
    )
    steerers = [row.observer for row in control_board(steering).entries]
    searches = [site.task(f"{name}_gpt2_search") for name in ("ioi", "greater_than")]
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
            board_of=board_of,
            best_auroc=studies.best_auroc,
            tool_calls=findings.measured(site, "tool_calls"),
            reversals=[
                (task, *sure_reversals(task)) for task in findings.measured(site, "tool_calls")
            ],
            cube=findings.cube_contrast(ioi, "direct-loss", "per-prompt"),
            loop=replications.loop_test(transformer, paper),
            steering=control_board(steering),
            worth={task.name: worth_words(task) for task in searches},
        ),
        claims=claims,
        searched=searches[0],
        worth_chart=worth_chart(searches[0]),
        orders={
            claim: orders_chart(board_of(task).rows, task_palette(task))
            for claim, task in (("effects", ioi), ("safety", tool_calls))
        },
        layers=studies.layer_charts(tool_calls),
        approach=approach_chart(steering, read_design(steering).conditions[0], steerers),
        pictured={"effects": ioi, "safety": tool_calls, "context": tool_calls},
        collateral=replications.collateral_rows(analytic, paper),
        inspections=replications.inspection_rows(inspection, paper),
        reuse=[
            (task, studies.reuse_sentence(source, task), *findings.reuse_test(task))
            for source, task in moves
        ],
        is_confounded=is_confounded,
        evidence={
            "Effects": findings.measured(site, *findings.EFFECT_FAMILIES),
            "Safety, and where to read": [*on_models, site.task("safety_interlock_analytic")],
            "Choosing measurements": searches,
            "Inspection": [inspection],
            "Control": [analytic, transformer, steering],
        },
        moves=moves,
        files={
            path.name: site.file(ADDRESS + path.name, path.read_bytes(), hashed=False)
            for path in (findings.PAPER, CUBE_STUDY)
        },
    )
