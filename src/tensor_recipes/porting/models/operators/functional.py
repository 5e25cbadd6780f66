"""`torch.nn.functional`, where the weights or the sizes are not those of a layer."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from torch import nn

from tensor_recipes.porting.models.graph import Op, Value, is_symbolic
from tensor_recipes.porting.models.operators.rules import Code, along, on_channels, refuse

if TYPE_CHECKING:
    from tensor_recipes.porting.models.writing.scope import Scope

_MODES = {"nearest": "nearest", "nearest_exact": "nearest-exact", "bicubic": "bicubic"}
_PADS = {"reflect": "ReflectionPad", "replicate": "ReplicationPad", "circular": "CircularPad"}
POOLS = [
    f"{kind}_pool{rank}d"
    for kind in ("max", "avg", "adaptive_max", "adaptive_avg")
    for rank in (1, 2, 3)
]
RESIZES = [
    *(f"upsample_{mode}{rank}d" for mode in ("nearest", "nearest_exact") for rank in (1, 2, 3)),
    *("upsample_linear1d", "upsample_bilinear2d", "upsample_bicubic2d", "upsample_trilinear3d"),
]


def as_layer(op: Op) -> Any:
    """The layer of PyTorch's that does the same, if the settings are fixed."""
    given = {name: value for name, value in op.arguments.items() if name != "x"}
    if op.problem or is_symbolic(list(given.values())) or not isinstance(op.result, Value):
        return None
    if op.name in POOLS:
        given |= {"stride": given["stride"] or None} if "stride" in given else {}
        settings = {
            k: v[0] if isinstance(v, tuple) and len(v) == 1 else v for k, v in given.items()
        }
        settings = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
        return getattr(nn, op.name.title().replace("_", "")[:-1] + "d")(**settings)
    if op.name in RESIZES and "scale_factors" in given:
        mode = op.name.removeprefix("upsample_")[:-2]
        size, factors, corners = (
            given.get(k) for k in ("output_size", "scale_factors", "align_corners")
        )
        return nn.Upsample(size, factors, _MODES.get(mode, mode), corners)
    match op.name:
        case "dropout":
            return given.get("layer")
        case "pixel_shuffle" | "pixel_unshuffle":
            return getattr(nn, op.name.title().replace("_", ""))(*given.values())
        case "im2col":
            return nn.Unfold(**given)
        case "pad" if given["mode"] in _PADS:
            return getattr(nn, f"{_PADS[given['mode']]}{len(given['pad']) // 2}d")(given["pad"])
    return None


def only_as_layer(scope: "Scope", op: Op) -> Code:
    refuse("it needs fixed settings, and a batch of images")


def pool(scope: "Scope", op: Op) -> Code:
    """One that no layer stands for, unless it takes the whole image."""
    x, rank = op.arguments["x"], int(op.name[-2])
    result, *indices = op.result if isinstance(op.result, tuple | list) else (op.result,)
    kernel = op.arguments.get("kernel_size")
    kernel = kernel * rank if kernel and len(kernel) == 1 else kernel
    is_whole = kernel == x.shape[-rank:] if kernel else result.shape[-rank:] == (1,) * rank
    if (
        not is_whole
        or any(op.arguments.get("padding") or ())
        or op.arguments.get("divisor_override")
    ):
        refuse("its window depends on the input's size. Use fixed sizes, on a batch of images")
    template = (
        ("ops.amax({x}, {dim}, True)", "ops.max({x}, {dim}, True)")
        if "max" in op.name
        else "ops.mean({x}, {dim}, True)"
    )
    code = along(template)(scope, replace(op, arguments={"x": x, "dim": tuple(range(-rank, 0))}))
    return code._replace(text=f"({code.text},)") if indices else code


def resize(scope: "Scope", op: Op) -> Code:
    if op.arguments.get("scale_factors") or not op.arguments.get("output_size"):
        refuse("its factor depends on the input's size. Pass `size=`")
    if "nearest" in op.name:
        name, settings = "resize_nearest", {"offset=0.5": "exact" in op.name}
    else:
        name, settings = "resize_smoothly", {"cubic=True": "cubic" in op.name}
        settings["align_corners=True"] = op.arguments["align_corners"]
    extra = "".join(f", {setting}" for setting, is_set in settings.items() if is_set)
    return on_channels(f"{name}({{x}}, {{output_size}}{extra})")(scope, op)


