"""Recognize attention that a block writes out, by computing it from the query, key and value."""

import math
from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from tensor_recipes.frameworks.common.runtime import Array
from tensor_recipes.porting.comparison.arguments import is_mask
from tensor_recipes.porting.comparison.relations import Evidence, Relation

_MOST_HEADS = 64
_MOST_PROJECTIONS = 4  # The search grows quickly, and a block with more does other work too.
Projections = tuple[Array, Array, Array]


class Attention(NamedTuple):
    heads: int
    divisor: float  # Of the scores.
    mask: str
    is_causal: bool


def other_attention(
    right: Array, actual: Array, tolerance: float, outputs: list[Array], inputs: list[Array]
) -> Relation | None:
    """`outputs` are those of the layers in the reference's block, and `inputs` are its own."""
    if right.ndim != 3 or right.shape != actual.shape or not np.isfinite(right - actual).all():
        return None
    seen = Evidence(right, actual, tolerance, [])
    for parts in _projections(outputs, right.shape):
        masks = _masks(inputs, (*right.shape[:2], parts[1].shape[1]))
        if not (ours := list(_fitting(seen, right, parts, masks))):
            continue
        pairs = product(ours, _fitting(seen, actual, parts, masks))
        if found := min((list(_differences(*pair)) for pair in pairs), key=len, default=None):
            advice = "Compute the attention as the reference does."
            return Relation(f"attention {', and '.join(found)}", advice)
    return None


def _projections(outputs: list[Array], shape: tuple[int, ...]) -> Iterator[Projections]:
    """From one layer, or from three that ran as query, key, value or as key, query, value."""
    batch, steps, width = shape
    for joined in outputs:
        if joined.shape == (batch, steps, 3 * width):
            query, key, value = np.split(joined, 3, -1)
            yield query, key, value
    alike = [x for x in outputs if x.ndim == 3 and x.shape[::2] == (batch, width)]
    for first, second, value in combinations(alike[:_MOST_PROJECTIONS], 3):
        for query, key in ((first, second), (second, first)):
            if query.shape == shape and key.shape == value.shape:
                yield query, key, value


def _masks(inputs: list[Array], shape: tuple[int, ...]) -> dict[str, Array]:
    """The keys that each query may see, for each way to read the block's mask."""
    masks = {"none": np.ones(shape, bool)}
    for given in [array for array in inputs if array.ndim > 1 and is_mask(array)][:1]:
        marked = given[:, 0] != 0 if given.ndim == 4 else given != 0
        if marked.shape == (shape[0], shape[2]):
            marked = marked[:, None]
        sizes = zip(reversed(marked.shape), reversed(shape), strict=False)
        if marked.ndim <= 3 and all(own in (1, size) for own, size in sizes):
            marked = np.broadcast_to(marked, shape)
            masks |= {"keeps marked": marked, "hides marked": ~marked}
    return masks


def _fitting(
    seen: Evidence, result: Array, parts: Projections, masks: dict[str, Array]
) -> Iterator[Attention]:
    _, steps, width = result.shape
    for heads in (n for n in range(1, min(width, _MOST_HEADS) + 1) if width % n == 0):
        size = width // heads
        divisors = dict.fromkeys([math.sqrt(size), 1.0, math.sqrt(width), float(size)])
        for settings in product([heads], divisors, masks, (False, True)):
            attention = Attention(*settings)
            # One query of one sequence rules out nearly all, at little cost.
            if all(
                seen.is_near(_computed(attention, parts, masks, *where), result[where])
                for where in ((slice(1), slice(steps // 2, steps // 2 + 1)), (slice(None),) * 2)
            ):
                yield attention


def _computed(
    attention: Attention, parts: Projections, masks: dict[str, Array], rows: slice, steps: slice
) -> Array:
    query, key, value = (
        x.reshape(*x.shape[:2], attention.heads, -1).swapaxes(1, 2)
        for x in (parts[0][rows, steps], parts[1][rows], parts[2][rows])
    )
    keep = masks[attention.mask][rows, steps]
    if attention.is_causal:
        keep = keep & (np.arange(keep.shape[2]) <= np.arange(parts[0].shape[1])[steps, None])
    scores = np.where(keep[:, None], query @ key.swapaxes(2, 3) / attention.divisor, -1e30)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    mixed: Array = (weights / weights.sum(-1, keepdims=True) @ value).swapaxes(1, 2)
    return mixed.reshape(*mixed.shape[:2], -1)


def _differences(reference: Attention, port: Attention) -> Iterator[str]:
    if port.heads != reference.heads:
        heads = f"{port.heads} head{'s' * (port.heads > 1)}"
        yield f"with {heads} where the reference has {reference.heads}"
    # With other heads, the usual divisor is another number too.
    per_head = (each.divisor**2 * each.heads for each in (port, reference))
    if port.divisor != reference.divisor and not math.isclose(*per_head):
        ours, theirs = (
            "not scaled" if each.divisor == 1 else f"divided by {each.divisor:.4g}"
            for each in (reference, port)
        )
        yield f"whose scores are {theirs} where the reference's are {ours}"
    if port.mask != reference.mask:
        words = "with a mask that the reference does not use"
        if reference.mask != "none":
            words = "that ignores the mask" if port.mask == "none" else "with the mask inverted"
        yield words
    if port.is_causal != reference.is_causal:
        yield f"that is causal only in the {'port' if port.is_causal else 'reference'}"
