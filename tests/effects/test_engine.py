"""The engine on tiny random models, against one prompt and one mask at a time."""

from contextlib import ExitStack
from functools import cache, partial

import numpy as np
import pytest
import torch
from tiny_models import FAMILIES, tiny_model

from observerbench.measurements.ablation import Ablation, Engine, Head, Prompt, all_masks, cached
from observerbench.measurements.models import pad_left
from observerbench.scoring.errors import InputError

CACHED = ("gpt2", "llama", "qwen2")
# Out of layer order, with a layer between them that has none.
HEADS = (Head(3, 1), Head(1, 0), Head(1, 3), Head(3, 2))
network = cache(tiny_model)


def prompts(lengths=(9, 3, 1, 9), seed=0):
    draw = partial(np.random.default_rng(seed).integers, 300)
    return [
        Prompt(tuple(draw(size=length).tolist()), tuple(draw(size=3).tolist()), "ab"[at % 2])
        for at, length in enumerate(lengths)
    ]


def projection(model, layer):
    """The attention output module, and its weight as [outputs, inputs]."""
    if model.config.model_type == "gpt2":
        module = model.transformer.h[layer].attn.c_proj
        return module, module.weight.T
    module = model.model.layers[layer].self_attn.o_proj
    return module, module.weight


def slow_logits(model, prompt, replaced, strength=1.0):
    """Take out what each head's columns wrote at the last position, and write the new value."""

    def rewrite(head, value, weight, _, inputs, output):
        columns = slice(head.index * len(value), (head.index + 1) * len(value))
        output[0, -1] += strength * weight[:, columns] @ (value - inputs[0][0, -1, columns])

    with ExitStack() as hooks:
        for head, value in replaced.items():
            module, weight = projection(model, head.layer)
            edit = partial(rewrite, head, value, weight)
            hooks.enter_context(module.register_forward_hook(edit))
        return model(torch.tensor([prompt.tokens])).logits[0, -1]


def slow_margin(logits, prompt):
    right, *wrong = logits[list(prompt.candidates)].tolist()
    return right - np.log(np.mean(np.exp(wrong)))


def slow_mean(model, reference, head):
    seen = []
    module = projection(model, head.layer)[0]
    with module.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0, -1])):
        for prompt in reference:
            model(torch.tensor([prompt.tokens]))
    return torch.stack(seen).mean(0).chunk(4)[head.index]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", ["mean", "zero"])
