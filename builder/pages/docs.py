"""The manual: each file of docs/ as a page, with its pictures, its menu and its search."""

import re
import textwrap
from functools import partial

from markupsafe import Markup

from ..api_reference import with_api_reference
from ..manual_search import search_files
from ..site import Site
from ..text import PROJECT, render_markdown

DOCS = PROJECT / "docs"
INDEX = "README"
# The first page's sections whose links make the menu.
KINDS = ("Tutorials", "Guides", "Reference")
# A link is written to work in the repository too, so one to the site names its source there.
_LINK = re.compile(
    r"\]\((?:(?P<page>[\w-]+)\.md|(?P<picture>pictures/[\w-]+\.svg)"
    r"|\.\./site/(?P<section>\w+)\.md|\.\./(?P<board>leaderboards/\w+/))(?P<anchor>#[\w-]+)?\)"
)


def add_pages(site: Site) -> None:
    files = sorted(DOCS.glob("*.md"))
    sources = {path.stem: with_api_reference(path.read_text("utf-8")) for path in files}
    titles = {name: source.partition("\n")[0].lstrip("# ") for name, source in sources.items()}
    bodies = {_address(name): _body(site, name, source) for name, source in sources.items()}
    search = search_files(site, bodies)
    menu = {
        kind: {_address(name): titles[name] for name in _listed(sources[INDEX], kind)}
        for kind in KINDS
    }
    for name, source in sources.items():
        opening = render_markdown(source.split("\n\n")[1]).striptags()
        site.page(
            _address(name),
            "docs.html",
            title=titles[name],
            description=textwrap.shorten(opening, 200, placeholder="…"),
            styles=["docs.css"],
            scripts=["search.mjs", "moved.mjs"],
            body=bodies[_address(name)],
            search=search,
            menu=menu,
            moved=_moved_from(name, titles),
        )


def _address(name: str) -> str:
    return "docs/" if name == INDEX else f"docs/{name}/"


def _body(site: Site, name: str, source: str) -> Markup:
    html = str(render_markdown(_LINK.sub(partial(_site_link, site, name), source)))
    html = html.replace('<pre><code class="language-text">', '<pre class="output"><code>')
    # Code scrolls sideways instead of wrapping, so the keyboard must be able to reach it.
    return Markup(html.replace("<pre", '<pre tabindex="0"'))


def _site_link(site: Site, page: str, link: re.Match[str]) -> str:
    if link["page"]:
        target = _address(link["page"])
    elif link["picture"]:
        target = site.file(f"docs/{link['picture']}", (DOCS / link["picture"]).read_bytes())
    else:
        target = link["board"] or f"{link['section']}/"
    return f"]({'../' * _address(page).count('/')}{target}{link['anchor'] or ''})"


def _listed(index: str, kind: str) -> list[str]:
    section = index.partition(f"\n## {kind}\n")[2].partition("\n## ")[0]
    return [link["page"] for link in _LINK.finditer(section) if link["page"]]


def _moved_from(page: str, titles: dict[str, str]) -> dict[str, tuple[str, str]]:
    """Each anchor that an earlier release had on this page, with its new address and title."""
    moved = {}
    for line in (DOCS / "moved.txt").read_text("utf-8").splitlines():
        if line.startswith(f"{page}#"):
            old, new = line.removeprefix(f"{page}#").split()
            name, mark, anchor = new.partition("#")
            moved[old] = (_address(name) + mark + anchor, titles[name])
    return moved
