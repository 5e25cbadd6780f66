"""Turns changes in place into new tensors, since Keras has no such change."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from tensor_recipes.porting.models.graph import Op, Place, Value, values_in

_RESHAPES = ("alias", "view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze", "detach")
_THROUGH_A_VIEW = (
    "a tensor is changed in place while another view of it is in use. Compute a new tensor instead"
)
_STATE = (
    "a parameter or buffer is changed in place, so the model keeps state between calls. "
    "Take the state as an argument, and return the new one"
)


class Mutations:
    def __init__(self, add: Callable[[Op], None]) -> None:
        self._add = add
        self._newer: dict[Value, Value] = {}
        self._made_by: dict[Value, Op] = {}  # For views.
        self._views: dict[Value, list[Value]] = defaultdict(list)
        self.of_weights: list[tuple[Place, str]] = []
        self.untracked: list[Place] = []

    def current(self, value: Value) -> Value:
        while value in self._newer:
            value = self._newer[value]
        return value

    def note_view(self, op: Op) -> None:
        for view in values_in(op.result):
            self._made_by[view] = op
            self._views[op.arguments["x"]].append(view)

    def change(self, old: Value, new: Value, place: Place) -> None:
        """From now on `new` is used for `old`, and the tensor that `old` is a view of follows."""
        if old.stored is not None:
            self.of_weights.append((place, _STATE))
        if new.stops_gradient and not old.stops_gradient:
            self.untracked.append(place)
        self._newer[old] = new
        for view in self._views.pop(old, ()):
            self._spoil(view, place)
        if not (made := self._made_by.pop(old, None)):
            return
        base, nameless = made.arguments["x"], replace(place, names=())
        # The pieces of one split do not overlap.
        self._views[base] = [v for v in self._views[base] if self._made_by.get(v, made) is not made]
        updated = Value(base.shape, base.dtype)
        if made.name == "detach":
            self.untracked.append(place)
        if made.name == "getitem":
            self._add(Op("setitem", made.arguments | {"value": new}, updated, nameless))
        elif made.name in _RESHAPES:
            self._add(Op("reshape", {"x": new}, updated, nameless))
        else:
            self._add(Op(made.name, {}, updated, place, problem=_THROUGH_A_VIEW))
        if self.current(base) is base:
            self.change(base, updated, place)
        self.note_view(replace(made, arguments=made.arguments | {"x": updated}, result=new))

    def _spoil(self, view: Value, place: Place) -> None:
        for each in self._with_views(view):
            self._made_by.pop(each, None)
            if each not in self._newer:
                self._newer[each] = Value(each.shape, each.dtype)
                self._add(Op("view", {}, self._newer[each], place, problem=_THROUGH_A_VIEW))

    def _with_views(self, value: Value) -> Iterator[Value]:
        yield value
        for view in self._views.pop(value, ()):
            yield from self._with_views(view)
