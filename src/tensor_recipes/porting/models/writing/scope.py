"""The statements of one method, while they are written: one for each step, with no names yet.

In Keras a tensor is held either in PyTorch's order of axes or with its channels last. It is
transposed only when a step needs the other order.
"""

import ast
from dataclasses import dataclass
from itertools import count
from typing import Any

import sympy

from tensor_recipes.frameworks.common.formatting import literal, tuple_of
from tensor_recipes.layers.shapes import channels_to_end
from tensor_recipes.porting.models.graph import Size, Value, is_symbolic
from tensor_recipes.porting.models.targets import Target
from tensor_recipes.porting.models.writing.members import Member
from tensor_recipes.porting.models.writing.sizes import SizePrinter
from tensor_recipes.porting.models.writing.syntax import statements


@dataclass
class Variable:
    """What is known of a variable that has only a number so far."""

    fallback: str
    name: str = ""  # The source's.
    old_value: str = ""
    is_size: bool = False
    dtype: str = ""
    # It is a result of a loop's pass, so it stays a variable and takes the name of its input.
    is_looped: bool = False
    ends_sequence: bool = False  # That loop is a Sequential's alone.


@dataclass(frozen=True)
class Held:
    code: str  # A variable, an attribute or a number.
    is_last: bool = False


class Scope:
    def __init__(self, member: Member, target: Target, size_names: dict[Any, str]) -> None:
        self.member, self.target, self.size_names = member, target, size_names
        self.body: list[ast.stmt] = []
        self.variables: dict[str, Variable] = {}
        self.held: dict[Value, Held] = {}
        self.vectors: dict[Value, Value] = {}  # A vector that was only given more axes.
        self.expanded: dict[Value, Value] = {}  # What each was broadcast from.
        self.computed: dict[str, str] = {}  # Code, and the variable that has its result.
        self.kernels: dict[Value, str] = {}  # Weights that Keras holds transposed.
        self.lists: dict[str, int] = {}  # The parameters that are lists, with their lengths.
        self.given_sizes: dict[Size, str] = {}  # Sizes that no tensor here has.
        self.offered_sizes: dict[Size, str] = {}  # The original's arguments, by their names.
        self._numbers = count()
        self._converted: dict[tuple[Any, ...], str] = {}
        self._at_hand: dict[Size, tuple[Value, int]] = {}
        self._size_variables: dict[Value, dict[int, str]] = {}
        self._made_at: dict[Value, int] = {}

    def variable(self, variable: Variable) -> str:
        name = f"_{next(self._numbers)}_"
        self.variables[name] = variable
        return name

    def line(self, text: str) -> None:
        self.body += statements(text)

    def assign(self, code: str, fallback: str = "x") -> str:
        name = self.variable(Variable(fallback))
        self.line(f"{name} = {code}")
        return name

    def hold(self, value: Value, held: Held) -> None:
        self.held[value], self._made_at[value] = held, len(self.body)
        if variable := self.variables.get(held.code):
            variable.dtype = value.dtype
        for axis, size in enumerate(value.shape):
            if is_symbolic(size):
                self._at_hand.setdefault(size, (value, axis))

    def finished(self) -> list[ast.stmt]:
        """With a statement that takes the sizes of a tensor, right after the tensor is made."""
        body = list(self.body)
        in_order = sorted(self._size_variables, key=self._made_at.__getitem__)
        for value in reversed(in_order):
            sizes, held = self._size_variables[value], self.held[value]
            shape = self.target.framework.writer.templates.shape.format(x=held.code)
            names = [sizes.get(axis, "_") for axis in self.order(value.ndim, held.is_last)]
            if len(sizes) == 1:
                at = names.index(next(iter(sizes.values())))
                text = f"{names[at]} = {shape}[{at}]"
            else:
                text = f"{', '.join(names)} = {shape}"
            body[self._made_at[value] : self._made_at[value]] = statements(text)
        return body

    def order(self, ndim: int, is_last: bool) -> tuple[Any, ...]:
        """PyTorch's axes, in the order in which they are held."""
        return channels_to_end(tuple(range(ndim))) if is_last else tuple(range(ndim))

    def axis(self, axis: int, ndim: int, is_last: bool) -> int:
        if not is_last:
            return axis
        place = self.order(ndim, is_last).index(axis % ndim)
        return -1 if place == ndim - 1 else place

    def is_last(self, value: Value) -> bool:
        return self.held[value].is_last

    def tensor(self, value: Value, is_last: bool = False, ndim: int = 0) -> str:
        """Code for it in this layout. With `ndim`, it is to be broadcast to so many axes."""
        held, ndim = self.held[value], max(ndim, value.ndim)
        is_last = is_last and ndim > 2 and self.target.is_keras
        if not value.ndim or (held.is_last == is_last and (ndim == value.ndim or not is_last)):
            return held.code
        if (key := (value, is_last, ndim)) not in self._converted:
            self._converted[key] = self._moved(value, is_last, ndim)
        return self._converted[key]

    def _moved(self, value: Value, is_last: bool, ndim: int) -> str:
        held, added = self.held[value], ndim - value.ndim
        shape = (1,) * added + value.shape
        now = [axis + added for axis in self.order(value.ndim, held.is_last)]
        wanted = self.order(ndim, is_last)
        filled = [axis for axis in wanted if shape[axis] != 1]
        if filled == [wanted[-1]] and self.vectors.get(value) in self.held:
            return self.held[self.vectors[value]].code
        if filled == [axis for axis in now if shape[axis] != 1]:
            sizes = self.shape([shape[axis] for axis in wanted])
            return self.assign(f"ops.reshape({held.code}, {sizes})")
        code = f"{held.code}[{'None, ' * added}]" if added else held.code
        now = [*range(added), *now]
        return self.assign(f"ops.transpose({code}, {tuple(map(now.index, wanted))})")

    def cast(self, code: str, dtype: str) -> str:
        if (key := (code, dtype)) not in self._converted:
            spelling = self.target.spell(("{0}.astype({1})", "ops.cast({0}, {1})"))
            self._converted[key] = self.assign(spelling.format(code, self.dtype(dtype)))
        return self._converted[key]

    def dtype(self, name: str) -> str:
        return self.target.dtype_of(name)

    def has_size(self, size: Size) -> bool:
        return size in self._at_hand

    def static_size(self, size: Size) -> str:
        """Code that gives None where Keras traces the model without knowing the size."""
        if not is_symbolic(size):
            return str(size)
        value, axis = self._at_hand[size]
        return f"{self.held[value].code}.shape[{self.axis(axis, value.ndim, self.is_last(value))}]"

    def shape(self, sizes: Any, rest: int | None = None) -> str:
        """For a reshape. -1 stands for a size that is not at hand, or else where `rest` says."""
        hard = [
            at for at, size in enumerate(sizes) if is_symbolic(size) and size not in self._at_hand
        ]
        if rest is not None and is_symbolic(sizes[rest]) and (rest in hard or not hard):
            hard = [rest]
        return tuple_of("-1" if [at] == hard[-1:] else self.code(s) for at, s in enumerate(sizes))

    def code(self, given: Any) -> str:
        if isinstance(given, Value):
            return self.tensor(given)
        if isinstance(given, tuple | list):
            return tuple_of(map(self.code, given))
        if isinstance(given, slice):
            parts = (
                None if given.start == 0 else given.start,
                given.stop,
                *([] if given.step in (None, 1) else [given.step]),
            )
            return ":".join("" if part is None else self.code(part) for part in parts)
        if is_symbolic(given):
            return str(SizePrinter(self._known, self._at_hand).doprint(given))
        if isinstance(given, str) or given is ...:
            return "..." if given is ... else repr(given)
        return f"({text})" if (text := literal(given)).startswith("-") else text

    def _known(self, size: Size) -> str | None:
        if size in self._at_hand:
            value, axis = self._at_hand[size]
            sizes = self._size_variables.setdefault(value, {})
            if axis not in sizes:
                sizes[axis] = self._size_variable(self._name_of(size, axis))
            return sizes[axis]
        if size in self.offered_sizes or isinstance(size, sympy.Symbol):
            if size not in self.given_sizes:
                name = self.offered_sizes.get(size) or f"input_{self._name_of(size, 1)}"
                self.given_sizes[size] = self._size_variable(name)
            return self.given_sizes[size]
        return None

    def _size_variable(self, name: str) -> str:
        return self.variable(Variable(name, name, is_size=True))

    def _name_of(self, size: Size, axis: int) -> str:
        names = {self.size_names.get(symbol, "size") for symbol in size.free_symbols}
        return names.pop() if len(names) == 1 else "length" if axis else "batch"
