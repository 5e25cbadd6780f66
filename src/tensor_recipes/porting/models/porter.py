"""Captures a model, writes its port, and checks it."""

import linecache
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tensor_recipes.errors import PortingError
from tensor_recipes.frameworks.torch import runtime
from tensor_recipes.porting.models.capture import capture, watch, weights_kept
from tensor_recipes.porting.models.capture.conversions import Namespaces
from tensor_recipes.porting.models.capture.real_run import Log, add_training
from tensor_recipes.porting.models.checking import Checker, MismatchError, Original
from tensor_recipes.porting.models.conditions import Conditions, singles_out
from tensor_recipes.porting.models.examples import Inputs
from tensor_recipes.porting.models.graph import Graph, Problem, UnportableError
from tensor_recipes.porting.models.loading import imported, loaded, weights_for
from tensor_recipes.porting.models.notes import notes_on
from tensor_recipes.porting.models.result import PortedModel
from tensor_recipes.porting.models.sizing import beside, enlarged, fixed_axes, tied_axes
from tensor_recipes.porting.models.targets import Target
from tensor_recipes.porting.models.writing import write
from tensor_recipes.porting.names import listed, printable, raised
from tensor_recipes.porting.nesting import leaves
from tensor_recipes.porting.running import Example


def port(model: Any, example: Example, target: Target) -> PortedModel:
    _require_float32(model)
    device = next((weight.device for weight in model.parameters()), "cpu")
    try:
        with weights_kept(model) as undo:
            return _Porter(model, Inputs.of(example, device), target, undo).best()
    except UnportableError as error:
        raise PortingError(_listed(error.problems, target)) from error.__cause__
    except MismatchError as error:
        raise PortingError(
            f"The {target.framework.title} code that was written fails its check. {error}"
        ) from error.__cause__


class _Porter:
    def __init__(
        self, model: Any, example: Inputs, target: Target, undo: Callable[[], None]
    ) -> None:
        self.undo_changes_to_weights = undo
        self.model, self.example, self.target = model, example, target
        self.original = Original(model)
        self.converting: Namespaces = {}
        if isinstance(error := self.original.result(example), Exception):
            raise PortingError(f"The model cannot run on the example: {raised(error)}") from error
        if not any(
            isinstance(x, np.ndarray) for x in leaves(self.original.result(example)).values()
        ):
            raise PortingError("The model returns no tensor, so there is nothing to port.")

    def best(self) -> PortedModel:
        """The capture that covers the most sizes, of those whose port passes."""
        *first_choices, last = self._captures()
        for inputs, captured in first_choices:
            with suppress(MismatchError):
                return self._port(inputs, *captured or self._capture(inputs))
        return self._port(last[0], *last[1] or self._capture(last[0]))

    def _captures(self) -> Iterator[tuple[Inputs, tuple[Graph, Log] | None]]:
        inputs = enlarged(self.example, self.original)
        graph, log = self._capture(inputs)
        if fixed := fixed_axes(graph, self.example):
            inputs = enlarged(self.example, self.original, fixed)
            graph, log = self._capture(inputs)
        # The example may be a special case, such as the size that position embeddings have.
        general = inputs
        for asked in dict.fromkeys(branch.asked for _, branch in graph.branches()):
            if singles_out(~asked) and not graph.problems:
                general = beside(asked, graph, general, self.original) or general
        if general is not inputs:
            with suppress(UnportableError):
                yield general, self._capture(general)
        yield inputs, (graph, log)
        if inputs.shapes != self.example.shapes:
            yield self.example, None

    def _capture(self, inputs: Inputs) -> tuple[Graph, Log]:
        log = watch(self.model, inputs, training=False)
        try:
            in_training = watch(self.model, inputs, training=True)
        except UnportableError as error:
            log.in_training = _in_training(error.problems[0])
        except Exception as error:
            log.in_training = f"in training it raises {raised(error)}"
        else:
            add_training(log, in_training, self.model)
        self.undo_changes_to_weights()
        log.ties = tied_axes(inputs, self.original)
        if isinstance(log.in_training, Log):
            log.in_training.ties = log.ties
        return capture(self.model, inputs, log, self.converting), log

    def _port(self, inputs: Inputs, graph: Graph, log: Log) -> PortedModel:
        training, untrainable = None, log.in_training if isinstance(log.in_training, str) else ""
        while True:
            try:
                if isinstance(log.in_training, Log) and not untrainable:
                    training = capture(self.model, inputs, log.in_training, self.converting, True)
                return self._checked(inputs, graph, log, training, untrainable)
            except UnportableError as error:
                if not error.in_training:
                    raise
                training, untrainable = None, _in_training(error.problems[0])

    def _checked(
        self, inputs: Inputs, graph: Graph, log: Log, training: Graph | None, untrainable: str
    ) -> PortedModel:
        conditions = Conditions([graph, *filter(None, [training])], inputs, self.original)
        refusal = untrainable and f"This port only predicts. Of the original, {untrainable}."
        weights, untraceable = None, ""
        while True:
            draft = write(
                graph, training, self.target, conditions.guards(refusal, bool(untraceable))
            )
            self.original.require_repeatable(self.example)
            try:
                module = imported(draft)
                weights = weights or weights_for(draft, module)
                checker = Checker(self.original, draft, loaded(module, weights))
            except Exception as error:
                raise MismatchError(f"Building the model raised {raised(error)}.") from error
            if conditions.try_beyond(checker):
                continue
            if untraceable or not (untraceable := checker.fault_when_traced(inputs)):
                break
        report = checker.report(self.example)
        notes = [
            refusal,
            untraceable,
            *notes_on(draft, log, self.model, self.target),
            *conditions.notes(draft.interface),
        ]
        others = conditions.sizing.others(conditions.guarded(), self.example)
        if second := next(filter(self.original.runs_on, others), None):
            report = replace(report, errors=report.errors + checker.report(second).errors)
        else:
            notes.append("The port was checked on the example alone: no other size would run.")
        if training:
            checker.require_run_in_training(inputs)
        shown = [printable(note) for note in dict.fromkeys(notes) if note]
        return PortedModel(draft.code, shown, report, weights)


def _in_training(problem: Problem) -> str:
    return f"in training, at {problem.place}, {problem.cause}"


def _require_float32(model: Any) -> None:
    slots = runtime.slots(model)
    if lazy := [slot.name for slot in slots if runtime.is_lazy(slot.tensor) or slot.tensor.is_meta]:
        raise PortingError(
            f"These have no values yet: {listed(lazy)}. Load or run the model first."
        )
    for name, weight in model.named_parameters():
        if weight.is_floating_point() and runtime.dtype_of(weight) != "float32":
            raise PortingError(
                f"Only float32 models are ported, and {printable(name)} is "
                f"{runtime.dtype_of(weight)}. Call `model.float()` first."
            )


def _listed(problems: list[Problem], target: Target) -> str:
    modules: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for problem in problems:
        code = linecache.getline(problem.place.file, problem.place.line).strip()
        modules[str(problem.place), code, problem.cause][problem.module] = None
    lines = [f"This model cannot be ported to {target.framework.title} as it is."]
    for (place, code, cause), names in modules.items():
        lines.append(f"  {printable(place)}, in {listed(names)}:")
        lines += [f"    {printable(text)}" for text in (code and f"> {code}", f"{cause}.") if text]
    return "\n".join(lines)
