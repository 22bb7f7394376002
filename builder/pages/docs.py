"""The manual: each file of docs/ as a page, and the sections that its search box ranks."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial

from markupsafe import Markup

from ..api_reference import with_api_reference
from ..packages import Pin, npm_files
from ..site import Site
from ..text import PROJECT, render_markdown

INDEX = "README"
_LINK = re.compile(r"\]\(([\w-]+)\.md(#[\w-]+)?\)")
MINISEARCH = Pin(
    "minisearch", "7.2.0", "cb3b8126a3ea65d6b387787294f0792b0ea4a40b70f8f37688066a5638e0218a"
)
_HEADING = re.compile(r'<h([123]) id="([^"]*)"[^>]*>(.*?)</h\1>', re.DOTALL)


@dataclass(frozen=True)
class Section:
    """A heading and the text under it. Its `id` is its address."""

    id: str
    page: str
    heading: str
    text: str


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
        for section in _sections(_address(name), titles[name], body)
    ]
    search = {
        "sections": site.file("data/manual.json", json.dumps(index).encode()),
        "library": site.file("runtime/minisearch.js", _search_library()),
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


def _sections(address: str, title: str, html: str) -> Iterator[Section]:
    parts = _HEADING.split(html)[1:]
    for at in range(0, len(parts), 4):
        level, anchor, heading, body = parts[at : at + 4]
        place = address if level == "1" else f"{address}#{anchor}"
        yield Section(place, title, Markup(heading).striptags(), Markup(body).striptags())


def _search_library() -> bytes:
    files = npm_files(MINISEARCH, ["LICENSE.txt", "dist/es/index.js"])
    return b"/*\n%b*/\n%b" % tuple(files.values())
