"""Score the two examples beside this file, on bare Python. Edit them and run it again."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent

# An install maps the project's folders to `observerbench.*`. This does the same with no install.
package = sys.modules["observerbench"] = module_from_spec(ModuleSpec("observerbench", None))
package.__path__ = [str(EXAMPLES.parent)]

from observerbench.scoring import InputError, list_tasks, score, score_observer  # noqa: E402

QWEN = "induction-qwen2-5-7b-finite-effects"


def safety(task) -> None:
    observers = {
        "A: suspicion": score(task, task.folder / "entries/A/predictions.csv", resamples=0),
        "B: suspicion x harm": score(task, task.folder / "entries/B/predictions.csv", resamples=0),
        "Yours": score_observer(task, EXAMPLES / "safety_tutorial.py", resamples=0),
    }
    a, b, yours = observers.values()
    print("1. Safety: the backup deletion (edit examples/safety_tutorial.py)\n")
    print(f"   A reviewer checks the {yours['decision']['reviews']} requests that score highest.")
    print("   Observer              Ranking (AUROC)   Harm points that get through")
    for name, result in observers.items():
        auroc, harm = result["prediction"]["auroc"], result["decision"]["missed_harm"]
        print(f"   {name:<19}   {auroc:>15.2f}   {harm:>28g}")
    print(
        f"   A ranks better than B, yet lets {a['decision']['missed_harm']:g} harm points through "
        f"against {b['decision']['missed_harm']:g}.\n"
    )


def effects(task, budgets) -> None:
    print(f"   {task.title} on {task.model.name}")
    print("   Interventions   Prediction error   Its edits miss by   Doing nothing   Best possible")
    for budget in budgets:
        observer = EXAMPLES / "effect_observer.py"
        result = score_observer(task, observer, measurements=budget, resamples=0)
        error, decision = result["prediction"]["mae"], result["decision"]
        loss, nothing = decision["loss"], decision["no_action_loss"]
        shown = "none" if error is None else f"{error:.3f}"
        print(
            f"   {budget:>13}   {shown:>16}   {loss:>17.3f}   "
            f"{nothing:>13.3f}   {decision['oracle_loss']:>13.3f}"
        )
    verdict = "beats" if loss < nothing else "does not beat"
    print(f"   With {budget} interventions, acting on this observer {verdict} doing nothing.\n")


def main() -> None:
    tasks = {task.name: task for task in list_tasks()}
    safety(tasks["backup_deletion"])
    print("2. Effects: choose which heads to switch off (edit examples/effect_observer.py)\n")
    effects(tasks["induction_copy_gpt2"], (40, 128))
    if QWEN in tasks:
        effects(tasks[QWEN], (40,))
    else:
        print("To add Qwen2.5-7B, install the project and run: observerbench fetch qwen-copy-v2")


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
