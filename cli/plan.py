"""`observerbench plan`: from labelled scores to a rule that can be deployed."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .compare_options import Files, column_options, print_reading, setting_options, with_options
from .printing import JsonFlag, print_json, print_table, say, warn

if TYPE_CHECKING:
    from ..scoring.compare.settings import Settings
    from ..scoring.inputs import Columns
    from ..scoring.plan.report import PlanReport


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar)


@with_options(columns=column_options, settings=setting_options)
def plan(
    files: Files,
    budget: Annotated[
        str | None, _option("Limit reviews, to a share (2%) or a count.", "B")
    ] = None,
    spend: Annotated[str | None, _option("Or limit the mean price of a case.", "X")] = None,
    price: Annotated[list[str] | None, _option("The price of a call; repeat it.", "NAME=X")] = None,
    review_price: Annotated[str | None, _option("The price of a review.", "X")] = None,
    confidence: Annotated[
        str, _option("That new traffic stays within the limit; 50% aims at it.", "SHARE")
    ] = "90%",
    if_missing: Annotated[
        str | None, _option("What a case without a score gets.", "review|allow")
    ] = None,
    by_harm: Annotated[
        bool | None,
        typer.Option(
            help="Whether a case's harm is known before it is decided.",
            show_default="if safe cases have harms too",
        ),
    ] = None,
    today: Annotated[
        str | None, _option("The threshold in use, to see the gain.", "NAME=X")
    ] = None,
    resamples: Annotated[int | None, typer.Option(hidden=True)] = None,
    outdir: Annotated[Path | None, typer.Option(help="Write plan.json and the report.")] = None,
    as_json: JsonFlag = False,
    *,
    columns: "Columns",
    settings: "Settings",
) -> None:
    """Find which monitors to call and when to review, within a promised limit."""
    from ..scoring.inputs import read_cases
    from ..scoring.plan import request as parsing
    from ..scoring.plan.api import plan_report
    from ..scoring.storage.outputs import check_outputs, save_outputs
    from ..views.plan.document import FILES, plan_files

    reviews, most = parsing.parse_limit(budget, spend)
    request = parsing.Request(
        replace(settings, budget=reviews),
        most,
        parsing.parse_prices(parsing.parse_pairs(price or (), "price"), review_price),
        parsing.parse_confidence(confidence),
        if_missing,
        by_harm,
        parsing.parse_today(parsing.parse_pairs([today] if today else (), "threshold")),
    )
    if outdir is not None:
        check_outputs(outdir, FILES, inputs=files)
    report = plan_report(read_cases(files, columns), request)
    if outdir is not None:
        save_outputs(outdir, plan_files(report), inputs=files)
    if as_json:
        print_json(report.to_json())
        return
    _print(report)
    print_reading(report.reading)
    warn([*map(str, report.reading.notices), *report.warnings])
    if resamples is not None:
        warn(["A plan's intervals need no resampling, so --resamples changed nothing."])
    say()
    if outdir is None:
        say("Nothing was saved. Give --outdir to write plan.json and the report.")
    else:
        say(f"The plan is {outdir / 'plan.json'}, and its report is {outdir / 'plan.html'}.")


def _print(report: "PlanReport") -> None:
    from ..scoring.plan.figures import with_interval
    from ..scoring.plan.wording import promise_in_words
    from ..views.plan import summaries

    say(f"{report.answer}\n\n{report.plan}\n")
    if not report.no_plan:
        say(f"{promise_in_words(report.plan.limit)} This assumes:")
        say("".join(f"- {line}\n" for line in report.assumptions))
    columns, rows = summaries.rivals_table(report)
    print_table(columns, [[name, *map(with_interval, cells)] for name, cells in rows])
    say(f"\n{summaries.METHOD}")
    if report.today:
        say(f"\n{summaries.today_in_words(report)}")
    say()
