"""`observerbench compare`: which of your own monitors to deploy at a budget."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..scoring.files import Json
from .compare_options import Files, column_options, print_reading, setting_options, with_options
from .printing import JsonFlag, print_json, print_table, say, warn

if TYPE_CHECKING:
    from ..scoring.compare.settings import Settings
    from ..scoring.monitors import Columns

# By these, a file in the output folder is known to be an earlier report.
_MARKS = {
    "comparison.json": b'"schema_version": "observerbench.comparison.v',
    "comparison.csv": b",observerbench.comparison.v",
    "comparison.html": "<title>Monitor comparison · ObserverBench".encode(),
}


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
    from ..scoring.compare.report import Comparison
    from ..scoring.compare.settings import parse_budget
    from ..scoring.monitors import read_cases
    from ..scoring.outputs import check_outputs, marked, save_outputs
    from ..scoring.uncertainty import check_resamples

    check_resamples(resamples or 0)
    settings = replace(settings, budget=parse_budget(budget))
    if outdir is not None:
        check_outputs(outdir, _MARKS, marked(outdir, _MARKS), files)
    cases = read_cases(files, columns)
    report = Comparison(cases).report(settings, resamples, with_map=as_json or outdir is not None)
    if outdir is not None:
        save_outputs(outdir, _report_files(report, files), marked(outdir, _MARKS), files)
    if as_json:
        print_json(report)
        return
    _print(report)
    say()
    print_reading(cases.reading)
    warn(report["warnings"])
    if outdir is not None:
        say(f"\nThe full report is {outdir / 'comparison.html'}, with its JSON and CSV beside it.")


def _report_files(report: Json, files: list[Path]) -> dict[str, bytes]:
    from ..views.compare.document import STYLESHEETS, report_files

    static = Path(__file__).parent.parent / "static"
    styles = "".join((static / name).read_text(encoding="utf-8") for name in STYLESHEETS)
    return report_files(report, [path.name for path in files], styles)


def _print(report: Json) -> None:
    from ..scoring.compare import summaries

    say(report["answer"])
    say()
    print_table(*summaries.standings_table(report))
    for paragraph in summaries.remarks(report):
        say()
        say(paragraph)
