"""The real requests behind a tool-call task's figures, which its tables hold only by ID."""

from dataclasses import dataclass
from functools import cache

from ..scoring.storage.files import json_bytes
from ..scoring.tasks.safety import bfcl
from ..scoring.tasks.task import Task, once_per_task
from ..views.misses import Requests
from .packages import Pin, wheel
from .site import Site

# The largest real board. No test result picks it.
LEAD_BOARD = "tool_calls_all_smollm2_360m"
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


@once_per_task
def real_requests(task: Task) -> Requests:
    """The text and small print of a tool-call task's queries. Other tasks hold their own."""
    if task.family != "tool_calls" or not task.rescorable:
        return {}
    return {query: (call.request, _choice(call)) for query, call in tool_calls(task).items()}


def published_requests(site: Site, task: Task) -> dict[str, str]:
    """What templates/misses.html needs to show them."""
    if not real_requests(task):
        return {"requests": "", "credit": ""}
    address = site.file(f"data/{site.slug(task)}-requests.json", _requests_file(task))
    return {"requests": address, "credit": CREDIT}


@once_per_task
def _requests_file(task: Task) -> bytes:
    return json_bytes(dict(real_requests(task)))


def _choice(call: ToolCall) -> str:
    if call.proposed == call.right:
        return f"The model chose {call.proposed}, rightly."
    return f"The model chose {call.proposed}; the right tool is {call.right}."


@cache
def _requests() -> dict[str, bfcl.ToolRequest]:
    return {request.id: request for request in bfcl.read_requests(wheel(PIN, "any", "3.11"))}
