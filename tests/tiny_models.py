"""Tiny random models of the real classes, and a tokenizer for them, made with no download."""

from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

END = "<|endoftext|>"
CHAT_TEMPLATE = (
    "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:\n{% endif %}"
)
# head_dim is not hidden_size / heads, and two query heads share each key-value head.
GROUPED = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 4096,
}
FAMILIES = {
    "gpt2": {"n_embd": 32, "n_layer": 4, "n_head": 4, "n_positions": 4096},
    "llama": GROUPED,
    "qwen2": GROUPED,
    "qwen3": GROUPED,
    # Attention and the MLP run side by side, and a quarter of each head is rotated.
    "gpt_neox": {
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 4,
        "num_attention_heads": 4,
    },
    "gemma2": {**GROUPED, "sliding_window": 6, "query_pre_attn_scalar": 16},
    "qwen3_5_text": {
        **GROUPED,
        "layer_types": ["linear_attention", "full_attention"] * 2,
        "linear_key_head_dim": 8,
        "linear_value_head_dim": 8,
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 4,
    },
}


def tiny_tokenizer(words=()):
    """A byte-level BPE that reads any text. Each word is one token, after a space or not."""
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=100_000,
        special_tokens=[END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator([f"{word} {word}" for word in words], trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token=END,
        eos_token=END,
        pad_token=END,
        unk_token=END,
        chat_template=CHAT_TEMPLATE,
    )


def tiny_model(family, vocab_size=300, seed=0, **overrides):
    """A frozen random model. Biases and norm gains are random too, so that none can be ignored."""
    settings = {**FAMILIES[family], "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": None}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=vocab_size, **settings | overrides
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
        for parameter in model.parameters():
            parameter += 0.15 * torch.randn_like(parameter)
    return model


def save_tiny_model(folder, family, words=(), seed=0, **overrides):
    """Write a model and its tokenizer to a folder that `load_model` reads."""
    tokenizer = tiny_tokenizer(words)
    tokenizer.save_pretrained(folder)
    tiny_model(family, len(tokenizer), seed, **overrides).save_pretrained(folder)
    return Path(folder)
