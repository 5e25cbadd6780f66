"""The errors that a recipe shows and the APIs that it explains, read from its cells."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from tensor_recipes.recipes import FRAMEWORKS as FRAMEWORKS
from tensor_recipes.recipes import Json, Recipe, is_reference, joined

_PRINTED_ERROR = re.compile(r"\b(?:[A-Z]\w*)?(?:Error|Warning|Exception): \S.*")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_PYTHONS_OWN = {f".{name}" for kind in (str, list, dict, set, Path) for name in dir(kind)}


def errors_shown(recipe: Recipe) -> list[str]:
    cells = recipe.code_cells.values()
    return list(dict.fromkeys(error for cell in cells for error in errors_of(cell)))


def errors_of(cell: Json) -> list[str]:
    """Each error that a code cell raised or printed, as `Type: message` on one line."""
    found = []
    for output in cell["outputs"]:
        if output["output_type"] == "error":
            found.append(f"{output['ename']}: {output['evalue']}")
        elif output["output_type"] == "stream":
            found += _PRINTED_ERROR.findall(joined(output["text"]))
    return [" ".join(_COLOURS.sub("", error).split()) for error in found]


def prose(recipe: Recipe) -> str:
    cells = zip(recipe.cells, recipe.english.cells, strict=True)
    written = [
        cell for cell, en in cells if cell["cell_type"] == "markdown" and not is_reference(en)
    ]
    return "\n\n".join(joined(cell["source"]) for cell in written)


def apis_explained(recipe: Recipe) -> list[str]:
    """Names that the code uses and the text talks about: `torch.nn.Fold`, or `.view` for a method.

    Asking for both keeps out the `torch.arange` that nearly every recipe merely uses.
    """
    quoted = re.findall(r"`([^`\n]+)`", prose(recipe))
    named = set(re.findall(r"\w+", " ".join([*quoted, *recipe.metadata.get("keywords", [])])))
    return sorted({name for name in _names_called(recipe) if name.rpartition(".")[2] in named})


def names_used(recipe: Recipe) -> set[str]:
    """What the code calls, and also its base classes, decorators and attributes."""
    nodes = _nodes(recipe)
    named: list[ast.expr] = [node for node in nodes if isinstance(node, ast.Attribute | ast.Name)]
    return set(_resolved(named, nodes))


def _names_called(recipe: Recipe) -> set[str]:
    nodes = _nodes(recipe)
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    called = [call for call in called if not re.fullmatch(r"self\.\w+", ast.unparse(call))]
    return set(_resolved(called, nodes)) - _PYTHONS_OWN


def _resolved(expressions: list[ast.expr], nodes: list[ast.AST]) -> Iterator[str]:
    aliases = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            for item in node.names:
                top = item.name.partition(".")[0]
                aliases[item.asname or top] = item.name if item.asname else top
        elif isinstance(node, ast.ImportFrom):
            aliases |= {i.asname or i.name: f"{node.module}.{i.name}" for i in node.names}
    for expression in expressions:
        root, path = expression, ""
        while isinstance(root, ast.Attribute):
            path, root = f".{root.attr}{path}", root.value
        first = root.id if isinstance(root, ast.Name) else ""
        if first in aliases:
            if aliases[first].partition(".")[0] in FRAMEWORKS:
                yield aliases[first] + path
        elif isinstance(expression, ast.Attribute):
            yield f".{expression.attr}"


def _nodes(recipe: Recipe) -> list[ast.AST]:
    return [node for tree in _trees(recipe) for node in ast.walk(tree)]


def _trees(recipe: Recipe) -> Iterator[ast.AST]:
    for cell in recipe.code_cells.values():
        try:
            yield ast.parse(joined(cell["source"]))
        except SyntaxError:  # IPython's own syntax.
            continue
