"""Run a model or a generator and write a task folder. The names below are the public API.

Importing them needs no torch: each loads it when it is called.
"""

from .effects.api import measure_effects, open_task
from .runner import run_task
from .safety.api import measure_safety
from .safety.predicting import load_monitor

__all__ = ["load_monitor", "measure_effects", "measure_safety", "open_task", "run_task"]
