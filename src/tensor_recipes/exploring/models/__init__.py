"""Finds the layers in a pasted model, and which framework they are from."""

import ast
import re
import textwrap
import warnings
from contextlib import suppress
from dataclasses import dataclass

from tensor_recipes.errors import TranslationError
from tensor_recipes.exploring.models.found import Found, owners
from tensor_recipes.exploring.models.printed import printed_layers, without_label
from tensor_recipes.exploring.models.written import PastedModel
from tensor_recipes.exploring.words import say
from tensor_recipes.frameworks.common.framework import Framework
from tensor_recipes.frameworks.table import FRAMEWORKS
from tensor_recipes.layers.refusals import InvalidCallError
from tensor_recipes.translation.cleaning import plain_text
from tensor_recipes.translation.parsing import parse
from tensor_recipes.translation.reading import read

MAX_CHARACTERS = 100_000
_BLOCK = re.compile(r"^[ \t]*(?:class|def|for|if|with) .*[:(]", re.M)
_AROUND_CODE = re.compile(r"^(?:(?:```|~~~)\w*$|(?:>>>|\.\.\.)(?: |$)|[!%]\w.*)", re.M)


@dataclass(frozen=True)
class Model:
    layers: list[Found]
    stated: str | None = None  # The framework that the text itself names.

    def likely_sources(self) -> list[Framework]:
        """Those that would take the most of its layers."""
        if self.stated:
            return [FRAMEWORKS[self.stated]]
        calls = {layer.call for layer in self.layers}
        taken = {f: sum(_takes(f, call) for call in calls) for f in FRAMEWORKS.values()}
        return [framework for framework, count in taken.items() if count == max(taken.values())]


def find_model(text: str) -> Model | None:
    """None if the text is one layer, or an attempt at one."""
    with suppress(TranslationError):
        if owners(parse(text).name):
            return None
    if len(text) > MAX_CHARACTERS:
        raise TranslationError(
            say("The text is longer than {most} characters.", most=f"{MAX_CHARACTERS:,}")
        )
    text = _AROUND_CODE.sub("", plain_text(text))
    if (printed := printed_layers(text)) and "\n" in text.strip():
        return Model(printed)
    has_block = bool(_BLOCK.search(text))
    try:
        source = PastedModel(_tree(text))
    except SyntaxError as error:
        if has_block:
            cause = error.msg.split(" (detected")[0][:80].rstrip(".?")
            raise TranslationError(
                say("Line {line} is not valid Python: {cause}.", line=error.lineno, cause=cause)
            ) from None
        return None
    except (RecursionError, MemoryError):
        raise TranslationError(say("The text is nested too deep.")) from None
    if has_block and not any(owners(_name(layer.call)) for layer in source.layers):
        raise TranslationError(
            say("This code makes no known layer. Paste what `print(model)` shows.")
        )
    is_model = has_block or len(source.layers) > 1 or (source.layers and "Input" in text)
    return Model(source.layers, source.framework) if is_model else None


def _tree(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(textwrap.dedent(text))
        except IndentationError:
            if _BLOCK.search(text):
                raise
            # A selection often starts after the first line's indentation.
            return ast.parse("\n".join(line.strip() for line in text.split("\n")))


def _name(call: str) -> str:
    return re.split("[(<]", without_label(call))[0]


def _takes(framework: Framework, call: str) -> bool:
    try:
        read(call, None, framework)
    except InvalidCallError:
        return False
    except TranslationError:
        return framework.name in owners(_name(call))
    return True
