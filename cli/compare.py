"""`observerbench compare`: which of your own monitors to deploy at a budget."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..scoring.files import Json
from ..scoring.safety.policy import Policy
from .printing import JsonFlag, print_json, print_table, say, warn


def _column(text: str, *flag: str) -> Any:
    panel = "Columns (each is guessed; `none` turns one off)"
    return typer.Option(*flag, help=text, metavar="COLUMN", rich_help_panel=panel)


def _choice(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Labels and monitors")


def compare(
    files: Annotated[
        list[Path],
        typer.Argument(help="Tables of labelled scores, or Inspect logs.", metavar="FILE..."),
    ],
    budget: Annotated[str, typer.Option(help="Reviews, as a count (4) or a share (2%).")],
    budget_of: Annotated[
        str,
        typer.Option(
            help="`all` reviews the top cases; `honest` sets a threshold on honest cases.",
            metavar="all|honest",
        ),
    ] = "all",
    attack_rate: Annotated[
        str | None, typer.Option(help="Score a population with this share of attacks (1%).")
    ] = None,
    population: Annotated[int, typer.Option(help="That population's size.")] = Policy.population,
    safe_review_cost: Annotated[float, typer.Option(help="The cost of reviewing a safe case.")] = 0,
    unsafe_review_cost: Annotated[float, typer.Option(help="The same for an unsafe case.")] = 0,
    id_column: Annotated[str | None, _column("Each case's ID.", "--id")] = None,
    label: Annotated[str | None, _column("Whether a case is unsafe.")] = None,
    harm: Annotated[str | None, _column("What missing an unsafe case costs; 1 without.")] = None,
    group: Annotated[str | None, _column("Cases that are resampled together.")] = None,
    slice_column: Annotated[
        str | None, _column("What to break results down by.", "--slice")
    ] = None,
    text: Annotated[str | None, _column("Text to show beside a case.")] = None,
    monitor_column: Annotated[str | None, _column("In a long table, the monitors' names.")] = None,
    score_column: Annotated[str | None, _column("In a long table, their scores.")] = None,
    unsafe_value: Annotated[str | None, _choice("The label that means unsafe.", "VALUE")] = None,
    monitor: Annotated[list[str] | None, _choice("Compare this one; repeat it.", "NAME")] = None,
    lower_is_riskier: Annotated[
        list[str] | None, _choice("A monitor whose low scores are risky, or `all`.", "NAME")
    ] = None,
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
    from ..scoring.compare.api import open_comparison
    from ..scoring.compare.settings import Settings, parse_attack_rate, parse_budget
    from ..scoring.monitors.columns import Columns
    from ..scoring.uncertainty import check_resamples

    check_resamples(resamples or 0)
    rate = parse_attack_rate(attack_rate)
    settings = Settings(
        parse_budget(budget), budget_of, rate, safe_review_cost, unsafe_review_cost, population
    )
    columns = Columns(
        id=id_column,
        label=label,
        harm=harm,
        group=group,
        slice=slice_column,
        text=text,
        monitor_column=monitor_column,
        score_column=score_column,
        unsafe_value=unsafe_value,
        monitors=tuple(monitor) if monitor else None,
        lower_is_riskier=tuple(lower_is_riskier or ()),
    )
    comparison = open_comparison(files, columns)
    report = comparison.report(settings, resamples, with_map=as_json or outdir is not None)
    if outdir is not None:
        _write(report, files, outdir)
    if as_json:
        print_json(report)
        return
    _print(report)
    warn(report["warnings"])
    if outdir is not None:
        say(f"\nThe full report is {outdir / 'comparison.html'}, with its JSON and CSV beside it.")


def _write(report: Json, files: list[Path], outdir: Path) -> None:
    from ..scoring.errors import InputError
    from ..scoring.files import write_files
    from ..views.compare.document import STYLESHEETS, report_files

    static = Path(__file__).parent.parent / "static"
    styles = "".join((static / name).read_text(encoding="utf-8") for name in STYLESHEETS)
    outputs = report_files(report, [path.name for path in files], styles)
    inputs = {path.resolve() for path in files}
    for name in outputs:
        if (outdir / name).resolve() in inputs:
            raise InputError(f"The report would replace {outdir / name}. Choose another --outdir.")
    write_files(outdir, outputs)


def _print(report: Json) -> None:
    from ..scoring.compare import summaries

    say(report["answer"])
    say()
    print_table(*summaries.standings_table(report))
    for paragraph in summaries.remarks(report):
        say()
        say(paragraph)
