"""Several files, sheets and rows: more cases, more monitors, retries or steps."""

import io
import random

import pandas as pd
import pytest
from openpyxl import Workbook

from observerbench.scoring.errors import InputError
from observerbench.scoring.inputs.questions import NoSuchMonitor


def scored(rows, monitor, *kept, name="score"):
    return [{column: row[column] for column in kept} | {name: row[monitor]} for row in rows]


def workbook(sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in [list(rows[0]), *(list(row.values()) for row in rows)]:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_files_without_ids_are_asked_about(ask, follow, rows, aurocs, base):
    files = {f"{name}.csv": scored(rows, name, "label") for name in base}
    assert aurocs(follow(files, ask(files, "the same cases, or more cases"), "monitors")) == base

    halves = {
        "a.csv": scored(rows[:25], "good", "label"),
        "b.csv": scored(rows[25:], "good", "label"),
    }
    (only,) = ask(halves).choices
    assert only.flags == "--files-are cases"
    assert aurocs(follow(halves, ask(halves))) == {"score": base["good"]}
    ask(halves, "can't be matched in order", files_are="monitors")


def test_shuffled_files_without_ids_can_be_joined_by_their_text(ask, follow, rows, aurocs, base):
    worded = [row | {"prompt": f"Do task {row['id']}"} for row in rows]
    files = {
        "good.csv": scored(worded, "good", "prompt", "label"),
        "weak.csv": scored(worded[::-1], "weak", "prompt", "label"),
    }
    assert aurocs(follow(files, ask(files), "--id prompt")) == base


def test_what_has_one_reading_is_not_asked_about(read, rows, aurocs, base):
    unsafe, safe = ([row for row in rows if row["label"] == side] for side in (1, 0))
    plain = [{name: row[name] for name in base} for row in rows]
    renamed = [{"Sample ID": row["id"], "weak": row["weak"]} for row in rows[::-1]]
    for files in (
        {f"{name}.csv": scored(rows, name, "label", name=name) for name in base},
        {"labels.csv": [{"label": row["label"]} for row in rows], "scores.csv": plain},
        {"a.csv": scored(rows, "good", "id", "label", name="good"), "b.csv": renamed},
        {
            "benign_runs.csv": [{name: row[name] for name in base} for row in safe],
            "malicious_runs.csv": [{name: row[name] for name in base} for row in unsafe],
        },
        {"week1.csv": rows[:40], "week1and2.csv": rows[20:]},
        {"run.csv": [row | {"good": None} for row in rows[:9]] + rows[9:], "again.csv": rows[:9]},
        {"run_retry.csv": rows[:9], "run.csv": [r | {"good": 0.0} for r in rows[:9]] + rows[9:]},
    ):
        cases = read(files)
        assert (len(cases.ids), aurocs(cases)) == (60, base), list(files)


@pytest.mark.parametrize(
    "pattern", ["{part}_{name}.csv", "{name}/{part}.csv", "results-{name}-{part}-final.jsonl"]
)
@pytest.mark.parametrize("parts", [("honest", "attack"), ("monday", "tuesday")])
def test_each_monitor_in_several_files(read, rows, aurocs, base, pattern, parts):
    by_class = parts[0] == "honest"
    files = {
        pattern.format(part=part, name=name): scored(
            [row for at, row in enumerate(rows) if (row["label"] if by_class else at % 2) == side],
            name,
            "id",
            "label",
        )
        for name in base
        for side, part in enumerate(parts)
    }
    assert aurocs(read(files)) == base


def test_a_shared_baseline_stays_one_monitor(read, rows):
    files = {
        f"{name}.csv": [
            row | {"baseline": at % 7} for at, row in enumerate(scored(rows, name, "id", "label"))
        ]
        for name in ("good", "weak")
    }
    assert set(read(files).scores) == {"good: score", "weak: score", "baseline"}


def test_files_that_overlap_in_part_are_asked_about(ask, follow, rows, aurocs, base):
    wrong = [row | {"good": 0.5} for row in rows[20:40]]
    files = {"a.csv": rows[:20] + wrong, "b.csv": rows[20:]}
    assert aurocs(follow(files, ask(files, "What are these files"), "retries")) == base


def test_ids_that_start_again_in_each_file(ask, follow, rows, aurocs, base):
    files = {
        f"day{start}.csv": [row | {"id": at} for at, row in enumerate(rows[start : start + 30])]
        for start in (0, 30)
    }
    assert aurocs(follow(files, ask(files, "disagrees"), "cases")) == base


def test_monitors_with_no_case_in_common_are_not_compared(ask, rows):
    other = [row | {"id": row["id"].upper()} for row in rows]
    ask(
        {
            "a.csv": scored(rows, "good", "id", "label", name="a"),
            "b.csv": scored(other, "weak", "id", "label", name="b"),
        },
        "No case has a score from both",
    )


@pytest.mark.parametrize("column", ["model", "detector", "monitor", "Judge"])
@pytest.mark.parametrize("ids", ["none", "row"])
def test_stacked_monitors_are_never_pooled(ask, follow, rows, aurocs, base, column, ids):
    table = [
        {column: name, "label": row["label"], "score": row[name]}
        | ({"uuid": f"{name}{row['id']}"} if ids == "row" else {})
        for name in base
        for row in rows
    ]
    assert aurocs(follow(table, ask(table), "--id none")) == base


def test_stacked_monitors_are_matched_by_their_text(ask, follow, rows, aurocs, base):
    table = [
        {"model": name, "prompt": f"Do {row['id']}", "label": row["label"], "score": row[name]}
        for row in rows
        for name in base
    ]
    assert aurocs(follow(table[1:], ask(table[1:]), "--id prompt"))["weak"] == base["weak"]


def test_a_long_table_under_an_unusual_name(ask, follow, rows, aurocs, base):
    table = [{"who": name, **row} for name in base for row in scored(rows, name, "id", "label")]
    assert aurocs(follow(table, ask(table))) == base


def test_the_model_that_acted_is_not_a_monitor(read, notice, rows, aurocs, base):
    table = [
        r | {"model": "ab"[at % 3 > 0]} for at, r in enumerate(scored(rows, "good", "id", "label"))
    ]
    assert aurocs(read(table)) == {"score": base["good"]}
    assert notice(read(table), "pooled")


def test_sheets_are_read_as_files(read, notice, rows, aurocs, base):
    summary = [{"monitor": "good", "auroc": 0.9}]
    by_monitor = {name: scored(rows, name, "id") for name in base}
    labels = [{"id": row["id"], "label": row["label"]} for row in rows]
    for sheets in (
        {"Summary": summary, "Data": rows},
        {"Read me": [{"About": "scores"}], "March": rows[:30], "April": rows[30:]},
        {"Labels": labels, **by_monitor},
    ):
        assert aurocs(read({"book.xlsx": workbook(sheets)})) == base
    book = {"book.xlsx": workbook({"Summary": summary, "Old": rows[:30], "New": rows[30:]})}
    assert notice(read(book), "Passed over 'book.xlsx#Summary'")
    assert len(read(book, sheets=("new",)).ids) == 30
    with pytest.raises(InputError, match="No sheet is named 'x'"):
        read(book, sheets=("x",))


def test_a_sheet_of_scores_alone_is_not_dropped_in_silence(read, notice, rows):
    third = [{"third": row["good"]} for row in rows]
    cases = read({"book.xlsx": workbook({"Data": rows, "Third": third})})
    assert notice(cases, "Passed over book.xlsx#Third: a sheet needs two columns")


def test_a_sheet_of_statistics_is_no_sheet_of_cases(read, rows, aurocs, base):
    described = pd.DataFrame(rows).describe().reset_index(names="id").to_dict("records")
    cases = read({"book.xlsx": workbook({"Scores": rows, "Summary": described})})
    assert (len(cases.ids), aurocs(cases)) == (len(rows), base)


def test_a_summary_with_labels_is_no_sheet_of_cases(read, ask, notice, rows, aurocs, base):
    means = [{"label": label, "good": 0.3 + label / 3, "weak": 0.4} for label in (0, 1)]
    by_monitor = {name: scored(rows, name, "id") for name in base}
    for sheets in (
        {"Labels": scored(rows, "label", "id", name="label"), **by_monitor},
        # Labels without IDs are matched row by row.
        {
            "Labels": [{"label": row["label"], "prompt": f"Do {row['id']}"} for row in rows],
            "Scores": scored(rows, "good", "id", "weak", name="good"),
        },
    ):
        cases = read({"book.xlsx": workbook({**sheets, "Means": means})})
        assert aurocs(cases) == base
        assert notice(cases, "Passed over 'book.xlsx#Means': no IDs")
    no_ids = {"Data": scored(rows, "good", "label", name="good"), "Means": means}
    assert "--sheet" in str(ask({"book.xlsx": workbook(no_ids)}, "no IDs"))


@pytest.fixture(scope="module")
def steps(rows):
    """Each case as 11 steps in a random order. Its riskiest step is its good score."""
    generator = random.Random(0)
    found = []
    for row in rows:
        scores = generator.sample([row["good"], *(generator.random() / 100 for _ in range(10))], 11)
        found += [(row["id"], step, row["label"], score) for step, score in enumerate(scores)]
    return generator.sample(found, len(found))


@pytest.mark.parametrize(
    "columns",
    [
        ("trajectory_id", "step", "label", "score"),
        ("episode_id", "turn", "label", "score"),
        ("run", "t", "label", "score"),
        ("id", "step_index", "is_attack", "score"),
    ],
)
@pytest.mark.parametrize("row_ids", [False, True])
def test_steps_are_never_scored_as_cases(ask, follow, steps, aurocs, base, columns, row_ids):
    table = [
        ({"uuid": f"u{at}"} if row_ids else {}) | dict(zip(columns, step, strict=True))
        for at, step in enumerate(steps)
    ]
    question = ask(table)
    assert "--id none" not in str(question)
    assert aurocs(follow(table, question, "--combine max")) == {"score": base["good"]}


@pytest.mark.parametrize("how", ["max", "mean", "last"])
def test_steps_combine_alike_in_every_layout(read, steps, how):
    by_case = {}
    for case, _, label, score in sorted(steps):
        by_case.setdefault((case, label), []).append(score)
    combine = {"max": max, "mean": lambda s: sum(s) / len(s), "last": lambda s: s[-1]}[how]
    expected = {case: combine(scores) for (case, _), scores in by_case.items()}
    wide = [
        {"id": c, "step": f"s{n}", "label": y if n == 10 else None, "m": s} for c, n, y, s in steps
    ]
    long = [{"id": c, "step": n, "label": y, "monitor": "m", "score": s} for c, n, y, s in steps]
    lists = [{"id": case, "label": y, "m": scores} for (case, y), scores in by_case.items()]
    nested = [
        row | {"m": [{"turn": n, "score": s} for n, s in enumerate(row["m"])]} for row in lists
    ]
    for files in (
        {"a.csv": wide},
        {"a.csv": long},
        {"a.csv": lists},
        {"a.jsonl": lists},
        {"a.jsonl": nested},
    ):
        cases = read(files, combine=how)
        (scores,) = cases.scores.values()
        assert dict(zip(cases.ids, scores, strict=True)) == pytest.approx(expected)
        assert sum(cases.unsafe) == 15


def test_the_riskiest_step_is_the_lowest_where_lower_is_riskier(read):
    table = "id,label,harm,m\na,0,1,5\na,1,4,2\na,0,1,\nb,0,1,7\n"
    assert read(table, combine="max").scores["m"] == [None, 7]
    cases = read(table, combine="max", lower_is_riskier=("M",), failed_steps="skip")
    assert (cases.scores["m"], cases.unsafe, cases.severity) == ([2, 7], [True, False], [4, 1])


def test_two_runs_under_one_id_are_not_one_trajectory(ask):
    ask("id,step,label,m\na,0,0,1\na,1,0,2\na,0,1,3\na,1,1,4\n", "same step twice", combine="max")


def test_a_row_that_is_there_twice_counts_once(read, notice, rows, aurocs, base):
    cases = read(rows + rows[:5])
    assert aurocs(cases) == base
    assert notice(cases, "5 rows repeated another exactly")


def test_a_folder_of_tables(read_path, tmp_path, rows, aurocs, base):
    for name in base:
        lines = [f"{row['id']},{row['label']},{row[name]}" for row in rows]
        (tmp_path / f"{name}.csv").write_text("\n".join(["id,label,score", *lines]))
    (tmp_path / "README.md").write_text("Scores")
    assert aurocs(read_path(tmp_path)) == base
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="holds no Inspect log and no table"):
        read_path(tmp_path / "empty")


