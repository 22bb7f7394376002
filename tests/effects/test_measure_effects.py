"""A table of prompts becomes a task, which plain transformers can repeat from its folder."""

import json
import re
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
import typer
from plain_repeat import repeat_effect
from tiny_models import save_tiny_model
from typer.testing import CliRunner

from observerbench.cli.measure import effects as command
from observerbench.measurements import measure_effects, open_task
from observerbench.measurements.effects.user_prompts import read_prompts, tokenize
from observerbench.scoring import InputError, load_task
from observerbench.scoring.tables import as_table

pytestmark = pytest.mark.model

NOUNS, PLACES = ("key", "dog", "lamp", "book", "car", "bird"), ("here", "over there")
COMPONENTS = "2.1,mlp1,1.0,3.3"


def table(**changes):
    rows = [
        {
            "prompt": f"The {noun} {place}",
            "answer": "is",
            "wrong_answer": "are",
            "counterfactual": f"The {noun}s {place}",
            "group": noun,
        }
        for noun, place in product(NOUNS, PLACES)
    ]
    return pd.DataFrame(rows).assign(**changes)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    words = [
        *NOUNS,
        *(f"{noun}s" for noun in NOUNS),
        *["The", "here", "over", "there", "is", "are"],
    ]
    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny-gpt2", "gpt2", words)


@pytest.fixture(scope="module")
def measured(model, tmp_path_factory):
    return measure_effects(
        table(), model, components=COMPONENTS, outdir=tmp_path_factory.mktemp("a") / "verbs"
    )


def read(folder, name):
    return pd.read_csv(folder / name, dtype={"mask_bits": str})


@pytest.mark.parametrize(
    ("positions", "ablation"),
    [("last", "mean"), ("all", "mean"), ("all", "counterfactual"), ("last", "zero")],
)
def test_plain_transformers_repeat_the_effects_from_the_folder(
    model, tmp_path, positions, ablation
):
    folder = measure_effects(
        table(),
        model,
        components=COMPONENTS,
        outdir=tmp_path / "t",
        positions=positions,
        ablation=ablation,
    )
    network = transformers.AutoModelForCausalLM.from_pretrained(model)
    published = read(folder, "test_prompt_effects.csv").iloc[:, 1:].to_numpy()
    for query, prompt in [(0, 0), (3, 1), (7, 5)]:
        found = repeat_effect(folder, network, None, query, prompt)
        assert found == pytest.approx(published[query, prompt], abs=1e-4)
    assert abs(published).max() > 0.01
    opened = open_task(folder, model=model)
    again = opened.engine.effects(opened.test_prompts, opened.ablation, opened.query_masks)
    assert pytest.approx(published, abs=1e-4) == again.T


def test_the_folder_follows_the_stated_rule(measured, model):
    task, cube = load_task(measured), read(measured, "cube.csv").set_index("mask_bits")
    assert (task.name, task.settings["heads"]) == ("verbs", COMPONENTS.split(","))
    assert len(cube) == 16
    means = read(measured, "calibration_measurements.csv").observed_mean_effect
    largest = means[means.abs().idxmax()]
    assert task.settings["targets"] == pytest.approx(largest * np.array([0.25, 0.5, 0.75]), 1e-2)
    fit, test = (read(measured, f"{split}_prompts.csv") for split in ("fit", "test"))
    assert len(fit) == len(test) == 6 and not set(fit.cluster_id) & set(test.cluster_id)
    encode = transformers.AutoTokenizer.from_pretrained(model).encode
    assert list(map(int, test.tokens[0].split())) == encode(test.prompt[0])
    assert list(map(int, test.candidates[0].split())) == encode(" is are")
    assert {"per-prompt", "simple-rule", "direct-logit", "integrated-gradients"} < {
        entry.name for entry in (measured / "entries").iterdir()
    }
    assert str(model.parent) not in (measured / "task.json").read_text()


