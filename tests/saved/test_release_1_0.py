"""Programs and links that were written against release 1.0 go on working."""

import inspect
import json
import pkgutil
import runpy
from pathlib import Path

import pytest
import typer

from observerbench.cli.main import app
from observerbench.scoring import score_control, score_observer

PROGRAMS = Path(__file__).parent / "1.0/programs"
OFFER = json.loads((PROGRAMS.parent / "offer.json").read_text())
# What release 1.0 gave for each of its example observers.
LOSSES = [
    ("safety_tutorial.py", "backup_deletion", 0.515625),
    ("safety_probe.py", "safety_interlock_analytic", 1.4698242),
    ("safety_words.py", "code_monitoring_smollm2_135m", 0.0097547999),
    ("effect_observer.py", "induction_copy_gpt2", 1.1923537),
    ("control_first_order.py", "control_analytic", 0.11928433),
    ("control_observer.py", "control_transformer", 0.11903748),
]


def test_every_command_keeps_its_flags():
    commands = typer.main.get_command(app).commands
    for name, flags in OFFER["commands"].items():
        now = {flag for one in commands[name].params for flag in (*one.opts, *one.secondary_opts)}
        assert set(flags) <= now, name


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.model] * (name.count(".") > 2))
        for name in OFFER["arguments"]
    ],
)
def test_a_documented_name_keeps_its_arguments(name):
    found, arguments = pkgutil.resolve_name(name), OFFER["arguments"][name]
    assert callable(found)
    if arguments:
        signature = inspect.signature(found)
        by_place = [one for one in arguments if not one.startswith("*")]
        assert list(signature.parameters)[: len(by_place)] == by_place
        signature.bind(**dict.fromkeys(one.lstrip("*") for one in arguments))


@pytest.mark.parametrize(("file", "task", "loss"), LOSSES)
@pytest.mark.slow
def test_an_example_observer_loses_what_it_did(file, task, loss):
    result = score_observer(task, PROGRAMS / file, resamples=0)
    assert result["decision"]["loss"] == pytest.approx(loss, rel=1e-6)


@pytest.mark.slow
def test_an_observer_written_as_a_class_still_steers():
    slope = runpy.run_path(PROGRAMS / "control_slope.py")["Slope"]
    decision = score_control("control_transformer", slope(), resamples=0)["decision"]
    assert decision["loss"] < decision["no_action_loss"]


@pytest.mark.slow
def test_the_attribution_example_prints_its_table(capsys):
    runpy.run_path(PROGRAMS / "attribution_patching.py")["main"]()
    assert "attribution-calibrated" in capsys.readouterr().out


@pytest.mark.model
def test_the_manuals_engine_example_runs(notebook_model):
    source = (PROGRAMS / "engine.py").read_text()
    names = {}
    exec(source.replace("openai-community/gpt2", str(notebook_model)), names)
    prompts, masks = [names["prompt"]("Anna", "Mark")], names["all_masks"](3)
    effects = names["engine"].effects(prompts, names["ablation"], masks)
    assert effects.shape == (1, 8)
    assert effects[0, 0] == pytest.approx(0, abs=1e-4) != effects[0, -1]


def test_every_address_is_still_served(built_site):
    assert [address for address in OFFER["addresses"] if not (built_site / address).is_file()] == []
