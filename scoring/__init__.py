"""Read tasks and predictions, decide, score and compare. The names below are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import score, score_control, score_observer
    from .compare.comparison import compare_monitors
    from .core.ridge import fit_ridge
    from .errors import InputError
    from .inputs.columns import Columns
    from .plan.api import make_plan
    from .plan.decide import load_plan
    from .tasks.catalogue import list_tasks, load_task
    from .tasks.control.contract import Controller, ControlObserver, ControlRequest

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
    "Columns": ".inputs.columns",
    "ControlObserver": ".tasks.control.contract",
    "ControlRequest": ".tasks.control.contract",
    "Controller": ".tasks.control.contract",
    "InputError": ".errors",
    "compare_monitors": ".compare.comparison",
    "fit_ridge": ".core.ridge",
    "list_tasks": ".tasks.catalogue",
    "load_plan": ".plan.decide",
    "load_task": ".tasks.catalogue",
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
