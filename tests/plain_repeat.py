"""One published effect, measured again from a task's folder with transformers and no engine.

It follows "Repeating a measurement" in docs/engine.md, for GPT-2 and Llama.
"""

import csv
import json
from contextlib import ExitStack
from functools import partial

import torch


def rows(folder, name):
    with (folder / name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def numbers(cell):
    return list(map(int, cell.split()))


def margin_and_outputs(network, labels, tokens, candidates=(0, 1), replaced=None):
    """`replaced` gives some components their values for the last positions."""
    seen, is_gpt2 = {}, network.config.model_type == "gpt2"

    def visit(label, outputs):
        seen[label] = outputs.clone()
        if label in (replaced or {}):
            outputs[-len(replaced[label]) :] = replaced[label]

    def at_head(label, index, _, inputs):
        visit(label, inputs[0][0].chunk(network.config.num_attention_heads, -1)[index])

    with ExitStack() as hooks, torch.no_grad():
        for label in labels:
            layer, _, index = label.split(":")[-1].removeprefix("mlp").partition(".")
            block = (network.transformer.h if is_gpt2 else network.model.layers)[int(layer)]
            if index:
                projection = block.attn.c_proj if is_gpt2 else block.self_attn.o_proj
                hook = projection.register_forward_pre_hook(partial(at_head, label, int(index)))
            else:
                hook = block.mlp.register_forward_hook(
                    lambda _, inputs, output, label=label: visit(label, output[0])
                )
            hooks.enter_context(hook)
        logits = network(torch.tensor([tokens]), logits_to_keep=1).logits[0, -1, list(candidates)]
    return float(logits[0] - logits[1:].double().exp().mean().log()), seen


def repeat_effect(folder, network, tokenizer, query, prompt):
    """The effect of the query in this row of queries.csv on the prompt in that of test_prompts."""
    task = json.loads((folder / "task.json").read_text(encoding="utf-8"))
    settings, repeat = task["settings"], task["notes"]["repeat"]
    bits = rows(folder, "queries.csv")[query]["mask_bits"]
    off = [label for label, bit in zip(settings["heads"], bits, strict=True) if bit == "1"]
    run = partial(margin_and_outputs, network, off)

    def read(row):
        if "tokens" in row:
            return numbers(row["tokens"]), numbers(row["candidates"])
        names = f" {row['indirect_object']} {row['subject']}"
        return tokenizer.encode(repeat["start_token"] + row["text"]), tokenizer.encode(names)

    row = rows(folder, "test_prompts.csv")[prompt]
    tokens, candidates = read(row)
    clean, outputs = run(tokens, candidates)
    if settings["ablation"] == "counterfactual":
        values = run(numbers(row["counterfactual_tokens"]))[1]
    elif settings["ablation"] == "zero":
        values = {label: 0 * outputs[label] for label in off}
    else:
        column, reference = repeat["mean_by"], rows(folder, "reference_prompts.csv")
        alike = [run(read(one)[0])[1] for one in reference if one.get(column) == row.get(column)]
        values = {label: means([one[label] for one in alike], len(tokens)) for label in off}
    if settings["positions"] == "last":
        values = {label: value[-1:] for label, value in values.items()}
    return clean - run(tokens, candidates, values)[0]


def means(outputs, length):
    """First tokens are averaged together. The others line up from the end."""
    backs = [min(back, max(map(len, outputs)) - 1) for back in range(length - 1, 0, -1)]
    columns = [[one[-back] for one in outputs if len(one) > back] for back in backs]
    return torch.stack([torch.stack(some).mean(0) for some in [[o[0] for o in outputs], *columns]])
