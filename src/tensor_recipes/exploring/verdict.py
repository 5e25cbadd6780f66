"""What the same-named layer would do on the reader's shape, or at every size if there is none."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from tensor_recipes.errors import TranslationError
from tensor_recipes.exploring.evaluation import Drawable
from tensor_recipes.exploring.outcome import Outcome, TooLargeError, fitted, outcome, repetition
from tensor_recipes.exploring.sample import roomy_size
from tensor_recipes.exploring.words import say, sentences
from tensor_recipes.frameworks.common.framework import Framework, Reading
from tensor_recipes.layers import Layer, Pad, Shape
from tensor_recipes.layers.shapes import channels_to_end
from tensor_recipes.translation.obvious import ObviousPort
from tensor_recipes.translation.reading import read

_MOST_SIZES = 100


@dataclass(frozen=True)
class PortVerdict:
    text: str
    kind: Literal["agrees", "training", "differs"] = "differs"
    example: Shape | None = None  # An input that shows it, if the windows have a part in it.


def judge(reading: Reading, obvious: ObviousPort, target: Framework, on_input: str) -> PortVerdict:
    """`on_input` is the words for the given shape."""
    source, port = obvious.source, obvious.port
    if port is None:
        fails = say("The same-named layer would not work in {target}.", target=target.title)
        return PortVerdict(
            sentences(fails if obvious.call else obvious.reason or "", say("Use the code below."))
        )
    if isinstance(source, Drawable) and isinstance(port, Drawable) and source.name == port.name:
        try:
            verdict = _by_windows(reading, obvious, target, source, port, on_input)
        except TooLargeError:
            verdict = PortVerdict(
                say("The same-named layer has other settings, too large to compare size by size.")
            )
    else:
        verdict = _by_settings(source, port, obvious)
    if verdict.kind != "differs" and reading.layer != source:
        return PortVerdict(
            say("The same-named layer leaves out the activation."), example=verdict.example
        )
    if reading.frameworks == (target,) and not obvious.notes:
        return PortVerdict(
            say("This is {target}’s own layer. To compare, change “To”.", target=target.title),
            "agrees",
        )
    return verdict


def _by_settings(source: Layer, port: Layer, obvious: ObviousPort) -> PortVerdict:
    if not obvious.notes:
        return PortVerdict(say("The same-named layer agrees at every size."), "agrees")
    if type(source) is type(port) and source.simplified().name == port.simplified().name:
        settings = {mismatch.setting for mismatch in source.mismatches(port)}
        if settings and settings <= source.training_only.keys():
            return PortVerdict(
                say("The same-named layer differs in training only: see the notes."), "training"
            )
    return PortVerdict(say("The same-named layer differs: see the notes."))


def _by_windows(
    reading: Reading,
    obvious: ObviousPort,
    target: Framework,
    source: Drawable,
    port: Drawable,
    on_input: str,
) -> PortVerdict:
    known = reading.shape or source.input_shape or port.input_shape
    if known is None:
        return _by_settings(source, port, obvious)
    if reading.shape and (refusal := _refusal(obvious, target, reading.shape)):
        return PortVerdict(
            sentences(say("The same-named layer would not work {at}.", at=on_input), refusal)
        )
    is_given = None not in _sizes(known)
    if not obvious.notes and is_given:
        text = say("The same-named layer agrees {at}, and at every size.", at=on_input)
        return PortVerdict(text, "agrees")
    if not obvious.notes:
        return PortVerdict(say("The same-named layer agrees at every size."), "agrees")

    outcomes = {}
    for shape in _shapes(source, port, known, is_given):
        with suppress(TranslationError):  # The source itself cannot take so small an input.
            outcomes[shape] = outcome(source, port, shape)
    agreeing = [shape for shape, found in outcomes.items() if found is Outcome.AGREES]
    differing = [shape for shape, found in outcomes.items() if found is not Outcome.AGREES]
    same_weights = source.weights == port.weights
    if differing:
        shape = min(differing, key=lambda shape: outcomes[shape] is Outcome.FAILS)
        size = written(_sizes(shape))
        at = on_input if is_given else say("at the size {size}", size=size)
        if outcomes[shape] is Outcome.SHAPE:
            shapes = _two_shapes(source, port, shape, reading.channels_last)
            text = say(
                "The same-named layer gives another shape {at}: {shapes}.", at=at, shapes=shapes
            )
        elif outcomes[shape] is Outcome.VALUES:
            text = say("The same-named layer gives other values {at}.", at=at)
        else:
            text = say("The same-named layer fails {at}.", at=at)
        working = (shape for shape in agreeing if not _refusal(obvious, target, shape))
        if same_weights and (match := next(working, None)):
            some = say(
                "It matches only at some sizes, such as {size}.", size=written(_sizes(match))
            )
            text = sentences(text, some)
        return PortVerdict(text, example=shape)
    example = agreeing[0] if agreeing else None
    if not same_weights:
        what = "bias" if source.weights["weight"] == port.weights["weight"] else "groups"
        text = say("The same-named layer differs in its {what}, at every size.", what=what)
        return PortVerdict(text, example=example)
    if fails := target.where_native_fails(source):
        return PortVerdict(
            say("The same-named layer is meant to agree, but would fail {where}.", where=fails),
            example=example,
        )
    at = on_input if is_given else say("at the sizes that were tried")
    return PortVerdict(
        say("The same-named layer agrees {at}. The notes say where it may not.", at=at),
        "agrees",
        example,
    )


def _refusal(obvious: ObviousPort, target: Framework, shape: Shape) -> str | None:
    """What the target says of the port once it knows the shape."""
    moves = target.channels_last and obvious.source.follows_layout
    try:
        read(obvious.call or "", channels_to_end(shape) if moves else shape, target)
    except TranslationError as error:
        return str(error).replace(" is not translated.", " cannot be used.")
    return None


def _shapes(source: Drawable, port: Drawable, known: Shape, is_given: bool) -> list[Shape]:
    """`known` with its open sizes filled in, until the outcomes repeat. The clearest come first."""
    axes = range(-len(_sizes(known)), 0)
    last = max(sum(repetition(source, port, index)) for index in axes)
    first = roomy_size(source)
    sizes = [*range(first, max(last, first) + 1)[:_MOST_SIZES], *range(first - 1, 0, -1)]
    is_open = [isinstance(source, Pad) or axis > 1 for axis in range(len(known))]
    return [
        tuple(given or (size if fill else None) for given, fill in zip(known, is_open, strict=True))
        for size in sizes[: 1 if is_given else _MOST_SIZES]
    ]


def _two_shapes(source: Drawable, port: Drawable, shape: Shape, channels_last: bool) -> str:
    wanted, got = (fitted(layer, shape).output_shape(shape) for layer in (source, port))
    if len(wanted) != len(got):
        return say("{got} axes, and not {wanted}", got=len(got), wanted=len(wanted))
    if wanted[:2] == got[:2]:
        return say("{got}, and not {wanted}", got=written(got[2:]), wanted=written(wanted[2:]))
    if channels_last:
        wanted, got = channels_to_end(wanted), channels_to_end(got)
    return say("{got}, and not {wanted}", got=got, wanted=wanted)


def _sizes(shape: Shape) -> Shape:
    return shape[2:] or shape


def written(sizes: Shape) -> str:
    return "×".join(map(str, sizes))
