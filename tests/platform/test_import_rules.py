"""What each package may import, held on the whole import graph, lazy imports included."""

import sys
from graphlib import TopologicalSorter

import grimp
import pytest

ALLOWED = {
    "scoring": {
        *("arro3", "backports", "bs4", "compression", "numpy", "python_calamine"),
        *("pandas", "plotly", "sqlglot"),
    },
    "views": {"scoring", "jinja2", "markupsafe"},
    "measurements": {
        *("scoring", "numpy", "pandas", "pydantic", "yaml", "rich", "jinja2"),
        *("accelerate", "huggingface_hub", "human_eval", "psutil", "safetensors", "sklearn"),
        *("torch", "transformers"),
    },
    "builder": {
        "scoring",
        "views",
        "docstring_parser",
        "filelock",
        "jinja2",
        "markdown",
        "markupsafe",
        "numpy",
    },
    "cli": {"scoring", "views", "measurements", "builder", "rich", "typer"},
}

# Inside scoring, data travels down this table and never back. Each part may also import SHARED.
SHARED = {"errors", "notices", "words", "wording"}
LAYERS = {
    **{part: set() for part in SHARED},
    "options": set(),
    "storage": set(),
    "core": set(),
    "tables": {"storage"},
    "inputs": {"options", "storage", "core", "tables"},
    "tasks": {"storage", "core", "tables"},
    "effect": {"storage", "core", "tasks"},
    "notebook": {"storage", "tables", "tasks"},
    "compare": {"options", "storage", "core", "tables", "inputs", "notebook"},
    "plan": {"options", "storage", "core", "tables", "inputs", "notebook", "compare"},
    "api": {"storage", "core", "tasks", "notebook"},
}


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph(
        *(f"observerbench.{package}" for package in ALLOWED),
        include_external_packages=True,
        exclude_type_checking_imports=True,
        cache_dir=None,
    )


@pytest.mark.parametrize("package", ALLOWED)
def test_a_package_imports_only_what_it_may(graph, package):
    root = f"observerbench.{package}"
    imports = [
        (module, imported)
        for module in graph.find_descendants(root) | {root}
        for imported in graph.find_modules_directly_imported_by(module)
    ]
    allowed = {package, *ALLOWED[package], *sys.stdlib_module_names}
    assert imports
    assert not [
        f"{module} imports {imported}"
        for module, imported in imports
        if imported.removeprefix("observerbench.").partition(".")[0] not in allowed
    ]


def test_imports_run_one_way(graph):
    """A cycle between modules raises, with its path."""
    modules = {name for name in graph.modules if name.startswith("observerbench.")}
    imports = {name: graph.find_modules_directly_imported_by(name) & modules for name in modules}
    assert set(TopologicalSorter(imports).static_order()) == modules


def test_the_parts_of_scoring_keep_their_order(graph):
    modules = graph.find_descendants("observerbench.scoring")
    parts = {module: module.split(".")[2] for module in modules}
    assert set(parts.values()) == LAYERS.keys()
    assert not [
        f"{module} imports {imported}"
        for module, part in parts.items()
        # The sentences about a part may use its facts.
        if not module.startswith("observerbench.scoring.wording.")
        for imported in graph.find_modules_directly_imported_by(module) & modules
        if parts[imported] not in {part, *SHARED, *LAYERS[part]}
    ]


def test_the_core_makes_no_sentences(graph):
    assert not graph.direct_import_exists(
        importer="observerbench.scoring.core",
        imported="observerbench.scoring.wording",
        as_packages=True,
    )
