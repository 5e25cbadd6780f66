"""What the two watchers of a model share.

A real run gives the answers that need values. The export then gets the same answers.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial, wraps
from typing import Any
from unittest.mock import patch

from torch import nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import CheckpointFunction
from torch.utils.hooks import BackwardHook

from tensor_recipes.frameworks.common.runtime import shadowed
from tensor_recipes.frameworks.live import is_native
from tensor_recipes.frameworks.torch import runtime
from tensor_recipes.porting.models.capture.places import model_frames

READS_VALUES = {
    *("__bool__", "__int__", "__float__", "__index__", "__array__", "__contains__"),
    *("item", "tolist", "numpy", "equal", "allclose", "is_nonzero"),
}
ASKS_FORM = {"__get__", "size", "dim", "numel", "__len__", "is_floating_point", "is_contiguous"}
DROPOUTS = {
    functional.dropout: nn.Dropout,
    functional.dropout1d: nn.Dropout1d,
    functional.dropout2d: nn.Dropout2d,
    functional.dropout3d: nn.Dropout3d,
}


class Watcher(TorchFunctionMode):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.modules = model, [model]

    @contextmanager
    def watching(self) -> Iterator[None]:
        layers = runtime.layers(self.model)
        wrappers: Any = {id(layer): partial(self._wrapped, layer) for layer in layers.values()}
        # It saves memory and changes no result, but runs its function with gradients off.
        uncheckpointed = patch.object(CheckpointFunction, "apply", lambda run, _, *args: run(*args))
        # So does the step that a backward hook adds on each side of its layer.
        unhooked = patch.multiple(BackwardHook, setup_input_hook=_given, setup_output_hook=_given)
        with runtime.intercepted(layers, wrappers), uncheckpointed, unhooked, self:
            yield

    def _wrapped(self, module: Any, forward: Callable[..., Any]) -> Callable[..., Any]:
        return wraps(forward)(partial(self._boundary, module, forward))

    def _boundary(self, module: Any, forward: Any, /, *args: Any, **kwargs: Any) -> Any:
        self.before_call(module)
        self.modules.append(module)
        try:
            # PyTorch's own layers run in evaluation mode. Their ports follow the mode themselves.
            with shadowed(module, "training", False) if is_native(module) else nullcontext():
                return self.call_module(module, forward, args, kwargs)
        finally:
            self.modules.pop()

    def frames(self) -> list[Any]:
        return list(model_frames(Watcher._boundary.__code__))

    def key(self, frames: list[Any]) -> Any:
        return id(self.modules[-1]), *((frame.f_code, frame.f_lineno) for frame in frames[:1])

    def before_call(self, module: Any) -> None:
        pass

    def call_module(self, module: Any, forward: Any, args: Any, kwargs: Any) -> Any:
        raise NotImplementedError


def _given(_: BackwardHook, tensors: Any) -> Any:
    return tensors


def dropout_rate(func: Any, args: Any, kwargs: Any) -> float | None:
    """The share that this call drops; None if it is not one that could."""
    if func in DROPOUTS:
        return float(kwargs["p"] * kwargs["training"])
    if func is functional.scaled_dot_product_attention:
        return float(args[4] if len(args) > 4 else kwargs.get("dropout_p", 0))
    return None


def is_layer_drop(name: str, args: Any, frames: list[Any]) -> bool:
    """`torch.rand([]) < self.layerdrop` with a rate of 0, which never skips the layer."""
    is_below_zero = name in ("lt", "__lt__") and isinstance(args[1], int | float) and args[1] == 0
    return is_below_zero and args[0].ndim == 0 and "layerdrop" in frames[0].f_code.co_names
