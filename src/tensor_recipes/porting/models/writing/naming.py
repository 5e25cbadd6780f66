"""From numbered variables to short expressions with the original's names."""

import ast
from collections import Counter
from collections.abc import Callable
from typing import Any

from tensor_recipes.porting.models.writing.scope import Scope, Variable
from tensor_recipes.porting.models.writing.syntax import (
    nodes_in,
    rewritten,
    statements,
    unique,
    variable_name,
)

# Counted in names, numbers and attributes, since the length of a number must not decide it.
_LONGEST_EXPRESSION = 14


def named(body: list[ast.stmt], scope: Scope, parameters: dict[str, str]) -> list[ast.stmt]:
    body = _folded(_without_unused(body, scope.variables), scope.variables, _has_statistics(scope))
    body = [rewritten(each, lambda node: _whole_list(node, scope.lists)) for each in body]
    return _Namer(body, scope, parameters).body


def with_direct_return(body: list[ast.stmt]) -> list[ast.stmt]:
    """`x = f(x)` and `return x` become one statement."""
    if len(body) > 1 and isinstance(last := body[-1], ast.Return) and last.value:
        before = body[-2]
        if isinstance(before, ast.Assign) and ast.unparse(before.targets[0]) == ast.unparse(
            last.value
        ):
            return [*body[:-2], ast.Return(before.value)]
    return body


def read_by(statement: ast.stmt, variables: dict[str, Variable]) -> list[str]:
    read = statement.value if isinstance(statement, ast.Assign) else statement
    return _variables_in(read, variables)


def written_by(statement: ast.stmt, variables: dict[str, Variable]) -> list[str]:
    return (
        _variables_in(statement.targets[0], variables) if isinstance(statement, ast.Assign) else []
    )


def _variables_in(node: ast.AST, variables: dict[str, Variable]) -> list[str]:
    return [
        each.id for each in nodes_in(node) if isinstance(each, ast.Name) and each.id in variables
    ]


def _without_unused(body: list[ast.stmt], variables: dict[str, Variable]) -> list[ast.stmt]:
    kept: list[ast.stmt] = []
    used: set[str] = set()
    for statement in reversed(body):
        unused = set(written := written_by(statement, variables)) - used
        if not written or len(unused) < len(written):
            kept.append(
                _swapped(
                    statement, lambda name, gone=unused: ast.Name("_") if name in gone else None
                )
            )
            used.update(read_by(statement, variables))
    return kept[::-1]


def _folded(
    body: list[ast.stmt], variables: dict[str, Variable], keeps_order: bool
) -> list[ast.stmt]:
    """A value that the source does not name goes into its one use, while that stays short."""
    uses = Counter(name for statement in body for name in read_by(statement, variables))
    waiting: dict[str, ast.Assign] = {}
    done: list[ast.stmt] = []
    for statement in body:
        is_looped = any(variables[name].is_looped for name in written_by(statement, variables))
        for name in read_by(statement, variables)[is_looped:]:
            inner = waiting.get(name)
            if inner and keeps_order:
                later = [*done[done.index(inner) + 1 :], statement]
                if _layers_called([inner]) & _layers_called(later, unless_on=name):
                    continue
            if inner and _length(statement) + _length(inner.value) - 1 <= _LONGEST_EXPRESSION:
                statement = _swapped(statement, {name: inner.value}.get)
                done.remove(inner)
        done.append(statement)
        if isinstance(statement, ast.Assign) and isinstance(
            target := statement.targets[0], ast.Name
        ):
            variable = variables[target.id]
            if uses[target.id] == 1 and not (
                variable.name or variable.is_looped or _is_wide(statement)
            ):
                waiting[target.id] = statement
    return done


def _has_statistics(scope: Scope) -> bool:
    """Then two calls of one layer must stay in their order."""
    modules = scope.member.module.modules() if scope.member.module is not None else ()
    return any(getattr(module, "track_running_stats", False) for module in modules)


