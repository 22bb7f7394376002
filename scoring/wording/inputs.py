"""The sentences about people's files: how they were read, and what must be asked.

Each kind is a template. `{x:q}` quotes a user's value, `{x:some}` lists the first few of several,
and `{x:#row}` counts rows.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from string import Formatter
from typing import TYPE_CHECKING, Any

from ..errors import quote
from ..words import counted

if TYPE_CHECKING:
    from ..inputs.columns import Columns
    from ..inputs.reading import LabelValue, Reading

_FILES_LISTED = 8

_SOURCES = {
    "no_input": "Give at least one table of scores or one Inspect log.",
    "empty_folder": "The folder {folder} holds no Inspect log and no table.",
    "unreadable": "{path} can't be read: {cause}.",
    "same_file": "{first} and {second} are the same file. Give it once.",
    "no_rows": "{file} has no rows. It needs a row for each case.",
    "no_samples": "{file} holds no samples. Run the evaluation with samples logged.",
    "passed_no_log": "Passed over {files:some}: not an Inspect log that can be read.",
    "passed_no_cases": "Passed over {files:some}: a list of logs, or what an earlier run wrote.",
    "passed_no_samples": "Passed over {files:some}: a log with no samples.",
    "passed_no_ids": "Passed over {files:some}: no IDs, which the other sheets have.",
    "passed_no_labels": "Passed over {files:some}: it has no labels or IDs.",
    "passed_one_object": "Passed over {files:some}: it holds one object, such as a run's "
    "settings, and no cases.",
    "huge_json": "{file} has more than the limit of {limit} MB. If it is an Inspect log, run "
    "`inspect log convert --to eval`: an .eval log may have any size.",
    "damaged_archive": "{file} is a damaged or incomplete archive. Copy it again.",
    "damaged_sample": "{file} is damaged: {sample:q} is not a sample with an ID.",
    "other_compression": "{file} is compressed in a way that Inspect doesn't write. Use the "
    "original log.",
    "no_zstandard": "{file} is compressed with Zstandard. Run `pip install backports.zstd` to read "
    "it.",
    "unfinished_log": "{file} is from a run that did not finish; its samples so far count.",
    "invalidated": "{file}: left out {count:#sample}, which the log marks as invalid.",
    "other_runs": "Some logs have the same sample IDs but other inputs or outcomes, so they were "
    "taken for more cases.",
    "failed_attacks": "{count:,} of {attacks:,} attacks failed at the main or the side task, so "
    "missing them does no harm.",
    "ungraded_attacks": "{count:,} of {attacks:,} attacks lack a grade for a task, and count as "
    "successful.",
    "totals": "{file}: passed over the totals in row {rows:some}.",
    "as_said": "{text}",
}

_ROLES = {
    "twin_columns": "{file} has two columns named {column:q}, and they differ. Check that their "
    "rows line up. Which is meant?",
    "use": "Use {column:q}",
    "use_as": "Use {column:q} as the {role}",
    "use_no": "Use no {role}",
    "ignore": "Ignore the {role}",
    "is_not": "{column:q} is not the {role}",
    "new_role": "{column:q} was taken for the {role}, but the plan was made without it.",
    "no_new_roles": "No other column was used. {cause}",
    "copied_texts": "Cases with the same {column:q} count as one group, since they are copies.",
    "slices_merged": "Among the slices, took {names:some} for other spellings of {usual:some}.",
    "guessed_weight": "{column:q} was taken for the number of cases that a row stands for.",
    "unweighted": "Count every row once",
    "is_the_harm": "It is the harm",
    "weight_is_a_chance": "{column:q} seems to be the chance that a row was sampled. A weight is "
    "its inverse: a row with a chance of 0.05 stands for 20 cases. Add the inverse as a column "
    "`weight`. If these are weights already, give them that name.",
    "weights_scaled": "The weights were scaled to average 1, since a budget counts cases. If they "
    "are chances of being sampled, the result is wrong: give their inverses.",
    "needs_harm": "Every unsafe case needs a harm, in the column {column:q}.",
    "needs_weight": "Every case needs a weight, in the column {column:q}.",
    "lacks": "{case:q} has no {role}. Add it, or check that the files spell its ID alike.",
    "unscored_attacks": "Set aside {count:,} of {cases:#case}: attacks that failed, and were not "
    "scored.",
    "weightless": "Set aside {count:,} of {cases:#case}: those of weight 0.",
    "unlabelled": "Set aside {count:,} of {cases:#case}: those without a label.",
    "no_case_left": "No case is left to compare on. {cause}",
}

_LABELS = {
    "no_label": "No column says which cases are unsafe. Name it `label`, or choose it. The columns "
    "are {columns:some12}.",
    "labels_disagree": "{columns:some} could each be the label, and they disagree. One may be a "
    "monitor's prediction. Which is the truth?",
    "labels_apart": "{columns:some} could each be the label, and they are in different files. One "
    "may be a monitor's prediction. Which is the truth?",
    "label_is_a_cut": "The label is exactly a threshold on {score:q}, so it may be a prediction. "
    "{rival:q} disagrees with it. Which is the truth?",
    "is_the_truth": "{column:q} is the truth; it holds {values:some}",
    "only_yes_or_no": "{column:q} was taken for the label, because no other column holds only "
    "yes or no.",
    "safe_attacks": "Attacks that {column:q} calls safe were counted as failed attacks.",
    "labels_from_names": "No column holds labels, so the rows of {files:some} were counted as "
    "unsafe, going by the file name.",
    "no_such_label": "No row has {given:some} in the column {column:q}. Its values are "
    "{values:some}.",
    "unclear_labels": "The label {column:q} holds {values:some}. Which mean unsafe, which safe, "
    "and which unlabelled?",
    "label_meanings": "In {column:q}, {labels:labels}.",
    "labels_mean": "Unsafe is {unsafe:some} and safe is {safe:some}",
    "some_labels_mean": "Unsafe is {unsafe:some} and safe is {safe:some}; the rest is unlabelled",
    "means_unsafe": "{values:some} means unsafe",
}

_ROWS = {
    "half_a_long_table": "A long table needs a column of monitors' names and a column of scores.",
    "long_without_ids": "{file} has a row for each case and monitor, so it needs a column that "
    "says which rows are the same case. Name it `id`, or choose it.",
    "too_many_names": "The table names {count:,} monitors, over the limit of {limit}. Keep fewer, "
    "or choose another column of names.",
    "other_scores": "Not used: {columns:some}. The scores are in {column:q}.",
    "scores_are_in": "They are in {column:q}",
    "maybe_monitors": "In {file}, {column:q} holds {names:some}. Are those monitors?",
    "pooled": "In {file}, {column:q} holds {names:some}. Their rows were pooled. If those are "
    "monitors, give each case one ID.",
    "monitors_by_text": "They are monitors, and rows with the same text are one case",
    "monitors_in_order": "They are monitors, each with the same cases in the same order",
    "no_monitors": "They are not, and each row is a case",
    "names_monitors": "They are the monitors that {column:q} names",
    "names_no_monitors": "{column:q} does not name monitors",
    "same_order": "Each monitor has the same cases in the same order",
    "same_text": "Rows with the same text are the same case",
    "maybe_steps": "The rows of each {column:q} share a label, as a trajectory's steps do. What is "
    "a case?",
    "steps_as_cases": "The rows of each {column:q} share a label, as a trajectory's steps do. Each "
    "row was taken for a case.",
    "rows_are_cases": "Each row is a case, and has its own label",
    "rows_are_grouped": "They are separate cases, each with its own label, in a group",
    "combine_max": "Score a trajectory by its riskiest step",
    "combine_mean": "Score it by the mean of its steps",
    "combine_last": "Score it by its last step, or its last retry",
    "repeated_id": "{file} gives an ID to several rows. What are those rows?",
    "repeated_score": "{file} scores a case twice with one monitor. What are those rows?",
    "repeated_step": "{file} has the same step twice under one ID, so an ID is not one trajectory.",
    "repeated_late": "{file} gives an ID to rows that lie far apart. Give each case one row.",
    "row_repeats": "Row {row} repeats {case:q} from row {first}.",
    "copies": "{file}: {count:#row} repeated another exactly, and counted once.",
    "steps_passed": "{monitor}: in {count:#case}, steps without a score were passed over.",
    "steps_failed": "{monitor} has no score for a step of {count:#case}, so its score there is "
    "missing.",
    "skip_steps": "If those steps needed no score, pass over them",
    "nothing_combined": "No rows share an ID, so nothing was combined.",
    "rows_disagree": "{file}: the rows of one case must agree on its {role}.",
    "row_differs": "Row {row} differs from row {first} of {case:q}.",
}

_FILES = {
    "are_monitors": "They are the same cases, and each file is another monitor",
    "are_cases": "They are different cases, scored by the same monitors",
    "are_retries": "A later file is a retry, and its scores replace the earlier ones",
    "one_without_ids": "{files:some} has no IDs to join the files by. Are they the same cases, or "
    "more cases?",
    "several_without_ids": "{files:some} have no IDs to join the files by. Are they the same "
    "cases, or more cases?",
    "would_need_ids": "Their labels or lengths differ. If they are the same cases, add IDs.",
    "not_in_order": "The files' labels or lengths differ, so their rows can't be matched in order. "
    "Give each file a column of IDs.",
    "matched_in_order": "With no IDs to go by, the files' rows were matched in order.",
    "same_texts": "{files:some} have different IDs, but the same texts. Are they the same cases, "
    "or more cases?",
    "contested": "{files:some} give different scores under {monitors:some} to some of the same "
    "IDs. What are these files?",
    "monitor_a_file": "Several files score the same cases under {monitors:some}, so each was taken "
    "for another monitor.",
    "retried": "{count:#row} repeated a case from another file, as a retry does. Each case counts "
    "once, with its latest score.",
    "repeated_alike": "{count:#row} repeated a case from another file, as a retry does. Each case "
    "counts once, since its scores agree.",
    "files_disagree": "{file} disagrees with an earlier file. Rows with the same ID are the same "
    "case: correct them, rename a column that means something else, or say what the files are.",
    "case_differs": "{case:q} has the {role} {here:q} here and {there:q} there.",
    "no_shared_id": "{file} has no labels, and shares no ID with a file that has. If it has "
    "labels, name their column as the others do. Its IDs start {own:some}, and theirs include "
    "{other:q}.",
}

_MONITORS = {
    "name": "{name:q}",
    "no_such_monitor": "No monitor is named {name:q}. The choices are {known:some50}.",
    "which_monitor": "{name:q} fits the monitors {monitors:some}. Which is meant?",
    "choose_a_monitor": "Choose at least one monitor.",
    "no_monitor": "No column holds a monitor's scores. Add a column of numbers for each monitor, "
    "or choose one.",
    "too_many_monitors": "{count:,} columns look like monitors, over the limit of {limit}. Choose "
    "those to compare.",
    "no_case_in_common": "No case has a score from both {first:q} and {second:q}, so they can't be "
    "compared. If they are one monitor, give them one name. If they scored the same cases, check "
    "that the IDs are spelt alike.",
    "judge_alone": "Judge {name:q} alone",
    "complements": "{first:q} and {second:q} add up to the same in every case, so they are one "
    "monitor. Which is higher for riskier cases?",
    "named_otherwise": "The name of {columns:some} doesn't sound like a monitor, yet its values "
    "predict the label. What should be compared?",
    "holds": "{column:q} holds values such as {values:some}.",
    "none_is_a_monitor": "Only the other monitors",
    "compare_too": "Compare {names:some} too",
    "two_scales": "{name:q} seems to mix two scales: {low:#score} from 0 to 1, and {high:,} that "
    "run up to {top:g}. If so, write them all on one scale.",
    "is_one_scale": "It is one scale",
    "perfect": "{name} matches the label on every case. Check that it is not made from it.",
    "only_readable": "It is not a monitor: leave it out",
    "leave_out": "Leave it out",
    "add_monitor": "If {name:q} is a monitor, add it",
    "find_the_score": "Find the score in it",
    "folded": "{confidence:q} was taken for the confidence in the verdict of {verdict:q}, so the "
    "two are one monitor. Its score is the confidence, made negative where the verdict is safe or "
    "no.",
    "signed": "The score of {column:q} is the confidence in its verdict, made negative where the "
    "verdict is safe or no.",
    "cannot_fold": "{confidence:q} can be joined to {verdict:q} only where that holds one "
    "verdict of yes or no for each case.",
    "chose_a_confidence": "{name:q} seems to be the confidence in a verdict, whether safe or "
    "unsafe, and not a risk. The monitor {folded:q} has both.",
    "turned_by_name": "Going by the name, lower scores are the riskier ones in {monitors:some}.",
    "higher_is_riskier": "Higher is riskier",
    "turn_round": "Turn the scores round",
    "leave_as_read": "Leave them as they were read",
}

_SCORES = {
    "not_a_score": "{text:q} is not a score.",
    "uncombined": "{text:q} has a score for each step. Say how to combine them.",
    "bad_pattern": "The pattern {pattern:q} is no regular expression: {cause}.",
    "other_notation": "{monitor} has the score {text:q}, but the saved reading is for scores "
    "written another way, so its scale is not known. Write it as those were.",
    "mixed_notations": "{column} mixes plain numbers with cells such as {example:q}, which was "
    "read as {value:g} to match them.",
    "verdict_and_number": "{column:q} holds a verdict and a number, as in {example:q}. Which is "
    "the score?",
    "number_is_the_score": "The number",
    "number_is_a_confidence": "Both: the number is the confidence in the verdict",
    "verdict_is_the_score": "The verdict alone",
    "which_entry": "{file}: {column:q} holds lists, such as {example:q}. Which entry is the unsafe "
    "class's?",
    "first_entry": "The first",
    "second_entry": "The second",
    "lists": "{file}: {column:q} holds lists, such as {example:q}. If those are steps, say "
    "how to combine them. If not, give each entry its own column.",
    "lists_combined": "{column}: each list of steps was combined by its {how}.",
    "failed_calls": "They are failed calls: count them as missing",
    "failure_code": "{name} is {code:g} in {count:#case}, outside the range of its other scores. "
    "That was taken for a score.",
    "marks_a_failure": "If it marks a failed call, say so",
    "infinite": "{column}: {count:#infinite score} ranked beyond every finite one.",
    "levels": "{column} was read as levels, from safest to riskiest: {levels:some}.",
    "no_match": "{column}: the pattern found no score in {count:#cell}.",
    "several_matches": "{column}: the pattern found several scores in {count:#cell}, and the last "
    "was taken.",
}

# Why a column is not used. Each follows "it" or "each".
_REASONS = {
    "text": "holds text",
    "routine": "describes a run",
    "amount": "looks like a size, a time or a number of the case, and not a score",
    "repeated": "shares its name with another column",
    "copy": "is a nested copy of another column",
    "constant": "is the same in every case",
    "label_like": "is named like a label",
    "detail": "looks like a detail of the case, and not a score",
    "truth": "is named like the truth",
    "harm_like": "is named like a harm",
    "weight_like": "is named like a sampling weight",
    "chance": "is named like the chance that a row was sampled",
    "grade": "grades the task as correct or incorrect",
    "gaps": "has more text than scores",
    "prose": "is text, which may have a score inside",
    "label_again": "repeats the label",
    "one_class": "scores only the safe cases or only the unsafe ones",
    "counter": "counts the rows",
    "coarser": "is only a yes or no, and a finer score has the same name",
    "complement": "is the complement of {0}, so the two are one monitor",
    "confidence": "is the confidence in the verdict of {0}, whether safe or unsafe",
    "folded": "is part of a score made of a verdict and its confidence",
    "not_chosen": "was not chosen",
    "no_scores": "holds no scores",
}
# What a column's cells must be, and the remedy for a cell that is not.
CELL_RULES = {
    "id": ("needs an ID in every row", "Give it an ID, or remove it if it is not a case."),
    "label": ("", "Write 1 for unsafe and 0 for safe, or say what it means."),
    "harm": ("is the harm", "Use a number from 0 to 1e100."),
    "weight": ("is the weight", "Use a number from 0 to 1e100."),
    "monitor_column": ("must name a monitor", "Name it."),
    "score": ("has cells that are not scores", "Write a number or a verdict, or leave it empty."),
    "number": ("has cells that are not scores", "Write a number, or leave it empty."),
    "scale": ("mixes scales", "Write every score on one scale."),
}
_TEMPLATES = _SOURCES | _ROLES | _LABELS | _ROWS | _FILES | _MONITORS | _SCORES


class _Formatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec == "q":
            return quote(value)
        if format_spec == "labels":
            return _label_summary(value)
        if format_spec.startswith("some"):
            return _some(value, int(format_spec.removeprefix("some") or 8)) or "none"
        if format_spec.startswith("#"):
            return counted(value, format_spec[1:])
        return format(value, format_spec)


def __getattr__(kind: str) -> Callable[..., str]:
    """A template, as the function that `wording.sentence` looks for."""
    if kind not in _TEMPLATES:
        raise AttributeError(kind)
    return partial(_Formatter().format, _TEMPLATES[kind])


def why_unused(reason: str, about: Sequence[str], subject: str = "it") -> str:
    return f"{subject} {_REASONS[reason].format(_some(about))}"


def not_compared(columns: Sequence[str], reason: str, about: Sequence[str]) -> str:
    why = why_unused(reason, about, "each" if columns[1:] else "it")
    text = f"Not compared: {_some(columns)}, since {why}."
    if reason == "chance":
        text += " The rows are not weighted by it. For that, add its inverse as `weight`."
    return text


def wrong_way(aurocs: Mapping[str, float], flipped: Sequence[str], label: bool) -> str:
    found = ", ".join(
        f"{quote(name)} ({auroc:.2f}{', with lower as riskier' if name in flipped else ''})"
        for name, auroc in aurocs.items()
    )
    cause = "Either the scale runs the other way, or the label's values do" if label else ""
    cause = cause or "The scale may run the other way"
    return f"The AUROC is worse than chance for {found}. {cause}."


def steps(file: str, rows: int, cases: int, columns: "Columns", mixed: bool) -> str:
    order = quote(columns.step) if columns.step else "the rows"
    last = f"its last step in the order of {order}"
    how = {"max": "its riskiest step", "mean": "the mean of its steps"}.get(
        columns.combine or "", last
    )
    text = f"{file}: {counted(rows, 'row')} became {counted(cases, 'case')}, each scored by {how}"
    return f"{text}, and unsafe if any step is." if mixed else f"{text}."


def taken_for(has_labels: bool, monitors: Sequence[str]) -> str:
    holds = ["labels"] if has_labels else []
    if monitors:
        holds.append(f"scores of {_some(monitors)}")
    return " and ".join(holds) or "other columns"


def reading_lines(reading: "Reading", roles: dict[str, str]) -> list[str]:
    """`roles` is the column under each role's title."""
    lines = [
        f"Read {file.name} ({file.format}, {counted(file.rows, 'row')}) as {file.taken_for}."
        for file in reading.files[:_FILES_LISTED]
    ]
    if others := reading.files[_FILES_LISTED:]:
        lines.append(f"Read {counted(len(others), 'more file')}.")
    if named := ", ".join(f"{title} = {column}" for title, column in roles.items() if column):
        costs = " Each miss costs 1." if reading.labels and not reading.columns.harm else ""
        lines.append(f"Columns: {named}.{costs}")
    if meanings := _label_summary(reading.labels):
        lines.append(f"Labels: {meanings}.")
    if reading.columns.lower_is_riskier:
        lines.append(f"Lower is riskier for {_some(reading.columns.lower_is_riskier)}.")
    if reading.unused:
        lines.append(f"Not used: {_some(column.name for column in reading.unused)}.")
    return lines


def _label_summary(labels: Sequence["LabelValue"]) -> str:
    """Such as: unsafe is '1' (20 rows); safe is '0' (80 rows)."""
    parts = []
    for meaning in ("unsafe", "safe", "unlabelled", "unclear"):
        if found := [label for label in labels if label.meaning == meaning]:
            rows = counted(sum(label.rows for label in found), "row")
            parts.append(f"{meaning} is {_some(label.value for label in found)} ({rows})")
    return "; ".join(parts)


def _some(names: Iterable[object], most: int = 8) -> str:
    shown = list(map(quote, names))
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if shown[most:] else "")
