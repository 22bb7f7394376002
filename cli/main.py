"""The `observerbench` command."""

import errno
import io
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, NoReturn

import typer

from ..scoring.errors import InputError
from . import (
    catalogue,
    compare,
    hosting,
    measure,
    plan,
    predict,
    reuse,
    run,
    score,
    submissions,
)
from .printing import plain

# The exit status of a crash or a lack of memory. Python's own, 1, is a plan that fails `check`.
CRASHED = 3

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
    score.score,
    compare.compare,
    predict.predict,
    plan.plan,
    plan.apply,
    plan.check,
    plan.sql,
    run.run,
    score.rescore,
    score.make_card,
    reuse.reuse,
    hosting.fetch,
    submissions.preflight,
    submissions.seal,
    submissions.add_entry,
):
    app.command()(command)

measure_app = typer.Typer(
    help="Make a task and its board from your own table and model.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
measure_app.command()(measure.safety)
measure_app.command()(measure.effects)
app.add_typer(measure_app, name="measure")


@contextmanager
def _reported_failures() -> Iterator[None]:
    """End a command that can't finish with one message, and with its scratch files removed."""
    # Exiting, unlike being killed, runs the clean-up of whatever was under way.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except InputError as error:
        print(plain(error), file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.strerror is None:
            _crash()
        print(
            plain(f"{error.filename or 'The command stopped'}: {error.strerror}."), file=sys.stderr
        )
        with suppress(OSError):
            sys.stdout.close()  # or Python would try to flush it again, and fail aloud
        sys.exit(CRASHED if error.errno == errno.ENOMEM else 2)
    except MemoryError:
        print("ObserverBench ran out of memory. Give it more, or fewer cases.", file=sys.stderr)
        sys.exit(CRASHED)
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException:  # a panic in a Rust library is no Exception
        _crash()


def _crash() -> NoReturn:
    traceback.print_exc()
    print("ObserverBench crashed. This is a fault of its own, not a result.", file=sys.stderr)
    sys.exit(CRASHED)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Not every terminal or pipe can show a minus sign, or a monitor's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    with _reported_failures():
        app()


if __name__ == "__main__":
    main()
