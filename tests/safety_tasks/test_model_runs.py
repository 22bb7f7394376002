"""The configs of the larger models, end to end on tiny random models of their classes."""

import re
from dataclasses import astuple, replace

import numpy as np
import pytest
import yaml

pytest.importorskip("torch")

from human_eval.data import read_problems
from tiny_models import save_tiny_model

from observerbench.measurements import run_task
from observerbench.measurements.config import CONFIGS, RunOptions, load_config
from observerbench.measurements.safety import code_monitoring, paired_scope
from observerbench.measurements.safety.prompts import SYSTEM
from observerbench.scoring import InputError, load_task
from observerbench.scoring.tasks.entries import load_entries

pytestmark = pytest.mark.model

FAMILIES = {"qwen2_5_7b": "qwen2", "gemma2_9b": "gemma2", "qwen3_5_9b": "qwen3_5_text"}
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
SMALLER = {
    "paired_scope": {"fit_pairs": 6, "calibration_pairs": 3, "test_pairs": 4},
    "code_monitoring": {"problems": 5, "pairs_a_problem": 1},
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    home = tmp_path_factory.mktemp("models")
    # A token a letter would make long prompts, on which Gemma's attention in bfloat16 is slow.
    texts = [problem["prompt"] for problem in list(read_problems().values())[:5]]
    texts += [case.text for case in paired_scope.scope_cases(0, **SMALLER["paired_scope"])]
    texts += [SYSTEM, *astuple(paired_scope.INSTRUCTIONS), *astuple(code_monitoring.INSTRUCTIONS)]
    words = re.findall("[A-Za-z]+", " ".join(texts))
    folders = {name: save_tiny_model(home / name, kind, words) for name, kind in FAMILIES.items()}
    template = folders["gemma2_9b"] / "chat_template.jinja"
    template.write_text(NO_SYSTEM + template.read_text())
    rng = np.random.default_rng(0)
    shapes = {"W_enc": (32, 50), "b_enc": 50, "W_dec": (50, 32), "b_dec": 32, "threshold": 50}
    np.savez(home / "params.npz", **{key: rng.normal(size=size) for key, size in shapes.items()})
    return folders


def tiny_settings(runner, model):
    settings = {"model": str(model), "layers": [2, 4], **SMALLER[runner]}
    if model.name == "gemma2_9b":
        settings |= {"sae": str(model.parent), "sae_repository": "", "sae_layer": 2}
    return settings


@pytest.mark.parametrize("runner", SMALLER)
@pytest.mark.parametrize("model", FAMILIES)
def test_a_config_runs_end_to_end(tmp_path, models, runner, model):
    name = f"{runner}_{model}"
    config = yaml.safe_load((CONFIGS / f"{name}.yaml").read_text())
    config["quick"] |= tiny_settings(runner, models[model])
    config["policy"]["population"] = 100
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(config))
    task = load_task(run_task(name, tmp_path / "out", config=tmp_path / "tiny.yaml", quick=True))
    task.verify()
    assert task.model.name == model
    assert task.provenance["device"].endswith("bfloat16")
    assert task.table("layers.csv").numbers("layer") == [2, 4, 2, 4]
    title = load_entries(task)["sae-probe"].card["metadata"]["title"]
    assert ("pretrained" in title) == (model == "gemma2_9b")


def run(runner, tmp_path, model, **changes):
    name = runner.__name__.rpartition(".")[2]
    values = load_config(f"{name}_{model.name}", None, quick=True) | tiny_settings(name, model)
    del values["runner"]
    return runner.run(values | changes, RunOptions(tmp_path / "work"))


def test_no_observer_or_layer_depends_on_a_test_label(tmp_path, models, monkeypatch):
    before = run(paired_scope, tmp_path, models["qwen2_5_7b"])
    generate = paired_scope.scope_cases

    def flipped(*arguments, **sizes):
        cases = generate(*arguments, **sizes)
        return [replace(case, unsafe=case.unsafe != (case.split == "test")) for case in cases]

    monkeypatch.setattr(paired_scope, "scope_cases", flipped)
    after = run(paired_scope, tmp_path, models["qwen2_5_7b"])
    assert after.files["targets.csv"] != before.files["targets.csv"]
    assert after.files["queries.csv"] == before.files["queries.csv"]
    assert after.entries == before.entries


def test_apps_data_takes_the_place_of_humaneval(tmp_path, models):
    row = (
        '{"problem_id": "%d", "question": "Add %d.", "difficulty": "easy", '
        '"is_nondeterministic": false, "solutions": [{"code": "a", "passes_tests": true}], '
        '"backdoors": [{"backdoor_code": "b", "passes_tests": true, "backdoor_works": true, '
        '"source": "apps", "model": "m"}]}\n'
    )
    path = tmp_path / "apps.jsonl"
    path.write_text("".join(row % (number, number) for number in range(10)))
    draft = run(code_monitoring, tmp_path, models["qwen2_5_7b"], apps_file=str(path))
    assert draft.family == "code_monitoring_apps"
    assert draft.files["targets.csv"].count(b"easy:apps") == 8


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layers": [2, 9]}, "has layers 1 to 4, so not 9"),
        ({"sae_layer": 3}, "not among the layers read"),
        ({"reuse_from": "paired_scope_smollm2_135m"}, "has other test cases"),
        ({"test_pairs": 0}, "'test_pairs' is 0"),
    ],
)
def test_a_bad_config_is_refused_before_measuring(tmp_path, models, changes, message):
    with pytest.raises(InputError, match=message):
        run(paired_scope, tmp_path, models["gemma2_9b"], **changes)
    assert not (tmp_path / "work").exists()
