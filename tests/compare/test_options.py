"""One declaration gives an option its flag, its Python argument and its key on the page."""

import inspect
from dataclasses import dataclass

import pytest
import typer
from typer.testing import CliRunner

from observerbench.cli.options import with_options
from observerbench.scoring import compare_monitors
from observerbench.scoring.compare.settings import Settings, parse_amount, parse_budget
from observerbench.scoring.options import (
    given_on_page,
    option,
    page_defaults,
    parsed,
    takes_options,
)
from observerbench.views.compare.state import DEFAULTS, settings_from


@dataclass(frozen=True)
class WithPatience(Settings):
    reviewer_patience: float = option(
        1, "How long to wait.", parse=parse_amount("It"), key="patience"
    )


EXPECTED = WithPatience(parse_budget("2%"), review_catch_rate=0.8, reviewer_patience=5)


def test_a_new_option_reaches_the_command_line():
    app, seen = typer.Typer(rich_markup_mode=None), []

    @app.command()
    @with_options(settings=WithPatience)
    def command(settings):
        seen.append(settings)

    CliRunner().invoke(app, "--budget 2% --review-catch-rate 80% --reviewer-patience 5")
    assert seen == [EXPECTED]
    assert "How long to wait." in CliRunner().invoke(app, "--help").output
    assert "Missing option '--budget'" in CliRunner().invoke(app, "").output


def test_a_new_option_reaches_python():
    @takes_options(WithPatience)
    def function(budget, **options):
        """Parse them.

        Args:
            **options
        """
        return parsed(WithPatience, {"budget": budget, **options})

    assert function("2%", review_catch_rate=0.8, reviewer_patience=5) == EXPECTED
    assert inspect.signature(function).parameters["reviewer_patience"].default == 1
    assert "    reviewer_patience: How long to wait." in function.__doc__


def test_a_new_option_reaches_the_page():
    state = page_defaults(WithPatience)
    assert state["patience"] == "1"
    state |= {"budget": "2%", "catch_rate": "80%", "patience": "5", "cost": " "}
    assert parsed(WithPatience, given_on_page(WithPatience, state)) == EXPECTED


def test_a_mistyped_argument_is_refused():
    with pytest.raises(TypeError, match="attack_rat"):
        compare_monitors({"label": [0, 1], "probe": [1, 2]}, 1, attack_rat="1%")


def test_the_keys_of_the_address_keep_their_meaning():
    state = {"budget": "4", "of": "honest", "rate": "1%", "cost": "0.5", "unsafe_cost": "2"}
    state |= {"population": "300", "catch_rate": "50%"}
    assert state.keys() <= DEFAULTS.keys()
    assert settings_from(state) == Settings(parse_budget(4), "honest", 0.01, 0.5, 2, 300, 0.5)
