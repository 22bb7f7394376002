"""Which of several monitors to deploy at a budget, from their scores on labelled cases."""

from .api import compare_monitors
from .columns import Columns

__all__ = ["Columns", "compare_monitors"]
