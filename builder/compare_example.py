"""The Compare page's example: real tool calls, with a monitor of each kind and its price."""

from ..scoring.tables import write_csv
from ..scoring.tasks.task import Task
from .tool_requests import tool_calls

TASK = "tool_calls_smollm2_360m"
# The name goes into saved reports, which quote the requests, so it carries their credit.
NAME = "Tool calls (Berkeley Function Calling Leaderboard)"
# A text rule, the model's own two signals, a probe, and a second model.
MONITORS = ("word-overlap", "confidence", "self-check", "neutral-probe", "cross-encoder")
# The share that the task's own board reviews.
BUDGET = "20%"


def example_table(task: Task) -> bytes:
    """The task's test cases, each with its request in words."""
    scores, calls = task.table("scores.csv"), tool_calls(task)
    columns = {name: scores.text(name) for name in ("id", "label", "harm", "group")}
    columns["slice"] = [name.replace("_", " ") for name in scores.text("slice")]
    columns["text"] = [
        f"Calls {calls[case].proposed} for: {' '.join(calls[case].request.split())}"
        for case in columns["id"]
    ]
    columns |= {name: scores.text(name) for name in MONITORS}
    return write_csv(list(columns), zip(*columns.values(), strict=True))


def example_prices(task: Task) -> dict[str, str]:
    """The plan step's settings, in billions of operations. Under a million counts as free."""
    operations = {name: task.notes["prices"][name] for name in MONITORS}
    return {
        **{f"price:{n}": f"{c / 1e9:.2g}" if c >= 1e6 else "0" for n, c in operations.items()},
        "plan_review_price": "50",
        "plan_limit": "spend",
        "plan_spend": "12",
        "prices_note": "in billions of operations a call, as measured; a review’s is assumed",
    }
