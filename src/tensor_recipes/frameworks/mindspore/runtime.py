"""MindSpore, as a `Runtime`."""

import os
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any

import mindspore as ms
import numpy as np
from mindspore._c_expression import MSContext, ms_ctx_param
from mindspore.nn.cell import _pynative_executor

from tensor_recipes.frameworks import torch
from tensor_recipes.frameworks.common.calls import Call
from tensor_recipes.frameworks.common.framework import Framework
from tensor_recipes.frameworks.common.paths import joined, last, parent
from tensor_recipes.frameworks.common.runtime import (
    Array,
    Interceptor,
    Slot,
    built_in_class,
    call_from_attributes,
    names_used_by,
    shadowed,
    walk,
)
from tensor_recipes.frameworks.mindspore import FRAMEWORK as FRAMEWORK
from tensor_recipes.frameworks.mindspore import faults
from tensor_recipes.frameworks.mindspore.attributes import kept_elsewhere
from tensor_recipes.layers import Shape

TYPES: tuple[type, ...] = (ms.nn.Cell, ms.ops.Primitive, ms.Tensor)
EVALUATE = "set_train(False)"
_OPERATORS_LIKE_LAYERS = ("ReLU", "ReLU6", "Sigmoid", "Tanh", "Softmax", "LogSoftmax")
_SEQUENCES = {tuple, list, ms.ParameterTuple}


def is_model(value: Any) -> bool:
    return isinstance(value, ms.nn.Cell)


def is_tensor(value: Any) -> bool:
    return isinstance(value, ms.Tensor)


def read(tensor: Any) -> Array:
    values: Array = (tensor.float() if tensor.dtype == ms.bfloat16 else tensor).asnumpy()
    return values


def make(values: Array, like: Any = None) -> Any:
    tensor = ms.Tensor(np.asarray(values, order="C"))
    return tensor if like is None or like.dtype == tensor.dtype else tensor.astype(like.dtype)


def write(tensor: Any, values: Array) -> None:
    if isinstance(tensor, ms.Parameter):
        tensor.set_data(make(values, tensor))
    else:
        tensor.assign_value(make(values, tensor))


def dtype_of(tensor: Any) -> str:
    return str(tensor.dtype).lower()


def is_lazy(value: Any) -> bool:
    return False


def edits(tensor: Any) -> int:
    return int(tensor._version)


def wait() -> None:
    # `sync` spins, so first let the thread that it waits for have this core.
    if hasattr(os, "sched_yield"):
        os.sched_yield()
    _pynative_executor.sync()


def bare(model: Any) -> Any:
    return model


def children(layer: Any) -> dict[str, Any]:
    """An operator kept in an attribute, such as `self.relu = ops.ReLU()`, counts as a layer."""
    if not isinstance(layer, ms.nn.Cell) or fused_activation(layer):
        return {}
    built_in = str(type(layer).construct.__module__).startswith("mindspore.")
    return {**layer._cells, **({} if built_in else layer._primitives)}


def layers(model: Any) -> dict[str, Any]:
    return walk(model, children)


def operations(model: Any) -> list[Any]:
    return []


def input_shapes(model: Any) -> list[tuple[Shape, str]]:
    return []


def slots(model: Any) -> list[Slot]:
    """By attribute path: a parameter's own name depends on how and when its cell was built."""
    found = []
    for name, cell in _cells(model).items():
        tensors = dict(cell._buffers)
        for key, value in vars(cell).items():
            if type(value) in _SEQUENCES and value and is_tensor(value[0]):
                items = enumerate(value)
                tensors |= {f"{key}.{i}": p for i, p in items if isinstance(p, ms.Parameter)}
        found += [
            Slot(joined(name, key), tensor, cell, key not in cell._non_persistent_buffers_set)
            for key, tensor in {**cell._params, **tensors}.items()
            if tensor is not None
        ]
    return found


def switched_off(layer: Any) -> list[str]:
    return []


def built_in_name(layer: Any) -> str:
    cls = built_in_class(layer, ("mindspore.",), {"construct"})
    name = cls.__name__.removesuffix("Ext") if cls and cls is not ms.nn.Cell else ""
    return name if is_model(layer) or name in _OPERATORS_LIKE_LAYERS else ""


def call_of(layer: Any) -> tuple[Framework, Call] | None:
    name = built_in_name(layer)
    # The layers of `mint` share their names with those of `nn`, and their arguments with PyTorch.
    is_mint = is_model(layer) and not isinstance(layer, getattr(ms.nn, name, ()))
    framework = torch.FRAMEWORK if is_mint else FRAMEWORK
    if not (api := framework.layer_api(name)):
        return None
    known = {} if is_mint else kept_elsewhere(layer, api)
    call = call_from_attributes(api.path, layer, api.defaults, known)
    return (framework, call) if call else None


def built_shape(layer: Any) -> Shape | None:
    return None


def fused_activation(layer: Any) -> Callable[[Any], Any] | None:
    is_dense = isinstance(layer, ms.nn.Dense) and built_in_name(layer)
    return layer.activation if is_dense and layer.activation_flag else None


def without_activation(layer: Any) -> AbstractContextManager[None]:
    return shadowed(layer, "activation_flag", False)


def known_fault(layer: Any, given: Array | None) -> str:
    for operator in [layer, *getattr(layer, "_primitives", {}).values()]:
        fault = faults.MISLEADING_OPERATORS.get(type(operator).__name__)
        if fault and not getattr(operator, "half_pixel_centers", False):
            return fault
    if "MaxPool" in built_in_name(layer) and given is not None and not np.isfinite(given).all():
        return "the input holds NaN or infinity, which MindSpore's max pooling treats otherwise"
    return ""


