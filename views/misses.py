"""The cases behind a count of missed cases, in whatever setting the sliders give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..scoring.core.attacker import Picks
from ..scoring.core.oracle import unsafe_counts
from ..scoring.core.ranking import Ranking
from ..scoring.core.traffic import AS_SAMPLED
from ..scoring.tasks.kinds import NO_ACTION, ORACLE
from ..scoring.tasks.safety.data import query_rows
from ..scoring.tasks.safety.results import safety_board
from ..scoring.tasks.task import Task, once_per_task
from .pickers import State
from .rendering import Regions, render_regions
from .safety import outcomes_of, setting_of
from .standings import YOURS

# A query with no text is described by its other columns, if it has this few.
COLUMNS_SHOWN = 4
# A case that adds less than this to the count is not worth a row.
NEGLIGIBLE = 1e-6

# The text and small print of queries whose task holds only their IDs.
Requests = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class MissedCase:
    """`count` is what it adds to the number missed: how often it comes up, times `passes`."""

    text: str
    detail: str
    harm: float
    passes: float
    count: float
    part: str | None

    @property
    def missed_harm(self) -> float:
        return self.harm * self.count


_queries = once_per_task(query_rows)


def slice_title(name: str) -> str:
    """`heldout_operation__seen_template` as "Held-out operation, seen template"."""
    title = name.replace("__", ", ").replace("_", " ").replace("heldout", "held-out")
    return title[:1].upper() + title[1:]


def described(task: Task, case: int, requests: Requests) -> tuple[str, str]:
    """A case's text, and its small print."""
    query = _queries(task)[case]
    others = [f"{key} {value}" for key, value in query.items() if not key.endswith("_id")]
    text = query.get("text") or (", ".join(others) if len(others) <= COLUMNS_SHOWN else "")
    text, detail = requests.get(query["query_id"], (text, query["query_id"]))
    return text, detail


def missed_cases(
    task: Task, state: State, observer: str, risks: Sequence[float] | None, requests: Requests
) -> list[MissedCase]:
    """The most harm first. `risks` are the visitor's, for the observer `YOURS`."""
    (settings, tries), scored = setting_of(task, state), outcomes_of(task)
    if observer == NO_ACTION:
        settings = replace(settings, block_share=0, review_share=0)
    policy, cases = settings.build(), scored.panel
    if observer == ORACLE:
        ranking = scored.oracle.ranking_for(policy)
    elif observer in scored.rankings:
        ranking = scored.rankings[observer]
    else:
        ranking = Ranking(cases, risks if observer == YOURS else None)
    picks = Picks.consulting(ranking, policy)
    ranking = picks.ranking(ranking, tries)
    acted_on = sum(settings.counts(len(cases)))
    if observer == ORACLE and policy.may_block and policy.traffic == AS_SAMPLED:
        acted_on = unsafe_counts(ranking.tally, policy)[1]
    stopped = policy.traffic.chances_in_top(ranking, acted_on)
    each = policy.traffic.totals(cases.whole).unsafe / (cases.whole.unsafe or 1)
    parts = cases.slices or [None] * len(cases)
    found = [
        MissedCase(*described(task, case, requests), cases.harm[case], passes, count, parts[case])
        for case, weight in zip(picks.rows, picks.weights(tries), strict=True)
        if (count := each * weight * (passes := 1 - stopped[case])) > NEGLIGIBLE
    ]
    return sorted(found, key=lambda one: (-one.missed_harm, one.text, one.detail))


def render(
    task: Task,
    state: State,
    observer: str,
    risks: Sequence[float] | None = None,
    requests: Requests | None = None,
    part: str | None = None,
) -> Regions:
    """With `part`, only the cases of that slice."""
    cases = missed_cases(task, state, observer, risks, requests or {})
    settings, tries = setting_of(task, state)
    return render_regions(
        "regions/misses.html",
        name="Your observer" if observer == YOURS else safety_board(task)[observer].title,
        cases=[case for case in cases if part in (None, case.part)],
        part=part and slice_title(part),
        policy=settings,
        tries=tries,
    )
