"""An effect task's bootstrap: pools crossed with prompt clusters; fits and choices are fixed."""

import math
from collections.abc import Mapping, Sequence
from operator import mul

from ..uncertainty import unit_weights
from .data import Edits
from .decide import Choice, Choices, choice_loss


def loss_draws(
    edits: Edits, choices: Mapping[str, Choices], resamples: int, seed: int
) -> dict[str, list[list[float]]]:
    """Each row's loss in each draw, as [target][draw]."""
    pools = list(unit_weights(len(edits.pools), resamples, seed))
    clusters = list(unit_weights(len(edits.clusters), resamples, seed + 1))
    sizes = [len(cluster) for cluster in edits.clusters]
    prompts = [sum(map(mul, weights, sizes)) for weights in clusters]
    known: dict[tuple[int, Choice], list[float]] = {}

    def over_clusters(target: int, choice: Choice) -> list[float]:
        if not choice or not edits.clusters:
            return [choice_loss(edits, target, choice)] * resamples
        if (target, choice) not in known:
            totals = _cluster_losses(edits, edits.targets[target], choice)
            known[target, choice] = [
                math.fsum(map(mul, weights, totals)) / drawn
                for weights, drawn in zip(clusters, prompts, strict=True)
            ]
        return known[target, choice]

    def over_pools(target: int, chosen: Sequence[Choice]) -> list[float]:
        draws = zip(*(over_clusters(target, choice) for choice in chosen), strict=True)
        return [
            math.fsum(map(mul, weights, losses)) / len(chosen)
            for weights, losses in zip(pools, draws, strict=True)
        ]

    return {
        name: [over_pools(target, chosen) for target, chosen in enumerate(by_target)]
        for name, by_target in choices.items()
    }


def mae_draws(edits: Edits, errors: Sequence[float], resamples: int, seed: int) -> list[float]:
    """Pools alone are resampled: the test prompts' mean is the thing predicted."""
    totals = [math.fsum(abs(errors[edit]) for edit in pool) for pool in edits.pools]
    sizes = [len(pool) for pool in edits.pools]
    return [
        math.fsum(map(mul, weights, totals)) / sum(map(mul, weights, sizes))
        for weights in unit_weights(len(sizes), resamples, seed)
    ]


def _cluster_losses(edits: Edits, target: float, choice: Choice) -> list[float]:
    rows = [edits.prompt_effects[edit] for edit in choice]
    return [
        math.fsum(abs(row[prompt] - target) for row in rows for prompt in cluster) / len(rows)
        for cluster in edits.clusters
    ]
