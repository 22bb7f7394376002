"""The one template system. The builder and the browser both draw from templates/."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ..scoring import words
from ..scoring.options import options_of
from ..scoring.wording import sentence
from .colours import colour_class
from .figures import digits_of, figure

TEMPLATES = Path(__file__).parent.parent / "templates"

# The parts of a page that a view fills, by their data-region name.
Regions = dict[str, Markup]


@cache
def _column_labels() -> dict[str, str]:
    from ..scoring.inputs.columns import Columns  # Only the Compare page downloads it.

    return {name: option.label for name, option in options_of(Columns).items() if option.label}


def new_environment() -> jinja2.Environment:
    """An environment that escapes every value, and fails on a name that it wasn't given."""
    # The browser's archive holds the templates compiled, in a zip.
    loader = jinja2.FileSystemLoader if TEMPLATES.is_dir() else jinja2.ModuleLoader
    environment = jinja2.Environment(
        loader=loader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(words=words, zip=zip, figure=figure, digits_of=digits_of)
    environment.globals["column_labels"] = _column_labels
    environment.filters["colour_class"] = colour_class
    environment.filters["sentence"] = sentence
    return environment


_environment = cache(new_environment)


def render(template: str, /, **context: object) -> Markup:
    """Fill in a whole template, named by its path under templates/."""
    return Markup(_environment().get_template(template).render(context))


def render_regions(template: str, /, **context: object) -> Regions:
    """Fill in a template of regions: each top-level `{% set name %}…{% endset %}` is one."""
    exported = vars(_environment().get_template(template).make_module(context))
    # Jinja exports them in the order of a set, which would differ from one build to the next.
    return {name: exported[name] for name in sorted(exported) if isinstance(exported[name], Markup)}


def macros(template: str) -> Any:
    """A template's macros as functions that return markup: `macros("ui.html").notice("Saved")`."""
    return _environment().get_template(template).module
