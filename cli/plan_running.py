"""`observerbench apply` and `check`: running a plan on new cases."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .compare_options import column_options, with_options
from .printing import JsonFlag, print_json, say, warn

if TYPE_CHECKING:
    from ..scoring.inputs import Columns

PlanFile = Annotated[Path, typer.Argument(help="A plan.json.", metavar="PLAN")]
NewFiles = Annotated[
    list[Path],
    typer.Argument(help="Tables of scores or Inspect logs, labelled or not.", metavar="FILE..."),
]


@with_options(columns=column_options)
def apply(
    plan_file: PlanFile,
    files: NewFiles,
    out: Annotated[Path, typer.Option(help="The CSV file to write: id,action,called,spend.")],
    *,
    columns: "Columns",
) -> None:
    """Decide new cases by a plan. They are read as the plan's own cases were."""
    from ..scoring.plan.applying import apply_plan, decisions_csv, read_for
    from ..scoring.plan.checking import check_plan
    from ..scoring.plan.loading import load_plan
    from ..scoring.plan.rules import REVIEW
    from ..scoring.storage.outputs import check_outputs, save_outputs
    from ..scoring.words import amount, counted, percent

    plan, inputs = load_plan(plan_file), [plan_file, *files]
    check_outputs(out.parent, [out.name], inputs=inputs)
    cases = read_for(plan, files, columns)
    verdicts = apply_plan(plan, cases.scores, cases.harms or [None] * len(cases.ids))
    save_outputs(out.parent, {out.name: decisions_csv(cases.ids, verdicts)}, inputs=inputs)
    count, reviews = len(verdicts), sum(verdict.action == REVIEW for verdict in verdicts)
    spend = f", at a mean spend of {amount(sum(v.spend for v in verdicts) / count)}"
    say(
        f"Wrote {out}: review {reviews:,} of {counted(count, 'case')} ({percent(reviews / count)})"
        f"{spend if plan.prices else ''}."
    )
    if not cases.reading.columns.id:
        warn(["No column was taken for the ID, so cases are named by their row. Name one (--id)."])
    checked = check_plan(plan, cases)
    warn([*map(str, cases.reading.notices), *checked.warnings])
    warn(finding.text for finding in checked.findings if not finding.holds)


@with_options(columns=column_options)
def check(
    plan_file: PlanFile,
    files: NewFiles,
    attack_rate: Annotated[
        str | None,
        typer.Option(
            help="The share of attacks in the real traffic, if these cases don’t show it."
        ),
    ] = None,
    as_json: JsonFlag = False,
    *,
    columns: "Columns",
) -> None:
    """Test a plan on new cases. The exit status is 1 when they are clearly outside its promise."""
    from ..scoring.compare.settings import parse_attack_rate
    from ..scoring.plan.applying import read_for
    from ..scoring.plan.checking import check_plan
    from ..scoring.plan.loading import load_plan

    plan, rate = load_plan(plan_file), parse_attack_rate(attack_rate)
    cases = read_for(plan, files, columns)
    checked = check_plan(plan, cases, rate)
    if as_json:
        print_json(checked.to_json())
    else:
        say("These cases don’t break the plan." if checked.holds else "The plan no longer holds.")
        for finding in checked.findings:
            say(f"- {finding.text}")
    warn([*map(str, cases.reading.notices), *([] if as_json else checked.warnings)])
    if not checked.holds:
        raise typer.Exit(1)