def suspects(layer: Any) -> list[str]:
    used = () if built_in_name(layer) else names_used_by(layer, FRAMEWORK)
    traps = faults.MISLEADING_FUNCTIONS.items()
    return [f"it calls {name}, {trap}" for name, trap in traps if name in used]


def least_tolerance(layer: Any, paired: Container[int]) -> float:
    on_tanh = (*faults.BUILT_ON_TANH, "LSTM")  # Given lengths, an LSTM runs cell by cell.
    if built_in_name(layer) in on_tanh or "tanh" in names_used_by(layer, FRAMEWORK):
        return faults.TANH_TOLERANCE
    parts = [*getattr(layer, "_cells", {}).values(), *getattr(layer, "_primitives", {}).values()]
    # A paired layer answers for itself, but its `activation=` may count as this block's work.
    own = (fused_activation(p) if id(p) in paired and not _only_holds(p) else p for p in parts)
    return max((least_tolerance(part, paired) for part in own if part is not None), default=0)


def _only_holds(layer: Any) -> bool:
    """Whether it cannot be called, so that the block around calls its layers."""
    has_no_code = getattr(type(layer), "construct", None) is ms.nn.Cell.construct
    return has_no_code or isinstance(layer, ms.nn.CellList | ms.nn.CellDict)


def trains(tensor: Any) -> bool:
    return isinstance(tensor, ms.Parameter) and bool(tensor.requires_grad)


def gradients(
    function: Callable[..., list[Any]], inputs: list[Any], weights: list[Any], above: list[Array]
) -> list[Array]:
    def results(*tensors: Any) -> Any:
        return tuple(function(*tensors))

    derivative = ms.ops.GradOperation(get_all=True, get_by_list=bool(weights), sens_param=True)
    seeds = tuple(make(gradient, [*inputs, *weights][0]) for gradient in above)
    if weights:
        of_inputs, of_weights = derivative(results, ms.ParameterTuple(weights))(*inputs, seeds)
    else:
        of_inputs, of_weights = derivative(results)(*inputs, seeds), ()
    return [read(gradient) for gradient in (*(of_inputs or ()), *of_weights)]


class _Operator:
    """Stands in for an operator, whose `__call__` cannot be set on one object."""

    def __init__(self, operator: Any, call: Callable[..., Any]) -> None:
        self._operator, self._call = operator, call

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._operator, name)


@contextmanager
def intercepted(layers: dict[str, Any], interceptors: dict[int, Interceptor]) -> Iterator[None]:
    stand_ins: dict[tuple[int, str], tuple[Any, Any]] = {}
    for name, layer in layers.items():
        intercept = interceptors.get(id(layer))
        if intercept and isinstance(layer, ms.nn.Cell):
            stand_ins[id(layer), "construct"] = layer, intercept(layer.construct)
        elif intercept:
            owner = layers[parent(name)]
            stand_ins[id(owner), last(name)] = owner, _Operator(layer, intercept(layer))
    with ExitStack() as stack:
        for (_, attribute), (owner, stand_in) in stand_ins.items():
            stack.enter_context(shadowed(owner, attribute, stand_in))
        yield


@contextmanager
def undisturbed(model: Any) -> Iterator[None]:
    with ExitStack() as stack:
        # Compiled code never comes back to Python. This switch covers graph mode and `ms.jit`.
        if "MS_JIT" in os.environ:
            stack.callback(os.environ.__setitem__, "MS_JIT", os.environ["MS_JIT"])
        else:
            stack.callback(os.environ.pop, "MS_JIT")
        os.environ["MS_JIT"] = "0"
        _stay_in_this_thread(stack)
        stack.callback(ms.set_rng_state, ms.Tensor(ms.get_rng_state().asnumpy().copy()))
        for cell in _cells(model).values():
            frozen = [p for p in cell._params.values() if p is not None and not p.requires_grad]
            for tensor in [*frozen, *(b for b in cell._buffers.values() if b is not None)]:
                stack.callback(_restore, tensor, read(tensor).copy())
            stack.callback(cell._buffers.update, dict(cell._buffers))
        yield


def _stay_in_this_thread(stack: ExitStack) -> None:
    """Each result is awaited at once, so handing operators to another thread only loses time."""
    # `runtime.launch_blocking` cannot be undone, and `set_context` warns that this switch will go.
    switch = getattr(ms_ctx_param, "pynative_synchronize", None)
    if switch is not None and ms.get_context("device_target") == "CPU":
        _settle_dispatch()
        context = MSContext.get_instance()
        stack.callback(context.set_param, switch, context.get_param(switch))
        context.set_param(switch, True)
    if not _pynative_executor.disable_frontend_and_bprop_pipeline():
        stack.callback(_pynative_executor.enable_frontend_and_bprop_pipeline)


@cache
def _settle_dispatch() -> None:
    """Part of MindSpore keeps for good the switch that its first operator saw, so run one first.

    On other devices single operators do the same, so the switch is left alone there.
    """
    one = ms.Tensor(np.ones(1, np.float32))
    (one + one).asnumpy()


def _cells(model: Any) -> dict[str, Any]:
    return walk(model, lambda cell: cell._cells) if is_model(model) else {}


def _restore(tensor: Any, values: Array) -> None:
    if not np.array_equal(read(tensor), values):
        write(tensor, values)
