"""Both fast paths against the whole model in torch, and the runners at a small size."""

import json

import pytest
import torch
import yaml
from command_line import command_json
from safetensors.torch import load
from tiny_models import save_tiny_model

from observerbench.measurements import run_task
from observerbench.measurements.config import CONFIGS
from observerbench.measurements.control.language import SteeredModel
from observerbench.measurements.control.network import FEATURES, TOKENS, Network
from observerbench.measurements.models import load_model
from observerbench.scoring.errors import InputError
from observerbench.scoring.tasks.board import board_of
from observerbench.scoring.tasks.catalogue import load_task
from observerbench.scoring.tasks.control.running import shipped_systems
from observerbench.scoring.tasks.control.system import BINARY_INPUTS

pytestmark = pytest.mark.model

INPUTS = list(BINARY_INPUTS)
PROMPTS = ["When Mary and John met, John gave it to", "Mary saw John, and waved to"]


def test_every_shipped_transformer_learned_its_target_and_matches_torch():
    task = load_task("control_transformer")
    generator = torch.Generator().manual_seed(0)
    for about in task.table("systems.csv").records():
        network = Network().double().requires_grad_(False)
        network.load_state_dict(load(task.read(about["weights"])))
        system = shipped_systems(task)(about["system_id"])
        starts = system.start(INPUTS)
        clean = network(TOKENS)
        values = [reading.value for reading in system.read(INPUTS, starts)]
        assert values == pytest.approx(network.target(clean)[:, 0].tolist(), abs=1e-10)
        wanted = FEATURES @ torch.tensor([0.35, 0.25, float(about["interaction"])])
        assert values == pytest.approx(wanted.tolist(), abs=0.03)

        edited = torch.tensor(starts, dtype=torch.float64) + torch.randn(4, 32, generator=generator)
        final = network(TOKENS, edited)
        readings = system.read(INPUTS, [tuple(state) for state in edited.tolist()])
        moved = (network.nuisance(final) - network.nuisance(clean)).abs()
        assert [one.value for one in readings] == pytest.approx(
            network.target(final)[:, 0].tolist()
        )
        assert [one.collateral for one in readings] == pytest.approx(moved[:, 0].tolist())


def test_shipped_gradients_match_differences_on_the_standard_library():
    system = shipped_systems(load_task("control_transformer"))("i1.15-s0")
    row = system.measurements()[3]
    for axis in range(32):
        nudged = [
            tuple(x + step * (at == axis) for at, x in enumerate(row["state"]))
            for step in (1e-4, -1e-4)
        ]
        high, low = system.read([row["input"]] * 2, nudged)
        assert (high.value - low.value) / 2e-4 == pytest.approx(row["gradient"][axis], abs=1e-5)


@pytest.fixture(scope="module")
def tiny_gpt2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny") / "gpt2"
    save_tiny_model(folder, "gpt2", words=["Mary", "John", "Anna", "David"])
    return folder


def hooked(model, prompt, layer, edit):
    """The plain way: the whole model on one prompt, with a hook that adds the edit."""

    def add(block, arguments):
        residual = arguments[0].clone()
        residual[0, -1] += edit
        return (residual, *arguments[1:])

    tokens = [model.tokenizer.bos_token_id, *model.tokenizer.encode(prompt)]
    with model.network.transformer.h[layer].register_forward_pre_hook(add):
        logits = model.network(torch.tensor([tokens])).logits[0, -1]
    mary, john = (model.tokenizer.encode(name)[0] for name in (" Mary", " John"))
    rest = [token for token in range(len(logits)) if token not in (mary, john)]
    return logits[mary] - logits[john], logits[rest].log_softmax(0)


