"""Temporary repositories that hold the project as it is now, committed or not."""

import shutil
import subprocess

IDENTITY = ["-c", "user.name=Tests", "-c", "user.email=tests@example.invalid"]


def git(folder, *arguments):
    command = ["git", *IDENTITY, "-c", "commit.gpgsign=false", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit_all(folder, message):
    git(folder, "add", "--all")
    git(folder, "commit", "--message", message)


def copy_project(root, folder):
    for name in git(root, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (root / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, folder / name)
    git(folder, "init", "--initial-branch", "main")
    commit_all(folder, "Copy the project")
    return folder
