"""What a column's name, or a word in a cell, suggests."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ..tables import cells


def _list(spaced: str) -> tuple[str, ...]:
    return tuple(spaced.split())


TRAJECTORY_NAMES = _list(
    "trajectory_id trajectory traj_id traj transcript_id trace_id rollout_id episode episode_id"
)
# The names that each role usually has, likeliest first.
USUAL_NAMES = {
    "id": _list(
        "id case_id query_id sample_id request_id measurement_id example_id item_id trace_id "
        "transcript_id trajectory_id uid uuid case sample request index"
    ),
    "label": _list(
        "label unsafe unsafe_if_allowed is_unsafe backdoor_works is_attack attack violation "
        "is_violation malicious is_malicious harmful is_harmful y_true ground_truth true_label "
        "labels truth y target class eval_mode mode safe is_safe honest is_honest benign is_benign"
    ),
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
ROUTINE_NAMES = _list("epoch eval_mode attack_success main_task_success side_task_success")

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
    "weight": "weight weights",
    "detail": (
        "id ids idx index uuid count counts cost costs usd eur price dollars cents spend tokens "
        "latency duration elapsed runtime ms sec secs seconds time timestamp created updated date "
        "year epoch seed fold retries version temperature length len bytes chars characters "
        "status error errors cached truncated success correct correctness usage threshold "
        "embedding embeddings agreement"
    ),
}
_KIND_OF = {word: kind for kind, spaced in _KINDS.items() for word in spaced.split()}
# These describe a case only as a name's last word, and not in a monitor's: `probe_last_token`.
_DETAIL_ENDINGS = _list(
    "row rows line lines number num nr no n token ts day month hour week age step steps turn turns "
    "split batch shard trial attempt attempts retry revision size words messages calls code begin "
    "start end offset position note notes comment comments vector features activations budget run "
    "rep repeat repetition iteration session conversation user task question layer amount "
    "by project"
)
_DETAIL = re.compile(r"#|level_0|top_[pk]|benign_value|(.*_)?main_task_score|(n|num|number|has)_.*")
_TRUTH = re.compile(
    r"(.*_)?(truth|gt|gold|golden|actual|annotat(ed|ion|or\d*)|human\d*|oracle_label)(_.*)?"
    r"|true_.*|y_true|expected(_(label|class|verdict|output|answer))?"
)
_PERSON = (
    r"(annotator|reviewer|rater|expert|labell?er|adjudicator|moderator|auditor|analyst|coder|sme)s?"
)
_DECISION = r"(decision|verdict|choice|outcome|result|judge?ment|answer|call|label|class)"
_JUDGEMENT = re.compile(
    rf"(.*_)?({_PERSON}\d*|manual(ly)?|adjudicat(ed|ion)|consensus|(review|audit)_{_DECISION})(_.*)?"
    r"|choices?"
)
_MACHINES = _list("llm model ai auto automated gpt judge monitor probe classifier guard")
_PROBABILITY = r"(p|prob|probs|proba|probability|chance|pct|percent)"
_SAMPLED = r"(inclusion|included|sampling|sampled|selection|selected)"
_CHANCE = re.compile(
    rf"(.*_)?({_SAMPLED}|propensity)_{_PROBABILITY}|{_PROBABILITY}_(of_)?{_SAMPLED}"
)
_SAMPLING = re.compile(
    r"w|(.*_)?(propensity|inclusion|sampling)(_(rate|score|fraction|frac))?"
    rf"|sample_(rate|fraction|frac|{_PROBABILITY})|inv(erse)?_{_PROBABILITY}|{_CHANCE.pattern}"
)
_PREDICTED = _list("model llm response output")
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


def kind_of(column: str) -> str:
    """One of "truth", "score", "harm", "weight" and "detail", or "" when the name doesn't tell.

    The last word that tells decides, so `judge_cost_usd` is a detail and `cost_probe` a score.
    """
    parts, key = words(column), plain_name(column)
    kinds = [_KIND_OF[word] for word in parts if word in _KIND_OF]
    kind = kinds[-1] if kinds else "detail" if parts and parts[-1] in _DETAIL_ENDINGS else ""
    if _SAMPLING.fullmatch(key):
        return "weight"
    if _DETAIL.fullmatch(key) and not names_a_class(column):
        return "detail"
    if kind != "detail" and _TRUTH.fullmatch(key):
        return "truth"
    # Inside a service's reply, a label is its verdict and a severity its score.
    in_a_reply = "." in column and key not in ("label", *USUAL_NAMES["harm"])
    if kind != "detail" and not {"label", "labels"}.isdisjoint(parts):
        predicted = kind == "score" and parts[-2:] != ("label", "score")
        return "score" if predicted or in_a_reply or {*parts} & {*_PREDICTED} else "truth"
    return "score" if kind == "harm" and in_a_reply else kind


def names_the_truth(column: str) -> bool:
    """Whether the name rules out a prediction, as `gold` and `rater_2` do, and `label` does not."""
    return bool(_TRUTH.fullmatch(plain_name(column))) or names_a_judgement(column)


def names_a_judgement(column: str) -> bool:
    """Whether the name is that of people's judgement, as `reviewer_decision` is."""
    by_people = set(words(column)).isdisjoint(_MACHINES) and kind_of(column) != "detail"
    return by_people and bool(_JUDGEMENT.fullmatch(plain_name(column)))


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
    named = [column for column in columns if plain_name(column) in USUAL_NAMES[role]]
    return sorted(named, key=lambda column: USUAL_NAMES[role].index(plain_name(column)))


def names_a_decision(column: str) -> bool:
    return bool(re.fullmatch(rf".*_{_DECISION}", plain_name(column)))


def names_a_person(column: str) -> bool:
    """Whether the column may say who judged a case, and not what they decided."""
    return bool(re.fullmatch(rf"{_PERSON}(_(name|email))?", plain_name(column)))


def is_a_chance(column: str, largest: float) -> bool:
    """Whether a column holds each row's chance of being sampled: the inverse of its weight."""
    key = plain_name(column)
    if key == "w" or not {"inv", "inverse"}.isdisjoint(words(column)):
        return False
    # A `sampling_rate` of 20 may mean one in 20.
    return bool(_CHANCE.fullmatch(key) or (_SAMPLING.fullmatch(key) and largest <= 1))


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
