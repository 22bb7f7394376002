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
# The sets whose requests offer several tools and need one call: users' own, and the authors'.
SETS = ("live_multiple", "multiple")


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
    """The requests of SETS that are one message long. An ID is its set's name and a number."""
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:

        def rows(folder: str) -> list[Any]:
            files = (archive.read(f"bfcl_eval/{folder}/BFCL_v4_{name}.json") for name in SETS)
            return [json.loads(line) for file in files for line in file.splitlines()]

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
