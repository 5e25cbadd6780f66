"""Which members share a class, and what it is called."""

import re
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from torch import nn

from tensor_recipes.porting.models.writing.members import Member
from tensor_recipes.porting.models.writing.syntax import (
    class_name,
)

_CONTAINERS = (
    nn.Sequential,
    nn.ModuleList,
    nn.ModuleDict,
    nn.ParameterList,
    nn.ParameterDict,
    nn.Module,
)


def groups_in(root: Member) -> list[list[Member]]:
    """The members of each class, with those that others hold coming first."""
    members = [m for m in root.walk() if not m.is_list and not (m.leaf and m.leaf.constructor)]
    kinds: dict[Member, Any] = {member: (_kind(member), member is root) for member in members}
    heights: dict[Member, int] = {}
    for member in members:
        heights[member] = 1 + max(
            (heights[inner] for inner in _held_by(member) if inner in kinds), default=0
        )
    while True:
        needs: dict[Any, list[Any]] = defaultdict(list)
        for member in members:
            needs[kinds[member]] += [kinds[inner] for inner in _held_by(member) if inner in kinds]
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as cycle:  # A class that holds itself becomes one class for each depth.
            kinds |= {m: (kind, heights[m]) for m, kind in kinds.items() if kind in cycle.args[1]}
        else:
            order = dict.fromkeys(_after_its_needs(kinds[root], needs))
            return [[member for member in members if kinds[member] == kind] for kind in order]


def _after_its_needs(kind: Any, needs: dict[Any, list[Any]]) -> Iterator[Any]:
    for needed in dict.fromkeys(needs[kind]):
        yield from _after_its_needs(needed, needs)
    yield kind


def _held_by(member: Member) -> Iterator[Member]:
    for child in member.used_children():
        yield from _held_by(child) if child.is_list else [child]


def _kind(member: Member) -> Any:
    if member.leaf:
        code = "\n".join(member.leaf.program.class_lines(""))
        form = re.sub(r"(?m)(#.*)|-?\b\d[\d.]*(e-?\d+)?", r"\1", code)
        return type(member.module), form, *member.leaf.program.helpers
    return type(member.module), name_for(member)


def name_for(member: Member) -> str:
    """A plain container is named after the attribute that holds it."""
    holder = next((each for each in member.lineage() if not each.key.isdigit()), member)
    if type(member.module) in _CONTAINERS and holder.key:
        return class_name(holder.key.rstrip("0123456789").title().replace("_", "") or "Block")
    return class_name(type(member.module).__name__)
