"""The shipped configs, run end to end on tiny random models."""

import os
import socket
import string
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import torch
import yaml
from tiny_models import save_tiny_model

from observerbench.measurements import run_task
from observerbench.measurements.ablation import Engine
from observerbench.measurements.config import CONFIGS, RunOptions
from observerbench.measurements.effects.copy_prompts import Family, draw_prompt, screen
from observerbench.measurements.effects.ioi_prompts import NAMES, SCENES
from observerbench.measurements.effects.stages import Stages
from observerbench.scoring.errors import InputError
from observerbench.scoring.tasks.task import read_task

pytestmark = pytest.mark.model

QWEN = "induction_copy_qwen2_5_7b"
SMALL_IOI = {
    "heads": ["P:1.0", "P:1.1", "P:2.0", "B:1.2", "B:2.1", "B:3.0", "E:2.2", "E:3.1"],
    "reference_prompts": 16,
    "fit_prompts": 8,
    "test_prompts": 72,
    "budgets": [10, 20],
    "pools": 2,
    "pool_sizes": [3, 4],
}
# A random model copies only by chance, so it is given more draws and no gate stops it.
SMALL_COPY = {
    "bank_tokens": 100,
    **dict.fromkeys(["reference_prompts", "discovery_prompts", "head_fit_prompts"], 4),
    **dict.fromkeys(["confirmation_prompts", "fit_prompts", "collateral_prompts"], 4),
    "test_prompts": 8,
    "oversample": 16,
    "least_margin": 0,
    "stop_at_failed_gate": False,
}


def write_config(folder, name, **changes):
    path = folder / "config.yaml"
    path.write_text(
        yaml.safe_dump(yaml.safe_load((CONFIGS / f"{name}.yaml").read_text()) | changes)
    )
    return path


def ioi_model(folder, family):
    words = " ".join([*NAMES, *SCENES.values()]).split()
    return str(save_tiny_model(folder / f"tiny-{family}", family, words))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def ioi(tmp_path_factory):
    """A small config, and the folder of its undisturbed run."""
    folder = tmp_path_factory.mktemp("ioi")
    config = write_config(folder, "ioi_gpt2", model=ioi_model(folder, "gpt2"), **SMALL_IOI)
    return config, run_task("small", folder / "out", config=config, device="cpu")


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    words = map("".join, product(string.ascii_lowercase, repeat=2))
    return str(save_tiny_model(tmp_path_factory.mktemp("qwen") / "tiny-qwen2", "qwen2", words))


def test_a_run_is_filed_under_the_model_that_made_it(ioi):
    task = read_task(ioi[1])
    assert (task.model.name, task.model.revision) == ("tiny-gpt2", None)
    assert len(task.table("cube.csv")) == 256
    assert not ioi[1].with_name("out.work").exists()


