"""The committed measurements, against the published figures, one another and the real models."""

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

from observerbench.measurements.ablation import Ablation, Engine, Prompt, all_masks, margin
from observerbench.measurements.config import load_config
from observerbench.measurements.effects.ioi import parse_head
from observerbench.measurements.effects.ioi_prompts import sentences
from observerbench.measurements.models import load_model
from observerbench.scoring.effect.data import load_edits, measurement_rows
from observerbench.scoring.task import read_task

TASKS = ("ioi_gpt2", "induction_copy_gpt2", "induction_copy_smollm2_135m")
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


def downloaded(task):
    name, revision = task.model.name, task.model.revision
    if not isinstance(try_to_load_from_cache(name, "model.safetensors", revision=revision), str):
        pytest.skip(f"{name} has not been downloaded")
    return load_model(name, revision=revision, device="cpu")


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


def test_gpt2_gives_the_published_margin_and_the_committed_effects_by_both_paths(boards):
    task, config = boards("ioi_gpt2"), load_config("ioi_gpt2", None, quick=False)
    model = downloaded(task)
    engine, encode = Engine(model.network), model.tokenizer.encode
    text = "<|endoftext|>When Kevin and Henry went to the store, Henry gave a bottle of milk to"
    familiar = Prompt(tuple(encode(text)), tuple(encode(" Kevin Henry")))
    assert float(margin(engine.clean_logits([familiar]))) == pytest.approx(3.1252, abs=2e-4)

    reference, test = (
        [made.prompt(model.tokenizer) for made in sentences(split, count, config["seed"])]
        for split, count in (("reference", 512), ("test", 256))
    )
    heads = [parse_head(label) for label in task.settings["heads"]]
    ablation = engine.mean_ablation(reference[:64], heads)
    edits = load_edits(task)
    masks = [list(map(int, mask)) for mask in edits.masks]
    effects = engine.effects(test[:1], ablation, masks)[0]
    assert effects == pytest.approx([row[0] for row in edits.prompt_effects], abs=1.5e-4)
    by_hooks = Engine(model.network, cached=False).effects(test[:1], ablation, masks[:12])[0]
    assert effects[:12] == pytest.approx(by_hooks, abs=1e-4)


def test_smollm2_gives_the_committed_margin_and_the_same_effects_by_both_paths(boards):
    task = boards("induction_copy_smollm2_135m")
    network, row = downloaded(task).network, task.table("test_prompts.csv").records()[0]
    prompts = [Prompt(*(tuple(map(int, row[key].split())) for key in ("tokens", "candidates")))]
    engine, masks = Engine(network), all_masks(8)[[0, 1, 90, 255]]
    clean = float(margin(engine.clean_logits(prompts)))
    assert clean == pytest.approx(row["clean_margin"], abs=2e-4)
    ablation = Ablation(tuple(map(parse_head, task.settings["heads"])))
    by_hooks = Engine(network, cached=False).effects(prompts, ablation, masks)
    assert engine.effects(prompts, ablation, masks) == pytest.approx(by_hooks, abs=1e-4)
