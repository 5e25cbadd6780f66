"""What a capture took for granted about sizes, and whether the port must refuse the others.

A branch of the model's own is guarded. An exception is one that singles out a size, as
`if length == 1` does: the port is tried at that size, and is left unguarded if it agrees.
What PyTorch's operators assumed is tried in the same way.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import sympy
from torch.utils._sympy.functions import Mod, PythonMod
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

from tensor_recipes.porting.models.checking import Checker, Original
from tensor_recipes.porting.models.examples import Inputs
from tensor_recipes.porting.models.graph import Branch, Graph, Place
from tensor_recipes.porting.models.sizing import Sizing, holds, needlessly_fixed
from tensor_recipes.porting.models.writing import Guards
from tensor_recipes.porting.models.writing.interface import Interface
from tensor_recipes.porting.models.writing.sizes import SizePrinter

_LONGEST_FORMULA = 80
_LARGEST_LISTED = 4096
_MOST_RUNS = 6


@dataclass
class Condition:
    holds: Any
    place: Place | None  # Of the model's own branch.
    beyond: Inputs | None  # An input that breaks it, and that the original takes.
    is_guarded: bool
    is_untried: bool = False


class Conditions:
    def __init__(self, graphs: list[Graph], inputs: Inputs, original: Original) -> None:
        self.graph, self.inputs, self.original = graphs[0], inputs, original
        self.sizing = Sizing(self.graph, inputs)
        self.all: dict[Any, Condition] = {}
        for graph in graphs:
            for _, branch in graph.branches():
                self._add(branch.holds, branch.place)
        for assumed in self.graph.assumed:
            self._add(assumed, None)
        for symbol in self.graph.sizes:
            self._add(sympy.Ne(symbol, 1), None)

    def _add(self, condition: Any, place: Place | None) -> None:
        if condition in self.all or _is_certain(condition):
            return
        sizes = self.sizing.violating(condition)
        if sizes and self.sizing.is_too_large(sizes):  # It cannot be tried, so it is refused.
            self.all[condition] = Condition(condition, place, None, True, is_untried=True)
            return
        beyond = self.sizing.at(sizes) if sizes else None
        beyond = beyond if beyond and self.original.runs_on(beyond) else None
        if place:
            is_guarded = not (beyond and singles_out(condition)) and not (
                sizes and set(sizes.values()) == {1}
            )
        else:  # An upper limit that the original has too, such as its number of positions.
            is_guarded = not beyond and isinstance(condition, sympy.Le) and condition.lhs.is_Symbol
        self.all[condition] = Condition(condition, place, beyond, is_guarded)

    def guarded(self) -> list[Any]:
        return [each.holds for each in self.all.values() if each.is_guarded]

    def guards(self, in_training: str, runs_eagerly: bool) -> Guards:
        def on_branch(branch: Branch) -> str | None:
            is_guarded = branch.holds in self.all and self.all[branch.holds].is_guarded
            return (
                f"This size takes a branch that was not ported ({branch.place})."
                if is_guarded
                else None
            )

        on_input = {
            each.holds: not (each.beyond or each.is_untried)
            for each in self.all.values()
            if each.is_guarded and not each.place
        }
        return Guards(on_branch, on_input, in_training, runs_eagerly)

    def try_beyond(self, checker: Checker) -> bool:
        """Guards each condition beyond which the port differs, and says whether there was one."""
        differs: dict[str, bool] = {}
        before = self.guarded()
        for each in self.all.values():
            if each.beyond and not each.is_guarded and self._meets(each.beyond, before):
                if (key := str(each.beyond.shapes)) not in differs:
                    differs[key] = bool(checker.difference(each.beyond))
                each.is_guarded = differs[key]
        if any(differs.values()):
            self._drop_needless_guards()
        return any(differs.values())

    def _drop_needless_guards(self) -> None:
        """Each operator after a reshape repeats its condition, in ever longer formulas."""
        kept: list[Any] = []
        guards = (each for each in self.all.values() if each.is_guarded and not each.place)
        for each in sorted(guards, key=lambda each: len(str(each.holds))):
            if len(str(each.holds)) <= _LONGEST_FORMULA or self.sizing.violating(each.holds, kept):
                kept.append(each.holds)
            else:
                each.is_guarded, each.beyond = False, None

    def _meets(self, inputs: Inputs, conditions: list[Any]) -> bool:
        sizes = {symbol: inputs.shapes[at][axis] for symbol, (at, axis) in self.graph.axes.items()}
        return all(holds(condition, sizes) for condition in conditions)

    def notes(self, interface: Interface) -> Iterator[str]:
        def written(condition: Any) -> str:
            return SizePrinter(interface.size_names.get).as_text(condition)

        def all_of(needs: list[Any]) -> str:
            text = " and ".join(map(written, needs))
            symbols = set().union(*(need.free_symbols for need in needs))
            if len(text) <= _LONGEST_FORMULA or len(symbols) > 1:
                return text
            (symbol,) = symbols
            return f"{written(symbol)} is {_values(symbol, self.graph.sizes[symbol], needs)}"

        by_place: dict[str, list[Any]] = defaultdict(list)
        for each in self.all.values():
            if each.is_guarded and each.place and (each.beyond or each.is_untried):
                by_place[str(each.place)].append(each.holds)
            elif each.is_guarded and (each.beyond or not each.place):
                yield f"The port raises unless {all_of([each.holds])}."
            elif each.place and each.beyond:
                yield (
                    f"The original takes another branch at {each.place} if {written(~each.holds)}. "
                    "The port was tried there, and agrees."
                )
        for line, needs in by_place.items():
            yield (
                f"The original branches on a size at {line}. The port has one branch, and raises "
                f"unless {all_of(needs)}."
            )
        for at, axis in needlessly_fixed(self.graph, self.inputs, self.original):
            places = (
                f" ({branch.place})"
                for _, branch in self.graph.branches()
                if (at, axis) in map(self.graph.axes.get, branch.asked.free_symbols)
            )
            yield (
                f"The original's code depends on the size of {interface.input_names[at]} on axis "
                f"{axis}{next(places, '')}, so the port takes only {self.inputs.shapes[at][axis]}."
            )


def _values(symbol: Any, example: int, needs: list[Any]) -> str:
    """In place of a formula that several strides have made too long to read."""
    tried = range(1, _LARGEST_LISTED + 2 * example)
    good = [n for n in tried if all(holds(need, {symbol: n}) for need in needs)]
    runs = [
        [n for _, n in run] for _, run in groupby(enumerate(good), lambda pair: pair[1] - pair[0])
    ]
    parts = [f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs]
    if runs and runs[-1][-1] == tried[-1]:
        parts[-1] = f"{runs[-1][0]} or more"
    return ", ".join(parts[:_MOST_RUNS]) + ", and so on" * (len(parts) > _MOST_RUNS)


def _is_certain(condition: Any) -> bool:
    ranges = dict.fromkeys(condition.free_symbols, ValueRanges(1, int_oo))
    return not ranges or bound_sympy(condition, ranges).lower == sympy.true


def singles_out(condition: Any) -> bool:
    """Whether it is false at one size alone, unlike `size % 2 != 0`."""
    return isinstance(condition, sympy.Ne) and not condition.has(Mod, PythonMod)
