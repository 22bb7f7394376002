"""Ablating attention heads and MLPs, for many masks at once."""

from .engine import Engine
from .terms import Ablation, Head, Mlp, Prompt, all_masks, margin, parse_component

__all__ = ["Ablation", "Engine", "Head", "Mlp", "Prompt", "all_masks", "margin", "parse_component"]