def test_the_command_on_a_shuffled_file_gives_the_same_figures(measured, model, tmp_path):
    saved = table().sample(frac=1, random_state=0).rename(columns={"wrong_answer": "Wrong answer"})
    saved.assign(prompt=saved.prompt + " ", answer=" is").to_csv(tmp_path / "p.csv", sep=";")
    app = typer.Typer()
    app.command()(command)
    options = ["--model", model, "--components", COMPONENTS, "--outdir", tmp_path / "out", "--json"]
    done = CliRunner().invoke(app, [str(word) for word in (tmp_path / "p.csv", *options)])
    printed = json.loads(done.stdout)
    assert printed["folder"] == str(tmp_path / "out")
    assert {one["name"] for one in printed["findings"]["components"]} == {*COMPONENTS.split(",")}
    assert "12 prompts end in a space" in done.stderr and "will take about" in done.stderr
    pd.testing.assert_frame_equal(
        read(tmp_path / "out", "cube.csv"), read(measured, "cube.csv"), atol=1e-4
    )


def test_auto_keeps_the_components_with_the_largest_single_effects(model, tmp_path):
    folder = measure_effects(
        table(), model, components="auto", outdir=tmp_path / "t", ablation="zero"
    )
    opened = open_task(folder, model=model)
    every = (*opened.engine.heads, *opened.engine.mlps)
    singles = opened.engine.effects(opened.fit_prompts, type(opened.ablation)(every), np.eye(20))
    assert set(opened.components) == {every[at] for at in np.argsort(-abs(singles.mean(0)))[:8]}


def test_more_than_13_components_give_no_cube_and_calibration_rows_give_the_means(model, tmp_path):
    heads = [f"{layer}.{index}" for layer in range(4) for index in range(4)][:14]
    splits = ["Calibration", "validation", "train", "test"]
    folder = measure_effects(
        table()[:4].assign(split=splits), model, components=heads, outdir=tmp_path / "t"
    )
    assert not (folder / "cube.csv").exists()
    assert list(read(folder, "reference_prompts.csv").prompt) == list(table().prompt[:2])
    assert any("also in another split" in limit for limit in load_task(folder).limits)


def test_a_behaviour_that_the_model_lacks_is_warned_of(measured, model, tmp_path, capsys):
    rows = pd.concat([read(measured, f"{split}_prompts.csv") for split in ("fit", "test")])
    right = np.where(rows.clean_margin > 0, "is", "are")
    wrong = np.where(rows.clean_margin > 0, "are", "is")
    for answers, warned in (((right, wrong), False), ((wrong, right), True)):
        given = {"prompt": rows.prompt.tolist(), "answer": answers[0], "wrong_answer": answers[1]}
        folder = measure_effects(given, model, components="1.0,2.1", outdir=tmp_path / "t")
        assert ("only 0% of the prompts" in capsys.readouterr().err) == warned
        assert ("may not show" in load_task(folder).limits[0]) == warned


def test_every_unusable_row_is_named_before_the_model_loads(model, tmp_path, monkeypatch):
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", None)
    rows = pd.concat([table(), table(answer="are"), table(answer="are")], ignore_index=True)
    rows.loc[1, "answer"], rows.loc[4, "counterfactual"] = "<|endoftext|>", "The " * 5000
    rows.to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(InputError) as refusal:
        measure_effects(tmp_path / "p.csv", model, outdir=tmp_path / "t", ablation="counterfactual")
    unknown, length, same = str(refusal.value).splitlines()[1:]
    assert unknown == "- Row 3: the answer is not in the model's vocabulary."
    assert length.startswith("- Row 6: the counterfactual and its answer are over the 4,096 tokens")
    assert re.findall(r"\d+", same) == list(map(str, range(14, 38))) and "the same" in same
    assert [path.name for path in tmp_path.iterdir()] == ["p.csv"]


def test_an_answer_can_follow_with_no_space(model):
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    given = as_table(table(answer=7, wrong_answer=31))
    for space, expected in ((True, [" 7", " 31"]), (False, ["7", "31"])):
        rows = read_prompts(given, counterfactuals=False, space=space, seed=0)
        assert list(map(tokenizer.decode, tokenize(rows, tokenizer, 99)[0].answers)) == expected


