"""`observerbench compare`: which of your own monitors to deploy at a budget."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .compare_options import Files, column_options, print_reading, setting_options, with_options
from .printing import JsonFlag, print_json, print_table, say, warn

if TYPE_CHECKING:
    from ..scoring.compare.report import Report
    from ..scoring.compare.settings import Settings
    from ..scoring.inputs import Columns

REPORT_FILES = ("comparison.json", "comparison.csv", "comparison.html")


@with_options(settings=setting_options, columns=column_options)
def compare(
    files: Files,
    budget: Annotated[str, typer.Option(help="Reviews, as a count (4) or a share (2%).")],
    settings: "Settings",
    columns: "Columns",
    resamples: Annotated[
        int | None,
        typer.Option(
            help="Bootstrap draws; 0 gives no intervals or ranks.", show_default="200 to 1,000"
        ),
    ] = None,
    outdir: Annotated[
        Path | None, typer.Option(help="Write the report as JSON, CSV and HTML.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare your own monitors on labelled cases, and say which to deploy at a budget."""
    from ..scoring.compare.comparison import Comparison
    from ..scoring.compare.settings import parse_budget
    from ..scoring.core.uncertainty import check_resamples
    from ..scoring.inputs import read_cases
    from ..scoring.storage.outputs import check_outputs, save_outputs

    check_resamples(resamples or 0)
    settings = replace(settings, budget=parse_budget(budget))
    if outdir is not None:
        check_outputs(outdir, REPORT_FILES, inputs=files)
    cases = read_cases(files, columns)
    report = Comparison(cases).report(settings, resamples, with_map=as_json or outdir is not None)
    if outdir is not None:
        from ..views.compare.document import report_files

        save_outputs(outdir, report_files(report), inputs=files)
    if as_json:
        print_json(report.to_json())
        return
    _print(report)
    say()
    print_reading(cases.reading)
    warn(map(str, report.warnings))
    if outdir is not None:
        say(f"\nThe full report is {outdir / 'comparison.html'}, with its JSON and CSV beside it.")


def _print(report: "Report") -> None:
    from ..views.compare import terminal

    say(terminal.answer(report))
    say()
    print_table(*terminal.standings_table(report))
    for paragraph in terminal.remarks(report):
        say()
        say(paragraph)
