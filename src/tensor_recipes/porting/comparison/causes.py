"""From what the run saw to a finding: why a layer is wrong, and what to write instead."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np

from tensor_recipes.frameworks.common.paths import ancestors, parent
from tensor_recipes.frameworks.common.runtime import Runtime, names_used_by
from tensor_recipes.frameworks.live import LiveLayer, is_native, read_live
from tensor_recipes.frameworks.mindspore.faults import KEPT_SHARE, PADDING_ROW
from tensor_recipes.layers import Activation, BatchNorm, Dropout, Mismatch, Recurrent
from tensor_recipes.porting.comparison import fixes
from tensor_recipes.porting.comparison.activations import other_activation, probed, recognized
from tensor_recipes.porting.comparison.checking import CallChecker, CheckedCall
from tensor_recipes.porting.comparison.gradients import GradientGap
from tensor_recipes.porting.comparison.own_code import OwnCode
from tensor_recipes.porting.comparison.packing import has_packed
from tensor_recipes.porting.comparison.pairing import Pair, has_layers, is_compiled
from tensor_recipes.porting.comparison.recording import LayerCall, arrays_in
from tensor_recipes.porting.comparison.report import Finding
from tensor_recipes.porting.comparison.settings import (
    OF_THE_BORDER,
    ReadPair,
    draws_random_numbers,
    is_random,
    is_training,
)
from tensor_recipes.porting.comparison.weights import WeightChecker
from tensor_recipes.porting.names import listed, raised, shown

TRANSFER = "from tensor_recipes import transfer_weights\n\ntransfer_weights(reference, port)\n"


class Explainer:
    def __init__(
        self, checker: CallChecker, weights: WeightChecker, pairs: list[Pair], names: dict[int, str]
    ) -> None:
        self.checker, self.weights, self.pairs, self.names = checker, weights, pairs, names
        self.runtime: Runtime = checker.runtime
        sides = self.runtime, checker.recording.runtime
        self.forward, self.reference_forward = (s.FRAMEWORK.writer.templates.forward for s in sides)
        self.evaluate_port, self.evaluate_reference = (
            f"{name}.{side.EVALUATE}\n" * bool(side.EVALUATE)
            for name, side in zip(("port", "reference"), sides, strict=True)
        )
        self._readings: dict[Pair, ReadPair] = {}
        self._activations: dict[int, Activation | None] = {}
        # For each layer its first faulty call, or else its first. Some pairs were never called.
        self.telling: dict[Pair, CheckedCall] = {}
        for result in checker.checked:
            if result.pair not in self.telling or (
                result.fault and not self.telling[result.pair].fault
            ):
                self.telling[result.pair] = result
        self.compared = set(self.telling)
        for pair in pairs:
            if pair not in self.compared and not self._is_inside(pair.name):
                call = LayerCall(pair.reference, 0, 0, {})
                self.telling[pair] = CheckedCall(pair, call, on_own_input=True)

    def findings(self) -> list[Finding]:
        """One for each wrong layer, however often it was called."""
        found: dict[str, Finding] = {}
        for finding in filter(None, map(self._finding, self.telling.values())):
            found.setdefault(finding.layer, finding)
        return list(found.values())

    def warnings(self, findings: list[Finding]) -> list[Finding]:
        wrong = {finding.layer for finding in findings}
        right = {p.name: result for p, result in self.telling.items() if p.name not in wrong}
        in_order = (self.telling[pair] for pair in self.pairs if pair in self.telling)
        found = [*map(self._training_warning, in_order), *map(self._luck_warning, right.values())]
        found += [
            Finding(
                self.names[id(layer)], "no such Dropout ran in the port", self._replacement(layer)
            )
            for layer in self.unanswered
            if isinstance(read := read_live(layer).layer, Dropout) and read.p
        ]
        evaluate = self.evaluate_reference + self.evaluate_port
        found += [
            Finding(name, "its values are random in training mode, and were not compared", evaluate)
            for name, result in right.items()
            if is_random(result.pair)
        ]
        found += [
            Finding(
                parent(names[-1]),
                f"{listed(names)} are one weight in the reference, and train apart in the port",
                "# Give both layers the same parameter.\n",
            )
            for names in self.weights.lost_ties()
        ]
        return [*filter(None, found), *self._nan_warning()]

    def of_gradients(self, difference: GradientGap) -> Finding:
        result, read = difference.result, self._read(difference.result)
        causes = [f"in the backward pass: {difference.what}"]
        if difference.at_a_kink:
            causes.append("this is only where the input has ties, or lies exactly on a kink")
            return Finding(result.pair.name, "; ".join(causes), "# Neither gradient is wrong.\n")
        known = [m for m in read.mismatches(in_training=True) if m.setting == "padding_idx"]
        causes += [_in_training(mismatch, read.port) for mismatch in known]
        framework = self.runtime.FRAMEWORK
        if where := read.port.layer and framework.where_native_fails(read.port.layer):
            causes.append(f"{framework.title}'s {read.port.built_in} fails {where}")
        if difference.is_frozen:
            return Finding(result.pair.name, causes[0], "# Freeze the same weights in both.\n")
        return Finding(result.pair.name, "; ".join(causes), self._layer(result))

    def unchecked(self) -> Iterator[Finding]:
        """What the verdict does not cover, beside the layers that have no partner."""
        for result in dict.fromkeys(self.checker.checked):
            if result.unopened and has_layers(result.pair.reference):
                cause = "the values inside, as it is handed others; its output agrees"
                yield Finding(result.pair.name, cause, "")
            if result.misled_by:
                cause = f"its own code after {shown(result.misled_by.name)}, until that is fixed"
                yield Finding(result.pair.name, cause, "")
            if result.uncompared:
                cause = "an object in the reference's result, which the port does not return"
                yield Finding(result.pair.name, cause, "")
        for pair in self.telling:
            ran = self.checker.recording.by_layer[id(pair.reference)]
            if not ran and is_native(pair.reference) and self._read(self.telling[pair]).has_weights:
                yield Finding(pair.name, "its values, as the example does not reach it", "")
        for name in self.weights.uncompared:
            yield Finding(parent(name), "weights that the port lacks, or keeps in another form", "")
        if self.weights.unreadable:
            yield Finding("", f"the weights, since {self.weights.unreadable.rstrip('.')}", "")

    @cached_property
    def unanswered(self) -> list[Any]:
        """The layers that ran in the reference, and were never compared."""
        answered = {id(call.layer) for call in self.checker.used}
        ran = {id(call.layer): call.layer for call in self.checker.recording.calls[1:]}
        return [
            layer
            for key, layer in ran.items()
            if key not in answered
            and not is_compiled(layer)
            and not self._is_inside(self.names[key])
        ]

    def _is_inside(self, name: str) -> bool:
        """Whether it is part of a native layer, which is compared whole."""
        return not self._natives.isdisjoint(ancestors(name))

    @cached_property
    def _natives(self) -> set[str]:
        return {name for name, layer in self.weights.source.layers.items() if is_native(layer)}

    def _finding(self, result: CheckedCall) -> Finding | None:
        """A layer is wrong if its values differ, or a setting or weight that the example hides."""
        pair, read = result.pair, self._read(result)
        weights = self.weights.by_layer.get(pair.name)
        causes: list[str] = []
        if result.fault is None:
            causes += map(str, read.hidden_mismatches(not result.on_own_input))
            ours, theirs = self._functions(result)
            if not causes and ours and theirs and ours.name == theirs.name:
                causes.append(other_activation(ours, theirs))
            causes.append(read.unsteady())
            weights = weights if weights and weights.is_certain else None
        else:
            causes += self._differences(result, bool(weights and weights.other))
        causes = list(filter(None, causes))
        remedies = [self._layer(result)] if causes else []
        mode = self._mode(pair) if result.fault else None
        for cause, remedy in filter(None, [mode, (str(weights or ""), TRANSFER)]):
            causes += [cause] * bool(cause)
            remedies += [remedy] * bool(cause)
        if not causes and result.fault:
            return self._from_values(result)
        if not causes:
            return None
        # Only the first remedy is code, so that running a fix binds `layer` and does no more.
        steps = [
            line
            for remedy in remedies[1:]
            for line in fixes.without_boilerplate(remedy).splitlines()
        ]
        later = [f"# Then: {step}\n" for step in steps]
        return Finding(pair.name, "; ".join(causes), remedies[0] + "".join(later))

    def _differences(self, result: CheckedCall, has_other_weights: bool) -> Iterator[str]:
        """What may explain values that differ."""
        pair, read, given = result.pair, self._read(result), result.call.first_input()
        if isinstance(result.fault, Exception):
            yield f"the port raised {raised(result.fault)}"
        mismatches = read.mismatches() + read.attributes(certain=True)
        if result.on_own_input and (has_other_weights or has_packed(result.call.inputs)):
            mismatches = [each for each in mismatches if each.setting != "batch_first"]
        is_padded_before = result.on_own_input and read.has_windows and given is not None
        if is_padded_before and (has_other_weights or len(mismatches) > 1):
            mismatches = [each for each in mismatches if each.setting not in OF_THE_BORDER]
        known = "" if has_layers(pair.reference) else self.runtime.known_fault(pair.port, given)
        fault = read.unsteady() or read.known_fault() or known
        yield from (read.other_kind(), *map(str, mismatches), fault)
        if (
            is_padded_before
            and given is not None
            and any(m.setting == "padding" for m in mismatches)
        ):
            usual = self.checker.aligner.usual(given).shape
            yield f"it is handed shape {result.shape}, and the reference's {usual}"
        if read.other_kind() or mismatches or fault or has_other_weights:
            return
        activation = other_activation(*self._functions(result)) or result.activation
        if not activation and not isinstance(result.fault, Exception):
            activation = OwnCode(self.checker, self.names, result).other_fused_activation()
        if activation:
            yield activation + (
                f", before {shown(result.handed_to.name)}" if result.handed_to else ""
            )
            yield from self._skipped_in(result)
        elif isinstance(read.port.layer, Recurrent) and has_packed(result.call.inputs):
            yield "the reference packs its input, and the port does not stop at the same lengths"
        elif not is_native(pair.port) and not isinstance(result.fault, Exception):
            yield from (f"the attribute {each}" for each in read.attributes(certain=False))

    def _functions(self, result: CheckedCall) -> tuple[Activation | None, Activation | None]:
        """What two activations compute, if one is the user's, or two layers' `activation=`."""
        pair, given, read = result.pair, result.call.first_input(), self._read(result)
        sides = (read.reference, pair.reference), (read.port, pair.port)
        fused = [live.runtime.fused_activation(layer) for live, layer in sides]
        if fused[0] and fused[1]:
            return probed(read.reference.runtime, fused[0], 2), probed(self.runtime, fused[1], 2)
        if (read.reference.layer and read.port.layer) or given is None:
            return None, None
        if any(has_layers(layer) or live.runtime.slots(layer) for live, layer in sides):
            return None, None
        if id(pair.reference) not in self._activations:
            is_one = len(arrays_in(result.call.inputs)) == 1 and recognized(
                given, result.call.output
            )
            for live, layer in sides:
                self._activations[id(layer)] = _probed(live, layer, given.ndim) if is_one else None
        return self._activations[id(pair.reference)], self._activations.get(id(pair.port))

    def _luck_warning(self, result: CheckedCall) -> Finding | None:
        """Another padding, or ReLU for ReLU6, which comes to the same on this example."""
        read = self._read(result)
        found = [
            str(m) for m in read.mismatches() if read.has_windows and m.setting in OF_THE_BORDER
        ]
        found += filter(None, [read.other_kind()] * read.are_activations)
        found += filter(None, [other_activation(*self._functions(result))])
        if result.on_own_input or not found:
            return None
        cause = "; ".join([*found, "the two agree on this input, but may not on another"])
        return Finding(result.pair.name, cause, self._layer(result))

    def _training_warning(self, result: CheckedCall) -> Finding | None:
        read = self._read(result)
        causes = [_in_training(found, read.port) for found in read.mismatches(in_training=True)]
        if all(isinstance(live.layer, Dropout) for live in (read.reference, read.port)):
            causes += filter(None, [read.other_kind()])  # Single values, or whole channels.
        if not causes:
            return None
        return Finding(result.pair.name, "; ".join(causes), self._layer(result))

    def _read(self, result: CheckedCall) -> ReadPair:
        if result.pair not in self._readings:
            given = result.call.first_input()
            shape = None if given is None else given.shape
            self._readings[result.pair] = ReadPair.of(result.pair, shape, result.shape)
        return self._readings[result.pair]

    def _nan_warning(self) -> list[Finding]:
        for result in self.checker.checked:
            for array in arrays_in(result.call.output):
                if array.size and np.isnan(array.flat[0]) and np.isnan(array).all():
                    cause = "the reference's output is all NaN from here, which hides any fault"
                    return [Finding(result.pair.name, cause, "# Try another example.\n")]
        return []

    def _replacement(self, reference: Any, given: Any = None) -> str:
        advice = (
            f"# Compare the port's {self.forward} with the reference's {self.reference_forward}.\n"
        )
        if is_native(reference):
            advice = "# No exact replacement is known for this layer.\n"
        shape = None if given is None else given.shape
        return fixes.replacement(reference, self.runtime.FRAMEWORK, shape) or advice

    def _layer(self, result: CheckedCall) -> str:
        pair = result.pair
        function = None if is_native(pair.reference) else self._functions(result)[0]
        code = function and fixes.activation(function, self.runtime.FRAMEWORK)
        code = code or self._replacement(pair.reference, result.call.first_input())
        is_fused = (
            self.runtime.fused_activation(pair.port) or result.call.before_activation is not None
        )
        return code + "# This leaves out the activation that follows the layer.\n" * bool(is_fused)

    def _mode(self, pair: Pair) -> tuple[str, str] | None:
        layers = pair.reference, pair.port
        lives = [read_live(layer) for layer in layers]
        layer = lives[0].layer
        built_in = draws_random_numbers(pair.reference) or isinstance(layer, BatchNorm)
        asks = bool(layer and layer.depends_on_mode and not built_in) or any(
            not live.built_in and "training" in names_used_by(own, live.runtime.FRAMEWORK)
            for own, live in zip(layers, lives, strict=True)
        )
        match tuple(map(is_training, layers)):
            case (False, True) if built_in or asks:
                return "the port is in training mode and the reference is not", self.evaluate_port
            case (True, False) if built_in or asks:
                return (
                    "the reference is in training mode and the port is not",
                    self.evaluate_reference,
                )
            case (True, True) if asks:
                cause = "both are in training mode, where this layer may draw random numbers"
                return cause, self.evaluate_reference + self.evaluate_port
        return None

    def _from_values(self, result: CheckedCall) -> Finding:
        """No setting or weight explains the fault, so it is in the layer's own code."""
        assert result.fault is not None and not isinstance(result.fault, Exception)
        known = OwnCode(self.checker, self.names, result).relation()
        what = known.what if known else result.fault.how or "other values"
        code = self.forward
        if result.handed_to:
            seen = f"its {code} hands {shown(result.handed_to.name)} {what}"
        elif result.call.end > result.call.start:
            seen = f"its {code} returns {what}"
        else:
            seen = f"it returns {what}"
        if known:
            fix = self._layer(result) if is_native(result.pair.port) else f"# {known.advice}\n"
            return Finding(result.pair.name, seen, fix)
        hints = self.runtime.suspects(result.pair.port) + self._skipped_in(result)
        cause = "; ".join([f"unknown: {seen}", *hints])
        return Finding(result.pair.name, cause, self._layer(result))

    def _skipped_in(self, result: CheckedCall) -> list[str]:
        """The layers that this block calls in the reference, and that nothing answered."""
        calls, names = self.checker.recording.calls, []
        number = result.call.start + 1
        while number <= result.call.end:
            call, used = calls[number], self.checker.used
            if call not in used and not used.isdisjoint(calls[number : call.end + 1]):
                number += 1  # The port does this block's work in its own code.
                continue
            if call not in used:
                names.append(self.names[id(call.layer)])
            number = call.end + 1
        return [f"the port has no call to match {listed(dict.fromkeys(names))}"] * bool(names)


def _probed(live: LiveLayer, layer: Any, ndim: int) -> Activation | None:
    if isinstance(live.layer, Activation):
        return live.layer.simplified()
    if live.layer:
        return None
    with live.runtime.undisturbed(layer) if live.runtime.is_model(layer) else nullcontext():
        return probed(live.runtime, layer, max(ndim, 1))


def _in_training(mismatch: Mismatch, port: LiveLayer) -> str:
    if port.reading and "keep_prob" in port.reading.given:
        return f"{mismatch}: {KEPT_SHARE.what}"
    if mismatch.setting == "momentum" and port.runtime.FRAMEWORK.name != "torch":
        title = port.runtime.FRAMEWORK.title
        return f"{mismatch}, as PyTorch counts it: {title}'s argument is 1 minus that"
    if mismatch.setting == "padding_idx" and mismatch.port is None:
        if port.reading and "padding_idx" in port.reading.given:
            return str(PADDING_ROW.what)
        return f"{mismatch}: that row will train in the port"
    return str(mismatch)
