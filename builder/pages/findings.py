"""/findings/: the project's answer, and one level down every comparison behind it."""

from importlib.metadata import version

from ...scoring.effect.cube_study import STORED as CUBE_STUDY
from ...scoring.tasks.board import board_of
from ...scoring.tasks.safety.data import query_ids
from ...scoring.tasks.search.worth import worth_of
from .. import findings, replications, retests, studies
from ..board_status import is_confounded
from ..contrasts import sure_orders
from ..site import Site
from ..tool_requests import LEAD_BOARD

ADDRESS = "findings/"
COMPARISONS = f"{ADDRESS}comparisons/"
SEARCHES = ("ioi_gpt2_search", "greater_than_gpt2_search")


def add_pages(site: Site) -> None:
    _add_findings(site)
    _add_comparisons(site)


def _add_findings(site: Site) -> None:
    ioi, search = site.task("ioi_gpt2"), site.task(SEARCHES[0])
    steering, calls = site.task("control_steering_gpt2"), site.task(LEAD_BOARD)
    pairs, chosen = findings.read_pair_study(), worth_of(search).budget
    harms = retests.harms_contrast(calls)
    site.page(
        ADDRESS,
        "findings.html",
        title="Findings",
        description="Does a better estimate make a better decision? Not always: what we found "
        "on real models, each finding with a picture and its data.",
        styles=["board.css", "findings.css"],
        text=site.text(
            "findings",
            ADDRESS,
            count=len(query_ids(calls)),
            chosen=chosen,
            worth=findings.worth_count(search)[0],
            harms=harms,
            harms_gap=findings.gap_words(harms, "harms"),
        ),
        # By anchor: the picture, and the board and the setting that show the same figures.
        shown={
            "effects": (findings.effects_picture(ioi), ioi, ""),
            "search": (findings.search_picture(search), search, f"?measurements={chosen}"),
            "control": (findings.steering_picture(steering), steering, ""),
            "safety": (findings.rare_picture(calls), calls, retests.RARE_SETTING),
            "context": (findings.context_picture(calls), calls, ""),
            "pairs": (findings.pair_picture(calls, pairs), calls, f"?tries={pairs['tries']}"),
        },
    )


def _add_comparisons(site: Site) -> None:
    paper, pairs = retests.read_paper(), findings.read_pair_study()
    on_models = retests.measured(site, *retests.SAFETY_FAMILIES)
    moves = [(site.task(t.notes["reuse_from"]), t) for t in on_models if "reuse.csv" in t.files]
    inspection, calls = site.task("evidence_integrity"), site.task(LEAD_BOARD)
    analytic, transformer = site.task("control_analytic"), site.task("control_transformer")
    studied = {found["task"]: found for found in pairs["boards"]}
    searches = [site.task(name) for name in SEARCHES]
    site.page(
        COMPARISONS,
        "comparisons.html",
        title="Every comparison",
        description="Three published claims tested again, and every other comparison behind the "
        "findings, with its interval and its data.",
        styles=["findings.css"],
        text=site.text(
            "comparisons",
            COMPARISONS,
            paper=paper,
            version=version("observerbench"),
            board_of=board_of,
            best_auroc=studies.best_auroc,
            calls=calls,
            tool_calls=retests.measured(site, "tool_calls"),
            sure_orders=sure_orders,
            cube=retests.cube_contrast(site.task("ioi_gpt2"), "direct-loss", "per-prompt"),
            loop=replications.loop_test(transformer, paper),
            searches=[(one, worth_of(one).budget, *findings.worth_count(one)) for one in searches],
            tries=pairs["tries"],
        ),
        claims={
            "effects": retests.effect_tests(site, paper),
            "safety": retests.safety_tests(site, paper),
            "context": retests.context_tests(site, paper),
        },
        refits=retests.refit_rows(calls),
        tries=pairs["tries"],
        pairs=[(task, studied[task.name]) for task in on_models],
        points=findings.points,
        collateral=replications.collateral_rows(analytic, paper),
        inspections=replications.inspection_rows(inspection, paper),
        reuse=[
            (source, task, studies.reuse_sentence(source, task), *retests.reuse_test(task))
            for source, task in moves
        ],
        is_confounded=is_confounded,
        evidence={
            "Edits": [*retests.measured(site, *retests.EFFECT_FAMILIES), *searches],
            "Safety": [*on_models, site.task("safety_interlock_analytic"), inspection],
            "Steering": [analytic, transformer, site.task("control_steering_gpt2")],
        },
        files={
            path.name: site.file(ADDRESS + path.name, path.read_bytes(), hashed=False)
            for path in (retests.PAPER, CUBE_STUDY, findings.PAIR_STUDY)
        },
    )
