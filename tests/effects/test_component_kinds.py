"""A third kind of component is one class: here, a layer's whole attention."""

from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
import torch
from tiny_models import save_tiny_model, tiny_model

from observerbench.measurements import measure_effects, open_task
from observerbench.measurements.ablation import (
    Ablation,
    Component,
    Engine,
    Head,
    Mlp,
    Prompt,
    all_masks,
)
from observerbench.measurements.resumable import fingerprint
from observerbench.scoring.errors import InputError

pytestmark = pytest.mark.model


class Attention(Component):
    noun = "attention layer"
    label = "attention{}"  # every test that runs later in this process can parse it
    module_name = Head.module_name
    order = 1.5

    @classmethod
    def cached_step(cls, block, slots, head_dim):
        def step(layer, values, fork):
            entering = layer.entering()
            written = fork.inherited_or_replaced(layer.outputs()[0] - entering, values)
            entering = fork.inherited(entering)
            attended = entering + written
            return attended, block.mlp(entering if block.parallel else attended)

        return step


# Alone in a layer, in the last layer, and between a head and an MLP of its own layer.
COMPONENTS = (Mlp(1), Attention(1), Head(1, 2), Attention(0), Attention(3))
PROMPTS = [
    Prompt((5, 6, 7, 8, 9), (1, 2), counterfactual=(5, 6, 70, 8, 9)),
    Prompt((11, 12, 13), (3, 4), counterfactual=(11, 120, 13)),
]
MODULES = {
    "gpt2": ("transformer.h.{}.attn.c_proj", "transformer.h.{}.mlp"),
    "gpt_neox": ("gpt_neox.layers.{}.attention.dense", "gpt_neox.layers.{}.mlp"),
    "llama": ("model.layers.{}.self_attn.o_proj", "model.layers.{}.mlp"),
}


def plain_margin(model, prompt, strengths, where):
    """With plain hooks, each output moved this far towards its value on the counterfactual."""
    projection, mlp = MODULES[model.config.model_type]
    saved = {}

    def mix(key, strength, columns, found):
        value = saved.setdefault(key, found.clone())  # the counterfactual runs first
        found = found.clone()
        found[:, where, columns] += strength * (value - found)[:, where, columns]
        return found

    with ExitStack() as hooks:
        for one, strength in zip(COMPONENTS, strengths, strict=True):
            name = mlp if isinstance(one, Mlp) else projection
            module = model.get_submodule(name.format(one.layer))
            if isinstance(one, Head):
                size = getattr(model.config, "head_dim", 8)
                edit = partial(mix, one, strength, slice(one.index * size, (one.index + 1) * size))
                hook = module.register_forward_pre_hook(lambda _, x, edit=edit: edit(x[0]))
            else:
                edit = partial(mix, one, strength, slice(None))
                hook = module.register_forward_hook(lambda _, x, y, edit=edit: edit(y))
            hooks.enter_context(hook)
        model(torch.tensor([prompt.counterfactual]))
        right, wrong = model(torch.tensor([prompt.tokens])).logits[0, -1, list(prompt.candidates)]
    return float(right - wrong)


@pytest.mark.parametrize("family", MODULES)
@pytest.mark.parametrize(("positions", "where"), [("last", slice(-1, None)), ("all", slice(None))])
def test_its_effects_and_attributions_equal_plain_hooks(family, positions, where):
    model, masks = tiny_model(family), all_masks(len(COMPONENTS))
    ablation = Ablation(COMPONENTS, positions=positions, counterfactual=True)

    def margins(rows):
        return np.array([[plain_margin(model, p, row, where) for row in rows] for p in PROMPTS])

    plain = margins(masks.tolist())
    expected = plain[:, :1] - plain
    assert abs(expected[:, 2]).max() > 0.01
    for path in ("cached", "hooks"):
        engine = Engine(model, cached=path == "cached")
        assert engine.path == path
        assert engine.effects(PROMPTS, ablation, masks) == pytest.approx(expected, abs=1e-4)
    nudges = 0.01 * np.eye(len(COMPONENTS))
    slopes = (margins((-nudges).tolist()) - margins(nudges.tolist())) / 0.02
    assert engine.attributions(PROMPTS, ablation) == pytest.approx(slopes, abs=2e-3, rel=5e-3)


def test_its_direct_attribution_is_the_sum_of_its_heads():
    engine = Engine(tiny_model("gpt2"))
    components = (Attention(1), *(Head(1, index) for index in range(4)))
    found = engine.direct_attributions(PROMPTS, Ablation(components, counterfactual=True))
    assert found[:, 0] == pytest.approx(found[:, 1:].sum(1), abs=1e-4)


def test_a_task_can_be_measured_on_it_and_opened(tmp_path):
    model = save_tiny_model(tmp_path / "model", "gpt2", ["is", "are"])
    prompts = [f"The key {number}" for number in range(8)]
    table = {"prompt": prompts, "answer": ["is"] * 8, "wrong_answer": ["are"] * 8}
    folder = measure_effects(
        table, model, tmp_path / "task", components="attention1,2.1,attention0"
    )
    opened = open_task(folder, model=model)
    assert opened.components == (Attention(1), Head(2, 1), Attention(0))
    assert "3 components" in opened.task.summary
    with pytest.raises(InputError, match=r"no attention9\. Its attention layers run from"):
        opened.engine.check(PROMPTS, Ablation((Attention(9),)))


def test_saved_parts_tell_kinds_apart():
    def name(*components):
        means = {"a": np.ones((1, 4), np.float32)}
        return fingerprint(Ablation(components, means, "all").work_key)

    assert name(Head(1, 2), Mlp(3)) == name(Head(1, 2), Mlp(3))
    assert name(Head(1, 2), Attention(3)) != name(Head(1, 2), Mlp(3))
