"""Keeps a size symbolic where the model's source makes it a Python number.

`int(x.shape[2])`, `len(x)` and `math.sqrt(n)` would each fix the size at the example's.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch

Namespaces = dict[int, dict[str, Any]]  # By their ids.


class NewConversion(BaseException):
    """Stops an export, so that it can start again. The model's own `except` must not catch it."""


class _Conversion(type):
    """Of a class that stands for `int` or `float`, in `isinstance` too."""

    def __call__(cls, *given: Any) -> Any:
        (own,) = cls.__bases__
        if given and isinstance(given[0], torch.SymInt | torch.SymFloat):
            symbolic: Any = torch.sym_int if own is int else torch.sym_float
            return symbolic(given[0])
        return own(*given)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, cls.__bases__)


_STAND_INS = {
    "int": _Conversion("int", (int,), {}),
    "float": _Conversion("float", (float,), {}),
    "len": lambda value: value.shape[0] if torch.is_tensor(value) else len(value),
}


@contextmanager
def symbolic_conversions(namespaces: Iterable[dict[str, Any]]) -> Iterator[None]:
    """In these global namespaces, for a while."""
    roots = SimpleNamespace(**vars(math) | {"sqrt": torch.sym_sqrt})
    with ExitStack() as stack:
        for kind in (torch.SymInt, torch.SymFloat):  # `np.sqrt` calls this method.
            stack.enter_context(patch.object(kind, "sqrt", torch.sym_sqrt, create=True))
        for names in namespaces:
            for key in _STAND_INS.keys() - names.keys():
                names[key] = _STAND_INS[key]
                stack.callback(names.pop, key)
            if names.get("math") is math:
                names["math"] = roots
                stack.callback(names.update, math=math)
        yield
