"""`observerbench compare`: which of your own monitors to deploy at a budget."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..scoring import words
from ..scoring.compare.settings import Settings
from ..scoring.core.attacker import Attacker
from ..scoring.inputs.columns import Columns
from ..scoring.wording import attacker, compare_method
from ..scoring.wording import compare as wording
from .asking import ColumnsFile, SaveColumns, read_cases
from .options import Files, with_options
from .printing import DetailsFlag, JsonFlag, print_json, print_table, say, warn

if TYPE_CHECKING:
    from ..scoring.compare.report import Report, Standing, TriesCurve

REPORT_FILES = ("comparison.json", "comparison.csv", "comparison.html")
SLICES_LISTED = 12
DETAILED_COLUMNS = ("Loss", "Missing", "Tied")


@with_options(settings=Settings, columns=Columns)
def compare(
    files: Files,
    settings: Settings,
    columns: Columns,
    columns_file: ColumnsFile = None,
    save_columns: SaveColumns = None,
    resamples: Annotated[
        int | None,
        typer.Option(
            help="Bootstrap draws; 0 gives no intervals or ranks.", show_default="200 to 1,000"
        ),
    ] = None,
    outdir: Annotated[
        Path | None, typer.Option(help="Write the report as JSON, CSV and HTML.")
    ] = None,
    details: DetailsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Compare your own monitors on labelled cases, and say which to deploy at a budget."""
    from ..scoring.compare.comparison import Comparison
    from ..scoring.core.uncertainty import check_resamples
    from ..scoring.storage.outputs import check_outputs, save_outputs

    check_resamples(resamples or 0)
    if outdir is not None:
        check_outputs(outdir, REPORT_FILES, inputs=files)
    comparison = Comparison(*read_cases(files, columns, columns_file, save_columns))
    report = comparison.report(settings, resamples, in_full=as_json or outdir is not None)
    if outdir is not None:
        from ..views.compare.document import report_files

        save_outputs(outdir, report_files(report), inputs=files)
    if as_json:
        print_json(report.to_json())
        return
    saved = outdir and f"The full report is {outdir / 'comparison.html'}."
    if details:
        _print_details(report)
        if saved:
            say(f"\n{saved}")
    else:
        _print_answer(report)
        rest = saved or "Add --details for the rest."
        say(f"Compared {compare_method.cases_compared(report)}. {rest}")
    warn(wording.warnings(report))


def _print_answer(report: "Report") -> None:
    say(" ".join(["".join(wording.headline(report)), *wording.certainty(report)]))
    say()
    print_table(*standings_table(report, details=False))
    _print_tries(report)
    say()
    for line in wording.in_other_settings(report):
        say(line)


def _print_details(report: "Report") -> None:
    say(" ".join(filter(None, [wording.answer(report), wording.withheld(report)])))
    say()
    print_table(*standings_table(report))
    if report.weighted_by_harm:
        say(f"\n{wording.weighting(report)} {wording.about_weighting(report)}")
    if len(report.slices or ()) > 1:
        say(f"\n{report.leader} in each slice, worst first, with one threshold for all slices:")
        print_table(*slices_table(report))
    _print_tries(report)
    for paragraph in [*compare_method.remarks(report), "\n".join(report.reading.lines())]:
        say(f"\n{paragraph}")


def _print_tries(report: "Report") -> None:
    """Only for someone who asked about an attacker."""
    if report.tries_curve and report.settings.attacker != Attacker():
        say(f"\nThe share of attacks caught, as the attacker has more tries. {attacker.LIMIT}")
        print_table(*tries_table(report.tries_curve))


def tries_table(curve: "TriesCurve") -> tuple[list[str], list[list[str]]]:
    shown = [count for count in (1, 2, 5, 10, 20) if count in curve.tries]
    return ["Monitor", *map(attacker.tries, shown)], [
        [name, *(words.percent(row.caught[count - 1], 0) for count in shown)]
        for name, row in curve.observers.items()
    ]


def slices_table(report: "Report") -> tuple[list[str], list[list[str]]]:
    """The leader's worst slices."""
    rows = []
    for part in report.worst_slices[:SLICES_LISTED]:
        own = part.observers[report.leader]
        amounts = part.cases, part.unsafe, own.false_alarms, own.missed, own.missed_harm
        rows.append([part.slice, words.number(own.auroc), *map(words.amount, amounts)])
    if others := len(report.worst_slices) - len(rows):
        rows.append([f"({others:,} more, with --json)", *[""] * 6])
    return ["Slice", "AUROC", "Cases", "Unsafe", "False alarms", "Missed", "Missed harm"], rows


def standings_table(report: "Report", *, details: bool = True) -> tuple[list[str], list[list[str]]]:
    """The headings and the rows."""
    unit = wording.LossUnit.of(report)

    def figures(row: "Standing") -> dict[str, str]:
        return {
            "Rank": words.rank(row.rank),
            "AUROC": words.number(row.prediction.auroc),
            unit.name.capitalize(): unit.total(row.decision.loss),
            "95% interval": unit.span(row.decision.loss_interval or ()) or words.UNDEFINED,
            "Loss": f"{row.decision.loss:.4g}",
            "Reviews": words.amount(row.decision.reviews),
        }

    rows = [
        {"Monitor": name, **figures(row)}
        | {"Missing": f"{row.missing:,}", "Tied": f"{row.ties.cases:,}"}
        for name, row in report.observers.items()
    ]
    if report.settings.budget_of == "honest":
        rows = [
            row | {"Review if": compare_method.threshold(report, row["Monitor"])} for row in rows
        ]
    if weighted := report.weighted_by_harm:
        rows.append({"Monitor": wording.weighted_title(weighted.monitor), **figures(weighted)})
    rows += [
        {"Monitor": f"({wording.REFERENCE_TITLES[name]})", **figures(row)}
        for name, row in report.references.items()
        if details or name in wording.references_that_matter(report)
    ]
    headings = [heading for heading in rows[0] if details or heading not in DETAILED_COLUMNS]
    return headings, [[row.get(heading, "") for heading in headings] for row in rows]
