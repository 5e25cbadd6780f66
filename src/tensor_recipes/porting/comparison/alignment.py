"""Which of the port's tensors stands for which of the reference's, and in what layout."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from tensor_recipes.frameworks.common.runtime import Array
from tensor_recipes.frameworks.live import as_array
from tensor_recipes.porting.comparison.agreement import Deviation, deviation, error_of_small_parts
from tensor_recipes.porting.comparison.packing import padded_like, unpacked, without_packed
from tensor_recipes.porting.nesting import Attributes, Place, leaves
from tensor_recipes.porting.running import channels_moved

View = Literal["same", "moved", "squeezed", "reshaped", "swapped", "joined", "split", "padded"]
# What a port may make of a tensor: the model's result, a layer's, or any that the caller shaped.
Freedom = Literal["model", "layer", "caller"]
PLAIN_VIEWS = ("same", "moved")
_SCALARS = (int, float, str, np.generic)


@dataclass(frozen=True)
class Link:
    source: Place  # In the reference's arguments or result.
    right: Any  # The reference's value, laid out as the port's.
    actual: Any
    deviation: Deviation
    view: View = "same"

    @property
    def fits(self) -> bool:
        return not self.deviation.in_form


@dataclass
class Alignment:
    links: dict[Place, Link] = field(default_factory=dict)  # By their place in the port.
    scalars: dict[Place, Link] = field(default_factory=dict)
    spare: dict[Place, Array] = field(default_factory=dict)  # The port's, with no partner.
    missing: dict[Place, Any] = field(default_factory=dict)  # The reference's.

    @property
    def worst(self) -> Deviation:
        found = (link.deviation for link in (*self.links.values(), *self.scalars.values()))
        return max(found, key=lambda d: (d.error, d.in_form), default=Deviation(0))

    @property
    def is_plain(self) -> bool:
        """Whether the two hold the same tensors, in their frameworks' own layouts."""
        views = (link.fits and link.view in PLAIN_VIEWS for link in self.links.values())
        return not self.spare and not self.missing and all(views)

    def other_count(self) -> Deviation:
        got, wanted = (len(self.links) + len(rest) for rest in (self.spare, self.missing))
        how = f"{got} tensor{'s' * (got != 1)} where the reference has {wanted}"
        return Deviation(math.inf, how, in_form=True)


