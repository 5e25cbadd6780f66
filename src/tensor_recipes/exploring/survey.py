"""Every layer of a pasted model, each with what its same-named port would do."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from tensor_recipes.errors import TranslationError
from tensor_recipes.exploring.advice import in_page_words
from tensor_recipes.exploring.cases import study
from tensor_recipes.exploring.grids import Json
from tensor_recipes.exploring.models import Model
from tensor_recipes.exploring.models.found import Found, Input
from tensor_recipes.exploring.models.printed import without_label
from tensor_recipes.exploring.models.widths import with_any_widths
from tensor_recipes.exploring.words import listed, say, sentences
from tensor_recipes.frameworks.common.framework import Framework
from tensor_recipes.layers import Recurrent, Shape
from tensor_recipes.layers.shapes import channels_to_end
from tensor_recipes.translation.reading import AmbiguousCallError, read

_KINDS = ("differs", "training", "unchecked", "agrees")


def survey(
    model: Model, shape: Shape | None, source: Framework | None, target: Framework, use_same: bool
) -> Json:
    if source is None:
        source, *others = likely = model.likely_sources()
        if others:
            raise AmbiguousCallError(
                say("The model"), tuple(framework.name for framework in likely)
            )
    inputs = {layer.after for layer in model.layers if isinstance(layer.after, Input)}
    first = shape if len(inputs) == 1 else None
    outputs: dict[Found | None, Shape | None] = {}
    rows: dict[tuple[str, Shape | None, tuple[str, ...]], Json] = {}  # One for equal layers.
    for layer in model.layers:
        fed = layer.after
        given = (first or fed.shape) if isinstance(fed, Input) else outputs.get(fed)
        outputs[layer] = _output(layer.call, given, source)
        call = without_label(layer.call)
        if (key := (call, given, layer.assumed)) not in rows:
            rows[key] = {"names": [], "call": call} | _row(layer, given, source, target, use_same)
        rows[key]["names"].append(layer.name)

    counts = Counter(row["kind"] for row in rows.values() for _ in row["names"])
    remarks = [say("Only the layers are checked, and not the code between them.")]
    if shape and not first:
        remarks.append(
            say("“Input shape” is not used, since the order of these layers is not known.")
        )
    if any("whose value is unknown" in row["verdict"] for row in rows.values()):
        remarks.append(say("To fill in the unknown values, paste what `print(model)` shows."))
    return {
        "verdict": _summary(counts, source, target),
        "caption": sentences(*remarks),
        "layers": sorted(rows.values(), key=lambda row: _KINDS.index(row["kind"])),
    }


def _summary(counts: Counter[str], source: Framework, target: Framework) -> str:
    parts = {
        "differs": say("{count} would differ", count=counts["differs"]),
        "training": say("{count} would differ in training only", count=counts["training"]),
        "unchecked": say("{count} could not be checked", count=counts["unchecked"]),
        "agrees": say("{count} would agree", count=counts["agrees"]),
    }
    return say(
        "{layers}, ported by name from {source} to {target}: {parts}.",
        layers=say("{count} layers", count=counts.total())
        if counts.total() > 1
        else say("1 layer"),
        source=source.title,
        target=target.title,
        parts=listed(parts[kind] for kind in _KINDS if counts[kind]),
    )


def _row(
    layer: Found, shape: Shape | None, source: Framework, target: Framework, use_same: bool
) -> Json:
    def studied(call: str, given: Shape | None) -> Json:
        on_input = say("on its input of {shape}", shape=given)
        return study(call, given, source, target, use_same, on_input).as_json()

    alone = {"layer": layer.call, "from": source.name, "shape": ",".join(map(str, shape or ()))}
    try:
        row = studied(layer.call, shape)
    except TranslationError as error:
        message = in_page_words(str(error)).replace("so fill in", "so open it alone and fill in")
        row = _row_with_any_widths(layer.call, shape, source, studied)
        row = row or {"kind": "unchecked", "verdict": message}
    if layer.assumed:
        assumed = say(
            "Assumed from the defaults and the calls in the text: `{values}`.",
            values=", ".join(layer.assumed),
        )
        row["verdict"] = sentences(row["verdict"], assumed)
    return row | {"fields": alone}


def _row_with_any_widths(
    call: str, shape: Shape | None, source: Framework, studied: Callable[..., Json]
) -> Json:
    for given in dict.fromkeys([shape, None]):  # The shape's channels may not be the stand-in's.
        with suppress(TranslationError):
            if found := with_any_widths(call, source, partial(studied, given=given)):
                row, names = found
                unknown = say(
                    "The text has no value for `{names}`, so two stand-in numbers were tried.",
                    names=", ".join(names),
                )
                code = "" if "code" in row else say("For its code, open it alone and fill them in.")
                return row | {"verdict": sentences(row["verdict"], unknown, code)}
    return {}


def _output(call: str, shape: Shape | None, source: Framework) -> Shape | None:
    """In the source's layout; None if it is not known."""
    with suppress(TranslationError):
        reading = read(call, shape, source)
        if reading.shape and (source.channels_last or not isinstance(reading.layer, Recurrent)):
            result = reading.layer.output_shape(reading.shape)
            moves = reading.channels_last and reading.layer.result_follows_layout
            return channels_to_end(result) if moves else result
    return None
