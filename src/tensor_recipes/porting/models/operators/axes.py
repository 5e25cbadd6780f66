"""Operators that work along axes, where the code depends on their arguments."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tensor_recipes.porting.models.graph import Op, Value, is_symbolic
from tensor_recipes.porting.models.operators.elementwise import extreme_of_two, inverted
from tensor_recipes.porting.models.operators.rules import (
    Code,
    Rule,
    along,
    plain,
    refuse,
)
from tensor_recipes.porting.models.targets import Spelling

if TYPE_CHECKING:
    from tensor_recipes.porting.models.writing.scope import Scope


def reduction(mindspore: str, keras: str = "") -> Rule:
    def template(dim: Any = None, keepdim: bool = False, **_: Any) -> Spelling:
        own, other = _over_axes(dim, keepdim)
        return f"ops.{mindspore}({{x}}{own})", f"ops.{keras or mindspore}({{x}}{other})"

    return along(template, drops=True)


def _over_axes(dim: Any, keepdim: bool) -> tuple[str, str]:
    """The arguments of a reduction, after its tensor."""
    if keepdim:
        return ", {dim}, True", ", {dim}, keepdims=True"
    return ("", "") if dim in (None, ()) else (", {dim}", ", {dim}")


def extreme(name: str) -> Rule:
    """`max` has three meanings."""
    whole, at = reduction(f"a{name}", name), reduction(f"arg{name}")

    def rule(scope: "Scope", op: Op) -> Code:
        if "other" in op.arguments:
            return extreme_of_two(name)(scope, op)
        return (both(whole, at) if "dim" in op.arguments else whole)(scope, op)

    return rule


def variance(dim: Any = None, keepdim: bool = False, **given: Any) -> str:
    correction = given.get("correction", given.get("unbiased"))
    if isinstance(correction, bool | None):
        correction = int(correction is not False)
    axes, kept = "None" if dim is None else "{dim}", ", keepdims=True" if keepdim else ""
    return f"variance({{x}}, {axes}, {correction}{kept})"


def deviation(**given: Any) -> str:
    return f"root({variance(**given)})"


def linalg_norm(x: Value, **given: Any) -> Spelling:
    """With an `ord`, two axes are a matrix and not one long vector."""
    if given["ord"] not in (None, "fro") and len(given["dim"] or x.shape) == 2:
        refuse("the norms of a matrix are not translated, but for Frobenius's")
    return norm(**given | {"ord": None} if given["ord"] == "fro" else given)


def norm(dim: Any = None, keepdim: bool = False, **given: Any) -> Spelling:
    total, (own, other) = (
        _norm_of("{x}", given.get("ord", given.get("p"))),
        _over_axes(dim, keepdim),
    )
    return total.replace("@", own), total.replace("amax", "max").replace("@", other)


def pairwise_distance(p: float, keepdim: bool, **_: Any) -> Spelling:
    total = _norm_of("({x1} - {x2} + {eps})", p).replace("@", ", -1, True" if keepdim else ", -1")
    return total, total.replace("amax", "max")


def _norm_of(x: str, order: Any) -> str:
    """An `@` marks where the axes go."""
    if order in (None, 2):
        return f"root(ops.sum({x} * {x}@))"
    if order in (1, math.inf):
        return f"ops.{'sum' if order == 1 else 'amax'}(ops.abs({x})@)"
    if is_symbolic(order) or order < 1:
        refuse("a norm of an order below 1 is not translated. Write it with `pow` and `sum`")
    return f"nth_root(ops.sum(ops.abs({x}) ** {order}@), {order})"


def both(first: Rule, second: Rule) -> Rule:
    """For an operator with two results, each of which has a rule."""

    def rule(scope: "Scope", op: Op) -> Code:
        one, other = first(scope, op), second(scope, op)
        return one._replace(text=f"({one.text}, {other.text})")

    return rule


def side_by_side(least_axes: int) -> Rule:
    """`hstack` and `vstack`, which first give each tensor so many axes."""

    def rule(scope: "Scope", op: Op) -> Code:
        tensors = op.arguments["tensors"]
        if any(x.ndim != tensors[0].ndim for x in tensors) or tensors[0].ndim < least_axes - 1:
            refuse("its tensors need more axes. Add them, and use `torch.cat`")
        is_new = tensors[0].ndim < least_axes
        given = {"tensors": tensors, "dim": int(least_axes == 1 and op.result.ndim > 1)}
        joined = replace(op, name="stack" if is_new else "cat", arguments=given)
        return (stack if is_new else cat)(scope, joined)

    return rule


cat = along(("ops.cat({tensors}, {dim})", "ops.concatenate({tensors}, {dim})"))


def stack(scope: "Scope", op: Op) -> Code:
    tensors, axis, dtype = op.arguments["tensors"], op.arguments["dim"], op.result.dtype
    codes = [
        scope.tensor(x) if x.dtype == dtype else scope.cast(scope.tensor(x), dtype) for x in tensors
    ]
    name = "stack"
    if any(x.stored is not None for x in tensors):  # Neither `stack` takes a weight and a tensor.
        name = scope.target.spell(("cat", "concatenate"))
        codes = [f"ops.expand_dims({code}, {axis})" for code in codes]
    return Code(f"ops.{name}([{', '.join(codes)}], {axis})")


def cosine_similarity(scope: "Scope", op: Op) -> Code:
    """PyTorch broadcasts the two before it takes their lengths."""
    x, y, dim = (op.arguments[name] for name in ("x1", "x2", "dim"))
    if x.ndim == y.ndim and x.shape[dim] == y.shape[dim]:
        return along("cosine_similarity({x1}, {x2}, {dim}, {eps})", drops=True)(scope, op)
    both = "{x1} * ops.ones_like({x2}), {x2} * ops.ones_like({x1})"
    return plain(f"cosine_similarity({both}, {{dim}}, {{eps}})")(scope, op)


def roll(dims: Any, **_: Any) -> str:
    if dims:
        return "rolled({x}, {shifts}, {dims})"
    return "ops.reshape(rolled(ops.reshape({x}, (-1,)), {shifts}, (0,)), {shape})"


def scatter(reduce: Any = None, **given: Any) -> str:
    if reduce or ("src" in given and given["src"].shape != given["index"].shape):
        refuse("it needs a source of the index's shape, and no reduction")
    return f"scattered({{x}}, {{dim}}, {{index}}, {'{src}' if 'src' in given else '{value}'})"


def scatter_add(x: Value, dim: int, index: Value, src: Value) -> str:
    gather(x, dim, index)
    if src.shape != index.shape:
        refuse("it needs a source of the index's shape")
    return "scatter_added({x}, {dim}, {index}, {src})"


def index_add(alpha: Any, **_: Any) -> str:
    values = "{source}" if alpha == 1 else "{alpha} * {source}"
    return f"added_at({{x}}, {{dim}}, {{index}}, {values})"


def gather(x: Value, dim: int, index: Value, **_: Any) -> Spelling:
    others = [(x.shape[a], index.shape[a]) for a in range(x.ndim) if a != dim % x.ndim]
    if any(isinstance(size, int) and size != whole for whole, size in others):
        refuse("its index is smaller than the tensor on another axis. Slice the tensor first")
    return "ops.gather_elements({x}, {dim}, {index})", "ops.take_along_axis({x}, {index}, {dim})"


def topk(x: Value, dim: int, largest: bool, **_: Any) -> Spelling:
    if largest and dim % x.ndim == x.ndim - 1:
        return "ops.topk({x}, {k})", "ops.top_k({x}, {k})"
    return f"first_in_order({{x}}, {argsort(x, largest)}, {{k}}, {{dim}})"


def argsort(x: Value, descending: bool = False, **_: Any) -> str:
    turned = inverted(x) if x.dtype in ("bool", "uint8") else "-{x}"
    return f"ops.argsort({turned if descending else '{x}'}, {{dim}})"


def sort(**given: Any) -> Spelling:
    order = argsort(**given)
    return (
        f"(ops.gather_elements({{x}}, {{dim}}, {order}), {order})",
        f"(ops.take_along_axis({{x}}, {order}, {{dim}}), {order})",
    )


def repeat(repeats: Any = None, dim: Any = None, **_: Any) -> Spelling:
    if dim is None or isinstance(repeats, Value):
        refuse("it needs one count, and `dim`")
    return "ops.repeat_interleave({x}, {repeats}, {dim})", "ops.repeat({x}, {repeats}, {dim})"


def diff(prepend: Value | None, append: Value | None, **_: Any) -> Spelling:
    if not (prepend or append):
        return "ops.diff({x}, {n}, {dim})"
    parts = ("{prepend}, " if prepend else "") + "{x}" + (", {append}" if append else "")
    whole = f"ops.diff(ops.@([{parts}], {{dim}}), {{n}}, {{dim}})"
    return whole.replace("@", "cat"), whole.replace("@", "concatenate")