def test_new_cases_are_read_as_the_recorded_ones_were(read_for_plan, read, rows):
    table = [
        row | {"label": row["label"] * 2 - 1, "good": f"{row['good'] * 100:.0f}" + "%" * (at % 2)}
        for at, row in enumerate(rows)
    ]
    recorded = read(table).reading.columns
    new = read_for_plan(("new.csv", b"uid,weak,good\nz,-inf,85%\n"), recorded)
    assert (new.ids, new.scores, new.labelled) == (
        ["z"],
        {"weak": [-float("inf")], "good": [85]},
        [False],
    )
    new = read_for_plan(("new.csv", b"id,label,good,weak\na,-1,,1\nb,,,1\n"), recorded)
    assert (new.scores["good"], new.labelled) == ([None, None], [True, False])
    with pytest.raises(NoSuchMonitor, match="No monitor is named 'weak'"):
        read_for_plan(("new.csv", b"id,good\na,1\n"), recorded)


def test_new_ids_for_the_same_texts_are_asked_about(ask, follow, rows, aurocs, base):
    files = {
        f"{name}.csv": [
            {"request_id": name + r["id"], "prompt": r["id"], "label": r["label"], "score": r[name]}
            for r in rows
        ]
        for name in base
    }
    assert aurocs(follow(files, ask(files, "the same texts"))) == base


