"""Recognize an activation by what it computes, whoever wrote it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensor_recipes.frameworks.common.runtime import Array, Runtime
from tensor_recipes.frameworks.live import as_array
from tensor_recipes.layers import Activation

_GRID = np.concatenate([np.linspace(-8, 8, 321), [-40, -20, 20, 40]]).astype(np.float32)
_SAMPLES = 512
# Above MindSpore's error in tanh, and below the gap between the two forms of GELU.
NEAR = 2.5e-4
_erf = np.vectorize(math.erf, otypes=[float])


def _sigmoid(x: Array) -> Array:
    return (1 + np.tanh(x / 2)) / 2  # type: ignore[no-any-return]


def _elu(x: Array, alpha: float = 1) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


_of = Activation.of
# Where several fit the values that were seen, the first is taken.
_FUNCTIONS: dict[Activation, Callable[[Array], Any]] = {
    _of("Identity"): lambda x: x,
    _of("ReLU"): lambda x: np.maximum(x, 0),
    _of("ReLU6"): lambda x: np.clip(x, 0, 6),
    _of("GELU", approximate="none"): lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
    _of("GELU", approximate="tanh"): lambda x: x * _sigmoid(1.5957691 * (x + 0.044715 * x**3)),
    _of("QuickGELU"): lambda x: x * _sigmoid(1.702 * x),
    _of("SiLU"): lambda x: x * _sigmoid(x),
    _of("Mish"): lambda x: x * np.tanh(np.logaddexp(x, 0)),
    _of("Tanh"): np.tanh,
    _of("Sigmoid"): _sigmoid,
    _of("Hardsigmoid"): lambda x: np.clip(x / 6 + 0.5, 0, 1),
    _of("Hardswish"): lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    _of("ELU", alpha=1.0): _elu,
    _of("SELU"): lambda x: 1.05070098 * _elu(x, 1.67326324),
    _of("Softplus", beta=1.0, threshold=20.0): lambda x: np.logaddexp(x, 0),
    _of("Softsign"): lambda x: x / (1 + abs(x)),
    _of("SquaredReLU"): lambda x: np.maximum(x, 0) ** 2,
}


def recognized(given: Array, result: Any) -> Activation | None:
    """The function that turns the one into the other, if it is a known one."""
    if not isinstance(result, np.ndarray) or given.shape != result.shape or not given.size:
        return None
    if given.dtype.kind != "f" or result.dtype.kind != "f":
        return None
    places = np.linspace(0, given.size - 1, min(given.size, _SAMPLES)).astype(int)
    places = np.append(places, [given.argmin(), given.argmax()])
    x, y = given.flat[places].astype(float), result.flat[places].astype(float)
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        return None
    slope, low, high = (float(f"{v:.4g}") for v in (y[-2] / min(x[-2], -1e-30), y[-2], y[-1]))
    functions = _FUNCTIONS.copy()
    if 0 < slope < 1:
        functions[_of("LeakyReLU", negative_slope=slope)] = lambda x: np.maximum(x, slope * x)
    if low < high:
        functions[_of("Hardtanh", min_val=low, max_val=high)] = lambda x: np.clip(x, low, high)
    errors = {name: float(abs(function(x) - y).max()) for name, function in functions.items()}
    least, peak = min(errors.values()), float(abs(y).max())
    if least > NEAR * min(peak, 1) + 1e-6 * peak:
        return None
    return next(name for name, error in errors.items() if error <= least + 2e-7 * peak)


def applied(activation: Activation, values: Array) -> Array | None:
    """None for one whose settings were fitted to the values."""
    return _FUNCTIONS[activation](values) if activation in _FUNCTIONS else None


def probed(runtime: Runtime, function: Callable[[Any], Any], ndim: int) -> Activation | None:
    """The same for a layer, on values that the example may never reach."""
    grid = _GRID.reshape(*[1] * (ndim - 1), -1)
    try:
        return recognized(grid, as_array(function(runtime.make(grid))))
    except Exception:  # It takes only inputs of its own kind, so it is no activation.
        return None


def described(activation: Activation) -> str:
    shown = [f"{name}={value!r}" for name, value in activation.parameters]
    return (
        "no activation"
        if activation.name == "Identity"
        else f"{activation.name}({', '.join(shown)})"
    )


def other_activation(ours: Activation | None, theirs: Activation | None) -> str:
    if not ours or not theirs or ours.simplified() == theirs.simplified():
        return ""
    return f"the port computes {described(theirs)} where the reference has {described(ours)}"
