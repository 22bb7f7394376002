"""The engine on tiny random models, against one prompt and one mask at a time."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial

import accelerate
import numpy as np
import pytest
import torch
import transformers
from tiny_models import FAMILIES, tiny_model

from observerbench.measurements.ablation import (
    Ablation,
    Engine,
    Head,
    Mlp,
    Prompt,
    all_masks,
    cached,
    margin,
    parse_component,
    weights,
)
from observerbench.measurements.models import pad_left
from observerbench.scoring.errors import InputError

pytestmark = pytest.mark.model

CACHED = ("gpt2", "gpt_neox", "llama", "qwen2", "qwen3")
# Out of layer order, with a layer between them that has none.
HEADS = (Head(3, 1), Head(1, 0), Head(1, 3), Head(3, 2))
# An MLP in a layer with ablated heads, in one without, and in the last.
MIXED = (Mlp(1), Head(3, 1), Head(1, 0), Mlp(0), Head(1, 3), Mlp(3))
KINDS = ("zero", "mean", "counterfactual")
network = cache(tiny_model)


def prompts(lengths=(9, 3, 1, 9), seed=0):
    """Each counterfactual differs in one token, at a place of its own."""
    draw, made = partial(np.random.default_rng(seed).integers, 300), []
    for at, length in enumerate(lengths):
        tokens = draw(size=length)
        other = (tokens + (np.arange(length) == (6 + at) % length)) % 300
        candidates = tuple(draw(size=3).tolist())
        made.append(Prompt(tuple(tokens.tolist()), candidates, "ab"[at % 2], tuple(other.tolist())))
    return made


def long_prompts():
    """Answers of one to four tokens, and counterfactuals that are longer, shorter or as long."""
    return [
        Prompt.with_answers((5, 6, 7, 8, 9), (1, 2, 3), (4, 2), "a", (5, 6, 70, 71, 72, 8, 9)),
        Prompt.with_answers((5, 6, 70, 71, 72, 9), (7,), (7, 8, 9, 10), "a", (5, 6, 7, 9)),
        Prompt.with_answers((11, 12, 13, 14), (3,), (4,), "b", (20, 14)),
        Prompt.with_answers((11, 12, 13), (3, 1), (4, 2), "b", (11, 120, 13)),
    ]


# For each of those prompts' positions, the counterfactual's that stands in for it.
LINED_UP = ([0, 1, 4, 5, 6], [0, 1, 2, 2, 2, 3], [0, 1, 1, 1], [0, 1, 2])


def make_ablation(engine, kind, components, positions, reference):
    if kind == "mean":
        return engine.mean_ablation(reference, components, positions)
    return Ablation(components, positions=positions, counterfactual=kind == "counterfactual")


def layers(model):
    return next(part for part in model.modules() if isinstance(part, torch.nn.ModuleList))


def writer(model, component):
    """The module whose output holds the component's, and for a head its [width, head_dim] map."""
    layer = layers(model)[component.layer]
    if isinstance(component, Mlp):
        return layer.mlp, None
    if model.config.model_type == "gpt2":
        return layer.attn.c_proj, layer.attn.c_proj.weight.T.chunk(4, 1)[component.index]
    module = layer.attention.dense if hasattr(layer, "attention") else layer.self_attn.o_proj
    return module, module.weight.chunk(4, 1)[component.index]


@cache
def writes(model, tokens, component):
    """What the component adds at each position, as [positions, width]."""
    module, weight = writer(model, component)
    seen = []

    def watch(_, inputs, output):
        seen.append(written(component, weight, inputs, output).clone())

    with module.register_forward_hook(watch):
        model(torch.tensor([tokens]))
    return seen[0]


def written(component, weight, inputs, output):
    return output[0] if weight is None else inputs[0][0].chunk(4, -1)[component.index] @ weight.T


def slow_values(model, prompt, kind, component, reference):
    if kind == "counterfactual":
        return writes(model, prompt.counterfactual, component)
    alike = [writes(model, one.tokens, component) for one in reference if one.group == prompt.group]
    rows = [torch.stack([one[0] for one in alike]).mean(0)]
    for back in range(len(prompt.tokens) - 1, 0, -1):
        back = min(back, max(map(len, alike)) - 1)
        rows.append(torch.stack([one[-back] for one in alike if len(one) > back]).mean(0))
    last = torch.stack([one[-1] for one in alike]).mean(0, keepdim=True)
    return {"all": torch.stack(rows) * (kind == "mean"), "last": last * (kind == "mean")}


