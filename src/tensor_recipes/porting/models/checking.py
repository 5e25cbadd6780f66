"""Holds a written port to its original."""

import warnings
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from tensor_recipes.errors import PortingError
from tensor_recipes.frameworks.live import as_array, runtime_of
from tensor_recipes.frameworks.torch import runtime as pytorch
from tensor_recipes.porting.comparison import compare_on
from tensor_recipes.porting.comparison.agreement import deviation
from tensor_recipes.porting.comparison.report import Report
from tensor_recipes.porting.models.capture import borrowed, run
from tensor_recipes.porting.models.examples import Inputs
from tensor_recipes.porting.models.graph import Place, Problem, UnportableError, is_symbolic
from tensor_recipes.porting.models.writing import Draft
from tensor_recipes.porting.names import raised
from tensor_recipes.porting.nesting import leaves, mapped
from tensor_recipes.porting.running import Example, channels_moved
from tensor_recipes.porting.running import run as run_port

# Of each output's largest value.
TOLERANCE = 1e-4
_ONLY_IN_THE_WHOLE = (
    " Each layer agrees when it is given the original's input. If the difference is small, the "
    "model may be amplifying rounding errors, as deep ones with untrained weights do."
)


class MismatchError(Exception):
    """The port fails its check."""


class Original:
    """The model's result on each size that it was tried on."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self._results: dict[str, Any] = {}
        self._is_repeatable = False

    def result(self, inputs: Inputs) -> Any:
        """As arrays, or the error that it raised."""
        if (key := str(inputs.shapes)) not in self._results:
            try:
                with borrowed(self.model), warnings.catch_warnings(action="ignore"):
                    self._results[key] = as_arrays(run(self.model, inputs))
            except Exception as error:
                self._results[key] = error
        return self._results[key]

    def runs_on(self, inputs: Inputs) -> bool:
        return not isinstance(self.result(inputs), Exception)

    def require_repeatable(self, inputs: Inputs) -> None:
        if self._is_repeatable:
            return
        with borrowed(self.model):
            first, second = (leaves(as_arrays(run(self.model, inputs))) for _ in range(2))
        try:
            np.testing.assert_equal(first, second)
        except AssertionError:
            raise PortingError(
                "Run twice in evaluation mode, the model gives two results, so no port of it can "
                "be checked. It draws random numbers (does each `F.dropout` have "
                "`training=self.training`?), or keeps state between calls. Take the noise or the "
                "state as an argument."
            ) from None
        self._is_repeatable = True


def as_arrays(result: Any) -> Any:
    return mapped(result, lambda x: x if (array := as_array(x)) is None else array.copy())


@dataclass
class Checker:
    original: Original
    draft: Draft
    port: Any

    def difference(self, inputs: Inputs) -> str:
        """How the outputs differ; empty if they agree."""
        with warnings.catch_warnings(action="ignore"):  # Keras warns of a softmax over one value.
            outcome = run_port(runtime_of(self.port, "port"), self.port, self._for_port(inputs))
        return self._difference(inputs, outcome)

    def _difference(self, inputs: Inputs, outcome: Any) -> str:
        if isinstance(outcome, Exception):
            return f"the port raised {raised(outcome)}"
        wanted, got = leaves(self.original.result(inputs)), leaves(outcome)
        if list(wanted) != list(got):
            return f"the port returns {len(got)} values, and the original {len(wanted)}"
        is_last = iter(self.draft.interface.results_last)
        for place, expected in wanted.items():
            name = "the output" + "".join(f"[{key!r}]" for key in place)
            if not isinstance(expected, np.ndarray):
                if not np.array_equal(expected, got[place]):
                    return f"{name} is {got[place]!r}, and not {expected!r}"
                continue
            expected = channels_moved(expected, True) if next(is_last, False) else expected
            if expected.shape != np.shape(got[place]):
                return f"{name} has shape {np.shape(got[place])}, and not {expected.shape}"
            if (error := deviation(expected, np.asarray(got[place])).error) > TOLERANCE:
                return f"{name} differs by {error:.1e} of its largest value"
        return ""

    def report(self, inputs: Inputs) -> Report:
        """Raises unless both the layers and the outputs agree."""
        model, renames = self.original.model, self.draft.members.name_in_port
        given, ported, kept = inputs.example(), self._for_port(inputs), list[Any]()
        with borrowed(model):
            report = compare_on(model, self.port, given, ported, renames, keep=kept.append)
        difference = self._difference(inputs, kept[0]) if kept else self.difference(inputs)
        if difference or not report.ok:
            shapes = ", ".join(map(str, inputs.shapes))
            details = _ONLY_IN_THE_WHOLE if report.ok else f"\n{report}"
            raise MismatchError(
                f"On input of shape {shapes}, {difference or 'a layer differs'}.{details}"
            )
        return report

    def fault_when_traced(self, inputs: Inputs) -> str:
        """A note, if Keras's `predict` would go wrong. After two sizes it traces with none."""
        interface = self.draft.interface
        if (
            not interface.target.is_keras
            or import_module("keras").backend.backend() != "tensorflow"
        ):
            return ""
        tf, arrays = import_module("tensorflow"), self._arrays_for_port(inputs)
        specs = [
            tf.TensorSpec([None if is_symbolic(n) else n for n in interface.sizes_of(v)], x.dtype)
            for v, x in zip(interface.graph.inputs, arrays, strict=True)
        ]

        def call(*tensors: Any) -> Any:
            example = inputs.example(tensors)
            return self.port(*example.args, **example.kwargs)

        try:
            traced = tf.function(call, autograph=False).get_concrete_function(*specs)
            outcome = as_arrays(traced(*map(tf.constant, arrays)))
        except Exception as error:
            outcome = error
        if not self._difference(inputs, outcome):
            return ""
        return (
            "The port needs its sizes as numbers. So `predict` and `fit` run it eagerly, which is "
            "slower, and a `keras.Input` for it must give every size."
        )

    def require_run_in_training(self, inputs: Inputs) -> None:
        """Its values cannot be compared, since each framework draws its own random numbers."""
        make = runtime_of(self.port, "port").make
        example = self._for_port(inputs).converted(
            lambda x: make(x) if isinstance(x, np.ndarray) else x
        )
        try:
            if self.draft.interface.target.is_keras:
                self.port(*example.args, **example.kwargs, training=True)
            else:
                self.port.set_train()(*example.args, **example.kwargs)
        except Exception as error:
            problem = Problem("", Place(), f"its port raised {raised(error)}")
            raise UnportableError([problem], in_training=True) from error

    def _for_port(self, inputs: Inputs) -> Example:
        return inputs.example(self._arrays_for_port(inputs))

    def _arrays_for_port(self, inputs: Inputs) -> list[Any]:
        interface = self.draft.interface
        pairs = zip(map(pytorch.read, inputs.copies()), interface.graph.inputs, strict=True)
        return [channels_moved(x, True) if interface.is_last(v) else x for x, v in pairs]
