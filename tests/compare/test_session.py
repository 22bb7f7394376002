"""What the Compare page's worker keeps between calls."""

import gc
import weakref

import pytest

from observerbench.views.compare import session

STATE = dict.fromkeys(("rate", "cost", "unsafe_cost"), "") | {
    "budget": "2%",
    "of": "all",
    "population": "1488",
}


@pytest.fixture
def load(root):
    data = (root / "examples/monitors.csv").read_bytes()
    yield lambda: session.load(STATE, ["monitors.csv"], file0=data)
    gc.unfreeze()


def test_the_last_cases_are_freed_when_others_are_opened(load):
    load()
    while session.advance()["doing"] != "Resampling":
        pass
    field = weakref.ref(session._current().comparison.field)
    load()
    assert field() is None


def test_tables_that_were_off_the_screen_follow_a_move_first(load):
    load()
    moved = STATE | {"budget": "7%"}
    whole = session.draw(moved)["regions"]
    drawn = session.draw(moved, ["standings", "meanings"])
    assert drawn["regions"]["standings"] == whole["standings"]
    assert "meanings" in drawn["stale"] and "meanings" not in drawn["regions"]
    assert session.advance()["regions"] == {"meanings": whole["meanings"]}


def test_work_that_moves_interrupt_gives_the_same_report(load):
    def finished():
        while session.advance()["doing"]:
            pass
        return session.export("comparison.json", "")

    load()
    undisturbed = finished()
    load()
    for budget in ("5%", "1%", "2%"):
        while session.advance()["doing"] != "Resampling":
            pass
        session.draw(STATE | {"budget": budget})
    assert finished() == undisturbed
