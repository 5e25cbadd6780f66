"""Notices a `forward` that changes a module's attributes, or a layer's settings or mode."""

import inspect
from functools import cache
from typing import Any

import torch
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


def held_by(model: Any) -> dict[tuple[int, str], Any]:
    """The buffers, and the attributes that are tensors or numbers, by module's id and name."""
    return {
        (id(module), name): value
        for module in model.modules()
        for name, value in (vars(module) | module._buffers).items()
        if isinstance(value, torch.Tensor | int | float) and name != "training"
    }


def assigned_since(before: dict[tuple[int, str], Any], model: Any) -> dict[tuple[int, str], Any]:
    """The new values. One that was only moved or cast, as by `.to`, is not new."""

    def is_same(old: Any, new: Any) -> bool:
        if torch.is_tensor(old) and torch.is_tensor(new):
            return old is new or torch.equal(old.to(new), new)
        return type(old) is type(new) and old == new

    now = held_by(model)
    return {key: now[key] for key in before if key in now and not is_same(before[key], now[key])}


@cache
def _arguments(kind: type) -> frozenset[str]:
    """With those of its bases, since a recurrent layer takes `**kwargs`."""
    bases = (base for base in kind.__mro__ if base not in nn.Module.__mro__)
    return frozenset(name for base in bases for name in inspect.signature(base).parameters)
