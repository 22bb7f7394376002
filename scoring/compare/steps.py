from ..safety.steps import Steps, finish

__all__ = ["Steps", "finish"]
