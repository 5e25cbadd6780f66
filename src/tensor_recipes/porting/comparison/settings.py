"""How two paired layers differ, as far as their `layers` values tell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from tensor_recipes.frameworks.live import LiveLayer, is_native, read_live
from tensor_recipes.frameworks.mindspore.faults import MindSporeRefusal
from tensor_recipes.layers import Activation, Mismatch, Norm, PReLU, Shape, Softmax
from tensor_recipes.layers.base import differing
from tensor_recipes.layers.refusals import UnsupportedError
from tensor_recipes.layers.sliding import Sliding
from tensor_recipes.porting.comparison.pairing import Pair

_RANDOM = ("Dropout", "AlphaDropout", "FeatureAlphaDropout", "RReLU")
# Each framework has its own way here, and no port can change it.
_OF_THE_FRAMEWORK = ("stacks_states", "value_first")
# A caller can make up for these, by what it hands the layer or takes from it.
_OF_THE_LAYOUT = (
    *("batch_first", "dim", "axes", "rank", "channels_last", "start_dim", "end_dim"),
    *("return_sequences", "return_state"),
)
# These come to the same on inputs of some sizes.
OF_THE_BORDER = ("padding", "ceil_mode", "count_include_pad", "output_padding")
_OF_EVERY_LAYER = ("training", "built", "requires_grad")
_EPSILONS = ("eps", "epsilon", "variance_epsilon")


@dataclass(frozen=True)
class ReadPair:
    reference: LiveLayer
    port: LiveLayer
    pair: Pair

    @classmethod
    def of(cls, pair: Pair, shape: Shape | None = None, in_port: Shape | None = None) -> Self:
        return cls(read_live(pair.reference, shape), read_live(pair.port, in_port), pair)

    @property
    def crosses_layouts(self) -> bool:
        ours, theirs = (x.runtime.FRAMEWORK.channels_last for x in (self.reference, self.port))
        return ours != theirs

    @property
    def has_windows(self) -> bool:
        return isinstance(self.reference.layer, Sliding)

    @property
    def has_weights(self) -> bool:
        return bool(self.reference.layer and self.reference.layer.weights)

    @property
    def are_activations(self) -> bool:
        return all(
            isinstance(x.layer, Activation | PReLU | Softmax) for x in (self.reference, self.port)
        )

    def other_kind(self) -> str:
        ours, theirs = self.reference, self.port
        names = ours.built_in, theirs.built_in
        are_native = is_native(self.pair.reference) and is_native(self.pair.port)
        if not are_native or ours.refusal or theirs.refusal:
            return ""
        if self._are_alike if ours.layer and theirs.layer else len(set(map(str.lower, names))) == 1:
            return ""
        return f"the port has {theirs.built_in} where the reference has {ours.built_in}"

    def mismatches(self, in_training: bool = False) -> list[Mismatch]:
        """Those that matter at inference, or else those that matter in training alone."""
        in_training_only = self.reference.layer.training_only if self.reference.layer else ()
        return [m for m in self._mismatches if (m.setting in in_training_only) == in_training]

    @cached_property
    def _mismatches(self) -> list[Mismatch]:
        if not (self.reference.layer and self.port.layer and self._are_alike):
            return []
        layer = self.reference.layer
        found = layer.mismatches(self.port.layer)
        if (
            isinstance(layer, Activation)
            and layer.simplified().name != self.port.layer.simplified().name
        ):
            found = differing(layer.settings(), self.port.layer.settings())
        return [each for each in found if each.setting not in _OF_THE_FRAMEWORK]

    def hidden_mismatches(self, is_handed_the_same: bool) -> list[Mismatch]:
        """Those that make the port wrong although its values agree."""
        excused = ("keepdims", *OF_THE_BORDER * self.has_windows)
        if self.crosses_layouts or not is_handed_the_same:
            excused += _OF_THE_LAYOUT
        found = [each for each in self.mismatches() if each.setting not in excused]
        return found + self.attributes(certain=True)

    def attributes(self, certain: bool) -> list[Mismatch]:
        """For layers that no reader knows: `eps`, or else all plain attributes of the same name."""
        if self.reference.layer and self.port.layer:
            return []
        ours, theirs = _plain_attributes(self.pair.reference), _plain_attributes(self.pair.port)
        if not (found := differing(ours, theirs)):
            return []
        is_one_layer = not any(
            live.runtime.children(layer)
            for live, layer in ((self.reference, self.pair.reference), (self.port, self.pair.port))
            if not is_native(layer)
        )
        built_in = self.reference.built_in and self.port.built_in
        sure = ("eps",) * is_one_layer + ("norm_first",) * bool(built_in)
        return [each for each in found if (each.setting in sure) == certain]

    def known_fault(self) -> str:
        reading, refusal = self.port.reading, self.port.refusal
        if isinstance(refusal, UnsupportedError) and not self.reference.refusal:
            return f"the port has {refusal.subject.rstrip(',')}"
        return reading.faults[0].what if reading and reading.faults else ""

    def unsteady(self) -> str:
        """This fault spares the first call, so no single run would show it."""
        refusal = self.port.refusal
        if isinstance(refusal, UnsupportedError) and refusal.reason is MindSporeRefusal.CROP:
            return "MindSpore's negative padding gives other values on each call"
        return ""

    @cached_property
    def _are_alike(self) -> bool:
        ours, theirs = self.reference.layer, self.port.layer
        if not ours or not theirs or type(ours) is not type(theirs):
            return False
        is_named_alike = isinstance(ours, Norm | Activation) and ours.name == theirs.name
        return is_named_alike or ours.simplified().torch_name == theirs.simplified().torch_name


def _plain_attributes(layer: Any) -> dict[str, Any]:
    bases = (cls for cls in type(layer).__mro__ if cls.__name__ in ("Module", "Cell", "Layer"))
    own = {name: value for name, value in vars(layer).items() if not name.startswith("_")}
    base = next(bases, object)
    return {
        "eps" if name in _EPSILONS else name: float(f"{value:.6g}")
        if type(value) is float
        else value
        for name, value in own.items()
        if isinstance(value, int | float)
        and name not in _OF_EVERY_LAYER
        and not hasattr(base, name)
    }


def is_training(layer: Any) -> bool:
    return getattr(layer, "training", False) is True


def draws_random_numbers(layer: Any) -> bool:
    return read_live(layer).built_in.startswith(_RANDOM)


def is_random(pair: Pair) -> bool:
    """Whether both layers draw random numbers just now, so that no values could agree."""
    return (
        is_training(pair.reference)
        and is_training(pair.port)
        and draws_random_numbers(pair.reference)
    )