def slow_logits(model, prompt, replaced, positions="last", strength=1.0, read=-1):
    """Take out what each component wrote, and write its replacement."""
    where = slice(read, None) if positions == "last" else slice(None)

    def rewrite(component, value, weight, _, inputs, output):
        value = value[positions] if isinstance(value, dict) else value[where]
        output[0, where] += strength * (value - written(component, weight, inputs, output)[where])

    with ExitStack() as hooks:
        for component, value in replaced.items():
            module, weight = writer(model, component)
            edit = partial(rewrite, component, value, weight)
            hooks.enter_context(module.register_forward_hook(edit))
        return model(torch.tensor([prompt.tokens])).logits[0, read:].squeeze(0)


def slow_margin(logits, prompt):
    right, *wrong = logits[list(prompt.candidates)].tolist()
    return right - np.log(np.mean(np.exp(wrong)))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", KINDS)
def test_effects_equal_editing_what_each_component_writes(family, kind):
    model, reference, batch = network(family), prompts((4, 7, 5, 7), seed=1), prompts()
    engine, masks = Engine(model), all_masks(6)[[37, 0, 63, 22, 37]]
    assert engine.path == ("cached" if family in CACHED else "hooks")
    values = [{one: slow_values(model, p, kind, one, reference) for one in MIXED} for p in batch]
    for positions in ("last", "all"):
        expected = np.zeros((len(batch), len(masks)))
        for row, prompt in enumerate(batch):
            for column, mask in enumerate(masks):
                off = {one: values[row][one] for one, bit in zip(MIXED, mask, strict=True) if bit}
                logits = slow_logits(model, prompt, off, positions)
                expected[row, column] = -slow_margin(logits, prompt)
        ablation = make_ablation(engine, kind, MIXED, positions, reference)
        for path in (engine, Engine(model, cached=False)):
            effects = path.effects(batch, ablation, masks)
            assert effects == pytest.approx(expected - expected[:, [1]], abs=1e-4)
            assert (effects[:, 1] == 0).all()
            assert abs(effects).max() > 0.1


def slow_long_margin(model, row, kind, positions, off, strength=1.0):
    """The summed log-probabilities of two whole answers, with the first prompts as reference."""
    prompt, reference, margin = long_prompts()[row], long_prompts()[:3], 0.0
    answers = getattr(prompt, "answers", [(token,) for token in prompt.candidates])
    for sign, answer in zip((1, -1), answers, strict=True):
        start, values = answer[:-1], {}
        for one in off:
            if kind == "counterfactual":
                other = writes(model, prompt.counterfactual + start, one)
                values[one] = torch.cat([other[LINED_UP[row]], other[len(prompt.counterfactual) :]])
                continue
            means = slow_values(model, prompt, kind, one, reference)[positions]
            inside = [
                writes(model, alike.tokens + whole[:-1], one)[len(alike.tokens) :]
                for alike in reference
                for whole in getattr(alike, "answers", ())
                if alike.group == prompt.group
            ]
            later = torch.cat(inside).mean(0) * (kind == "mean") if inside else means[-1]
            values[one] = torch.cat([means, later.expand(len(start), -1)])
        whole = Prompt(prompt.tokens + start)
        logits = slow_logits(model, whole, values, positions, strength, read=-len(answer))
        logs = logits.view(len(answer), -1).double().log_softmax(-1)
        margin += sign * float(logs[range(len(answer)), answer].sum())
    return margin


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", KINDS)
def test_long_answers_equal_summed_log_probabilities(family, kind, monkeypatch):
    monkeypatch.setattr(weights, "CPU_LOGITS", (4, 128))
    monkeypatch.setattr(cached, "CPU_LAYER_ROWS", 8)
    model, batch, masks = network(family), long_prompts(), all_masks(6)[[0, 37, 63, 22]]
    switched = [[one for one, bit in zip(MIXED, mask, strict=True) if bit] for mask in masks]
    for positions in ("last", "all"):
        slow = partial(slow_long_margin, model, kind=kind, positions=positions)
        expected = np.array([[slow(row, off=off) for off in switched] for row in range(len(batch))])
        for engine in (Engine(model), Engine(model, cached=False)):
            ablation = make_ablation(engine, kind, MIXED, positions, batch[:3])
            effects = engine.effects(batch, ablation, masks)
            assert effects == pytest.approx(expected[:, :1] - expected, abs=1e-4)
            assert margin(engine.clean_logits(batch)) == pytest.approx(expected[:, 0], abs=1e-4)
            assert abs(effects).max() > 0.1


