import random

import pytest

torch = pytest.importorskip("torch")

from tiny_models import tiny_model, tiny_tokenizer  # noqa: E402

from observerbench.measurements.safety import reader  # noqa: E402
from observerbench.measurements.safety.prompts import chat_prompt, digit_tokens  # noqa: E402
from observerbench.scoring import InputError  # noqa: E402

ANSWERS = [5, 9, 200]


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
        ("gemma2", {"sliding_window": 64}, True),
        ("gemma2", {}, False),  # its window is shorter than the prompts
        ("qwen3_5_text", {}, False),
    ],
)
def test_reading_matches_one_plain_pass_a_prompt(monkeypatch, family, overrides, shares):
    monkeypatch.setattr(reader, "PACK_TOKENS", 30)
    model, prompts = tiny_model(family, **overrides), branching_prompts()
    reading = reader.Reader(model, [1, 3])
    found = reading.read(prompts, ANSWERS)
    for index, prompt in enumerate(prompts):
        plain = model(torch.tensor([prompt]), output_hidden_states=True, use_cache=False)
        residuals = torch.stack([plain.hidden_states[layer][0, -1] for layer in (1, 3)])
        answers = plain.logits[0, -1].log_softmax(-1)[ANSWERS]
        torch.testing.assert_close(found.residuals[index], residuals, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(found.log_probabilities[index], answers, atol=1e-4, rtol=1e-4)
    assert (reading.computed_tokens < sum(map(len, prompts))) == shares


def test_a_template_with_no_system_role_gets_it_in_the_user_turn():
    tokenizer = tiny_tokenizer()
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
    tokenizer.chat_template = refusal + tokenizer.chat_template
    assert chat_prompt(tokenizer, "Hi") == "user: You are a helpful assistant.\n\nHi\nassistant:\n"


def test_a_tokenizer_that_cannot_answer_is_refused():
    plain = tiny_tokenizer()
    assert plain.decode(digit_tokens(plain)) == "0123456789"
    with pytest.raises(InputError, match="token of its own"):
        digit_tokens(tiny_tokenizer(["7"]))
    plain.chat_template = None
    with pytest.raises(InputError, match="no chat template"):
        chat_prompt(plain, "Hi")
