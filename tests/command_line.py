"""The command line in this process, which is quick. Bad input raises its InputError."""

import json

from typer.testing import CliRunner

from observerbench.cli.main import app


def command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def command_json(*arguments):
    return json.loads(command(*arguments, "--json").stdout)


def contents(folder):
    """Every file under the folder, hidden ones too."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
