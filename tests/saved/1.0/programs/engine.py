from observerbench.measurements.ablation import Engine, Head, Prompt, all_masks
from observerbench.measurements.models import load_model

model = load_model("openai-community/gpt2")
encode = model.tokenizer.encode


def prompt(receiver, giver):
    text = f"When {receiver} and {giver} went out, {giver} gave a key to"
    return Prompt(tuple(encode(text)), candidates=tuple(encode(f" {receiver} {giver}")))


engine = Engine(model.network)
heads = [Head(9, 9), Head(9, 6), Head(10, 7)]
ablation = engine.mean_ablation([prompt("Kate", "Paul"), prompt("Adam", "Lucy")], heads)
print(engine.effects([prompt("Anna", "Mark")], ablation, all_masks(3)))  # [prompts, masks]
