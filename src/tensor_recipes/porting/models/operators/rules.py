"""The kinds of entry in the table of operators. Each knows what its kind does to a layout."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace
from string import Formatter
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from tensor_recipes.porting.models.graph import Op, Value, is_symbolic, values_in
from tensor_recipes.porting.models.targets import Spelling

if TYPE_CHECKING:
    from tensor_recipes.porting.models.writing.scope import Scope


class NoTranslationError(Exception):
    """The operator is in the table, but not with these arguments."""


class Code(NamedTuple):
    text: str
    is_last: bool = False


Rule = Callable[["Scope", Op], Code]
# Fields are the names in PyTorch's schema, with `x` for the first; `dtype` and `shape` are the
# result's. A function chooses a template by the arguments.
Template = Spelling | Callable[..., Spelling]

_KINDS = ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64")
_NOT_PROMOTED = ("condition", "mask", "index")
# TensorFlow's operators refuse int32 beside int64. Keras's functions promote.
_FUNCTIONS: dict[Any, str] = {
    **{ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Mod: "mod"},
    **{ast.FloorDiv: "floor_divide", ast.Eq: "equal", ast.NotEq: "not_equal", ast.Lt: "less"},
    **{ast.LtE: "less_equal", ast.Gt: "greater", ast.GtE: "greater_equal"},
}


def _spelled(scope: "Scope", op: Op, template: Template) -> str:
    return scope.target.spell(template(**op.arguments) if callable(template) else template)


def filled(scope: "Scope", op: Op, template: Template, write: Callable[[str, Any], str]) -> str:
    text = _spelled(scope, op, template)
    result = values_in(op.result)[0]
    fields = {"dtype": lambda: scope.dtype(result.dtype), "shape": lambda: scope.code(result.shape)}
    names = dict.fromkeys(name for _, name, _, _ in Formatter().parse(text) if name)
    codes = {n: fields[n]() if n in fields else write(n, op.arguments[n]) for n in names}
    for name in re.findall(r"\*\{(\w+)\}(?!\[)", text):  # f(*(a, b)) is f(a, b).
        text, codes[name] = (
            text.replace(f"*{{{name}}}", f"{{{name}}}"),
            codes[name][1:-1].rstrip(","),
        )
    return text.format_map(codes)


def plain(template: Template) -> Rule:
    """Takes and gives PyTorch's order of axes."""
    return lambda scope, op: Code(filled(scope, op, template, lambda _, given: scope.code(given)))


def each(template: Template, compares: bool = False, dtype: str = "") -> Rule:
    """Element by element, with broadcasting, and with types promoted as in PyTorch."""

    def rule(scope: "Scope", op: Op) -> Code:
        op = _unexpanded(scope, op)
        tensors = {
            name: v for name, v in op.arguments.items() if isinstance(v, Value) and v in scope.held
        }
        full = [v for v in tensors.values() if v.ndim == op.result.ndim]
        leading = [v for v in full if v.shape == op.result.shape] or full
        is_last = any(map(scope.is_last, leading))
        common = dtype or (_common_type(op) if compares else op.result.dtype)

        # Where it broadcasts, `keras.ops.add` may take its second operand for a bias and add it
        # along another axis. A variable's `+` calls that too, and a tensor's does not.
        shapes = {value.shape for value in tensors.values() if value.ndim}
        adds = " + " in _spelled(scope, op, template)
        needs_tensors = scope.target.is_keras and adds and len(shapes) > 1

        def write(name: str, given: Any) -> str:
            if isinstance(given, Value):
                code = scope.tensor(given, is_last, op.result.ndim)
                is_variable = given.stored is not None or code.startswith("self.")
                if needs_tensors and ("int" in common or (is_variable and name == "x")):
                    return scope.cast(code, common)
                stays = given.dtype == common or name in _NOT_PROMOTED or common == "own"
                return code if stays or _is_literal(code) else scope.cast(code, common)
            if is_symbolic(given) and scope.target.is_keras and "float" in common:
                return scope.cast(scope.code(given), common)  # A traced size is an int32 tensor.
            return scope.code(given)

        text = filled(scope, op, template, write).removeprefix("True & ")
        operands = len(tensors) + sum(map(is_symbolic, op.arguments.values()))
        if scope.target.is_keras and "int" in common and operands > 1 and not needs_tensors:
            text = _with_functions(text)
        return Code(text, is_last)

    return rule


