"""Chooses the sizes on which a model is captured and its port is tried."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any

import sympy

from tensor_recipes.porting.models.checking import Original
from tensor_recipes.porting.models.examples import Inputs
from tensor_recipes.porting.models.graph import Graph, is_symbolic
from tensor_recipes.porting.models.writing.sizes import SizePrinter

Axis = tuple[int, int]  # An input, and one of its axes.
Sizes = dict[Any, int]  # For each symbol.
_ENLARGED = 3
_MOST_AXES = 6
_LARGEST_TRIED = 4096
_MOST_ELEMENTS = 2**20
_STEPS = (1, 16, 32)  # Many models want a size that halves several times.


def enlarged(inputs: Inputs, original: Original, fixed: Iterable[Axis] = ()) -> Inputs:
    """The export takes a size of 1 for a constant, so as many as can be are made larger."""
    ones = [axis for axis, size in _axes(inputs).items() if size == 1 and axis not in fixed]
    ones = sorted(ones, key=lambda axis: axis[1])[:_MOST_AXES]
    choices = (axes for count in range(len(ones), 0, -1) for axes in combinations(ones, count))
    larger = (_with(inputs, dict.fromkeys(axes, _ENLARGED)) for axes in choices)
    return next(filter(original.runs_on, larger), inputs)


def tied_axes(inputs: Inputs, original: Original) -> list[tuple[Axis, Axis]]:
    """Sizes of two inputs that must be equal, as those of tokens and of their mask must."""
    sizes, ties = _axes(inputs), list[tuple[Axis, Axis]]()
    for a, b in combinations(sizes, 2):
        is_alike = a[0] != b[0] and a[1] == b[1] and sizes[a] == sizes[b] > 1
        if is_alike and all(b != tied for _, tied in ties):
            others = [axis for axis in sizes if axis[1] == a[1] and sizes[axis] == sizes[a]]
            # With more than two, either may be tied to a third.
            larger = (
                _with(inputs, dict.fromkeys(group, sizes[a] + 1))
                for count in range(1, min(len(others), 3))
                for group in combinations(others, count)
                if (a in group) != (b in group)
            )
            apart = {x.shapes[a[0]][a[1]] > sizes[a] for x in larger if original.runs_on(x)}
            together = (
                _with(inputs, dict.fromkeys(axes, sizes[a] + 1)) for axes in ((a, b), others)
            )
            is_bound = len(apart) < 2 or _is_mask_of(inputs, b[0], a[0])
            if is_bound and any(map(original.runs_on, together)):
                ties.append((a, b))
    return ties


def _is_mask_of(inputs: Inputs, mask: int, other: int) -> bool:
    """Some models pad a mask that is too short, which nobody means to pass."""
    tensor = inputs.tensors[mask]
    is_beside = mask == other + 1 and tensor.shape == inputs.tensors[other].shape
    return is_beside and bool(((tensor == 0) | (tensor == 1)).all())


def fixed_axes(graph: Graph, example: Inputs) -> list[Axis]:
    """Those that the capture fixed at another size than the example's."""
    sizes = {axis: graph.inputs[axis[0]].shape[axis[1]] for axis in _axes(example)}
    return [
        a for a, size in _axes(example).items() if not is_symbolic(sizes[a]) and sizes[a] != size
    ]


def needlessly_fixed(graph: Graph, inputs: Inputs, original: Original) -> Iterator[Axis]:
    """The axes that have one size in the capture, though the model takes others."""
    given = _axes(inputs)
    for axis, size in given.items():
        if not is_symbolic(graph.inputs[axis[0]].shape[axis[1]]):
            alone = [{axis: other} for other in {size + 1, 2 * size, size - 1} - {0}]
            changes = [*alone, *(_with_masks(change, given) for change in alone)]
            if any(original.runs_on(_with(inputs, change)) for change in changes):
                yield axis


def beside(asked: Any, graph: Graph, inputs: Inputs, original: Original) -> Inputs | None:
    """A size that the model takes, at which the answer to one of its questions is the other."""
    given = _axes(inputs)
    axes = [axis for symbol, axis in graph.axes.items() if symbol in asked.free_symbols]
    for step in _STEPS:
        changes = {axis: given[axis] + step * count for count, axis in enumerate(axes, 1)}
        changes = _with_masks(changes, given)
        sizes = {symbol: (given | changes)[axis] for symbol, axis in graph.axes.items()}
        if not holds(asked, sizes) and original.runs_on(other := _with(inputs, changes)):
            return other
    return None