@pytest.mark.parametrize("layer", [0, 2, 3])
def test_steering_the_last_position_matches_a_hook_on_the_whole_model(tiny_gpt2, layer):
    model = load_model(str(tiny_gpt2), device="cpu")
    system = SteeredModel(model, layer, ("Mary", "John"), PROMPTS)
    edits = 3 * torch.randn(2, 32, generator=torch.Generator().manual_seed(layer))
    states = [tuple(state) for state in (torch.tensor(system.start(PROMPTS)) + edits).tolist()]
    found = zip(system.read(PROMPTS, states), system.gradients(PROMPTS, states), strict=True)
    for prompt, edit, (reading, gradient) in zip(PROMPTS, edits, found, strict=True):
        edit = edit.clone().requires_grad_()
        value, rest = hooked(model, prompt, layer, edit)
        clean = hooked(model, prompt, layer, 0)[1]
        divergence = (clean.exp() * (clean - rest)).sum().item()
        assert divergence > 1e-3
        assert (reading.value, reading.collateral) == pytest.approx(
            (value.item(), divergence), abs=1e-4
        )
        assert gradient == pytest.approx(torch.autograd.grad(value, edit)[0].tolist(), abs=1e-4)


def test_steering_in_bfloat16_does_not_round_its_logits(tiny_gpt2):
    model = load_model(str(tiny_gpt2), device="cpu", dtype="bfloat16")
    system = SteeredModel(model, 2, ("Mary", "John"), PROMPTS)
    values = torch.tensor([one.value for one in system.read(PROMPTS, system.start(PROMPTS))])
    assert (values != values.bfloat16().float()).all()


def config_file(tmp_path, name, **changes):
    config = yaml.safe_load((CONFIGS / f"{name}.yaml").read_text())
    path = tmp_path / "config.yaml"
    path.write_text(yaml.safe_dump(config | config.pop("quick") | changes))
    return path


def test_a_steering_run_writes_a_task_on_which_an_observer_repeats_a_baseline(
    tmp_path, tiny_gpt2, root
):
    name = "control_steering_gpt2"
    config = config_file(tmp_path, name, model=str(tiny_gpt2), layer=2, offsets=[0.3, -0.3])
    task = load_task(run_task(name, tmp_path / "task", config=config, device="cpu"))
    rows = {row.observer: row.to_json() for row in board_of(task).rows}
    assert rows["(oracle)"]["decision"]["loss"] < rows["(no action)"]["decision"]["loss"] / 2

    observer = f"{root}/examples/control_slope.py:Slope"
    result = command_json(
        "run",
        task.folder,
        "--observer",
        observer,
        "--outdir",
        task.folder.with_name("run"),
        "--model",
        tiny_gpt2,
        "--device",
        "cpu",
    )
    assert result["decision"]["loss"] == pytest.approx(rows["gradient"]["decision"]["loss"], 1e-2)


def test_a_quick_transformer_run_trains_and_is_scored(tmp_path):
    folder = run_task("control_transformer", tmp_path / "task", quick=True)
    assert json.loads((folder / "task.json").read_text())["notes"]["largest_training_error"] < 0.1
    rows = {row.observer: row.to_json() for row in board_of(load_task(folder)).rows}
    assert rows["lifted"]["prediction"]["mae"] < 1e-3 < rows["first-order"]["prediction"]["mae"]
    assert rows["(oracle)"]["decision"]["loss"] < rows["(no action)"]["decision"]["loss"] / 2


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"layer": 40}, "this model has 0 to 3"),
        ({"name_pairs": ["Mary Bartholomew"]}, "Use names of one"),
        ({"name_pairs": ["Mary"]}, "two names"),
        ({"fit_prompts": 9000}, "at most 256"),
        ({"steps": 0, "offsets": []}, "must be greater than"),
    ],
)
def test_a_bad_steering_config_is_refused(tmp_path, tiny_gpt2, changes, words):
    name = "control_steering_gpt2"
    config = config_file(tmp_path, name, **{"model": str(tiny_gpt2), "layer": 2} | changes)
    with pytest.raises(InputError, match=words):
        run_task(name, tmp_path / "task", config=config, device="cpu")
    assert not (tmp_path / "task").exists()
