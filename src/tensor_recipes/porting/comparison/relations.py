"""How the wrong values from a block's own code relate to the right ones.

A relation is named only if it reproduces the port's values.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

from tensor_recipes.frameworks.common.runtime import Array
from tensor_recipes.porting.comparison.activations import applied, recognized
from tensor_recipes.porting.comparison.agreement import MASK, TOLERANCES
from tensor_recipes.porting.comparison.alignment import Link
from tensor_recipes.porting.names import shown

# With fewer different values than this, a factor or an order could fit by chance.
_ENOUGH_VALUES = 4
# A relation must leave no more than this share of the error unexplained.
_UNEXPLAINED = 0.01


class Relation(NamedTuple):
    what: str  # Words that follow "returns", or "hands the layer".
    advice: str


@dataclass(frozen=True)
class Evidence:
    right: Array
    actual: Array
    tolerance: float
    # What the reference's block held until then, in the port's layout, by its description.
    held: list[tuple[str, Array]]

    @cached_property
    def gap(self) -> float:
        return float(abs(self.right - self.actual).max())

    def is_near(self, computed: Array | None, seen: Array) -> bool:
        limit = min(10 * self.tolerance * abs(seen).max(), _UNEXPLAINED * self.gap)
        return computed is not None and bool(abs(computed - seen).max() <= limit)


def relation(
    right: Array, actual: Array, tolerance: float, held: list[tuple[str, Array]]
) -> Relation | None:
    if right.shape != actual.shape or "c" in (right.dtype.kind, actual.dtype.kind):
        return None
    # Masked scores tell nothing, whichever value masks them.
    masked = (right <= MASK) & (actual <= MASK)
    right, actual = (np.where(masked, 0.0, array).astype(float) for array in (right, actual))
    if not np.isfinite(right - actual).all() or len(np.unique(right)) < _ENOUGH_VALUES:
        return None
    terms = [(name, array) for name, array in held if _can_be_added(array, right)]
    evidence = Evidence(right, actual, tolerance, terms)
    searches = _by_a_constant, _other_terms, _other_order, _swapped_term, _sum_before_activation
    return next((found for search in searches for found in search(evidence)), None)


def other_mask(wrong: Array, working: Array) -> Relation:
    """For a mask with which a layer fails, beside one with which it works."""
    is_alike = wrong.shape == working.shape
    if is_alike and np.array_equal(wrong != 0, working == 0):
        return Relation("an inverted mask", "Swap the positions that the mask hides and keeps.")
    if is_alike and not np.array_equal(wrong != 0, working != 0):
        return Relation("a mask that hides other positions", "Hide the reference's positions.")
    return Relation("a wrong mask, and it works with the reference's", "Hand it the same mask.")


def other_argument(wrong: Link) -> Relation:
    """For a plain number or word."""
    name, values = shown(wrong.source[0]), (wrong.actual.item(), np.array(wrong.right).item())
    got, wanted = (f"{x:.6g}" if isinstance(x, float) else repr(x) for x in values)
    return Relation(f"{name}={got} where the reference has {wanted}", f"Pass {name}={wanted}.")


def _other_terms(seen: Evidence) -> Iterator[Relation]:
    for name, term in seen.held:
        if seen.is_near(seen.actual + term, seen.right):
            yield _lost(name)
        elif seen.is_near(seen.right + term, seen.actual):
            yield Relation(f"the reference's values plus {name}", f"Do not add {name}.")


def _swapped_term(seen: Evidence) -> Iterator[Relation]:
    """As when a shortcut starts after a norm, and not before it."""
    # There are many pairs, so each is first tried where the error is largest.
    worst = abs(seen.actual - seen.right).argmax()
    excess = seen.actual.flat[worst] - seen.right.flat[worst]
    terms = [(name, np.broadcast_to(term, seen.right.shape)) for name, term in seen.held]
    for (wanted, lost), (got, added) in permutations(terms, 2):
        may_fit = abs(added.flat[worst] - lost.flat[worst] - excess) <= _UNEXPLAINED * seen.gap
        if may_fit and seen.is_near(seen.actual - added + lost, seen.right):
            words = "" if seen.is_near(added, seen.actual) else "a sum with "
            yield Relation(f"{words}{got} in place of {wanted}", f"Use {wanted}.")


def _sum_before_activation(seen: Evidence) -> Iterator[Relation]:
    """As in `relu(y + x)`, where the activation is a function and not a layer."""
    for _, before in seen.held:
        if not (function := recognized(before, seen.actual)):
            continue
        for name, term in seen.held:
            if recognized(before + term, seen.right) != function:
                continue
            without, whole = applied(function, before), applied(function, before + term)
            if seen.is_near(without, seen.actual) and seen.is_near(whole, seen.right):
                yield _lost(name)


def _lost(name: str) -> Relation:
    return Relation(f"values that lack {name}, which the reference adds", f"Add {name}.")


def _by_a_constant(seen: Evidence) -> Iterator[Relation]:
    right, actual = seen.right, seen.actual
    if not actual.any():
        return
    factor = float((right * actual).sum() / (right * right).sum())
    if seen.is_near(right * factor, actual) and (words := _scaled_by(factor)):
        yield Relation(f"the reference's values {words}", "Scale them as the reference does.")
    offset = float((actual - right).mean())
    if seen.is_near(right + offset, actual):
        words = f"{'plus' if offset > 0 else 'minus'} {abs(offset):.4g}"
        yield Relation(f"the reference's values {words}", "Remove that offset.")


def _scaled_by(factor: float) -> str:
    """Empty for a factor that would be written as 1."""
    words = f"times {factor:.4g}" if abs(factor) > 0.999 else f"divided by {1 / factor:.4g}"
    return "" if words == "times 1" else words


def _other_order(seen: Evidence) -> Iterator[Relation]:
    # Any two large samples of one distribution are close once they are sorted.
    seen = replace(seen, tolerance=min(seen.tolerance, TOLERANCES["float32"]) / 10)
    for axis in [*range(seen.right.ndim), None]:
        if seen.is_near(np.sort(seen.right, axis), np.sort(seen.actual, axis)):
            where = "" if axis is None else f" along axis {axis}"
            advice = "Check the order in each concatenation, reshape and transpose."
            yield Relation(f"the right values in another order{where}", advice)


def _can_be_added(term: Array, total: Array) -> bool:
    sizes = zip(reversed(term.shape), reversed(total.shape), strict=False)
    fits = 0 < term.ndim <= total.ndim and all(own in (1, size) for own, size in sizes)
    return fits and term.dtype.kind == "f"
