"""The model's modules and weights, and where each of them stands in the port."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from tensor_recipes.frameworks.common.paths import joined
from tensor_recipes.frameworks.live import is_native
from tensor_recipes.porting.models.capture.reading import memory_of
from tensor_recipes.porting.models.targets import Target
from tensor_recipes.porting.models.writing.leaves import Leaf
from tensor_recipes.porting.models.writing.syntax import identifier, unique

# The list that takes the numbered children of a module that is itself a class.
_STEPS = "steps"


@dataclass(eq=False)
class Member:
    module: Any  # None for a list that the original does not have.
    parent: "Member | None"
    key: str
    path: str  # In the original.
    is_list: bool = False
    children: dict[str, "Member"] = field(default_factory=dict)
    is_used: bool = False
    leaf: Leaf | None = None
    weights: dict[str, Any] = field(default_factory=dict)  # Those in use, unless it is a leaf.
    # The port's name for each child and weight that is in use.
    names: dict[str, str] = field(default_factory=dict)
    numbers: set[tuple[str, float]] = field(default_factory=set)  # The variables in its source.

    def lineage(self) -> Iterator["Member"]:
        member: Member | None = self
        while member:
            yield member
            member = member.parent

    def is_within(self, other: "Member") -> bool:
        return any(member is other for member in self.lineage())

    def use(self) -> None:
        for member in self.lineage():
            member.is_used = True

    def used_children(self) -> list["Member"]:
        return [child for child in self.children.values() if child.is_used]

    def walk(self) -> Iterator["Member"]:
        """The members in use, each after those inside it."""
        for child in self.used_children():
            yield from child.walk()
        yield self

    def route_from(self, top: "Member") -> list[str]:
        if self is top or not self.parent:
            return []
        return [*self.parent.route_from(top), self.parent.names[self.key]]

    def code_from(self, top: "Member") -> str:
        steps = (f"[{key}]" if key.isdigit() else f".{key}" for key in self.route_from(top))
        return "self" + "".join(steps)

    def free_key(self, name: str) -> str:
        return unique(name, lambda key: key in self.children or key in self.weights)


class Members:
    def __init__(self, model: Any) -> None:
        self.of_module: dict[int, list[Member]] = defaultdict(list)
        self.by_path: dict[str, Member] = {}
        self.root = self._add(model, None, "", "")
        self.whole: Member | None = None  # Its one layer, if the model is just a layer.
        # A tied weight lives once: in an embedding if one has it, since it is that layer's table.
        self.homes: dict[Any, tuple[Member, str]] = {}
        for member in sorted(self.by_path.values(), key=lambda m: _rank(m.module)):
            for key, tensor in _tensors_of(member.module).items():
                self.homes.setdefault(memory_of(tensor), (member, key))

    def _add(self, module: Any, parent: Member | None, key: str, path: str) -> Member:
        member = Member(module, parent, key, path)
        self.of_module[id(module)].append(member)
        self.by_path[path] = member
        above = [each.module for each in member.lineage()]
        children = {k: c for k, c in module._modules.items() if c is not None and c not in above}
        is_container = type(module) in (nn.Sequential, nn.ModuleList) and not _tensors_of(module)
        member.is_list = bool(parent) and is_container and all(map(str.isdigit, children))
        for name, child in children.items():
            holder = member
            if name.isdigit() and not member.is_list:
                steps = unique(_STEPS, children.__contains__)
                holder = member.children.setdefault(steps, Member(None, member, steps, path, True))
            holder.children[name] = self._add(child, holder, name, joined(path, name))
        return member

    def borrows_weights(self, member: Member) -> bool:
        own = _tensors_of(member.module).values()
        return any(self.homes[memory_of(tensor)][0] is not member for tensor in own)

    def home_of(self, tensor: Any, user: Member, name: str) -> tuple[Member, str]:
        """A tensor that is no parameter or buffer becomes a weight of the module that uses it."""
        if (found := self.homes.get(memory_of(tensor))) is None:
            own = vars(user.module).items()
            name = next((key for key, held in own if held is tensor), name)
            is_same = (
                key
                for key, held in user.weights.items()
                if key not in _tensors_of(user.module)
                and held.dtype == tensor.dtype
                and torch.equal(held, tensor)
            )
            taken = {*user.children, *user.weights, *_tensors_of(user.module)}
            found = user, next(is_same, None) or unique(name, taken.__contains__)
            user.weights[found[1]] = tensor
        return found

    def name_all(self, target: Target) -> None:
        for member in self.root.walk():
            keys = [*(child.key for child in member.used_children()), *member.weights]
            if member.is_list:
                member.names = {key: str(place) for place, key in enumerate(keys)}
                continue
            # Valid names go first, so that none of them loses its name to a repaired one.
            for key in sorted(keys, key=lambda key: identifier(key) != key):
                # MindSpore refuses other letters in a parameter's name.
                name = identifier(
                    key if target.is_keras else key.encode("ascii", "ignore").decode()
                )
                name = f"{name}_" if name in target.own_attributes else name
                member.names[key] = unique(name, list(member.names.values()).__contains__)

    def name_in_port(self, name: str) -> str | None:
        """Of a module or a weight of the original, as `compare` asks."""
        if self.whole:
            return joined(*self.whole.route_from(self.root), name)
        parts = name.split(".")
        for count in reversed(range(len(parts) + 1)):
            member, rest = self.by_path.get(joined(*parts[:count])), parts[count:]
            if member and member.is_used and (member.leaf or not rest):
                return joined(*member.route_from(self.root), *rest)
            if member and member.is_used:
                is_own = len(rest) == 1 and rest[0] in member.weights
                return (
                    joined(*member.route_from(self.root), member.names[rest[0]]) if is_own else None
                )
        return None


def has_weights(module: Any) -> bool:
    return any(_tensors_of(each) for each in module.modules())


def _tensors_of(module: Any) -> dict[str, Any]:
    held = (*module._parameters.items(), *module._buffers.items())
    return {key: tensor for key, tensor in held if tensor is not None}


def _rank(module: Any) -> int:
    return 0 if isinstance(module, nn.Embedding) else 1 if is_native(module) else 2
