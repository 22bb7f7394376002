"""Score a task's saved attributions through its decision rule. No model is loaded.

    python examples/attribution_patching.py [TASK]

A mask's predicted effect is the sum of its components' attributions. To score your own method,
give `predictions` your own number for each component.
"""

import sys

from observerbench.scoring import InputError, load_task, score

FILES = {
    "attribution-raw": "attributions.csv",
    "direct-logit": "direct_attributions.csv",
    "integrated-gradients": "integrated_gradients.csv",
}


def predictions(masks: list[str], attributions: list[float]) -> list[float]:
    return [
        sum(a for a, bit in zip(attributions, mask, strict=True) if bit == "1") for mask in masks
    ]


def main(name: str = "ioi_gpt2") -> None:
    task = load_task(name)
    if "attributions.csv" not in task.files:
        raise InputError(f"{task.name} has no saved attributions. Try ioi_gpt2.")
    masks = task.table("queries.csv").text("mask_bits")
    print(f"{task.title}, with no measurements\n")
    print(f"{'observer':24}{'prediction error':>18}{'decision loss':>15}   95% interval")
    for observer, file in FILES.items():
        if file not in task.files:
            continue
        predicted = predictions(masks, task.table(file).numbers("attribution"))
        result = score(task, predicted, measurements=0)
        error, decision = result["prediction"]["mae"], result["decision"]
        low, high = decision["loss_interval"]
        print(f"{observer:24}{error:18.3f}{decision['loss']:15.3f}   {low:.3f} to {high:.3f}")
    print(f"{'doing nothing':42}{decision['no_action_loss']:15.3f}")
    print(f"{'the best possible choices':42}{decision['oracle_loss']:15.3f}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:2])
    except InputError as problem:
        print(problem, file=sys.stderr)
        sys.exit(2)
