"""Keras, as a `Runtime`."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import numpy as np

import keras
from keras.src.backend import get_keras_mask, set_keras_mask

from tensor_recipes.frameworks.common.calls import Call, Expression, plain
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
    method_intercepted,
    shadowed,
    walk,
    without_bfloat16,
)
from tensor_recipes.frameworks.keras import FRAMEWORK as FRAMEWORK
from tensor_recipes.layers import Shape

_ON_TENSORFLOW = keras.backend.backend() == "tensorflow"
TYPES: tuple[type, ...] = (keras.layers.Layer, keras.Variable)
if _ON_TENSORFLOW:
    tf = sys.modules["tensorflow"]
    TYPES += (tf.Tensor,)
EVALUATE = ""  # Keras has no mode: a call predicts unless it says training=True.
# These change training or the start of it, and nothing that loaded weights compute.
_NOT_SETTINGS = (
    *("name", "dtype", "trainable", "seed", "noise_shape"),
    *("_initializer", "_regularizer", "_constraint"),
)
_FUSING = ("Dense", "Conv", "DepthwiseConv", "SeparableConv")


def is_model(value: Any) -> bool:
    return isinstance(value, keras.layers.Layer)


def is_tensor(value: Any) -> bool:
    return isinstance(value, keras.Variable) or bool(keras.ops.is_tensor(value))


def read(tensor: Any) -> Array:
    tensor = keras.ops.convert_to_tensor(tensor)
    # Keras's own conversion takes several times as long.
    is_plain = _ON_TENSORFLOW and isinstance(tensor, tf.Tensor | tf.Variable)
    return without_bfloat16(
        np.asarray(tensor.numpy()) if is_plain else keras.ops.convert_to_numpy(tensor)
    )


def make(values: Array, like: Any = None) -> Any:
    tensor = keras.ops.convert_to_tensor(np.array(values, order="C"), values.dtype.name)
    if like is None:
        return tensor
    tensor = keras.ops.cast(tensor, dtype_of(like))
    return with_mask_of(like, tensor)


def with_mask_of(like: Any, tensor: Any) -> Any:
    """A mask rides on its tensor."""
    if (mask := get_keras_mask(like)) is not None:
        set_keras_mask(tensor, mask)
    return tensor


def write(tensor: Any, values: Array) -> None:
    tensor.assign(make(values, tensor))


def dtype_of(tensor: Any) -> str:
    return str(keras.backend.standardize_dtype(tensor.dtype))


def is_lazy(value: Any) -> bool:
    return is_model(value) and not value.built


def edits(tensor: Any) -> int:
    return 0


def wait() -> None:
    """Keras raises its errors at once."""


def bare(model: Any) -> Any:
    return model


def children(layer: Any) -> dict[str, Any]:
    """A built-in layer, such as an LSTM or attention, is taken whole."""
    if isinstance(layer, keras.Sequential | keras.Function):
        inner = (x for x in layer.layers if not isinstance(x, keras.layers.InputLayer))
        return {child.name: child for child in inner}
    return {} if built_in_name(layer) else dict(_attributes(layer, keras.layers.Layer))


def layers(model: Any) -> dict[str, Any]:
    return walk(model, children)


def operations(model: Any) -> list[Any]:
    """The steps of a Functional graph that are not layers, such as `x + y`."""
    graphs = (layer for layer in layers(model).values() if isinstance(layer, keras.Function))
    return [step for graph in graphs for step in graph.operations if not is_model(step)]


def input_shapes(model: Any) -> list[tuple[Shape, str]]:
    """With their types, if the model says what it takes."""
    return [(tuple(x.shape), x.dtype) for x in getattr(model, "inputs", None) or ()]


def slots(model: Any) -> list[Slot]:
    found = []
    for name, layer in layers(model).items():
        inner = {id(weight) for child in children(layer).values() for weight in child.weights}
        own = [weight for weight in layer.weights if id(weight) not in inner]
        named = _attributes(layer, keras.Variable) if own and not built_in_name(layer) else ()
        keys = {id(weight): key for key, weight in named}
        taken: set[str] = set()
        for weight in own:
            key = keys.get(id(weight), weight.name)
            key = f"{key}_{len(taken)}" if key in taken else key
            taken.add(key)
            found.append(Slot(joined(name, key), weight, layer))
    return found


def switched_off(layer: Any) -> list[str]:
    absent = {"weight": "scale", "bias": "center"} if "Normal" in built_in_name(layer) else {}
    return [role for role, setting in absent.items() if getattr(layer, setting, None) is False]


def built_in_name(layer: Any) -> str:
    cls = built_in_class(layer, ("keras.src.",), {"call", "convolution_op"})
    if not cls or cls in (keras.layers.Layer, keras.Model):
        return ""
    return "Sequential" if isinstance(layer, keras.Function) else cls.__name__


def call_of(layer: Any) -> tuple[Framework, Call] | None:
    """Without `activation=`, which is compared by itself."""
    if not (api := FRAMEWORK.layer_api(built_in_name(layer))):
        return None
    # A subclass's own configuration may hold other arguments.
    config = getattr(keras.layers, api.name).get_config(layer)
    keywords = {
        name: plain(value)
        for name, value in config.items()
        if name in api.defaults and not name.endswith(_NOT_SETTINGS)
    }
    if api.name.startswith(_FUSING):
        del keywords["activation"]
    if api.name == "MultiHeadAttention" and keywords["attention_axes"] == (1,):
        del keywords["attention_axes"]
    if api.name == "Bidirectional":
        ahead, back = call_of(layer.forward_layer), call_of(layer.backward_layer)
        if not (ahead and back) or ahead[1].keywords | {"go_backwards": True} != back[1].keywords:
            return None
        keywords = {"layer": Expression("layer", ahead[1]), "merge_mode": layer.merge_mode}
        ahead[1].name = ahead[1].name.rpartition(".")[2]
    if any(isinstance(value, dict) for value in keywords.values()):
        return None
    return FRAMEWORK, Call(api.path, [], keywords)


def built_shape(layer: Any) -> Shape | None:
    shape = next(iter((layer._build_shapes_dict or {}).values()), None)
    is_one = isinstance(shape, tuple | list) and all(isinstance(n, int | None) for n in shape)
    return (None, *shape[1:]) if is_one and shape else None


def fused_activation(layer: Any) -> Callable[[Any], Any] | None:
    function = layer.activation if built_in_name(layer).startswith(_FUSING) else None
    return None if function is keras.activations.linear else function


def without_activation(layer: Any) -> AbstractContextManager[None]:
    return shadowed(layer, "activation", keras.activations.linear)


def trains(tensor: Any) -> bool:
    return bool(tensor.trainable)


def gradients(
    function: Callable[..., list[Any]], inputs: list[Any], weights: list[Any], above: list[Array]
) -> list[Array]:
    variables = [weight.value for weight in weights]
    if not _ON_TENSORFLOW:
        from tensor_recipes.frameworks.torch import runtime as pytorch

        return pytorch.gradients(function, inputs, variables, above)
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        results = function(*inputs)
    seeds = list(map(make, above, results))
    found = tape.gradient(results, [*inputs, *variables], seeds, unconnected_gradients="zero")
    return [read(tf.convert_to_tensor(gradient)) for gradient in found]


def intercepted(
    layers: dict[str, Any], interceptors: dict[int, Interceptor]
) -> AbstractContextManager[None]:
    return method_intercepted("call", layers, interceptors)


@contextmanager
def undisturbed(model: Any) -> Iterator[None]:
    with ExitStack() as stack:
        if _ON_TENSORFLOW:
            settings, experimental = tf.config, tf.config.experimental
            stack.callback(settings.run_functions_eagerly, settings.functions_run_eagerly())
            settings.run_functions_eagerly(True)
            allow_tf32 = experimental.enable_tensor_float_32_execution
            stack.callback(allow_tf32, experimental.tensor_float_32_execution_enabled())
            allow_tf32(False)
        for variable in model.non_trainable_variables:  # Statistics, states and seeds.
            stack.callback(_restore, variable, read(variable).copy())
        yield


def _restore(variable: Any, values: Array) -> None:
    if not np.array_equal(read(variable), values):
        write(variable, values)


def _attributes(layer: Any, kind: type) -> Iterator[tuple[str, Any]]:
    """Under their paths, through lists and dicts. Keras's own records are left out."""

    def inside(path: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, kind):
            yield path, value
        elif isinstance(value, list | tuple | Mapping):
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from inside(f"{path}.{key}", item)

    # On the PyTorch back end, a layer is a module and keeps its children as one.
    for name, value in {**vars(layer), **vars(layer).get("_modules", {})}.items():
        if not name.startswith(_OWN_RECORDS):
            yield from inside(name, value)


_OWN_RECORDS = (
    *("_layers", "_trainable_variables", "_non_trainable_variables", "_metrics", "_modules"),
    *("_self_", "_tracked", "_torch_params", "_compile_", "_loss_tracker", "_parent"),
)
