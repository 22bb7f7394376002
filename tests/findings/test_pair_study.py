"""The stored study of pairs of monitors follows from the boards."""

import json

import pytest

from observerbench.measurements.pair_study import STORED, studied_boards, study_board

BOARDS = {board["task"]: board for board in json.loads(STORED.read_text())["boards"]}


@pytest.mark.slow
def test_its_figures_follow_from_the_boards():
    assert [task.name for task in studied_boards()] == list(BOARDS)
    for task in studied_boards():
        fresh, stored = study_board(task, resamples=0), BOARDS[task.name]
        assert fresh.overlap.value == pytest.approx(stored["overlap"]["value"])
        for name, caught in fresh.caught.items():
            assert caught == pytest.approx(stored["caught"][name])
