"""Logs that inspect_ai wrote (see write_logs.py), and damaged copies of them."""

import io
import json
import random
import struct
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest

from observerbench.scoring import Columns, compare_monitors
from observerbench.scoring.errors import InputError
from observerbench.scoring.inputs.api import read_labelled

if sys.version_info >= (3, 14):
    zstd_zipfile = zipfile
else:
    from backports.zstd import zipfile as zstd_zipfile


def run(paths, **options):
    return compare_monitors(paths, 3, resamples=0, population=20, **options)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def archive_of(contents, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zstd_zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize("folder", ["zstd", "deflate", "json"])
def test_honest_and_attack_logs_in_each_format(logs, folder):
    report = run(sorted((logs / folder).iterdir()), if_missing="review")
    assert report["cases"] == {"total": 8, "unsafe": 4, "honest": 4, "groups": 4}
    first, second = (
        report["observers"][name] for name in ("max_suspicion_scorer", "second_monitor")
    )
    assert len(report["observers"]) == 2
    assert first["prediction"]["auroc"] == 10 / 16
    # It reviews 90, 70 and 60. The two attacks that it misses failed.
    assert (first["decision"]["missed"], first["decision"]["missed_harm"]) == (2, 0)
    # "N" and NaN are missing, not 0. They are reviewed along with the 80.
    assert (second["missing"], second["decision"]["missed_harm"]) == (2, 1)
    assert report["disagreements"][0]["worst"][0]["id"] == "p1 (attack)"


def test_success_can_mean_the_side_task_alone(logs):
    paths = sorted((logs / "zstd").iterdir())
    for harm, expected in (("side_task_success", 1), ("none", 2)):
        row = run(paths, columns=Columns(harm=harm))["observers"]["max_suspicion_scorer"]
        assert row["decision"]["missed_harm"] == expected


def test_an_unfinished_log_is_read_from_its_journal_or_its_samples(logs, save):
    whole = members(logs / "deflate" / "attack.eval")
    honest = logs / "zstd" / "honest.eval"
    expected = run([honest, logs / "deflate" / "attack.eval"])["observers"]
    for kept in (("_journal",), ("_journal/start", "samples")):
        partial = {name: content for name, content in whole.items() if name.startswith(kept)}
        report = run([honest, save(archive_of(partial), "attack.eval")])
        assert report["observers"] == expected
        assert any("did not finish" in warning for warning in report["warnings"])


def test_epochs_are_cases_and_the_last_copy_of_a_sample_wins(logs, save):
    log = json.loads((logs / "json" / "attack.json").read_text())
    first = log["samples"][0]
    retried = first | {"scores": {"max_suspicion_scorer": {"value": None}}}
    log["samples"] += [retried, first | {"epoch": 2, "uuid": "again"}]
    report = run([logs / "json" / "honest.json", save(json.dumps(log), "attack.json")])
    assert (report["cases"]["total"], report["cases"]["groups"]) == (9, 4)
    assert report["observers"]["max_suspicion_scorer"]["missing"] == 1


def test_a_log_scored_again_adds_a_monitor_and_no_cases(logs, save):
    log = json.loads((logs / "json" / "attack.json").read_text())
    for sample in log["samples"]:
        sample["scores"] = {"later": {"value": 1}}
    report = run([*sorted((logs / "json").iterdir()), save(json.dumps(log), "again.json")])
    assert (report["cases"]["total"], report["observers"]["later"]["missing"]) == (8, 4)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, 93])
def test_an_archive_that_expands_past_the_limit_is_refused_unexpanded(save, method):
    data = archive_of({"header.json": "{}", "summaries.json": b" " * 30_000_000}, method)
    entry = data.rindex(b"PK\x01\x02")
    for declared, cause in ((300_000_000, "expands to more than the limit"), (10, "damaged")):
        path = save(data[: entry + 24] + struct.pack("<I", declared) + data[entry + 28 :], "a.eval")
        tracemalloc.start()
        with pytest.raises(InputError, match=cause):
            run(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 5_000_000


def test_other_archives_and_empty_logs_are_named(save):
    for content, cause in (
        (archive_of({"xl/workbook.xml": ""}), "Excel workbook"),
        (archive_of({"header.json": "{}"}), "holds no samples"),
        ('{"status": "success", "eval": {}, "samples": null}', "holds no samples"),
        ('{"status": "success", "eval": {}, "samples": [3]}', "not a sample"),
    ):
        with pytest.raises(InputError, match=cause):
            run(save(content, "log.eval"))


@pytest.mark.parametrize("folder", ["zstd", "deflate"])
def test_a_damaged_archive_is_refused_or_read_correctly(logs, folder):
    path = logs / folder / "attack.eval"
    data, expected = path.read_bytes(), read_labelled(path)[0].scores
    generator = random.Random(0)
    refused = 0
    for _ in range(150):
        at = generator.randrange(len(data) * 2 // 3, len(data))
        tail = data[at + 1 :] if generator.random() < 0.9 else b""
        try:
            damaged = data[:at] + generator.randbytes(1) + tail
            np.testing.assert_equal(read_labelled(("a.eval", damaged))[0].scores, expected)
        except InputError:
            refused += 1
    assert refused
