"""Compare each layer's backward pass, from the same input and the same random gradient.

A block is run again with the layers inside it cut out: what they returned counts as one more input,
and what they are handed as one more output. So it answers for its own code, and no layer
runs twice.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from tensor_recipes.frameworks.common.runtime import Array
from tensor_recipes.porting.comparison.agreement import gap_and_peak, identical
from tensor_recipes.porting.comparison.alignment import Alignment, Link
from tensor_recipes.porting.comparison.arguments import is_mask
from tensor_recipes.porting.comparison.checking import CallChecker, CheckedCall
from tensor_recipes.porting.comparison.replay import (
    BackwardError,
    Key,
    Plan,
    PortReplay,
    ReferenceReplay,
)
from tensor_recipes.porting.comparison.settings import is_random
from tensor_recipes.porting.comparison.weights import WeightChecker
from tensor_recipes.porting.names import listed, shown
from tensor_recipes.porting.nesting import Attributes, leaves
from tensor_recipes.porting.weights.layouts import Exposed
from tensor_recipes.porting.weights.matching import laid_out

# A backward pass sums more terms, so it is allowed this many tolerances.
BACKWARD = 30
_NOISE = 10007  # Random numbers, which repeat. A prime, so that no two rows are alike.


@dataclass(frozen=True)
class GradientGap:
    result: CheckedCall
    what: str
    at_a_kink: bool = False  # It goes away when the input moves a little.
    is_frozen: bool = False  # One of the models does not train a weight.


class GradientChecker:
    def __init__(self, checker: CallChecker, weights: WeightChecker, wrong: set[str]) -> None:
        self.checker, self.weights, self.wrong = checker, weights, wrong
        self.differences: list[GradientGap] = []
        self.unchecked: dict[str, str] = {}
        reference = Exposed(checker.recording.runtime, checker.root.reference)
        self.sides = ReferenceReplay(checker, reference), PortReplay(checker, weights.port)
        self._slots = {slot.name: slot for slot in reference.slots}, weights.matching.pairs
        self._owned = defaultdict(list)
        for name in weights.matching.pairs:
            if name in self._slots[0]:
                self._owned[weights.owner(name)].append(name)
        self._noise = np.random.default_rng(0).standard_normal(_NOISE, np.float32)

    def check(self) -> None:
        firsts = {r.pair: r for r in reversed(self.checker.checked) if self._stands_alone(r)}
        with ExitStack() as stack:
            for side in self.sides:
                side.attach(stack)
            for result in reversed(firsts.values()):
                if not is_random(result.pair):
                    self._check(result)

    def _check(self, result: CheckedCall) -> None:
        plan, name = Plan(result), result.pair.name
        assert result.trace
        plan.inputs = self._floats(result, result.trace.handed, masks=False)
        plan.outputs = self._floats(result, result.trace.returned)
        if any(each.pair.name in self.wrong for each in list(self._extend(plan, result))):
            self.unchecked[name] = "its gradients, until its values agree"
            return
        frozen = list(self._frozen(plan))
        try:
            what = self._differing(plan, 0)
            at_a_kink = bool(what and plan.inputs) and not self._differing(plan, 1e-3)
        except BackwardError as error:
            if error.side is self.sides[0]:
                self.unchecked[name] = f"its gradients, as the reference raised {error}"
                return
            what, at_a_kink = f"its backward pass raised {error}", False
        if frozen or what:
            causes = "; ".join(filter(None, [*frozen, what * (not (frozen and at_a_kink))]))
            self.differences.append(
                GradientGap(result, causes, at_a_kink and not frozen, bool(frozen))
            )

    def _extend(self, plan: Plan, result: CheckedCall) -> Iterator[CheckedCall]:
        """Yields the calls whose code runs: those that cannot be cut out are part of the block."""
        yield result
        plan.weights += self._owned[result.pair.name]
        for inner in filter(None, result.inner):
            if inner.trace and self._stands_alone(inner):
                plan.cut.add(inner)
                plan.inputs |= self._floats(inner, inner.trace.returned)
                plan.outputs |= self._floats(inner, inner.trace.handed, masks=False)
            else:
                yield from self._extend(plan, inner)

    def _stands_alone(self, result: CheckedCall) -> bool:
        """Whether a gradient can be handed through it, in each model, at the same places."""
        if not (trace := result.trace) or result.pair is self.checker.root:
            return bool(trace)
        handed, returned = trace.handed, trace.returned
        links = [*handed.links.values(), *returned.links.values()]
        odd = [link.actual for link in links if not link.fits or link.view == "padded"]
        odd += [*handed.spare.values(), *handed.missing.values(), *returned.spare.values()]
        is_odd = any(array.dtype.kind == "f" and not is_mask(array) for array in odd)
        is_object = any(isinstance(x, Attributes) for x in (result.call.output, trace.output))
        return not (is_odd or is_object or result.unopened or result.on_other_values)

    def _floats(self, result: CheckedCall, found: Alignment, masks: bool = True) -> dict[Key, Link]:
        first = next(iter(found.links), None)
        return {
            (result, at): link
            for at, link in found.links.items()
            if link.fits and link.view != "padded"
            if link.right.dtype.kind == link.actual.dtype.kind == "f"
            if masks or at == first or not is_mask(link.right)
        }

    def _frozen(self, plan: Plan) -> Iterator[str]:
        """Take the weights that one model does not train out of the plan."""
        trains = {
            name: [
                side.trains(slots[name])
                for side, slots in zip(self.sides, self._slots, strict=True)
            ]
            for name in plan.weights
        }
        plan.weights = [name for name, both in trains.items() if all(both)]
        for which, side in (([True, False], "port"), ([False, True], "reference")):
            if names := [self._short(plan, name) for name in trains if trains[name] == which]:
                yield f"only the {side} does not train {listed(names)}"

    def _differing(self, plan: Plan, jitter: float) -> str:
        if not plan.outputs or not (plan.inputs or plan.weights):
            return ""
        view = self.checker.aligner.viewed
        values = {key: self._value(plan, key, link) for key, link in plan.inputs.items()}
        for number, (key, array) in enumerate(values.items() if jitter else ()):
            step = jitter * max(float(array.std()), 1e-3) * self._random(array.shape, -number - 1)
            values[key] = array + step.astype(array.dtype)
        above = {
            key: self._random(self._value(plan, key, link, True).shape, number)
            for number, (key, link) in enumerate(plan.outputs.items())
        }

        def in_port(arrays: dict[Key, Array], links: dict[Key, Link]) -> dict[Key, Array]:
            return {k: view(x, links[k].view, links[k].right.shape) for k, x in arrays.items()}

        ours, theirs = ([slots[name] for name in plan.weights] for slots in self._slots)
        inputs, weights = self.sides[0].gradients(plan, values, above, ours)
        values, above = in_port(values, plan.inputs), in_port(above, plan.outputs)
        got_inputs, got_weights = self.sides[1].gradients(plan, values, above, theirs)
        pairs = []
        for key, expected in in_port(inputs, plan.inputs).items():
            inner = f"the output of {shown(key[0].pair.name)}"
            pairs.append(
                ("its input" if key[0] is plan.result else inner, expected, got_inputs[key])
            )
        for name, expected, actual in zip(plan.weights, weights, got_weights, strict=True):
            expected = laid_out(expected, self.weights.matching, name)
            if name in self.weights.transposed:
                expected = expected.T
            if expected.size == actual.size:
                pairs.append((self._short(plan, name), expected.reshape(actual.shape), actual))
        return self._described(pairs)

    def _described(self, pairs: list[tuple[str, Array, Array]]) -> str:
        if all(identical(expected, actual) for _, expected, actual in pairs):
            return ""
        sizes = [gap_and_peak(expected, actual) for _, expected, actual in pairs]
        # A gradient that cancels, such as that of a key's bias, is all rounding.
        least = max([*(peak for _, peak in sizes), 0.1]) / 100
        kinds = defaultdict(list)
        for (label, _, actual), (gap, peak) in zip(pairs, sizes, strict=True):
            if np.isfinite(peak) and not gap <= BACKWARD * self.checker.tolerance * max(
                peak, least
            ):
                kind = (
                    "another gradient for {}"
                    if actual.any()
                    else "no gradient reaches {} in the port"
                )
                kinds[kind if np.isfinite(gap) else "a gradient of NaN or infinity for {}"].append(
                    label
                )
        return "; ".join(kind.format(listed(dict.fromkeys(names))) for kind, names in kinds.items())

    def _value(self, plan: Plan, key: Key, link: Link, is_output: bool = False) -> Array:
        result = key[0]
        is_argument = (result is plan.result) != is_output
        tree = result.call.inputs if is_argument else self.checker.split(result)[0]
        return leaves(tree)[link.source]  # type: ignore[no-any-return]

    def _random(self, shape: tuple[int, ...], number: int) -> Array:
        """Drawing each afresh would take longer than the backward pass."""
        start, size = -997 * number % _NOISE, math.prod(shape)
        if start + size > len(self._noise):
            self._noise = np.resize(self._noise[:_NOISE], _NOISE + size)
        return self._noise[start : start + size].reshape(shape)

    @staticmethod
    def _short(plan: Plan, name: str) -> str:
        return name.removeprefix(f"{plan.result.pair.name}.")
