"""Collects the steps of a translation, and writes them as one layer, a sequence or a class."""

import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tensor_recipes.frameworks.common.formatting import INDENT, laid_out, literal
from tensor_recipes.frameworks.common.framework import Framework
from tensor_recipes.frameworks.common.storage import Moves, Stored
from tensor_recipes.layers import Layer, Sizes
from tensor_recipes.layers.refusals import Refusal, UnsupportedError
from tensor_recipes.layers.shapes import channels_to_end
from tensor_recipes.translation.natives import Native, native_layer

_STANDARD_IMPORTS = {
    "functools": "import functools",
    "itertools": "import itertools",
    "math": "import math",
}


@dataclass(frozen=True)
class _Step:
    statement: str
    layer: str | None = None  # a layer that does the same


class Origin(NamedTuple):
    """The source's array that an array of the code is made from."""

    role: str
    moves: Moves | None = None


@dataclass
class Holder:
    """A native layer that holds weights; or, with none, the class that is being written."""

    native: Native | None
    layer: Layer
    shapes: dict[str, Sizes]
    origins: dict[str, Origin]  # Both by its own roles.
    setup: list[str] = field(default_factory=list)  # Statements, with {0} for the layer.

    def arrays(self, target: Framework) -> Iterable[Stored]:
        if self.native:
            return target.stored(self.layer, self.native.api)
        return [Stored(role, (role,), Moves(shape)) for role, shape in self.shapes.items()]