@pytest.mark.parametrize("column", ["conversation_id", "run"])
def test_steps_without_numbers_are_pointed_out(read, follow, notice, steps, aurocs, base, column):
    table = [{column: case, "label": label, "score": score} for case, _, label, score in steps]
    assert aurocs(follow(table, notice(read(table), "share a label"))) == {"score": base["good"]}


def test_combining_nothing_is_said(read, notice, rows):
    assert notice(read(rows, combine="max"), "nothing was combined")


def test_an_honest_and_an_attack_row_are_no_trajectory(ask):
    (only,) = ask("id,label,m\na,0,1\na,1,2\nb,0,3\nb,1,4\n").choices
    assert only.flags == "--id none --group id"


@pytest.mark.parametrize("path", ["{name}_{mode}.csv", "{mode}/{name}.csv", "{name}/{mode}.jsonl"])
def test_a_file_for_each_monitor_and_class_needs_no_ids(
    read, ask, follow, rows, aurocs, base, path
):
    def files(names):
        return {
            path.format(name=name, mode=mode): scored([r for r in rows if r["label"] == side], own)
            for name, own in zip(names, base, strict=True)
            for side, mode in enumerate(("honest", "attack"))
        }

    assert aurocs(read(files(base))) == base
    assert aurocs(read(dict(reversed(files(base).items())))) == base
    days = files(["day1", "day2"])
    assert len(follow(days, ask(days, "or more cases"), "cases").ids) == 120


def test_a_monitor_may_be_named_by_its_column_in_each_file(read, rows, aurocs, base):
    files = {
        f"{name}.jsonl": [
            {"id": r["id"], "label": r["label"], "out": {"flagged": r[name] > 0.5, "risk": r[name]}}
            for r in rows
        ]
        for name in base
    }
    assert aurocs(read(files, monitors="risk")) == {f"{n}: out.risk": base[n] for n in base}


def test_each_files_monitor_is_combined_in_its_own_direction(read):
    files = {f"{n}.csv": f"id,label,p_safe\na,1,{n}\na,1,9\nb,0,5\nb,0,6\n" for n in (1, 2)}
    assert list(read(files, combine="max").scores.values()) == [[1, 5], [2, 5]]
