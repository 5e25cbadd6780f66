"""Products of matrices, and distances between their rows."""

from collections import Counter
from dataclasses import replace
from string import ascii_letters
from typing import TYPE_CHECKING, Any

from tensor_recipes.porting.models.graph import Op, Value
from tensor_recipes.porting.models.operators.rules import (
    Code,
    Template,
    refuse,
)

if TYPE_CHECKING:
    from tensor_recipes.porting.models.writing.scope import Scope


def matmul(x: Value, other: Value) -> str:
    return "{x} @ {other}" if min(x.ndim, other.ndim) > 1 else "ops.matmul({x}, {other})"


def added_product(product: str) -> Template:
    def template(beta: Any, alpha: Any, **_: Any) -> str:
        first = product if alpha == 1 else f"{{alpha}} * {product}"
        return first + {0: "", 1: " + {x}"}.get(beta, " + {beta} * {x}")

    return template


def distances(p: float, **_: Any) -> str:
    return "distances({x1}, {x2})" if p == 2 else refuse("only `p=2` is translated")


def einsum(scope: "Scope", op: Op) -> Code:
    tensors, equation = op.arguments["tensors"], op.arguments["equation"].replace(" ", "")
    inputs, arrow, result = equation.partition("->")
    terms = inputs.split(",")
    if not arrow:
        once = (letter for letter, count in Counter(inputs).items() if count == 1)
        result = "..." + "".join(sorted(filter(str.isalpha, once)))
    spans = [x.ndim - len(term.replace("...", "")) for x, term in zip(tensors, terms, strict=True)]
    dots = "".join(letter for letter in ascii_letters if letter not in equation)[: max(spans)]
    terms = [t.replace("...", dots[len(dots) - n :]) for t, n in zip(terms, spans, strict=True)]
    if any(len(set(term)) < len(term) for term in terms):
        refuse("an index comes twice in one operand. Take the diagonal first")
    spelled = f"{','.join(terms)}->{result.replace('...', dots)}"
    name = scope.target.spell(("einsum", "ops.einsum"))
    return Code(f"{name}({spelled!r}, {', '.join(map(scope.tensor, tensors))})")


def tensordot(scope: "Scope", op: Op) -> Code:
    x, other = op.arguments["x"], op.arguments["other"]
    left, right = ascii_letters[: x.ndim], list(ascii_letters[x.ndim :][: other.ndim])
    for own, paired in zip(op.arguments["dims_self"], op.arguments["dims_other"], strict=True):
        if x.shape[own] != other.shape[paired]:
            refuse("it sums over two axes of unequal sizes. Expand the shorter one")
        right[paired] = left[own]
    return einsum(scope, _as_einsum(op, f"{left},{''.join(right)}", x, other))


def bilinear(scope: "Scope", op: Op) -> Code:
    x, weight, y, bias = (op.arguments[name] for name in ("input1", "weight", "input2", "bias"))
    code = einsum(scope, _as_einsum(op, "...i,oij,...j->...o", x, weight, y))
    return Code(f"{code.text} + {scope.tensor(bias)}") if bias else code


def _as_einsum(op: Op, equation: str, *tensors: Value) -> Op:
    return replace(op, arguments={"equation": equation, "tensors": tensors})
