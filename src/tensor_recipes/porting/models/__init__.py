"""Port a whole PyTorch model.

`capture` makes a graph of it, `writing` turns that into source with the help of `operators` and
the translator, and `checking` runs the source beside the original.
"""

from collections.abc import Mapping
from typing import Any

from tensor_recipes.errors import PortingError, require_extra
from tensor_recipes.frameworks.live import is_model, runtime_of
from tensor_recipes.porting.comparison import example_of
from tensor_recipes.porting.models.result import PortedModel
from tensor_recipes.porting.models.targets import target_named


def translate_model(
    model: Any, example: Any, *, to: str, kwargs: Mapping[str, Any] | None = None
) -> PortedModel:
    """Write a PyTorch model as MindSpore or Keras source, with its weights, and check the port.

    `example` is a tensor or a tuple of the model's arguments, and `kwargs` its keyword arguments.
    The result has `code`, `notes`, the `report` of the check, and `save(folder)`. Raises
    `PortingError`, which lists each cause, if there is no exact port. The model is left as it was.

    >>> import torch
    >>> from tensor_recipes import translate_model
    >>> model = torch.nn.Sequential(torch.nn.Linear(4, 2), torch.nn.ReLU())
    >>> result = translate_model(model, torch.randn(3, 4), to="mindspore")
    >>> "nn.Dense(4, 2)" in result.code, result.report.ok
    (True, True)
    """
    target = target_named(to)
    if not is_model(model) or runtime_of(model, "model").FRAMEWORK.name != "torch":
        given = f"the class {model.__name__}" if isinstance(model, type) else type(model).__name__
        raise PortingError(f"The model must be a torch.nn.Module, not {given}.")
    if hasattr(model, "inlined_graph"):
        raise PortingError("A scripted or traced model has no source to port. Give the original.")
    require_extra("port", "ruff", "safetensors")
    target.require_framework()

    from tensor_recipes.porting.models.porter import port  # It imports PyTorch.

    return port(runtime_of(model, "model").bare(model), example_of(example, kwargs), target)
