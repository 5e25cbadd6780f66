"""Run the reference once, and keep what went into and came out of every layer call."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any

import numpy as np

from tensor_recipes.frameworks.common.runtime import Array, Runtime
from tensor_recipes.frameworks.live import as_array
from tensor_recipes.porting.comparison.agreement import identical
from tensor_recipes.porting.nesting import attributes_of, leaves, mapped, opened, snapshot


@dataclass(eq=False)
class LayerCall:
    layer: Any
    # Calls are numbered as they begin, so those made inside this one run from start + 1 to end.
    start: int
    end: int
    inputs: dict[str, Any]
    arguments: Any = None  # The `BoundArguments`, if the call is to be run again.
    output: Any = None
    before_activation: Array | None = None  # For a layer with `activation=`.

    def first_input(self) -> Array | None:
        first = next(iter(self.inputs.values()), None)
        return first if isinstance(first, np.ndarray) else next(iter(arrays_in(self.inputs)), None)


class BoundArguments:
    """A call's arguments in the order of the signature, whether given by position or keyword."""

    def __init__(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> None:
        if inspect.ismethod(function):
            self.names = names = _method_parameter_names(function.__func__)
        else:
            self.names = names = _parameter_names(function)
        self.positional = [names[i] if i < len(names) else f"#{i}" for i in range(len(args))]
        given = {**dict(zip(self.positional, args, strict=True)), **kwargs}
        self.values = {name: given[name] for name in names if name in given} | given
        self.function = function

    def call(self, values: dict[str, Any]) -> Any:
        keywords = {name: value for name, value in values.items() if name not in self.positional}
        return self.function(*(values[name] for name in self.positional), **keywords)


class Recording:
    def __init__(self, runtime: Runtime, for_replay: bool) -> None:
        self.runtime, self.for_replay = runtime, for_replay
        self.calls: list[LayerCall] = []
        self.by_layer: dict[int, list[LayerCall]] = defaultdict(list)
        self._latest: Array = np.empty(0)

    def interceptor(self, layer: Any, forward: Callable[..., Any]) -> Callable[..., Any]:
        return partial(self._record, layer, forward)

    def _record(self, layer: Any, forward: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        arguments, number = BoundArguments(forward, args, kwargs), len(self.calls)
        inputs = mapped(arguments.values, self._kept)
        self.calls.append(call := LayerCall(layer, number, number, inputs))
        if self.for_replay:
            call.inputs, call.arguments = snapshot(inputs), arguments
        if activation := self.runtime.fused_activation(layer):
            with self.runtime.without_activation(layer):
                output = forward(*args, **kwargs)
            call.before_activation, output = self._kept(output), activation(output)
        else:
            output = forward(*args, **kwargs)
        call.output = mapped(visible(output, is_whole_model=not number), self._kept)
        call.end = len(self.calls) - 1
        self.by_layer[id(layer)].append(call)
        return output

    def _kept(self, leaf: Any) -> Any:
        """A copy, safe from in-place layers. One layer's output is often the next one's input."""
        values = as_array(leaf)
        if values is None:
            return leaf
        latest = self._latest
        is_alike = (values.shape, values.dtype) == (latest.shape, latest.dtype)
        if not (is_alike and identical(values, latest)):
            self._latest = np.array(values, order="C")
        return self._latest


def visible(output: Any, is_whole_model: bool) -> Any:
    """An object of a plain class is opened, but not a cache that blocks pass on in a tuple."""
    return opened(output) if is_whole_model else attributes_of(output) or output


def arrays_in(tree: Any) -> list[Array]:
    return [leaf for leaf in leaves(tree).values() if isinstance(leaf, np.ndarray)]


@lru_cache
def _method_parameter_names(function: Callable[..., Any]) -> list[str]:
    return _parameter_names(function)[1:]


def _parameter_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Compiled code may have no signature.
        return []
    return [p.name for p in takewhile(lambda p: p.kind < p.VAR_POSITIONAL, parameters)]
