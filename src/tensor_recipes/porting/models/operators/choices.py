"""Templates that depend on an operator's arguments. Each takes them by their schema's names."""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial
from string import ascii_letters
from typing import TYPE_CHECKING, Any

from tensor_recipes.porting.models.graph import Op, Value
from tensor_recipes.porting.models.operators.rules import (
    Code,
    Rule,
    Template,
    along,
    each,
    plain,
    refuse,
)
from tensor_recipes.porting.models.targets import Spelling

if TYPE_CHECKING:
    from tensor_recipes.porting.models.writing.scope import Scope

UNIFORM = "ops.rand({shape})", "keras.random.uniform({shape}, seed=self.seeds)"
NORMAL = "ops.randn({shape})", "keras.random.normal({shape}, seed=self.seeds)"
_REDUCTIONS = ("none", "mean", "sum")
_LOSS_OUTSIDE = "it is not translated with these settings. Compute the loss outside the model"
_TO_THE_END = 2**63 - 1


def scaled(template: str) -> Template:
    """An `@` marks the operand that `alpha` multiplies."""

    def chosen(other: Any, alpha: Any = 1, **_: Any) -> str:
        if isinstance(other, int) and other == 0 and template.startswith("{x}"):
            return "{x}"
        return template.replace("@", "" if alpha == 1 else "{alpha} * ")

    return chosen


def on_masks(sign: str, otherwise: Template) -> Template:
    """Neither target does arithmetic on two masks."""

    def chosen(**given: Any) -> Spelling:
        if all(getattr(given[name], "dtype", "") == "bool" for name in ("x", "other")):
            return f"{{x}} {sign} {{other}}" if given.get("alpha", 1) else "{x}"
        return otherwise(**given) if callable(otherwise) else otherwise

    return chosen


def extreme_of_two(name: str) -> Rule:
    return each(on_masks("|" if name == "max" else "&", f"ops.{name}imum({{x}}, {{other}})"))


def inverted(x: Value) -> str:
    """MindSpore's `~` is logical, on integers too."""
    return {"bool": "~{x}", "uint8": "255 - {x}"}.get(x.dtype, "-1 - {x}")


def rounded(name: str) -> Template:
    def template(x: Value, decimals: int = 0) -> str:
        if not x.is_float:
            return "{x}"
        if not decimals:
            return f"ops.{name}({{x}})"
        there, back = "*/" if decimals > 0 else "/*"
        return f"ops.round({{x}} {there} {10.0 ** abs(decimals)}) {back} {10.0 ** abs(decimals)}"

    return template


def divide(rounding_mode: str | None = None, **_: Any) -> Spelling:
    if rounding_mode == "trunc":
        in_keras = "ops.cast(ops.trunc(ops.divide({x}, {other})), {dtype})"
        return "ops.div({x}, {other}, rounding_mode='trunc')", in_keras
    return "{x} // {other}" if rounding_mode else "{x} / {other}"


def clamp(min: Any = None, max: Any = None, **_: Any) -> Spelling:
    # MindSpore's `clamp` does not broadcast `x`. Where the bounds cross, Keras's gives `min`.
    if isinstance(min, Value) or isinstance(max, Value):
        raised = "{x}" if min is None else "ops.maximum({x}, {min})"
        return raised if max is None else f"ops.minimum({raised}, {{max}})"
    if min is None:
        return "ops.clamp({x}, max={max})", "ops.minimum({x}, {max})"
    if max is None:
        return "ops.clamp({x}, {min})", "ops.maximum({x}, {min})"
    return "ops.clamp({x}, {min}, {max})", "ops.clip({x}, {min}, {max})"


def copy(scope: "Scope", op: Op) -> Code:
    is_whole = op.arguments["src"].shape == op.result.shape
    return each("{src}" if is_whole else "ops.zeros_like({x}) + {src}")(scope, op)


def gelu(approximate: str, **_: Any) -> Spelling:
    if approximate == "tanh":
        return "ops.gelu({x}, approximate='tanh')", "ops.gelu({x}, approximate=True)"
    return "ops.gelu({x})", "ops.gelu({x}, approximate=False)"


def softplus(beta: float, threshold: float, **_: Any) -> str:
    smooth = "ops.softplus({x})" if beta == 1 else "ops.softplus({beta} * {x}) / {beta}"
    if threshold >= 20:  # From there on, float32 cannot tell it from x.
        return smooth
    return f"ops.where({{beta}} * {{x}} > {{threshold}}, {{x}}, {smooth})"


def exponential_below_zero(alpha: str, width: str = "", scale: str = "") -> Spelling:
    """ELU, CELU and SELU. At 0 the gradient is that of the lower side, as in PyTorch."""
    text = f"{scale}ops.where({{x}} > 0, {{x}}, {alpha} * ops.expm1(@{width}))"
    return text.replace("@", "ops.clamp({x}, max=0.0)"), text.replace("@", "ops.minimum({x}, 0.0)")


def nan_to_num(nan: float | None, **_: Any) -> str:
    return f"ops.nan_to_num({{x}}, {nan or 0.0}, {{posinf}}, {{neginf}})"


def logit(eps: float | None, **_: Any) -> str:
    return refuse("clamp its input, and give no `eps`") if eps else "ops.log({x} / (1 - {x}))"


def dropout(train: bool = False, **_: Any) -> str:
    return refuse("use `F.dropout`") if train else "{x}"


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


