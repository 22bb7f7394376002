"""The kinds of component that can be switched off. Each kind is one class, which knows its label,
its hook and its step on the cached path; nothing else asks which kind a component is."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from torch import Tensor
from torch.nn import Module
from torch.utils.hooks import RemovableHandle

from ...scoring.errors import InputError, quote
from .branching import Fork, HeadsStep, LayerPass, Step
from .weights import Block

GROUP_LETTER = re.compile(r"^[A-Z]:", re.IGNORECASE)  # a label may start with one, as in P:9.9


@dataclass(frozen=True, order=True)
class Component(ABC):
    """A part of one layer. Unless a kind says otherwise, a layer has one, and its output is its
    module's output, as wide as the residual stream."""

    layer: int

    noun: ClassVar[str]
    label: ClassVar[str]  # a format with a {} for each field
    module_name: ClassVar[str]  # a pattern for the end of the module's name, after its layer
    order: ClassVar[float]  # within a layer, kinds run from the lowest to the highest

    def __str__(self) -> str:
        return self.label.format(*vars(self).values())

    @property
    def title(self) -> str:
        """What a sentence calls it."""
        return str(self)

    @property
    def slot(self) -> int:
        """Its place among the layer's components of its kind."""
        return 0

    @classmethod
    def in_layer(cls, layer: int, config: Any) -> Sequence["Component"]:
        return [cls(layer)]

    @classmethod
    def output_size(cls, module: Any, config: Any) -> int:
        return int(config.hidden_size)

    @classmethod
    def hook(cls, module: Module, edit: Callable[[Tensor], Tensor]) -> RemovableHandle:
        """Pass the outputs of the layer's components of this kind through `edit`."""

        def after(_module: Module, _inputs: Any, output: Any) -> Any:
            if isinstance(output, tuple):  # a mixture of experts may add its router's scores
                return edit(output[0]), *output[1:]
            return edit(output)

        return module.register_forward_hook(after)

    @classmethod
    @abstractmethod
    def cached_step(cls, block: Block, slots: Sequence[int], head_dim: int) -> Step:
        """How the cached path switches off those in these slots of one layer."""


@dataclass(frozen=True, order=True)
class Head(Component):
    """An attention head. Its output is what it hands to the layer's output projection."""

    index: int

    noun = "head"
    label = "{}.{}"
    module_name = (
        r"(?:attn|self_attn|attention|self_attention|attn\.attention)"
        r"\.(?:c_proj|o_proj|out_proj|dense)"
    )
    order = 1

    @property
    def title(self) -> str:
        return f"head {self}"

    @property
    def slot(self) -> int:
        return self.index

    @classmethod
    def in_layer(cls, layer: int, config: Any) -> Sequence["Head"]:
        return [cls(layer, index) for index in range(config.num_attention_heads)]

    @classmethod
    def output_size(cls, module: Any, config: Any) -> int:
        inputs = module.in_features if hasattr(module, "in_features") else module.weight.shape[0]
        return int(inputs // config.num_attention_heads)

    @classmethod
    def hook(cls, module: Module, edit: Callable[[Tensor], Tensor]) -> RemovableHandle:
        return module.register_forward_pre_hook(lambda _, inputs: edit(inputs[0]))

    @classmethod
    def cached_step(cls, block: Block, slots: Sequence[int], head_dim: int) -> Step:
        return HeadsStep(block, slots, head_dim)


class Mlp(Component):
    """A layer's whole MLP."""

    noun = "MLP"
    label = "mlp{}"
    # Its last projection where it has one, since some MLPs add the residual stream themselves.
    module_name = (
        r"fc2|(?:mlp|ffn|feed_forward|block_sparse_moe)"
        r"(?:\.(?:c_proj|down_proj|dense_4h_to_h|fc_out|fc2))?"
    )
    order = 2

    @classmethod
    def cached_step(cls, block: Block, slots: Sequence[int], head_dim: int) -> Step:
        def step(layer: LayerPass, values: Tensor, fork: Fork) -> tuple[Tensor, Tensor]:
            attended, added = layer.outputs()
            return fork.inherited(attended), fork.inherited_or_replaced(added, values)

        return step


# Between them, these write all that a layer adds to the residual stream.
WHOLE_LAYER: tuple[type[Component], ...] = (Head, Mlp)


class HookPoint(NamedTuple):
    """Where outputs are replaced: one layer's components of one kind."""

    layer: int
    kind: type[Component]


def by_hook_point(components: Sequence[Component]) -> dict[HookPoint, list[int]]:
    """The components' places in the mask at each hook point, in the order that those run."""
    places: dict[HookPoint, list[int]] = {}
    for place, component in enumerate(components):
        places.setdefault(HookPoint(component.layer, type(component)), []).append(place)
    return dict(sorted(places.items(), key=lambda item: (item[0].layer, item[0].kind.order)))


def parse_component(label: str) -> Component:
    """The component that a label names.

    Args:
        label: `layer.head`, or `mlp` and a layer. Both count from 0.

    Returns:
        A `Head` or an `Mlp`.

    Example:
        >>> parse_component("9.6"), parse_component("mlp8")
        (Head(layer=9, index=6), Mlp(layer=8))
    """
    text = GROUP_LETTER.sub("", label.strip())
    for kind in Component.__subclasses__():
        pattern = r"(\d{1,4})".join(map(re.escape, kind.label.split("{}")))
        if found := re.fullmatch(pattern, text, re.IGNORECASE):
            return kind(*map(int, found.groups()))
    raise InputError(f"{quote(label)} is not a component. Write a head as 9.6, an MLP as mlp8.")
