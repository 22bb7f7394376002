"""What the manual's search box needs: the sections' text, and the library that ranks them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markupsafe import Markup

from .downloads import Pin, npm_files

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


def sections(address: str, title: str, html: str) -> Iterator[Section]:
    parts = _HEADING.split(html)[1:]
    for at in range(0, len(parts), 4):
        level, anchor, heading, body = parts[at : at + 4]
        place = address if level == "1" else f"{address}#{anchor}"
        yield Section(place, title, Markup(heading).striptags(), Markup(body).striptags())


def search_library() -> bytes:
    files = npm_files(MINISEARCH, ["LICENSE.txt", "dist/es/index.js"])
    return b"/*\n%b*/\n%b" % tuple(files.values())
