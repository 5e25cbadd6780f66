"""One run of a model: its calls of modules and operators, and the tensors between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sympy

from tensor_recipes.porting.nesting import leaves

Size = Any  # An int, or a SymPy expression in the sizes of the model's inputs.


@dataclass(frozen=True)
class Place:
    """Where the model's source does something, and what it calls the result."""

    file: str = ""
    line: int = 0
    names: tuple[str, ...] = ()
    # If the source assigns to a variable again: another name for its old value.
    old_value: str = ""
    numbers: tuple[tuple[str, float], ...] = ()  # The variables there that hold one.

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}" if self.file else "the call"


class Value:
    """A tensor. It is no dataclass, so that it counts as a leaf of a tree."""

    def __init__(self, shape: tuple[Size, ...], dtype: str) -> None:
        self.shape, self.dtype = shape, dtype
        self.stored: Any = None  # The parameter, buffer or constant that it is, if it is one.
        self.is_held = False  # Whether that is a parameter or a buffer.
        self.stops_gradient = False  # It was made under `no_grad`.

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype


@dataclass(eq=False)
class Op:
    name: str
    arguments: dict[str, Any]  # The first tensor is `x`.
    result: Any  # A `Value`, or a list of them.
    place: Place
    dropout: Any = None  # The layer that drops its values in training.
    problem: str = ""  # Why it cannot be ported, if that is known already.


@dataclass(eq=False)
class Branch:
    """The source asked about a size, and `holds` is the answer that it got."""

    holds: Any  # It is just True where the answer has fixed the size.
    asked: Any  # The same, in the sizes as they were before any was fixed.
    place: Place


@dataclass(eq=False)
class Call:
    module: Any
    arguments: dict[str, Any]
    place: Place
    result: Any = None
    steps: list["Step"] = field(default_factory=list)
    is_opaque: bool = False  # Its steps were not captured, so it must be ported whole.


Step = Op | Branch | Call


@dataclass(frozen=True)
class Problem:
    module: str
    place: Place
    cause: str  # With what to do.


class UnportableError(Exception):
    def __init__(self, problems: list[Problem], in_training: bool = False) -> None:
        super().__init__()
        self.problems, self.in_training = problems, in_training


@dataclass
class Graph:
    root: Call
    inputs: list[Value]
    sizes: dict[Any, int]  # The symbols, with their values in this run.
    axes: dict[Any, tuple[int, int]]  # The input and axis of each, and of those that were fixed.
    assumed: list[Any]  # What PyTorch's own operators assumed of them.
    problems: list[Problem]
    drops_objects: bool  # Whether the model returned one, such as a cache.
    untracked: list[Place]  # Where a tensor is changed in place without autograd's knowing.

    def branches(self) -> Iterator[tuple[Call, Branch]]:
        for call in calls_in(self.root):
            yield from ((call, step) for step in call.steps if isinstance(step, Branch))


def calls_in(call: Call) -> Iterator[Call]:
    yield call
    for step in call.steps:
        if isinstance(step, Call):
            yield from calls_in(step)


def values_in(tree: Any) -> list[Value]:
    return [leaf for leaf in leaves(tree).values() if isinstance(leaf, Value)]


def is_symbolic(value: Any) -> bool:
    if isinstance(value, slice):
        return any(map(is_symbolic, (value.start, value.stop, value.step)))
    if isinstance(value, tuple | list):
        return any(map(is_symbolic, value))
    return isinstance(value, sympy.Basic)
