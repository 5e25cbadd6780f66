"""Part of the `Runtime` of a framework whose layers are not known to spoil values."""

from collections.abc import Container
from typing import Any

from tensor_recipes.frameworks.common.runtime import Array


def known_fault(layer: Any, given: Array | None) -> str:
    return ""


def suspects(layer: Any) -> list[str]:
    return []


def least_tolerance(layer: Any, paired: Container[int]) -> float:
    return 0
