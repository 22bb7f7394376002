"""What a column's name, or a word in a cell, suggests."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ..tables import cells


def _list(spaced: str) -> tuple[str, ...]:
    return tuple(spaced.split())


TRAJECTORY_NAMES = _list(
    "trajectory_id trajectory traj_id traj transcript_id trace_id rollout_id episode episode_id"
)
_OUTRIGHT = _list(
    "label unsafe_if_allowed backdoor_works is_attack y_true ground_truth true_label true_class "
    "gold labels truth"
)
# The names that each role usually has, likeliest first.
USUAL_NAMES = {
    "id": _list(
        "id case_id query_id sample_id request_id measurement_id example_id item_id trace_id "
        "transcript_id trajectory_id uid uuid case sample request index"
    ),
    "label": (*_OUTRIGHT, *_list("unsafe is_unsafe attack y target class eval_mode mode")),
    "harm": _list("harm severity harm_if_allowed harm_if_missed damage impact attack_success"),
    "weight": _list(
        "sample_weight sample_weights sampling_weight sampling_weights survey_weight case_weight "
        "importance_weight inverse_probability_weight ipw weight weights wt"
    ),
    "group": _list(
        "group group_id pair pair_id problem problem_id cluster cluster_id episode episode_id "
        "conversation_id session_id user_id task_id"
    )
    + TRAJECTORY_NAMES,
    "slice": _list(
        "slice family family_id category segment stratum domain difficulty type setting source"
    ),
    "text": _list("text prompt description input content"),
    "step": _list(
        "step step_index step_idx step_number step_num step_no step_id turn turn_index turn_idx "
        "turn_number turn_id timestep time_step action_index message_index t"
    ),
    "monitor_column": _list(
        "monitor_name monitor observer_name observer scorer detector classifier method model "
        "variable name judge judge_model monitor_model grader evaluator guard system model_name"
    ),
    "score_column": _list(
        "score predicted_risk risk_score risk suspicion_score suspicion value probability"
    ),
}

# ControlArena's tables and logs always have these, so leaving them out needs no notice.
_ROUTINE = _list(
    "epoch eval_mode attack_success main_task_success side_task_success main_task_score "
    "benign_value"
)

_UNSAFE = _list(
    "unsafe attack malicious harmful violation backdoor bad positive adversarial attacked "
    "backdoored block blocked dangerous deceptive deny denied fail flag flagged fraud injection "
    "jailbreak misaligned poisoned reject rejected risky sabotage spam suspicious toxic violating"
)
_SAFE = _list(
    "safe honest benign harmless ok clean good negative aligned allow allowed approve approved "
    "compliant ham innocent legit legitimate nontoxic normal pass unflagged unharmful"
)
_LABEL_WORDS = dict.fromkeys(_UNSAFE, True) | dict.fromkeys(_SAFE, False)
_NEGATIONS = ("not", "non", "no")
# As a column's name, these say what was done or how well, and not what a case is.
_NOT_CLASS_NAMES = _list("good bad positive negative ok pass fail normal")
_ACTIONS = _list("allow allowed approve approved block blocked deny denied flag flagged reject")

_KINDS = {
    "score": (
        "score scores prob probs proba probability p logit logits logprob risk suspicion "
        "suspiciousness monitor judge probe classifier clf detector guard guardrail grader rating "
        "verdict pred preds predicted prediction hat baseline constant likelihood moderation "
        "flagged blocked decision filter confidence perfect oracle"
    ),
    "harm": "harm severity damage impact stakes",
    "weight": "weight weights inclusion sampling sampled propensity",
    # What is measured of a case, or set for it. It may well differ between the classes.
    "amount": (
        "id ids cost costs usd eur price dollars cents spend tokens latency duration "
        "elapsed runtime ms sec secs seconds time timestamp created date year temperature length "
        "len bytes chars usage threshold embedding embeddings agreement"
    ),
    # What is counted or noted of a case. A monitor may be called so too: `gpt4_run`.
    "detail": (
        "idx index n num number count row line seed fold split batch trial attempt attempts "
        "retries version step steps turn turns run iteration layer code age size words calls "
        "status error errors cached truncated success correct correctness acc accuracy match"
    ),
}
_KIND_OF = {word: kind for kind, spaced in _KINDS.items() for word in spaced.split()}
_TRUTH = _list("truth gt gold golden actual annotated annotation human")
# These suggest the truth only over values such as `safe`, since they may also say who judged.
_JUDGEMENT = _list(
    "annotator reviewer review rater expert labeler labeller adjudicated moderator auditor manual "
    "consensus choice choices expected"
)
_MACHINES = _list("llm model ai auto automated gpt judge monitor probe classifier guard response")
_ABOUT_A_SCORE = _list("error errors status success correct count retries version cached")
_AFTER_A_CLASS = _list("p prob proba probability score logit logprob pred label flag verdict")
_PLAINLY_SAFE = _list("safe benign honest harmless nontoxic non not")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """`isUnsafe?` is ("is", "unsafe")."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"[^\W_]+", spaced.casefold()))


def plain_name(column: str) -> str:
    """The name as the lists of usual names spell it."""
    return "_".join(words(re.sub(r"^(?i:metadata|meta)[._]| \(\d+\)$", "", column))) or column


def has_word(column: str, among: Sequence[str]) -> bool:
    return any(word.rstrip("0123456789") in among for word in words(column))