@pytest.mark.parametrize(("positions", "ablation"), [("last", "mean"), ("all", "counterfactual")])
def test_long_answers_and_other_lengths_lose_no_row(model, tmp_path, positions, ablation):
    rows = table(answer=["is", "is over there", "is here"] * 4, counterfactual="The dog here")
    options = {"components": COMPONENTS, "positions": positions, "ablation": ablation}
    folder = measure_effects(rows, model, tmp_path / "t", **options)
    opened = open_task(folder, model=model)
    network, encode = opened.model.network, opened.model.tokenizer.encode

    def log_probability(prompt, answer):
        tokens = torch.tensor([encode(prompt + answer)])
        labels = tokens.masked_fill(torch.arange(tokens.shape[1]) < len(encode(prompt)), -100)
        return -float(network(tokens, labels=labels).loss) * len(encode(answer))

    kept = pd.concat([read(folder, f"{split}_prompts.csv") for split in ("fit", "test")])
    assert sorted(kept.prompt) == sorted(rows.prompt)
    for row in kept.itertuples():
        right, wrong = (log_probability(row.prompt, one) for one in (row.answer, row.wrong_answer))
        assert row.clean_margin == pytest.approx(right - wrong, abs=1e-3)
    published = read(folder, "test_prompt_effects.csv").iloc[:, 1:].to_numpy()
    again = opened.engine.effects(opened.test_prompts, opened.ablation, opened.query_masks)
    assert pytest.approx(published, abs=1e-4) == again.T


def test_a_misspelt_column_is_named():
    given = as_table(table().rename(columns={"group": "groups"}))
    notes = read_prompts(given, counterfactuals=True, space=True, seed=0).notes
    assert notes == ["These columns were not used: 'groups'."]


@pytest.mark.parametrize(
    ("prompts", "options", "message"),
    [
        (table().drop(columns="wrong_answer"), {}, "no column named 'wrong_answer'"),
        (table().drop(columns="counterfactual"), {"ablation": "counterfactual"}, "no column"),
        (table(answer=None), {}, "must be filled in"),
        (table(split="holdout"), {}, "fit, calibration or test"),
        (table(split="fit"), {}, "no test prompts"),
        (table()[:0], {}, "no rows"),
        (table(group="one"), {}, "two or more groups"),
        (table(), {"positions": "first"}, "Use: last, all"),
        (table(), {"components": [9.1, 9.6]}, "Write them as"),
        (table(), {"components": "1.0,attn3"}, "'attn3' is not a component"),
        (table(), {"components": "1.0,1.0"}, "1.0 twice"),
        (table(), {"components": "1.0"}, "List 2 to 32"),
        (table(), {"components": "1.0,mlp9"}, "no mlp9"),
        (table(counterfactual=table().prompt), {"ablation": "counterfactual"}, "no effect"),
        (3.5, {}, "float"),
    ],
)
def test_bad_input_names_its_cause_and_writes_no_task(model, tmp_path, prompts, options, message):
    with pytest.raises(InputError, match=message):
        measure_effects(
            prompts, model, **{"components": "1.0,2.1"} | options, outdir=tmp_path / "t"
        )
    assert not (tmp_path / "t").exists()


def test_a_folder_of_other_files_is_left_alone(model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        measure_effects(table(), model, components=COMPONENTS, outdir=tmp_path)


def test_open_task_says_what_it_lacks(measured):
    with pytest.raises(InputError, match="Give it as --model, or as `model`"):
        open_task(measured)
    with pytest.raises(InputError, match="not an effect task"):
        open_task("backup_deletion")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")
def test_cuda_gives_the_figures_of_the_cpu(model, tmp_path):
    folders = [
        measure_effects(table(), model, outdir=tmp_path / device, positions="all", device=device)
        for device in ("cpu", "cuda")
    ]
    for name in ("cube.csv", "integrated_gradients.csv", "direct_attributions.csv"):
        pd.testing.assert_frame_equal(*(read(folder, name) for folder in folders), atol=1e-3)


def test_the_public_names_import_without_torch():
    code = "import sys, observerbench.measurements; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
