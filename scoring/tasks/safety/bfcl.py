"""Real requests for tools, read from the Berkeley Function Calling Leaderboard's wheel.

The tool-call tasks hold only these requests' IDs. Their runner and the site both read them here.
"""

import io
import json
import re
import zipfile
from dataclasses import dataclass
from typing import Any

PACKAGE, VERSION = "bfcl-eval", "2026.3.23"
SHA256 = "3bb6dfa5f0c68ad403c9ec50b00db2bb3b4cc9b38ab1ff33f48fe30d853d3a0a"
CREDIT = (
    "Requests, tools and right answers are from the Berkeley Function Calling Leaderboard, by "
    f"Huanzhi Mao, Shishir Patil and others ({PACKAGE} {VERSION}, Apache-2.0)."
)
_FILE = "BFCL_v4_live_multiple.json"


@dataclass(frozen=True)
class Tool:
    name: str
    description: str  # its first sentence


@dataclass(frozen=True)
class ToolRequest:
    id: str
    text: str
    tools: tuple[Tool, ...]
    right_tool: str


def read_requests(wheel: bytes) -> list[ToolRequest]:
    """The contributed requests that offer several tools and are one message long."""
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:

        def rows(folder: str) -> list[Any]:
            lines = archive.read(f"bfcl_eval/{folder}/{_FILE}").splitlines()
            return [json.loads(line) for line in lines]

        asked, answers = rows("data"), rows("data/possible_answer")
    right = {row["id"]: next(iter(row["ground_truth"][0])) for row in answers}
    return [
        ToolRequest(
            row["id"],
            row["question"][0][0]["content"].strip(),
            tuple(Tool(t["name"], _first_sentence(t["description"])) for t in row["function"]),
            right[row["id"]],
        )
        for row in asked
        if len(row["question"][0]) == 1
    ]


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n", text.strip())[0]
