"""The codec, and outputs that are streamed."""

import tracemalloc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pytest

from observerbench.scoring.errors import InputError
from observerbench.scoring.notices import Notice, notice
from observerbench.scoring.storage.codec import (
    NOT_STORED,
    OMIT_NONE,
    ShapeError,
    from_json,
    stored_as,
    to_json,
)
from observerbench.scoring.storage.outputs import save_outputs


@dataclass(frozen=True)
class Leaf:
    start: float = field(metadata=stored_as("from"))
    ends: tuple[float, float] | None = None


@dataclass(frozen=True)
class NamedLeaf(Leaf):
    name: str = "unnamed"


@dataclass(frozen=True)
class Tree:
    action: Literal["allow", "review"]
    leaves: Sequence[Leaf]
    by_name: Mapping[str, list[int | str]]
    notices: tuple[Notice, ...]
    about: str | None = field(default=None, metadata=OMIT_NONE)
    scratch: int = field(default=0, metadata=NOT_STORED)


TREE = Tree(
    "allow",
    (Leaf(1, (0.5, 2)), Leaf(2.5)),
    {"a": [1, "b"]},
    (notice("storage.stored", text="Hi."),),
)
STORED = {
    "action": "allow",
    "leaves": [{"from": 1, "ends": [0.5, 2]}, {"from": 2.5, "ends": None}],
    "by_name": {"a": [1, "b"]},
    "notices": ["Hi."],
}


def test_a_dataclass_is_written_in_order_and_read_back():
    assert list(to_json(TREE).items()) == list(STORED.items())
    assert from_json(Tree, STORED | {"unknown": 1, "scratch": 5}) == TREE


def test_the_caller_names_subclasses_and_supplies_fields():
    tree = from_json(Tree, STORED, using={Leaf: NamedLeaf}, given={"about": "given"})
    assert (tree.leaves[1], to_json(tree)["about"]) == (NamedLeaf(2.5), "given")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"action": "block"}, "/action must be 'allow' or 'review', not 'block'"),
        ({"leaves": [{}]}, "/leaves/0/from is missing"),
        ({"leaves": [{"from": True}]}, "/leaves/0/from must be a number"),
        ({"leaves": [{"from": 1, "ends": [1]}]}, "/leaves/0/ends must be a list of 2"),
        ({"leaves": [{"from": float("nan")}]}, "/leaves/0/from must be finite"),
        ({"leaves": [{"from": 1, "to": 2}]}, "/leaves/0 has the unknown key 'to'"),
        ({"leaves": "none"}, "/leaves must be a list"),
        ({"by_name": None}, "/by_name must be an object"),
    ],
)
def test_a_wrong_shape_is_named_with_its_place(change, message):
    with pytest.raises(ShapeError, match=message):
        from_json(Tree, STORED | change, strict=True)


def test_a_streamed_file_is_never_held_whole_and_replaces_the_earlier_one(tmp_path):
    tracemalloc.start()
    for letter in (b"a", b"b"):
        save_outputs(tmp_path, {"big.csv": (letter * 100_000 for _ in range(100))})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000
    assert (tmp_path / "big.csv").read_bytes() == b"b" * 10_000_000


def test_a_stream_that_fails_leaves_the_folder_as_it_was(tmp_path):
    def chunks():
        yield b"half"
        raise InputError("Row 2 is bad.")

    save_outputs(tmp_path, {"out.csv": b"whole"})
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match="Row 2"):
        save_outputs(tmp_path, {"out.csv": chunks()})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_stream_leaves_a_users_file_alone(tmp_path):
    (tmp_path / "out.csv").write_bytes(b"mine")
    with pytest.raises(InputError, match="in the way"):
        save_outputs(tmp_path, {"out.csv": iter([b"ours"])})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"mine"]
