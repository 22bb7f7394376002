"""`observerbench plan`, `apply`, `check` and `sql`: making a plan, running it and testing it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..scoring.inputs.columns import Columns
from ..scoring.plan.request import PlanRequest
from ..scoring.wording import sentence
from .asking import ColumnsFile, SaveColumns, read_cases
from .options import Files, with_options
from .printing import DetailsFlag, JsonFlag, print_json, print_table, say, warn

if TYPE_CHECKING:
    from ..scoring.plan.report import PlanReport

PlanFile = Annotated[Path, typer.Argument(help="A plan.json.", metavar="PLAN")]
NewFiles = Annotated[
    list[Path],
    typer.Argument(help="Tables of scores or Inspect logs, labelled or not.", metavar="FILE..."),
]


@with_options(request=PlanRequest, columns=Columns)
def plan(
    files: Files,
    request: PlanRequest,
    columns: Columns,
    columns_file: ColumnsFile = None,
    save_columns: SaveColumns = None,
    resamples: Annotated[int | None, typer.Option(hidden=True)] = None,
    outdir: Annotated[Path | None, typer.Option(help="Write plan.json and the report.")] = None,
    details: DetailsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Find which monitors to call and when to review, within a promised limit."""
    from ..scoring.plan.api import plan_report
    from ..scoring.storage.outputs import check_outputs, save_outputs
    from ..views.plan.document import FILES, plan_files

    if outdir is not None:
        check_outputs(outdir, FILES, inputs=files)
    report = plan_report(*read_cases(files, columns, columns_file, save_columns, True), request)
    if outdir is not None:
        save_outputs(outdir, plan_files(report), inputs=files)
    if as_json:
        print_json(report.to_json())
        return
    (_print_details if details else _print_answer)(report)
    saved = "Nothing was saved. Give --outdir to write plan.json and the report."
    if outdir is not None:
        saved = f"The plan is {outdir / 'plan.json'}, and its report is {outdir / 'plan.html'}."
    say(saved if details else f"{saved} Add --details for the rest.")
    # A plan counts unlabelled cases in its limit, and says so itself.
    doubts = [each for each in report.reading.notices if each.kind != "inputs.unlabelled"]
    warn([*map(str, doubts), *map(sentence, report.warnings)])
    if resamples is not None:
        warn(["A plan's intervals need no resampling, so --resamples changed nothing."])


@with_options(columns=Columns)
def apply(
    plan_file: PlanFile,
    files: NewFiles,
    out: Annotated[
        Path,
        typer.Option(
            help="The file to write, with id, action, called and spend: .csv, .jsonl or .parquet."
        ),
    ],
    columns: Columns,
) -> None:
    """Decide new cases by a plan. They are read as the plan's own cases were."""
    from ..scoring.plan.apply import apply_plan
    from ..scoring.plan.check import check_plan
    from ..scoring.plan.decide import load_plan
    from ..scoring.storage.outputs import check_outputs, save_outputs
    from ..scoring.wording import plan_check as words

    plan, inputs = load_plan(plan_file), [plan_file, *files]
    check_outputs(out.parent, [out.name], inputs=inputs)
    done, reading = apply_plan(
        plan,
        files,
        columns,
        lambda rows: save_outputs(out.parent, {out.name: rows}, inputs=inputs),
        out.suffix,
    )
    say(f"Wrote {out}: {words.decided(done.cases, done.reviews, done.spend, bool(plan.prices))}")
    sample = done.sample()
    if not reading.columns.id:
        warn(["No column was taken for the ID, so cases are named by their row. Name one (--id)."])
    checked = check_plan(plan, sample, reading)
    doubts = [*checked.warnings, *(each.text for each in checked.findings if not each.holds)]
    warn([*map(str, reading.notices), *map(sentence, [*checked.notes, *doubts])])
    if doubts and len(sample) < done.cases:
        warn([words.sampled(len(sample))])


@with_options(columns=Columns)
def check(
    plan_file: PlanFile,
    files: NewFiles,
    columns: Columns,
    attack_rate: Annotated[
        str | None,
        typer.Option(
            help="The share of attacks in the real traffic, if these cases don’t show it."
        ),
    ] = None,
    details: DetailsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Test a plan on new cases. The exit status is 1 when they are clearly outside its promise."""
    from ..scoring.compare.settings import parse_attack_rate
    from ..scoring.plan.apply import read_for
    from ..scoring.plan.check import check_plan
    from ..scoring.plan.decide import load_plan
    from ..scoring.wording.plan import promise_in_words
    from ..scoring.wording.plan_check import HOW_CHECKED

    plan, rate = load_plan(plan_file), parse_attack_rate(attack_rate)
    cases, reading = read_for(plan, files, columns)
    checked = check_plan(plan, cases, reading, rate)
    if as_json:
        print_json(checked.to_json())
    else:
        say("These cases don’t break the plan." if checked.holds else "The plan no longer holds.")
        for finding in checked.findings:
            say(f"- {sentence(finding.text)}")
        if details:
            say(f"\n{HOW_CHECKED}\n\n{plan}\n{promise_in_words(plan.limit)}\n")
            say("\n".join(reading.lines()))
    unprinted = checked.notes if as_json else [*checked.notes, *checked.warnings]
    warn([*map(str, reading.notices), *map(sentence, unprinted)])
    if not checked.holds:
        raise typer.Exit(1)


def sql(
    plan_file: PlanFile,
    table: Annotated[
        str, typer.Option(help="The table, with a column of numbers for each monitor.")
    ],
    dialect: Annotated[str, typer.Option(help="duckdb, postgres, spark or bigquery.")] = "duckdb",
    id_column: Annotated[
        str | None, typer.Option("--id", help="Its column of IDs.", show_default="as in the plan")
    ] = None,
) -> None:
    """Print a plan as a query that gives `id` and `action` for each row of a table."""
    from ..scoring.plan.decide import load_plan
    from ..scoring.plan.sql import plan_sql

    print(plan_sql(load_plan(plan_file), table, dialect, id_column))


def _print_answer(report: "PlanReport") -> None:
    from ..scoring.wording.plan import with_interval
    from ..scoring.wording.plan_report import rivals_that_matter, short_answer
    from ..views.plan import summaries

    say(" ".join(short_answer(report)))
    say(" ".join(str(report.plan).splitlines()) + "\n")
    columns, rows = summaries.rivals_table(report, rivals_that_matter(report))
    print_table(columns, [[name, *map(with_interval, cells)] for name, cells in rows])
    if report.today:
        say(f"\n{summaries.today_in_words(report)}")


def _print_details(report: "PlanReport") -> None:
    from ..scoring.wording.plan import promise_in_words, with_interval
    from ..scoring.wording.plan_report import against_tries, answer
    from ..views.plan import summaries

    say(f"{answer(report)}\n\n{report.plan}\n")
    say(f"{promise_in_words(report.plan.limit)} This assumes:")
    say("".join(f"- {sentence(each)}\n" for each in report.assumptions))
    say(f"{against_tries(report)}\n")
    columns, rows = summaries.rivals_table(report)
    print_table(columns, [[name, *map(with_interval, cells)] for name, cells in rows])
    say(f"\n{summaries.method(report)}")
    if report.today:
        say(f"\n{summaries.today_in_words(report)}")
    say("\n" + "\n".join(report.reading.lines()) + "\n")