def along(template: Template, drops: bool = False, axes: str = "dim") -> Rule:
    """Works along some axes. With `drops`, it removes them unless `keepdim` is set."""

    def rule(scope: "Scope", op: Op) -> Code:
        tensors = values_in(op.arguments)
        x, given = tensors[0], op.arguments.get(axes)
        every = given is None or given == ()
        named: Any = range(x.ndim) if every else given if isinstance(given, tuple) else (given,)
        chosen = [axis % max(x.ndim, 1) for axis in named]
        is_last = stays_last = any(scope.is_last(v) for v in tensors if v.ndim == x.ndim)
        result = values_in(op.result)[0]
        is_last &= not (every and op.name.startswith("arg"))  # It counts through all the axes.
        if is_last and result.ndim != x.ndim:
            stays_last = drops and min(chosen) > 1 and result.ndim > 2
            is_last = drops and (stays_last or 1 in chosen or (result.ndim < 3 and 0 not in chosen))
            is_last |= drops and result.ndim < 2
        common = result.dtype if op.name in _PROMOTING else ""

        def write(name: str, value: Any) -> str:
            if name == axes:
                mapped = [scope.axis(a, x.ndim, is_last) for a in (chosen if is_last else ())]
                value = (
                    (tuple(mapped) if isinstance(value, tuple) else mapped[0])
                    if mapped and not every
                    else value
                )
                one = value[0] if isinstance(value, tuple) and len(value) == 1 else value
                return scope.code(None if every else one)
            if isinstance(value, Value):
                code = scope.tensor(value, is_last and value.ndim == x.ndim)
                return scope.cast(code, common) if common and value.dtype != common else code
            if values_in(value):
                return f"[{', '.join(write('', item) for item in value)}]"
            return scope.code(value)

        return Code(filled(scope, op, template, write), stays_last and is_last)

    return rule


def on_channels(template: Template) -> Rule:
    """Takes `x` and gives its result with the channels where the target's layers have them."""

    def rule(scope: "Scope", op: Op) -> Code:
        def write(name: str, given: Any) -> str:
            return scope.tensor(given, True) if name == "x" else scope.code(given)

        return Code(
            filled(scope, op, template, write), scope.target.is_keras and op.result.ndim > 2
        )

    return rule


def refuse(cause: str) -> NoReturn:
    raise NoTranslationError(cause)


# These compute in their result's type. Given numbers, MindSpore's `any` is silently wrong.
_PROMOTING = (
    *("sum", "cumsum", "cumprod", "prod", "mean", "logsumexp", "softmax", "log_softmax"),
    *("cat", "concat", "concatenate", "any", "all"),
)


def _unexpanded(scope: "Scope", op: Op) -> Op:
    """`x / y.expand_as(x)` is `x / y`."""
    x, other = op.arguments.get("x"), op.arguments.get("other")
    if isinstance(x, Value) and isinstance(other, Value) and x.shape == op.result.shape:
        return replace(op, arguments=op.arguments | {"other": scope.expanded.get(other, other)})
    return op


def _common_type(op: Op) -> str:
    tensors = values_in(op.arguments)
    has_fraction = any(isinstance(value, float) for value in op.arguments.values())
    kinds = [v.dtype for v in tensors if v.ndim or v.is_float or not any(t.ndim for t in tensors)]
    has_number = any(type(value) is int or is_symbolic(value) for value in op.arguments.values())
    if kinds == ["bool"] and has_number:
        kinds = ["int64"]
    widest = max(kinds, key=lambda kind: _KINDS.index(kind) if kind in _KINDS else len(_KINDS))
    return "float32" if has_fraction and "float" not in widest else widest


def _is_literal(code: str) -> bool:
    return code.lstrip("(-")[:1].isdigit()


def _with_functions(text: str) -> str:
    node: Any = ast.parse(text, mode="eval").body
    if isinstance(node, ast.BinOp) and type(node.op) in _FUNCTIONS:
        name, sides = _FUNCTIONS[type(node.op)], (node.left, node.right)
    elif isinstance(node, ast.Compare):
        name, sides = _FUNCTIONS[type(node.ops[0])], (node.left, node.comparators[0])
    else:
        return text
    return f"ops.{name}({', '.join(map(ast.unparse, sides))})"
