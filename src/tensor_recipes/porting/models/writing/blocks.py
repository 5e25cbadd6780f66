"""Decides which calls stay calls, and drops all that the result does not need."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from tensor_recipes.errors import TranslationError
from tensor_recipes.porting.models.graph import Branch, Call, Op, Place, Value, values_in
from tensor_recipes.porting.models.operators import as_layer
from tensor_recipes.porting.models.operators.functional import POOLS
from tensor_recipes.porting.models.targets import Target
from tensor_recipes.porting.models.writing.leaves import Leaf
from tensor_recipes.porting.models.writing.members import Member, Members, has_weights


@dataclass(eq=False)
class Block:
    """A call of a member of the port: a leaf, or a class with these steps."""

    member: Member
    call: Call
    leaf: Leaf | None = None
    steps: list["Op | Branch | Block"] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)


@dataclass
class Plan:
    """Paths in the original. A draft that goes wrong adds to these, and the next one obeys."""

    inlined: set[str] = field(default_factory=set)  # Their callers take their steps.
    opened: set[str] = field(default_factory=set)  # PyTorch's layers that become classes.

    def size(self) -> int:
        return len(self.inlined) + len(self.opened)


class Blocks:
    def __init__(self, members: Members, target: Target, plan: Plan) -> None:
        self.members, self.target, self.plan = members, target, plan
        self.places: dict[tuple[Member, Value], Place] = {}  # What each method calls a tensor.
        # The results of a list's items that one line calls in turn. True if the line is not
        # that of a Sequential, which may become one call.
        self.looped: dict[tuple[Member, Value], bool] = {}
        self.homes: dict[Value, tuple[Member, str]] = {}
        self.paths: dict[Op, str] = {}  # The module whose source has each operator.

    def of(self, root: Call) -> Block:
        top = self.members.root
        block = Block(top, root, steps=list(self._steps(root, top, top)))
        try:
            if leaf := self._leaf(root, top):
                block.steps = [self._extra(root, leaf, top)]
        except TranslationError as refusal:
            block.steps = [self._refused(root, top, refusal)]
        self._prune(block, set(values_in(root.result)))
        top.use()
        return block

    def _steps(self, call: Call, caller: Member, scope: Member) -> Iterator[Op | Branch | Block]:
        times_called: Counter[int] = Counter()
        lines = Counter(str(step.place) for step in call.steps if isinstance(step, Call))
        for step in call.steps:
            if isinstance(step, Branch):
                yield step
                continue
            if isinstance(step, Op):
                self.paths[step] = caller.path
                scope.numbers.update(step.place.numbers)
                yield self._operator(step, scope)
            else:
                member = self._member(step.module, caller, times_called[id(step.module)])
                times_called[id(step.module)] += 1
                yield from self._call(step, member, scope)
                if member.parent and member.parent.is_list and lines[str(step.place)] > 1:
                    for first in values_in(step.result)[:1]:
                        self.looped[scope, first] = not caller.is_list
            made = step.result if isinstance(step.result, tuple | list) else [step.result]
            self._note_names(step.place, made, scope)

    def _note_names(self, place: Place, made: Any, scope: Member) -> None:
        tensors = values_in(made)
        if len(place.names) == len(made) > len(tensors):  # Some of the results are None.
            pairs = zip(place.names, made, strict=True)
        elif len(place.names) == len(tensors):
            pairs = zip(place.names, tensors, strict=True)
        else:
            pairs = zip(place.names[:1], tensors[:1], strict=False)
        for name, value in pairs:
            if isinstance(value, Value) and name != "_":
                self.places[scope, value] = Place(names=(name,), old_value=place.old_value)

    def _member(self, module: Any, caller: Member, times_called: int) -> Member:
        """A shared module has several. Its weights are with the first."""
        members = self.members.of_module[id(module)]
        if has_weights(module):
            return members[0]
        inside = [member for member in members if member.is_within(caller)]
        nearest = min((member.path.count(".") for member in inside), default=0)
        choices = [member for member in inside if member.path.count(".") == nearest] or members
        return choices[times_called % len(choices)]

    def _call(self, call: Call, member: Member, scope: Member) -> Iterator[Op | Branch | Block]:
        stays = member.is_within(scope) and member is not scope and not member.is_list
        stays &= member.path not in self.plan.inlined and not self.members.borrows_weights(member)
        try:
            leaf = self._leaf(call, member)
            # With a batch axis and its channels last, `compare` could not hold it to the original.
            stays &= not (leaf and leaf.adds_batch and self.target.is_keras)
            if call.is_opaque and not (leaf and (stays or not has_weights(call.module))):
                raise TranslationError("Its weights are shared, or it is called in several ways.")
        except TranslationError as refusal:
            yield self._refused(call, member, refusal)
            return
        if stays:
            yield Block(member, call, leaf, list(self._steps(call, member, member)))
        elif leaf and not has_weights(call.module):
            yield self._extra(call, leaf, scope)
        else:
            yield from self._steps(call, member, scope)

    def _refused(self, call: Call, member: Member, refusal: TranslationError) -> Op:
        cause = f"{refusal} Use other settings, or port this layer by hand"
        op = Op(type(call.module).__name__, call.arguments, call.result, call.place, problem=cause)
        self.paths[op] = member.path
        return op

    def _leaf(self, call: Call, member: Member) -> Leaf | None:
        if "forward" in vars(call.module):  # It was replaced on this one instance.
            if call.is_opaque:
                raise TranslationError("Its `forward` was replaced, and cannot be looked into.")
            return None
        return None if member.path in self.plan.opened else Leaf.of(call, self.target)

    def _operator(self, op: Op, scope: Member) -> Op | Block:
        """A function that a layer can stand for is left to the translator."""
        if module := as_layer(op):
            call = Call(module, {"input": op.arguments["x"]}, op.place, op.result)
            if leaf := Leaf.of(call, self.target):
                return self._extra(call, leaf, scope)
        if rate := op.arguments.get("dropout_p"):
            call = Call(nn.Dropout(rate), {"input": op.result}, op.place, op.result)
            op.dropout = self._extra(call, Leaf.of(call, self.target), scope)
        return op

    def _extra(self, call: Call, leaf: Any, scope: Member) -> Block:
        """A call of a layer that the original does not have in this place."""
        return Block(Member(call.module, scope, "", scope.path), call, leaf)

    def _prune(self, block: Block, live: set[Value]) -> None:
        """`live` is what later steps need. It comes back as what is needed before this block."""
        made_inside = dict.fromkeys(value for step in block.steps for value in _made_by(step))
        results = dict.fromkeys(values_in(block.call.result))
        needed = [value for value in made_inside if value in live]
        block.outputs = [
            *(v for v in results if v in needed),
            *(v for v in needed if v not in results),
        ]
        if block.leaf:
            if any(value not in results for value in needed):
                self.plan.opened.add(block.member.path)
            block.outputs = [value for value in results if value in live]
            live.update(values_in(block.call.arguments) if block.outputs else ())
            return
        kept: list[Op | Branch | Block] = []
        for step in reversed(block.steps if block.outputs or not block.member.parent else []):
            if isinstance(step, Block):
                self._prune(step, live)
                if step.outputs:
                    kept.append(step)
            elif isinstance(step, Branch):
                kept.append(step)
            elif live.intersection(values_in(step.result)):
                if step.name in POOLS and live.intersection(values_in(step.result)[1:]):
                    step.problem = f"the indices of `{step.name}` are not translated. Use `max`"
                live.update(operands_of(step))
                kept.append(step)
        block.steps = kept[::-1]

    def settle(self, block: Block) -> None:
        """Mark the members and weights that are in use."""
        if block.leaf:
            self._settle_leaf(block, block.leaf)
            self._settle_weights(values_in(block.call.arguments), block.member.parent)
            return
        block.member.use()
        self._settle_weights(
            [] if block.member.parent else values_in(block.call.result), block.member
        )
        for step in block.steps:
            if isinstance(step, Block):
                self.settle(step)
            elif isinstance(step, Op):
                self._settle_weights(operands_of(step), block.member)
                if dropout := step.dropout:
                    self._settle_leaf(dropout, dropout.leaf)

    def _settle_leaf(self, block: Block, leaf: Leaf) -> None:
        member = block.member
        if not member.key and member.parent:
            alike = (each for each in member.parent.children.values() if self._can_be(each, leaf))
            member.key = member.parent.free_key(leaf.attribute)
            member = block.member = next(alike, member)
            member.parent.children[member.key] = member  # type: ignore[union-attr]
        if leaf.module is self.members.root.module:
            self.members.whole = member
        if member.leaf and not member.leaf.is_like(leaf):
            self.plan.inlined.add(member.path)
        member.leaf = leaf
        member.use()

    def _can_be(self, member: Member, leaf: Leaf) -> bool:
        """A layer that the original has, and whose settings it gives to a function, serves too."""
        if member.leaf or has_weights(leaf.module):
            return (
                bool(member.leaf and member.leaf.is_like(leaf) and not leaf.layer.weights)
                or member.module is leaf.module
            )
        is_plain = member.path not in self.plan.inlined | self.plan.opened
        return (
            is_plain
            and isinstance(leaf.module, nn.Dropout)
            and repr(member.module) == repr(leaf.module)
        )

    def _settle_weights(self, values: list[Value], user: Member | None) -> None:
        assert user
        user = next(member for member in user.lineage() if not member.is_list)
        for value in values:
            if value.stored is not None and not is_number(value):
                home, key = self.homes[value] = self.members.home_of(value.stored, user, "constant")
                home.weights[key] = value.stored
                home.use()

    def check_shared_weights(self) -> None:
        """A weight that is used outside its layer must be in reach there."""
        for member in self.members.root.walk():
            if member.leaf and not all(map(member.leaf.stored_as, member.weights)):
                self.plan.opened.add(member.path)


def operands_of(op: Op) -> list[Value]:
    """Some operators take only a tensor's form."""
    form_only = {"x"} if op.name.startswith("new_") else set()
    form_only |= {"other"} if op.name.endswith("_as") or op.name == "to" else set()
    return values_in({key: value for key, value in op.arguments.items() if key not in form_only})


def is_number(value: Value) -> bool:
    """A constant such as `torch.tensor(2.0)`, which is written as that number."""
    return value.stored is not None and not value.ndim and not value.is_held


def _made_by(step: Op | Branch | Block) -> Iterator[Value]:
    if isinstance(step, Op):
        yield from values_in(step.result)
    elif isinstance(step, Block):
        yield from values_in(step.call.result) if step.leaf else ()
        for inner in step.steps:
            yield from _made_by(inner)
