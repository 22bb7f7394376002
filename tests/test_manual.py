"""The README and the manual: their commands run, and print what the pages show.

A tiny random model stands in for each real one, so what is printed from then on is not compared.
OBSERVERBENCH_REAL_MODELS=1 uses the real ones, and compares everything.
"""

import os
import re
import runpy
import shutil
from pathlib import Path
from socketserver import BaseServer

import pytest
from manual_pages import blocks_of, is_excerpt, run_blocks

import observerbench.scoring
from observerbench.builder.pages.docs import KINDS
from observerbench.cli.main import app

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
USES_A_MODEL = re.compile(
    r"--model |observerbench\.measurements|run \S+_(smollm2|gpt2)\S* --outdir"
)


def uses_a_model(page):
    return any(USES_A_MODEL.search(block.source) for block in blocks_of(page) if block.runs)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """What a page's commands find in a clone. They are copies, since a command may write."""
    for name in ("examples", "leaderboards", "measurements/configs"):
        shutil.copytree(ROOT / name, tmp_path / "clone" / name)
    (tmp_path / "clone/scoring").symlink_to(ROOT / "scoring")  # for examples/demo.py
    monkeypatch.chdir(tmp_path / "clone")
    monkeypatch.setattr(BaseServer, "serve_forever", lambda server: None)
    yield
    shutil.rmtree(tmp_path / "clone")


def stand_in_for(page, folder):
    """As small a model as the page allows. It reads the examples a word at a time."""
    from tiny_models import save_tiny_model

    code = "".join(block.source for block in blocks_of(page) if block.runs)
    tables = (ROOT / name for name in re.findall(r"examples/\w+\.csv", code))
    words = re.findall(r"[A-Za-z]+", "".join(table.read_text("utf-8") for table in tables))
    shape = {}
    if re.search(r"--layers|--components \d|Head\(", code):
        shape = {"num_hidden_layers": 20, "num_attention_heads": 12, "hidden_size": 48}
    return save_tiny_model(folder, "llama", sorted(set(words)), **shape)


@pytest.fixture
def stood_in(page, tmp_path, monkeypatch):
    """The names of the models that a tiny one has stood in for so far."""
    names = []
    if uses_a_model(page) and not os.environ.get("OBSERVERBENCH_REAL_MODELS"):
        from observerbench.measurements import models

        place, record = models._located(str(stand_in_for(page, tmp_path / "m")), None), models.Model
        monkeypatch.setattr(models, "_located", lambda name, _: names.append(name) or place)
        monkeypatch.setattr(models, "Model", lambda _: record(names[-1], "0" * 40))
    return names


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page,
            id=page.relative_to(ROOT).as_posix(),
            marks=pytest.mark.model if uses_a_model(page) else (),
        )
        for page in PAGES
        if any(block.runs for block in blocks_of(page))
    ],
)
def test_a_pages_commands_print_what_it_shows(page, clone, stood_in):
    for block, printed in run_blocks(blocks_of(page)):
        if not stood_in:
            assert is_excerpt(block.shown, printed), f"{block.source}\nprinted:\n{printed}"


def test_a_changed_figure_or_a_hidden_gap_is_no_excerpt():
    printed = "Judge does best: it lets 176 through.\nProbe   251\nRules   306\n"
    assert is_excerpt("Judge does best:\nit lets 176 through.\n...\nRules 306\n", printed)
    assert not is_excerpt("it lets 177 through.", printed)
    assert not is_excerpt("it lets 176 through.\nRules 306", printed)


def test_no_command_hides_in_a_block_that_is_not_run():
    hidden = [
        (page.name, block.source)
        for page in PAGES
        for block in blocks_of(page)
        if block.language != "sh" and re.search("^observerbench ", block.source, re.M)
    ]
    assert hidden == []


@pytest.mark.slow
def test_the_pictures_say_what_the_data_gives_today():
    """Ticks and shapes differ between versions of matplotlib, so only the words are compared."""

    def sentences(svg):
        return re.findall(r">([^<>]*[a-z][^<>]*)</text>", svg)

    for name, svg in runpy.run_path(DOCS / "pictures/draw.py")["draw"]().items():
        assert sentences((DOCS / "pictures" / name).read_text("utf-8")) == sentences(svg) != []


def test_the_first_page_lists_each_page_under_one_kind():
    sections = dict(
        part.split("\n", 1) for part in (DOCS / "README.md").read_text("utf-8").split("\n## ")
    )
    listed = [name for kind in KINDS for name in re.findall(r"\(([\w-]+\.md)\)", sections[kind])]
    assert sorted([*listed, "README.md"]) == sorted(page.name for page in DOCS.glob("*.md"))


def test_every_link_works_in_the_repository_too():
    dead = [
        (page.name, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https:|#)([^)#\s]+)", page.read_text("utf-8"))
        if not (page.parent / link).exists()
    ]
    assert dead == []


def test_every_public_name_and_command_is_in_the_manual():
    api, commands = (
        (DOCS / f"{name}.md").read_text("utf-8") for name in ("python-api", "commands")
    )
    for name in observerbench.scoring.__all__:
        assert getattr(observerbench.scoring, name).__name__ == name
        assert f"`{name}" in api
    for command in app.registered_commands:
        assert f"`{command.callback.__name__.replace('_', '-')}" in commands
