"""From scored rows to a board: each paired with the others, and ranked within its access level."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..core.uncertainty import paired_interval, rank_ranges
from ..storage.files import Json
from .cards import access_level, card_title
from .figures import EffectDecision, Ranks, ScoredDecision
from .kinds import REFERENCE_TITLES
from .rows import Difference, Row, ScoredRow


def rank_rows(scored: Sequence[ScoredRow], cards: Mapping[str, Json]) -> list[Row[ScoredDecision]]:
    """Rows from the least loss up. Those with a card are entries; the rest are references."""
    levels = {name: access_level(card) for name, card in cards.items()}
    ranks: dict[str, list[Ranks]] = {}  # overall, then at each aim
    for level in set(levels.values()):
        rivals = [row for row in scored if levels.get(row.observer) == level]
        for series in zip(*([row.loss_draws, *row.target_draws] for row in rivals), strict=True):
            draws = {row.observer: part for row, part in zip(rivals, series, strict=True)}
            for name, places in rank_ranges(draws).items():
                ranks.setdefault(name, []).append(places)
    rows = []
    for row in map(ScoredRow.with_intervals, scored):
        name, decision = row.observer, row.decision
        rank, *by_target = ranks.get(name, [None])
        if isinstance(decision, EffectDecision) and by_target:
            parts = zip(decision.by_target, by_target, strict=True)
            decision = replace(decision, by_target=tuple(replace(p, rank=r) for p, r in parts))
        rows.append(
            Row(
                observer=name,
                title=card_title(cards[name])
                if name in cards
                else REFERENCE_TITLES.get(name, name),
                reference=name not in cards,
                access=levels.get(name),
                rank=rank,
                prediction=row.prediction,
                decision=decision,
                minus={o.observer: _difference(row, o) for o in scored if o.observer != name},
                warnings=row.warnings,
            )
        )
    # Rounded, so that the last digits of equal losses don't decide their order.
    return sorted(rows, key=lambda row: (float(f"{row.decision.loss:.7g}"), row.observer))


def _difference(row: ScoredRow, other: ScoredRow) -> Difference:
    return Difference(
        loss=paired_interval(row.loss_draws, other.loss_draws),
        prediction=paired_interval(row.prediction_draws, other.prediction_draws),
    )