@dataclass
class Aligner:
    tolerance: float
    to_end: bool | None  # Where the port keeps channels, if the reference keeps them elsewhere.
    # For each number of axes, whether the last tensor that told had its channels moved.
    _was_moved: dict[int, bool] = field(default_factory=dict)

    def align(
        self, expected: Any, actual: Any, freedom: Freedom, floor: float = 0, in_parts: bool = True
    ) -> Alignment:
        """Tensors pair by key where the keys agree, then in order, and then by their values."""
        if freedom != "model":
            expected, actual = unpacked(expected, actual), without_packed(actual, expected)
        all_wanted, all_got = leaves(expected), leaves(actual)
        wanted = {at: leaf for at, leaf in all_wanted.items() if isinstance(leaf, np.ndarray)}
        got = {at: array for at, leaf in all_got.items() if (array := as_array(leaf)) is not None}
        found = Alignment()
        if len(all_wanted) == len(wanted) == len(all_got) == len(got) == 1:  # As for most layers.
            [(source, ours)], [(at, theirs)] = wanted.items(), got.items()
            return Alignment({at: self._link(source, ours, theirs, freedom, floor, in_parts)})

        def link(at: Place, source: Place) -> Link:
            return self._link(source, wanted[source], got[at], freedom, floor, in_parts)

        def keep(links: dict[Place, Link]) -> None:
            found.links |= links
            for at, made in links.items():
                del got[at], wanted[made.source]

        order, same_keys = list(got), got.keys() == wanted.keys()
        named = (at for at in got if at in wanted and any(isinstance(key, str) for key in at))
        keep({at: link(at, at) for at in named})
        in_order = {}
        if len(got) == len(wanted):
            places = zip(got, got if same_keys else wanted, strict=True)
            in_order = {at: link(at, source) for at, source in places}
        if in_order and (freedom == "model" or all(made.fits for made in in_order.values())):
            keep(in_order)
        for limit in (self.tolerance, math.inf):
            for at in list(got):
                options = (link(at, source) for source in wanted if _alike(got[at], wanted[source]))
                fitting = (made for made in options if made.fits and made.deviation.error <= limit)
                if best := next(fitting, None):
                    keep({at: best})
        if len(got) == len(wanted):
            keep({at: link(at, source) for at, source in zip(got, wanted, strict=True)})
        found.links = {at: found.links[at] for at in order if at in found.links}
        found.spare, found.missing = got, wanted
        for at, leaf in all_got.items():
            if isinstance(leaf, _SCALARS) and isinstance(right := all_wanted.get(at), _SCALARS):
                found.scalars[at] = Link(at, right, leaf, _between_scalars(right, leaf))
        return found

    def of_models(
        self, expected: Any, actual: Any, floor: float, in_parts: bool = True
    ) -> tuple[Deviation, Alignment]:
        """Every output must have its partner, apart from a cache or the like inside the result."""
        found = self.align(expected, actual, "model", floor, in_parts)
        if found.spare or found.missing:
            expected, actual = _without_objects(expected), _without_objects(actual)
            lost, found = found.missing, self.align(expected, actual, "model", floor, in_parts)
            if found.spare or found.missing:
                return found.other_count(), found
            found.missing = lost
        wanted, got = (
            [x for x in leaves(_without_objects(tree)).values() if isinstance(x, _SCALARS)]
            for tree in (expected, actual)
        )
        if len(found.scalars) >= max(len(wanted), len(got)):
            return found.worst, found
        if len(wanted) != len(got):
            how = f"{len(got)} plain values where the reference has {len(wanted)}"
            return Deviation(math.inf, how, in_form=True), found
        others = map(_between_scalars, wanted, got)
        return max([found.worst, *others], key=lambda d: d.error), found

    def usual(self, array: Array) -> Array:
        """One of the reference's arrays as the port most likely lays it out."""
        is_moved = self.to_end is not None and self._was_moved.get(array.ndim, array.ndim > 3)
        return self.viewed(array, "moved", ()) if is_moved else np.asarray(array)

    def viewed(self, array: Array, view: View, shape: tuple[int, ...]) -> Array:
        match view:
            case "moved":
                return channels_moved(array, bool(self.to_end))
            case "squeezed" | "reshaped":
                return array.reshape(shape)
            case "swapped":
                return array.swapaxes(0, 1)
            case "joined":
                return array.swapaxes(0, 1).reshape(shape)
            case "split":
                return array.reshape(shape[1], shape[0], -1).swapaxes(0, 1)
        return array

    def _link(
        self, at: Place, expected: Array, actual: Array, freedom: Freedom, floor: float, parts: bool
    ) -> Link:
        options = []
        for view, right in self._options(expected, actual, freedom):
            found = deviation(right, actual, floor)
            if parts and found.error <= self.tolerance < found.error * found.peak:
                found = replace(found, error=max(found.error, error_of_small_parts(right, actual)))
            options.append(Link(at, right, actual, found, view))
            if found.error <= self.tolerance:
                if view in PLAIN_VIEWS:
                    self._was_moved[actual.ndim] = view == "moved"
                return options[-1]
        if not options:
            right = self.usual(expected)
            how = f"shape {actual.shape} where the reference has {right.shape}"
            return Link(at, right, actual, Deviation(math.inf, how, in_form=True))
        if options[0].view == "padded":
            options = options[::2]  # Those with zeros as padding.
        # The likeliest layout is kept, unless another is far nearer.
        nearest = min(options, key=_distance) if len(options) > 1 else options[0]
        is_nearer = nearest is not options[0] and _distance(nearest) < _distance(options[0]) / 2
        return nearest if is_nearer else options[0]

    def _options(
        self, expected: Array, actual: Array, freedom: Freedom
    ) -> Iterator[tuple[View, Array]]:
        if (padded := padded_like(expected, actual)) is not None:
            yield from (("padded", right) for right in padded)
        elif expected.size == actual.size:
            for view in self._views(expected.shape, actual.shape, freedom):
                if (right := self.viewed(expected, view, actual.shape)).shape == actual.shape:
                    yield view, right

    def _views(self, old: tuple[int, ...], new: tuple[int, ...], freedom: Freedom) -> list[View]:
        views: list[View] = ["same"]
        if self.to_end is not None and len(old) > 2:
            views.insert(not self._was_moved.get(len(old), len(old) > 3), "moved")
        if freedom == "model" or not (old and new):
            return views
        if len(old) != len(new) and [n for n in old if n > 1] == [n for n in new if n > 1]:
            views.append("squeezed")
        elif freedom == "caller" and len(old) != len(new) and old[-1] == new[-1]:
            views.append("reshaped")
        if freedom == "caller" and len(old) == 3:
            views.append("swapped")
        # The states of a recurrent layer's two directions, stacked or side by side.
        if self.to_end and len(old) == 3 and new == (old[1], 2 * old[2]):
            views.append("joined")
        if self.to_end is False and len(new) == 3 and old == (new[1], 2 * new[2]):
            views.append("split")
        return views


def _alike(one: Array, other: Array) -> bool:
    return (one.dtype.kind in "fc") == (other.dtype.kind in "fc")


def _distance(link: Link) -> float:
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(abs(link.right * 1.0 - link.actual * 1.0), posinf=0).mean())


def _between_scalars(expected: Any, actual: Any) -> Deviation:
    if isinstance(expected, str) or isinstance(actual, str):
        return Deviation(0 if expected == actual else math.inf)
    return deviation(np.array(expected), np.array(actual))


def _without_objects(result: Any) -> Any:
    """The result itself may be an object, and those inside it are left out."""

    def pruned(tree: Any, is_top: bool) -> Any:
        if isinstance(tree, Attributes) and not is_top:
            return None
        if isinstance(tree, dict):
            return {key: pruned(value, False) for key, value in tree.items()}
        return [pruned(item, False) for item in tree] if isinstance(tree, list | tuple) else tree

    return pruned(result, True)
