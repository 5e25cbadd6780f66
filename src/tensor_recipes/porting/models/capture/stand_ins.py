"""What the export runs in place of the layers and functions that would fix a size."""

import re
from typing import Any, NamedTuple

import sympy
import torch

from tensor_recipes.frameworks.torch import runtime

_ARGUMENTS = {
    "linspace": ("start", "end", "steps"),
    "eye": ("n", "m"),
    "max_pool1d": ("x", "kernel_size", "stride", "padding", "dilation", "ceil_mode"),
    "affine_grid": ("theta", "size", "align_corners"),
}


class NewTensor(NamedTuple):
    """Zeros of its shape stand in for it."""

    operator: str
    arguments: dict[str, Any]
    shape: tuple[Any, ...]


def for_layer(module: Any, given: dict[str, Any]) -> Any:
    """A result of the right shape, for a layer whose own `forward` would mislead the export.

    That of a recurrent layer fixes the length, and that of dropout returns its input.
    """
    kind, x = runtime.built_in_name(module), next(iter(given.values()), None)
    if not isinstance(x, torch.Tensor):
        return None
    if "Dropout" in kind:
        return x.clone()
    if kind not in ("RNN", "LSTM", "GRU", "MultiheadAttention") or x.ndim != 3:
        return None
    batch, length = x.shape[:2] if module.batch_first else x.shape[1::-1]
    if kind == "MultiheadAttention":
        keys = given["key"].shape[module.batch_first]
        heads = () if given.get("average_attn_weights", True) else (module.num_heads,)
        weights = x.new_empty(batch, *heads, length, keys)
        return x.new_empty(x.shape), weights if given.get("need_weights", True) else None
    directions, width = 1 + module.bidirectional, module.proj_size or module.hidden_size
    hidden, cell = (
        x.new_empty(directions * module.num_layers, batch, size)
        for size in (width, module.hidden_size)
    )
    return x.new_empty(*x.shape[:2], directions * width), (
        (hidden, cell) if kind == "LSTM" else hidden
    )


def fix_channels(module: Any, given: dict[str, Any]) -> None:
    """A norm without weights takes any number of channels in PyTorch, but not in the target."""
    if re.fullmatch(r"GroupNorm|BatchNorm\dd", runtime.built_in_name(module)):
        int(next(iter(given.values())).shape[1])  # The export fixes a size that becomes a number.


def for_new_tensor(name: str, args: Any, kwargs: Any) -> NewTensor | None:
    if name not in _ARGUMENTS:
        return None
    given: dict[str, Any] = dict(zip(_ARGUMENTS[name], args, strict=False))
    given |= {key: value for key, value in kwargs.items() if key in _ARGUMENTS[name]}
    if name == "affine_grid":
        batch, _, *sizes = given["size"]
        given["align_corners"] = bool(given.get("align_corners"))
        return NewTensor("affine_grid_generator", given, (batch, *sizes, len(sizes)))
    if name == "max_pool1d":
        given = {"stride": (), "padding": 0, "dilation": 1, "ceil_mode": False, **given}
        given["stride"] = given["stride"] or given["kernel_size"]
        x, *window, ceil_mode = [given[key] for key in _ARGUMENTS[name]]
        sizes = [n[0] if isinstance(n, tuple | list) else n for n in window]
        pool: Any = torch.max_pool2d
        flat = zip(sizes, (1, 1, 0, 1), strict=True)
        given |= {key: (n,) for key, n in zip(_ARGUMENTS[name][1:], sizes, strict=False)}
        return NewTensor(name, given, pool(x[..., None], *flat, ceil_mode).shape[:-1])
    shape = (given["steps"],) if name == "linspace" else (given["n"], given.get("m", given["n"]))
    return NewTensor(name, given, shape)


def pools_whole_image(name: str, args: Any, kwargs: Any) -> Any:
    """For `F.avg_pool2d(x, x.shape[3])`, the sizes at which it is global pooling. Else None."""
    if not re.fullmatch(r"(avg|max)_pool\dd", name) or len(args) > 2:
        return None
    settings, rank = dict(kwargs, stride=None), int(name[-2])
    kernel = args[1] if args[1:] else settings.pop("kernel_size")
    kernel = kernel if isinstance(kernel, tuple | list) else (kernel,) * rank
    if settings.pop("dilation", 1) != 1 or any(settings.values()) or len(kernel) != rank:
        return None
    sizes = zip(kernel, args[0].shape[-rank:], strict=True)
    pairs = [[getattr(size, "node", size) for size in pair] for pair in sizes]
    hints = [{getattr(size, "hint", size) for size in pair} for pair in pairs]
    if not any(isinstance(size, torch.SymInt) for size in kernel) or max(map(len, hints)) > 1:
        return None
    return sympy.And(*(sympy.Eq(*(getattr(n, "expr", n) for n in pair)) for pair in pairs))
