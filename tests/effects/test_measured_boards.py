"""The committed measurements, against the published figures, one another and the real models."""

from functools import cache

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache
from plain_repeat import repeat_effect

from observerbench.measurements.ablation import Engine, Prompt, margin
from observerbench.measurements.effects.open_task import OpenTask
from observerbench.measurements.models import load_model
from observerbench.scoring.tasks.effect.data import load_edits, measurement_rows
from observerbench.scoring.tasks.task import read_task

pytestmark = pytest.mark.model

TASKS = ("ioi_gpt2", "induction_copy_gpt2", "induction_copy_smollm2_135m", "greater_than_gpt2")
# Mean ablation and attribution patching on the fit prompts, as Vijay Erramilli published them.
PUBLISHED = {
    "P:9.9": (0.559, 0.864),
    "P:9.6": (-0.353, -0.217),
    "P:10.0": (0.383, 0.471),
    "B:9.0": (-0.001, -0.005),
    "B:9.7": (0.278, 0.259),
    "B:10.1": (0.094, 0.099),
    "B:10.2": (-0.030, -0.023),
    "B:10.6": (0.305, 0.304),
    "B:10.10": (0.158, 0.212),
    "B:11.2": (-0.469, -0.470),
    "B:11.9": (0.005, 0.003),
    "E:10.7": (-1.607, -1.364),
    "E:11.10": (-1.169, -1.188),
}


@pytest.fixture(scope="module")
def boards(root):
    return lambda name: read_task(root / "leaderboards" / name)


@pytest.fixture(scope="module")
def downloaded():
    """Each model is loaded once, and let go when these tests end."""

    @cache
    def load(record):
        name, revision = record.name, record.revision
        if not isinstance(
            try_to_load_from_cache(name, "model.safetensors", revision=revision), str
        ):
            pytest.skip(f"{name} has not been downloaded")
        model = load_model(name, revision=revision, device="cpu")
        return model, Engine(model.network)

    yield load
    load.cache_clear()


def test_single_head_effects_match_the_published_ones(boards):
    task = boards("ioi_gpt2")
    assert task.settings["heads"] == list(PUBLISHED)
    ours = (
        [row["observed_mean_effect"] for row in measurement_rows(task, 14)[1:]],
        task.table("cube.csv").numbers("mean_effect"),
        task.table("attributions.csv").numbers("attribution"),
    )
    ablation, attribution = np.array(list(PUBLISHED.values())).T
    on_test_prompts = [ours[1][1 << head] for head in range(13)]
    for found, published in zip(
        (ours[0], on_test_prompts, ours[2]), (ablation, ablation, attribution), strict=True
    ):
        assert np.corrcoef(found, published)[0, 1] >= 0.9
        assert (np.sign(found) == np.sign(published))[abs(published) > 0.25].all()


@pytest.mark.parametrize("name", TASKS)
def test_the_cube_holds_every_mask_and_agrees_with_the_per_prompt_effects(boards, name):
    task = boards(name)
    cube = {row["mask_bits"]: row for row in task.table("cube.csv").records(text=("mask_bits",))}
    assert len(cube) == 2 ** len(task.settings["heads"])
    assert cube[min(cube)]["mean_effect"] == 0
    edits = load_edits(task)
    for mask, mean, effects in zip(edits.masks, edits.effects, edits.prompt_effects, strict=True):
        assert [mean, cube[mask]["mean_effect"]] == pytest.approx([np.mean(effects)] * 2, abs=1e-6)
        for target in edits.targets:
            loss = abs(np.array(effects) - target).mean()
            assert cube[mask][f"loss_{target:g}"] == pytest.approx(loss, abs=1e-6)
    assert not set(edits.masks) & {row["mask_bits"] for row in measurement_rows(task, None)}


@pytest.mark.parametrize("name", TASKS)
def test_the_pairwise_entry_is_a_least_squares_fit_of_the_published_table(boards, name):
    def basis(table):
        bits = np.array([list(map(int, mask)) for mask in table.text("mask_bits")])
        first, second = np.triu_indices(bits.shape[1])
        return np.column_stack([np.ones(len(bits)), bits[:, first] * bits[:, second]])

    task = boards(name)
    calibration = task.table("calibration_measurements.csv")
    weights = np.linalg.lstsq(basis(calibration), calibration.numbers("observed_mean_effect"), None)
    saved = task.folder / f"entries/pairwise/predictions-b{len(calibration):03d}.csv"
    predicted = np.loadtxt(saved, delimiter=",", skiprows=1, usecols=2)
    assert predicted == pytest.approx(basis(task.table("queries.csv")) @ weights[0], abs=1e-4)


def test_gpt2_gives_the_published_margin(boards, downloaded):
    model, engine = downloaded(boards("ioi_gpt2").model)
    text = "<|endoftext|>When Kevin and Henry went to the store, Henry gave a bottle of milk to"
    familiar = Prompt(*(tuple(model.tokenizer.encode(one)) for one in (text, " Kevin Henry")))
    assert float(margin(engine.clean_logits([familiar]))) == pytest.approx(3.1252, abs=2e-4)


@pytest.mark.parametrize("name", ["ioi_gpt2", "induction_copy_gpt2", "greater_than_gpt2"])
def test_plain_transformers_repeat_a_committed_effect_from_the_folder(boards, downloaded, name):
    task = boards(name)
    model = downloaded(task.model)[0]
    found = repeat_effect(task.folder, model.network, model.tokenizer, query=5, prompt=1)
    assert found == pytest.approx(load_edits(task).prompt_effects[5][1], abs=3e-4)


@pytest.mark.parametrize("name", ["ioi_gpt2", "induction_copy_smollm2_135m", "greater_than_gpt2"])
def test_an_opened_task_gives_the_committed_effects_by_both_paths(boards, downloaded, name):
    task = boards(name)
    opened = OpenTask(task, *downloaded(task.model))
    first, masks = opened.test_prompts[:1], opened.query_masks[:40]
    # One group's means are enough for one prompt.
    reference = [prompt for prompt in opened.reference_prompts if prompt.group == first[0].group]
    ablation = (
        opened.engine.mean_ablation(reference, opened.components) if reference else opened.ablation
    )
    committed = [row[0] for row in load_edits(task).prompt_effects[:40]]
    assert opened.engine.effects(first, ablation, masks)[0] == pytest.approx(committed, abs=1.5e-4)
    by_hooks = Engine(opened.model.network, cached=False).effects(first, ablation, masks[:4])
    assert by_hooks[0] == pytest.approx(committed[:4], abs=1.5e-4)
