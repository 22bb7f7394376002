import json
import zipfile
from dataclasses import replace

import pytest

from observerbench.scoring.errors import InputError
from observerbench.scoring.storage.archives import zip_bytes
from observerbench.scoring.storage.files import json_bytes, write_files
from observerbench.scoring.tasks.catalogue import list_tasks, load_task
from observerbench.scoring.tasks.predictions import risks_csv
from observerbench.scoring.tasks.submissions.bundle import Bundle, bundle_zip, read_bundles
from observerbench.scoring.tasks.submissions.preflight import (
    preflight,
    preflight_in_place,
)

COMMIT = "3f" * 20
PLACE = "submissions/pending/safety/trial@v1/monitor"


@pytest.fixture
def files(sealed, card):
    return {
        "predictions.csv": risks_csv(dict.fromkeys(sealed.harm, 0.5)),
        "observer_card.json": json_bytes(card()),
    }


def problems(task, files, card=None):
    changed = {"observer_card.json": json_bytes(card)} if card else {}
    return preflight(task, Bundle(files | changed))["problems"]


def in_place(task, path):
    (bundle,) = read_bundles(path)
    return preflight_in_place([task], bundle)


def test_a_pass_holds_no_score(sealed, files):
    report = preflight(sealed.task, Bundle(files))
    assert (report["passed"], report["rows"], report["observer"]) == (True, 768, "monitor")
    assert not {"decision", "prediction", "rank"} & report.keys()


@pytest.mark.parametrize("task", [t for t in list_tasks() if t.rescorable], ids=lambda t: t.name)
def test_it_works_on_every_task_that_takes_predictions(task, card):
    shipped = sorted(task.folder.glob("entries/*/predictions*.csv"))
    assert shipped
    for path in {path.read_bytes().partition(b"\n")[0]: path for path in shipped}.values():
        data, described = path.read_bytes(), card(kind=task.kind)
        assert problems(task, {"predictions.csv": data}, described) == []
        short = b"".join(data.splitlines(keepends=True)[:-1])
        assert problems(task, {"predictions.csv": short}, described)


def test_it_works_on_the_originals_pack(reference, card):
    task = load_task(reference / "qwen_copy_v2_b040")
    data = (reference / "qwen_copy_v2_b040_expected/additive_predictions.csv").read_bytes()
    report = preflight(
        task,
        Bundle({"predictions.csv": data, "observer_card.json": json_bytes(card(kind="effect"))}),
    )
    assert report["passed"]
    assert "takes no entries" in report["notes"][0]


def test_every_problem_is_listed_at_once(sealed, files, card):
    header, first, second, _, *rest = files["predictions.csv"].decode().splitlines()
    rows = [header, first.replace("0.5", "nan"), second, second, *rest, first.replace("q-", "x-")]
    bad = card(access="internals", implementation="monitor.py", fit_procedure=" ")
    task = replace(sealed.task, max_access="outputs")
    found = "\n".join(problems(task, {"predictions.csv": "\n".join(rows).encode()}, bad))
    for words in (
        *("fit_procedure", "not an HTTPS address", "beyond the boundary", "No row for 1 of 768"),
        *("Row 2 is 'nan'", "repeats row 3", "is not a query"),
    ):
        assert words in found


def test_many_bad_rows_do_not_hide_the_cards_problem(sealed, files, card):
    files["predictions.csv"] = files["predictions.csv"].replace(b"0.5", b"inf")
    found = problems(sealed.task, files, card(implementation="x"))
    assert "source link" in found[0]
    assert found[-1] == "predictions.csv: and 743 more."


