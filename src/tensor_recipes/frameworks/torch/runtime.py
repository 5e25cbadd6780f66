"""PyTorch, as a `Runtime`."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any

import numpy as np
import torch

from tensor_recipes.frameworks.common.calls import Call
from tensor_recipes.frameworks.common.framework import Framework
from tensor_recipes.frameworks.common.no_faults import known_fault as known_fault
from tensor_recipes.frameworks.common.no_faults import least_tolerance as least_tolerance
from tensor_recipes.frameworks.common.no_faults import suspects as suspects
from tensor_recipes.frameworks.common.paths import joined
from tensor_recipes.frameworks.common.runtime import (
    Array,
    Interceptor,
    Slot,
    built_in_class,
    call_from_attributes,
    method_intercepted,
    walk,
)
from tensor_recipes.frameworks.torch import FRAMEWORK as FRAMEWORK
from tensor_recipes.layers import Settings, Shape

TYPES: tuple[type, ...] = (torch.nn.Module, torch.Tensor)
EVALUATE = "eval()"
_FLOATS_IN_NUMPY = (torch.float16, torch.float32, torch.float64)


def is_model(value: Any) -> bool:
    return isinstance(value, torch.nn.Module)


def is_tensor(value: Any) -> bool:
    return isinstance(value, torch.Tensor)


def read(tensor: Any) -> Array:
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    if tensor.is_floating_point() and tensor.dtype not in _FLOATS_IN_NUMPY:
        tensor = tensor.float()
    values: Array = tensor.numpy(force=True)
    return values


def make(values: Array, like: Any = None) -> Any:
    tensor = torch.from_numpy(np.array(values))
    return tensor if like is None else tensor.to(like.device, like.dtype)


def write(tensor: Any, values: Array) -> None:
    with torch.inference_mode(not is_lazy(tensor) and tensor.is_inference()), torch.no_grad():
        if is_lazy(tensor):
            tensor.materialize(values.shape)
        tensor.copy_(make(values))


def dtype_of(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def is_lazy(value: Any) -> bool:
    if is_model(value):
        return any(is_lazy(slot.tensor) for slot in slots(value))
    return isinstance(value, torch.nn.UninitializedParameter | torch.nn.UninitializedBuffer)


def edits(tensor: Any) -> int:
    return 0 if tensor.is_inference() else int(tensor._version)


def wait() -> None:
    """PyTorch raises its errors at once."""


def children(layer: Any) -> dict[str, Any]:
    return dict(layer._modules.items())


def layers(model: Any) -> dict[str, Any]:
    return walk(model, children)


def operations(model: Any) -> list[Any]:
    return []


def input_shapes(model: Any) -> list[tuple[Shape, str]]:
    return []


def slots(model: Any) -> list[Slot]:
    return [
        Slot(joined(name, key), tensor, layer, key not in layer._non_persistent_buffers_set)
        for name, layer in layers(model).items()
        for key, tensor in [*layer._parameters.items(), *layer._buffers.items()]
        if tensor is not None
    ]


def switched_off(layer: Any) -> list[str]:
    tensors = [*layer._parameters.items(), *layer._buffers.items()]
    return [key for key, tensor in tensors if tensor is None]


def built_in_name(layer: Any) -> str:
    cls = built_in_class(layer, ("torch.nn.modules.",), {"forward", "_conv_forward"})
    return cls.__name__ if cls and cls is not torch.nn.Module else ""


def call_of(layer: Any) -> tuple[Framework, Call] | None:
    """Its repr would not do: that leaves settings out."""
    name = built_in_name(layer)
    if api := FRAMEWORK.layer_api(name):
        defaults = api.defaults
    elif hasattr(torch.nn, name) and not layer._modules:
        parameters = inspect.signature(getattr(torch.nn, name)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.name not in ("args", "kwargs")}
    else:
        return None
    known: Settings = {"inplace": False}
    if name == "MultiheadAttention":
        known |= {"bias": layer.in_proj_bias is not None, "add_bias_kv": layer.bias_k is not None}
    call = call_from_attributes(f"torch.nn.{name}", layer, defaults, known)
    return (FRAMEWORK, call) if call else None


def built_shape(layer: Any) -> Shape | None:
    return None


def fused_activation(layer: Any) -> Callable[[Any], Any] | None:
    return None


def without_activation(layer: Any) -> AbstractContextManager[None]:
    return nullcontext()


def trains(tensor: Any) -> bool:
    return bool(tensor.requires_grad)


def gradients(
    function: Callable[..., list[Any]], inputs: list[Any], weights: list[Any], above: list[Array]
) -> list[Array]:
    sources = [*(tensor.requires_grad_() for tensor in inputs), *weights]
    with torch.enable_grad():
        results = function(*(tensor.clone() for tensor in inputs))  # A layer may work in place.
    live = [(y, make(g, y)) for y, g in zip(results, above, strict=True) if y.requires_grad]
    found: Any = [None] * len(sources)
    if live:
        outputs, seeds = zip(*live, strict=True)
        found = torch.autograd.grad(outputs, sources, seeds, allow_unused=True)
    return [
        np.zeros(x.shape, np.float32) if gradient is None else read(gradient)
        for x, gradient in zip(sources, found, strict=True)
    ]


def bare(model: Any) -> Any:
    """The model inside DataParallel, DistributedDataParallel and torch.compile."""
    if isinstance(model, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        return bare(model.module)
    return bare(model._orig_mod) if "_orig_mod" in getattr(model, "_modules", ()) else model


def intercepted(
    layers: dict[str, Any], interceptors: dict[int, Interceptor]
) -> AbstractContextManager[None]:
    return method_intercepted("forward", layers, interceptors)


@contextmanager
def undisturbed(model: Any) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.no_grad())
        every = {id(layer): layer for layer in layers(model).values()}.values()
        weights = (w for layer in every for w in layer._parameters.values() if w is not None)
        devices = {weight.device for weight in weights if weight.is_cuda}
        stack.enter_context(torch.random.fork_rng(list(devices), device_type="cuda"))
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        # The fast path of a Transformer layer calls none of the layers inside it.
        attention = torch.backends.mha
        stack.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
        attention.set_fastpath_enabled(False)
        _use_full_precision(stack)
        for layer in every:
            _lend_copies(layer._buffers, stack)
            for weight in layer._parameters.values():
                if type(weight) is torch.nn.Parameter and weight.layout == torch.strided:
                    stack.callback(_point_back, weight, weight.data)
            if getattr(layer, "max_norm", None) is not None:  # An embedding that edits its table.
                _lend_copies(layer._parameters, stack)
        yield


def _use_full_precision(stack: ExitStack) -> None:
    """TF32 keeps three digits. It has older and newer switches, and they must not disagree."""
    backends: Any = torch.backends
    parts: list[Any] = [
        getattr(backend, kind, None)
        for backend in (backends.cuda, backends.cudnn, backends.mkldnn)
        for kind in ("matmul", "conv", "rnn")
    ]
    switches = [part for part in parts if hasattr(part, "fp32_precision")]
    for switch in switches:
        stack.callback(setattr, switch, "fp32_precision", switch.fp32_precision)
    # Reading an older switch raises once a newer one was set. The older then has its default.
    products, convolutions = "highest", True
    with suppress(RuntimeError):
        products = torch.get_float32_matmul_precision()
    with suppress(RuntimeError):
        convolutions = backends.cudnn.allow_tf32
    stack.callback(torch.set_float32_matmul_precision, products)
    stack.callback(setattr, backends.cudnn, "allow_tf32", convolutions)
    torch.set_float32_matmul_precision("highest")
    backends.cudnn.allow_tf32 = False
    for switch in switches:
        switch.fp32_precision = "ieee"


def _point_back(weight: Any, data: Any) -> None:
    """A `forward` may assign to `weight.data`, as a max-norm constraint does."""
    if weight.data_ptr() != data.data_ptr():
        weight.data = data


def _lend_copies(tensors: Any, stack: ExitStack) -> None:
    for key, tensor in list(tensors.items()):
        if is_lazy(tensor):
            continue
        stack.callback(tensors.__setitem__, key, tensor)
        if tensor is not None:
            tensors[key] = tensor.clone()
        if isinstance(tensor, torch.nn.Parameter):
            tensors[key] = torch.nn.Parameter(tensors[key], tensor.requires_grad)
