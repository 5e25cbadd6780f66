"""Run a model of any framework on an example, and leave it as it was."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tensor_recipes.errors import PortingError
from tensor_recipes.frameworks.common.runtime import Array, Runtime
from tensor_recipes.frameworks.live import as_array
from tensor_recipes.porting.nesting import mapped, opened

# Interception puts several frames of its own around each call of a layer.
_FRAMES_PER_FRAME = 5


@dataclass(frozen=True)
class Example:
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)

    def converted(self, convert: Any) -> "Example":
        return replace(self, args=mapped(self.args, convert), kwargs=mapped(self.kwargs, convert))


def run(runtime: Runtime, model: Any, example: Example) -> Any:
    """The model's output as arrays, or the error that it raised."""
    given = example.converted(partial(_argument, runtime, float_weight(runtime, model)))
    args = given.args
    if len(args) > 1 and len(runtime.input_shapes(model)) == len(args):
        args = (list(args),)  # A Functional model takes its inputs as one list.
    with runtime.undisturbed(model), _deep_stack():
        try:
            output = opened(model(*args, **given.kwargs))
            arrays = mapped(output, lambda x: x if (array := as_array(x)) is None else array.copy())
            runtime.wait()
            return arrays
        except Exception as error:
            return error


def float_weight(runtime: Runtime, model: Any) -> Any:
    """The first one. A table made with NumPy may be float64 in a model that is not."""
    floats = [s.tensor for s in runtime.slots(model) if "float" in runtime.dtype_of(s.tensor)]
    shorter = [weight for weight in floats if runtime.dtype_of(weight) != "float64"]
    return next(iter(shorter if 2 * len(shorter) >= len(floats) else floats), None)


def channels_moved(array: Array, to_end: bool) -> Array:
    return np.moveaxis(array, 1, -1) if to_end else np.moveaxis(array, -1, 1)


def _argument(runtime: Runtime, weight: Any, leaf: Any) -> Any:
    """A fresh tensor. Floats take the model's precision, since NumPy's default is float64."""
    values = as_array(leaf)
    if values is None:
        return leaf
    if values.dtype.kind not in "biufc":
        raise PortingError(f"The example must hold numbers, not {values.dtype}.")
    if values.dtype.kind == "f" and weight is not None:
        return runtime.make(values, weight)
    tensor = runtime.make(values.astype(np.float32) if values.dtype == np.float64 else values)
    is_pytorch = runtime.FRAMEWORK.name == "torch"
    return tensor.to(weight.device) if is_pytorch and weight is not None else tensor


@contextmanager
def _deep_stack() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit * _FRAMES_PER_FRAME)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
