"""Draws a layer beside its port, at a small size where they do what the verdict says."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

from tensor_recipes.errors import TranslationError
from tensor_recipes.exploring.evaluation import Drawable
from tensor_recipes.exploring.grids import Json, grids
from tensor_recipes.exploring.outcome import Outcome, TooLargeError, outcome, repetition
from tensor_recipes.exploring.sample import (
    LARGEST_SIZE,
    NotDrawnError,
    drawn_rank,
    read_sizes,
    roomy_size,
    run,
    sample,
)
from tensor_recipes.exploring.verdict import PortVerdict, written
from tensor_recipes.exploring.words import say, sentences
from tensor_recipes.layers import Shape
from tensor_recipes.translation.obvious import ObviousPort

_TRIES = 6  # For each axis.


def draw(obvious: ObviousPort, verdict: PortVerdict, shape: Shape | None, chosen: str) -> Json:
    """The grids of both sides, the size, and a caption. `chosen` is the reader's own size."""
    source = obvious.source
    if not isinstance(source, Drawable):
        raise NotDrawnError(say("Only pooling, convolution, padding and unfold are drawn."))
    port = obvious.port if isinstance(obvious.port, Drawable) else None
    rank = drawn_rank(source)
    judged = (verdict.example or shape or (None,) * rank)[-rank:]
    compared = port if port and verdict.example else None

    def found_at(sizes: Shape) -> Outcome | None:
        if compared and verdict.example:
            with suppress(TranslationError, TooLargeError):
                return outcome(source, compared, (*verdict.example[:-rank], *sizes))
        return None

    wanted = found_at(judged)
    if chosen.strip():
        sizes = read_sizes(chosen, rank)
    else:
        alike = [s for s in _stand_ins(source, port, judged) if found_at(tuple(s)) is wanted]
        if not alike:
            raise NotDrawnError(say("No size that is small enough to draw has the same outcome."))
        fitting = (s for s in alike if _fits(source, s) and _fits(port or source, s))
        sizes = next(fitting, alike[0])

    values = sample(source, sizes)
    ours, theirs, remark = run(source, sizes, values), None, obvious.reason
    try:
        theirs = run(port, sizes, values) if port else None
    except NotDrawnError as error:
        remark = str(error)
    sides = [grids(ours, theirs), {"remark": remark} | (grids(theirs, ours) if theirs else {})]
    found = found_at(tuple(sizes))
    size = written(tuple(sizes))
    if found is not wanted:
        there = say("the two agree") if found is Outcome.AGREES else say("the two differ")
        drawn = say("Drawn at {size}, as you chose, where {there}.", size=size, there=there)
        remark = say("For the case above, empty “Size to draw”.")
    else:
        drawn = say("Drawn at {size}.", size=size)
        if wanted and tuple(sizes) != judged and (shape or not chosen.strip()):
            drawn = say(
                "Drawn at {size}, which has the same outcome as {other}.",
                size=size,
                other=written(judged),
            )
        remark = _difference(sides[0], found, verdict)
    return {"sides": sides, "size": size, "caption": sentences(drawn, remark)}


def _stand_ins(source: Drawable, port: Drawable | None, judged: Shape) -> Iterator[list[int]]:
    """The size itself if it is small, and then those that leave the same remainder."""
    roomy, axes = min(roomy_size(source), LARGEST_SIZE), []
    for index, size in enumerate(judged, -len(judged)):
        _, period = repetition(source, port or source, index)
        given = size or roomy
        ranked = sorted(
            (n != given, (n - given) % period > 0, n < roomy, abs(n - roomy), n)
            for n in range(1, LARGEST_SIZE + 1)
        )
        axes.append([n for *_, n in islice(ranked, _TRIES)])
    return map(list, product(*axes))


def _fits(layer: Drawable, sizes: list[int]) -> bool:
    with suppress(NotDrawnError):
        return bool(run(layer, sizes, {}))
    return False


def _difference(side: Json, found: Outcome | None, verdict: PortVerdict) -> str:
    marks = [cell["differs"] for row in side["output"] for cell in row]
    if found is Outcome.VALUES and any(marks):
        return say("The port differs in {count} of {all} cells.", count=sum(marks), all=len(marks))
    if found in (Outcome.AGREES, Outcome.VALUES) and verdict.kind == "differs":
        return say("These numbers cannot show the difference.")
    return ""