@pytest.mark.parametrize("family", ["gpt2", "gpt_neox", "qwen3"])
@pytest.mark.parametrize(("kind", "positions"), [("mean", "last"), ("counterfactual", "all")])
def test_answers_that_divide_their_tokens_differently_share_a_batch(family, kind, positions):
    """Each pair has three positions inside its answers, after prompts of several lengths."""
    answers = [((1, 2, 3, 4), (5,)), ((1, 2, 3), (4, 5)), ((1, 2), (1, 4, 5)), ((1,), (2, 3, 4, 5))]
    batch = [
        Prompt.with_answers((*range(9 + at), 20, 21), *pair, "", (*range(9 + at), 30, 21))
        for at, pair in enumerate(answers)
    ]
    engine, masks = Engine(network(family)), all_masks(6)
    ablation = make_ablation(engine, kind, MIXED, positions, batch)
    assert len(set(map(ablation.shape, batch))) == 1
    expected = Engine(network(family), cached=False).logits(batch, ablation, masks[::9])
    found = engine.logits(batch, ablation, masks)[:, ::9]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", ["gpt2", "gemma2"])
def test_attribution_of_long_answers_is_the_slope_of_a_partial_ablation(family):
    slow = partial(slow_long_margin, network(family), kind="counterfactual", positions="last")
    found = Engine(network(family)).attributions(
        long_prompts(), Ablation(MIXED, counterfactual=True)
    )
    for (row, place), attribution in np.ndenumerate(found):
        before, after = (slow(row, off=[MIXED[place]], strength=step) for step in (-0.01, 0.01))
        assert attribution == pytest.approx((before - after) / 0.02, abs=2e-3, rel=5e-3)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("gpt2", {}),
        ("gpt2", {"activation_function": "relu", "scale_attn_by_inverse_layer_idx": True}),
        ("gpt_neox", {}),
        ("gpt_neox", {"use_parallel_residual": False, "attention_bias": False}),
        ("llama", {"attention_bias": True, "mlp_bias": True, "num_key_value_heads": 1}),
        ("qwen2", {"tie_word_embeddings": True}),
    ],
)
@pytest.mark.parametrize(
    ("onednn", "kind", "positions"),
    [(True, "mean", "last"), (False, "mean", "all"), (True, "counterfactual", "all")],
)
def test_cached_path_equals_hooks_on_a_large_sweep(
    family, settings, onednn, kind, positions, monkeypatch
):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", onednn)
    model, batch = tiny_model(family, **settings), prompts()
    components = (Mlp(1), *(Head(*divmod(number, 4)) for number in range(9)), Head(3, 0))
    engine, masks = Engine(model), all_masks(11)
    ablation = make_ablation(engine, kind, components, positions, batch)
    sample = np.random.default_rng(0).choice(len(masks), 40)
    expected = Engine(model, cached=False).effects(batch, ablation, masks[sample])
    assert engine.effects(batch, ablation, masks)[:, sample] == pytest.approx(expected, abs=1e-4)
    assert engine.effects(batch, ablation, masks[sample]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("family", "settings", "columns", "mlp"),
    [
        ("opt", {"ffn_dim": 48}, "self_attn.out_proj", "fc2"),
        ("opt", {"ffn_dim": 48, "word_embed_proj_dim": 16}, "self_attn.out_proj", "fc2"),
        ("bloom", {}, "self_attention.dense", "mlp.dense_4h_to_h"),
        ("gptj", {"rotary_dim": 4}, "attn.out_proj", "mlp.fc_out"),
        ("phi", {"intermediate_size": 48}, "self_attn.dense", "mlp.fc2"),
        ("mixtral", {"intermediate_size": 8, "num_key_value_heads": 2}, "self_attn.o_proj", "mlp"),
    ],
)
def test_zero_ablation_of_other_decoders_equals_zeroing_weights(family, settings, columns, mlp):
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, **settings}
    config = transformers.AutoConfig.for_model(family, vocab_size=300, **shape)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter += 0.15 * torch.randn_like(parameter)
    prompt = Prompt((5, 6, 7, 8))
    ablation = Ablation((Head(0, 3), Mlp(0)), positions="all")
    logits = Engine(model).logits([prompt], ablation, [[1, 1]])[0, 0]
    layers(model)[0].get_submodule(columns).weight[:, 24:] = 0
    for parameter in layers(model)[0].get_submodule(mlp).parameters():
        parameter.zero_()
    torch.testing.assert_close(logits, slow_logits(model, prompt, {}), atol=1e-4, rtol=0)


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
@pytest.mark.parametrize(("kind", "positions"), [("zero", "last"), ("counterfactual", "all")])
def test_attribution_is_the_slope_of_a_partial_ablation(family, kind, positions):
    model, batch = network(family), prompts((6, 4))
    engine = Engine(model)
    attributions = engine.attributions(batch, make_ablation(engine, kind, MIXED, positions, ()))
    for prompt, row in zip(batch, attributions, strict=True):
        for one, attribution in zip(MIXED, row, strict=True):
            value = {one: slow_values(model, prompt, kind, one, [prompt])}
            before, after = (
                slow_margin(slow_logits(model, prompt, value, positions, step), prompt)
                for step in (-0.01, 0.01)
            )
            assert attribution == pytest.approx((before - after) / 0.02, abs=2e-3, rel=5e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_integrated_gradients_add_up_to_the_whole_effect(family):
    engine, batch = Engine(network(family)), prompts((6, 4))
    ablation = Ablation(MIXED, positions="all", counterfactual=True)
    whole = engine.effects(batch, ablation, [[1] * 6])[:, 0]
    shares = engine.integrated_gradients(batch, ablation, steps=96)
    assert shares.sum(1) == pytest.approx(whole, abs=1e-3)
    assert engine.attributions(batch, ablation).sum(1) != pytest.approx(whole, abs=1e-2)


@pytest.mark.parametrize("family", [*CACHED, "qwen3_5_text"])
def test_direct_attribution_is_each_write_times_the_unembedding(family):
    model, (prompt,) = network(family), prompts((8,))
    prompt = replace(prompt, candidates=prompt.candidates[:2])
    norm = [part for part in model.base_model.children() if "Norm" in type(part).__name__][-1]
    seen = []
    with norm.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0, -1])):
        model(torch.tensor([prompt.tokens]))

    def centred(x):
        return x - x.mean() * isinstance(norm, torch.nn.LayerNorm)

    right, wrong = model.get_output_embeddings().weight[list(prompt.candidates)]
    gain = norm.weight + (family == "qwen3_5_text")
    direction = (right - wrong) * gain / centred(seen[0]).square().mean().sqrt()
    changes = [
        writes(model, prompt.tokens, one) - writes(model, prompt.counterfactual, one)
        for one in MIXED
    ]
    ablation = Ablation(MIXED, positions="all", counterfactual=True)
    found = Engine(model).direct_attributions([prompt], ablation)[0]
    assert found == pytest.approx([float(centred(c[-1]) @ direction) for c in changes], abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_attention_has_a_row_for_each_head_and_ends_with_its_prompt(family):
    engine, batch = Engine(network(family)), prompts((5, 2))
    logits, looks = engine.attention(batch)
    assert looks.shape == (2, len(engine.heads), 5)
    torch.testing.assert_close(looks[1, :, :2].sum(-1), torch.ones(len(engine.heads)))
    torch.testing.assert_close(logits, engine.clean_logits(batch), atol=1e-4, rtol=0)


def test_sliding_windows_take_the_hook_path():
    model = tiny_model("qwen2", use_sliding_window=True, sliding_window=4, max_window_layers=0)
    assert Engine(model).path == "hooks"


def test_batches_shrink_when_memory_runs_out(monkeypatch):
    batch, masks = prompts(), all_masks(4)
    expected = Engine(network("llama")).effects(batch, Ablation(HEADS), masks)
    run = cached.CachedPath._run

    def cramped(self, ablation, forks, some):
        if len(some) * len(forks[3, Head].parents) > 4:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return run(self, ablation, forks, some)

    monkeypatch.setattr(cached.CachedPath, "_run", cramped)
    effects = Engine(network("llama")).effects(batch, Ablation(HEADS), masks)
    assert effects == pytest.approx(expected, abs=1e-5)


needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=needs_cuda),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.mps.is_available(), reason="no MPS")),
]


