"""Answers the export's questions about derived sizes by trying them, and not by algebra.

After a few strides a size is a nest of floor divisions, and each operator asks SymPy whether it is
positive, or 1, or equal to another. That is most of an export's time. A question that gets one
answer at the example's sizes and at many others is taken as settled; PyTorch gets the rest.
The model's own branches are noted and guarded whatever is answered here.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any
from unittest.mock import patch

import numpy as np
import sympy
from torch.fx.experimental.symbolic_shapes import DimConstraints, ShapeEnv
from torch.utils._sympy.functions import FloorDiv

_TRIALS = 256
_OCTAVES = (-4, 7)  # From a sixteenth of the example to 128 times it.
_FUNCTIONS: dict[str, Any] = {
    **{"Add": operator.add, "Mul": operator.mul, "Pow": operator.pow},
    **{"FloorDiv": operator.floordiv, "CleanDiv": operator.floordiv},
    **{"Mod": operator.mod, "PythonMod": operator.mod, "Max": np.maximum, "Min": np.minimum},
    **{
        "Equality": operator.eq,
        "Unequality": operator.ne,
        "And": operator.and_,
        "Or": operator.or_,
    },
    **{"LessThan": operator.le, "StrictLessThan": operator.lt},
    **{"GreaterThan": operator.ge, "StrictGreaterThan": operator.gt},
}


class _Trials:
    """An expression's values at the example's sizes, and at seeded others."""

    def __init__(self) -> None:
        self._known: dict[Any, tuple[Any, Any]] = {}
        self._random = np.random.default_rng(0)

    def answers(self, question: Any, example: dict[Any, Any]) -> set[bool]:
        try:
            values, counts = self._tried(question, example)
        except (KeyError, ZeroDivisionError):  # It is no plain arithmetic.
            return set()
        return set(values[counts])

    def _tried(self, expression: Any, example: dict[Any, Any]) -> tuple[Any, Any]:
        """With the trials that count: as in the export, no size may shrink to 1."""
        if expression.is_Integer:
            return int(expression), True
        if expression in self._known:
            return self._known[expression]
        if expression.is_Symbol:
            size = int(example[expression])
            sizes = size * np.exp2(self._random.uniform(*_OCTAVES, _TRIALS))
            values = np.array([size, *map(int, sizes + 2)], dtype=object)
            counts = np.ones(len(values), bool)
        else:
            function = _FUNCTIONS[type(expression).__name__]
            parts, masks = zip(*(self._tried(x, example) for x in expression.args), strict=True)
            values, counts = reduce(function, parts), reduce(operator.and_, masks)
            if isinstance(expression, FloorDiv):
                counts = counts & (values >= min(values[0], 2))
                values = np.where(counts, values, values[0])
        self._known[expression] = values, counts
        return values, counts


@contextmanager
def quick_answers() -> Iterator[None]:
    by_algebra, trials = ShapeEnv._maybe_evaluate_static, _Trials()

    def answer(shapes: Any, question: Any, **settings: Any) -> Any:
        if (question.is_Relational or question.is_Boolean) and question.has(FloorDiv):
            answers = trials.answers(question, getattr(shapes, "backed_var_to_val", {}))
            if len(answers) == 1:
                return sympy.true if answers.pop() else sympy.false
        return by_algebra(shapes, question, **settings)

    vars(answer).update(vars(by_algebra))  # PyTorch clears its cache.
    with (
        patch.object(ShapeEnv, "_maybe_evaluate_static", answer),
        patch.object(sympy, "simplify", partial(_on_the_surface, sympy.simplify)),
        # It only words advice, and raises on a guard that SymPy cannot solve.
        patch.object(DimConstraints, "solve"),
    ):
        yield


def _on_the_surface(simplify: Callable[..., Any], expression: Any, **settings: Any) -> Any:
    """Each division of sizes would simplify all the divisions inside it again, for minutes."""
    names: dict[Any, Any] = {}
    for part in (parts := sympy.preorder_traversal(expression)):
        if part.is_Function:
            names.setdefault(part, sympy.Symbol(f"inner_{len(names)}", integer=True))
            parts.skip()
    simplified = simplify(expression.xreplace(names), **settings)
    return simplified.xreplace({name: part for part, name in names.items()})
