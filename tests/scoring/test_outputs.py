"""The one way in which a command writes to a user's folder."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from observerbench.scoring import InputError
from observerbench.scoring.storage.files import scratch_folder, sha256, write_files
from observerbench.scoring.storage.outputs import save_outputs, unchanged


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def test_an_earlier_run_is_replaced_and_the_rest_stays(tmp_path):
    write_files(tmp_path, {"a": b"1", "old/b": b"2", "mine": b"3"})
    inode = tmp_path.stat().st_ino
    earlier = unchanged(tmp_path, {"a": sha256(b"1"), "old/b": sha256(b"2"), "mine": sha256(b"")})
    save_outputs(tmp_path, {"a": b"4", "new/c": b"5"}, earlier, receipt=False)
    assert contents(tmp_path) == {"a": b"4", "new": False, "new/c": b"5", "mine": b"3"}
    assert tmp_path.stat().st_ino == inode


@pytest.mark.parametrize("obstacle", ["file", "input", "link", "dangling", "folder", "parent"])
def test_nothing_is_written_when_something_is_in_the_way(tmp_path, obstacle):
    out, path = tmp_path / "out", tmp_path / "out/in/a"
    write_files(
        tmp_path, {"elsewhere": b"mark", "out/in" if obstacle == "parent" else "out/in/z": b""}
    )
    if obstacle in ("file", "input"):
        path.write_bytes(b"mark" if obstacle == "input" else b"mine")
    elif obstacle in ("link", "dangling"):
        path.symlink_to(tmp_path / ("elsewhere" if obstacle == "link" else "absent"))
    elif obstacle == "folder":
        path.mkdir()
    before, inputs = contents(tmp_path), [path] * (obstacle == "input")
    earlier = unchanged(out, {"in/a": sha256(b"mark")})
    with pytest.raises(InputError, match="out/in"):
        save_outputs(out, {"first": b"1", "in/a": b"2"}, earlier, inputs)
    assert contents(tmp_path) == before


def test_the_receipt_tells_an_edit_whatever_the_caller_says_and_whoever_shares_the_folder(tmp_path):
    save_outputs(tmp_path, {"a": b"mark 1", "b": b"mark 1"})
    save_outputs(tmp_path, {"other": b"1"})
    save_outputs(tmp_path, {"a": b"mark 2"})
    for name in "ab":
        (tmp_path / name).write_bytes(b"mark, edited")
    earlier = {"a", "b"}
    save_outputs(tmp_path, {"other": b"2"}, earlier)
    with pytest.raises(InputError, match="changed since"):
        save_outputs(tmp_path, {"a": b"mark 3"}, earlier)
    found = [(tmp_path / name).read_bytes() for name in ("a", "b", "other")]
    assert found == [b"mark, edited", b"mark, edited", b"2"]


def test_a_record_cannot_have_files_outside_its_folder_removed(tmp_path):
    write_files(tmp_path, {"precious": b"1", "out/a": b"2"})
    (tmp_path / "out/up").symlink_to(tmp_path)
    save_outputs(tmp_path / "out", {}, ["../precious", "up/precious", str(tmp_path / "precious")])
    assert (tmp_path / "precious").read_bytes() == b"1"


@pytest.mark.parametrize("folder", [".", "new/deep"])
def test_a_full_disk_changes_nothing(tmp_path, monkeypatch, folder):
    write_files(tmp_path, {"a": b"old"})
    open_file = Path.open

    def fill(path, mode="r", **options):
        if (path.name, mode) == ("b", "wb"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return open_file(path, mode, **options)

    monkeypatch.setattr(Path, "open", fill)
    with pytest.raises(InputError, match="No space left"):
        save_outputs(tmp_path / folder, {"a": b"new", "b": b"new"}, {"a"})
    assert contents(tmp_path) == {"a": b"old"}


def test_an_interrupt_while_files_move_still_leaves_them_all(tmp_path, monkeypatch):
    move = Path.replace

    def move_then_interrupt(source, target):
        monkeypatch.undo()
        move(source, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", move_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, {"a": b"1", "b": b"2"})
    assert contents(tmp_path) == {"a": b"1", "b": b"2"}


@pytest.mark.parametrize("folder", [".", "new"])
def test_what_a_killed_command_left_goes_but_a_live_ones_stays(tmp_path, folder):
    dying = (
        "import os, pathlib, sys; from observerbench.scoring.storage.files import write_files;"
        "pathlib.Path.replace = lambda *_: os._exit(9);"
        "write_files(pathlib.Path(sys.argv[1]), {'a': b'1'})"
    )
    with scratch_folder(tmp_path) as live:
        assert subprocess.run([sys.executable, "-c", dying, tmp_path / folder]).returncode == 9
        assert len(list(tmp_path.glob(".*"))) == 2
        write_files(tmp_path / folder, {"a": b"2"})
        assert list(tmp_path.glob(".*")) == [live]


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_rerun_after_a_kill_between_two_renames_just_works(tmp_path, renames):
    dying = f"""
import os, pathlib, sys
from observerbench.scoring.storage.outputs import save_outputs
move, left = pathlib.Path.replace, iter(range({renames}))
pathlib.Path.replace = lambda *paths: os._exit(9) if next(left, None) is None else move(*paths)
save_outputs(pathlib.Path(sys.argv[1]), {{'a': b'2', 'b': b'2'}})
"""
    save_outputs(tmp_path, {"a": b"1", "b": b"1"})
    assert subprocess.run([sys.executable, "-c", dying, tmp_path]).returncode == 9
    save_outputs(tmp_path, {"a": b"3", "b": b"3"})
    assert [(tmp_path / name).read_bytes() for name in "ab"] == [b"3", b"3"]
    (tmp_path / "a").write_bytes(b"mine")
    with pytest.raises(InputError, match="in the way"):
        save_outputs(tmp_path, {"a": b"4"})


def test_runs_that_save_in_one_folder_at_once_keep_each_others_records(tmp_path):
    folder, names = tmp_path / "new", [f"{number}.csv" for number in range(24)]
    for data in (b"1", b"2"):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name, data=data: save_outputs(folder, {name: data}), names))
    assert {(folder / name).read_bytes() for name in names} == {b"2"}


@pytest.mark.parametrize(("error", "said"), [("MemoryError", "memory"), ("KeyError", "crashed")])
def test_a_crash_has_an_exit_status_that_no_verdict_has(error, said):
    crashing = f"""
from observerbench.cli import main
def app(): raise {error}
main.app = app
main.main()
"""
    done = subprocess.run([sys.executable, "-c", crashing], capture_output=True, text=True)
    assert done.returncode == 3
    assert said in done.stderr.splitlines()[-1]
