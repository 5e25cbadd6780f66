"""Notes what `torch.export` leaves out: calls of modules, names, and the questions that were asked.

Each node of the export is marked with the event that made it.
"""

import copy
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from traceback import walk_stack
from typing import Any
from unittest.mock import patch

import sympy
import torch
from torch.fx.traceback import annotate
from torch.nn import functional
from torch.overrides import wrap_torch_function

from tensor_recipes.frameworks.common.runtime import shadowed
from tensor_recipes.frameworks.torch import runtime
from tensor_recipes.porting.models.capture.conversions import Namespaces, NewConversion
from tensor_recipes.porting.models.capture.places import is_model_source, place_of
from tensor_recipes.porting.models.capture.real_run import Log
from tensor_recipes.porting.models.capture.stand_ins import (
    fix_channels,
    for_layer,
    for_new_tensor,
    pools_whole_image,
)
from tensor_recipes.porting.models.capture.watching import (
    ASKS_FORM,
    DROPOUTS,
    READS_VALUES,
    Watcher,
    dropout_rate,
    is_layer_drop,
)
from tensor_recipes.porting.models.graph import Place, Problem, UnportableError
from tensor_recipes.porting.nesting import mapped

_DEPENDS_ON_VALUES = (
    "Python reads a tensor's values here (with `if`, `.item()` or the like), so what runs next "
    "depends on them. Use `torch.where`, or move this step out of the model"
)
_PROPERTIES = ("T", "mT", "H", "mH", "real", "imag", "data")
_PACKED = (
    "packed sequences are not ported. Run the layer on the padded batch, and take each sample's "
    "output at its last step"
)
_SETS_DATA = (
    "an assignment to `.data` is not ported. Use a new variable; `x + (new - x).detach()` has the "
    "new values and the old gradient"
)
_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_QUESTIONS = (
    *((kind, "__bool__") for kind in _SYMBOLIC),
    *((torch.SymInt, name) for name in ("__int__", "__index__", "__float__")),
    (torch.SymFloat, "__float__"),
    (torch.SymFloat, "__int__"),
)


class Mark:
    """Stands for a tensor. A node of the export has the same number."""

    def __init__(self, number: int) -> None:
        self.number = number


@dataclass
class Event:
    kind: str  # enter, leave, function, branch, or an operator that stands for all of its nodes.
    place: Place
    arguments: dict[str, Any] = field(default_factory=dict)
    result: Any = None
    module: Any = None
    stops_gradient: bool = False
    problem: str = ""
    operator: str = ""  # What its node stands in for.


