"""The manual: each file of docs/, as a page."""

import re
import textwrap
from functools import partial

from ..draft import Site
from ..text import PROJECT, render_markdown

INDEX = "README"
_LINK = re.compile(r"\]\(([\w-]+)\.md(#[\w-]+)?\)")


def add_pages(site: Site) -> None:
    files = sorted((PROJECT / "docs").glob("*.md"))
    sources = {path.stem: path.read_text(encoding="utf-8") for path in files}
    titles = {name: source.partition("\n")[0].lstrip("# ") for name, source in sources.items()}
    # The index's links give the order of the side menu.
    menu = {_address(name): titles[name] for name, _ in _LINK.findall(sources[INDEX])}
    for name, source in sources.items():
        linked = _LINK.sub(partial(_page_link, name), source)
        opening = render_markdown(source.split("\n\n")[1]).striptags()
        site.page(
            _address(name),
            "docs.html",
            title=titles[name],
            description=textwrap.shorten(opening, 200, placeholder="…"),
            styles=["docs.css"],
            body=render_markdown(linked),
            menu=menu,
        )


def _page_link(page: str, link: re.Match[str]) -> str:
    return f"]({'../' * _address(page).count('/')}{_address(link[1])}{link[2] or ''})"


def _address(name: str) -> str:
    return "docs/" if name == INDEX else f"docs/{name}/"
