"""Operators that work element by element, where the code depends on their arguments."""

from typing import TYPE_CHECKING, Any

from tensor_recipes.porting.models.graph import Op, Value
from tensor_recipes.porting.models.operators.rules import (
    Code,
    Rule,
    Template,
    each,
    refuse,
)
from tensor_recipes.porting.models.targets import Spelling

if TYPE_CHECKING:
    from tensor_recipes.porting.models.writing.scope import Scope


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


def softplus(beta: float, threshold: float, **_: Any) -> Spelling:
    text = "@({x})" if beta == 1 else "@({beta} * {x}) / {beta}"
    if threshold < 20:  # From there on, float32 cannot tell it from x.
        text = f"ops.where({{beta}} * {{x}} > {{threshold}}, {{x}}, {text})"
    return text.replace("@", "exact_softplus"), text.replace("@", "ops.softplus")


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
