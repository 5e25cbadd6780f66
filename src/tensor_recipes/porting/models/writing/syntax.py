"""Python source as trees: parsing, valid names, and constants that can be swapped."""

import ast
import builtins
import copy
import keyword
import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import count
from typing import Any

_IMPORTED = ("keras", "layers", "math", "ms", "nn", "np", "ops", "load_file", "self", "kwargs")
_CALLED = ("range", "zip", "len", "min", "max", "abs", "int", "float", "round", "list", "super")
_CLEARER = {"input": "x", "l": "length", "I": "identity", "O": "output", "training": "training_"}


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def statements(text: str) -> list[ast.stmt]:
    """A line of comment becomes a statement that is written back as that comment."""
    lines = re.sub(r"(?m)^( *)(# .*)$", lambda line: f"{line[1]}_comment({line[2]!r})", text)

    def comment(node: Any) -> Any:
        is_comment = isinstance(node, ast.Call) and ast.unparse(node.func) == "_comment"
        return ast.Name(node.args[0].value) if is_comment else None

    body = ast.parse(lines).body
    return [rewritten(each, comment) for each in body] if lines != text else body


def rewritten(node: Any, change: Callable[[Any], Any]) -> Any:
    """A copy in which each outermost node for which `change` gives another is replaced."""
    if isinstance(node, list):
        return [rewritten(item, change) for item in node]
    if not isinstance(node, ast.AST):
        return node
    if (changed := change(node)) is not None:
        return changed
    made = copy.copy(node)
    for name, part in ast.iter_fields(node):
        setattr(made, name, rewritten(part, change))
    return made


def nodes_in(node: ast.AST) -> Iterator[Any]:
    """In the order in which they are written, which `ast.walk` does not keep."""
    yield node
    for child in ast.iter_child_nodes(node):
        yield from nodes_in(child)


def source_of(body: Iterable[ast.stmt]) -> str:
    return "\n".join(ast.unparse(ast.fix_missing_locations(each)) for each in body)


def identifier(text: str) -> str:
    """A valid name, as near to the text as can be."""
    text = unicodedata.normalize("NFKC", text)
    name = re.sub("^__+", "_", "".join(c if f"a{c}".isidentifier() else "_" for c in text))
    name = name if name.isidentifier() else f"item_{name}"
    return f"{name}_" if keyword.iskeyword(name) else name


def variable_name(text: str, helpers: Container[str]) -> str:
    name = identifier(_CLEARER.get(text, text))
    return f"{name}_" if name in _IMPORTED or name in _CALLED or name in helpers else name


def class_name(text: str) -> str:
    name = identifier(text)
    return f"{name}Model" if hasattr(builtins, name) or name in _IMPORTED else name


def unique(name: str, is_taken: Callable[[str], bool], separator: str = "_") -> str:
    numbered = (f"{name}{separator}{number}" for number in count(2))
    return name if not is_taken(name) else next(each for each in numbered if not is_taken(each))
