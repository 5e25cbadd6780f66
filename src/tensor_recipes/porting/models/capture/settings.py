"""Notices a `forward` that changes the settings or the mode of one of PyTorch's layers."""

import inspect
from functools import cache
from typing import Any

from torch import nn

from tensor_recipes.frameworks.torch import runtime


def settings_of(layer: Any) -> dict[str, Any]:
    """The attributes that are named after arguments of its class."""
    own = vars(layer)
    names = _arguments(getattr(nn, runtime.built_in_name(layer), nn.Module))
    plain = (int, float, str, tuple, type(None))
    return {name: own[name] for name in names if name in own and isinstance(own[name], plain)}


def changed_settings(layer: Any, before: dict[str, Any]) -> list[str]:
    own = vars(layer)
    return sorted(name for name, value in before.items() if own.get(name) != value)


def follows_the_mode(layer: Any) -> bool:
    is_set_to = any(map(vars(layer).get, ("dropout", "track_running_stats")))
    return is_set_to or "Dropout" in runtime.built_in_name(layer)


@cache
def _arguments(kind: type) -> frozenset[str]:
    """With those of its bases, since a recurrent layer takes `**kwargs`."""
    bases = (base for base in kind.__mro__ if base not in nn.Module.__mro__)
    return frozenset(name for base in bases for name in inspect.signature(base).parameters)
