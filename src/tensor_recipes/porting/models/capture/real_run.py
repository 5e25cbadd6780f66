"""Watches a plain run of the model, for what needs values or lasts beyond the call."""

import pickle
import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.weak import WeakIdKeyDictionary

from tensor_recipes.frameworks.common.paths import joined
from tensor_recipes.frameworks.live import is_native
from tensor_recipes.porting.models.capture.places import place_of
from tensor_recipes.porting.models.capture.settings import (
    assigned_since,
    changed_settings,
    follows_the_mode,
    held_by,
    settings_of,
)
from tensor_recipes.porting.models.capture.watching import (
    ASKS_FORM,
    DROPOUTS,
    READS_VALUES,
    Watcher,
    dropout_rate,
    is_layer_drop,
)
from tensor_recipes.porting.models.graph import Place
from tensor_recipes.porting.names import listed
from tensor_recipes.porting.nesting import leaves, opened

_DRAWS_IN_TRAINING = (
    "in training it draws from `random` or `np.random`, and a port would keep one outcome. "
    "Draw with `torch.rand`, and choose with `torch.where`"
)
_PLAIN = (int, float, str, slice, torch.dtype)


@dataclass
class Log:
    """Of a real run. A key is a module and a place in its source."""

    calls: list[Any] = field(default_factory=list)
    answers: dict[Any, list[Any]] = field(default_factory=lambda: defaultdict(list))
    dropout_rates: dict[Any, float] = field(default_factory=dict)
    draws_in_python: bool = False  # From `random` or `np.random`, which no export sees.
    own_gradients: set[str] = field(default_factory=set)
    gradient_hooks: set[str] = field(default_factory=set)  # Where each is put on a tensor.
    # By their ids, PyTorch's layers that were called with other settings or in the other mode.
    changed_layers: dict[int, tuple[Place, list[str]]] = field(default_factory=dict)
    in_other_mode: set[int] = field(default_factory=set)
    switches_gradients: set[str] = field(default_factory=set)  # Where, of a parameter.
    # By the module's id and the name: the tensors that it read, and what it left changed.
    read: set[tuple[int, str]] = field(default_factory=set)
    assigned: dict[tuple[int, str], Any] = field(default_factory=dict)
    counters: list[str] = field(default_factory=list)  # Numbers that training changes.
    ties: list[Any] = field(default_factory=list)  # Pairs of axes of the inputs that are one size.
    # The run in training, if it makes other calls; or why there is none.
    in_training: "Log | str | None" = None


class RealRun(Watcher):
    def __init__(self, model: Any, training: bool) -> None:
        super().__init__(model)
        self.log, self.training = Log(), training
        self._settings = {id(x): settings_of(x) for x in model.modules() if is_native(x)}
        self._numbers, self._count = WeakIdKeyDictionary(), count()

    @contextmanager
    def watching(self) -> Iterator[None]:
        held, generators = held_by(self.model), _state_of_generators()
        with super().watching():
            yield
        self.log.draws_in_python = _state_of_generators() != generators
        tensors = {key: x for key, x in held.items() if torch.is_tensor(x)}
        self.log.read = {key for key, x in tensors.items() if x in self._numbers}
        self.log.assigned = assigned_since(held, self.model)

    def before_call(self, module: Any) -> None:
        if id(module) not in self._settings:
            return
        if changed := changed_settings(module, self._settings[id(module)]):
            self.log.changed_layers[id(module)] = place_of(self.frames()), changed
        if module.training != self.training and follows_the_mode(module):
            self.log.in_other_mode.add(id(module))

    def call_module(self, module: Any, forward: Any, args: Any, kwargs: Any) -> Any:
        self.log.calls.append(id(module))
        result = forward(*args, **kwargs)
        self.log.calls.append(self._described(opened(result)))
        return result

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        result = func(*args, **kwargs)
        if name in ASKS_FORM:
            return result
        frames = self.frames()
        key = self.key(frames)
        attribute = func.__self__.__name__ if name == "__set__" else name.rstrip("_")
        if name == "register_hook":
            self.log.gradient_hooks.add(str(place_of(frames)))
        elif attribute == "requires_grad" and isinstance(args[0], nn.Parameter):
            self.log.switches_gradients.add(str(place_of(frames)))
        elif name in READS_VALUES:
            self.log.answers[key].append(result)
            self.log.calls.append((name, key))
        elif name == "contiguous":  # It may copy in one mode alone, as after attention.
            self._numbers[result] = self._number(args[0])
        elif (rate := dropout_rate(func, args, kwargs)) is not None:
            self.log.dropout_rates[key] = rate
            if func in DROPOUTS:  # Only in training is its result a new tensor.
                self._numbers[result] = self._number(args[0])
            else:
                self.log.calls.append(self._described((args[:4], kwargs | {"dropout_p": result})))
        elif not (is_layer_drop(name, args, frames) or _is_coin(name, result)):
            self.log.calls.append((name, key, self._described((args, kwargs, result))))
        return False if is_layer_drop(name, args, frames) else result

    def _described(self, tree: Any) -> dict[Any, Any]:
        """Equal in two runs only if the same tensors and plain values go the same way."""
        return {
            place: self._number(leaf) if torch.is_tensor(leaf) else repr(leaf)
            for place, leaf in leaves(tree).items()
            if torch.is_tensor(leaf) or isinstance(leaf, _PLAIN)
        }

    def _number(self, tensor: Any) -> Any:
        if tensor not in self._numbers:
            self._numbers[tensor] = next(self._count)
        return self._numbers[tensor]


def add_training(log: Log, training: Log, model: Any) -> None:
    """Adds to the log of a run in evaluation mode what the run in training shows."""
    log.in_training = training if training.calls != log.calls else None
    log.dropout_rates, log.gradient_hooks = training.dropout_rates, training.gradient_hooks
    log.in_other_mode |= training.in_other_mode
    log.switches_gradients |= training.switches_gradients
    paths = {id(module): path for path, module in model.named_modules()}
    state = []
    for key, new in training.assigned.items():
        name = f"`{joined(paths[key[0]], key[1])}`"
        if key in log.read | training.read:
            state.append(name)
        elif not torch.is_tensor(new) and new != log.assigned.get(key):
            log.counters.append(name)
    if training.draws_in_python:
        log.in_training = _DRAWS_IN_TRAINING
    elif state:
        log.in_training = (
            f"in training it assigns to {listed(state)}, so it keeps state between calls"
        )


def _is_coin(name: str, result: Any) -> bool:
    return name == "rand" and result.ndim == 0


def _state_of_generators() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state(legacy=False)))
