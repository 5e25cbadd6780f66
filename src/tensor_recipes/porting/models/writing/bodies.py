"""Writes each block as a method: its parameters, a statement for each step, and its result."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from tensor_recipes.frameworks.common.formatting import tuple_of
from tensor_recipes.layers import Attention, Recurrent
from tensor_recipes.porting.models.graph import (
    Branch,
    Op,
    Place,
    Problem,
    Value,
    is_symbolic,
    values_in,
)
from tensor_recipes.porting.models.operators import BY_VALUES, OPERATORS
from tensor_recipes.porting.models.operators.rules import NoTranslationError
from tensor_recipes.porting.models.operators.shapes import DEPENDS_ON_VALUES
from tensor_recipes.porting.models.writing.blocks import Block, Blocks, is_number, operands_of
from tensor_recipes.porting.models.writing.leaves import Leaf
from tensor_recipes.porting.models.writing.members import Member
from tensor_recipes.porting.models.writing.scope import Held, Scope, Variable
from tensor_recipes.porting.models.writing.syntax import expression, unique, variable_name
from tensor_recipes.porting.nesting import leaves

_NO_ENTRY = "has no translation. Write it with the supported operators, or port this module by hand"
_NOUNS = {
    **{"add": "total", "sum": "total", "mul": "product", "matmul": "product", "cat": "joined"},
    **{"getitem": "part", "arange": "positions", "softmax": "weights", "mean": "mean"},
    **dict.fromkeys(("eq", "ne", "lt", "le", "gt", "ge", "and", "or"), "mask"),
}


@dataclass
class Method:
    """One call of one member. Its variables have numbers, and its calls only keywords."""

    member: Member
    is_training: bool
    scope: Scope
    parameters: dict[str, str] = field(default_factory=dict)  # From a name to its variable.
    sizes: set[str] = field(default_factory=set)  # The parameters that are no tensors.
    body: list[ast.stmt] = field(default_factory=list)


class BodyWriter:
    def __init__(
        self,
        blocks: Blocks,
        size_names: dict[Any, str],
        guard: Callable[[Branch], str | None],
        is_training: bool,
    ) -> None:
        self.blocks, self.target, self.size_names = blocks, blocks.target, size_names
        self.guard, self.is_training = guard, is_training
        self.methods: list[Method] = []
        self.problems: list[Problem] = []

    def begin(self, member: Member) -> Method:
        self.methods.append(
            Method(member, self.is_training, Scope(member, self.target, self.size_names))
        )
        return self.methods[-1]

    def steps(self, method: Method, block: Block) -> None:
        scope, guarded = method.scope, set()
        for step in block.steps:
            if isinstance(step, Op):
                self.reach(method, operands_of(step))
                self._operator(method, step)
            elif isinstance(step, Block):
                (self._leaf if step.leaf else self._call)(method, step)
            elif step.holds not in guarded and (message := self.guard(step)):
                guarded.add(step.holds)
                scope.line(f"if {scope.code(~step.holds)}: raise ValueError({message!r})")

    def reach(self, method: Method, values: list[Value]) -> None:
        """Make the constants and weights among these available."""
        scope = method.scope
        for value in values:
            if value in scope.held or value.stored is None:
                continue
            if is_number(value):
                scope.held[value] = Held(scope.code(value.stored.item()))
                continue
            home, key = self.blocks.homes[value]
            owner = home.code_from(method.member)
            name, order = (home.leaf and home.leaf.stored_as(key)) or (home.names[key], ())
            code = f"{owner}.{name}"
            if order:
                scope.kernels[value] = code
                code = scope.assign(f"ops.transpose({code}, {order})", key)
            scope.held[value] = Held(code)

    def _operator(self, method: Method, op: Op) -> None:
        scope, results = method.scope, values_in(op.result)
        if dropout := op.dropout:
            op = replace(
                op, arguments=op.arguments | {"dropout": dropout.member.code_from(method.member)}
            )
        try:
            if op.problem or op.name not in OPERATORS:
                by_values = op.name in BY_VALUES or "condition" in op.arguments
                raise NoTranslationError(DEPENDS_ON_VALUES if by_values else "")
            if op.name in ("to", "lift_fresh_copy", "detach", "clone") and _is_number(scope, op):
                number = ast.literal_eval(scope.held[op.arguments["x"]].code)
                kind = float if op.result.is_float else bool if op.result.dtype == "bool" else int
                scope.held[op.result] = Held(scope.code(kind(number)))
                return
            if (
                op.name.removeprefix("new_") == "ones"
                and op.result.dtype == "bool"
                and not op.result.ndim
            ):
                scope.held[op.result] = Held("True")
                return
            self._make_tensors_of_numbers(scope, op)
            text, is_last = OPERATORS[op.name](scope, op)
        except NoTranslationError as refusal:
            why = f"`{op.name}`: {refusal}" if str(refusal) else f"`{op.name}` {_NO_ENTRY}"
            self.problems.append(
                Problem(self.blocks.paths.get(op, method.member.path), op.place, op.problem or why)
            )
            text, is_last = "None", False
        node = expression(text)
        if isinstance(op.result, Value):
            self._bind(scope, op.result, text, is_last, _NOUNS.get(op.name, ""))
        elif isinstance(node, ast.Tuple):
            for value, part in zip(results, node.elts, strict=False):
                self._bind(scope, value, ast.unparse(part), is_last, "")
        else:
            self._unpack(scope, tuple(results), text, dict.fromkeys(results, is_last), "part")
        scope.held |= {value: Held("None") for value in results if value not in scope.held}

    def _make_tensors_of_numbers(self, scope: Scope, op: Op) -> None:
        """A number can stand beside a tensor, but not in place of the only one."""
        operands = operands_of(op)
        if operands and (
            op.name != "masked_fill" and all(_is_literal(scope.held[v].code) for v in operands)
        ):
            value = operands[0]
            spelling = self.target.spell(("ms.Tensor({}, {})", "ops.array({}, {})"))
            code = spelling.format(scope.held[value].code, scope.dtype(value.dtype))
            scope.held[value] = Held(scope.assign(code, "constant"))

    def _bind(self, scope: Scope, value: Value, text: str, is_last: bool, noun: str) -> None:
        text = f"ops.stop_gradient({text})" if value.stops_gradient else text
        text = scope.computed.get(text, text)
        if text in scope.variables or (
            text.startswith("self.")
            and not set(text) & set("( ")
            and isinstance(expression(text), ast.Attribute)
        ):
            if (variable := scope.variables.get(text)) and not variable.name:
                named = self._variable(scope, value, variable.fallback)
                variable.name, variable.old_value = named.name, named.old_value
        else:
            name = scope.variable(self._variable(scope, value, noun))
            scope.line(f"{name} = {text}")
            if text.startswith("ops.arange("):
                scope.computed[text] = name
            text = name
        scope.hold(value, Held(text, is_last))

    def _variable(self, scope: Scope, value: Value, noun: str) -> Variable:
        place = self.blocks.places.get((scope.member, value), Place())
        looped = self.blocks.looped.get((scope.member, value))
        name = "".join(place.names)
        return Variable(
            noun, name, place.old_value, is_looped=looped is not None, ends_sequence=looped is False
        )

    def _unpack(
        self,
        scope: Scope,
        tree: Any,
        text: str,
        layouts: dict[Value, bool],
        noun: str,
        is_stopped: bool = False,
    ) -> None:
        names: dict[Value, str] = {}

        def pattern(part: Any) -> str:
            if isinstance(part, tuple):
                return tuple_of(map(pattern, part))
            if part not in layouts:
                return "_"
            names[part] = scope.variable(self._variable(scope, part, noun))
            return names[part]

        scope.line(f"{pattern(tree)} = {text}")
        for value, name in names.items():
            if value.stops_gradient and not is_stopped:
                name = scope.assign(f"ops.stop_gradient({name})")
            scope.hold(value, Held(name, layouts[value]))

    def _leaf(self, method: Method, block: Block) -> None:
        assert block.leaf
        scope, leaf, call = method.scope, block.leaf, block.call
        self.reach(method, values_in(call.arguments))
        x, result = values_in(call.arguments)[0], call.result
        if leaf.adds_batch:
            sample, x, result = x, *(Value((1, *v.shape), v.dtype) for v in (x, result))
            scope.hold(x, Held(scope.assign(f"{scope.tensor(sample)}[None]")))
        takes_last = scope.is_last(x) if leaf.is_elementwise else leaf.layer.follows_layout
        gives_last = takes_last if leaf.is_elementwise else leaf.layer.result_follows_layout
        arguments = [scope.tensor(x, takes_last), *_more_arguments(scope, leaf, block)]
        text = f"{block.member.code_from(method.member)}({', '.join(arguments)})"
        if isinstance(result, tuple) and block.outputs == [result[0]]:
            result, text = result[0], f"{text}[0]"
        is_last = gives_last and self.target.is_keras
        if leaf.adds_batch:
            scope.hold(result, Held(scope.assign(text), is_last and result.ndim > 2))
            result, text, is_last = call.result, f"{scope.tensor(result)}[0]", False
        layouts = {value: is_last and value.ndim > 2 for value in block.outputs}
        self._unpack(scope, result, text, layouts, "")

    def _call(self, caller: Method, block: Block) -> None:
        method = self.begin(block.member)
        scope, outer = method.scope, caller.scope
        needed = self._needed_by(block, block.member)
        self.reach(caller, list(needed))
        given: dict[str, str] = {}
        for name, values in self._parameters(block, needed, outer).items():
            variable = method.parameters[name] = scope.variable(Variable(name, name))
            held = [outer.held[value] for value in values_in(values)]
            if isinstance(values, Value):
                scope.hold(values, Held(variable, held[0].is_last))
                given[name] = held[0].code
            else:
                for at, value in enumerate(values):
                    scope.hold(value, Held(f"{variable}[{at}]", held[at].is_last))
                scope.lists[variable] = len(values)
                given[name] = f"[{', '.join(each.code for each in held)}]"
        for place, size in leaves(block.call.arguments).items():
            if is_symbolic(size):
                scope.offered_sizes.setdefault(size, "_".join(map(str, place)))
        self.steps(method, block)
        scope.line(f"return {', '.join(scope.held[value].code for value in block.outputs)}")
        for size, variable in scope.given_sizes.items():
            name = self._free(scope.variables[variable].name, method)
            method.parameters[name], given[name] = variable, outer.code(size)
            method.sizes.add(name)
        method.body = scope.finished()
        if self.target.is_keras and not given:  # Keras cannot call a layer with no argument.
            self.blocks.plan.inlined.add(block.member.path)

        keywords = ", ".join(f"{name}={code}" for name, code in given.items())
        text = f"{block.member.code_from(caller.member)}({keywords})"
        layouts = {value: scope.is_last(value) for value in block.outputs}
        tree = tuple(block.outputs) if block.outputs[1:] else block.outputs[0]
        self._unpack(outer, tree, text, layouts, "", is_stopped=True)

    def _free(self, name: str, method: Method) -> str:
        return unique(variable_name(name, self.target.helpers), method.parameters.__contains__)

    def _parameters(self, block: Block, needed: dict[Value, None], outer: Scope) -> dict[str, Any]:
        """Under the original's names, and then whatever reached it in another way."""
        found: dict[str, Any] = {}
        rest = dict(needed)

        def add(name: str, values: Any) -> None:
            found[unique(variable_name(name, self.target.helpers), found.__contains__)] = values
            for value in values_in(values):
                del rest[value]

        for name, argument in block.call.arguments.items():
            if values := [value for value in dict.fromkeys(values_in(argument)) if value in rest]:
                is_one = isinstance(argument, Value) or (len(values) == 1 < len(leaves(argument)))
                add(name, values[0] if is_one else values)
        for value in list(rest):
            home = self.blocks.homes.get(value)
            add(home[1] if home else self._variable(outer, value, "").name or "shared", value)
        return found

    def _needed_by(self, block: Block, member: Member) -> dict[Value, None]:
        """The tensors from outside it, but for the weights that `member` can reach."""
        if block.leaf:
            return dict.fromkeys(values_in(block.call.arguments))
        needed: dict[Value, None] = {}
        made: set[Value] = set()
        for step in block.steps:
            if isinstance(step, Op):
                needed |= dict.fromkeys(operands_of(step))
                made.update(values_in(step.result))
            elif isinstance(step, Block):
                needed |= self._needed_by(step, member)
                made.update(step.outputs)
        homes = self.blocks.homes
        return {
            value: None
            for value in needed
            if value not in made
            and not is_number(value)
            and not (value in homes and homes[value][0].is_within(member))
        }


def _is_literal(code: str) -> bool:
    return code.lstrip("(-")[:1].isdigit() or code in ("True", "False") or "math." in code


def _is_number(scope: Scope, op: Op) -> bool:
    code = scope.held[op.arguments["x"]].code
    return _is_literal(code) and "math." not in code


def _more_arguments(scope: Scope, leaf: Leaf, block: Block) -> list[str]:
    given = block.call.arguments
    if isinstance(leaf.layer, Recurrent):
        return [scope.code(given["hx"])] if given.get("hx") is not None else []
    if not isinstance(leaf.layer, Attention):
        return []
    masks = (name for name in ("key_padding_mask", "attn_mask") if given.get(name) is not None)
    more = [scope.code(given["key"]), scope.code(given["value"])]
    mask = scope.target.spell(("finite_mask({})", "{}"))
    more += [f"{name}={mask.format(scope.code(given[name]))}" for name in masks]
    if block.call.result[1] not in block.outputs:
        return [*more, "need_weights=False"]
    return (
        more if given.get("average_attn_weights", True) else [*more, "average_attn_weights=False"]
    )
