"""Run the port once, checking each layer's input and output and then putting them right.

A layer that starts from the reference's input cannot inherit an error. So a wrong output is the
layer's own fault, and a wrong input is the fault of the block that computed it. Where a layer is
handed other arguments than the reference's, it runs on those first: the caller is blamed only if
the layer then fails, and works on the reference's.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any

import numpy as np

from tensor_recipes.frameworks.common.runtime import Array, Interceptor, Runtime
from tensor_recipes.frameworks.live import is_native, read_live
from tensor_recipes.porting.comparison.activations import NEAR, other_activation, recognized
from tensor_recipes.porting.comparison.agreement import Deviation, apart_from_masks, residue_of
from tensor_recipes.porting.comparison.alignment import (
    PLAIN_VIEWS,
    Aligner,
    Alignment,
    Freedom,
    Link,
)
from tensor_recipes.porting.comparison.arguments import alternatives, is_mask, surely_wrong
from tensor_recipes.porting.comparison.pairing import Pair
from tensor_recipes.porting.comparison.recording import (
    BoundArguments,
    LayerCall,
    Recording,
    arrays_in,
    visible,
)
from tensor_recipes.porting.comparison.settings import is_random
from tensor_recipes.porting.nesting import Attributes, Place, leaves, mapped, replaced, snapshot

# How many of a shared layer's calls are tried for one with the same input.
LOOKAHEAD = 8


@dataclass(frozen=True)
class Trace:
    """What it takes to run a call of the port again."""

    arguments: BoundArguments
    values: dict[str, Any]
    handed: Alignment
    output: Any
    returned: Alignment


@dataclass(eq=False)
class CheckedCall:
    """One call of a layer in the port, against the same call in the reference."""

    pair: Pair
    call: LayerCall
    error: float = 0
    # The first thing that went wrong, and the layer that it was handed to, if any.
    fault: Deviation | Exception | None = None
    handed_to: Pair | None = None
    activation: str = ""  # If the fault is another activation, which.
    wrong: Link | None = None  # The values that show the fault.
    wrong_at: int = 0  # What `reached` was then.
    has_wrong_mask: bool = False  # `handed_to` fails with `wrong.actual`, and works with `right`.
    shape: tuple[int, ...] | None = None  # Of the first tensor that the port's layer ran on.
    # It ran on a first input other than the reference's, such as one padded beforehand.
    on_own_input: bool = False
    unopened: bool = False  # It agrees as a whole, although the layers inside get other values.
    # A faulty layer inside returned something that could not be put right.
    misled_by: Pair | None = None
    uncompared: bool = False  # The reference's result holds more than the port's.
    reached: int = 0  # Where the last call inside it ended.
    latest: Array | None = None  # What that call returned, or else this one's input.
    unverified: set[int] = field(default_factory=set)  # Tensors that it took on trust, by `id`.
    on_other_values: bool = False  # Its input differs, and its output agrees all the same.
    # The calls made directly inside it; None for one that has no partner.
    inner: list["CheckedCall | None"] = field(default_factory=list)
    trace: Trace | None = None


class CallChecker:
    def __init__(
        self, runtime: Runtime, pairs: list[Pair], recording: Recording, aligner: Aligner
    ) -> None:
        self.runtime, self.recording, self.aligner = runtime, recording, aligner
        self.tolerance = aligner.tolerance
        self.partners: dict[int, list[Pair]] = defaultdict(list)
        for pair in pairs:
            self.partners[id(pair.port)].append(pair)
        self.paired = {id(layer) for pair in pairs for layer in (pair.reference, pair.port)}
        self.root = pairs[0]
        self.checked: list[CheckedCall] = []  # In the order in which the calls end.
        self.open: list[CheckedCall] = []
        self.used: set[LayerCall] = set()
        self.watching = True

    def interceptors(self) -> dict[int, Interceptor]:
        return {key: partial(partial, self._check, pairs) for key, pairs in self.partners.items()}

    def _check(
        self, pairs: list[Pair], forward: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        if not self.watching:
            return forward(*args, **kwargs)
        arguments = BoundArguments(forward, args, kwargs)
        self.runtime.wait()  # An error from the code before this layer is the caller's.
        chosen = self._same_call(pairs, arguments.values)
        if not self.open:
            return self._checked(*chosen, arguments) if chosen else forward(*args, **kwargs)
        block = self.open[-1]
        if chosen is None:
            block.inner.append(None)
            return forward(*args, **kwargs)
        block.reached = chosen[1].end
        output = self._checked(*chosen, arguments)
        block.inner.append(self.checked[-1])
        return output

    def _checked(
        self, pair: Pair, call: LayerCall, handed: Alignment, arguments: BoundArguments
    ) -> Any:
        wrong = surely_wrong(handed, self.tolerance)
        doubtful = {
            at: link
            for at, link in (handed.links | handed.scalars).items()
            if at not in wrong
            and (link.deviation.error > self.tolerance or link.view not in PLAIN_VIEWS)
        }
        right = {
            at: link.right
            for at, link in handed.links.items()
            if link.deviation.error and (at in wrong or link.deviation.error <= self.tolerance)
        }
        first = next(iter(handed.links), None)
        is_reshaped = bool(handed.spare) if first is None else first in doubtful
        is_reshaped |= first is not None and handed.links[first].view not in PLAIN_VIEWS
        result = CheckedCall(pair, call, on_own_input=is_reshaped)
        if wrong and self._right_anyway(result, arguments):
            result.on_own_input = result.on_other_values = True
            return self._on_own_input(result, arguments)
        tensors = leaves(arguments.values)
        for at, link in wrong.items():
            if read_live(call.layer).built_in.endswith("Softmax"):
                link = replace(link, deviation=apart_from_masks(link.right, link.actual))
            self._charge(self._maker(tensors[at]), link.deviation, link, pair)
        if doubtful or handed.spare or handed.missing:
            return self._on_trust(result, arguments, handed, doubtful, right)
        return self._run(result, arguments, arguments.values, right)

    def _on_own_input(self, result: CheckedCall, arguments: BoundArguments) -> Any:
        """The layer is known to return the right output. Look inside it, if that can be done."""
        undo, values = self._checkpoint(), mapped(snapshot(arguments.values), self._copied)
        output = self._run(tried := replace(result), arguments, arguments.values, {})
        if tried.fault is None:
            return output
        undo()
        return self._run(replace(result, unopened=True), arguments, values, {})

    def _on_trust(
        self,
        result: CheckedCall,
        arguments: BoundArguments,
        handed: Alignment,
        doubtful: dict[Place, Link],
        right: dict[Place, Any],
    ) -> Any:
        """Run the layer on its own arguments; if that goes wrong, find out whose fault it is."""
        undo, tensors = self._checkpoint(), leaves(arguments.values)
        spare = snapshot(arguments.values)
        unverified = {id(tensors[at]) for at in (*doubtful, *handed.spare) if at in tensors}
        own = replace(result, unverified=unverified)
        output = self._run(own, arguments, arguments.values, right)
        if own.fault is None:
            return output
        forgotten = {
            name: value
            for name, value in result.call.inputs.items()
            if name in arguments.names and any(at[0] == name for at in handed.missing)
        }
        is_broken = isinstance(own.fault, Exception) or own.fault.in_form
        for number, instead in enumerate(alternatives(handed, doubtful)):
            if not instead and not forgotten:
                continue
            undo()
            values = snapshot(spare) | ({} if number else self._rebuilt(forgotten))
            other = replace(result, on_own_input=False)
            output = self._run(other, arguments, values, right | instead)
            fault = other.fault
            is_mended = is_broken and isinstance(fault, Deviation) and not fault.in_form
            if fault is None or (is_mended and result.on_own_input):
                at = next(iter(instead), None)
                link = doubtful.get(at) if at else None
                found = link.deviation if link else handed.other_count()
                if found.error <= self.tolerance:
                    found = Deviation(math.inf, "its input with the axes in another order")
                maker = self._maker(tensors.get(at or ()))
                is_first = maker.fault is None
                self._charge(maker, found, None, result.pair)
                if is_first and maker.fault and at and len(instead) == 1 and not forgotten:
                    given = link or Link(at, None, handed.spare[at], found)
                    maker.wrong = replace(given, right=instead[at], actual=np.array(given.actual))
                    maker.has_wrong_mask = _is_a_mask(maker.wrong)
                return output
        undo()
        if result.on_own_input and self._right_anyway(result, arguments, spare):
            return self._run(replace(result, unopened=True), arguments, spare, {})
        return self._run(replace(result, unverified=unverified), arguments, spare, right)

    def _checkpoint(self) -> Callable[[], None]:
        """A function that forgets whatever is found from now on."""
        count = len(self.checked)
        blocks = [(block, vars(block).copy()) for block in self.open]

        def undo() -> None:
            self.used.difference_update(result.call for result in self.checked[count:])
            del self.checked[count:]
            for block, state in blocks:
                vars(block).update(state)

        return undo

    def _maker(self, tensor: Any) -> CheckedCall:
        """The block that computed a tensor, and did not just pass it on."""
        return next(block for block in reversed(self.open) if id(tensor) not in block.unverified)

    def _same_call(self, pairs: list[Pair], given: Any) -> tuple[Pair, LayerCall, Alignment] | None:
        """The reference's call that this one repeats: by its input, or else the next in turn."""
        if not self.open:
            whole = self.recording.by_layer[id(self.root.reference)]
            return (self.root, whole[-1], Alignment()) if whole and self.root in pairs else None
        block = self.open[-1]
        options = [(pair, call) for pair in pairs for call in self._unused_calls(pair, block)]
        options.sort(key=lambda option: (option[1].start <= block.reached, option[1].start))
        first = None
        for pair, call in options:
            handed = self._aligned(call.inputs, given, "caller", block.call)
            links = [
                link for link in handed.links.values() if link.deviation.error > self.tolerance
            ]
            if all(is_mask(link.actual) for link in links) and len(links) < len(handed.links):
                return pair, call, handed
            first = first or (pair, call, handed)
        return first

    def _unused_calls(self, pair: Pair, block: CheckedCall) -> list[LayerCall]:
        calls = self.recording.by_layer[id(pair.reference)]
        begin, middle, end = (
            bisect_right(calls, number, key=lambda call: call.start)
            for number in (block.call.start, block.reached, block.call.end)
        )
        # A port may run independent branches in another order, so look back as well.
        nearby = chain(range(middle, end), range(middle - 1, begin - 1, -1))
        nearest = (calls[index] for index in islice(nearby, LOOKAHEAD**2))
        return list(islice((call for call in nearest if call not in self.used), LOOKAHEAD))

    def _right_anyway(
        self, result: CheckedCall, arguments: BoundArguments, values: Any = None
    ) -> bool:
        """Whether the layer gives the reference's output from the input that it was handed."""
        self.watching = False
        try:
            expected, activation = self.split(result)
            with self.runtime.without_activation(result.pair.port) if activation else nullcontext():
                output = arguments.call(mapped(snapshot(values or arguments.values), self._copied))
            self.runtime.wait()
            found, _ = self._judged(replace(result, on_own_input=True), expected, output)
            return found.error <= self.tolerance
        except Exception:  # It is about to run on the reference's input, where errors are its own.
            return False
        finally:
            self.watching = True

    def split(self, result: CheckedCall) -> tuple[Any, Callable[[Any], Any] | None]:
        """The output to expect, and the activation to apply once that is checked.

        If only one of two native layers has `activation=`, that is the work of the block around.
        """
        pair, call = result.pair, result.call
        activation = self.runtime.fused_activation(pair.port)
        if pair is self.root or bool(activation) == (call.before_activation is not None):
            return call.output, None
        if activation:
            return call.output, activation if is_native(pair.reference) else None
        return call.before_activation if is_native(pair.port) else call.output, None

    def _run(
        self, result: CheckedCall, arguments: BoundArguments, values: Any, right: dict[Place, Any]
    ) -> Any:
        handed = leaves(values)
        stand_ins = {at: self._like(handed[at], array) for at, array in right.items()}
        values = replaced(values, stand_ins)
        tensors = {at: t for at, t in (handed | stand_ins).items() if self.runtime.is_tensor(t)}
        edits = {at: self.runtime.edits(tensor) for at, tensor in tensors.items()}
        result.shape = next((tuple(tensor.shape) for tensor in tensors.values()), None)
        result.reached, result.latest = result.call.start, result.call.first_input()
        expected, activation = self.split(result)
        result.inner = []
        if self.recording.for_replay:
            freedom: Freedom = "caller" if self.open else "model"
            given = snapshot(values), self.aligner.align(result.call.inputs, values, freedom)
        self.used.add(result.call)
        self.open.append(result)
        try:
            self.watching = not result.unopened
            with self.runtime.without_activation(result.pair.port) if activation else nullcontext():
                output = arguments.call(values)
            self.runtime.wait()
            found, returned = self._judged(result, expected, output)
            if self.recording.for_replay:
                kept = mapped(visible(output, False), lambda leaf: leaf)
                result.trace = Trace(arguments, *given, kept, returned)
        except Exception as error:  # Whatever the port raises is a finding.
            if not result.misled_by:
                result.error, result.fault, result.handed_to = math.inf, error, None
            output, found, returned = None, Deviation(0), Alignment()
        finally:
            self.watching = True
            self.checked.append(self.open.pop())
        if found.in_form or not is_random(result.pair):
            worst = (link for link in returned.links.values() if link.deviation is found)
            self._charge(result, found, next(worst, None))
        if not self.open:
            return output

        block, is_sound = self.open[-1], not (result.fault or result.misled_by)
        block.latest = next(iter(arrays_in(expected)), None)
        if not any(link.fits for link in returned.links.values()) and not is_sound:
            output = self._instead(result, expected, output)
        else:
            # What a layer does in place must reach the tensor that its caller still holds.
            edited = {
                id(tensor): handed[at]
                for at, tensor in tensors.items()
                if self.runtime.edits(tensor) != edits[at] and handed[at].shape == tensor.shape
            }
            for at in stand_ins:
                if id(stand_ins[at]) in edited:
                    self.runtime.write(handed[at], self.runtime.read(stand_ins[at]))
            output = self._corrected(output, returned, edited, is_sound)
            if returned.spare and not is_sound:
                block.misled_by = block.misled_by or result.pair
        return activation(output) if activation else output

    def _judged(
        self, result: CheckedCall, expected: Any, output: Any
    ) -> tuple[Deviation, Alignment]:
        """A block may return more than its partner, or less: what is used is checked further on."""
        if result.pair is self.root:
            floor, in_parts = residue_of(result.call.inputs), not is_native(self.root.port)
            found, returned = self.aligner.of_models(
                expected, visible(output, True), floor, in_parts
            )
            result.uncompared = bool(returned.missing) and not found.in_form
            return found, returned
        freedom: Freedom = "caller" if result.on_own_input else "layer"
        # A native layer's weights and settings are compared, so its small parts need no care.
        in_parts = not is_native(result.pair.port)
        returned = self._aligned(expected, visible(output, False), freedom, result.call, in_parts)
        links = list(returned.links.values())
        is_same_class = type(expected) is type(output) and hasattr(output, "__dataclass_fields__")
        if (returned.missing and not links) or (returned.spare and is_same_class):
            if len(returned.spare) != 1 or len(returned.missing) < 2:
                return returned.other_count(), returned
            firsts = next(iter(returned.missing.values())), *returned.spare.values()
            return self.aligner.align(firsts[0], firsts[1], freedom).worst, returned
        telling = [*links[:1], *(link for link in links if link.fits), *returned.scalars.values()]
        deviations = (link.deviation for link in telling)
        return max(deviations, key=lambda d: (d.error, d.in_form), default=Deviation(0)), returned

    def _aligned(
        self, expected: Any, actual: Any, freedom: Freedom, maker: LayerCall, in_parts: bool = True
    ) -> Alignment:
        found = self.aligner.align(expected, actual, freedom, 0, in_parts)
        if any(x.fits and x.deviation.error > self.tolerance for x in found.links.values()):
            settled = self.aligner.align(
                expected, actual, freedom, residue_of(maker.inputs), in_parts
            )
            for at, link in settled.links.items():
                if at in found.links and link.deviation.error < found.links[at].deviation.error:
                    found.links[at] = replace(link, deviation=Deviation(self.tolerance / 10))
        return found

    def _corrected(
        self, output: Any, returned: Alignment, edited: dict[int, Any], is_sound: bool
    ) -> Any:
        shown = visible(output, False)
        results = leaves(shown)
        new = {at: edited[id(leaf)] for at, leaf in results.items() if id(leaf) in edited}
        for at, link in (returned.links | returned.scalars).items():
            if not link.deviation.error or (is_sound and not link.fits):
                continue
            if at in new and tuple(new[at].shape) == link.right.shape:
                self.runtime.write(new[at], link.right)
            else:
                new[at] = self._like(results[at], link.right)
        corrected = replaced(shown, new)
        if shown is output:
            return corrected
        for name in {at[0] for at in new}:
            object.__setattr__(output, name, corrected[name])
        return output

    def _instead(self, result: CheckedCall, expected: Any, output: Any) -> Any:
        """The reference's result, for a layer that raised or returned nothing like it."""
        arrays = arrays_in(expected)
        if arrays and self.runtime.is_tensor(output):
            return self._like(output, self.aligner.usual(arrays[0]))
        if not isinstance(expected, np.ndarray):  # The caller may expect it in another form.
            self.open[-1].misled_by = self.open[-1].misled_by or result.pair
        rebuilt = self._rebuilt(expected)
        return SimpleNamespace(**rebuilt) if isinstance(rebuilt, Attributes) else rebuilt

    def _charge(
        self,
        result: CheckedCall,
        found: Deviation,
        link: Link | None,
        handed_to: Pair | None = None,
    ) -> None:
        activation = ""
        if found.error > self.tolerance:
            if result.misled_by:
                return
            activation = self._other_activation(result, link)
            if not activation and found.error <= self._least_tolerance(result.pair):
                found = Deviation(self.tolerance)
        result.error = max(result.error, found.error)
        if found.error > self.tolerance and result.fault is None:
            result.fault, result.handed_to, result.activation = found, handed_to, activation
            # The port may go on to change its tensor in place.
            result.wrong = link and replace(link, actual=np.array(link.actual))
            result.wrong_at = result.reached

    def _other_activation(self, result: CheckedCall, link: Link | None) -> str:
        """If each model got these values from the last layer's by a known function."""
        before = result.call.before_activation
        before = result.latest if before is None else before
        if not link or not link.fits or before is None or link.view not in PLAIN_VIEWS:
            return ""
        if before.ndim != link.right.ndim:
            return ""
        given = self.aligner.viewed(before, link.view, ())
        ours = recognized(given, link.right)
        # On a few values, a rough tanh may fit another function better.
        if ours and ours.name == "Tanh" and np.allclose(link.actual, link.right, 0, NEAR):
            return ""
        return other_activation(ours, recognized(given, link.actual))

    def _least_tolerance(self, pair: Pair) -> float:
        sides = (self.recording.runtime, pair.reference), (self.runtime, pair.port)
        return max(runtime.least_tolerance(layer, self.paired) for runtime, layer in sides)

    def _like(self, wrong: Any, right: Any) -> Any:
        """The reference's value, in the type that the port uses there."""
        if not self.runtime.is_tensor(wrong):
            return np.array(right) if isinstance(right, np.ndarray) else right
        same_kind = ("float" in self.runtime.dtype_of(wrong)) == (right.dtype.kind == "f")
        is_flag = "bool" in (self.runtime.dtype_of(wrong), right.dtype.name)
        same_kind &= not is_flag or self.runtime.dtype_of(wrong) == right.dtype.name
        return self.runtime.make(np.asarray(right), wrong if same_kind else None)

    def _copied(self, leaf: Any) -> Any:
        tensor = self.runtime.is_tensor(leaf)
        return self.runtime.make(self.runtime.read(leaf), leaf) if tensor else leaf

    def _rebuilt(self, tree: Any) -> Any:
        def rebuilt(leaf: Any) -> Any:
            is_array = isinstance(leaf, np.ndarray)
            return self.runtime.make(self.aligner.usual(leaf)) if is_array else leaf

        return mapped(tree, rebuilt)


def _is_a_mask(link: Link) -> bool:
    """A flag or a length may have two values as well, but not two axes."""
    return all(np.ndim(x) > 1 and is_mask(x) for x in (link.right, link.actual))
