"""Files named by their content, so that no visitor mixes an old script with new data."""

import re
from pathlib import Path, PurePosixPath

from ..scoring.storage.files import sha256

STATIC = Path(__file__).parent.parent / "static"
_SIBLING = re.compile(r'"\./([\w.-]+\.mjs)"')
_IMPORTED = re.compile(r'^import\b[^;]*?"\./([\w.-]+\.mjs)"', re.MULTILINE)


def digest(data: bytes) -> str:
    return sha256(data)[:12]


def hashed_name(address: str, data: bytes) -> str:
    path = PurePosixPath(address)
    return str(path.with_name(f"{path.stem}.{digest(data)}{path.suffix}"))


class Assets:
    """The files of static/, published on first use."""

    def __init__(self, published: dict[str, bytes]) -> None:
        self._published = published
        self._addresses: dict[str, str] = {}
        self._imports: dict[str, list[str]] = {}

    def address(self, name: str) -> str:
        if name not in self._addresses:
            data = (STATIC / name).read_bytes()
            if name.endswith(".mjs"):
                # A module's hash covers the modules that it names, and so all that they name.
                source = data.decode()
                self._imports[name] = _IMPORTED.findall(source)
                data = _SIBLING.sub(self._hashed_sibling, source).encode()
            self._addresses[name] = hashed_name(f"static/{name}", data)
            self._published[self._addresses[name]] = data
        return self._addresses[name]

    def imports_of(self, name: str) -> set[str]:
        """Every module that loading `name` loads."""
        self.address(name)
        return {found for one in self._imports[name] for found in (one, *self.imports_of(one))}

    def _hashed_sibling(self, match: re.Match[str]) -> str:
        return f'"./{PurePosixPath(self.address(match[1])).name}"'
