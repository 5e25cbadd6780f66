"""The arguments of a class: whatever differs between its instances."""

import ast
import inspect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import filterfalse
from typing import Any

from tensor_recipes.frameworks.common.formatting import literal
from tensor_recipes.porting.models.targets import Target
from tensor_recipes.porting.models.writing.members import Member
from tensor_recipes.porting.models.writing.syntax import (
    expression,
    rewritten,
    unique,
    variable_name,
)

Values = dict[Member, Any]  # An instance that does not use the setting is left out.
# What the number in a layer's input shape is called.
_IN_SHAPES = {
    "shape": "in_channels",
    "Dense shape": "in_features",
    "Normalization shape": "channels",
}
_OF_WINDOWS = ("stride", "pad", "kernel", "dilation")  # No width is a multiple of these.
_HOLE = ast.Name("?")


class Settings:
    def __init__(
        self, members: list[Member], target: Target, positional: Callable[[ast.Call], list[str]]
    ) -> None:
        self.members, self.target, self.positional = members, target, positional
        self.values: dict[str, Values] = {}
        # Settings that could be made, by their layer's attribute and their name there.
        self._offered: dict[tuple[str, str, int], Values] = defaultdict(dict)
        self.kept: dict[str, None] = {}  # Those that the forward method needs.

    def default(self, name: str) -> Any:
        """`...` if every instance gives one."""
        values = self.values[name]
        if all(isinstance(value, bool) for value in values.values()):
            return False
        return ... if len(values) == len(self.members) and None not in values.values() else None

    def in_order(self) -> list[str]:
        return sorted(self.values, key=lambda name: self.default(name) is not ...)

    def arguments_of(self, member: Member) -> str:
        given = (
            (name, self.values[name].get(member, self.default(name))) for name in self.in_order()
        )
        return ", ".join(
            f"{n}={_code(value)}" for n, value in given if value is not self.default(n)
        )

    def offer(self, owner: str, row: dict[Member, ast.stmt]) -> None:
        """So that one setting serves all the ways in which a layer is built."""
        for member, statement in row.items():
            seen: Counter[str] = Counter()
            for node, hint in self._constants(statement, True, "size"):
                self._offered[owner, hint, seen[hint]][member] = ast.literal_eval(node)
                seen[hint] += 1

    def _make_offered(self, suits: Callable[[Values], bool], hint: str = "") -> None:
        if not any(map(suits, self.values.values())):
            fitting = (offer for offer in self._offered.items() if suits(offer[1]))
            ranked = sorted(fitting, key=lambda offer: (-len(offer[1]), offer[0][1] != hint))
            for (owner, name, _), values in ranked[:1]:
                self._code_for(values, name, owner, True)

    def joined(self, row: dict[Member, ast.stmt], in_init: bool) -> ast.stmt:
        """One statement for all, with a setting for each constant that differs."""
        found = {
            member: list(self._constants(each, in_init, "size")) for member, each in row.items()
        }
        first, new = next(iter(row)), {}
        owner = getattr(getattr(row[first], "targets", [None])[0], "attr", "")
        for at, (node, hint) in enumerate(found[first]):
            values = {member: ast.literal_eval(found[member][at][0]) for member in row}
            if len(set(map(repr, values.values()))) > 1:
                self._make_offered(partial(_agrees, values), hint)
                new[id(node)] = expression(self._code_for(values, hint, owner, in_init))
        return rewritten(row[first], lambda node: new.get(id(node)))  # type: ignore[no-any-return]

    def skeleton(self, statement: ast.stmt, in_init: bool) -> str:
        holes = {id(node) for node, _ in self._constants(statement, in_init, "")}
        return ast.dump(rewritten(statement, lambda node: _HOLE if id(node) in holes else None))

    def condition(
        self, chosen: frozenset[Member], among: frozenset[Member], hint: str, in_init: bool
    ) -> str:
        truth = {member: member in chosen for member in self.members if member in among}
        opposite = {member: not value for member, value in truth.items()}

        def is_named(values: Values) -> bool:
            is_known = any(_agrees(values, known) for known in self.values.values())
            return is_known or bool(self._attribute_with(values))

        def is_split(values: Values) -> bool:
            pairs = {(type(values.get(m)), values.get(m), inside) for m, inside in truth.items()}
            return len(pairs) == len({pair[1] for pair in pairs}) == 2 and {int} == {
                p[0] for p in pairs
            }

        if not is_named(truth) and is_named(opposite):
            return f"not {self._code_for(opposite, hint, '', in_init)}"
        # A stride of 2 explains a branch, and two widths do not.
        strides = (v for (_, name, _), v in self._offered.items() if name.startswith("stride"))
        if not is_named(truth) and in_init and (values := next(filter(is_split, strides), None)):
            stride = self._code_for(values, "stride", "", True, False)
            return f"{stride} == {values[next(iter(chosen))]}"
        return self._code_for(truth, hint, "", in_init)

    def _code_for(
        self, values: Values, hint: str, owner: str, in_init: bool, may_derive: bool = True
    ) -> str:
        for name, known in self.values.items():
            if _agrees(values, known):
                return self._used(name, in_init)
        attribute = self._attribute_with(values)
        for name, known in self.values.items() if may_derive and not attribute else ():
            for factor in () if name.startswith(_OF_WINDOWS) else range(2, 9):
                if all(
                    type(known.get(m)) is int and known[m] * factor == v for m, v in values.items()
                ):
                    return f"{factor} * {self._used(name, in_init)}"
        if hint == "size" and any(isinstance(value, float) for value in values.values()):
            hint = "factor"
        name = variable_name(attribute or hint, self.target.helpers)
        name = unique(f"{owner}_{name}" if self._is_taken(name) and owner else name, self._is_taken)
        self.values[name] = values
        return self._used(name, in_init)

    def _used(self, name: str, in_init: bool) -> str:
        if in_init:
            return name
        self.kept[name] = None
        return f"self.{name}"

    def _is_taken(self, name: str) -> bool:
        attributes = (each for member in self.members for each in member.names.values())
        return name in self.values or name in self.target.own_attributes or name in attributes

    def _attribute_with(self, values: Values) -> str:
        """The original's name for these values, if it has one."""
        module = next(iter(values)).module
        arguments = inspect.signature(type(module).__init__).parameters
        names = sorted(vars(module), key=lambda name: name not in arguments)
        matches = (
            name
            for name in names
            if name.isidentifier()
            and not name.startswith("_")
            and not self._is_taken(name)
            and all(
                _is_same(vars(member.module).get(name), value) for member, value in values.items()
            )
        )
        in_source = set.intersection(
            *(
                {name for name, held in m.numbers if _is_same(held, v) and name != "_"}
                for m, v in values.items()
            )
        )
        return next(matches, "") or min(filterfalse(self._is_taken, in_source), default="")

    def _constants(self, node: Any, in_init: bool, hint: str) -> Iterator[tuple[ast.expr, str]]:
        """Those that may become a setting, each with a name for it."""
        if _is_number(node) or (
            in_init and isinstance(node, ast.Constant) and hint not in _IN_SHAPES
        ):
            yield node, _IN_SHAPES.get(hint, hint)
        elif isinstance(node, ast.Call):
            names = self.positional(node)
            given = [*zip(node.args, [*names, *[hint] * len(node.args)], strict=False)]
            yield from self._constants(node.func, in_init, hint)
            for part, name in [*given, *((each.value, each.arg or hint) for each in node.keywords)]:
                if in_init and name not in (*_IN_SHAPES, "size") and _is_constant(part):
                    yield part, name
                else:
                    yield from self._constants(part, in_init, name)
        else:
            hint = "index" if isinstance(node, ast.Subscript) else hint
            for child in ast.iter_child_nodes(node):
                yield from self._constants(child, in_init, hint)


def _agrees(values: Values, known: Values) -> bool:
    return all(repr(known.get(member, ...)) == repr(value) for member, value in values.items())


def _is_same(held: Any, value: Any) -> bool:
    return type(held) is type(value) and bool(held == value)


def _is_number(node: Any) -> bool:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        node = node.operand
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def _is_constant(node: Any) -> bool:
    if isinstance(node, ast.Tuple):
        return all(map(_is_constant, node.elts))
    return isinstance(node, ast.Constant) or _is_number(node)


def _code(value: Any) -> str:
    return repr(value) if isinstance(value, str) else literal(value)
