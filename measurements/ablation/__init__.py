"""Ablating attention heads and MLPs, for many masks at once."""

from .components import Component, Head, Mlp, parse_component
from .edits import Ablation, all_masks, margin
from .engine import Engine
from .prompts import Prompt

__all__ = [
    "Ablation",
    "Component",
    "Engine",
    "Head",
    "Mlp",
    "Prompt",
    "all_masks",
    "margin",
    "parse_component",
]
