"""Judges a layer whose numbers of channels or features have no value in the pasted text."""

import ast
import json
import re
from collections.abc import Callable

from tensor_recipes.exploring.grids import Json
from tensor_recipes.frameworks.common.apis import setting_of
from tensor_recipes.frameworks.common.framework import Framework
from tensor_recipes.translation.parsing import dotted_name
from tensor_recipes.translation.reading import candidates

# No window and no formula depends on these.
_WIDTHS = {
    *("in_channels", "out_channels", "in_features", "out_features", "channels", "num_parameters"),
    *("num_embeddings", "embedding_dim", "input_size", "hidden_size", "embed_dim"),
    "normalized_shape",
}
# Two sets of stand-ins. The usual numbers of groups and heads divide them.
_STAND_INS = [[960 * n for n in (7, 11, 13, 17)], [1920 * n for n in (19, 23, 29, 31)]]


def with_any_widths(
    call: str, source: Framework, study: Callable[[str], Json]
) -> tuple[Json, list[str]] | None:
    """What `study` says with either set of stand-ins, in the reader's names; and those names.

    What the two sets disagree on is left out.
    """
    try:
        node = ast.parse(call, mode="eval").body
    except SyntaxError:  # A printed layer, which has no variables.
        return None
    if not isinstance(node, ast.Call):
        return None
    _, api = candidates(dotted_name(node.func), source)[0]
    given = dict(zip(api.positional, node.args, strict=False))
    given |= {keyword.arg or "": keyword.value for keyword in node.keywords}
    texts = {
        setting_of(name): ast.unparse(value) for name, value in given.items() if _is_unknown(value)
    }
    names = list(dict.fromkeys(text for setting, text in texts.items() if setting in _WIDTHS))
    is_depthwise = texts.get("groups") == texts.get("in_channels") == texts.get("out_channels")
    if not names or texts.keys() - _WIDTHS - ({"groups"} if is_depthwise else set()):
        return None

    def studied(numbers: list[int]) -> Json:
        known = dict(zip(names, numbers, strict=False))

        def argument(value: ast.expr) -> ast.expr:
            return ast.Constant(known[text]) if (text := ast.unparse(value)) in known else value

        keywords = [ast.keyword(keyword.arg, argument(keyword.value)) for keyword in node.keywords]
        found = json.dumps(
            study(ast.unparse(ast.Call(node.func, [*map(argument, node.args)], keywords)))
        )
        spelled = {
            str(n): name if re.fullmatch(r"[\w.]+", name) else f"({name})"
            for name, n in known.items()
        }
        return dict(
            json.loads(
                re.sub(r"\b\d+\b", lambda n: json.dumps(spelled.get(n[0], n[0]))[1:-1], found)
            )
        )

    first, second = map(studied, _STAND_INS)
    agreed = {key: value for key, value in first.items() if value == second[key]}
    agreed["notes"] = [note for note in first["notes"] if note in second["notes"]]
    return (agreed, names) if {"kind", "verdict"} <= agreed.keys() else None


def _is_unknown(value: ast.expr) -> bool:
    """A variable, or arithmetic on one. A tuple is no single width."""
    has_name = any(isinstance(part, ast.Name) for part in ast.walk(value))
    return has_name and not isinstance(value, ast.Tuple | ast.List | ast.Starred)
