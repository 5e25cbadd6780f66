"""Writes an expression in the input's sizes with the sizes of the tensors at hand."""

import ast
from collections.abc import Callable, Iterable
from typing import Any

import sympy
from torch.utils._sympy.printers import PythonPrinter


class SizePrinter(PythonPrinter):
    """`known` gives code for a size that needs no arithmetic, and `at_hand` lists such sizes."""

    def __init__(self, known: Callable[[Any], str | None], at_hand: Iterable[Any] = ()) -> None:
        super().__init__()
        self.known, self.at_hand = known, list(at_hand)

    def as_text(self, expr: Any) -> str:
        """Without the brackets that it does not need."""
        return ast.unparse(ast.parse(self.doprint(expr)))

    def _print(self, expr: Any, **settings: Any) -> str:
        if not isinstance(expr, sympy.Basic) or not expr.free_symbols:
            return str(super()._print(expr, **settings))
        if code := self.known(expr):
            return code
        # SymPy multiplies out, so that `height * width` may no longer show its factors.
        if isinstance(expr, sympy.Add):
            for size in (size for size in self.at_hand if isinstance(size, sympy.Add)):
                if (gap := sympy.expand(expr - size)).is_Integer:
                    return f"({self.known(size)} {'-' if gap < 0 else '+'} {abs(gap)})"
                rest = sympy.cancel(expr / size)
                if rest.is_Integer or rest in self.at_hand:
                    return f"({self.known(size)} * {self._print(rest)})"
        return f"({super()._print(expr, **settings)})"

    def _print_Add(self, expr: Any, order: Any = None) -> str:
        terms = sorted(
            expr.args, key=lambda term: (term.could_extract_minus_sign(), term.is_number)
        )
        signed = (
            f"- {self._print(-term)}"
            if term.could_extract_minus_sign()
            else f"+ {self._print(term)}"
            for term in terms
        )
        return " ".join(signed).removeprefix("+ ")

    def _print_Mul(self, expr: Any) -> str:
        return " * ".join(f"({self._print(factor)})" for factor in expr.args)

    def _print_ToFloat(self, expr: Any) -> str:
        return self._print(expr.args[0])

    def _print_OpaqueUnaryFn_sqrt(self, expr: Any) -> str:
        return f"({self._print(expr.args[0])}) ** 0.5"

    def _print_And(self, expr: Any) -> str:
        return " and ".join(map(self._print, expr.args))

    def _print_Or(self, expr: Any) -> str:
        return " or ".join(map(self._print, expr.args))

    def _print_Not(self, expr: Any) -> str:
        return f"not {self._print(expr.args[0])}"
