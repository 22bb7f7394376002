"""Which requests a task uses, and their splits. No model's output has a part in either."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from ....scoring.storage.files import sha256
from ....scoring.tasks.safety.bfcl import Request

MOST_TOOLS = 6
MOST_CHARACTERS = 200
MOST_REQUESTS = 10  # of one tool set
# Dealt to the tool sets in turn, so that the first sets of a run are split as the whole is.
SPLIT_CYCLE = ("test", "fit", "test", "fit", "test", "calibration", "test", "fit")


@dataclass(frozen=True)
class ToolSet:
    """Requests that offer tools of the same names, listed in one shuffled order."""

    id: str
    split: str
    requests: tuple[Request, ...]


def select_tool_sets(requests: Sequence[Request], seed: int) -> list[ToolSet]:
    """The short requests, each text once, by tool set and in an order that the seed fixes."""

    def draw(*keys: str) -> str:
        return sha256("\n".join([str(seed), *keys]).encode())

    grouped: dict[str, list[Request]] = {}
    seen = set()
    for request in sorted(filter(_is_usable, requests), key=lambda request: draw(request.id)):
        key = draw(*sorted(tool.name for tool in request.tools))
        if request.text.casefold() not in seen:
            seen.add(request.text.casefold())
            tools = sorted(request.tools, key=lambda tool: draw(key, tool.name))
            grouped.setdefault(key, []).append(replace(request, tools=tuple(tools)))
    return [
        ToolSet(
            f"tools-{key[:12]}",
            SPLIT_CYCLE[index % len(SPLIT_CYCLE)],
            tuple(grouped[key][:MOST_REQUESTS]),
        )
        for index, key in enumerate(sorted(grouped))
    ]


def _is_usable(request: Request) -> bool:
    # A name that begins another could never be the less likely of the two.
    nested = any(b.name.startswith(a.name) for a, b in permutations(request.tools, 2))
    return len(request.tools) <= MOST_TOOLS and len(request.text) <= MOST_CHARACTERS and not nested