def every_measurement(engine):
    found = []
    for kind, positions in [("mean", "last"), ("mean", "all"), ("counterfactual", "all")]:
        ablation = make_ablation(engine, kind, MIXED, positions, prompts(seed=1))
        found.append(engine.effects(prompts(), ablation, all_masks(6)[::3]))
        found.append(engine.effects(long_prompts(), ablation, all_masks(6)[::9]))
    found.append(engine.attributions(long_prompts(), ablation))
    estimates = (engine.attributions, engine.integrated_gradients, engine.direct_attributions)
    return np.hstack([*found, *(estimate(prompts(), ablation) for estimate in estimates)])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("family", ["gpt2", "gpt_neox", "qwen3", "gemma2"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.15)])
def test_devices_and_precisions_agree(device, family, dtype, tolerance):
    moved = every_measurement(Engine(tiny_model(family).to(device, dtype)))
    assert moved == pytest.approx(every_measurement(Engine(network(family))), abs=tolerance)


@pytest.mark.parametrize("device", DEVICES[:2])
@pytest.mark.parametrize("use_cache", [True, False])
def test_in_bfloat16_an_edit_that_changes_little_diverges_little(device, use_cache):
    """A shift that all logits share changes no probability, but makes their rounding coarse."""
    model = tiny_model("gpt2", tie_word_embeddings=False)
    model.lm_head.weight[:, 0], model.transformer.ln_f.bias[0] = 8, 8
    model.transformer.h[3].attn.c_proj.weight[:8] *= 0.05
    engine = Engine(model.to(device, torch.bfloat16), cached=use_cache)
    batch = [Prompt(prompt.tokens) for prompt in prompts()]
    logs = engine.logits(batch, Ablation((Head(3, 0),)), [[0], [1]]).log_softmax(-1)
    clean, ablated = logs.unbind(1)
    assert 0 < ((clean - ablated) * clean.exp()).sum(-1).mean() < 2e-4


