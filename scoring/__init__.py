"""Read tasks and predictions, decide, score and compare. The names below are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import score, score_control, score_observer
    from .catalogue import list_tasks, load_task
    from .compare import Columns, compare_monitors
    from .control.contract import Controller, ControlObserver, ControlRequest
    from .errors import InputError
    from .plan.api import make_plan
    from .plan.loading import load_plan
    from .ridge import fit_ridge

__all__ = [
    "Columns",
    "ControlObserver",
    "ControlRequest",
    "Controller",
    "InputError",
    "compare_monitors",
    "fit_ridge",
    "list_tasks",
    "load_plan",
    "load_task",
    "make_plan",
    "score",
    "score_control",
    "score_observer",
]

# Each is imported on first use, so that a command or a page starts with only what it needs.
_HOMES = {
    "Columns": ".monitors.columns",
    "ControlObserver": ".control.contract",
    "ControlRequest": ".control.contract",
    "Controller": ".control.contract",
    "InputError": ".errors",
    "compare_monitors": ".compare",
    "fit_ridge": ".ridge",
    "list_tasks": ".catalogue",
    "load_plan": ".plan.loading",
    "load_task": ".catalogue",
    "make_plan": ".plan.api",
    "score": ".api",
    "score_control": ".api",
    "score_observer": ".api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)

    def __dir__() -> list[str]:
        return __all__