def test_effects_equal_editing_what_each_head_writes(family, kind):
    model, reference, batch = network(family), prompts((4, 7, 5, 7), seed=1), prompts()
    engine = Engine(model)
    assert engine.path == ("cached" if family in CACHED else "hooks")
    ablation = engine.mean_ablation(reference, HEADS) if kind == "mean" else Ablation(HEADS)
    masks = all_masks(4)[[5, 0, 15, 2, 9, 5]]
    effects = engine.effects(batch, ablation, masks)
    for prompt, row in zip(batch, effects, strict=True):
        alike = [other for other in reference if other.group == prompt.group]
        values = {head: slow_mean(model, alike, head) * (kind == "mean") for head in HEADS}
        clean = slow_margin(slow_logits(model, prompt, {}), prompt)
        for mask, effect in zip(masks, row, strict=True):
            off = {head: values[head] for head, bit in zip(HEADS, mask, strict=True) if bit}
            ablated = slow_margin(slow_logits(model, prompt, off), prompt)
            assert effect == pytest.approx(clean - ablated, abs=1e-4)
    assert (effects[:, 1] == 0).all()
    assert abs(effects).max() > 0.1


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("gpt2", {}),
        ("gpt2", {"activation_function": "relu", "scale_attn_by_inverse_layer_idx": True}),
        ("llama", {"attention_bias": True, "mlp_bias": True, "num_key_value_heads": 1}),
        ("qwen2", {"tie_word_embeddings": True}),
    ],
)
@pytest.mark.parametrize("onednn", [True, False])
def test_cached_path_equals_hooks_on_a_large_sweep(family, settings, onednn, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", onednn)
    model, batch = tiny_model(family, **settings), prompts()
    heads = [Head(layer, index) for layer in (0, 1, 2) for index in range(4)][:11]
    engine, masks = Engine(model), all_masks(11)
    ablation = engine.mean_ablation(batch, heads)
    sample = np.random.default_rng(0).choice(len(masks), 40)
    expected = Engine(model, cached=False).effects(batch, ablation, masks[sample])
    assert engine.effects(batch, ablation, masks)[:, sample] == pytest.approx(expected, abs=1e-4)
    assert engine.effects(batch, ablation, masks[sample]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("use_cache", [True, False])
def test_zeroing_head_3_equals_zeroing_its_columns(use_cache):
    prompt = Prompt((5, 6, 7, 8))
    edited = tiny_model("qwen2")
    edited.model.layers[-1].self_attn.o_proj.weight[:, 48:64] = 0
    engine = Engine(network("qwen2"), cached=use_cache)
    logits = engine.logits([prompt], Ablation((Head(3, 3),)), [[1]])[0, 0]
    torch.testing.assert_close(logits, slow_logits(edited, prompt, {}), atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_short_prompt_is_the_same_alone_and_in_a_batch(family):
    short, long = prompts((3, 9))
    alone = slow_logits(network(family), short, {})[list(short.candidates)]
    engine = Engine(network(family))
    for batch in ([short], [short, long], [long, short]):
        logits = engine.clean_logits(batch)[batch.index(short)]
        torch.testing.assert_close(logits, alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", CACHED)
def test_left_padding_keeps_the_last_position(family):
    short, long = prompts((3, 9))
    padded = network(family)(**pad_left([short.tokens, long.tokens], torch.device("cpu")))
    alone = slow_logits(network(family), short, {})
    torch.testing.assert_close(padded.logits[0, -1], alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_attribution_is_the_slope_of_a_partial_ablation(family):
    model, batch = network(family), prompts((6, 4))
    zero = torch.zeros(projection(model, 1)[1].shape[1] // 4)
    attributions = Engine(model).attributions(batch, Ablation(HEADS))
    for prompt, row in zip(batch, attributions, strict=True):
        for head, attribution in zip(HEADS, row, strict=True):
            before, after = (
                slow_margin(slow_logits(model, prompt, {head: zero}, step), prompt)
                for step in (-0.01, 0.01)
            )
            assert attribution == pytest.approx((before - after) / 0.02, abs=2e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_attention_has_a_row_for_each_head_and_ends_with_its_prompt(family):
    engine, batch = Engine(network(family)), prompts((5, 2))
    logits, weights = engine.attention(batch)
    assert weights.shape == (2, len(engine.heads), 5)
    torch.testing.assert_close(weights[1, :, :2].sum(-1), torch.ones(len(engine.heads)))
    torch.testing.assert_close(logits, engine.clean_logits(batch), atol=1e-4, rtol=0)


def test_sliding_windows_take_the_hook_path():
    model = tiny_model("qwen2", use_sliding_window=True, sliding_window=4, max_window_layers=0)
    assert Engine(model).path == "hooks"


def test_batches_shrink_when_memory_runs_out(monkeypatch):
    batch, masks = prompts(), all_masks(4)
    expected = Engine(network("llama")).effects(batch, Ablation(HEADS), masks)
    run = cached.CachedPath._run

    def cramped(self, ablation, forks, some):
        if len(some) * len(forks[3].parents) > 4:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return run(self, ablation, forks, some)

    monkeypatch.setattr(cached.CachedPath, "_run", cramped)
    effects = Engine(network("llama")).effects(batch, Ablation(HEADS), masks)
    assert effects == pytest.approx(expected, abs=1e-5)


DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.mps.is_available(), reason="no MPS")),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("family", ["gpt2", "qwen2", "gemma2"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.15)])
def test_devices_and_precisions_agree(device, family, dtype, tolerance):
    def measure(engine):
        ablation = engine.mean_ablation(prompts(seed=1), HEADS)
        effects = engine.effects(prompts(), ablation, all_masks(4))
        return np.hstack([effects, engine.attributions(prompts(), ablation)])

    moved = Engine(tiny_model(family).to(device, dtype))
    assert measure(moved) == pytest.approx(measure(Engine(network(family))), abs=tolerance)


@pytest.mark.parametrize(
    ("batch", "ablation", "masks", "message"),
    [
        (prompts(), Ablation((Head(9, 9),)), [[1]], "no head 9.9"),
        (prompts(), Ablation((Head(1, 1), Head(1, 1))), [[1, 0]], "listed twice"),
        (prompts(), Ablation(HEADS), [[1, 0]], "rows of 4"),
        (prompts(), Ablation(HEADS), [[1, 0, 2, 0]], "zeros and ones"),
        (prompts(), Ablation(HEADS, {}), [[1, 0, 0, 0]], "group 'a'"),
        ([], Ablation(HEADS), [[1, 0, 0, 0]], "no prompts"),
        ([Prompt((), (1, 2))], Ablation(HEADS), [[1, 0, 0, 0]], "has 0 tokens"),
        ([Prompt((300,), (1, 2))], Ablation(HEADS), [[1, 0, 0, 0]], "vocabulary"),
        ([Prompt((3,), (1,))], Ablation(HEADS), [[1, 0, 0, 0]], "two or more"),
    ],
)
def test_a_bad_request_names_its_cause(batch, ablation, masks, message):
    with pytest.raises(InputError, match=message):
        Engine(network("gpt2")).effects(batch, ablation, masks)