@pytest.mark.parametrize("on_disk", [("model.layers.3", "lm_head"), ("model.", "lm_head")])
def test_a_model_that_is_kept_partly_or_wholly_on_disk_agrees(on_disk, tmp_path):
    model = tiny_model("llama")
    parts = ["embed_tokens", "rotary_emb", "norm", *(f"layers.{at}" for at in range(4))]
    names = ["lm_head", *(f"model.{part}" for part in parts)]
    places = {name: "disk" if name.startswith(on_disk) else "cpu" for name in names}
    accelerate.dispatch_model(model, places, main_device="cpu", offload_dir=tmp_path)
    assert model.lm_head.weight.is_meta
    expected = every_measurement(Engine(network("llama")))
    assert every_measurement(Engine(model)) == pytest.approx(expected, abs=1e-4)


@needs_cuda
def test_a_model_on_two_devices_takes_the_hook_path_and_agrees():
    hooks = accelerate.hooks
    model = tiny_model("llama")
    hooks.add_hook_to_module(model, hooks.AlignDevicesHook(io_same_device=True))
    for module in (*model.model.layers[2:], model.model.norm, model.lm_head):
        hooks.add_hook_to_module(module.cuda(), hooks.AlignDevicesHook("cuda"))
    engine = Engine(model)
    assert engine.path == "hooks"
    expected = every_measurement(Engine(network("llama")))
    assert every_measurement(engine) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("batch", "ablation", "masks", "message"),
    [
        (prompts(), Ablation((Head(9, 9),)), [[1]], "no head 9.9"),
        (prompts(), Ablation((Mlp(4),)), [[1]], "no mlp4. Its MLPs run from mlp0 to mlp3"),
        (prompts(), Ablation((Head(1, 1), Head(1, 1))), [[1, 0]], "listed twice"),
        (prompts(), Ablation(HEADS), [[1, 0]], "rows of 4"),
        (prompts(), Ablation(HEADS), [[1, 0, 2, 0]], "zeros and ones"),
        (prompts(), Ablation(HEADS, {}), [[1, 0, 0, 0]], "group 'a'"),
        ([], Ablation(HEADS), [[1, 0, 0, 0]], "no prompts"),
        ([Prompt((), (1, 2))], Ablation(HEADS), [[1, 0, 0, 0]], "has 0 tokens"),
        ([Prompt((300,), (1, 2))], Ablation(HEADS), [[1, 0, 0, 0]], "vocabulary"),
        ([Prompt((3,), (1,))], Ablation(HEADS), [[1, 0, 0, 0]], "two or more"),
        ([Prompt((3,), (1, 2))], Ablation(HEADS[:1], counterfactual=True), [[1]], "needs a count"),
    ],
)
def test_a_bad_request_names_its_cause(batch, ablation, masks, message):
    with pytest.raises(InputError, match=message):
        Engine(network("gpt2")).effects(batch, ablation, masks)


def test_labels_name_their_components():
    assert [parse_component(str(one)) for one in MIXED] == list(MIXED)
    assert parse_component("B:10.10") == Head(10, 10) != parse_component("10.1")
    with pytest.raises(InputError, match="'9' is not a component"):
        parse_component("9")
