"""Losses that a model computes in its own `forward`."""

from typing import Any

from tensor_recipes.porting.models.graph import Value
from tensor_recipes.porting.models.operators.rules import (
    Rule,
    plain,
    refuse,
)

_REDUCTIONS = ("none", "mean", "sum")
_LOSS_OUTSIDE = "it is not translated with these settings. Compute the loss outside the model"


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
