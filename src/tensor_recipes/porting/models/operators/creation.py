"""Operators that make a new tensor."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tensor_recipes.porting.models.operators.rules import (
    Rule,
    plain,
    refuse,
)
from tensor_recipes.porting.models.targets import Spelling

UNIFORM = "ops.rand({shape})", "keras.random.uniform({shape}, seed=self.seeds)"
NORMAL = "ops.randn({shape})", "keras.random.normal({shape}, seed=self.seeds)"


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


def drawn(template: str, draws: tuple[str, str]) -> Spelling:
    """An `@` marks the random numbers."""
    return template.replace("@", draws[0]), template.replace("@", draws[1])


def bernoulli(p: Any = None, **_: Any) -> Spelling:
    own, other = (f"{drawn} < {'{x}' if p is None else '{p}'}" for drawn in UNIFORM)
    return f"({own}).astype({{dtype}})", f"ops.cast({other}, {{dtype}})"
