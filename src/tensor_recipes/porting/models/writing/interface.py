"""The method of the whole model: the original's arguments and results, and the guards on them."""

import inspect
import textwrap
from typing import Any

import sympy

from tensor_recipes.errors import PortingError
from tensor_recipes.frameworks.common.formatting import tuple_of
from tensor_recipes.layers.shapes import channels_to_end
from tensor_recipes.porting.models.graph import Graph, Op, Value, is_symbolic, values_in
from tensor_recipes.porting.models.operators import ELEMENTWISE
from tensor_recipes.porting.models.writing.blocks import Block, operands_of
from tensor_recipes.porting.models.writing.bodies import BodyWriter, Method
from tensor_recipes.porting.models.writing.scope import Held, Scope, Variable
from tensor_recipes.porting.models.writing.sizes import SizePrinter
from tensor_recipes.porting.models.writing.syntax import identifier, unique, variable_name
from tensor_recipes.porting.nesting import leaves

_SPATIAL = {3: ["length"], 4: ["height", "width"], 5: ["depth", "height", "width"]}
_MOVES = ("pad", "getitem", "setitem", "cat", "flip", "roll", "repeat", "expand")
_KEEP_CHANNELS = {*ELEMENTWISE, *_MOVES}
_ON_CHANNELS = ("conv", "upsample", "pool", "batch_norm", "group_norm", "instance_norm")
_PLAIN = (bool, int, float, str, type(None))


class Interface:
    def __init__(self, graph: Graph, block: Block, writer: BodyWriter) -> None:
        self.graph, self.block, self.writer, self.target = graph, block, writer, writer.target
        self.images = [value for value in graph.inputs if _is_image(value, block, graph)]
        self.notes: list[str] = []
        self.parameters: list[str] = []
        self.described: dict[str, str] = {}  # Each tensor that it takes, and its shape.
        self.results_last: list[bool] = []
        self.takes_flags = False
        self.size_names: dict[Any, str] = {}  # As messages call them, so no two are alike.
        given = leaves(graph.root.arguments).items()
        owners = {value: str(place[0]) for place, value in given if isinstance(value, Value)}
        self.input_names = [owners.get(value, "input") for value in graph.inputs]
        known = _sizes_of_sequences(block)
        for value, owner in zip(graph.inputs, self.input_names, strict=True):
            names = [
                "batch",
                *(["channels", *_SPATIAL[value.ndim]] if value in self.images else ["length"]),
            ]
            for size, name in zip(value.shape, [*names, *["size"] * value.ndim], strict=False):
                if isinstance(size, sympy.Symbol) and size not in self.size_names:
                    name = known.get(size, name)
                    is_taken = list(self.size_names.values()).__contains__
                    shown = f"{identifier(owner)}_{name}" if is_taken(name) else name
                    writer.size_names[size], self.size_names[size] = name, unique(shown, is_taken)

    def docstring(self) -> str:
        lines = [f"{name}: {shape}" for name, shape in self.described.items()]
        places = (at for at, x in leaves(self.graph.root.result).items() if isinstance(x, Value))
        if turned := [
            "result" + "".join(f"[{key!r}]" for key in place)
            for place, is_last in zip(places, self.results_last, strict=True)
            if is_last
        ]:
            lines += ["", *textwrap.wrap(f"The channels come last in {', '.join(turned)}.", 80)]
        text = "\n".join(["Takes these tensors.", "", *lines, ""])
        return '"""' + text.replace("\\", "\\\\").replace('"', '\\"') + '"""'

    def is_last(self, value: Value) -> bool:
        return self.target.is_keras and value in self.images

    def sizes_of(self, value: Value) -> tuple[Any, ...]:
        """Of an input, in the port's order."""
        return channels_to_end(value.shape) if self.is_last(value) else value.shape

    def write(self, conditions: dict[Any, bool], in_training: str) -> None:
        """`conditions` must hold of the input's sizes. True marks those of the original too."""
        method = self.writer.begin(self.block.member)
        scope = method.scope
        self._take_arguments(method)
        for holds, original_raises in conditions.items():
            message = f"This port needs {SizePrinter(self.size_names.get).as_text(holds)}."
            test = scope.code(~holds)
            if self.target.is_keras and original_raises:  # A traced size is a tensor.
                test = f"isinstance({scope.code(holds.lhs)}, int) and {test}"
            scope.line(f"if {test}: raise ValueError({message!r})")
        if in_training:
            scope.line(f"if {self.target.training}: raise NotImplementedError({in_training!r})")
        self.writer.steps(method, self.block)
        self.writer.reach(method, values_in(self.graph.root.result))
        scope.line(f"return {self._result(scope, self.graph.root.result)}")
        method.body = scope.finished()

    def _take_arguments(self, method: Method) -> None:
        scope, given = method.scope, dict(self.graph.root.arguments)
        signature = inspect.signature(self.graph.root.module.forward).parameters
        wanted: dict[str, Any] = {}  # With the default of each, or `...`.
        for name, parameter in signature.items():
            if parameter.kind == parameter.VAR_POSITIONAL:
                extra = {f"{name}_{at}": value for at, value in enumerate(given.pop(name, ()))}
                given |= extra
                wanted |= dict.fromkeys(extra, ...)
            elif parameter.kind != parameter.VAR_KEYWORD:
                wanted[name] = parameter.default if isinstance(parameter.default, _PLAIN) else ...
        wanted = {n: d for n, d in wanted.items() if n in given or d is not ...}
        wanted |= {name: ... for name in given if name not in wanted}
        unset: list[str] = []
        for name, default in wanted.items():
            own = name if name == "input" else variable_name(name, self.target.helpers)
            own = unique(own, method.parameters.__contains__)
            variable = method.parameters[own] = scope.variable(Variable(own, own))
            value = given.get(name, default)
            is_optional = any("=" in each for each in self.parameters)
            if not values_in(value) and default is not ...:
                self.parameters.append(f"{own}={scope.code(default)}")
            else:
                self.parameters.append(f"{own}=None" if is_optional else own)
            for place, leaf in leaves(value).items():
                self.takes_flags |= name in given and not isinstance(leaf, Value | None)
                steps = "".join(f"[{key!r}]" for key in place)
                if leaf is None and not place:
                    unset.append(own)
                else:
                    self._take(scope, leaf, variable + steps, own + steps)
        if unset:
            scope.line(f"require_none({', '.join(f'{n}={method.parameters[n]}' for n in unset)})")
            self.notes.append(f"The port refuses what the example leaves out: {', '.join(unset)}.")

    def _take(self, scope: Scope, leaf: Any, code: str, name: str) -> None:
        if not isinstance(leaf, (Value, *_PLAIN)):
            raise PortingError(
                f"The example's {name} is a {type(leaf).__name__}. A port takes tensors, numbers "
                "and text, alone or in tuples, lists and dicts."
            )
        if not isinstance(leaf, Value):
            message = f"This port was made for {name}={leaf!r}."
            test = "is not" if leaf is None or isinstance(leaf, bool) else "!="
            scope.line(f"if {code} {test} {scope.code(leaf)}: raise ValueError({message!r})")
            self.notes.append(
                f"The example fixes {name} at {leaf!r}, so the port refuses other values."
            )
            return
        sizes = self.sizes_of(leaf)
        new = {
            size for size in sizes if isinstance(size, sympy.Symbol) and not scope.has_size(size)
        }
        scope.hold(leaf, Held(code, self.is_last(leaf)))
        required = []
        for size in sizes:
            is_free = size in new or (is_symbolic(size) and not isinstance(size, sympy.Symbol))
            required.append("None" if is_free else scope.static_size(size))
            new.discard(size)
        scope.line(f"require_shape({name!r}, {code}, {tuple_of(required)})")
        names = (
            self.size_names.get(size, "size") if is_symbolic(size) else str(size) for size in sizes
        )
        self.described[name] = f"{leaf.dtype}, {tuple_of(names)}"

    def _result(self, scope: Scope, result: Any) -> str:
        if isinstance(result, dict):
            return (
                "{"
                + ", ".join(f"{key!r}: {self._result(scope, v)}" for key, v in result.items())
                + "}"
            )
        if isinstance(result, tuple):
            return tuple_of(self._result(scope, item) for item in result)
        if not isinstance(result, Value):
            return scope.code(result)
        is_last = self.target.is_keras and self._is_feature_map(result, scope.is_last(result))
        self.results_last.append(is_last)
        return scope.tensor(result, is_last)

    def _is_feature_map(self, value: Value, is_held_last: bool) -> bool:
        if value.ndim < 4:
            turned = (op for op in _operators(self.block) if op.name in ("transpose", "permute"))
            return is_held_last and all(op.result is not value for op in turned)
        height, width = value.shape[-2:]
        # The two last axes of attention's weights are one length.
        is_plane = (
            is_symbolic(height) and is_symbolic(width) and height.free_symbols != width.free_symbols
        )
        return is_held_last or (bool(self.images) and is_plane and not is_symbolic(value.shape[1]))


