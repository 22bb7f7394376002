"""Read tasks and predictions, decide, score and compare. The names below are the public API."""

from .catalogue import list_tasks, load_task
from .errors import InputError
from .result import score, score_observer
from .ridge import fit_ridge

__all__ = ["InputError", "fit_ridge", "list_tasks", "load_task", "score", "score_observer"]