def _layers_called(body: list[ast.stmt], unless_on: str = "") -> set[str]:
    calls = (node for each in body for node in ast.walk(each) if isinstance(node, ast.Call))
    names = (
        ast.unparse(call.func)
        for call in calls
        if not any(getattr(node, "id", None) == unless_on for node in ast.walk(call))
    )
    return {name for name in names if name.startswith("self.")}


def _is_wide(node: ast.AST) -> bool:
    calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
    return any(len(call.args) + len(call.keywords) > 3 and call.keywords for call in calls)


def _length(node: ast.AST) -> int:
    return sum(isinstance(each, ast.Name | ast.Constant | ast.Attribute) for each in ast.walk(node))


def _swapped(statement: Any, new: Callable[..., ast.expr | None]) -> Any:
    return rewritten(statement, lambda node: new(node.id) if isinstance(node, ast.Name) else None)


def _whole_list(node: Any, lists: dict[str, int]) -> ast.expr | None:
    """`[items[0], items[1]]` is `items`."""
    if isinstance(node, ast.List | ast.Tuple) and node.elts:
        written = list(map(ast.unparse, node.elts))
        for name, length in lists.items():
            if written == [f"{name}[{at}]" for at in range(length)]:
                return ast.Name(name)
    return None


class _Namer:
    """A name is used again as soon as its old value is no longer needed."""

    def __init__(self, body: list[ast.stmt], scope: Scope, parameters: dict[str, str]) -> None:
        self.variables, self.helpers = scope.variables, scope.target.helpers
        self.names = {variable: name for name, variable in parameters.items()}
        self.holders = dict(parameters)
        self.last_use = {
            name: at for at, each in enumerate(body) for name in read_by(each, self.variables)
        }
        self.body: list[ast.stmt] = []
        for self.at, statement in enumerate(body):
            read = read_by(statement, self.variables)
            before = {name: self.names[name] for name in read}
            for name in written_by(statement, self.variables):
                self._give(self._choose(self.variables[name], read), name)
            names = self.names | before
            self.body.append(
                _swapped(
                    statement, lambda n, names=names: ast.Name(names[n]) if n in names else None
                )
            )

    def _is_taken(self, name: str) -> bool:
        return self.last_use.get(self.holders.get(name, ""), -1) > self.at

    def _give(self, name: str, variable: str) -> None:
        self.names[variable], self.holders[name] = name, variable

    def _choose(self, variable: Variable, read: list[str]) -> str:
        tensors = [self.names[name] for name in read if not self.variables[name].is_size]
        ended = [name for name in tensors if not self._is_taken(name)]
        if variable.is_looped and tensors[:1] == ended[:1] != []:
            return ended[0]
        if variable.is_size:
            choices = [variable.name, *(f"{tensor}_{variable.name}" for tensor in tensors)]
        elif variable.name:
            choices = [variable_name(variable.name, self.helpers)]
            old_value = variable.old_value or ("skip" if variable.is_looped else "")
            if self._is_taken(choices[0]) and old_value and choices[0] in tensors:
                self._move_aside(choices[0], old_value)
            choices += ["y" if choices[0] == "x" else f"new_{choices[0]}"]
        else:
            first = next((self.variables[n] for n in read if not self.variables[n].is_size), None)
            is_alike = first and (first.dtype == variable.dtype or not variable.dtype)
            follows = is_alike and (len(set(tensors)) == 1 or not variable.fallback)
            choices = tensors[:1] if follows else []
            choices += (
                [variable_name(variable.fallback, self.helpers)]
                if variable.fallback not in ("", "x")
                else []
            )
            choices += ["x", "y"]
        free = (name for name in choices if not self._is_taken(name))
        return next(free, None) or unique(choices[-1], self._is_taken)

    def _move_aside(self, name: str, other: str) -> None:
        """As `residual = x` does."""
        self.at -= 1  # The statement to come may still read any variable.
        other = unique(variable_name(other, self.helpers), self._is_taken)
        self.at += 1
        self.body += statements(f"{other} = {name}")
        self._give(other, self.holders.pop(name))
