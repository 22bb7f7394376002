"""Which of several monitors to deploy at a budget, from their scores on labelled cases."""

from ..inputs.columns import Columns
from .api import compare_monitors

__all__ = ["Columns", "compare_monitors"]
