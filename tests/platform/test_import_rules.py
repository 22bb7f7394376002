"""What each package may import, held on the whole import graph, lazy imports included."""

import sys
from graphlib import TopologicalSorter

import grimp
import pytest

ALLOWED = {
    "scoring": {
        *("arro3", "backports", "charset_normalizer", "compression", "numpy", "python_calamine"),
        *("pandas", "plotly"),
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
    """Between modules, and between the packages inside scoring. A cycle raises, with its path."""
    modules = {name for name in graph.modules if name.startswith("observerbench.")}
    imports = {name: graph.find_modules_directly_imported_by(name) & modules for name in modules}
    assert set(TopologicalSorter(imports).static_order()) == modules

    def part(module):
        return ".".join(module.split(".")[:3])

    parts = {}
    for module in graph.find_descendants("observerbench.scoring"):
        parts.setdefault(part(module), set()).update({*map(part, imports[module])} - {part(module)})
    assert set(TopologicalSorter(parts).static_order()) >= parts.keys()