def _steps(block: Block) -> Any:
    for step in block.steps:
        yield from _steps(step) if isinstance(step, Block) and not step.leaf else [step]


def _sizes_of_sequences(block: Block) -> dict[Any, str]:
    """Unless told otherwise, PyTorch's recurrent and attention layers take the length first."""
    names: dict[Any, str] = {}
    for step in _steps(block):
        if isinstance(step, Block) and getattr(step.call.module, "batch_first", True) is False:
            length, batch, *_ = values_in(step.call.arguments)[0].shape
            names = {length: "length", batch: "batch"} | names
    return names


def _operators(block: Block) -> list[Op]:
    return [step for step in _steps(block) if isinstance(step, Op)]


def _is_image(value: Value, block: Block, graph: Graph) -> bool:
    """Whether a layer takes its second axis for channels, or it has the look of a picture."""
    if value.ndim not in _SPATIAL or value.dtype == "bool":
        return False
    same = {value}
    for step in _steps(block):
        if (
            isinstance(step, Block)
            and step.leaf
            and same.intersection(values_in(step.call.arguments))
        ):
            if not step.leaf.is_elementwise:
                if step.leaf.layer.follows_layout:
                    return True
            else:
                same.update(step.outputs)
        elif isinstance(step, Op) and same.intersection(operands_of(step)):
            if any(word in step.name for word in _ON_CHANNELS):
                return True
            if step.name in _KEEP_CHANNELS:
                same.update(each for each in values_in(step.result) if each.ndim == value.ndim)
    is_first = value is graph.inputs[0] and value.is_float
    return is_first and value.ndim > 3 and value.shape[1] in (1, 3, 4)
