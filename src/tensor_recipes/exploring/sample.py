"""The small input that the explorer draws, and the limits that keep it small."""

import re
import unicodedata
from itertools import product

from tensor_recipes.exploring.evaluation import Drawable, Evaluation, Place, evaluate
from tensor_recipes.exploring.words import say, sentences
from tensor_recipes.layers import AdaptivePool, ConvTranspose, Pad, Pool
from tensor_recipes.windows import ceil_div

LARGEST_SIZE = 16
LARGEST_GRID = 40


class NotDrawnError(Exception):
    """The layer translates, but this input gives nothing to look at."""


def drawn_rank(layer: Drawable) -> int:
    rank = min(len(layer.amounts), 2) if isinstance(layer, Pad) else layer.rank
    if isinstance(layer, Pad) and layer.covers == "all":
        rank = layer.rank
    beyond = isinstance(layer, Pad) and any(map(any, layer.amounts[:-rank]))
    if rank not in (1, 2) or beyond or (isinstance(layer, Pad) and layer.covers == "first"):
        raise NotDrawnError(say("Only layers that work on the last one or two axes are drawn."))
    return rank


def roomy_size(layer: Drawable) -> int:
    """The smallest size that shows what the layer does."""
    spans = [window.span for window in getattr(layer, "windows", ())]
    return 2 if isinstance(layer, ConvTranspose) else 2 * ceil_div(max([4, *spans]), 2)


def read_sizes(text: str, rank: int) -> list[int]:
    words = re.split(r"\s*[,xX×* ]\s*", unicodedata.normalize("NFKC", text).strip())
    allowed = {str(size): size for size in range(1, LARGEST_SIZE + 1)}
    if len(words) not in (1, rank) or not allowed.keys() >= set(words):
        example = say("5 or 4×6") if rank == 2 else "5"
        raise NotDrawnError(
            say(
                "“Size to draw” takes sizes from 1 to {largest}, such as {example}.",
                largest=LARGEST_SIZE,
                example=example,
            )
        )
    return [allowed[word] for word in words] * (rank // len(words))


def sample(layer: Drawable, sizes: list[int]) -> dict[Place, float]:
    """Counts up; or down for a maximum, which then tells where its window starts."""
    sign = -1 if isinstance(layer, Pool | AdaptivePool) and layer.reduce == "max" else 1
    return {place: sign * n for n, place in enumerate(product(*map(range, sizes)), 1)}


def run(layer: Drawable, sizes: list[int], values: dict[Place, float]) -> Evaluation:
    if isinstance(layer, Pad):
        layer = layer.for_ndim(len(sizes) + 2)
    try:
        # Checked before any cell is listed, since a setting may be in the millions.
        if max(_extents(layer, sizes)) > LARGEST_GRID:
            raise NotDrawnError(say("These settings give a grid too large to draw."))
        return evaluate(layer, sizes, values)
    except ValueError as error:
        raise NotDrawnError(sentences(say("Nothing to draw at this size."), str(error))) from error


def _extents(layer: Drawable, sizes: list[int]) -> list[int]:
    if isinstance(layer, AdaptivePool):
        return [size or 0 for size in layer.sizes]
    shape = layer.output_shape((None, None, *sizes))  # Refuses a window that does not fit.
    if isinstance(layer, Pad | ConvTranspose):
        return [size or 0 for size in shape[2:]]
    windows = zip(layer.windows, sizes, strict=True)
    return [max(w.span, size + sum(w.padding_at(size))) for w, size in windows]