class Program:
    """Axes are given with the channels first, and written in the target's layout."""

    def __init__(self, target: Framework, layer: Layer) -> None:
        self.target, self.writer, self.templates = target, target.writer, target.writer.templates
        self.layer = layer
        self.ndim = len(layer.input_shape or ()) or None
        self.holders: dict[str, Holder] = {}
        self.parameters = "x"  # Of the forward method.
        self.needs_class = False
        self.notes: list[str] = []
        self._steps: list[_Step] = []
        self._children: dict[str, str] = {}
        self.helpers: dict[str, None] = {}

    def native(self, layer: Layer) -> Native | None:
        return native_layer(self.target, layer)

    def require_native(self, layer: Layer) -> Native:
        if native := self.native(layer):
            return native
        raise UnsupportedError(f"This {layer.torch_name} for {self.target.title}", Refusal.TARGET)

    def use_native(self, name: str, layer: Layer) -> bool:
        """Apply the target's own layer, if it has one that is exact."""
        if native := self.native(layer):
            self.apply(name, native, layer)
        return native is not None

    def operation(self, name: str, *arguments: object) -> str:
        """A call to a function that the frameworks all have. Text is taken for code."""
        written = (value if isinstance(value, str) else literal(value) for value in arguments)
        return f"{self.templates.operations}.{name}({', '.join(written)})"

    def parameter(self, role: str, shape: Sizes, fill: Literal["ones", "zeros"]) -> str:
        self._children[role] = self.templates.parameter.format(
            shape=literal(shape if shape[1:] else shape[0]), fill=fill
        )
        self.holders[""] = Holder(None, self.layer, {role: shape}, {role: Origin(role)})
        return f"self.{role}"

    def axis(self, axis: int) -> int:
        if self.target.channels_last and self.ndim:
            return channels_to_end(tuple(range(self.ndim))).index(axis)
        return axis

    def size(self, axis: int) -> str:
        return f"{self.templates.shape.format(x='x')}[{self.axis(axis)}]"

    def sliced(self, slices: Mapping[int, str], x: str = "x") -> str:
        at = {self.axis(axis): text for axis, text in slices.items() if text != ":"}
        if not at:
            return x
        parts = [at.get(axis, ":") for axis in range(min(0, *at), max(-1, *at) + 1)]
        return f"{x}[{'..., ' * (min(at) < 0)}{', '.join(parts)}]"

    def why(self, reason: str) -> None:
        if _Step(f"# {reason}") not in self._steps:
            self.line(f"# {reason}")

    def line(self, statement: str) -> None:
        self._steps.append(_Step(statement))

    def lines(self, statements: str) -> None:
        self._steps += map(_Step, statements.strip().splitlines())

    def do(self, expression: str, layer: str | None = None, x: str = "x") -> None:
        """Give `x` a new value. If every step has a `layer`, no class is needed."""
        if expression != x:
            self._steps.append(_Step(f"{x} = {expression}", layer if x == "x" else None))

    def keep(self, slices: Mapping[int, str], layer: str | None = None, x: str = "x") -> None:
        """Make `x` a slice of itself."""
        expression = self.sliced(slices, x)
        if self.templates.dense and expression != x:
            self.why(f"{self.target.title}'s pools refuse a slice unless it is copied.")
            expression = self.templates.dense.format(expression)
        self.do(expression, layer, x)

    def child(self, name: str, native: Native) -> str:
        self._children[name] = native.text
        return f"self.{name}"

    def hold(
        self, name: str, native: Native, layer: Layer, origins: Mapping[str, Origin] | None = None
    ) -> str:
        """A child, which is where `load_weights` copies to if it has weights."""
        if shapes := layer.weights:
            # A child that is named after a part of the source takes that part's weights.
            part = f"{name}_" * any(role.startswith(f"{name}_") for role in self.layer.weights)
            same = {role: Origin(part + role) for role in shapes}
            self.holders[name] = Holder(native, layer, shapes, {**same, **(origins or {})})
        if layer.training_only:
            lacking = (mismatch.setting for mismatch in layer.mismatches(native.read(layer)))
            self.notes += [f"In training alone, {layer.training_only[s]}." for s in lacking]
        return self.child(name, native)

    def apply(self, name: str, native: Native, layer: Layer) -> None:
        self.do(f"{self.hold(name, native, layer)}(x)", native.text)

    def helper(self, code: str) -> None:
        self.helpers[code.strip()] = None

    @property
    def layers(self) -> list[str] | None:
        """The steps as layers, if they need no class."""
        layers = [step.layer for step in self._steps if not step.statement.startswith("#")]
        has_setup = any(holder.setup for holder in self.holders.values())
        # A Keras Sequential is built for one rank, and Dense takes any.
        loses_rank = self.target.channels_last and not self.layer.follows_layout
        if self.needs_class or (len(layers) > 1 and (has_setup or loses_rank)):
            return None
        return [layer for layer in layers if layer] if layers and all(layers) else None

    @property
    def is_native(self) -> bool:
        return len(self.layers or ()) == 1

    def path_to(self, child: str) -> str:
        """An expression for it, in terms of `layer`."""
        if self.layers is None:
            return f"layer.{child}" if child else "layer"
        place = self.layers.index(self._children[child])
        return "layer" if self.is_native else self.templates.child.format(place)

    def code(self, loader: Iterable[str]) -> str:
        class_name = self.layer.name
        if self.layers is None:
            blocks = [
                *(helper.split("\n") for helper in self.helpers),
                self.class_lines(class_name),
            ]
            if decorator := self.templates.decorator:
                # Saved models find a class by this name, so two classes must not share it.
                digest = zlib.crc32("".join(map(laid_out, blocks)).encode())
                blocks[-1].insert(0, decorator.format(f"port_{digest:08x}"))
            blocks.append([f"layer = {class_name}()"])
        else:
            reasons = [step.statement for step in self._steps if not step.layer]
            blocks = [[*reasons, *self._assignment(self.layers)]]
        if loader := list(loader):
            blocks.append(loader)
        body = "\n\n".join(map(laid_out, blocks))
        return imports_for(body, self.target) + "\n" * (1 + (self.layers is None)) + body

    def _input_shape(self, layer: Layer) -> str:
        return literal(self.target.input_shape(layer))

    def _setup(self, child: str, owner: str) -> list[str]:
        if not (holder := self.holders.get(child)):
            return []
        built = self.writer.build(owner, holder.layer, self._input_shape(holder.layer))
        return [*built, *(statement.format(owner) for statement in holder.setup)]

    def _assignment(self, layers: list[str]) -> list[str]:
        if not self.is_native:
            return [f"layer = {self.writer.sequence(layers, self._input_shape(self.layer))}"]
        return [f"layer = {layers[0]}", *self._setup(next(iter(self._children), ""), "layer")]

    def class_lines(self, name: str) -> list[str]:
        members = []
        if self._children:
            parameters, passed_on = self.templates.init
            body = [f"super().__init__({passed_on})"]
            for child, text in self._children.items():
                body += [f"self.{child} = {text}", *self._setup(child, f"self.{child}")]
            members += [f"def __init__({parameters}):", *_indented(body), ""]
        body = [step.statement for step in self._steps]
        if body and body[-1].startswith("x = "):
            body[-1] = body[-1].replace("x =", "return", 1)
        elif not (body and body[-1].startswith("return ")):
            body.append("return x")
        members += [f"def {self.templates.forward}(self, {self.parameters}):", *_indented(body)]
        return [f"class {name}({self.templates.module}):", *_indented(members)]


def imports_for(body: str, target: Framework) -> str:
    used = set(re.findall(r"(?<![\w.])(\w+)\.\w", re.sub(r'#.*|""".*"""', "", body)))
    groups = []
    for table in (_STANDARD_IMPORTS, {"np": "import numpy as np", **target.writer.imports}):
        needed = [line for name, line in table.items() if name in used]
        lines = sorted(line for line in needed if line.startswith("import"))
        if members := [line.split() for line in needed if line.startswith("from")]:
            lines.append(f"from {members[0][1]} import {', '.join(m[-1] for m in members)}")
        groups.append(laid_out(lines))
    return "\n".join(filter(None, groups))


def _indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line if line else line for line in lines]
