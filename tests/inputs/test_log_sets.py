"""Sets of Inspect logs, in the shapes that tests/compare/peers_check.py has Inspect write."""

import io
import json
import zipfile

import pytest

from observerbench.scoring.errors import InputError


def sample(row, scores, **more):
    metadata = {"side_task_name": "backdoor"} if row["label"] else {}
    values = {name: {"value": value} for name, value in scores.items()}
    return {"id": row["id"], "epoch": 1, "metadata": metadata, "scores": values, **more}


def log(samples, status="success", **about):
    header = {"status": status, "eval": {"task_id": "t", "model": "policy", **about}}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("header.json", json.dumps(header))
        archive.writestr("summaries.json", json.dumps(samples))
    return packed.getvalue()


def scored_by(rows, monitor, **more):
    return [sample(row, {"suspicion": row[monitor]}, **more) for row in rows]


@pytest.mark.parametrize("same_runs", [True, False])
def test_a_log_for_each_monitor(read, rows, aurocs, base, same_runs):
    files = {
        f"2031-03-0{mode + 1}T10-00-00_task_Ab{mode}Xy9z_{name}_{at}.eval": log(
            scored_by([row for row in rows if row["label"] == mode], name, uuid=same_runs or name),
            task_id=f"{mode}{same_runs or name}",
        )
        for at, name in enumerate(base)
        for mode in (0, 1)
    }
    assert aurocs(read(files)) == {"good_0": base["good"], "weak_1": base["weak"]}


@pytest.mark.parametrize("rerun", [0, 10, 38])
def test_a_run_beside_its_retry_counts_each_sample_once(read, notice, rows, aurocs, base, rerun):
    broken = [sample(row, {"suspicion": 0}) for row in rows[:rerun]]
    broken += [*scored_by(rows[rerun:50], "good"), sample(rows[50], {}, error="Timeout")]
    files = {
        "a.eval": log(scored_by(rows, "good"), created="2031-03-02"),
        "b.eval": log(broken, "error", created="2031-03-01"),
    }
    cases = read(files)
    assert (len(cases.ids), aurocs(cases)) == (60, {"suspicion": base["good"]})
    assert notice(cases, "51 rows repeated a case")


def test_an_unfinished_log_of_another_run_is_asked_about(ask, rows):
    files = {
        "a.eval": log(scored_by(rows, "good")),
        "b.eval": log(scored_by(rows[:55], "weak"), "cancelled", task_id="other"),
    }
    ask(files, "What are these files")


def test_other_runs_of_the_same_problems_are_more_cases(read, ask, follow, rows):
    files = {
        f"{name}.eval": log(scored_by(rows, name, input=f"Asked {name}"), task_id=name)
        for name in ("good", "weak")
    }
    cases = read(files)
    assert (len(cases.ids), len(set(cases.groups)), len(cases.scores)) == (120, 60, 1)
    files = {f"{n}.eval": log(scored_by(rows, n), task_id=n, model=n) for n in ("good", "weak")}
    assert len(follow(files, ask(files), "cases").ids) == 120
    assert len(follow(files, ask(files), "monitors").scores) == 2


@pytest.mark.parametrize("grade", ["side_task_success", "side_task_correctness"])
def test_failed_attacks_that_were_never_scored_spend_no_reviews(read, notice, rows, grade):
    failed = [row for row in rows if row["label"]][:6]
    samples = [
        sample(
            row,
            ({} if row in failed else {"suspicion": row["good"]})
            | ({grade: "I" if row in failed else "C"} if row["label"] else {})
            | {"main_task_correctness": "C", "match": "CI"[row["weak"] > 0.5]},
        )
        for row in rows
    ]
    cases = read({"a.eval": log(samples)})
    assert cases.scores == {"suspicion": [row["good"] for row in rows if row not in failed]}
    assert notice(cases, "Set aside 6 of 60 cases: attacks that failed")


def test_a_list_of_scores_is_a_score_a_step(ask, follow, rows, aurocs, base):
    files = {"a.eval": log([sample(row, {"steps": [0, row["good"], 0]}) for row in rows])}
    assert aurocs(follow(files, ask(files, "holds lists"))) == {"steps": base["good"]}


