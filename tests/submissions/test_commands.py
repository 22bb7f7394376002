import pytest
from command_line import command, command_json

from observerbench.scoring import InputError
from observerbench.scoring.storage.files import json_bytes, write_files
from observerbench.scoring.tasks.predictions import risks_csv


@pytest.fixture
def bundle(sealed, card, tmp_path):
    files = {"predictions.csv": risks_csv(sealed.harm), "observer_card.json": json_bytes(card())}
    write_files(tmp_path / "bundle", files)
    return tmp_path / "bundle"


def test_a_failed_check_lists_its_problems_and_exits_2(observerbench, sealed, bundle):
    (bundle / "observer_card.json").unlink()
    (bundle / "\x1b[2Jnotes.txt").touch()
    done = observerbench("preflight", sealed.task.folder, bundle, status=2)
    assert done.stdout == ""
    assert done.stderr.splitlines() == [
        "'bundle' does not pass the file check.",
        r"- '\x1b[2Jnotes.txt' is not part of a submission. Remove it.",
        "- observer_card.json is missing. Add it.",
    ]


def test_a_board_outside_the_catalogue_is_named_by_its_folder(sealed, board, bundle):
    files = [bundle / "predictions.csv", "--card", bundle / "observer_card.json"]
    assert "file check passed" in command("preflight", board.folder, *files).stdout
    scored = bundle.parent / "scored"
    command("score", board.folder, *files, "--targets", sealed.targets, "--outdir", scored)
    with pytest.raises(InputError, match="--board"):
        command("add-entry", scored)
    added = command_json("add-entry", scored / "result.json", "--board", board.folder)
    assert added["rank"] == [1, 1]
