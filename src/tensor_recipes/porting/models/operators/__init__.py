"""PyTorch's operators, by their names in `torch.ops.aten`, and how each is written.

A pair of templates is for MindSpore and for Keras. One that changes a tensor in place has the
entry of the one that does not. A function that chooses a template takes the arguments by their
names in the schema.
"""

from tensor_recipes.porting.models.operators import (
    axes,
    creation,
    elementwise,
    functional,
    losses,
    products,
    shapes,
)
from tensor_recipes.porting.models.operators.functional import as_layer as as_layer
from tensor_recipes.porting.models.operators.rules import Rule, along, each, on_channels, plain
from tensor_recipes.porting.models.operators.shapes import permuted, sliced, swapped


def _alike(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


_SAME_NAME = (
    "abs exp expm1 log log1p log2 log10 sqrt rsqrt square reciprocal sin cos tan sinh cosh erf "
    "sign sigmoid relu relu6 silu"
)
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_RNN_STEP = "projected({x}, {w_ih}, {b_ih}) + projected({hx}, {w_hh}, {b_hh})"
_MEAN, _LEAST, _MOST = (
    axes.reduction("mean"),
    axes.reduction("amin", "min"),
    axes.reduction("amax", "max"),
)
_VARIANCE, _DEVIATION = along(axes.variance, drops=True), along(axes.deviation, drops=True)

ELEMENTWISE: dict[str, Rule] = {
    **{name: each(f"ops.{name}({{x}})") for name in _SAME_NAME.split()},
    **{name: each(f"{{x}} {sign} {{other}}", compares=True) for name, sign in _COMPARISONS.items()},
    **{name: each(f"ops.{name}({{x}})", dtype="own") for name in ("isnan", "isinf", "isfinite")},
    **{f"a{name}": each(f"ops.arc{name}({{x}})") for name in ("sin", "cos", "tan")},
    **{f"{name}imum": elementwise.extreme_of_two(name) for name in ("max", "min")},
    **{
        f"logical_{name}": each(f"ops.logical_{name}({{x}}, {{other}})")
        for name in ("and", "or", "xor")
    },
    **_alike("and bitwise_and", each("{x} & {other}")),
    **_alike("or bitwise_or", each("{x} | {other}")),
    **{name: each(elementwise.rounded(name)) for name in ("floor", "ceil", "round", "trunc")},
    "logical_not": each("~{x}"),
    "bitwise_not": each(elementwise.inverted),
    **_alike("div true_divide", each(elementwise.divide)),
    **_alike("clamp clip clamp_min clamp_max", each(elementwise.clamp)),
    **_alike("alias clone contiguous lift_fresh_copy to type_as to_copy positive", each("{x}")),
    **_alike("zeros_like empty_like zero", each("ops.zeros_like({x})")),
    "ones_like": each("ops.ones_like({x})"),
    "full_like": each("ops.full_like({x}, {fill_value})"),
    "fill": each("ops.zeros_like({x}) + {value}"),
    "copy": elementwise.copy,
    "detach": each("ops.stop_gradient({x})"),
    "add": each(elementwise.on_masks("|", elementwise.scaled("{x} + @{other}"))),
    "sub": each(elementwise.scaled("{x} - @{other}")),
    "rsub": each(elementwise.scaled("{other} - @{x}")),
    "mul": each(elementwise.on_masks("&", "{x} * {other}")),
    "neg": each("-{x}"),
    "pow": each("{x} ** {exponent}"),
    "floor_divide": each("{x} // {other}"),
    "remainder": each("{x} % {other}"),
    "atan2": each("ops.arctan2({x}, {other})"),
    "lerp": each("{x} + {weight} * ({end} - {x})"),
    "addcmul": each("{x} + {value} * {tensor1} * {tensor2}"),
    "where": each("ops.where({condition}, {self}, {other})"),
    "masked_fill": shapes.masked_fill,
    "nan_to_num": each(elementwise.nan_to_num),
    "fmod": each("ops.sign({x}) * (ops.abs({x}) % abs({other}))"),
    "logit": each(elementwise.logit),
    "threshold": each("ops.where({x} > {threshold}, {x}, {value})"),
    "celu": each(elementwise.exponential_below_zero("{alpha}", width=" / {alpha}")),
    "hardshrink": each("ops.where(ops.abs({x}) <= {lambd}, 0.0, {x})"),
    "softshrink": each("ops.relu({x} - {lambd}) - ops.relu(-{x} - {lambd})"),
    "tanh": each(("exact_tanh({x})", "ops.tanh({x})")),
    "gelu": each(elementwise.gelu),
    "mish": each(("{x} * exact_tanh(ops.softplus({x}))", "{x} * ops.tanh(ops.softplus({x}))")),
    "leaky_relu": each(
        ("ops.where({x} > 0, {x}, {negative_slope} * {x})", "ops.leaky_relu({x}, {negative_slope})")
    ),
    "elu": each(elementwise.exponential_below_zero("{alpha}")),
    "selu": each(elementwise.exponential_below_zero("1.67326324", scale="1.05070099 * ")),
    "hardswish": each(("ops.hardswish({x})", "ops.hard_silu({x})")),
    "hardsigmoid": each(("ops.hardsigmoid({x})", "ops.hard_sigmoid({x})")),
    "hardtanh": each(
        ("ops.clamp({x}, {min_val}, {max_val})", "ops.clip({x}, {min_val}, {max_val})")
    ),
    "log_sigmoid": each("-ops.softplus(-{x})"),
    "softplus": each(elementwise.softplus),
    "dropout": each(elementwise.dropout),
}
ALONG_AXES: dict[str, Rule] = {
    **{name: axes.reduction(name) for name in ("sum", "mean", "prod", "any", "all", "logsumexp")},
    **{name: axes.reduction(name) for name in ("argmax", "argmin")},
    **{name: along(f"ops.{name}({{x}}, {{dim}})") for name in ("log_softmax", "cumsum", "cumprod")},
    "softmax": along(("softmax({x}, {dim})", "ops.softmax({x}, {dim})")),
    **_alike("cat concat concatenate", axes.cat),
    "hstack": axes.side_by_side(1),
    "vstack": axes.side_by_side(2),
    **_alike("split split_with_sizes chunk tensor_split", shapes.split),
    **_alike("linalg_vector_norm norm", along(axes.norm, drops=True)),
    "linalg_norm": along(axes.linalg_norm, drops=True),
    "amax": _MOST,
    "amin": _LEAST,
    "aminmax": axes.both(_LEAST, _MOST),
    "max": axes.extreme("max"),
    "min": axes.extreme("min"),
    "var": _VARIANCE,
    "std": _DEVIATION,
    "var_mean": axes.both(_VARIANCE, _MEAN),
    "std_mean": axes.both(_DEVIATION, _MEAN),
    "pairwise_distance": plain(axes.pairwise_distance),
    "stack": axes.stack,
    "unbind": along(("ops.unbind({x}, {dim})", "ops.unstack({x}, axis={dim})"), drops=True),
    "flip": plain("ops.flip({x}, {dims})"),
    "roll": plain(axes.roll),
    "glu": along("ops.glu({x}, {dim})"),
    "diff": along(axes.diff),
    "gather": along(axes.gather),
    "index_select": along(("ops.gather({x}, {index}, {dim})", "ops.take({x}, {index}, {dim})")),
    "repeat_interleave": along(axes.repeat),
    "scatter": plain(axes.scatter),
    "scatter_add": plain(axes.scatter_add),
    "index_add": plain(axes.index_add),
    "topk": plain(axes.topk),
    "argsort": along(axes.argsort),
    "sort": along(axes.sort),
    "cosine_similarity": axes.cosine_similarity,
}
SHAPES: dict[str, Rule] = {
    **_alike("view reshape flatten unflatten view_as reshape_as unsafe_view ravel", shapes.reshape),
    **_alike("expand expand_as broadcast_to", shapes.expand),
    **_alike("repeat tile", shapes.tile),
    **_alike("pad constant_pad_nd", shapes.pad),
    **_alike("t numpy_T", permuted(lambda order, **_: order[::-1])),
    **_alike(
        "transpose swapdims", permuted(lambda order, dim0, dim1, **_: swapped(order, dim0, dim1))
    ),
    **_alike("movedim moveaxis", permuted(shapes.moved)),
    "swapaxes": permuted(lambda order, axis0, axis1, **_: swapped(order, axis0, axis1)),
    "mT": permuted(lambda order, **_: swapped(order, -1, -2)),
    "permute": permuted(lambda order, dims, **_: dims),
    "broadcast_tensors": shapes.broadcast,
    "squeeze": shapes.squeeze,
    "unsqueeze": shapes.unsqueeze,
    "getitem": shapes.getitem,
    "setitem": shapes.setitem,
    "index": shapes.index,
    "index_put": shapes.index_put,
    "select": sliced(lambda index, **_: index),
    "slice": sliced(shapes.as_slice),
    "narrow": sliced(lambda start, length, **_: slice(start, start + length or None)),
    "unfold": plain(shapes.windows),
    "diagonal": plain("ops.diagonal({x}, {offset}, {dim1}, {dim2})"),
    **_alike("diag diag_embed", plain(shapes.diagonal)),
    "tril": plain("ops.tril({x}, {diagonal})"),
    "triu": plain("ops.triu({x}, {diagonal})"),
    "meshgrid": plain(shapes.meshgrid),
    "one_hot": plain(
        ("ops.one_hot({x}, {num_classes})", "ops.one_hot({x}, {num_classes}, dtype={dtype})")
    ),
}
NEW_TENSORS: dict[str, Rule] = {
    **_alike("zeros new_zeros empty new_empty", creation.filled_with(0)),
    **_alike("ones new_ones", creation.filled_with(1)),
    **_alike("full new_full", creation.filled_with("{fill_value}")),
    "scalar_tensor": creation.filled_with("{s}"),
    "arange": creation.in_own_type(creation.arange),
    "linspace": creation.in_own_type(creation.linspace),
    "eye": plain("ops.eye(*{shape}, dtype={dtype})"),
    **_alike("rand rand_like", plain(creation.UNIFORM)),
    **_alike("randn randn_like", plain(creation.NORMAL)),
    "normal": plain(creation.drawn("{mean} + {std} * @", creation.NORMAL)),
    "uniform": plain(creation.drawn("{from} + ({to} - {from}) * @", creation.UNIFORM)),
    "bernoulli": plain(creation.bernoulli),
}
PRODUCTS_AND_LAYERS: dict[str, Rule] = {
    **_alike("mm bmm", plain("{x} @ {mat2}")),
    **_alike("conv1d conv2d", functional.convolution),
    **_alike("conv_transpose1d conv_transpose2d", functional.transposed_convolution),
    **_alike("layer_norm rms_norm", functional.layer_norm),
    **_alike("group_norm instance_norm", functional.group_norm),
    **dict.fromkeys(functional.POOLS, functional.pool),
    **dict.fromkeys(functional.RESIZES, functional.resize),
    **_alike("pixel_shuffle pixel_unshuffle im2col", functional.only_as_layer),
    "matmul": plain(products.matmul),
    "addmm": plain(products.added_product("{mat1} @ {mat2}")),
    "baddbmm": plain(products.added_product("{batch1} @ {batch2}")),
    "mv": plain("ops.sum({x} * {vec}, -1)"),
    "dot": plain("ops.sum({x} * {tensor})"),
    "vdot": plain("ops.sum({x} * {other})"),
    "cdist": plain(products.distances),
    "lstm_cell": plain("lstm_step({x}, {hx}, {w_ih}, {w_hh}, {b_ih}, {b_hh})"),
    "gru_cell": plain("gru_step({x}, {hx}, {w_ih}, {w_hh}, {b_ih}, {b_hh})"),
    "rnn_tanh_cell": plain((f"exact_tanh({_RNN_STEP})", f"ops.tanh({_RNN_STEP})")),
    "rnn_relu_cell": plain(f"ops.relu({_RNN_STEP})"),
    "max_pool2d_with_indices": plain(functional.max_pool),
    "max_unpool2d": plain(functional.max_unpool),
    "mse_loss": losses.loss("({x} - {target}) ** 2"),
    "l1_loss": losses.loss("ops.abs({x} - {target})"),
    "binary_cross_entropy_with_logits": losses.loss("ops.softplus({x}) - {x} * {target}"),
    "cross_entropy_loss": losses.class_loss("ops.log_softmax({x}, 1)"),
    "nll_loss_nd": losses.class_loss("{x}"),
    "prelu": functional.prelu,
    "grid_sampler": on_channels(functional.grid_sample),
    "affine_grid_generator": functional.affine_grid,
    "outer": plain("{x}[:, None] * {vec2}"),
    "einsum": products.einsum,
    "tensordot": products.tensordot,
    "bilinear": products.bilinear,
    "col2im": functional.fold,
    "linear": functional.linear,
    "embedding": plain(("ops.gather({weight}, {indices}, 0)", "ops.take({weight}, {indices}, 0)")),
    "batch_norm": functional.batch_norm,
    "scaled_dot_product_attention": functional.attention,
    "weight_norm": plain(functional.weight_norm),
}
GROUPS = {
    "Element by element": ELEMENTWISE,
    "Along axes": ALONG_AXES,
    "Shapes and indexing": SHAPES,
    "New tensors": NEW_TENSORS,
    "Products and layers as functions": PRODUCTS_AND_LAYERS,
}
OPERATORS = {name: rule for group in GROUPS.values() for name, rule in group.items()}
# Their result has a size that depends on values.
BY_VALUES = (
    "nonzero",
    "nonzero_numpy",
    "masked_select",
    "unique",
    "unique2",
    "argwhere",
    "bincount",
)
