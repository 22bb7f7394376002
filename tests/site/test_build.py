"""Building: repeatable, careful with folders, and strict about damaged tasks."""

import os
import re
import shutil

import pytest
from command_line import command

from observerbench.builder import assets
from observerbench.builder.build import build_site, draft_site, publish
from observerbench.scoring import InputError, load_task
from observerbench.scoring.tasks.catalogue import LEADERBOARDS


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def small_site(tmp_path):
    site = draft_site()
    site.file("old/index.html", b"old", hashed=False)
    publish(site, tmp_path / "site")
    return tmp_path / "site"


def test_another_process_builds_the_same_bytes(built_site, small_site, observerbench):
    (small_site / "CNAME").write_text("mine")
    reference = os.environ.get("OBSERVERBENCH_REFERENCE")
    packs = ["--pack", f"{reference}/qwen_copy_v2_b040"] if reference else []
    observerbench("build", "--out", small_site, *packs, env=os.environ | {"PYTHONHASHSEED": "7"})
    # The earlier build's files are gone, and the owner's own is kept.
    assert (small_site / "CNAME").read_text() == "mine"
    (small_site / "CNAME").unlink()
    first, second = contents(built_site), contents(small_site)
    assert [
        name for name in first.keys() | second.keys() if first.get(name) != second.get(name)
    ] == []


def test_a_folder_that_it_did_not_make_is_left_alone(tmp_path, observerbench):
    (tmp_path / "thesis.txt").write_text("years of work")
    assert "not a site" in observerbench("build", "--out", tmp_path, status=2).stderr
    assert list(contents(tmp_path).values()) == [b"years of work"]


@pytest.mark.parametrize(
    "name",
    [
        "task.json",
        "targets.csv",
        "results.json",
        "entries/A/observer_card.json",
        "entries/A/predictions.csv",
    ],
)
@pytest.mark.parametrize("damage", ["cut short", "emptied", "removed"])
def test_a_damaged_task_stops_the_build_and_keeps_the_last_site(small_site, tmp_path, name, damage):
    pack = shutil.copytree(LEADERBOARDS / "backup_deletion", tmp_path / "pack")
    if damage == "removed":
        (pack / name).unlink()
    else:
        (pack / name).write_bytes(
            (pack / name).read_bytes()[:-30] if damage == "cut short" else b"{}"
        )
    before = contents(small_site)
    with pytest.raises(InputError, match=name):
        build_site(small_site, [pack])
    assert contents(small_site) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pack", "site"]


def test_a_modules_name_changes_when_one_that_it_imports_does(tmp_path, monkeypatch):
    monkeypatch.setattr(assets, "STATIC", tmp_path)
    (tmp_path / "top.mjs").write_text('import "./leaf.mjs";')
    names = set()
    for text in ("1", "2"):
        (tmp_path / "leaf.mjs").write_text(text)
        published = {}
        top = assets.Assets(published).address("top.mjs")
        (leaf,) = published.keys() - {top}
        assert leaf.removeprefix("static/").encode() in published[top]
        names.add(top)
    assert len(names) == 2


@pytest.mark.slow
def test_a_site_of_ones_own_has_none_of_ours_and_no_broken_link(root, tmp_path):
    saved = root / "tests/saved/1.0"
    folders = [saved / f"{kind}_task" for kind in ("safety", "effect", "control")]
    out = tmp_path / "site"
    command("build", "--only", "--pack", *folders, "--title", "Zoë’s <lab>", "--out", out)
    names = {load_task(folder).name for folder in folders}
    assert {path.name for path in out.glob("leaderboards/*/")} == names
    assert not (out / "findings").exists()
    assert "<h1>Zoë’s &lt;lab&gt;</h1>" in (out / "index.html").read_text("utf-8")
    for page in out.rglob("index.html"):
        for link in re.findall(r'href="(?!https:)([^"#?]+)', page.read_text("utf-8")):
            found = page.parent / link
            assert (found / "index.html" if found.is_dir() else found).is_file(), (page, link)


def test_two_folders_of_one_task_are_not_merged(tmp_path):
    twins = [shutil.copytree(LEADERBOARDS / "backup_deletion", tmp_path / name) for name in "ab"]
    with pytest.raises(InputError, match="are both backup_deletion@v1"):
        build_site(tmp_path / "site", twins, only=True)
