"""What the porting tools need from a framework that runs, and what its runtime is built from."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tensor_recipes.frameworks.common.calls import Call, plain
from tensor_recipes.frameworks.common.framework import Framework
from tensor_recipes.layers import Shape

Array = NDArray[Any]
# Given a layer's own forward function, the function to call in its place.
Interceptor = Callable[[Callable[..., Any]], Callable[..., Any]]
_NOT_SETTINGS = {"device", "dtype", "data_format", "min_value", "max_value", "process_group"}


@dataclass(frozen=True)
class Slot:
    """A parameter or buffer, under one of its attribute paths."""

    name: str
    tensor: Any
    layer: Any
    saved: bool = True  # False for a buffer that a state dict leaves out.


class Runtime(Protocol):
    """A module with these functions."""

    FRAMEWORK: Framework
    TYPES: tuple[type, ...]  # Of its layers and tensors.
    EVALUATE: str  # The call that ends training mode, if there is such a mode.

    def is_model(self, value: Any) -> bool: ...

    def is_tensor(self, value: Any) -> bool: ...

    def read(self, tensor: Any) -> Array:
        """The values, perhaps in the tensor's own memory. bfloat16 is read as float32."""

    def make(self, values: Array, like: Any = None) -> Any:
        """A tensor with its own memory, and with the type and device of `like` if that is given."""

    def write(self, tensor: Any, values: Array) -> None: ...

    def dtype_of(self, tensor: Any) -> str:
        """As NumPy would name it."""

    def is_lazy(self, value: Any) -> bool:
        """Whether a model or a weight waits for a first input to learn its sizes."""

    def edits(self, tensor: Any) -> int:
        """A count that rises whenever the tensor is changed in place."""

    def wait(self) -> None:
        """Finish any queued work, so that its errors are raised here."""

    def bare(self, model: Any) -> Any:
        """The model inside any wrappers that only distribute or compile it."""

    def children(self, layer: Any) -> dict[str, Any]: ...

    def layers(self, model: Any) -> dict[str, Any]:
        """Every layer under each of its attribute paths, parents first."""

    def operations(self, model: Any) -> list[Any]:
        """The steps of its graph that are not layers, and can be intercepted all the same."""

    def input_shapes(self, model: Any) -> list[tuple[Shape, str]]:
        """With their types, if the model says what it takes."""

    def slots(self, model: Any) -> list[Slot]: ...

    def switched_off(self, layer: Any) -> list[str]:
        """The weights that a layer was told not to have."""

    def built_in_name(self, layer: Any) -> str:
        """The framework's class that does a layer's work; empty for a forward of the user's."""

    def call_of(self, layer: Any) -> tuple[Framework, Call] | None:
        """The call that builds such a layer, and the framework whose arguments it takes."""

    def built_shape(self, layer: Any) -> Shape | None:
        """The shape from which a layer learned its sizes."""

    def fused_activation(self, layer: Any) -> Callable[[Any], Any] | None:
        """What `activation=` applies. `call_of` leaves it out."""

    def without_activation(self, layer: Any) -> AbstractContextManager[None]: ...

    def known_fault(self, layer: Any, given: Array | None) -> str:
        """What is known to spoil the values of a layer that stands for one of PyTorch's."""

    def suspects(self, layer: Any) -> list[str]:
        """Functions in a layer's own forward that are known to differ. They may be innocent."""

    def least_tolerance(self, layer: Any, paired: Container[int]) -> float:
        """The framework's own error in a layer, other than in parts that have a partner."""

    def trains(self, tensor: Any) -> bool: ...

    def gradients(
        self,
        function: Callable[..., list[Any]],
        inputs: list[Any],
        weights: list[Any],
        above: list[Array],
    ) -> list[Array]:
        """Those of the inputs, then the weights, given one for each result. Zeros for none."""

    def intercepted(
        self, layers: dict[str, Any], interceptors: dict[int, Interceptor]
    ) -> AbstractContextManager[None]:
        """Route calls through the interceptors, which are listed by the `id` of their layer."""

    def undisturbed(self, model: Any) -> AbstractContextManager[None]:
        """Run eagerly and in full precision; then put back statistics and random state."""


def without_bfloat16(values: Array) -> Array:
    is_bfloat16 = values.dtype.type.__name__ == "bfloat16"  # `dtype.name` is slow.
    return values.astype(np.float32) if is_bfloat16 else values


def walk(model: Any, children: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    """Unlike the frameworks' own walks, this lists a shared layer under each of its names."""
    found = {}
    waiting: list[tuple[str, Any, frozenset[int]]] = [("", model, frozenset())]
    while waiting:
        name, layer, above = waiting.pop()
        found[name] = layer
        above |= {id(layer)}
        waiting += [
            (f"{name}.{key}" if name else key, child, above)
            for key, child in reversed(children(layer).items())
            if child is not None and id(child) not in above
        ]
    return found


@contextmanager
def shadowed(owner: Any, attribute: str, value: Any) -> Iterator[None]:
    """Set an attribute on one object for a while, unseen by its class's `__setattr__`."""
    own = vars(owner)
    before = {attribute: own[attribute]} if attribute in own else {}
    own[attribute] = value
    try:
        yield
    finally:
        del own[attribute]
        own.update(before)


@contextmanager
def method_intercepted(
    method: str, layers: dict[str, Any], interceptors: dict[int, Interceptor]
) -> Iterator[None]:
    """`Runtime.intercepted`, where every layer does its work in one method."""
    with ExitStack() as stack:
        for key, layer in {id(layer): layer for layer in layers.values()}.items():
            if key in interceptors:
                stand_in = interceptors[key](getattr(layer, method))
                stack.enter_context(shadowed(layer, method, stand_in))
        yield


def built_in_class(layer: Any, modules: tuple[str, ...], forwards: set[str]) -> type | None:
    """Its nearest class from these modules, unless one before that has its own forward."""
    for cls in type(layer).__mro__:
        if cls.__module__.startswith(modules):
            return cls
        if forwards & vars(cls).keys():
            break
    return None


def call_from_attributes(
    path: str, layer: Any, defaults: Mapping[str, object], known: Mapping[str, object]
) -> Call | None:
    """None if an argument is neither `known` nor kept in an attribute of the same name."""
    keywords = {}
    for name, default in defaults.items():
        if name in _NOT_SETTINGS or name.startswith("_") or name.endswith("init"):
            continue
        value = plain(known[name] if name in known else getattr(layer, name, ...))
        if name == "bias" and value is not ... and not isinstance(value, bool):
            # Without `affine`, a norm has no bias whatever this argument was.
            value = value is not None or getattr(layer, "weight", None) is None
        parts = value if isinstance(value, tuple) else (value,)
        if not all(part is None or isinstance(part, int | float | str | tuple) for part in parts):
            return None
        if value != default:
            keywords[name] = value
    return Call(path, [], keywords)


def names_used_by(layer: Any, framework: Framework) -> tuple[str, ...]:
    forward = getattr(type(layer), framework.writer.templates.forward, None)
    return getattr(getattr(forward, "__code__", None), "co_names", ())