def test_an_interrupted_run_writes_nothing_then_resumes_to_the_same_bytes(
    ioi, tmp_path, monkeypatch
):
    config, expected = ioi
    effects, calls = Engine.effects, []
    monkeypatch.setattr(Stages, "seconds_for_effects", lambda *_: 0.0)

    def interrupted(self, prompts, *rest):
        calls.append(len(prompts))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return effects(self, prompts, *rest)

    monkeypatch.setattr(Engine, "effects", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_task("small", tmp_path / "out", config=config, device="cpu")
    assert not (tmp_path / "out").exists()
    assert contents(run_task("small", tmp_path / "out", config=config, device="cpu")) == contents(
        expected
    )
    assert calls == [8, 32, 32, 32, 8]  # only the part that was cut short ran twice


def test_two_processes_give_the_result_of_one(ioi, tmp_path):
    config, expected = ioi
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    script = tmp_path / "share.py"
    script.write_text(
        "import sys\nfrom observerbench.measurements import run_task\n"
        "run_task('small', sys.argv[1], config=sys.argv[2], device='cpu')"
    )
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    subprocess.run(
        [sys.executable, *launch, f"--master-port={port}", script, tmp_path / "out", config],
        env=os.environ | loopback,
        check=True,
        timeout=300,
    )
    shared, alone = read_task(tmp_path / "out"), read_task(expected)
    for name in ("calibration_prompt_effects.csv", "test_prompt_effects.csv"):
        for column in alone.table(name).columns[1:]:
            # The thread counts differ, which can move the last published digit.
            wanted = pytest.approx(alone.table(name).numbers(column), abs=1.1e-4)
            assert shared.table(name).numbers(column) == wanted


def test_another_architecture_takes_the_hook_path_and_says_so(tmp_path, capsys):
    small = SMALL_IOI | {"heads": SMALL_IOI["heads"][1:7], "test_prompts": 8, "pools": 1}
    config = write_config(tmp_path, "ioi_gpt2", model=ioi_model(tmp_path, "gemma2"), **small)
    assert (
        read_task(run_task("small", tmp_path / "out", config=config)).notes["engine_path"]
        == "hooks"
    )
    assert "hook path" in capsys.readouterr().err


def test_the_qwen_config_runs_on_a_tiny_qwen(qwen, tmp_path):
    config = write_config(tmp_path, QWEN, model=qwen, **SMALL_COPY)
    task = read_task(run_task(QWEN, tmp_path / "out", config=config, device="cpu"))
    assert (task.model.name, task.provenance["device"]) == ("tiny-qwen2", "cpu, bfloat16")
    assert task.measurement_budgets == (16, 40, 64, 128)
    assert len(task.table("queries.csv")) == 128
    assert min(task.table("test_prompts.csv").numbers("clean_margin")) >= 0
    assert task.notes["failed_gates"] and set(task.notes["failed_gates"]) <= set(task.limits)
    divergences = task.table("cube.csv").numbers("collateral_kl")
    assert divergences[0] == 0 < min(divergences[1:])
    for found in task.notes["heads"]:
        assert found["control"] not in task.settings["heads"]
        assert found["control"].split(".")[0] == found["head"].split(".")[0]


def test_induction_scores_equal_attention_read_by_hand(qwen, tmp_path):
    stages, random = Stages(qwen, None, RunOptions(tmp_path, "cpu")), np.random.default_rng(0)
    model = stages.model
    drawn = [draw_prompt(range(1, 200), Family(12, 4), random) for _ in range(20)]
    bank = screen(stages, "discovery", drawn, 1, 0.0)
    (prompt,) = bank.prompts
    model.network.set_attn_implementation("eager")
    attentions = model.network(torch.tensor([prompt.tokens]), output_attentions=True).attentions
    for head, score in bank.induction_scores.items():
        paid = dict(zip(prompt.tokens, attentions[head.layer][0, head.index, -1], strict=True))
        answer, first, second = (float(paid[token]) for token in prompt.candidates)
        assert score == pytest.approx(answer - (first + second) / 2, abs=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stop_at_failed_gate": True}, "failed the protocol's gates"),
        ({"least_margin": 99}, "copies on 0 of"),
        ({"bank_tokens": 4096}, "Lower `bank_tokens`"),
        ({"gaps": [8, 32]}, "below every length"),
        ({"budgets": [16, 129]}, "over 128"),
        ({"test_prompts": 6}, "multiple of 4"),
    ],
)
def test_a_copy_run_that_cannot_go_on_says_why(qwen, tmp_path, changes, message):
    config = write_config(tmp_path, QWEN, model=qwen, **SMALL_COPY | changes)
    with pytest.raises(InputError, match=message):
        run_task(QWEN, tmp_path / "out", config=config, dtype="float32")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"heads": ["9.9", "P:9.6"]}, "group:layer.head"),
        ({"budgets": [40, 20]}, "must rise"),
        ({"budgets": [9000]}, "Lower `budgets`"),
        ({"pools": 100}, "Lower `pools`"),
        ({"fit_prompts": 0}, "greater than or equal to 1"),
        ({"fit_prompts": 12}, "multiple of 8"),
        ({"targets": []}, "one or more values"),
    ],
)
def test_a_bad_ioi_config_is_refused_before_the_model_loads(tmp_path, changes, message):
    config = write_config(tmp_path, "ioi_gpt2", model=str(tmp_path), **changes)
    with pytest.raises(InputError, match=message):
        run_task("small", tmp_path / "out", config=config)
