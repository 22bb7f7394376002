"""What the manual's search box needs: the sections that it ranks, and its libraries."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Literal

from markupsafe import Markup

from .packages import Pin, npm_files
from .site import Site

GLOSSARY = "docs/glossary/"
# Each library's version and SHA-256, and the files of its licence and its module.
LIBRARIES = {
    "minisearch": (
        "7.2.0",
        "cb3b8126a3ea65d6b387787294f0792b0ea4a40b70f8f37688066a5638e0218a",
        ["LICENSE.txt", "dist/es/index.js"],
    ),
    "stemmer": (
        "2.0.1",
        "e94a3698cc7c6efcd2a9f29e94868c64c03416e86a1eea355bb3e5b059608900",
        ["license", "index.js"],
    ),
    "stopword": (
        "3.1.5",
        "4c230a36788c5f8d5fcb21a38dca59e38d2cc7459b6a4604d97f972cd2c9dd5d",
        ["LICENSE", "src/stopwords_eng.js"],
    ),
}
_HEADING = re.compile(r'<h([123]) id="([^"]*)"[^>]*>(.*?)</h\1>', re.DOTALL)
# What a command prints uses many words and explains none.
_OUTPUT = re.compile(r'<pre [^>]*class="output">.*?</pre>', re.DOTALL)


@dataclass(frozen=True)
class Section:
    """A heading and the text under it. Its `id` is its address."""

    id: str
    kind: Literal["title", "term", "section"]
    page: str
    heading: str
    text: str


def search_files(site: Site, bodies: Mapping[str, str]) -> dict[str, str]:
    """Publish them, given each page's HTML by its address, and return where each is."""
    index = [asdict(one) for address, html in bodies.items() for one in _sections(address, html)]
    files = {"root": "", "sections": site.file("data/manual.json", json.dumps(index).encode())}
    for name, (version, digest, members) in LIBRARIES.items():
        licence, module = npm_files(Pin(name, version, digest), members).values()
        files[name] = site.file(f"runtime/{name}.js", b"/*\n%b*/\n%b" % (licence, module))
    return files


def _sections(address: str, html: str) -> Iterator[Section]:
    parts = [Markup(part).striptags() for part in _HEADING.split(_OUTPUT.sub("", html))[1:]]
    title, opening = parts[2:4]
    yield Section(address, "title", title, title, opening)
    for at in range(4, len(parts), 4):
        anchor, heading, text = parts[at + 1 : at + 4]
        place = f"{address}#{anchor}"
        yield Section(place, "term" if address == GLOSSARY else "section", title, heading, text)
