"""Joins the export's nodes and the watcher's events into a `Graph`."""

import operator
from collections import defaultdict
from dataclasses import replace
from typing import Any

import sympy
import torch
from torch.fx import Node
from torch.multiprocessing.reductions import StorageWeakRef

from tensor_recipes.frameworks.torch import runtime
from tensor_recipes.porting.models.capture.exporting import Event, Export, Mark
from tensor_recipes.porting.models.capture.mutation import Mutations
from tensor_recipes.porting.models.graph import (
    Branch,
    Call,
    Graph,
    Op,
    Place,
    Problem,
    UnportableError,
    Value,
    is_symbolic,
    values_in,
)
from tensor_recipes.porting.nesting import leaves, mapped

_MAY_DO_NOTHING = ("to", "type_as", "contiguous")
_HOOKED = "a hook on the model changes its input or result. Move that step into `forward`"
_UNSEEN_CHANGE = (
    "this changes tensors in place and returns none, which is not ported. Compute new tensors"
)
_REGIONS = ("wrap_with_set_grad_enabled", "wrap_with_autocast")


class GraphReader:
    def __init__(self, exported: Any, watcher: Export, names: dict[int, str]) -> None:
        self.watcher, self.names = watcher, names
        self.open = [Call(None, {}, Place())]
        self.mutations = Mutations(self._add)
        self.problems: list[Problem] = []
        self._values: dict[Node, Any] = {}
        self._same: dict[Node, Any] = {}  # Across the border of a region.
        self._marks: dict[int, Node] = {}
        self._nodes: dict[int, list[Node]] = defaultdict(list)
        self._varying: set[Value] = set()  # What depends on the input, a parameter or chance.
        self._differentiable: set[Value] = set()
        self._bounds: list[Any] = []  # Of slices, where they depend on a size.
        self._symbols = {
            own: sympy.Symbol(f"size_{at}_{axis}", integer=True, positive=True)
            for own, (at, axis) in watcher.symbols.items()
        }
        self._sort(exported.graph_module)

        placeholders = {node.name: node for node in exported.graph.find_nodes(op="placeholder")}
        given = [placeholders[name] for name in exported.graph_signature.user_inputs]
        self.shapes = given[0].meta["val"].fake_mode.shape_env
        held = {**exported.state_dict, **exported.constants}
        by_memory: dict[Any, Value] = {}
        for spec in exported.graph_signature.input_specs:
            node = placeholders[spec.arg.name]
            value = self._new(node.meta["val"])
            if spec.target is not None:
                value.stored = held[spec.target]
                if spec.kind.name == "BUFFER":  # The export saw a copy.
                    value.stored = watcher.model.get_buffer(spec.target.partition(".")[2])
                value.is_held = spec.kind.name in ("PARAMETER", "BUFFER")
                value = by_memory.setdefault(memory_of(value.stored), value)
            if value.stored is None or isinstance(value.stored, torch.nn.Parameter):
                self._varying.add(value)
                if value.is_float:
                    self._differentiable.add(value)
            self._values[node] = value
        self.inputs: list[Value] = [self._values[node] for node in given]

    def graph(self, sizes: list[tuple[int, ...]]) -> Graph:
        for number, event in enumerate(self.watcher.events):
            self._follow(event, self._nodes[number])
            while self.mutations.of_weights:
                self._refuse(*self.mutations.of_weights.pop())
        result = self._resolved(self.watcher.events[-1].result)
        calls = (step for step in self.open[0].steps if isinstance(step, Call))
        root = next(call for call in calls if call.module is self.watcher.model)
        unknown = set(values_in(root.arguments)) - set(self.inputs)
        unknown |= set(values_in(result)).intersection(self._made_by_hooks())
        root.result = result
        if unknown:
            raise UnportableError([Problem("", Place(), _HOOKED)])
        symbols = {
            size: given
            for value, shape in zip(self.inputs, sizes, strict=True)
            for size, given in zip(value.shape, shape, strict=True)
            if isinstance(size, sympy.Symbol)
        }
        assumed = [self._steady(self.shapes.replace(guard.expr)) for guard in self.shapes.guards]
        for own, symbol in self._symbols.items():
            bounds = self.shapes.var_to_range[own]
            assumed += [symbol <= bounds.upper] if bounds.upper < 2**24 else []
        # A bound changes its meaning with its sign: `x[:-k]` is empty when k is 0.
        assumed += [
            bound < 0 if (bound < 0).subs(symbols) == sympy.true else bound >= 0
            for bound in self._bounds
        ]
        kept = [
            each
            for each in dict.fromkeys(assumed)
            # Operators ask whether a size is 1 to choose a layout in memory.
            if each.free_symbols <= symbols.keys()
            and not (isinstance(each, sympy.Ne) and each.rhs == 1)
        ]
        axes = {self._symbols[own]: axis for own, axis in self.watcher.symbols.items()}
        return Graph(
            root,
            self.inputs,
            symbols,
            axes,
            kept,
            self.problems,
            self.watcher.drops_objects,
            self.mutations.untracked,
        )

    def _made_by_hooks(self) -> list[Value]:
        """By those of the model itself, which run outside its call."""
        steps = (step for step in self.open[0].steps if not isinstance(step, Branch))
        own = self.watcher.model
        return values_in([s.result for s in steps if getattr(s, "module", None) is not own])

    def _sort(self, module: Any) -> Any:
        """Files each node under its event or mark, and returns the module's outputs."""
        for node in module.graph.nodes:
            custom = node.meta.get("custom", {})
            if node.op == "output":
                return node.args[0]
            if getattr(node.target, "__name__", "") in _REGIONS:
                at = next(i for i, a in enumerate(node.args) if getattr(a, "op", "") == "get_attr")
                inner = getattr(module, node.args[at].target)
                entries = inner.graph.find_nodes(op="placeholder")
                self._same.update(zip(entries, node.args[at + 1 :], strict=True))
                self._same[node] = self._sort(inner)
            elif node.target is operator.getitem and node.args[0] in self._same:
                self._same[node] = self._same[node.args[0]][node.args[1]]
            elif node.op == "call_function" and "mark" in custom:
                self._marks[custom["mark"]] = node.args[0]
            elif node.op == "call_function" and "event" in custom:
                self._nodes[custom["event"]].append(node)

    def _follow(self, event: Event, nodes: list[Node]) -> None:
        arguments = self._resolved(event.arguments)
        match event.kind:
            case "enter":
                call = Call(event.module, arguments, event.place)
                call.is_opaque = id(event.module) in self.watcher.opaque
                self.open[-1].steps.append(call)
                self.open.append(call)
            case "leave":
                call = self.open.pop()
                call.result = self._resolved(event.result)
                if call.is_opaque and "Dropout" in runtime.built_in_name(call.module):
                    given = {"x": values_in(call.arguments)[0]}
                    self._dropped(Op("dropout", given, call.result, call.place), call.module)
            case "branch":
                asked = self._steady(event.arguments["holds"])
                holds = self._steady(self.shapes.replace(event.arguments["holds"]))
                self.open[-1].steps.append(Branch(holds, asked, event.place))
            case "read":
                if self._varying.intersection(values_in(arguments)):
                    self._refuse(event.place, event.problem)
            case "refusal":
                self._refuse(event.place, event.problem)
            case "function":
                if any(_writes(node) and not _has_tensors(node) for node in nodes):
                    self._refuse(event.place, _UNSEEN_CHANGE)
                made = [node for node in nodes if node.target is not operator.getitem]
                last = next((node for node in reversed(made) if _has_tensors(node)), None)
                for node in filter(_has_tensors, nodes):
                    place = event.place if node is last else replace(event.place, names=())
                    self._operator(node, place, event)
            case "getitem" | "setitem" | "dropout":
                self._whole(event, arguments)

    def _operator(self, node: Node, place: Place, event: Event) -> None:
        if node.target is operator.getitem:
            self._values[node] = self._value(node.args[0])[node.args[1]]
            return
        result = self._values[node] = mapped(node.meta["val"], self._new)
        if not (schema := getattr(node.target, "_schema", None)):
            self._add(Op(getattr(node.target, "__name__", ""), {}, result, place))
            return
        arguments = {each.name: each.default_value for each in schema.arguments}
        arguments |= dict(zip(arguments, node.args, strict=False)) | node.kwargs
        first = next(iter(arguments), None)
        arguments = {
            "x" if name == first and name in ("self", "input") else name: self._argument(value)
            for name, value in arguments.items()
        }
        written = [a.name for a in schema.arguments if a.alias_info and a.alias_info.is_write]
        name = schema.name.partition("::")[2].strip("_")
        if written and name in ("iand", "ior", "ixor"):
            name = name[1:]
        if name == "cat":  # A cache starts as an empty vector, which PyTorch skips.
            full = tuple(value for value in arguments["tensors"] if value.shape != (0,))
            name, arguments = (
                ("clone", {"x": full[0]})
                if len(full) == 1
                else (name, arguments | {"tensors": full})
            )
        if name in ("view", "reshape") and (
            given := arguments.get("size") or arguments.get("shape")
        ):
            # The export may give `n // (n // 4)` where the source says 4.
            sizes = zip(given, result.shape, strict=True)
            result.shape = tuple(n if isinstance(n, int) and n > 0 else own for n, own in sizes)
        if name == "squeeze" and isinstance(axis := arguments.get("dim"), int):
            is_not_one = sympy.Ne(arguments["x"].shape[axis], 1)
            if is_not_one.free_symbols:
                self.open[-1].steps.append(Branch(is_not_one, is_not_one, place))
        if (
            name in _MAY_DO_NOTHING
            and _is_view(node)
            and arguments["x"] in values_in(self.open[-1].arguments)
        ):
            self._values[node] = arguments["x"]  # Else the caller would take it for a result.
            return
        if name == "detach" and arguments["x"] not in self._differentiable:
            name = "alias"
        if event.operator:
            name, arguments = event.operator, {}
        op = Op(name, arguments | self._resolved(event.arguments), result, place)
        # The gradient of `torch.normal` is 0, where that of its formula is not.
        self._add(op, event.stops_gradient or (name == "normal" and not written))
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
            self._varying.update(values_in(result))
        if written and name != "alias":
            for key, new in zip(written, values_in(result), strict=False):
                self.mutations.change(arguments.get(key) or arguments["x"], new, place)
        elif isinstance(arguments.get("x"), Value) and name != "lift_fresh_copy" and _is_view(node):
            self.mutations.note_view(op)

    def _whole(self, event: Event, arguments: dict[str, Any]) -> None:
        """One operator for all the nodes of an event."""
        x, node = arguments["x"], self._origin(self._marks[event.result.number])
        result = self._new(node.meta["val"])
        op = Op(event.kind, arguments | {"layer": event.module}, result, event.place)
        self._add(op, event.stops_gradient)
        slices = (part for part in arguments.get("index", ()) if isinstance(part, slice))
        self._bounds += [
            end for part in slices for end in (part.start, part.stop) if is_symbolic(end)
        ]
        if event.kind == "setitem":
            self._values[node] = x
            self.mutations.change(x, result, event.place)
            return
        self._values[node] = result
        if event.kind == "dropout":
            self._dropped(op, event.module)
        else:
            self.mutations.note_view(op)

    def _dropped(self, op: Op, layer: Any) -> None:
        if layer and layer.inplace and op.arguments["x"].stored is None:
            self.mutations.change(op.arguments["x"], op.result, op.place)
        else:
            self.mutations.note_view(op)  # It returns its own input, in evaluation mode.

    def _add(self, op: Op, stops_gradient: bool = False) -> None:
        given = values_in(op.arguments)
        has_size = any(is_symbolic(leaf) for leaf in leaves(op.arguments).values())
        if has_size or self._varying.intersection(given):
            self._varying.update(values_in(op.result))
        is_layer = (
            bool(runtime.built_in_name(module := self.open[-1].module)) and not module._modules
        )
        if self._differentiable.intersection(given) and op.name != "detach":
            for made in (value for value in values_in(op.result) if value.is_float):
                made.stops_gradient = stops_gradient
                # A layer's inner steps may be left out, so each of them must stop it.
                if is_layer or not stops_gradient:
                    self._differentiable.add(made)
        self.open[-1].steps.append(op)

    def _refuse(self, place: Place, cause: str) -> None:
        self.problems.append(Problem(self.names.get(id(self.open[-1].module), ""), place, cause))

    def _resolved(self, tree: Any) -> Any:
        def resolved(leaf: Any) -> Any:
            if isinstance(leaf, slice):
                return slice(*map(resolved, (leaf.start, leaf.stop, leaf.step)))
            if isinstance(leaf, Mark):
                return self._value(self._marks[leaf.number])
            return self._size(leaf) if is_symbolic(leaf) else leaf

        return mapped(tree, resolved)

    def _argument(self, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return tuple(map(self._argument, given))
        if not isinstance(given, Node):
            return given
        node = self._origin(given)
        return self._value(node) if _has_tensors(node) else self._size(node.meta["val"])

    def _origin(self, node: Any) -> Any:
        while node in self._same:
            node = self._same[node]
        return node

    def _value(self, node: Any) -> Any:
        node = self._origin(node)
        if node not in self._values:  # It was made where the watcher does not see.
            self._operator(node, Place(), Event("function", Place()))
        return mapped(self._values[node], self.mutations.current)

    def _new(self, fake: Any) -> Any:
        if not isinstance(fake, torch.Tensor):
            return fake
        return Value(tuple(map(self._size, fake.shape)), runtime.dtype_of(fake))

    def _steady(self, expression: Any) -> Any:
        """In symbols that are named after their axes, so that they are the same in each capture."""
        return expression.xreplace(self._symbols)

    def _size(self, size: Any) -> Any:
        expression = size.node.expr if hasattr(size, "node") else size
        if not is_symbolic(expression):
            return size
        expression = self.shapes.replace(expression)
        if expression.free_symbols or not expression.is_number:
            return self._steady(expression)
        return int(expression) if expression.is_integer else float(expression)


def memory_of(tensor: Any) -> Any:
    """The same for the tensors that are one weight."""
    return tensor.data_ptr() or id(tensor), tensor.shape, tensor.stride()


def _has_tensors(node: Node) -> bool:
    return any(isinstance(leaf, torch.Tensor) for leaf in leaves(node.meta.get("val")).values())


def _writes(node: Node) -> bool:
    return bool((schema := getattr(node.target, "_schema", None)) and schema.is_mutable)


def _is_view(node: Any) -> bool:
    if not isinstance(node.args[0], Node):
        return False
    tensors = (next(iter(leaves(each.meta["val"]).values())) for each in (node, node.args[0]))
    return len({StorageWeakRef(tensor.untyped_storage()) for tensor in tensors}) == 1
