"""Runs the written source, and gives its model the original's weights."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from tensor_recipes.frameworks.common.paths import joined
from tensor_recipes.frameworks.common.runtime import Array
from tensor_recipes.frameworks.live import is_model, runtime_of
from tensor_recipes.frameworks.torch import runtime as pytorch
from tensor_recipes.porting.models.writing import Draft


def imported(draft: Draft) -> Any:
    module = ModuleType("model")
    exec(compile(draft.code, "model.py", "exec"), vars(module))
    return module


def weights_for(draft: Draft, module: Any) -> dict[str, Array]:
    """Under their paths in the port, and in its layout."""
    port, root = getattr(module, draft.class_name)(), draft.members.root
    runtime, weights = runtime_of(port, "port"), {}
    for member in root.walk():
        route = member.route_from(root)
        if not member.leaf:
            for key, tensor in member.weights.items():
                weights[joined(*route, member.names[key])] = pytorch.read(tensor)
            continue
        layer = port
        for key in route:
            layer = layer[int(key)] if key.isdigit() else getattr(layer, key)
        member.leaf.copy_weights_to(layer, vars(module))
        named = (
            _keras_weights(layer) if member.leaf.target.is_keras else layer.parameters_and_names()
        )
        weights |= {joined(*route, name): runtime.read(tensor) for name, tensor in named}
    return {name: np.array(values, order="C") for name, values in weights.items()}


def loaded(module: Any, weights: dict[str, Array]) -> Any:
    """As the reader will get it: from a file, through `load`."""
    with tempfile.TemporaryDirectory() as folder:
        save_file(weights, path := Path(folder, "weights.safetensors"))
        return module.load(path)


def _keras_weights(layer: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if hasattr(layer, "layers"):
        parts = {f"layers.{at}": part for at, part in enumerate(layer.layers)}
    else:
        # On the PyTorch back end, a layer keeps its children as a module does.
        held = {**vars(layer), **vars(layer).get("_modules", {})}
        parts = {name: x for name, x in held.items() if is_model(x) and not name.startswith("_")}
    inner = {id(weight) for part in parts.values() for weight in part.weights}
    yield from ((joined(path, w.name), w) for w in layer.weights if id(w) not in inner)
    for name, part in parts.items():
        yield from _keras_weights(part, joined(path, name))
