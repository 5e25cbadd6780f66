"""Runs a PyTorch model, and captures it with `torch.export`. The model is left as it was."""

import copy
import gc
import logging
import random
import traceback
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from functools import partial
from io import StringIO
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import nn
from torch.distributions import Distribution
from torch.fx.traceback import preserve_node_meta

from tensor_recipes.frameworks.torch import runtime
from tensor_recipes.porting.models.capture.conversions import (
    Namespaces,
    NewConversion,
    symbolic_conversions,
)
from tensor_recipes.porting.models.capture.exporting import Event, Export
from tensor_recipes.porting.models.capture.places import is_model_source
from tensor_recipes.porting.models.capture.reading import GraphReader
from tensor_recipes.porting.models.capture.real_run import Log, RealRun
from tensor_recipes.porting.models.capture.shortcuts import quick_answers
from tensor_recipes.porting.models.examples import Inputs
from tensor_recipes.porting.models.graph import Graph, Place, Problem, UnportableError
from tensor_recipes.porting.names import listed, raised
from tensor_recipes.porting.nesting import attributes_of, leaves, mapped

_CHANGED = (
    "the model changes this layer's {} while it runs. Use a layer for each setting, or pass "
    "the setting to the layer's function in `torch.nn.functional`"
)


@contextmanager
def borrowed(model: Any, training: bool = False) -> Iterator[None]:
    """Sets the mode, and puts back whatever a run changes."""
    with ExitStack() as stack:
        for module in model.modules():
            own = vars(module)
            stack.callback(_restore, own, dict(own))
            for held in own.values():
                if type(held) in (list, dict, OrderedDict):  # A run may add hooks, too.
                    stack.callback(_restore, held, copy.copy(held))
            module.training = training
        for weight in model.parameters():
            stack.callback(_set_requires_grad, weight, weight.requires_grad)
        # Their checks of their arguments read values, and change no result.
        stack.enter_context(patch.object(Distribution, "_validate_args", False))
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))
        stack.enter_context(runtime.undisturbed(model))
        yield


@contextmanager
def weights_kept(model: Any) -> Iterator[Callable[[], None]]:
    """Undoes changes in place, at the end and when its function is called.

    It copies every weight, so it is not a part of `borrowed`.
    """
    before = [(weight, weight.detach().clone()) for weight in model.parameters()]

    @torch.inference_mode()
    def undo() -> None:
        for weight, values in before:
            if not torch.equal(weight, values):
                weight.data.copy_(values)

    try:
        yield undo
    finally:
        undo()


def run(model: Any, inputs: Inputs) -> Any:
    """The tensors and plain values that the model returns, in tuples and dicts."""
    example = inputs.example()
    return returned(model(*example.args, **example.kwargs))


def returned(result: Any) -> Any:
    """Without the objects inside it, such as a cache."""

    def kept(tree: Any) -> Any:
        if isinstance(tree, tuple | list):
            return tuple(kept(item) for item in tree if not _is_object(item))
        if isinstance(tree, dict):
            return {key: kept(item) for key, item in tree.items() if not _is_object(item)}
        return kept(vars(tree)) if hasattr(tree, "__dataclass_fields__") else tree

    return kept(dict(attributes_of(result)) or result)


def watch(model: Any, inputs: Inputs, training: bool) -> Log:
    watcher = RealRun(model, training)
    example = inputs.example()
    tensors = [*model.parameters(), *leaves((example.args, example.kwargs)).values()]
    can_train = not any(torch.is_tensor(x) and x.is_inference() for x in tensors)
    with (
        borrowed(model, training),
        torch.set_grad_enabled(training and can_train),
        watcher.watching(),
    ):
        model(*example.args, **example.kwargs)
    if changed := watcher.log.changed_layers:
        names = {id(layer): name for name, layer in reversed(runtime.layers(model).items())}
        problems = [
            Problem(names[layer], place, _CHANGED.format(listed(f"`{name}`" for name in settings)))
            for layer, (place, settings) in changed.items()
        ]
        raise UnportableError(problems, training)
    return watcher.log


