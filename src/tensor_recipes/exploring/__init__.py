"""What the explorer page shows, as JSON. It runs in the browser, so standard library only."""

import json

from tensor_recipes.errors import TranslationError
from tensor_recipes.exploring.advice import advise
from tensor_recipes.exploring.cases import Case, study
from tensor_recipes.exploring.controls import editable
from tensor_recipes.exploring.drawing import draw
from tensor_recipes.exploring.grids import Json
from tensor_recipes.exploring.models import find_model
from tensor_recipes.exploring.sample import NotDrawnError
from tensor_recipes.exploring.survey import survey
from tensor_recipes.exploring.words import TRANSLATED, say, sentences
from tensor_recipes.frameworks.common.framework import Framework
from tensor_recipes.frameworks.common.given_shape import read_shape
from tensor_recipes.frameworks.table import framework_named


def explore(state: str) -> str:
    """`state` holds the page's fields: layer, to, from, shape, size and same.

    It may hold `changes` too, from the controls. The answer's `fields` are then the new ones.
    Its `words` translate the explorer's own.
    """
    fields = json.loads(state)
    TRANSLATED.set(fields.get("words"))
    return json.dumps(_explore(fields))


def _explore(fields: Json) -> Json:
    text, use_same = fields.get("layer", ""), bool(fields.get("same"))
    answer: Json = {}
    source = None
    try:
        target = framework_named(fields.get("to", ""))
        source = framework_named(fields["from"]) if fields.get("from") else None
        shape = read_shape(fields.get("shape", "").strip() or None)
        if model := find_model(text):
            return survey(model, shape, source, target, use_same)
        if layer := editable(text, shape, source):
            answer["controls"] = layer.controls()
            if changes := fields.get("changes"):
                layer = layer.edited(changes)
                text = layer.text
                answer["fields"] = {"layer": text}
                answer["controls"] = layer.controls()
        case = study(text, shape, source, target, use_same, say("on your input"))
    except TranslationError as error:
        return answer | advise(error, text, source)
    return answer | case.as_json() | _drawing(case, target, fields.get("size", ""))


def _drawing(case: Case, target: Framework, size: str) -> Json:
    try:
        drawn = draw(case.obvious, case.verdict, case.reading.shape, size)
    except NotDrawnError as error:
        port = case.obvious.call and say(
            "The same-named layer is `{call}`.", call=case.obvious.call
        )
        return {"sides": [], "caption": sentences(port or "", str(error))}
    drawn["sides"][0]["title"] = case.reading.frameworks[0].title
    drawn["sides"][1] |= {"title": target.title, "call": case.obvious.call}
    return drawn