def convolution(scope: "Scope", op: Op) -> Code:
    x, weight, bias, padding = (op.arguments[k] for k in ("x", "weight", "bias", "padding"))
    rank, groups = weight.ndim - 2, op.arguments["groups"]
    if x.ndim != weight.ndim or is_symbolic([padding, groups, weight.shape]):
        refuse("it needs a batch axis, and fixed padding and groups")
    stride, dilation = (_per_axis(op.arguments[k], rank) for k in ("stride", "dilation"))
    if padding == "same":
        spans = [gap * (size - 1) for gap, size in zip(dilation, weight.shape[2:], strict=True)]
        pairs = [(span // 2, span - span // 2) for span in spans]
    else:
        pairs = [
            (amount, amount) for amount in _per_axis((0,) if padding == "valid" else padding, rank)
        ]
    if scope.target.is_keras and max(stride) > 1 and (max(dilation) > 1 or len(set(stride)) > 1):
        refuse("TensorFlow is not exact with these strides. Use a `nn.Conv` layer")
    settings = {"stride": (stride, (1,) * rank), "padding": (tuple(pairs), ((0, 0),) * rank)}
    settings |= {"dilation": (dilation, (1,) * rank)}
    extra = "".join(f", {k}={v}" for k, (v, usual) in settings.items() if v != usual)
    weights = "{weight}, {bias}" if bias else "{weight}"
    return on_channels(f"convolved({{x}}, {weights}{extra})")(scope, op)


def transposed_convolution(scope: "Scope", op: Op) -> Code:
    given = op.arguments
    x, weight, rank = given["x"], given["weight"], given["weight"].ndim - 2
    if x.ndim != weight.ndim or is_symbolic([*given.values(), weight.shape]):
        refuse("it needs a batch axis, and fixed settings")
    stride, padding, extra, dilation = (
        _per_axis(given[k], rank) for k in ("stride", "padding", "output_padding", "dilation")
    )
    spans = (gap * (size - 1) for gap, size in zip(dilation, weight.shape[2:], strict=True))
    # Each element is followed by `step - 1` zeros, the last one too.
    pairs = tuple(
        (span - cut, span - cut + more - (step - 1))
        for span, cut, more, step in zip(spans, padding, extra, stride, strict=True)
    )
    settings = f"{stride}, {pairs}, {dilation}, {{groups}}"
    return on_channels(f"transpose_convolved({{x}}, {{weight}}, {{bias}}, {settings})")(scope, op)


def fold(scope: "Scope", op: Op) -> Code:
    if op.result.ndim != 4:
        refuse("it needs a batch")
    names = "x", "output_size", "kernel_size", "dilation", "padding", "stride"
    return Code(f"folded{scope.code([op.arguments[k] for k in names])}", scope.target.is_keras)


def layer_norm(scope: "Scope", op: Op) -> Code:
    given = op.arguments
    x, axes = scope.tensor(given["x"]), tuple(range(-len(given["normalized_shape"]), 0))
    axis = scope.code(axes[0] if len(axes) == 1 else axes)
    eps = scope.code(2.0**-23 if given["eps"] is None else given["eps"])
    if op.name == "rms_norm":
        code = f"{x} * ops.rsqrt(ops.mean({x} * {x}, {axis}, True) + {eps})"
    else:
        code = f"standardized({x}, {axis}, {eps})"
    return Code(
        _affine(code, *(scope.code(w) if (w := given.get(k)) else "" for k in ("weight", "bias")))
    )


def group_norm(scope: "Scope", op: Op) -> Code:
    given = op.arguments
    x = given["x"]
    if op.name == "instance_norm" and not given["use_input_stats"]:
        refuse("it uses running statistics. Use a `nn.InstanceNorm` layer")
    groups = scope.code(given.get("num_groups", x.shape[1]))
    code = f"group_standardized({scope.tensor(x, True)}, {groups}, {given['eps']})"
    return _per_channel(scope, x, code, given["weight"], given["bias"])


def batch_norm(scope: "Scope", op: Op) -> Code:
    given = op.arguments
    if given["training"] and given["running_mean"]:
        refuse("it updates running statistics. Use a `nn.BatchNorm` layer")
    if given["training"]:  # As in weight standardization.
        x = given["x"]
        axes = tuple(scope.axis(a, x.ndim, scope.target.is_keras) for a in range(x.ndim) if a != 1)
        code = f"standardized({scope.tensor(x, True)}, {axes}, {given['eps']})"
        return _per_channel(scope, x, code, given["weight"], given["bias"])
    mean, variance = (_vector(scope, given[k], given["x"]) for k in ("running_mean", "running_var"))
    code = f"({scope.tensor(given['x'], True)} - {mean}) * ops.rsqrt({variance} + {given['eps']})"
    return _per_channel(scope, given["x"], code, given["weight"], given["bias"])


def prelu(scope: "Scope", op: Op) -> Code:
    x = op.arguments["x"]
    code, slope = scope.tensor(x, True), _vector(scope, op.arguments["weight"], x)
    text = f"ops.where({code} > 0, {code}, {code} * {slope})"
    return Code(text, scope.target.is_keras and x.ndim > 2)


def affine_grid(scope: "Scope", op: Op) -> Code:
    if op.result.ndim != 4:
        refuse("only grids for images are translated")
    given = op.arguments["theta"], *op.result.shape[1:3], op.arguments["align_corners"]
    return Code(f"affine_grid{scope.code(given)}")


def linear(scope: "Scope", op: Op) -> Code:
    x, weight, bias = (op.arguments[k] for k in ("x", "weight", "bias"))
    if not scope.target.is_keras and weight.ndim == 2 and x.ndim > 1:
        return Code(f"ops.dense({', '.join(scope.code(v) for v in (x, weight, bias) if v)})")
    kernel = (
        scope.kernels.get(weight)
        or f"ops.transpose({scope.code(weight)}, {tuple(range(weight.ndim))[::-1]})"
    )
    return Code(
        _affine(f"ops.matmul({scope.code(x)}, {kernel})", "", scope.code(bias) if bias else "")
    )


def attention(scope: "Scope", op: Op) -> Code:
    given = op.arguments
    query, key, value = (scope.tensor(given[k]) for k in ("query", "key", "value"))
    if (
        given.get("enable_gqa")
        and (times := given["query"].shape[-3] // given["key"].shape[-3]) > 1
    ):
        repeat = scope.target.spell(("ops.repeat_interleave", "ops.repeat"))
        key, value = (scope.assign(f"{repeat}({each}, {times}, -3)") for each in (key, value))
    width, scale = given["query"].shape[-1], given["scale"]
    is_usual = scale is None or (
        not is_symbolic([width, scale]) and math.isclose(scale, width**-0.5)
    )
    parts = [query, key, value, f"{scope.code(width)} ** -0.5" if is_usual else scope.code(scale)]
    parts += [scope.tensor(given["attn_mask"])] if given["attn_mask"] else []
    parts += ["is_causal=True"] if given["is_causal"] else []
    parts += [f"dropout={given['dropout']}"] if "dropout" in given else []
    return Code(f"scaled_attention({', '.join(parts)})")


def grid_sample(x: Value, interpolation_mode: int, padding_mode: int, **_: Any) -> str:
    if x.ndim != 4 or interpolation_mode or padding_mode > 1:
        refuse("only bilinear sampling of images is translated, with `zeros` or `border`")
    return f"grid_sample({{x}}, {{grid}}, {{align_corners}}, repeat_edges={bool(padding_mode)})"


def max_pool(x: Value, kernel_size: Any, stride: Any, **given: Any) -> str:
    if x.ndim != 4 or any(given["padding"]) or max(given["dilation"]) > 1 or given["ceil_mode"]:
        refuse("it needs a batch of images, and no padding, dilation or `ceil_mode`")
    kernel, step = ((sizes[0], sizes[-1]) for sizes in (kernel_size, stride or kernel_size))
    return f"max_pool_with_indices({{x}}, {kernel}, {step})"


def max_unpool(x: Value, **_: Any) -> str:
    return (
        "max_unpool({x}, {indices}, {output_size})" if x.ndim == 4 else refuse("it needs a batch")
    )


def weight_norm(v: Value, dim: int, **_: Any) -> str:
    axes = tuple(axis for axis in range(v.ndim) if axis != dim % v.ndim)
    count = math.prod(v.shape[axis] for axis in axes)
    return f"{{v}} * {{g}} * ops.rsqrt(ops.mean({{v}} * {{v}}, {axes}, True) * {count})"


def _per_axis(amounts: Any, rank: int) -> tuple[int, ...]:
    return tuple(amounts) * (rank // len(amounts))


def _vector(scope: "Scope", vector: Value | None, x: Value) -> str:
    if not vector or not vector.ndim or scope.target.is_keras or x.ndim <= 2:
        return scope.code(vector) if vector else ""
    return f"{scope.code(vector)}[:{', None' * (x.ndim - 2)}]"


def _per_channel(scope: "Scope", x: Value, code: str, weight: Any, bias: Any) -> Code:
    text = _affine(code, _vector(scope, weight, x), _vector(scope, bias, x))
    return Code(text, scope.target.is_keras and x.ndim > 2)


def _affine(code: str, weight: str, bias: str) -> str:
    code = f"{code} * {weight}" if weight else code
    return f"{code} + {bias}" if bias else code
