"""Run a model or a generator and write a task folder."""

from .runner import run_task

__all__ = ["run_task"]
