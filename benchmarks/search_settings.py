"""Pick the settings of the search baselines, on fit prompts alone.

    python benchmarks/search_settings.py

Each baseline searches both boards' fit cubes, with seeds that the boards don't use. Its edits are
scored on those same cubes, so no test prompt is read. The setting with the least mean loss wins.
"""

import sys
from functools import partial
from itertools import product
from statistics import fmean

from observerbench.scoring import load_task
from observerbench.scoring.effect import searchers
from observerbench.scoring.tasks.effect.data import effect_targets
from observerbench.scoring.tasks.search.data import cube_on_fit, lab_of
from observerbench.scoring.tasks.search.lab import Measurements
from observerbench.scoring.tasks.task import Task

TASKS = ("ioi_gpt2_search", "greater_than_gpt2_search")
SEEDS = range(1000, 1018)
PAIRS, CAUTIONS = (0.003, 0.01, 0.03, 0.1), (0.0, 1.0, 4.0, 16.0)
# Each baseline's budgets, and its own settings. Random masks are also run at a large budget,
# since they are what chosen ones are measured against.
TRIED = {
    searchers.RandomMasks: ((20, 160), {"noise": (0.003, 0.01, 0.03)}),
    searchers.Greedy: ((20,), {"threshold": (0.0, 0.05)}),
    searchers.LeastVariance: ((20,), {}),
    searchers.Thompson: ((20,), {"reach": (0.125, 0.25, 0.5)}),
    searchers.AttributionGuided: ((20,), {"spread_share": (0.125, 0.25, 0.5)}),
}


def losses_by_caution(task: Task, make, budget: int, seed: int) -> list[float]:
    """One search. Caution plays no part until it has ended, so each value is tried on it."""
    lab, targets, observer, rows = lab_of(task), effect_targets(task), make(), []
    target = targets[seed % len(targets)]
    for _ in range(budget):
        mask = observer.choose(Measurements(lab, budget, seed, rows), target)
        rows.append(lab.measure(mask, target))
    observer.fit(Measurements(lab, budget, seed, rows))
    truth = cube_on_fit(task).losses[target]
    found = []
    for observer.caution in CAUTIONS:
        expected = observer.predict_loss(lab.queries, target)
        found.append(truth[lab.queries[expected.index(min(expected))]["mask_bits"]])
    return found


def main(names: list[str]) -> None:
    tasks = list(map(load_task, names or TASKS))
    for kind, (budgets, own) in TRIED.items():
        results = {}
        for values in product(PAIRS, *own.values()):
            settings = dict(zip(("pairs", *own), values, strict=True))
            runs = [
                losses_by_caution(task, partial(kind, **settings), budget, seed)
                for task, budget, seed in product(tasks, budgets, SEEDS)
            ]
            for caution, losses in zip(CAUTIONS, zip(*runs, strict=True), strict=True):
                results[str(settings | {"caution": caution})] = fmean(losses)
        ranked = sorted(results, key=results.__getitem__)
        print(f"{kind.__name__}: {ranked[0]} loses {results[ranked[0]]:.4f}", end="")
        print(f"; the worst setting loses {results[ranked[-1]]:.4f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
