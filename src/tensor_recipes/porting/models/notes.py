"""What a reader must know of a port, beside the sizes that it takes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tensor_recipes.frameworks.common.paths import ancestors
from tensor_recipes.frameworks.torch import runtime
from tensor_recipes.porting.models.capture.reading import memory_of
from tensor_recipes.porting.models.capture.real_run import Log
from tensor_recipes.porting.models.graph import Graph, Op, calls_in, is_symbolic, values_in
from tensor_recipes.porting.models.targets import Target
from tensor_recipes.porting.models.writing import Draft
from tensor_recipes.porting.models.writing.members import Member
from tensor_recipes.porting.names import listed

_ROOT_OF_RELU = (
    "In Keras, the gradient of a root of `relu` is NaN where `relu` gives 0; that of "
    "`clamp(min=0)` is not"
)


def notes_on(draft: Draft, log: Log, model: Any, target: Target) -> Iterator[str]:
    interface, members = draft.interface, draft.members
    yield from interface.notes
    if interface.graph.drops_objects:
        yield "The port returns only the original's tensors, and not its cache or other objects."
    used = list(members.root.walk())
    ported = {memory_of(weight) for member in used for weight in member.weights.values()}
    ported |= {
        memory_of(weight) for member in used if member.leaf for weight in member.module.parameters()
    }
    if unused := [
        name for name, weight in model.named_parameters() if memory_of(weight) not in ported
    ]:
        paths = {member.path for member in used}
        owners = (
            next((a for a in reversed(ancestors(name)) if a not in paths), name) for name in unused
        )
        yield f"Left out, since the result does not use them: {listed(dict.fromkeys(owners))}."
    renamed = {
        f"`{key}` is `{name}`"
        for m in used
        if not m.is_list
        for key, name in m.names.items()
        if key != name
    }
    if renamed:
        yield f"These attributes have other names in the port: {listed(sorted(renamed))}."
    yield from _notes_on_side_effects(log, model, used)
    for member in used:
        if member.leaf:
            yield from member.leaf.notes()
    yield from _notes_on_operators(interface.graph, used, target)
    yield from _notes_on_training([member for member in used if member.module is not None])


def _notes_on_side_effects(log: Log, model: Any, used: list[Member]) -> Iterator[str]:
    if log.draws_in_python:
        yield (
            "The original draws from `random` or `np.random` in evaluation mode too. If its result "
            "depends on that, the port has one outcome."
        )
    for name in sorted(log.own_gradients):
        yield f"The custom backward of {name} is not ported, so gradients may differ."
    if log.gradient_hooks:
        places = listed(sorted(log.gradient_hooks))
        yield f"The port does not have the hooks that are put on gradients at {places}."
    if switched := [member.path for member in used if id(member.module) in log.in_other_mode]:
        yield (
            "The original sets the mode of these layers while it runs, but in the port they "
            f"follow the model's mode: {listed(switched)}."
        )
    if log.counters:
        yield f"Training changes {listed(log.counters)} in the original, but not in the port."
    if log.switches_gradients:
        places = listed(sorted(log.switches_gradients))
        yield f"The port does not switch `requires_grad`, as the original does at {places}."
    starts = defaultdict(list)
    for name, weight in model.named_parameters():
        starts[weight.data_ptr() or name].append(name)
    for names in (names for names in starts.values() if len(names) > 1):
        yield f"These share their memory, but may train apart in the port: {listed(names)}."


def _notes_on_operators(graph: Graph, members: list[Member], target: Target) -> Iterator[str]:
    found: dict[str, list[Any]] = defaultdict(list)
    layers = {id(member.module) for member in members if member.leaf}
    for call in calls_in(graph.root):
        for op in (step for step in call.steps if isinstance(step, Op)):
            if id(call.module) not in layers and (text := _inexact(op, target)):
                found[text].append(op.place)
    ops = [step for call in calls_in(graph.root) for step in call.steps if isinstance(step, Op)]
    rectified = {op.result for op in ops if op.name == "relu" and target.is_keras}
    for op in ops:
        power = 0.5 if op.name == "sqrt" else op.arguments.get("exponent")
        if isinstance(power, float) and power < 1 and op.arguments["x"] in rectified:
            found[_ROOT_OF_RELU].append(op.place)
    for place in graph.untracked:
        text = "A change in place under `no_grad` or through `detach` stops the port's gradient"
        found[text].append(place)
    return (f"{text}: {listed(dict.fromkeys(map(str, at)))}." for text, at in found.items())


def _inexact(op: Op, target: Target) -> str:
    """Where it differs from PyTorch's in a way that a check of the outputs is unlikely to meet."""
    given = op.arguments
    takes_extremes = re.fullmatch(r"(max|min)(imum)?|clamp.*|clip", op.name)
    if takes_extremes and not target.is_keras and sum(x.is_float for x in values_in(given)) > 1:
        return "MindSpore's `maximum` and `minimum` may give a number where PyTorch's give NaN"
    match op.name:
        case "embedding" if given["padding_idx"] >= 0 or given["scale_grad_by_freq"]:
            return "`padding_idx` and `scale_grad_by_freq` do not change the port's gradient"
        case "cumprod":
            return "Where an element is exactly 0, the gradient of `cumprod` is wrong"
        case "atan2":
            return "Where both arguments are 0, the gradient of `atan2` is NaN"
        case "expm1" | "log1p" if not target.is_keras:
            return "Near 0, MindSpore's `expm1` and `log1p` are exact only to about 1e-7"
        case "arange" if op.result.is_float and is_symbolic(given.get("step")):
            return "With a fractional step, `arange` may round to another length"
        case "index" if op.result.is_float and not target.is_keras:
            return "In MindSpore, no gradient flows through a negative index in a tensor"
        case "div" if given.get("rounding_mode") == "trunc" and not op.result.is_float:
            return "Division of integers that rounds towards 0 is exact only below 2**24"
        case "matmul" | "einsum" if target.is_keras and not op.result.is_float:
            return "Keras's products of integers may be exact only below 2**24"
        case "remainder" if op.result.dtype == "int64" and not target.is_keras:
            return "MindSpore's `%` is exact only below 2**53"
    return ""


def _notes_on_training(members: list[Member]) -> Iterator[str]:
    found: dict[str, list[str]] = defaultdict(list)
    for member in members:
        module = member.module
        if member.leaf and len({weight.requires_grad for weight in module.parameters()}) > 1:
            found["Frozen only in part, so they train whole in the port"].append(member.path)
        if not member.leaf and "BatchNorm" in runtime.built_in_name(module):
            found["These use their running statistics in training too"].append(member.path)
        hooked = (module, *module.parameters(recurse=False))
        if any(each._backward_hooks for each in hooked) or module._backward_pre_hooks:
            found["The port does not have the hooks on the gradients of"].append(member.path)
        # That of `transformers` only passes the call on.
        if type(module).train.__module__.partition(".")[0] not in ("torch", "transformers"):
            found["The port does not have the custom `train` method of"].append(member.path)
    return (f"{text}: {listed(paths)}." for text, paths in found.items())
