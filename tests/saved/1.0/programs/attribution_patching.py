"""Score attribution patching's saved predictions through the decision rule. No model is loaded.

    python examples/attribution_patching.py [TASK]

To score your own method, write its predictions in the same three columns and add the file below.
"""

import sys

from observerbench.scoring import InputError, load_task, score

OBSERVERS = ("attribution-raw", "attribution-calibrated", "pairwise")


def main(name: str = "ioi_gpt2") -> None:
    task = load_task(name)
    if "attributions.csv" not in task.files:
        raise InputError(f"{task.name} has no saved attributions. Try ioi_gpt2.")
    budget = task.measurement_budgets[-1]
    print(f"{task.title}, with {budget} measurements\n")
    print(f"{'observer':24}{'prediction error':>18}{'decision loss':>15}   95% interval")
    for observer in OBSERVERS:
        predictions = task.folder / "entries" / observer / f"predictions-b{budget:03d}.csv"
        result = score(task, predictions, measurements=budget)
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
