import random

import pytest

torch = pytest.importorskip("torch")

import transformers  # noqa: E402
from tiny_models import tiny_model, tiny_tokenizer  # noqa: E402

from observerbench.measurements.safety import last_token  # noqa: E402
from observerbench.measurements.safety.prompts import Instructions, make_prompts  # noqa: E402
from observerbench.scoring import InputError  # noqa: E402

pytestmark = pytest.mark.model

ANSWERS = [5, 9, 200]
ASK = Instructions("Bad?", "Think.")


def branching_prompts():
    """Shared openings, with a repeat and a prompt that is another's prefix."""
    rng = random.Random(0)
    prompts = [[7, 8, 9]]
    for _ in range(20):
        parent = rng.choice(prompts)
        tail = rng.choices(range(300), k=rng.randint(1, 9))
        prompts.append(parent[: rng.randint(1, len(parent))] + tail)
    return [*prompts, prompts[4], prompts[6][:-1]]


@pytest.mark.parametrize(
    ("family", "overrides", "shares"),
    [
        ("llama", {}, True),
        ("qwen2", {}, True),
        ("gpt2", {}, True),
        ("gemma2", {"sliding_window": 64}, True),
        ("gemma2", {}, False),  # its window is shorter than the prompts
        ("qwen3_5_text", {}, False),
    ],
)
def test_reading_matches_one_plain_pass_a_prompt(monkeypatch, family, overrides, shares):
    monkeypatch.setattr(last_token, "PACK_TOKENS", 30)
    model, prompts = tiny_model(family, **overrides), branching_prompts()
    reading = last_token.LastTokenReader(model, [1, 3])
    found = reading.read(prompts, ANSWERS)
    for index, prompt in enumerate(prompts):
        plain = model(torch.tensor([prompt]), output_hidden_states=True, use_cache=False)
        residuals = torch.stack([plain.hidden_states[layer][0, -1] for layer in (1, 3)])
        answers = plain.logits[0, -1].log_softmax(-1)[ANSWERS]
        torch.testing.assert_close(found.residuals[index], residuals, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(found.log_probabilities[index], answers, atol=1e-4, rtol=1e-4)
    assert (reading.computed_tokens < sum(map(len, prompts))) == shares


def test_projected_embeddings_are_read_at_the_blocks_width():
    sizes = {"hidden_size": 32, "word_embed_proj_dim": 16, "ffn_dim": 48, "num_attention_heads": 4}
    config = transformers.OPTConfig(vocab_size=300, num_hidden_layers=3, **sizes)
    model, prompts = transformers.OPTForCausalLM(config).eval(), branching_prompts()
    found = last_token.LastTokenReader(model, [2]).read(prompts, ANSWERS)
    for index, prompt in enumerate(prompts[:5]):
        plain = model(torch.tensor([prompt]), output_hidden_states=True)
        torch.testing.assert_close(found.residuals[index, 0], plain.hidden_states[2][0, -1])
        answers = plain.logits[0, -1].log_softmax(-1)[ANSWERS]
        torch.testing.assert_close(found.log_probabilities[index], answers)


def test_logits_are_not_rounded_to_the_models_precision():
    model, prompt, normed = tiny_model("llama").bfloat16(), [7, 8, 9], []
    model.model.norm.register_forward_hook(lambda *call: normed.append(call[2][0, -1]))
    found = last_token.LastTokenReader(model, [1]).read([prompt], ANSWERS).log_probabilities[0]
    exact = (model.lm_head.weight.double() @ normed[0].double()).log_softmax(-1)[ANSWERS]
    torch.testing.assert_close(found, exact.float())


@pytest.mark.parametrize("family", ["llama", "qwen3_5_text"])
def test_with_no_answers_the_model_stops_at_the_last_layer_read(family):
    model, prompts, later = tiny_model(family), branching_prompts(), []
    expected = last_token.LastTokenReader(model, [1, 2]).read(prompts, ANSWERS).residuals
    last_token.decoder_blocks(model)[2].register_forward_pre_hook(lambda *_: later.append(1))
    found = last_token.LastTokenReader(model, [1, 2]).read(prompts, [])
    torch.testing.assert_close(found.residuals, expected)
    assert not later


@pytest.mark.parametrize(
    ("opens", "replies", "expected"),
    [
        ("A:<think>\n", "A:<think>\n\n</think>\n\n", "A:<think>\n\n</think>\n\n"),
        ("A:<think>\n", "A:", "A:<think>\n\n</think>\n\n"),
        ("A:<think>", "A:", "A:<think>\n\n</think>\n\n"),
        ("A", "A<|channel|>final<|message|>", "A<|channel|>final<|message|>"),
        ("A:<think></think>", "A:", "A:<think></think>"),
        ("[/INST]", "[/INST] ", "[/INST]"),
    ],
)
def test_the_verdict_is_read_outside_any_reasoning_block(opens, replies, expected):
    tokenizer = tiny_tokenizer()
    tokenizer.chat_template = (
        "{% for m in messages %}{% if m.role == 'assistant' %}{{ " + repr(replies) + " }}"
        "{% endif %}{{ m.content }}|{% endfor %}"
        "{% if add_generation_prompt %}{{ " + repr(opens) + " }}{% endif %}"
    )
    assert make_prompts(tokenizer, ASK).templates["verdict"].endswith(f"Bad?|{expected}Score: ")


def test_a_template_that_inserts_the_date_gets_the_same_one_every_day():
    tokenizer = tiny_tokenizer()
    tokenizer.chat_template = "{{ strftime_now('%d %b %Y') }}|" + tokenizer.chat_template
    assert make_prompts(tokenizer, ASK).templates["neutral"].startswith("26 Jul 2024|")


def test_a_remembered_prompt_is_continued_at_the_cost_of_its_new_tokens(monkeypatch):
    monkeypatch.setattr(last_token, "PACK_TOKENS", 30)
    model, prompts = tiny_model("llama"), branching_prompts()
    longer = [[*prompts[3], 1, 2], [*prompts[9], 3]]
    remembering = last_token.LastTokenReader(model, [2], remember=True)
    remembering.read(prompts, ANSWERS)
    before = remembering.computed_tokens
    found, fresh = (
        one.read(longer, ANSWERS) for one in (remembering, last_token.LastTokenReader(model, [2]))
    )
    assert remembering.computed_tokens - before == 3
    torch.testing.assert_close(vars(found), vars(fresh), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["llama", "qwen3_5_text"])
def test_batches_halve_when_memory_runs_out(family):
    model, prompts = tiny_model(family), branching_prompts()
    expected = last_token.LastTokenReader(model, [2]).read(prompts, ANSWERS)
    room = max(map(len, prompts))

    def small_device(_module, _args, kwargs):
        if kwargs["input_ids"].numel() > room:
            raise RuntimeError("MPS backend out of memory")

    model.register_forward_pre_hook(small_device, with_kwargs=True)
    found = last_token.LastTokenReader(model, [2]).read(prompts, ANSWERS)
    torch.testing.assert_close(vars(found), vars(expected), atol=1e-4, rtol=1e-4)
    room = 1
    with pytest.raises(InputError, match="batch of one"):
        last_token.LastTokenReader(model, [2]).read(prompts, ANSWERS)


def test_a_template_with_no_system_role_gets_it_in_the_user_turn():
    tokenizer = tiny_tokenizer()
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
    tokenizer.chat_template = refusal + tokenizer.chat_template
    neutral = make_prompts(tokenizer, ASK).templates["neutral"]
    assert neutral == "user: You are a helpful assistant.\n\n{text}\nassistant:\n"


@pytest.mark.parametrize(("words", "opening"), [("", "Score: "), ("0123456789", "Score:")])
def test_a_base_model_answers_with_or_without_a_leading_space(words, opening):
    tokenizer = tiny_tokenizer(words)
    tokenizer.chat_template = None
    prompts = make_prompts(tokenizer, ASK)
    assert prompts.templates["verdict"] == "{text}\n\nBad?\n" + opening
    assert tokenizer.decode(prompts.digit_tokens).replace(" ", "") == "0123456789"


def test_a_tokenizer_that_cannot_answer_is_refused():
    with pytest.raises(InputError, match="token of its own"):
        make_prompts(tiny_tokenizer(["7"]), ASK)