class Export(Watcher):
    def __init__(self, model: Any, log: Log, converting: Namespaces | None) -> None:
        super().__init__(model)
        self.log, self.answers = log, copy.copy(log.answers)
        self.events: list[Event] = []
        self.opaque: set[int] = set()
        self.symbols: dict[Any, tuple[int, int]] = {}  # The input and axis of each.
        self.drops_objects = False
        self.converting = converting
        self._marked: list[Any] = []  # Kept alive, so that no id comes twice.
        self._last_marks: dict[Any, Mark] = {}
        self._is_marking = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        with ExitStack() as stack:
            for kind, name in _QUESTIONS:
                if asks := vars(kind).get(name):
                    stack.enter_context(patch.object(kind, name, self._noted(asks)))
            for name in ("avg_pool1d", "avg_pool2d", "avg_pool3d"):
                # In Python, since the parser of their arguments would fix the window's size.
                pool = wrap_torch_function(lambda *args, **_: args[:1])(getattr(functional, name))
                stack.enter_context(patch.object(functional, name, pool))
            with super().watching():
                yield

    def marked(self, tree: Any, afresh: bool = False) -> Any:
        """With a `Mark` for each tensor, and a SymPy expression for each size.

        A mark costs as much as an operator, so an unchanged tensor keeps its last one.
        """

        def mark(leaf: Any) -> Any:
            if isinstance(leaf, slice):
                return slice(*map(mark, (leaf.start, leaf.stop, leaf.step)))
            if not isinstance(leaf, torch.Tensor):
                return leaf.node.expr if isinstance(leaf, _SYMBOLIC) else leaf
            with shadowed(self, "_is_marking", True):
                key = id(leaf), leaf.is_inference() or leaf._version, torch.is_grad_enabled()
                if afresh or key not in self._last_marks:
                    self._marked.append(leaf)
                    self._last_marks[key] = Mark(len(self._marked))
                    with annotate({"mark": len(self._marked)}):
                        torch.ops.aten.alias(leaf)
            return self._last_marks[key]

        return mapped(plain_containers(tree), mark)

    def call_module(self, module: Any, forward: Any, args: Any, kwargs: Any) -> Any:
        given = _by_name(forward, args, kwargs)
        entered = Event("enter", place_of(self.frames()), self.marked(given), module=module)
        self.events.append(entered)
        fix_channels(module, given)
        result = for_layer(module, given)
        if result is None:
            result = forward(*args, **kwargs)
        else:
            self.opaque.add(id(module))
        if any(result is tensor for tensor in given.values()) and torch.is_tensor(result):
            result = torch.ops.aten.alias(result)  # So that the call stays in the port.
        self.events.append(Event("leave", entered.place, result=self.marked(result)))
        return result

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        attribute = getattr(getattr(func, "__self__", None), "__name__", "")
        if self._is_marking or (name in ASKS_FORM and attribute not in _PROPERTIES):
            return func(*args, **kwargs)
        if (name, attribute) == ("__get__", "data"):  # The export would lose track of it.
            func = torch.detach
        frames = self.frames()
        place, key = place_of(frames), self.key(frames)
        if is_layer_drop(name, args, frames):
            return False
        if name in READS_VALUES:
            return self._read(partial(func, *args, **kwargs), args, frames)
        if name == "_pack_padded_sequence":
            raise UnportableError([Problem("", place, _PACKED)])
        if (name, attribute) == ("__set__", "data"):  # The export would not see it.
            self.events.append(Event("refusal", place, problem=_SETS_DATA))
            return None
        event = Event("function", place)
        if (is_whole := pools_whole_image(name, args, kwargs)) is not None:
            self.events.append(Event("branch", place, {"holds": is_whole}))
            func, args, kwargs = getattr(functional, f"adaptive_{name}"), (args[0], 1), {}
        elif func in DROPOUTS:
            rate = self.log.dropout_rates.get(key, 0)
            event = Event("dropout", place, self.marked({"x": args[0]}))
            event.module = DROPOUTS[func](rate, kwargs["inplace"]) if rate else None
            func, args, kwargs = torch.clone, args[:1], {}
        elif dropout_rate(func, args, kwargs) is not None:
            event.arguments["dropout_p"] = self.log.dropout_rates.get(key, 0)
            # On a CPU, PyTorch's attention does not check this itself.
            given = dict(zip(("query", "key", "value"), args, strict=False)) | kwargs
            torch._check(given["key"].shape[-2] == given["value"].shape[-2])
        elif name in ("__getitem__", "__setitem__") and _is_basic(args[1]):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            given = dict(zip(("x", "index", "value"), (args[0], index, *args[2:]), strict=False))
            event = Event(name.strip("_"), place, self.marked(given))
        elif new := for_new_tensor(name, args, kwargs):
            event.operator, event.arguments = new.operator, self.marked(new.arguments)
            func, args, kwargs = torch.zeros, (new.shape,), {"dtype": kwargs.get("dtype")}
        event.stops_gradient = not torch.is_grad_enabled() and not self._has_own_gradient()
        self.events.append(event)
        with annotate({"event": len(self.events) - 1}):
            result = func(*args, **kwargs)
        if event.kind != "function":
            event.result = self.marked(args[0] if event.kind == "setitem" else result, afresh=True)
        return result

    def _read(self, read: Callable[[], Any], args: Any, frames: list[Any]) -> Any:
        if frames and frames[0].f_code.co_name == "_detect_is_causal_mask":
            return False  # A hint for a faster kernel. The mask is applied either way.
        if getattr(args[0], "constant", None) is not None:
            return read()
        given = self.marked({"x": args})
        self.events.append(Event("read", place_of(frames), given, problem=_DEPENDS_ON_VALUES))
        key = self.key(frames)
        answers = self.answers[key]
        self.answers[key] = answers[1:]
        return answers[0] if answers else read()

    def _has_own_gradient(self) -> bool:
        """An `autograd.Function` runs without gradients, but does not stop them."""
        for frame, _ in walk_stack(None):
            if frame.f_back and frame.f_back.f_code is torch.autograd.Function.apply.__code__:
                self.log.own_gradients.add(frame.f_code.co_qualname.split(".")[-2])
                return True
        return False

    def _noted(self, asks: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def noted(size: Any) -> Any:
            asked = size.node.expr
            answer = asks(size)
            caller = sys._getframe(1)
            if is_model_source(caller.f_code.co_filename) and not runtime.built_in_name(
                self.modules[-1]
            ):
                if isinstance(answer, bool):
                    true = asked if isinstance(size, torch.SymBool) else sympy.Ne(asked, 0)
                    holds = true if answer else sympy.Not(true)
                else:
                    holds = sympy.Eq(asked, answer)
                    if {"int", "float", "len", "sqrt"}.intersection(caller.f_code.co_names):
                        self._note_conversion(caller.f_globals)
                self.events.append(Event("branch", place_of(self.frames()), {"holds": holds}))
            return answer

        return noted

    def _note_conversion(self, names: dict[str, Any]) -> None:
        if self.converting is not None and id(names) not in self.converting:
            self.converting[id(names)] = names
            raise NewConversion


def plain_containers(tree: Any) -> Any:
    """Tuples and dicts, which take any leaf, for the containers that may not."""
    if isinstance(tree, tuple | list):
        return tuple(map(plain_containers, tree))
    if isinstance(tree, dict):
        return {key: plain_containers(value) for key, value in tree.items()}
    if hasattr(tree, "__dataclass_fields__") and not isinstance(tree, type):
        return {name: plain_containers(getattr(tree, name)) for name in tree.__dataclass_fields__}
    return tree


def _by_name(forward: Any, args: Any, kwargs: Any) -> dict[str, Any]:
    signature = inspect.signature(forward)
    given: dict[str, Any] = {}
    try:
        bound = signature.bind(*args, **kwargs).arguments
    except TypeError:  # A decorator takes other arguments than the function that it wraps.
        return {"inputs": args, **kwargs}
    for name, value in bound.items():
        is_rest = signature.parameters[name].kind == inspect.Parameter.VAR_KEYWORD
        given |= value if is_rest else {name: value}
    return given


def _is_basic(index: Any) -> bool:
    if isinstance(index, tuple):
        return all(map(_is_basic, index))
    if isinstance(index, slice):
        return _is_basic((index.start, index.stop, index.step))
    return index is None or index is ... or type(index) in (int, torch.SymInt)