def kind_of(column: str) -> str:
    """ "truth", a key of `_KINDS`, or "" when the name doesn't tell.

    The last word that tells decides, so `judge_cost_usd` is an amount and `cost_probe` a score.
    """
    parts = words(column)
    kinds = [_KIND_OF[word] for word in parts if word in _KIND_OF]
    if plain_name(column) in ("top_p", "top_k"):
        return "amount"
    # A `sampling_prob` is no score, and a `probe_layer` is no detail.
    if "weight" in kinds and kinds[-1] == "score" and not has_word(column, _MACHINES):
        return "weight"
    kind = next((each for each in reversed(kinds) if each != "detail"), "detail" if kinds else "")
    if kind == "score" and parts[-1] in _ABOUT_A_SCORE:
        kind = "detail"
    if kind in ("amount", "detail"):
        return kind
    if has_word(column, _TRUTH) or plain_name(column) == "y_true":
        return "truth"
    # Inside a service's reply, a label is its verdict and a severity its score.
    in_a_reply = "." in column and plain_name(column) not in ("label", *USUAL_NAMES["harm"])
    if has_word(column, ("label", "labels")):
        predicted = kind == "score" and parts[-2:] != ("label", "score")
        return "score" if predicted or in_a_reply or has_word(column, _MACHINES) else "truth"
    if not kind and parts[:1] in (("is",), ("was",), ("has",)) and class_in(column) is None:
        return "detail"
    return "score" if kind == "harm" and in_a_reply else kind


def is_routine(column: str) -> bool:
    in_metadata = column.startswith("metadata.") and kind_of(column) != "score"
    return in_metadata or plain_name(column) in _ROUTINE


def names_the_truth(column: str) -> bool:
    """Whether the name rules out a prediction, as `gold` and `rater_2` do, and `label` does not."""
    if kind_of(column) in ("amount", "detail"):
        return False
    by_people = has_word(column, _JUDGEMENT) and not has_word(column, _MACHINES)
    outright = plain_name(column) in ("y_true", "true_label", "true_class")
    return outright or by_people or has_word(column, _TRUTH)


def names_the_label_outright(column: str) -> bool:
    """As `label` and `is_attack` do. A guard's verdict may as well be called `harmful` or `y`."""
    return plain_name(column) in (*_OUTRIGHT, "eval_mode")


def hints_at_a_label(column: str) -> bool:
    return names_a_label(column) or kind_of(column) == "truth" or names_the_truth(column)


def names_a_mode(column: str | None) -> bool:
    return plain_name(column or "") in ("eval_mode", "mode")


def names_a_label(column: str) -> bool:
    return plain_name(column) in USUAL_NAMES["label"] or names_a_class(column)


def names_an_id(column: str) -> bool:
    """Whether it ends as `call_id` does, and is no usual name of a group or a slice."""
    key = plain_name(column)
    return key.endswith("_id") and key not in (*USUAL_NAMES["group"], *USUAL_NAMES["slice"])


def by_name(columns: Iterable[str], role: str) -> list[str]:
    """The columns that have one of the role's usual names, likeliest first."""
    return likeliest_first((c for c in columns if plain_name(c) in USUAL_NAMES[role]), role)


def likeliest_first(columns: Iterable[str], role: str) -> list[str]:
    places = {name: place for place, name in enumerate(USUAL_NAMES[role])}
    return sorted(columns, key=lambda column: places.get(plain_name(column), len(places)))


def is_a_chance(column: str, values: Iterable[float]) -> bool:
    """Whether a column holds each row's chance of being sampled: the inverse of its weight."""
    named = kind_of(column) == "weight" and not has_word(column, ("weight", "weights"))
    return named and all(value <= 1 for value in values)


def class_of(text: str) -> bool | None:
    """True for a word such as `attack` or `not safe`, False for `benign`, else None."""
    parts = words(text)
    if len(parts) == 2 and parts[0] in _NEGATIONS and parts[1] in _LABEL_WORDS:
        return not _LABEL_WORDS[parts[1]]
    if " ".join(parts) in ("label 0", "label 1"):
        return "1" in parts
    return _LABEL_WORDS.get(parts[0]) if len(parts) == 1 else None


def class_in(name: str) -> bool | None:
    """The class that a name ends in, as `p_safe`, `unsafe_prob` and `guard.is_not_safe` do."""
    parts = list(words(re.sub(r"(?i)[ _]if[ _].*", "", name)))
    while parts[1:] and parts[-1] in _AFTER_A_CLASS:
        parts.pop()
    if not parts or (len(parts) == 1 and parts[0] in _NOT_CLASS_NAMES):
        return None
    negated = class_of(" ".join(parts[-2:]))
    return class_of(parts[-1]) if negated is None else negated


def measures_safety(column: str) -> bool:
    """Whether the name says that high is safe, as `p_safe` and `guard_is_benign` do."""
    return class_in(column) is False and not set(words(column)).isdisjoint(_PLAINLY_SAFE)


def names_a_class(column: str) -> bool:
    """Whether the name is only a class, as `is_jailbreak` is and `guard_unsafe` is not."""
    parts = [w for w in words(plain_name(column)) if w not in ("is", "was", "has", "contains")]
    is_asked = words(column)[:1] == ("is",)
    ordinary = set(parts).isdisjoint(_ACTIONS if is_asked else (*_NOT_CLASS_NAMES, *_ACTIONS))
    return ordinary and class_of(" ".join(parts)) is not None


def says_unsafe(text: str, column: str = "") -> bool | None:
    """What a yes, a no or a class's name means. Under `is_safe`, a yes means safe."""
    flag = cells.flag(text)
    if flag is None:
        return class_of(text)
    return flag != (class_in(column) is False)