class Sizing:
    """The example, at the sizes that one capture leaves free."""

    def __init__(self, graph: Graph, inputs: Inputs) -> None:
        self.graph, self.inputs = graph, inputs

    def at(self, sizes: Sizes) -> Inputs:
        return self.inputs.resized(self._shapes(sizes))

    def is_too_large(self, sizes: Sizes, times: int = 4) -> bool:
        """To be run just to see what happens."""
        elements, usual = (sum(map(math.prod, self._shapes(each))) for each in (sizes, {}))
        return bool(elements > max(_MOST_ELEMENTS, times * usual))

    def _shapes(self, sizes: Sizes) -> list[list[int]]:
        every = self.graph.sizes | sizes
        return [[max(holds(size, every), 1) for size in x.shape] for x in self.graph.inputs]

    def violating(self, condition: Any, within: Sequence[Any] = ()) -> Sizes | None:
        """The nearest sizes at which it is false and the others hold; small ones, if there are."""
        known = self.graph.sizes
        symbols = tuple(symbol for symbol in known if symbol in condition.free_symbols)
        too_large = None
        for group in dict.fromkeys([symbols, *zip(symbols), symbols[1:] or symbols]):
            start = known[group[0]]
            nearest_first = sorted(
                range(1, max(_LARGEST_TRIED, 2 * start) + 2), key=lambda n: abs(n - start)
            )
            for sizes in (dict.fromkeys(group, size) for size in nearest_first):
                every = known | sizes
                if not holds(condition, every) and all(holds(each, every) for each in within):
                    if not self.is_too_large(sizes):
                        return sizes
                    too_large = too_large or sizes
                    break
        return too_large

    def others(self, conditions: list[Any], example: Inputs) -> Iterator[Inputs]:
        """Sizes that meet the conditions, with as many changes as can be."""
        known = self.graph.sizes
        batch = dict(list(known.items())[:1])
        rest = [symbol for symbol in known if symbol not in batch]
        changes = [
            {s: known[s] + step * n for n, s in enumerate(rest, 1)} for step in (*_STEPS, -1)
        ]
        changes += [{s: known[s] + step for s in rest} for step in _STEPS]
        changes += [{s: 2 * known[s] for s in rest}, {}]
        for first in (
            {s: 3 if size == 2 else 2 for s, size in batch.items()},
            {s: 2 * n for s, n in batch.items()},
            {},
        ):
            for change in changes:
                sizes = known | first | change
                is_allowed = min(sizes.values(), default=2) > 1 and all(
                    holds(c, sizes) for c in conditions
                )
                # Twice the batch, depth, height and width is still tried.
                is_allowed &= not self.is_too_large(sizes, times=16)
                if is_allowed and (other := self.at(sizes)).shapes != example.shapes:
                    yield other


def holds(expression: Any, sizes: Sizes) -> Any:
    """The value of a size, or of a condition."""
    if not isinstance(expression, sympy.Basic):
        return expression
    symbols, function = _compiled(expression)
    try:
        return function(*(sizes[symbol] for symbol in symbols))
    except ZeroDivisionError:  # A size on the way came to 0.
        return False


@lru_cache(maxsize=1024)
def _compiled(expression: Any) -> tuple[list[Any], Callable[..., Any]]:
    symbols = list(expression.free_symbols)
    code = SizePrinter(lambda size: str(size) if size in symbols else None).doprint(expression)
    return symbols, eval(f"lambda {', '.join(map(str, symbols))}: {code}", {"math": math})


def _with_masks(changes: dict[Axis, int], given: dict[Axis, int]) -> dict[Axis, int]:
    """A mask has the length of what it masks."""
    return changes | {
        other: size
        for axis, size in changes.items()
        for other in given
        if other[1] == axis[1] and given[other] == given[axis]
    }


def _axes(inputs: Inputs) -> dict[Axis, int]:
    return {(at, axis): n for at, shape in enumerate(inputs.shapes) for axis, n in enumerate(shape)}


def _with(inputs: Inputs, changes: dict[Axis, int]) -> Inputs:
    shapes = enumerate(inputs.shapes)
    return inputs.resized([[changes.get((at, a), n) for a, n in enumerate(s)] for at, s in shapes])
