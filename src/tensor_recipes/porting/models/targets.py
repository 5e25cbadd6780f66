"""How a whole model is spelled in each framework. Its layers are the translator's."""

import ast
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

from tensor_recipes.errors import PortingError
from tensor_recipes.frameworks.common.framework import Framework
from tensor_recipes.frameworks.table import FRAMEWORKS, framework_named

Spelling = str | tuple[str, str]  # For both, or for MindSpore and for Keras.


@dataclass(frozen=True)
class Target:
    framework: Framework
    model: str  # The base class of the whole model.
    layers: str  # Templates for `str.format`, here and below.
    sequence: str
    run_sequence: str
    weight: str
    dtype: str
    training: str
    end_of_init: str

    @property
    def is_keras(self) -> bool:
        return self.framework.channels_last

    def require_framework(self) -> None:
        if not find_spec(self.framework.name):
            raise PortingError(f"The port is run to check it, so install {self.framework.name}.")

    def dtype_of(self, name: str) -> str:
        return self.dtype.format("bool_" if name == "bool" and not self.is_keras else name)

    def spell(self, spelling: Spelling) -> str:
        return spelling if isinstance(spelling, str) else spelling[self.is_keras]

    @cached_property
    def helpers(self) -> dict[str, str]:
        """The functions that a written model may call, by name."""
        text = (files(__package__) / "helpers" / f"{self.framework.name}.txt").read_text("utf-8")
        functions = (node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef))
        return {node.name: ast.get_source_segment(text, node) or "" for node in functions}

    @cached_property
    def own_attributes(self) -> frozenset[str]:
        """The names that its models keep for themselves, such as `output` in Keras."""
        package: Any = import_module(self.framework.name)
        empty = package.Model() if self.is_keras else package.nn.Cell()
        compiled = ("optimizer", "loss", "history", "inputs", "outputs", "stop_training")
        return frozenset((*dir(type(empty)), *vars(empty), *compiled * self.is_keras))


_TARGETS = (
    Target(
        FRAMEWORKS["mindspore"],
        model="nn.Cell",
        layers="nn.CellList({0})",
        sequence="nn.SequentialCell({0})",
        run_sequence="{0}({1})",
        weight="ms.Parameter(ops.{fill}({shape}{dtype}){frozen})",
        dtype="ms.{0}",
        training="self.training",
        end_of_init="",
    ),
    Target(
        FRAMEWORKS["keras"],
        model="keras.Model",
        layers="{0}",
        sequence="{0}",
        run_sequence="in_turn({0}, {1})",
        weight='self.add_weight({shape}, "{fill}"{dtype}{frozen})',
        dtype='"{0}"',
        training="training",
        end_of_init="self.built = True",
    ),
)


def target_named(name: object) -> Target:
    try:
        framework = framework_named(name)
    except ValueError:
        framework = None
    for target in _TARGETS:
        if target.framework is framework:
            return target
    raise PortingError(f'`to` must be "mindspore" or "keras", not {name!r}.')
