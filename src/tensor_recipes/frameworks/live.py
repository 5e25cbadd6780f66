"""Live models, layers and tensors of any framework."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from tensor_recipes.errors import PortingError, TranslationError
from tensor_recipes.frameworks.common.apis import Api
from tensor_recipes.frameworks.common.calls import Call, Expression
from tensor_recipes.frameworks.common.framework import Framework, Reading
from tensor_recipes.frameworks.common.runtime import Array, Runtime, without_bfloat16
from tensor_recipes.frameworks.table import runtime_for
from tensor_recipes.layers import Layer, Shape

_CONTAINERS = ("Sequential", "Module", "CellList", "CellDict", "Parameter", "Transformer")


@dataclass(frozen=True)
class LiveLayer:
    """What can be told of a layer without running it."""

    runtime: Runtime
    built_in: str  # The framework's class that does its work; empty for a forward of the user's.
    reading: Reading | None = None
    refusal: TranslationError | None = None  # Why a class that the reader knows has no reading.

    @property
    def layer(self) -> Layer | None:
        return self.reading.layer if self.reading else None


def read_live(layer: Any, shape: Shape | None = None) -> LiveLayer:
    """Give a layer's attributes to the reader that the translator gives its text to."""
    runtime = _runtime(layer)
    assert runtime is not None
    built_in = runtime.built_in_name(layer)
    if not built_in or not (found := runtime.call_of(layer)):
        return LiveLayer(runtime, built_in)
    framework, call = found
    if not (api := framework.layer_api(call.name.rpartition(".")[2])):
        return LiveLayer(runtime, built_in)
    request = _Request(framework, _text(call), shape or runtime.built_shape(layer), api, call)
    try:
        return LiveLayer(runtime, built_in, _read(request))
    except TranslationError as refusal:
        return LiveLayer(runtime, built_in, refusal=refusal)


@dataclass(frozen=True)
class _Request:
    framework: Framework
    text: str  # Unlike the values, it tells 1 from True.
    shape: Shape | None
    api: Api = field(compare=False)
    call: Call = field(compare=False)


@lru_cache(maxsize=1024)
def _read(request: _Request) -> Reading:
    """A model has many layers with the same settings, and each is read several times."""
    return request.framework.read(request.api, request.call, request.shape)


def _text(call: Call) -> str:
    inner = [x.call for x in call.keywords.values() if isinstance(x, Expression) and x.call]
    return repr([call, *map(_text, inner)])


def runtime_of(model: Any, role: str) -> Runtime:
    if (runtime := _runtime(model)) and runtime.is_model(model):
        return runtime
    given = f"the class {model.__name__}" if isinstance(model, type) else type(model).__name__
    raise PortingError(
        f"The {role} must be a torch.nn.Module, a mindspore.nn.Cell or a Keras model, not {given}."
    )


def is_model(value: Any) -> bool:
    runtime = _runtime(value)
    return bool(runtime and runtime.is_model(value))


def is_native(layer: Any) -> bool:
    """Whether it is one of the framework's own layers, and no container of others."""
    runtime = _runtime(layer)
    name = runtime.built_in_name(layer) if runtime else ""
    return bool(name) and not name.startswith(_CONTAINERS)


def as_array(value: Any) -> Array | None:
    """The values of an array or of any framework's tensor; None for anything else."""
    if isinstance(value, np.ndarray):
        return without_bfloat16(value)
    runtime = _runtime(value)
    return runtime.read(value) if runtime and runtime.is_tensor(value) else None


def _runtime(value: Any) -> Runtime | None:
    value_type: type = type(value)
    return runtime_for(value_type)
