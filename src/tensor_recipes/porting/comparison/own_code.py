"""What a block's own code did wrong, from the tensors that the reference's block held."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tensor_recipes.frameworks.common.runtime import Array
from tensor_recipes.porting.comparison.activations import other_activation, recognized
from tensor_recipes.porting.comparison.alignment import PLAIN_VIEWS, View
from tensor_recipes.porting.comparison.attention import other_attention
from tensor_recipes.porting.comparison.checking import CallChecker, CheckedCall
from tensor_recipes.porting.comparison.recording import LayerCall, arrays_in
from tensor_recipes.porting.comparison.relations import (
    Relation,
    other_argument,
    other_mask,
    relation,
)
from tensor_recipes.porting.names import shown


@dataclass
class OwnCode:
    checker: CallChecker
    names: dict[int, str]  # Of the reference's layers, by `id`.
    result: CheckedCall

    def relation(self) -> Relation | None:
        wrong, tolerance = self.result.wrong, self.checker.tolerance
        if not wrong or not wrong.actual.size:
            return None
        if not isinstance(wrong.right, np.ndarray):
            is_argument = self.result.handed_to and len(wrong.source) == 1
            return other_argument(wrong) if is_argument else None
        right, actual = np.asarray(wrong.right), wrong.actual
        if self.result.has_wrong_mask:
            return other_mask(actual, right)
        if wrong.view == "padded":
            actual = np.where(right == 0, 0, actual)  # The reference packs, so has no padding.
        outputs = [array for call in self._calls for array in arrays_in(call.output)[:1]]
        inputs = arrays_in(self.result.call.inputs)
        with np.errstate(all="ignore"):
            found = relation(right, actual, tolerance, self._held(wrong.view, right.ndim))
            return found or other_attention(right, actual, tolerance, outputs, inputs)

    def other_fused_activation(self) -> str:
        """If the port's `activation=` stands for a layer of the reference's, and differs."""
        runtime = self.checker.runtime
        for inner in filter(None, self.result.inner):
            given, activation = self.checker.split(inner)
            after = next((call for call in self._calls if call.start > inner.call.start), None)
            if not activation or not after or after in self.checker.used:
                continue
            if isinstance(given, np.ndarray) and after.first_input() is given:
                theirs = recognized(given, runtime.read(activation(runtime.make(given))))
                if found := other_activation(recognized(given, after.output), theirs):
                    return found
        return ""

    @cached_property
    def _calls(self) -> list[LayerCall]:
        """Those that the reference's block made itself, until the fault showed."""
        calls, number = [], self.result.call.start + 1
        while number <= self.result.call.end:
            calls.append(call := self.checker.recording.calls[number])
            number = call.end + 1
        return [c for c in calls if not self.result.handed_to or c.end < self.result.wrong_at]

    def _held(self, view: View, ndim: int) -> list[tuple[str, Array]]:
        if view not in PLAIN_VIEWS:
            return []
        inputs = self.result.call.inputs
        held = [(f"the argument {shown(name)}", arrays_in(x)) for name, x in inputs.items()]
        for word in ("output", "input"):
            for call in self._calls:
                arrays = arrays_in(call.output if word == "output" else call.inputs)
                held.append((f"the {word} of {shown(self.names[id(call.layer)])}", arrays))
        return [
            (name, self.checker.aligner.viewed(arrays[0], view, ()))
            for name, arrays in held
            if arrays and (view == "same" or arrays[0].ndim == ndim)
        ]
