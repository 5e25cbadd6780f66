"""The example's tensors, and the same example at other sizes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from tensor_recipes.errors import PortingError
from tensor_recipes.frameworks.live import as_array
from tensor_recipes.frameworks.torch import runtime
from tensor_recipes.porting.running import Example

_TENSOR = object()


@dataclass(frozen=True)
class Inputs:
    given: Example  # With a mark in the place of each tensor.
    tensors: tuple[Any, ...]
    originals: tuple[Any, ...]  # Every size is made from these, so a size has one set of values.

    @classmethod
    def of(cls, given: Example, device: Any) -> "Inputs":
        tensors: list[Any] = []

        def collect(leaf: Any) -> Any:
            if (array := as_array(leaf)) is None:
                return leaf
            if array.dtype.kind not in "biuf" or not array.size:
                what = f"{array.dtype} values" if array.size else "an empty tensor"
                raise PortingError(f"The example must hold real numbers, not {what}.")
            tensor = runtime.make(array).to(device)
            tensors.append(tensor.float() if tensor.is_floating_point() else tensor)
            return _TENSOR

        return cls(given.converted(collect), tuple(tensors), tuple(tensors))

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [tuple(tensor.shape) for tensor in self.tensors]

    def copies(self) -> list[Any]:
        """A model may change its input in place."""
        return [tensor.clone() for tensor in self.tensors]

    def example(self, tensors: Iterable[Any] | None = None) -> Example:
        each = iter(self.copies() if tensors is None else tensors)
        return self.given.converted(lambda leaf: next(each) if leaf is _TENSOR else leaf)

    def resized(self, shapes: Sequence[Sequence[int]]) -> "Inputs":
        """Values are cut off or repeated, so that token numbers and masks stay valid."""
        return replace(self, tensors=tuple(map(_resized, self.originals, shapes)))


def _resized(original: Any, shape: Sequence[int]) -> Any:
    tensor = original
    for axis, size in enumerate(shape):
        taken = torch.arange(size, device=tensor.device) % tensor.shape[axis]
        tensor = tensor.index_select(axis, taken)
    if not tensor.is_floating_point():
        return tensor
    # Exact copies would be ties, which each framework's `topk` and `sort` break in its own way.
    factors = 1 - torch.rand(shape, generator=torch.Generator().manual_seed(0)) / 10
    factors[tuple(map(slice, original.shape))] = 1
    return torch.where(tensor == tensor.round(), tensor, tensor * factors.to(tensor))