def as_slice(start: Any, end: Any, step: Any, **_: Any) -> slice:
    return slice(start or None, None if end == _TO_THE_END else end, None if step == 1 else step)


def windows(x: Value, dimension: int, **_: Any) -> str:
    return f"sliding_windows({{x}}, {dimension % x.ndim}, {{size}}, {{step}})"


def diagonal(x: Value, **given: Any) -> Spelling:
    """`diag` and `diag_embed`."""
    axes = given.get("dim1", -2), given.get("dim2", -1)
    if given.get("offset") or given.get("diagonal") or axes != (-2, -1):
        refuse("only the main diagonal of the last two axes is translated")
    if "diagonal" in given and x.ndim == 2:
        return "ops.diagonal({x})"
    return "{x}[..., None] * ops.eye(*{shape}[-2:], dtype={dtype})"


def meshgrid(indexing: str = "ij", **_: Any) -> str:
    return f"ops.meshgrid(*{{tensors}}, indexing={indexing!r})"


def in_own_type(template: Callable[..., Spelling]) -> Rule:
    """For a new tensor, whose type need not be among its arguments."""
    return lambda scope, op: plain(partial(template, is_float=op.result.is_float))(scope, op)


def linspace(is_float: bool, **_: Any) -> Spelling:
    if not is_float:
        refuse("its rounding to integers is not translated. Leave `dtype` out, and call `.long()`")
    return "linspace({start}, {end}, {steps})", "ops.linspace({start}, {end}, {steps})"


def arange(is_float: bool, end: Any, start: Any = 0, step: Any = 1, **_: Any) -> str:
    if not is_float and any(isinstance(n, float) and n % 1 for n in (start, end, step)):
        refuse("it makes integers from fractions. Round its arguments first")
    bounds = "{start}, {end}, {step}" if step != 1 else "{start}, {end}" if start != 0 else "{end}"
    return f"ops.arange({bounds}, dtype={{dtype}})"


def filled_with(value: int | str) -> Rule:
    general = f"ops.full({{shape}}, {value}, dtype={{dtype}})"
    if isinstance(value, int):
        general = f"ops.{'ones' if value else 'zeros'}({{shape}}, {{dtype}})"
    scalar = f"ms.Tensor({value}, {{dtype}})", general  # MindSpore fails on an empty shape.
    return lambda scope, op: plain(general if op.result.ndim else scalar)(scope, op)


def bernoulli(p: Any = None, **_: Any) -> Spelling:
    own, other = (f"{drawn} < {'{x}' if p is None else '{p}'}" for drawn in UNIFORM)
    return f"({own}).astype({{dtype}})", f"ops.cast({other}, {{dtype}})"


def matmul(x: Value, other: Value) -> str:
    return "{x} @ {other}" if min(x.ndim, other.ndim) > 1 else "ops.matmul({x}, {other})"


def added_product(product: str) -> Template:
    def template(beta: Any, alpha: Any, **_: Any) -> str:
        first = product if alpha == 1 else f"{{alpha}} * {product}"
        return first + {0: "", 1: " + {x}"}.get(beta, " + {beta} * {x}")

    return template


def distances(p: float, **_: Any) -> str:
    return "distances({x1}, {x2})" if p == 2 else refuse("only `p=2` is translated")


def grid_sample(x: Value, interpolation_mode: int, padding_mode: int, **_: Any) -> str:
    if x.ndim != 4 or interpolation_mode or padding_mode > 1:
        refuse("only bilinear sampling of images is translated, with `zeros` or `border`")
    return f"grid_sample({{x}}, {{grid}}, {{align_corners}}, repeat_edges={bool(padding_mode)})"


def max_pool(x: Value, kernel_size: Any, stride: Any, **given: Any) -> str:
    if x.ndim != 4 or any(given["padding"]) or max(given["dilation"]) > 1 or given["ceil_mode"]:
        refuse("it needs a batch of images, and no padding, dilation or `ceil_mode`")
    kernel, step = ((sizes[0], sizes[-1]) for sizes in (kernel_size, stride or kernel_size))
    return f"max_pool_with_indices({{x}}, {kernel}, {step})"


def max_unpool(x: Value, **_: Any) -> str:
    return (
        "max_unpool({x}, {indices}, {output_size})" if x.ndim == 4 else refuse("it needs a batch")
    )


def loss(errors: str) -> Rule:
    def template(reduction: int, **given: Any) -> str:
        if given.get("weight") or given.get("pos_weight"):
            refuse(_LOSS_OUTSIDE)
        return f"ops.{_REDUCTIONS[reduction]}({errors})" if reduction else errors

    return plain(template)


def class_loss(log_chances: str) -> Rule:
    def template(x: Value, target: Value, reduction: int, **given: Any) -> str:
        if given["weight"] or given.get("label_smoothing") or target.is_float or x.ndim < 2:
            refuse(_LOSS_OUTSIDE)
        return f"nll_loss({log_chances}, {{target}}, {{ignore_index}}, {_REDUCTIONS[reduction]!r})"

    return plain(template)


def weight_norm(v: Value, dim: int, **_: Any) -> str:
    axes = tuple(axis for axis in range(v.ndim) if axis != dim % v.ndim)
    count = math.prod(v.shape[axis] for axis in axes)
    return f"{{v}} * {{g}} * ops.rsqrt(ops.mean({{v}} * {{v}}, {axes}, True) * {count})"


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
