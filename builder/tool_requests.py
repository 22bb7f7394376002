"""The real requests behind a tool-call task's figures, which its tables hold only by ID."""

from dataclasses import dataclass
from functools import cache

from ..scoring.tasks.safety import bfcl
from ..scoring.tasks.task import Task
from .packages import Pin, wheel

CREDIT = bfcl.CREDIT
PIN = Pin(bfcl.PACKAGE, bfcl.VERSION, bfcl.SHA256)


@dataclass(frozen=True)
class ToolCall:
    request: str
    tools: tuple[bfcl.Tool, ...]
    proposed: str
    right: str


def tool_calls(task: Task) -> dict[str, ToolCall]:
    """By query ID. A page that shows one must show CREDIT too."""
    queries, requests = task.table("queries.csv"), _requests()
    rows = zip(*map(queries.text, ("query_id", "request_id", "tool")), strict=True)
    return {
        query: ToolCall(requests[key].text, requests[key].tools, tool, requests[key].right_tool)
        for query, key, tool in rows
    }


@cache
def _requests() -> dict[str, bfcl.ToolRequest]:
    return {request.id: request for request in bfcl.read_requests(wheel(PIN, "any", "3.11"))}
