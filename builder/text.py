"""The project's own text: site/ and docs/ as HTML, and examples/ as source."""

import re
from pathlib import Path

import markdown
from markupsafe import Markup

PROJECT = Path(__file__).parent.parent


def render_markdown(source: str) -> Markup:
    """For the project's own text only: Markdown lets HTML through."""
    html = markdown.markdown(
        source, extensions=["tables", "fenced_code", "toc", "attr_list", "md_in_html", "smarty"]
    )
    html = html.replace("<table>", '<div class="scroll" tabindex="0"><table>')
    return Markup(html.replace("</table>", "</table></div>"))


def split_sections(source: str) -> dict[str, str]:
    """The parts of a text, each opened by a line `<!-- name -->`. What comes first is "intro"."""
    parts = ["intro", *re.split(r"^<!-- ([\w-]+) -->$", source, flags=re.MULTILINE)]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def example(name: str) -> str:
    return (PROJECT / "examples" / name).read_text(encoding="utf-8")