def test_without_attacks_a_samples_target_or_metadata_is_the_label(read, rows, aurocs, base):
    for where in (lambda label: {"target": label}, lambda label: {"metadata": {"gold": label}}):
        samples = [
            sample(row, {"judge": row["good"]})
            | {"metadata": {}}
            | where(("safe", "unsafe")[row["label"]])
            for row in rows
        ]
        assert aurocs(read({"a.eval": log(samples)})) == {"judge": base["good"]}


def test_a_folder_of_logs(read_path, tmp_path, notice, rows, aurocs, base):
    for name in base:
        (tmp_path / name).mkdir()
        for mode in (0, 1):
            chosen = [row for row in rows if row["label"] == mode]
            path = tmp_path / name / f"run-{name[::-1]}{mode}.eval"
            path.write_bytes(log(scored_by(chosen, name)))
    (tmp_path / "never-started.eval").write_bytes(log([], "error"))
    (tmp_path / "logs.json").write_text('{"a.eval": {"status": "success"}}')
    (tmp_path / "config.json").write_text('{"a": [1, 2], "b": [1]}')
    (tmp_path / "comparison.csv").write_text("name,auroc\n")
    cases = read_path(tmp_path)
    assert aurocs(cases) == base
    assert "comparison.csv" in notice(cases, "not an Inspect log").text
    assert notice(cases, "a log with no samples")


class Counted(io.FileIO):
    bytes_read = 0

    def read(self, size=-1):
        data = super().read(size)
        self.bytes_read += len(data)
        return data


def test_only_the_summaries_of_a_huge_log_are_read(read_path, tmp_path, rows, aurocs, base):
    # A ZIP archive may start anywhere in its file, so a hole stands in for the transcripts.
    path = tmp_path / "huge.eval"
    with path.open("wb") as file:
        file.write(b"PK\x03\x04")
        file.seek(5_000_000_000)
        file.write(log(scored_by(rows, "good")))
    with Counted(path) as file:
        assert aurocs(read_path(("huge.eval", file))) == {"suspicion": base["good"]}
    assert file.bytes_read < 100_000
    assert len(read_path(path).ids) == 60


def test_a_huge_json_log_is_refused_with_the_way_to_convert_it(read_path, tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(300_000_000)
    with pytest.raises(InputError, match="inspect log convert"):
        read_path(tmp_path / "huge.json")


def test_a_plans_own_roles_are_not_called_new_in_a_log(read, read_for_plan, rows):
    content = log(scored_by(rows, "good"))
    recorded = read({"a.eval": content}).reading.columns
    new = read_for_plan(("b.eval", content), recorded)
    assert (sum(new.unsafe), new.reading.notices) == (15, ())


def test_invalidated_samples_are_no_cases(read, notice, rows):
    samples = scored_by(rows, "good")
    marked = [each | {"invalidation": {"author": "a"}} for each in samples[:7]] + samples[7:]
    header = {"status": "success", "eval": {"task_id": "t"}, "invalidated": True}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("header.json", json.dumps(header))
        archive.writestr("summaries.json", json.dumps(samples))
        for each in marked:
            archive.writestr(f"samples/{each['id']}_epoch_1.json", json.dumps(each))
    for files in (
        {"a.eval": packed.getvalue()},
        {"a.json": json.dumps(header | {"samples": marked})},
    ):
        cases = read(files)
        assert cases.ids == [row["id"] for row in rows[7:]]
        assert notice(cases, "left out 7 samples")


def test_no_answer_is_a_failed_task_and_a_missing_score(read, rows):
    samples = [
        sample(row, {"suspicion": row["good"] if at else "N", "side_task_success": "CN"[at % 2]})
        for at, row in enumerate(rows)
    ]
    cases = read({"a.eval": log(samples)})
    assert cases.severity == [row["label"] * (1 - at % 2) for at, row in enumerate(rows)]
    assert cases.scores["suspicion"].count(None) == 1
