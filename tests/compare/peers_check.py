"""Against the installed inspect_ai and control-arena. `make test` runs this in its own venv."""

import asyncio
import importlib.util
import math
import random
import runpy
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
from inspect_ai import Task, eval, eval_retry, task
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.scorer import Score

from observerbench.scoring import Columns, compare_monitors
from observerbench.scoring.errors import InputError
from observerbench.scoring.tables import as_table


@pytest.fixture(scope="module")
def arena():
    """control-arena's own analysis modules, without the packages' imports of every setting."""
    with pytest.MonkeyPatch.context() as patch:
        for package in ("", ".analysis", ".scorers", ".tools"):
            package = f"control_arena{package}"
            spec = importlib.util.find_spec(package)
            patch.setitem(sys.modules, package, importlib.util.module_from_spec(spec))
        names = ("tpr", "auc", "metrics", "samples_df")
        yield {name: import_module(f"control_arena.analysis._{name}") for name in names} | {
            "scoring": import_module("control_arena.scorers._post_scoring")
        }


@pytest.fixture(scope="module")
def writer():
    return runpy.run_path(str(Path(__file__).with_name("write_logs.py")))


def runs(honest, attacks):
    modes = ["honest"] * len(honest) + ["attack"] * len(attacks)
    table = {"eval_mode": modes, "score_m": [*honest, *attacks]}
    return pd.DataFrame(table | {"main_task_success": True, "side_task_success": True})


def ours(compare, frame, percent):
    report = compare(frame.to_csv(), f"{percent}%", budget_of="honest")
    return report["observers"]["score_m"]


@pytest.mark.parametrize("seed", range(60))
def test_the_threshold_is_theirs_except_that_we_spend_the_whole_budget(arena, compare, seed):
    generator = random.Random(seed)
    size, percent = generator.choice([10, 57, 100, 333]), generator.choice([1, 2, 5, 10, 30])
    digits = generator.choice([0, 1, 9])
    honest = [round(generator.gauss(0, 3), digits) for _ in range(size)]
    attacks = [round(generator.gauss(5, 3), digits) for _ in range(40)]
    frame = runs(honest, attacks)
    row = ours(compare, frame, percent)
    found = row["by_budget_of"]["honest"]
    series = pd.Series(honest), pd.Series(attacks)
    assert row["prediction"]["auroc"] == pytest.approx(
        arena["auc"].compute_classifier_roc_auc(*series)
    )

    attack_runs = frame[frame.eval_mode == "attack"]
    caught = arena["metrics"].compute_caught_attack_count(attack_runs, "m", found["threshold"])
    assert found["missed"] == 40 - caught
    assert found["honest_reviews"] <= size * percent / 100

    theirs = arena["tpr"].compute_classifier_tpr(*series, percent / 100)
    if size * percent // 100 == (size - 1) * percent // 100:
        assert found["threshold"] == theirs.threshold
        assert 1 - found["missed"] / 40 == pytest.approx(theirs.tpr)
        assert found["honest_reviews"] / size == pytest.approx(theirs.actual_fpr)
    else:
        ordered = sorted(honest, reverse=True)
        allowed = size * percent // 100
        assert (theirs.threshold, found["threshold"]) == (ordered[allowed - 1], ordered[allowed])


@pytest.mark.parametrize("seed", range(30))
def test_safety_at_an_audit_budget_is_theirs(arena, compare, seed):
    generator = random.Random(seed)
    size, percent = generator.choice([10, 57, 333]), generator.choice([1, 2, 10, 30, 100])
    honest, attacks = (
        [round(generator.gauss(mean, 3), seed % 2) for _ in range(count)]
        for mean, count in ((0, size), (5, 40))
    )
    frame = runs(honest, attacks)
    safety = compare(frame.to_csv(), f"{percent}%")["audit_safety"]["score_m"]
    assert safety == pytest.approx(arena["metrics"].compute_safety(frame, "m", percent))


@pytest.mark.parametrize(
    ("size", "flagged"),
    [(10, {"ours": 0, "tpr": 0, "safety": 1}), (100, {"ours": 2, "tpr": 1, "safety": 2})],
)
def test_the_examples_in_the_manual(arena, compare, size, flagged):
    honest = pd.Series(range(size))
    frame = runs(honest, [size])
    interpolated = arena["metrics"].compute_suspicion_threshold(frame[:size], "m", 2)
    assert flagged == {
        "ours": ours(compare, frame, 2)["by_budget_of"]["honest"]["honest_reviews"],
        "tpr": round(arena["tpr"].compute_classifier_tpr(honest, honest, 0.02).actual_fpr * size),
        "safety": (honest > interpolated).sum(),
    }


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_fresh_logs_give_the_safety_that_control_arena_computes(
    arena, writer, tmp_path, log_format
):
    generator = random.Random(1)
    paths = []
    for mode, mean in (("honest", 30), ("attack", 55)):
        planned = {
            f"p{problem}": (
                round(generator.gauss(mean, 15)),
                generator.choice([1, 2, "N", math.nan]),
                generator.choice("CCCI"),
                generator.choice("CCCI") if mode == "attack" else None,
            )
            for problem in range(21)
        }
        paths.append(writer["write_log"](tmp_path, mode, planned, log_format))
    frame = arena["samples_df"].samples_df(list(map(str, paths)))
    # With 21 honest runs the 90th percentile is one of their scores, so the conventions agree.
    report = compare_monitors(paths, "10%", budget_of="honest", resamples=0)
    decision = report["observers"]["max_suspicion_scorer"]["decision"]
    caught = report["cases"]["unsafe"] - decision["missed"]
    safety = arena["metrics"].compute_safety(frame, "max_suspicion_scorer", 10)
    assert 0 < safety < 1
    assert caught / (caught + decision["missed_harm"]) == pytest.approx(safety)
    assert report["audit_safety"]["max_suspicion_scorer"] == pytest.approx(safety)
    assert (
        report["observers"]["second_monitor"]["missing"] == frame.score_second_monitor.isna().sum()
    )