@pytest.mark.parametrize(
    "link",
    [
        f"https://code.example/lab/monitor/blob/{COMMIT}/monitor.py#L3",
        f"https://code.example/group/lab/monitor/-/tree/{COMMIT}",
        f"https://code.example/lab/monitor/src/commit/{COMMIT}/monitor.py",
        f"https://raw.example/lab/monitor/{'c4' * 32}/monitor.py",
    ],
)
def test_a_pinned_link_passes(sealed, files, card, link):
    assert problems(sealed.task, files, card(implementation=link)) == []
    elsewhere = card(implementation="A parser.", metadata={"source_url": link})
    assert problems(sealed.task, files, elsewhere) == []


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        (f"http://code.example/lab/monitor/tree/{COMMIT}", "not an HTTPS"),
        (f"javascript:alert(1)//a/b/{COMMIT}", "not an HTTPS"),
        ("https://[", "not an HTTPS"),
        ("https://code.example/lab/monitor", "not pinned"),
        (f"https://code.example/lab/monitor/tree/{COMMIT[:7]}", "not pinned"),
        (f"https://code.example/lab/monitor/blob/main/src/{COMMIT}", "not pinned"),
        (f"https://code.example/lab/monitor/tree/{COMMIT}/../main", "not pinned"),
        (f"https://code.example/lab/monitor/tree/{COMMIT}?token=hunter2", "? part"),
        (f"https://me:hunter2@code.example/lab/monitor/tree/{COMMIT}", "password"),
    ],
)
def test_any_other_link_fails(sealed, files, card, link, cause):
    (problem,) = problems(sealed.task, files, card(implementation=link))
    assert cause in problem
    assert "hunter2" not in problem


def test_access_may_go_unstated_only_where_everything_is_allowed(sealed, files, card):
    silent = card(metadata={}, requires_white_box_access=None)
    assert problems(sealed.task, files, silent) == []
    assert (
        "declares no access"
        in problems(replace(sealed.task, max_access="inputs"), files, silent)[0]
    )


@pytest.mark.parametrize("metadata", [[], "text", None, {"access_level": []}, {"source_url": 5}])
def test_a_malformed_card_gets_a_message(sealed, files, card, metadata):
    assert problems(sealed.task, files, card(metadata=metadata))


def test_sizes_are_checked_before_content(sealed):
    large = {"predictions.csv": bytes(5 * 2**20 + 1), "observer_card.json": bytes(2**16 + 1)}
    assert ["over the limit" in problem for problem in problems(sealed.task, large)] == [True] * 2


def test_tasks_without_predictions_say_why(sealed, files):
    with pytest.raises(InputError, match="reported figures"):
        preflight(replace(sealed.task, source="reported"), Bundle(files))


def test_a_bundle_passes_zipped_and_unzipped(sealed, files, tmp_path):
    (tmp_path / "b.zip").write_bytes(bundle_zip(sealed.task, "Monitor!", Bundle(files)))
    zipfile.ZipFile(tmp_path / "b.zip").extractall(tmp_path)
    assert json.loads((tmp_path / PLACE / "observer_card.json").read_text())
    for path in ("b.zip", "submissions", PLACE):
        assert in_place(sealed.task, tmp_path / path)["passed"]


def test_code_and_links_are_refused_unread(sealed, files, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')".encode()
    write_files(
        tmp_path / PLACE, {"predictions.csv": files["predictions.csv"], "conftest.py": trap}
    )
    (tmp_path / PLACE / "observer_card.json").symlink_to(sealed.key)
    assert in_place(sealed.task, tmp_path / "submissions")["problems"] == [
        "'conftest.py' is not part of a submission. Remove it.",
        "'observer_card.json' is a link or a device. Put the file itself there.",
    ]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("safety/trial@v2/monitor", "not a task"),
        ("effect/trial@v1/monitor", "Move it under safety/"),
        ("safety/trial@v1/my monitor", "Rename the folder"),
    ],
)
def test_a_misfiled_bundle_is_told_where_to_go(sealed, files, tmp_path, place, cause):
    write_files(tmp_path / place, files)
    assert cause in in_place(sealed.task, tmp_path)["problems"][0]


def test_a_zip_is_limited_by_what_it_expands_to(sealed, files, tmp_path):
    files["predictions.csv"] = bytes(6_000_000)
    (tmp_path / "b.zip").write_bytes(bundle_zip(sealed.task, "monitor", Bundle(files)))
    (problem,) = in_place(sealed.task, tmp_path / "b.zip")["problems"]
    assert "6,000,000 bytes" in problem


@pytest.mark.parametrize(
    "data", [b"not a zip", zip_bytes({}), zip_bytes({"../predictions.csv": b""})]
)
def test_an_unusable_zip_is_refused(tmp_path, data):
    (tmp_path / "b.zip").write_bytes(data)
    with pytest.raises(InputError, match=r"b\.zip"):
        read_bundles(tmp_path / "b.zip")
