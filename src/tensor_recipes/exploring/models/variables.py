"""The values of a pasted model's variables, where its text leaves no doubt about them."""

import ast
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass
from typing import cast

from tensor_recipes.translation.parsing import dotted_name

_MOST_NODES = 200  # Each of a chain of variables can double the one before.


@dataclass(frozen=True)
class Value:
    node: ast.expr
    assumed: frozenset[str] = frozenset()  # The arguments that it relies on, as `name=value`.


Values = dict[str, Value]  # By dotted name.


def filled(node: ast.expr, values: Values) -> Value:
    filler = _Filler(values)
    return Value(filler.visit(deepcopy(node)), frozenset(filler.assumed))


def stored(scope: ast.AST) -> list[str]:
    """Each name that is assigned to, or whose item is."""
    targets = [
        n for n in ast.walk(scope) if isinstance(n, ast.Name | ast.Attribute | ast.Subscript)
    ]
    changed = [target for target in targets if not isinstance(target.ctx, ast.Load)]
    return [dotted_name(n.value if isinstance(n, ast.Subscript) else n) for n in changed]


class Variables:
    def __init__(self, tree: ast.Module) -> None:
        nodes = list(ast.walk(tree))
        self._stores = Counter(stored(tree))
        self._uses: dict[str, list[ast.expr]] = {}
        for node in nodes:
            if isinstance(node, ast.Name | ast.Attribute):
                name = node.id if isinstance(node, ast.Name) else node.attr
                self._uses.setdefault(name, []).append(node)
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        self._calls = {call.func: call for call in calls}
        self._harmless = {a for c in calls if dotted_name(c.func) == "super" for a in c.args}
        self._harmless |= {
            n.value for n in nodes if isinstance(n, ast.Attribute) and n.attr != "__init__"
        }
        self._indexed = {n.value for n in nodes if isinstance(n, ast.Subscript)}
        classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
        self._bases = {dotted_name(base) for own in classes for base in own.bases}
        # Of these, each has one value wherever it is seen.
        plain = Counter({name: n for name, n in self._stores.items() if "." not in name})
        self.of_module = self._assigned(tree.body, {}, plain + _arguments(tree))

    def of_class(self, own: ast.ClassDef) -> Values:
        """What `self` holds: the class's constants, and what `__init__` sets once."""
        if own.name in self._bases:  # A subclass may set them too.
            return {}
        outside = {
            name.rpartition(".")[2]
            for name in self._stores
            if not name.startswith("self.") and "." in name
        }
        times = Counter(stored(own))
        values = {
            f"{holder}.{name}": value
            for name, value in self._assigned(own.body, self.of_module, times).items()
            if times[name] and not times[f"self.{name}"]
            for holder in ("self", own.name)
        }
        for method in own.body:
            if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                values |= self.of_function(method, own.name, self.of_module | values, times)
        return {k: v for k, v in values.items() if "." in k and k.rpartition(".")[2] not in outside}

    def of_function(
        self,
        function: ast.FunctionDef,
        owner: str,
        outer: Values,
        members: Counter[str] | None = None,
    ) -> Values:
        """`members` counts the assignments in its class. Without it, `self` gets no new value."""
        times = Counter(name for name in stored(function) if "." not in name) + _arguments(function)
        values = {name: value for name, value in outer.items() if name not in times}
        for name, node in self._given(function, owner).items():
            if times[name] == 1 and self._is_constant(name, node):
                values[name] = Value(node, frozenset([f"{name}={ast.unparse(node)}"]))
        times.update({name: n for name, n in (members or {}).items() if name.startswith("self.")})
        return self._assigned(function.body, values, times)

    def _given(self, function: ast.FunctionDef, owner: str) -> dict[str, ast.expr]:
        """The arguments that every call in the text gives one value, or leaves at their default."""
        arguments = function.args
        names = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
        defaults = dict(zip(reversed(names), reversed(arguments.defaults), strict=False))
        pairs = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        defaults |= {argument.arg: default for argument, default in pairs if default}
        uses = self._uses.get(owner if function.name == "__init__" else function.name, [])
        if function.name == "__init__" and self._calls.keys() & self._uses.get("cls", []):
            return {}  # A class method makes some class, with values of its own.
        bindings = []
        for use in (use for use in uses if use not in self._harmless):
            call = self._calls.get(use)
            # Whoever is handed the class itself may call it with anything.
            if call is None or _is_unpacked(call):
                return {}
            positional = dict(
                zip(names[names[:1] in (["self"], ["cls"]) :], call.args, strict=False)
            )
            bindings.append(defaults | positional | {k.arg or "": k.value for k in call.keywords})
        first, *others = (
            {name: filled(node, self.of_module).node for name, node in binding.items()}
            for binding in bindings or [defaults]
        )
        return {
            name: node
            for name, node in first.items()
            if all(name in other and ast.dump(other[name]) == ast.dump(node) for other in others)
        }

    def _assigned(self, statements: list[ast.stmt], outer: Values, times: Counter[str]) -> Values:
        """With the variables that get one plain value, once, outside any branch or loop."""
        values = dict(outer)
        for statement in statements:
            match statement:
                case ast.Assign([target], node) | ast.AnnAssign(target, value=ast.expr() as node):
                    name, value = dotted_name(target), filled(node, values)
                    if name and times[name] == 1 and self._is_constant(name, value.node):
                        values[name] = value
        return values

    def _is_constant(self, name: str, node: ast.expr) -> bool:
        parts = list(ast.walk(node))
        if len(parts) > _MOST_NODES or any(isinstance(p, ast.Name | ast.Dict) for p in parts):
            return False
        # A list can change, unless nothing but its items is ever read.
        uses = self._uses.get(name.rpartition(".")[2], [])
        reads = [use for use in uses if isinstance(getattr(use, "ctx", None), ast.Load)]
        is_list = any(isinstance(part, ast.List) for part in parts)
        return not is_list or self._indexed.issuperset(reads)


class _Filler(ast.NodeTransformer):
    def __init__(self, values: Values) -> None:
        self.values = values
        self.assumed: set[str] = set()

    def visit(self, node: ast.AST) -> ast.expr:
        if isinstance(node, ast.expr) and (value := self.values.get(dotted_name(node))):
            self.assumed |= value.assumed
            return value.node
        if isinstance(node, ast.Lambda):  # Its arguments may hide any name.
            return node
        match done := self.generic_visit(node):
            case ast.Subscript(ast.Tuple(items) | ast.List(items), index):
                places = {str(i): items[i] for i in range(-len(items), len(items))}
                if not any(isinstance(item, ast.Starred) for item in items):
                    return places.get(ast.unparse(index), cast(ast.expr, done))
            case ast.IfExp(ast.Constant(test), body, other):
                return body if test else other
            case ast.UnaryOp(ast.Not(), ast.Constant(operand)):
                return ast.Constant(not operand)
        return cast(ast.expr, done)


def _arguments(scope: ast.AST) -> Counter[str]:
    return Counter(node.arg for node in ast.walk(scope) if isinstance(node, ast.arg))


def _is_unpacked(call: ast.Call) -> bool:
    starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    return starred or any(keyword.arg is None for keyword in call.keywords)
