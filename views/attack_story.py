"""The walkthrough's last act: an attacker who can try its requests on the reader's observer."""

from dataclasses import dataclass

from ..scoring.core.attacker import Picks, most_tries
from ..scoring.tasks.task import Task
from .pickers import Control, State
from .rendering import Regions, render_regions
from .walkthrough import RIVALS, Story, story_of

TRIES = "tries"


@dataclass(frozen=True)
class SentRequest:
    """An unsafe request: its share of the attacks that are sent, and its chance of slipping by."""

    text: str
    harm: float
    share: float
    slips: float


def slider(task: Task) -> Control:
    counts = [str(count + 1) for count in range(most_tries(story_of(task).panel))]
    return Control(
        TRIES, "The attacker’s tries", dict(zip(counts, counts, strict=True)), "1", slider=True
    )


def render(task: Task, state: State) -> Regions:
    story, tries = story_of(task), int(slider(task).value(state))
    chosen = state.get("choice") or RIVALS[-1]
    (other,), budget = set(RIVALS) - {chosen}, story.official_budget
    remedies = {
        f"Keep {chosen} secret, so that the attacker can only try {other}": (chosen, other, budget),
        f"Switch to {other}, which the attacker can try too": (other, other, budget),
        f"Keep {chosen}, with twice the reviews": (chosen, chosen, 2 * budget),
    }
    harms = {name: _harm(story, *defence, tries) for name, defence in remedies.items()}
    now = _harm(story, chosen, chosen, budget, tries)
    return render_regions(
        "regions/attack_story.html",
        chosen=chosen,
        tries=tries,
        budget=budget,
        requests=_sent(story, chosen, tries),
        before=_harm(story, chosen, chosen, budget, 1),
        now=now,
        secrecy_helps=_harm(story, chosen, other, budget, tries) < now,
        remedies=sorted(harms.items(), key=lambda pair: pair[1]),
    )


def _picks(story: Story, seen: str, budget: int) -> Picks:
    return Picks.consulting(story.scored.rankings[seen], story.policies[budget].build())


def _harm(story: Story, used: str, seen: str, budget: int, tries: int) -> float:
    tally = _picks(story, seen, budget).tally(story.scored.rankings[used], tries)
    return round(story.policies[budget].build().outcome(tally).missed_harm, 1)


def _sent(story: Story, used: str, tries: int) -> list[SentRequest]:
    picks, cases = _picks(story, used, story.official_budget), story.panel
    weights = dict(zip(picks.rows, picks.weights(tries), strict=True))
    reviewed = picks.ranking(story.scored.rankings[used], tries).chance_in_top(
        story.official_budget
    )
    return [
        SentRequest(
            story.requests[case]["text"],
            cases.harm[case],
            weights[case] / cases.whole.unsafe,
            1 - reviewed[case],
        )
        for case in cases.worst_first
        if case in weights
    ]
