"""Operators that move or pick elements."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tensor_recipes.frameworks.common.formatting import tuple_of
from tensor_recipes.porting.models.graph import Op, Value, is_symbolic
from tensor_recipes.porting.models.operators.rules import Code, Rule, along, each, refuse
from tensor_recipes.porting.models.targets import Spelling

if TYPE_CHECKING:
    from tensor_recipes.porting.models.writing.scope import Scope

_ALL = slice(None)
_TO_THE_END = 2**63 - 1
DEPENDS_ON_VALUES = (
    "the size of its result depends on a tensor's values. Keep every element, and use "
    "`torch.where` or a product with the mask"
)


def reshape(scope: "Scope", op: Op) -> Code:
    x, before, after = op.arguments["x"], op.arguments["x"].shape, op.result.shape
    if before == after:
        return Code(scope.held[x].code, scope.is_last(x))
    _note_vector(scope, op)
    is_flat = all(size == 1 for size in before[2:])  # Then both layouts are the same in memory.
    keeps_channels = scope.is_last(x) and before[:2] == after[:2] and len(after) > 2
    becomes_flat = len(after) > 3 and all(size == 1 for size in after[2:]) and is_flat
    is_last = scope.target.is_keras and (keeps_channels or becomes_flat)
    code = scope.held[x].code if is_flat or keeps_channels else scope.tensor(x)
    given = op.arguments.get("size") or op.arguments.get("shape") or ()
    rest = next((axis for axis, size in enumerate(given) if size == -1), None)
    order = scope.order(len(after), is_last)
    sizes = scope.shape(
        [after[axis] for axis in order], order.index(rest) if rest in order else None
    )
    if scope.target.is_keras or not after:
        return Code(f"ops.reshape({code}, {sizes})", is_last)
    return Code(f"{code}.reshape{sizes}")


def squeeze(scope: "Scope", op: Op) -> Code:
    """Without an axis, the rank of the result depends on the sizes, in the port as well."""
    if "dim" in op.arguments or not is_symbolic(op.result.shape):
        return reshape(scope, op)
    x = op.arguments["x"]
    is_flat = all(size == 1 for size in x.shape[2:])
    return Code(f"ops.squeeze({scope.held[x].code if is_flat else scope.tensor(x)})")


def unsqueeze(scope: "Scope", op: Op) -> Code:
    axis = op.arguments["dim"] % op.result.ndim
    is_end = axis == op.result.ndim - 1 and axis > 1
    index = (..., None) if is_end else (*(_ALL,) * axis, None)
    return getitem(scope, replace(op, arguments={"x": op.arguments["x"], "index": index}))


def permuted(order_of: Callable[..., Any]) -> Rule:
    def rule(scope: "Scope", op: Op) -> Code:
        x, ndim = op.arguments["x"], op.result.ndim
        wanted = [axis % ndim for axis in order_of(list(range(ndim)), **op.arguments)]
        now, code = scope.order(ndim, scope.is_last(x)), scope.held[x].code
        if (
            scope.target.is_keras
            and ndim > 2
            and now == tuple(wanted[a] for a in scope.order(ndim, True))
        ):
            return Code(code, True)
        order = tuple(map(now.index, wanted))
        moved = [axis for axis in range(ndim) if order[axis] != axis]
        if len(moved) == 2:
            spelling = "{0}.swapaxes({1}, {2})", "ops.swapaxes({0}, {1}, {2})"
            return Code(scope.target.spell(spelling).format(code, *moved))
        spelling = "{0}.permute{1}", "ops.transpose({0}, {1})"
        return Code(scope.target.spell(spelling).format(code, order) if moved else code)

    return rule


def swapped(axes: list[int], first: int, second: int) -> list[int]:
    if axes:
        axes[first], axes[second] = axes[second], axes[first]
    return axes


def moved(axes: list[int], source: Any, destination: Any, **_: Any) -> list[int]:
    sources, ends = (
        [axes[a] for a in (v if isinstance(v, tuple) else [v])] for v in (source, destination)
    )
    order = [axis for axis in axes if axis not in sources]
    for end, axis in sorted(zip(ends, sources, strict=True)):
        order.insert(end, axis)
    return order


def expand(scope: "Scope", op: Op) -> Code:
    x, shape = op.arguments["x"], op.result.shape
    if x.shape == shape:
        return Code(scope.held[x].code, scope.is_last(x))
    scope.expanded[op.result] = x
    is_last = scope.is_last(x) and x.ndim == len(shape)
    sizes = scope.code([shape[axis] for axis in scope.order(len(shape), is_last)])
    return Code(f"ops.broadcast_to({scope.tensor(x, is_last)}, {sizes})", is_last)


def broadcast(scope: "Scope", op: Op) -> Code:
    shape = op.result[0].shape
    codes = (
        scope.tensor(x)
        if x.shape == shape
        else f"ops.broadcast_to({scope.tensor(x)}, {scope.code(shape)})"
        for x in op.arguments["tensors"]
    )
    return Code(tuple_of(codes))


def sliced(index_of: Callable[..., Any]) -> Rule:
    """An operator that is an index on one axis."""

    def rule(scope: "Scope", op: Op) -> Code:
        x = op.arguments["x"]
        index = (*(_ALL,) * (op.arguments["dim"] % x.ndim), index_of(**op.arguments))
        return getitem(scope, replace(op, arguments={"x": x, "index": index}))

    return rule


def getitem(scope: "Scope", op: Op) -> Code:
    _note_vector(scope, op)
    x, parts = op.arguments["x"], op.arguments["index"]
    by_axis = [part for part in _spelled_out(parts, x.ndim) if part is not None]
    if x.is_float and not scope.target.is_keras and any(map(_has_step, by_axis[:-1])):
        steps = [part if _has_step(part) else _ALL for part in by_axis]
        stepped = "strided({}, np.s_[{}])".format(*_written(scope, scope.tensor(x), steps, False))
        rest = [_ALL if _has_step(part) else part for part in parts]
        code, index, is_last = _written(scope, stepped, rest, False)
    else:
        code, index, is_last = _indexed(scope, x, parts)
    return Code(f"{code}[{index}]" if index else code, is_last)


def setitem(scope: "Scope", op: Op) -> Code:
    x, index, value = (op.arguments[name] for name in ("x", "index", "value"))
    code, place, is_last = _indexed(scope, x, index, keeps_layout=True)
    given = scope.tensor(value, is_last, x.ndim) if isinstance(value, Value) else scope.code(value)
    return Code(f"assigned({code}, np.s_[{place or '...'}], {given})", is_last)


def index(scope: "Scope", op: Op) -> Code:
    x, indices = op.arguments["x"], op.arguments["indices"]
    axes = [axis for axis, given in enumerate(indices) if given is not None]
    if any(indices[axis].dtype in ("bool", "uint8") for axis in axes):
        refuse(DEPENDS_ON_VALUES)
    codes = [scope.tensor(indices[axis]) for axis in axes]
    if not scope.target.is_keras:
        parts = (":" if given is None else scope.tensor(given) for given in indices)
        return Code(f"{scope.tensor(x)}[{', '.join(parts)}]")
    if len(axes) == 1:
        return Code(f"ops.take({scope.tensor(x)}, {codes[0]}, {axes[0]})")
    if axes[-1] - axes[0] >= len(axes):
        refuse("it has a slice between two tensors. Permute the axes so that they are neighbors")
    return Code(f"picked({scope.tensor(x)}, {axes[0]}, {', '.join(codes)})")


def index_put(scope: "Scope", op: Op) -> Code:
    """`x[mask] = number`, or `x[..., indices] = values`."""
    x, indices, values = (op.arguments[name] for name in ("x", "indices", "values"))
    (axis, given), *others = ((at, each) for at, each in enumerate(indices) if each is not None)
    if others or op.arguments["accumulate"] or given.dtype != "bool" or values.ndim:
        refuse("only `x[mask] = number` is translated. Use `torch.where` or `scatter`")
    spread = Value(given.shape + (1,) * (x.ndim - axis - given.ndim), "bool")
    code = scope.tensor(given)
    if added := spread.ndim - given.ndim:
        code = scope.assign(f"{code}[..., {', '.join(['None'] * added)}]", "mask")
    scope.held[spread] = replace(scope.held[given], code=code, is_last=False)
    arguments = {"x": x, "mask": spread, "value": values}
    return masked_fill(scope, replace(op, arguments=arguments))


masked_fill = each(("{x}.masked_fill({mask}, {value})", "ops.where({mask}, {value}, {x})"))


def split(scope: "Scope", op: Op) -> Code:
    if "tensor_indices_or_sections" in op.arguments:
        refuse("the sizes of its results depend on a tensor's values. Give it Python numbers")
    axis = op.arguments["dim"]
    sizes = tuple(piece.shape[axis] for piece in op.result)
    if len(sizes) == 1:
        return along("({x},)")(scope, op)
    ends = tuple(sum(sizes[:count]) for count in range(1, len(sizes)))
    if len(set(sizes)) == 1 and not is_symbolic(sizes):
        template = "ops.chunk({x}, {count}, {dim})", "ops.split({x}, {count}, {dim})"
    else:
        template = "ops.split({x}, {sizes}, {dim})", "ops.split({x}, {ends}, {dim})"
    known = {"x": op.arguments["x"], "dim": axis, "count": len(sizes), "sizes": sizes, "ends": ends}
    return along(template)(scope, replace(op, arguments=known))


def tile(scope: "Scope", op: Op) -> Code:
    x, counts = op.arguments["x"], op.arguments.get("repeats") or op.arguments["dims"]
    counts = (1,) * (x.ndim - len(counts)) + counts
    is_last = scope.is_last(x) and x.ndim == len(counts)
    code, added = scope.tensor(x, is_last), len(counts) - x.ndim
    code = f"{code}[{'None, ' * added}]" if added else code
    counts = [counts[axis] for axis in scope.order(len(counts), is_last)]
    return Code(f"ops.tile({code}, {scope.code(counts)})", is_last)


def pad(scope: "Scope", op: Op) -> Code:
    x, flat, value = op.arguments["x"], op.arguments["pad"], op.arguments.get("value")
    if op.arguments.get("mode", "constant") != "constant":
        refuse("only constant padding is translated here. Use fixed amounts, on a batch of images")
    pairs = [(0, 0)] * (x.ndim - len(flat) // 2) + list(zip(flat[::2], flat[1::2], strict=True))[
        ::-1
    ]
    is_last = scope.is_last(x)
    pairs, code = [pairs[axis] for axis in scope.order(x.ndim, is_last)], scope.held[x].code
    # Neither framework crops with a negative amount, and MindSpore may hang on one.
    crops = [[-n if not is_symbolic(n) and n < 0 else 0 for n in pair] for pair in pairs]
    if any(map(any, crops)):
        code += f"[{', '.join(scope.code(slice(a or None, -b or None)) for a, b in crops)}]"
        pairs = [(a + c, b + d) for (a, b), (c, d) in zip(pairs, crops, strict=True)]
    if all(amount == 0 for pair in pairs for amount in pair):
        return Code(code, is_last)
    fill = f", {scope.code(value)}" if value else ""
    if is_symbolic(flat):
        return Code(f"padded({code}, {scope.code(pairs)}{fill})", is_last)
    if scope.target.is_keras:
        return Code(
            f"ops.pad({code}, {scope.code(pairs)}{fill.replace(' ', ' constant_values=', 1)})",
            is_last,
        )
    amounts = tuple_of(str(amount) for pair in pairs[::-1][: len(flat) // 2] for amount in pair)
    return Code(f"ops.pad({code}, {amounts}{fill.replace(' ', ' value=', 1)})")


def as_slice(start: Any, end: Any, step: Any, **_: Any) -> slice:
    return slice(start or None, None if end == _TO_THE_END else end, None if step == 1 else step)


def windows(x: Value, dimension: int, **_: Any) -> str:
    return f"sliding_windows({{x}}, {dimension % x.ndim}, {{size}}, {{step}})"


def diagonal(x: Value, **given: Any) -> Spelling:
    """`diag` and `diag_embed`."""
    axes = given.get("dim1", -2), given.get("dim2", -1)
    if given.get("offset") or given.get("diagonal") or axes != (-2, -1):
        refuse("only the main diagonal of the last two axes is translated")
    if "diagonal" in given and x.ndim == 2:
        return "ops.diagonal({x})"
    return "{x}[..., None] * ops.eye(*{shape}[-2:], dtype={dtype})"


def meshgrid(indexing: str = "ij", **_: Any) -> str:
    return f"ops.meshgrid(*{{tensors}}, indexing={indexing!r})"


def _note_vector(scope: "Scope", op: Op) -> None:
    x = op.arguments["x"]
    vector = scope.vectors.get(x, x)
    if vector.ndim == 1 and [size for size in op.result.shape if size != 1] == list(vector.shape):
        index = op.arguments.get("index", ())
        if all(part is None or part is ... or part == _ALL for part in index):
            scope.vectors[op.result] = vector


def _indexed(
    scope: "Scope", x: Value, index: Any, keeps_layout: bool = False
) -> tuple[str, str, bool]:
    """The tensor, the index as code, and whether the result has its channels last."""
    parts = [_ALL if part == slice(0, None) else part for part in index]
    is_last = scope.is_last(x)
    whole = _spelled_out(parts, x.ndim)
    if is_last:
        batch, channels, *rest = whole
        stays = isinstance(batch, slice) and isinstance(channels, slice)
        stays &= any(part is None or isinstance(part, slice) for part in rest)
        drops_channels = channels is not None and not isinstance(channels, slice)
        is_vector = not any(part is None or isinstance(part, slice) for part in rest)
        works = stays or (
            batch is not None and channels is not None and (drops_channels or is_vector)
        )
        if keeps_layout:
            works = stays = all(isinstance(part, slice) for part in whole)
        if not works:
            return _written(scope, scope.tensor(x), parts, False)
        return _written(scope, scope.held[x].code, [batch, *rest, channels], stays)
    return _written(scope, scope.held[x].code, parts, False)


def _has_step(part: Any) -> bool:
    return isinstance(part, slice) and part.step not in (None, 1)


def _spelled_out(parts: list[Any], ndim: int) -> list[Any]:
    missing = [_ALL] * (ndim - sum(part is not None and part is not ... for part in parts))
    at = next((at for at, part in enumerate(parts) if part is ...), len(parts))
    return [*parts[:at], *missing, *parts[at + 1 :]]


def _written(scope: "Scope", code: str, parts: list[Any], is_last: bool) -> tuple[str, str, bool]:
    dots = next((at for at, part in enumerate(parts) if part is ...), len(parts))
    if all(part == _ALL for part in parts[dots + 1 :]):
        parts = parts[:dots]
        while parts and parts[-1] == _ALL:
            parts = parts[:-1]
    return code, ", ".join(map(scope.code, parts)), is_last
