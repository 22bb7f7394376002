"""Every public name explains its arguments and its result, and has an example that runs."""

import doctest
import inspect

import pytest

from observerbench.builder import api_reference
from observerbench.builder.text import render_markdown

NAMES = {
    name: value
    for package in api_reference.PACKAGES
    for name, value in api_reference.public_names(package).items()
}
NEED_A_MODEL = {"load_monitor", "measure_effects", "measure_safety", "open_task"}


@pytest.mark.parametrize("name", NAMES)
def test_every_argument_is_explained(name):
    value = NAMES[name]
    text = api_reference.docstring_of(value)
    explained = {one.arg_name.lstrip("*") for one in text.params if one.description}
    assert explained == {one.name for one in api_reference.parameters_of(value)}
    assert text.short_description
    assert text.examples
    assert text.returns or inspect.isclass(value)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.model] * (name in NEED_A_MODEL)) for name in NAMES],
)
def test_the_example_runs(name, root, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(root / "examples")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(NAMES[name].__doc__, dict(NAMES), name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (outcome.failed, bool(example.examples)) == (0, True)


def test_the_manuals_page_holds_every_name(root):
    source = (root / "docs/python-api.md").read_text("utf-8")
    page = render_markdown(api_reference.with_api_reference(source))
    for name, value in NAMES.items():
        assert f'id="{name.lower()}"' in page
        for parameter in api_reference.parameters_of(value):
            assert f"<td><code>{parameter.name}</code></td>" in page.replace("<code>**", "<code>")
