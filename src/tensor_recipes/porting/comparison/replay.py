"""Run one call of a model again, with the layers inside it cut out, and get its gradients."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from tensor_recipes.frameworks.common.runtime import Array, Runtime, Slot
from tensor_recipes.porting.comparison.alignment import Alignment, Link
from tensor_recipes.porting.comparison.checking import CallChecker, CheckedCall
from tensor_recipes.porting.comparison.recording import BoundArguments, visible
from tensor_recipes.porting.names import raised
from tensor_recipes.porting.nesting import Place, leaves, mapped, replaced, snapshot
from tensor_recipes.porting.running import float_weight
from tensor_recipes.porting.weights.layouts import Exposed

Key = tuple[CheckedCall, Place]  # A tensor of a call, by its place in the port.


@dataclass
class Plan:
    """What goes into and comes out of one call's own code."""

    result: CheckedCall
    cut: set[CheckedCall] = field(default_factory=set)
    inputs: dict[Key, Link] = field(default_factory=dict)
    outputs: dict[Key, Link] = field(default_factory=dict)
    weights: list[str] = field(default_factory=list)


class BackwardError(Exception):
    def __init__(self, side: "Replay", error: Exception) -> None:
        super().__init__(raised(error))
        self.side = side


class Replay(ABC):
    """Runs one call of one model again."""

    def __init__(self, checker: CallChecker, exposed: Exposed) -> None:
        self.checker, self.exposed = checker, exposed
        self.runtime: Runtime = exposed.runtime
        self.like = float_weight(self.runtime, exposed.model)
        self.given: dict[Key, Any] = {}
        self.made: dict[Key, Any] = {}

    def attach(self, stack: ExitStack) -> None:
        layers = self.runtime.layers(self.exposed.model)
        interceptors: Any = dict.fromkeys(self.watched(layers), partial(partial, self._inner_call))
        stack.enter_context(self.runtime.intercepted(layers, interceptors))
        stack.enter_context(self.runtime.undisturbed(self.exposed.model))

    def trains(self, slot: Slot) -> bool:
        if not (conversion := self.exposed.conversion(slot)):
            return self.runtime.trains(slot.tensor)
        return "running_" not in slot.name and self.runtime.trains(conversion.slots[0].tensor)

    def gradients(
        self, plan: Plan, values: dict[Key, Array], above: dict[Key, Array], slots: list[Slot]
    ) -> tuple[dict[Key, Array], list[Array]]:
        def function(*tensors: Any) -> list[Any]:
            self.plan, self.given, self.made = plan, dict(zip(values, tensors, strict=True)), {}
            self.run(plan.result)
            return [self.made[key] for key in above]

        conversions = [self.exposed.conversion(slot) for slot in slots]
        stored = (each.slots if each else [s] for s, each in zip(slots, conversions, strict=True))
        weights = {
            id(s.tensor): s.tensor for own in stored for s in own if self.runtime.trains(s.tensor)
        }
        inputs = [self.runtime.make(array, self.like) for array in values.values()]
        try:
            found = self.runtime.gradients(function, inputs, [*weights.values()], [*above.values()])
        except Exception as error:
            raise BackwardError(self, error) from error
        by_id = dict(zip(weights, found[len(values) :], strict=True))
        of_weights = []
        for slot, conversion in zip(slots, conversions, strict=True):
            if not conversion:
                of_weights.append(by_id[id(slot.tensor)])
                continue
            own = [
                by_id.get(id(s.tensor), np.zeros(tuple(s.tensor.shape))) for s in conversion.slots
            ]
            key = next(key for key, array in conversion.arrays.items() if array is slot.tensor)
            of_weights.append(conversion.as_pytorch(own, np.copy)[key])
        return dict(zip(values, found, strict=False)), of_weights

    def _inner_call(self, forward: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        inner = self.next_cut()
        if inner is None:
            return forward(*args, **kwargs)
        assert inner.trace
        self._take(inner, inner.trace.handed, BoundArguments(forward, args, kwargs).values)
        output = self._give(inner, inner.trace.returned, self.output_of(inner))
        activation = self.activation_of(inner)
        return activation(output) if activation else output

    def _call(
        self, result: CheckedCall, layer: Any, arguments: BoundArguments, values: Any
    ) -> None:
        assert result.trace
        with (
            self.runtime.without_activation(layer) if self.activation_of(result) else nullcontext()
        ):
            output = arguments.call(self._give(result, result.trace.handed, snapshot(values)))
        is_root = result.pair is self.checker.root
        self._take(result, result.trace.returned, visible(output, True) if is_root else output)

    def _give(self, result: CheckedCall, found: Alignment, tree: Any) -> Any:
        keys = {self.place(at, link): (result, at) for at, link in found.links.items()}
        new = {at: self.given[key] for at, key in keys.items() if key in self.given}
        return self.tensors(replaced(mapped(tree, lambda leaf: leaf), new))

    def _take(self, result: CheckedCall, found: Alignment, tree: Any) -> None:
        tensors = leaves(tree)
        for at, link in found.links.items():
            if (result, at) in self.plan.outputs:
                tensor = tensors[self.place(at, link)]
                # The block may go on to change it in place, unless it is the block's one result.
                is_final = result is self.plan.result and len(tensors) == 1 and not self.plan.cut
                is_new = all(tensor is not given for given in self.given.values())
                self.made[result, at] = tensor if is_final and is_new else tensor * 1

    def tensors(self, tree: Any) -> Any:
        def tensor(leaf: Any) -> Any:
            if not isinstance(leaf, np.ndarray):
                return leaf
            return self.runtime.make(leaf, self.like if leaf.dtype.kind == "f" else None)

        return mapped(tree, tensor)

    @abstractmethod
    def watched(self, layers: dict[str, Any]) -> list[int]: ...

    @abstractmethod
    def run(self, result: CheckedCall) -> None: ...

    @abstractmethod
    def next_cut(self) -> CheckedCall | None:
        """The call that is beginning, if it is cut out."""

    @abstractmethod
    def place(self, at: Place, link: Link) -> Place: ...

    @abstractmethod
    def output_of(self, result: CheckedCall) -> Any: ...

    @abstractmethod
    def activation_of(self, result: CheckedCall) -> Callable[[Any], Any] | None:
        """The layer's `activation=`, where that counts as the work of the block around."""


class ReferenceReplay(Replay):
    def watched(self, layers: dict[str, Any]) -> list[int]:
        return list(map(id, layers.values()))

    def run(self, result: CheckedCall) -> None:
        self._cut = {each.call.start: each for each in self.plan.cut}
        self._last = result.call.start
        self._call(result, result.pair.reference, result.call.arguments, result.call.inputs)

    def next_cut(self) -> CheckedCall | None:
        inner = self._cut.get(self._last + 1)
        self._last = inner.call.end if inner else self._last + 1
        return inner

    def place(self, at: Place, link: Link) -> Place:
        return link.source

    def output_of(self, result: CheckedCall) -> Any:
        return self.checker.split(result)[0]

    def activation_of(self, result: CheckedCall) -> Callable[[Any], Any] | None:
        is_split = self.output_of(result) is not result.call.output
        return self.runtime.fused_activation(result.pair.reference) if is_split else None


class PortReplay(Replay):
    def watched(self, layers: dict[str, Any]) -> list[int]:
        return list(self.checker.partners)

    def run(self, result: CheckedCall) -> None:
        assert result.trace
        self._calls = self._calls_in(result)
        self._call(result, result.pair.port, result.trace.arguments, result.trace.values)

    def next_cut(self) -> CheckedCall | None:
        return next(self._calls, None)

    def place(self, at: Place, link: Link) -> Place:
        return at

    def output_of(self, result: CheckedCall) -> Any:
        return result.trace and result.trace.output

    def activation_of(self, result: CheckedCall) -> Callable[[Any], Any] | None:
        return self.checker.split(result)[1]

    def _calls_in(self, result: CheckedCall) -> Iterator[CheckedCall | None]:
        for inner in result.inner:
            yield inner if inner in self.plan.cut else None
            if inner and inner not in self.plan.cut:
                yield from self._calls_in(inner)
