"""PyTorch's own layers, as the translator writes them."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from torch import nn

from tensor_recipes.errors import TranslationError
from tensor_recipes.frameworks.common.formatting import laid_out
from tensor_recipes.frameworks.common.framework import Reading
from tensor_recipes.frameworks.live import LiveLayer, is_native, read_live
from tensor_recipes.frameworks.torch import FRAMEWORK as PYTORCH
from tensor_recipes.frameworks.torch import runtime
from tensor_recipes.layers import (
    Activation,
    Attention,
    Dropout,
    Flatten,
    Layer,
    Linear,
    Pad,
    Recurrent,
    Softmax,
)
from tensor_recipes.layers.refusals import Refusal, UnsupportedError
from tensor_recipes.layers.shapes import Shape
from tensor_recipes.porting.models.graph import Call, Value, is_symbolic, values_in
from tensor_recipes.porting.models.targets import Target
from tensor_recipes.translation.compositions import compose
from tensor_recipes.translation.loader import loader
from tensor_recipes.translation.program import Program

# On one sample, these are ported from their operators.
_ANY_AXES = Linear | Softmax | Attention


@dataclass
class Leaf:
    module: Any
    reading: Reading
    program: Program
    target: Target
    adds_batch: bool  # PyTorch's layers also take one sample alone, and the target's may not.

    @classmethod
    def of(cls, call: Call, target: Target) -> "Leaf | None":
        """None if its steps are to be ported instead. Raises if it has none, and is refused."""
        module, given = call.module, values_in(call.arguments)
        has_parts = any(name != "out_proj" for name in module._modules)
        if not given or has_parts or module._forward_pre_hooks:
            return None
        shape = tuple(None if is_symbolic(size) else size for size in given[0].shape)
        if isinstance(module, nn.Dropout2d) and is_native(module) and len(shape) == 3:
            module = nn.Dropout1d(module.p)  # PyTorch takes these for batch, channels and length.
        live = read_live(module, shape)
        if adds_batch := _lacks_batch(live, shape):
            live = read_live(module, (None, *shape))
        if adds_batch and live.layer and not _takes_added_batch(live.layer, target):
            raise TranslationError("Its input has no batch axis, which `x[None]` would add.")
        try:
            if not live.reading:
                raise live.refusal or TranslationError(f"{live.built_in} has no translation.")
            layer = live.reading.layer
            if not _suits(layer, call, target):
                raise TranslationError(f"This input to {live.built_in} has no translation.")
            program = compose(target.framework, layer, is_own=False)
            program.needs_class |= any(holder.setup for holder in program.holders.values())
        except TranslationError:
            if call.is_opaque:
                raise
            return None
        return cls(module, live.reading, program, target, adds_batch)

    @property
    def layer(self) -> Layer:
        return self.reading.layer

    @property
    def is_elementwise(self) -> bool:
        layer = self.layer
        return isinstance(layer, Activation) or (isinstance(layer, Dropout) and not layer.rank)

    @property
    def attribute(self) -> str:
        """A name for it, such as `max_pool`."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|\dd$", "_", type(self.module).__name__)
        return words.strip("_").lower()

    def notes(self) -> list[str]:
        name = type(self.module).__name__
        peculiar = self.target.framework.peculiarities(self.layer)
        return [
            f"{name}: {note}"
            for note in (*self.program.notes, *peculiar)
            if "need_weights" not in note
        ]

    def is_like(self, other: "Leaf") -> bool:
        return self.layer == other.layer and self.program.code(()) == other.program.code(())

    @cached_property
    def constructor(self) -> str | None:
        """None if it needs a class of its own."""
        if not (layers := self.program.layers):
            return None
        shape = self.target.framework.input_shape(self.layer)
        if len(layers) > 1:
            return self.target.framework.writer.sequence(layers, repr(shape))
        needs_build = self.target.is_keras and self.layer.weights
        return f"built({layers[0]}, {shape})" if needs_build else layers[0]

    def stored_as(self, key: str) -> tuple[str, tuple[int, ...]] | None:
        """The attribute for a weight of PyTorch's, and the axes that give PyTorch's order."""
        if not (self.constructor and self.program.is_native and self.program.holders):
            return None
        for stored in next(iter(self.program.holders.values())).arrays(self.target.framework):
            moves = stored.moves.undone().steps
            if stored.roles == (key,) and [move.action for move in moves] in ([], ["transpose"]):
                return stored.name, moves[0].numbers if moves else ()
        return None

    def copy_weights_to(self, layer: Any, namespace: dict[str, Any]) -> None:
        if not self.layer.weights:
            return
        scope = {**namespace, "np": np}
        exec(laid_out(loader(self.program, self.reading)), scope)
        state = self.module.state_dict()
        stored = PYTORCH.stored(self.layer, self.reading.api)
        scope["load_weights"](layer, *(runtime.read(state[each.name]) for each in stored))


def _lacks_batch(live: LiveLayer, shape: Shape) -> bool:
    if not live.layer or isinstance(live.layer, _ANY_AXES):
        return False
    try:
        live.layer.output_shape((None,) * len(shape))
    except TranslationError as refusal:
        return isinstance(refusal, UnsupportedError) and refusal.reason is Refusal.UNBATCHED
    return False


def _takes_added_batch(layer: Layer, target: Target) -> bool:
    return not isinstance(layer, Recurrent) and not (target.is_keras and layer.weights)


def _suits(layer: Layer, call: Call, target: Target) -> bool:
    x, *others = call.arguments.values()
    if not isinstance(x, Value):
        return False
    if isinstance(layer, Recurrent | Attention):
        return x.ndim == 3
    if x.ndim < 2 and isinstance(layer, Linear):  # The targets' layers need a batch axis.
        return False
    if isinstance(layer, Softmax):  # Its operator follows the layout, and allows for -inf.
        return False
    if isinstance(layer, Activation) and layer.function == "Softplus" and not target.is_keras:
        return False  # Its operator keeps the digits of a small result.
    # Which axis these take in Keras depends on where their input came from.
    depends_on_layout = target.is_keras and isinstance(layer, Flatten | Pad) and x.ndim < 4
    is_one_tensor = isinstance(call.result, Value) and all(other is None for other in others)
    return is_one_tensor and not depends_on_layout
