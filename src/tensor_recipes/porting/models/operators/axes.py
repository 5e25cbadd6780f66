"""Operators that work along axes, where the code depends on their arguments."""

from typing import TYPE_CHECKING, Any

from tensor_recipes.porting.models.graph import Op, Value
from tensor_recipes.porting.models.operators.elementwise import extreme_of_two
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
        values = whole(scope, op)
        if "dim" not in op.arguments:
            return values
        return values._replace(text=f"({values.text}, {at(scope, op).text})")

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
    order = given.get("ord", given.get("p"))
    if order not in (None, 1, 2):
        refuse("only the 1-norm and the 2-norm are translated. Write it with `pow` and `sum`")
    total = "ops.sum(ops.abs({x})@)" if order == 1 else "root(ops.sum({x} * {x}@))"
    own, other = _over_axes(dim, keepdim)
    return total.replace("@", own), total.replace("@", other)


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
    if dim % x.ndim != x.ndim - 1 or not largest:
        refuse("only the largest along the last axis are translated. Use `sort`")
    return "ops.topk({x}, {k})", "ops.top_k({x}, {k})"


def argsort(descending: bool = False, **_: Any) -> str:
    return "ops.argsort(-{x}, {dim})" if descending else "ops.argsort({x}, {dim})"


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
