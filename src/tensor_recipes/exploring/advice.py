"""The translator's messages in the page's own words, and what the reader can press to go on."""

import re
from contextlib import suppress
from difflib import get_close_matches

from tensor_recipes.errors import TranslationError
from tensor_recipes.exploring.grids import Json
from tensor_recipes.exploring.words import say
from tensor_recipes.frameworks.common.apis import setting_of
from tensor_recipes.frameworks.common.calls import Call
from tensor_recipes.frameworks.common.framework import Framework
from tensor_recipes.frameworks.table import FRAMEWORKS
from tensor_recipes.translation.parsing import parse
from tensor_recipes.translation.reading import AmbiguousCallError, candidates

_SHAPE_OPTION = re.compile(r"give input_shape \(--shape(?: (\S+, for example))?\)")
_SOURCE_GIVEN = re.compile(rf"the source given is ({'|'.join(FRAMEWORKS)})")


def in_page_words(message: str) -> str:
    message = _SHAPE_OPTION.sub(
        lambda found: f"fill in “{say('Input shape')}”" + (f" ({found[1]})" if found[1] else ""),
        message,
    )
    return _SOURCE_GIVEN.sub(
        lambda found: f"“{say('From')}” says {FRAMEWORKS[found[1]].title}", message
    )


def advise(error: TranslationError, text: str, source: Framework | None) -> Json:
    """Each of the `choices` has a label, and the fields that it sets."""
    if isinstance(error, AmbiguousCallError):
        choices = [_source_choice(FRAMEWORKS[name]) for name in error.frameworks]
        titles = f" {say('or')} ".join(FRAMEWORKS[name].title for name in error.frameworks)
        doubt = say(
            "{name} could be {titles}, which read it differently. Which is yours?",
            name=error.args[0],
            titles=titles,
        )
        return {"error": doubt, "choices": choices}
    choices = []
    with suppress(TranslationError):
        choices = _repairs(parse(text), text, source)
    return {"error": in_page_words(str(error)), "choices": choices}


def _source_choice(framework: Framework) -> Json:
    return {
        "label": say("From {framework}", framework=framework.title),
        "fields": {"from": framework.name},
    }


def _repairs(call: Call, text: str, source: Framework | None) -> list[Json]:
    try:
        found = candidates(call.name, None)
    except TranslationError:
        return _nearest_layer(call.name, text, source)
    apis = [api for framework, api in found if source in (None, framework)]
    if not apis:
        return [_source_choice(framework) for framework in dict(found)]
    known = [name for api in apis for name in api.defaults]
    for wrong in call.keywords.keys() - set(known):
        alike = [name for name in known if setting_of(name) == setting_of(wrong)]
        for right in (alike or get_close_matches(wrong, known, n=1, cutoff=0.75))[:1]:
            return _replacement(text, wrong, right, before="=")
    return []


def _nearest_layer(dotted: str, text: str, source: Framework | None) -> list[Json]:
    prefix, _, name = dotted.rpartition(".")
    frameworks = [source] if source else list(FRAMEWORKS.values())
    apis = [(f, path, api.name) for f in frameworks for path, api in f.apis.items()]
    near = [
        known
        for framework, path, known in apis
        if path.rpartition(".")[0] in framework.prefixes.get(prefix, ())
    ]
    if near:
        names = {known.lower(): known for known in reversed(near)}
        close = get_close_matches(name.lower()[:40], names, n=1, cutoff=0.8)
        return _replacement(text, name, names[close[0]]) if close else []
    close = get_close_matches(dotted[:80], [path for _, path, _ in apis], n=1, cutoff=0.8)
    return _replacement(text, dotted, close[0]) if close else []


def _replacement(text: str, wrong: str, right: str, before: str = "(") -> list[Json]:
    repaired = re.sub(rf"\b{re.escape(wrong)}(?=\s*[{before}])", right, text, count=1)
    choice = {
        "label": say("Use the nearest name, {name}", name=right),
        "fields": {"layer": repaired},
    }
    return [choice] * (repaired != text)
