"""Resizing, an axis at a time: by picking elements, or by a matrix of weights."""

import textwrap
from dataclasses import replace

from tensor_recipes.frameworks.common.formatting import INDENT
from tensor_recipes.frameworks.torch.faults import has_unsteady_nearest
from tensor_recipes.layers import Resize
from tensor_recipes.translation.compositions.lifting import lifted
from tensor_recipes.translation.program import Program

_PICKS = '''
def picks(old, {amount}):
    """For each element of the result, the element that it copies."""
{step}
    places = {places} * step
    return {xp}.minimum({whole}, old - 1)
'''
_MATRIX = '''
def matrix(old, {amount}):
    """Row i holds the weight of each old element in new element i."""
{step}
    centers = {centers}
{weights}
'''
_LINEAR = """
centers = {xp}.clip(centers, 0, {last})
distance = abs(centers[:, None] - {elements})
return {xp}.maximum(1 - distance, 0)
"""
_CURVE = """
places = {xp}.arange(-2, old + 2, dtype="int32")
d = abs(centers[:, None] - {places})
a = {a}
near = ((a + 2) * d - a - 3) * d * d + 1
far = a * (((d - 5) * d + 8) * d - 4)
weights = {xp}.where(d <= 1, near, {xp}.where(d < 2, far, 0 * d))
"""
_REPEAT_EDGES = """
# A neighbor beyond an edge is the edge again.
is_at = {xp}.clip(places, 0, old - 1)[:, None] == {xp}.arange(old, dtype="int32")
return weights @ {is_at}
"""
_DROP_EDGES = """
# A neighbor beyond an edge is left out.
weights = weights[:, 2:-2]
return weights / {xp}.sum(weights, 1)[:, None]
"""


def resize(program: Program, layer: Resize) -> None:
    if program.use_native("resize", layer):
        return
    layer = layer.simplified()
    flat = replace(layer, sizes=(1, *layer.sizes))
    if len(layer.sizes) == 1 and program.native(flat):
        with lifted(program, "1-D resizing like this"):
            program.use_native("resize", flat)
        return
    program.why(f"{program.target.title} has no layer that resizes like this.")
    templates, picks = program.templates, layer.mode.startswith("nearest")
    program.helper(_helper(layer, in_numpy=bool(templates.tensor)))
    amounts = layer.sizes or [int(f) if layer.has_whole_factors else f for f in layer.factors]
    for axis, amount in enumerate(amounts, 2):
        name = "indices" if picks else "weights"
        made = f"{'picks' if picks else 'matrix'}({program.size(axis)}, {amount})"
        program.do((templates.tensor or "{0}").format(made), x=name)
        if picks:
            program.do(templates.take.format(x="x", indices=name, axis=program.axis(axis)))
        else:
            program.do(_multiplied(program, axis - layer.rank - 2))


def _multiplied(program: Program, axis: int) -> str:
    """`axis` counts from the last spatial one."""
    if program.target.channels_last:
        axes = "n" + "dhw"[2 - (program.ndim or 0) :] + "c"
        along = axes[axis - 1]
        return f'ops.einsum("i{along},{axes}->{axes.replace(along, "i")}", weights, x)'
    return {
        -1: "x @ weights.T",
        -2: "weights @ x",
        -3: "(weights @ x.swapaxes(2, 3)).swapaxes(2, 3)",
    }[axis]


def _helper(layer: Resize, in_numpy: bool) -> str:
    """In float32 as the frameworks are, or a position near a whole number could go either way."""
    xp = "np" if in_numpy else "ops"

    def cast(value: str, dtype: str = "float32") -> str:
        return f"np.{dtype}({value})" if in_numpy else f'ops.cast({value}, "{dtype}")'

    lines = []
    if layer.has_whole_factors:
        lines += ["new = old * factor"]
    elif layer.factors and in_numpy:
        lines += ["new = int(old * factor)"]
    elif layer.factors:
        symbolic = cast(f"{cast('old', 'float64')} * factor", "int32")
        lines += ["if isinstance(old, int):", f"{INDENT}new = int(old * factor)"]
        lines += ["else:", f"{INDENT}new = {symbolic}"]
    if layer.align_corners:
        lines += [f"step = {cast('old - 1')} / {cast(f'{xp}.maximum(new - 1, 1)')}"]
    elif layer.sizes and layer.mode.startswith("nearest") and not in_numpy:
        ratio = f"{cast('old', 'float64')} / new"
        lines += ["# A graph may multiply by 1 / new, which in float32 would round otherwise."]
        lines += [f"step = {cast(ratio)}"]
    elif layer.sizes or layer.recomputes_factor or layer.has_whole_factors:
        lines += [f"step = {cast('old')} / {cast('new')}"]
    else:
        lines += [f"step = {cast('1 / factor')}"]
        if layer.mode == "linear" or has_unsteady_nearest(layer):
            lines += ["# PyTorch forgets the factor where the size stays as it is."]
            lines += [f"step = {xp}.where(new == old, {cast('1')}, step)"]
        if has_unsteady_nearest(layer):
            lines += [f"step = {xp}.where(new == 2 * old, {cast('0.5')}, step)"]

    counted = cast(f"{xp}.arange(new)")
    names = {
        "xp": xp,
        "amount": "new" if layer.sizes else "factor",
        "step": _body("\n".join(lines)),
    }
    if layer.mode.startswith("nearest"):
        places = counted if layer.mode == "nearest" else f"({counted} + 0.5)"
        return _PICKS.format(**names, places=places, whole=cast("places", "int32"))
    centers = f"{counted} * step" if layer.align_corners else f"({counted} + 0.5) * step - 0.5"
    weights = _LINEAR
    if layer.mode == "cubic":
        drops_edges = layer.tensorflow_cubic and not layer.align_corners
        weights = _CURVE.replace("{a}", "-0.5" if drops_edges else "-0.75")
        weights += (_DROP_EDGES if drops_edges else _REPEAT_EDGES).lstrip()
        if layer.tensorflow_cubic:
            table = "# The source looks its weights up in a table of 1024 steps."
            weights = f"{table}\ncenters = {xp}.round(centers * 1024) / 1024{weights}"
    casts = {"last": cast("old - 1"), "elements": cast(f"{xp}.arange(old)")}
    weights = weights.format(xp=xp, places=cast("places"), is_at=cast("is_at"), **casts)
    return _MATRIX.format(**names, centers=centers, weights=_body(weights))


def _body(code: str) -> str:
    return textwrap.indent(code.strip(), INDENT)
