"""Ablating attention heads at the last position, for many masks at once."""

from .engine import Engine
from .terms import Ablation, Head, Prompt, all_masks, margin

__all__ = ["Ablation", "Engine", "Head", "Prompt", "all_masks", "margin"]
