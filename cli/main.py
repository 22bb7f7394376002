"""The `observerbench` command."""

import io
import sys
from typing import Annotated

import typer

from . import (
    catalogue,
    compare,
    hosting,
    measure_effects,
    measure_safety,
    plan,
    results,
    reuse,
    running,
    submissions,
)
from .failures import reported_failures

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"observerbench {version('observerbench')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Test an estimate by the action it causes."""


for command in (
    hosting.build,
    hosting.serve,
    catalogue.list_tasks,
    catalogue.list_effect_tasks,
    catalogue.list_safety_tasks,
    catalogue.list_safety_results,
    results.score,
    compare.compare,
    plan.plan,
    plan.apply,
    plan.check,
    running.run,
    results.rescore,
    results.make_card,
    reuse.reuse,
    hosting.fetch,
    submissions.preflight,
    submissions.seal,
    submissions.add_entry,
):
    app.command()(command)

measure = typer.Typer(
    help="Make a task and its board from your own table and model.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
measure.command()(measure_safety.safety)
measure.command()(measure_effects.effects)
app.add_typer(measure, name="measure")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Not every terminal or pipe can show a minus sign, or a monitor's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    with reported_failures():
        app()


if __name__ == "__main__":
    main()
