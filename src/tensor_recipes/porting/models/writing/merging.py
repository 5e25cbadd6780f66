"""Joins several versions of a method into one, with an `if` wherever they differ.

Whatever the alignment, each version runs exactly its own statements, in its own order.
"""

import ast
from collections.abc import Callable, Hashable, Mapping
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, TypeVar

from tensor_recipes.porting.models.writing.syntax import (
    expression,
    nodes_in,
    rewritten,
    statements,
    unique,
)

Version = TypeVar("Version", bound=Hashable)
Row = dict[Version, ast.stmt]  # The statements that count as the same.


def aligned(
    bodies: Mapping[Version, list[ast.stmt]], key: Callable[[ast.stmt], str]
) -> list[Row[Version]]:
    rows: list[tuple[str, Row[Version]]] = []
    for version, body in sorted(bodies.items(), key=lambda item: -len(item[1])):
        keys = list(map(key, body))
        matcher = SequenceMatcher(None, [known for known, _ in rows], keys, autojunk=False)
        merged = []
        for change, old_start, old_end, start, end in matcher.get_opcodes():
            merged += rows[old_start:old_end]
            for offset, at in enumerate(range(start, end)):
                if change == "equal":
                    rows[old_start + offset][1][version] = body[at]
                else:
                    merged.append((keys[at], {version: body[at]}))
        rows = merged
    return [row for _, row in rows]


def branched(
    rows: list[Row[Version]],
    everyone: frozenset[Version],
    joined: Callable[[Row[Version]], ast.stmt],
    condition: Callable[[frozenset[Version], frozenset[Version], list[ast.stmt]], str],
) -> list[ast.stmt]:
    """`condition` gives code that picks the first set of versions out of the second."""
    body: list[ast.stmt] = []
    running = untaken = everyone
    last: ast.If | None = None  # It can take an `else`, for the `untaken`.
    for versions, group in groupby(rows, key=frozenset):
        steps = list(map(joined, group))
        block, among = (last.orelse, untaken) if last and versions <= untaken else (body, running)
        last = None
        if versions != among:
            last = ast.If(expression(condition(versions, among, steps)), steps, [])
        block += [last] if last else steps
        untaken = among - versions
        if isinstance(steps[-1], ast.Return):
            running, last = running - versions, None
    return body


def with_steady_tests(body: list[ast.stmt], parameters: list[str]) -> list[ast.stmt]:
    """`mask is None` asks what was passed, so the answer is kept if `mask` is assigned to."""
    nodes = [node for statement in body for node in nodes_in(statement)]
    taken = {node.id for node in nodes if isinstance(node, ast.Name)}
    assigned: set[str] = set()
    flags: dict[str, str] = {}

    def steady(node: Any) -> ast.expr | None:
        is_test = isinstance(node, ast.Compare) and ast.unparse(node.comparators[0]) == "None"
        if not is_test or (name := ast.unparse(node.left)) not in assigned:
            return None
        flag = flags.setdefault(name, unique(f"has_{name}", taken.__contains__))
        return expression(f"not {flag}" if isinstance(node.ops[0], ast.Is) else flag)

    for node in nodes:
        if isinstance(node, ast.Assign):
            assigned |= {getattr(name, "id", "") for name in nodes_in(node.targets[0])}
            assigned &= set(parameters)
        elif isinstance(node, ast.If):
            node.test = rewritten(node.test, steady)
    return statements("\n".join(f"{f} = {name} is not None" for name, f in flags.items())) + body