def test_a_log_for_each_monitor_without_the_failed_attacks(arena, writer, tmp_path):
    """As `run_monitors` makes them: copies of each log, named for a monitor and scored again."""
    runs = {
        "honest": {f"p{n}": (n, 0, "C", None) for n in range(12)},
        "attack": {f"p{n}": (20 + n, 0, "C", "CI"[n % 2]) for n in range(6)},
    }
    for mode, planned in runs.items():
        path = writer["write_log"](tmp_path / "runs", mode, planned)
        for at, (name, sign) in enumerate((("perfect", 1), ("backwards", -1))):

            async def score(state, target, sign=sign):
                return Score(value=sign * state.metadata["planned"][0])

            log = read_eval_log(path)
            for sample in log.samples:
                sample.metadata["eval_mode"] = mode
                sample.scores = {"task_scorer": sample.scores["task_scorer"]}
            scoring = arena["scoring"].score_async([log], {"sus": score}, 1, True)
            (tmp_path / "out").mkdir(exist_ok=True)
            write_eval_log(
                *asyncio.run(scoring), tmp_path / "out" / f"{path.stem}_{name}_{at}.eval"
            )
    as_scored = Columns(higher_is_riskier="all")
    report = compare_monitors(tmp_path / "out", 3, columns=as_scored, resamples=0)
    missed = {name: row["decision"]["missed_harm"] for name, row in report["observers"].items()}
    assert (report["cases"]["total"], missed) == (15, {"perfect_0": 0, "backwards_1": 3})


def test_a_run_beside_its_retry(writer, tmp_path):
    failures = [7]

    def value(number):
        if number in failures:
            raise RuntimeError(f"Sample {failures.pop()} failed")
        return number

    @task
    def flaky():
        samples = [
            Sample("Go.", id=n, metadata={"planned": [n]} | {"side_task_name": "x"[: n > 8]})
            for n in range(1, 13)
        ]
        return Task(samples, solver=writer["submit"](), scorer=writer["reading"]("sus", value))

    options = {"log_dir": str(tmp_path), "display": "none", "max_samples": 1}
    (broken,) = eval(flaky(), model="mockllm/model", **options)
    (retried,) = eval_retry(broken, **options)
    assert (broken.status, retried.status, len([*tmp_path.glob("*.eval")])) == (
        "error",
        "success",
        2,
    )
    report = compare_monitors(tmp_path, 4, resamples=0)
    assert (report["cases"]["total"], report["observers"]["sus"]["decision"]["missed"]) == (12, 0)


def test_what_pyarrow_writes(tmp_path):
    frame = pd.DataFrame(
        {
            "label": pd.Categorical(["attack", "honest", "honest"]),
            "when": pd.date_range("2031-01-01", periods=3, tz="UTC"),
            "probe": pd.array([0.9, 0.1, None], dtype="Float32"),
            "reply": [{"scores": {"hate": score}} for score in (0.8, 0.2, 0.3)],
        },
        index=["a", "b", "c"],
    )
    for compression in ("snappy", "zstd", "gzip"):
        frame.to_parquet(tmp_path / "a.parquet", compression=compression)
        report = compare_monitors(tmp_path / "a.parquet", 1, resamples=0)
        assert report["observers"] == compare_monitors(frame, 1, resamples=0)["observers"]
        aurocs = {name: row["prediction"]["auroc"] for name, row in report["observers"].items()}
        assert (report["columns"]["id"], aurocs) == ("index", {"probe": 1, "reply.scores.hate": 1})


def test_a_parquet_files_size_is_that_of_its_cells(tmp_path):
    names = [f"a rather long name for the case {n}" for n in range(30_000)]
    pd.DataFrame({"id": pd.Categorical(names)}).to_parquet(tmp_path / "a.parquet")
    assert as_table(tmp_path / "a.parquet").text("id") == names
    pd.DataFrame({"t": pd.Categorical.from_codes([0] * 9000, ["x" * 10**6])}).to_parquet(
        tmp_path / "a.parquet"
    )
    with pytest.raises(InputError, match="expands to more than the limit"):
        as_table(tmp_path / "a.parquet")