def capture(
    model: Any, inputs: Inputs, log: Log, converting: Namespaces, training: bool = False
) -> Graph:
    """Adds to `converting` the namespaces in which the source makes a size a Python number."""
    try:
        while True:
            with symbolic_conversions(converting.values()), suppress(NewConversion):
                return _export(Export(model, log, converting), inputs, training)
    except UnportableError:
        if not converting:
            raise
    return _export(Export(model, log, None), inputs, training)


def _export(watcher: Export, inputs: Inputs, training: bool) -> Graph:
    model = watcher.model
    names = {id(layer): name for name, layer in reversed(runtime.layers(model).items())}
    free = [
        {axis: torch.export.Dim.AUTO for axis, size in enumerate(shape) if size > 1}
        for shape in inputs.shapes
    ]
    with borrowed(model, training), torch.enable_grad(), preserve_node_meta(), _quiet():
        try:
            with quick_answers():
                exported = torch.export.export(
                    _Flat(watcher, inputs), (inputs.copies(),), dynamic_shapes=[free], strict=False
                )
        except Exception as error:
            raise UnportableError(_why_not(error, watcher, names), training) from error
    return GraphReader(exported, watcher, names).graph(inputs.shapes)


class _Flat(nn.Module):
    """Takes a list of tensors, so that the model may take and return any container."""

    def __init__(self, watcher: Export, inputs: Inputs) -> None:
        super().__init__()
        self.model = watcher.model
        self.run = partial(_watched, watcher, inputs)

    def forward(self, tensors: list[Any]) -> Any:
        return self.run(tensors)


def _watched(watcher: Export, inputs: Inputs, tensors: list[Any]) -> Any:
    example, flat = inputs.example(tensors), list[Any]()
    for at, tensor in enumerate(tensors):
        free = {axis: n for axis, n in enumerate(tensor.shape) if isinstance(n, torch.SymInt)}
        watcher.symbols |= {size.node.expr: (at, axis) for axis, size in free.items()}
    for a, b in watcher.log.ties:
        torch._check(tensors[a[0]].shape[a[1]] == tensors[b[0]].shape[b[1]])
    with watcher.watching():
        result = returned(whole := watcher.model(*example.args, **example.kwargs))
        watcher.drops_objects = any(
            _is_object(x) and x is not whole for x in leaves(whole).values()
        )
        watcher.events.append(Event("return", Place(), result=watcher.marked(result)))
    mapped(result, flat.append)
    return [leaf for leaf in flat if torch.is_tensor(leaf)]


def _why_not(error: Exception, watcher: Export, names: dict[int, str]) -> list[Problem]:
    frames = traceback.extract_tb(error.__traceback__)
    places = [Place(f.filename, f.lineno or 0) for f in frames if is_model_source(f.filename)]
    cause = f"torch.export stopped with {raised(error)}. Rewrite this step, or move it out"
    cause = error.problems[0].cause if isinstance(error, UnportableError) else cause
    problems, open_modules = [], [watcher.model]
    for event in watcher.events:
        if event.kind == "enter":
            open_modules.append(event.module)
        elif event.kind == "leave":
            open_modules.pop()
        elif event.problem:
            problems.append(Problem(names[id(open_modules[-1])], event.place, event.problem))
    return [*problems, Problem(names[id(open_modules[-1])], [Place(), *places][-1], cause)]


def _is_object(value: Any) -> bool:
    plain = (torch.Tensor, tuple, list, dict, int, float, str, torch.SymInt, torch.SymFloat)
    return not (value is None or isinstance(value, plain) or hasattr(value, "__dataclass_fields__"))


def _set_requires_grad(weight: Any, flag: bool) -> None:
    if weight.requires_grad != flag:
        weight.requires_grad = flag


def _restore(container: Any, before: Any) -> None:
    container.clear()
    (container.update if isinstance(container, dict) else container.extend)(before)


@contextmanager
def _quiet() -> Iterator[None]:
    """The export warns of what we handle, and prints its half-made graph when it fails."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(redirect_stderr(StringIO()))
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.ERROR)
        # It makes many small objects, and each collection walks all of three frameworks.
        stack.callback(gc.enable if gc.isenabled() else gc.disable)
        gc.disable()
        yield
