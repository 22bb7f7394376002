"""The manual: each file of docs/, as a page."""

import json
import re
import textwrap
from dataclasses import asdict
from functools import partial

from ..api_reference import with_api_reference
from ..assembly import Site
from ..search import search_library, sections
from ..text import PROJECT, render_markdown

INDEX = "README"
_LINK = re.compile(r"\]\(([\w-]+)\.md(#[\w-]+)?\)")


def add_pages(site: Site) -> None:
    files = sorted((PROJECT / "docs").glob("*.md"))
    sources = {path.stem: with_api_reference(path.read_text("utf-8")) for path in files}
    titles = {name: source.partition("\n")[0].lstrip("# ") for name, source in sources.items()}
    # The index's links give the order of the side menu.
    menu = {_address(name): titles[name] for name, _ in _LINK.findall(sources[INDEX])}
    bodies = {
        name: render_markdown(_LINK.sub(partial(_page_link, name), source))
        for name, source in sources.items()
    }
    index = [
        asdict(section)
        for name, body in bodies.items()
        for section in sections(_address(name), titles[name], body)
    ]
    search = {
        "sections": site.file("data/manual.json", json.dumps(index).encode()),
        "library": site.file("runtime/minisearch.js", search_library()),
        "root": "",
    }
    for name, source in sources.items():
        opening = render_markdown(source.split("\n\n")[1]).striptags()
        site.page(
            _address(name),
            "docs.html",
            title=titles[name],
            description=textwrap.shorten(opening, 200, placeholder="…"),
            styles=["docs.css"],
            scripts=["search.mjs"],
            body=bodies[name],
            search=search,
            menu=menu,
        )


def _page_link(page: str, link: re.Match[str]) -> str:
    return f"]({'../' * _address(page).count('/')}{_address(link[1])}{link[2] or ''})"


def _address(name: str) -> str:
    return "docs/" if name == INDEX else f"docs/{name}/"
