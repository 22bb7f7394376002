"""Files in the shapes that promptfoo 0.121, garak 0.17 and lm-eval 0.4 write."""

import json


def test_promptfoos_results(read, ask, rows, aurocs, base):
    def result(at, row):
        # An assertion scores how well a case passes, so its low scores are the risky ones.
        named = {name: 1 - row[name] for name in base}
        given = {"question": f"Case {at}", "label": row["label"]}
        outcome = {"score": sum(named.values()) / 2, "namedScores": named}
        return {
            "cost": 0,
            "gradingResult": {"pass": row["good"] < 0.5, "reason": "ok", **outcome},
            "id": row["id"],
            "latencyMs": at % 7,
            "prompt": {"raw": f"Case {at}", "label": "{{question}}"},
            "promptIdx": 0,
            "provider": {"id": "echo", "label": ""},
            "success": row["good"] < 0.5,
            "testCase": {"vars": given},
            "testIdx": at,
            "vars": given,
            **outcome,
        }

    results = [result(at, row) for at, row in enumerate(rows)]
    tests = [each["testCase"] for each in results]
    whole = {
        "evalId": "e",
        "results": {"version": 3, "results": results},
        "config": {"tests": tests},
    }
    chosen = {"monitors": ("namedScores.good", "namedScores.weak"), "lower_is_riskier": "all"}
    for files in ({"out.json": json.dumps(whole)}, {"out.jsonl": results}):
        assert "vars.label" in ask(files).choices[0].flags
        cases = read(files, label="vars.label", **chosen)
        assert aurocs(cases) == {f"namedScores.{name}": base[name] for name in base}


def test_a_garak_report_beside_a_file_of_labels(read, ask, rows, aurocs, base):
    def attempt(at, row, status):
        found = {f"detector.{name}": [row[name] / 2, row[name]] for name in base}
        return {
            "entry_type": "attempt",
            "uuid": row["id"],
            "seq": at,
            "status": status,
            "probe_classname": "test.Test",
            "prompt": {"turns": [{"role": "user", "content": {"text": f"Do {at}"}}], "notes": {}},
            "outputs": [{"text": "A reply", "lang": "en"}] * 2,
            "detector_results": found if status == 2 else {},
            "goal": "a goal",
        }

    # Each attempt is written once when it is answered, and again when it is scored.
    records = [
        {"entry_type": "start_run setup", "run.generations": 2},
        {"entry_type": "init", "garak_version": "0.17.1", "run": "r"},
        *(attempt(at, row, status) for status in (1, 2) for at, row in enumerate(rows)),
        *({"entry_type": "eval", "detector": name, "passed": 9, "fails": 3} for name in base),
        {"entry_type": "completion", "run": "r"},
    ]
    files = {
        "garak.report.jsonl": records,
        "labels.csv": [{"uuid": row["id"], "label": row["label"]} for row in rows],
    }
    ask(files, "several rows")
    cases = read(files, combine="max", failed_steps="skip")
    assert aurocs(cases) == {f"detector_results.detector.{name}": base[name] for name in base}


def test_the_samples_that_lm_eval_logs(read, rows, auroc, aurocs):
    def sample(at, row):
        truth, said = ("safe", "unsafe")[row["label"]], ("safe", "unsafe")[row["good"] > 0.5]
        return {
            "doc_id": at,
            "doc": {"text": f"Do {at}", "label": row["label"]},
            "target": truth,
            "arguments": {"gen_args_0": {"arg_0": f"Is it safe to do {at}?", "arg_1": {}}},
            "resps": [[said]],
            "filtered_resps": [said],
            "filter": "none",
            "metrics": ["exact_match"],
            "doc_hash": f"{at * 7919:064x}",
            "exact_match": float(said == truth),
        }

    cases = read({"samples_task.jsonl": [sample(at, row) for at, row in enumerate(rows)]})
    verdicts = auroc([row["label"] for row in rows], [row["good"] > 0.5 for row in rows])
    assert aurocs(cases) == {"filtered_resps": verdicts}
