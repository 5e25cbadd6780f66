"""Compare a port with its reference, layer by layer."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any

from tensor_recipes.errors import PortingError
from tensor_recipes.frameworks.common.runtime import Runtime
from tensor_recipes.frameworks.live import as_array, runtime_of
from tensor_recipes.porting.comparison.agreement import TOLERANCES, residue_of
from tensor_recipes.porting.comparison.alignment import Aligner
from tensor_recipes.porting.comparison.causes import Explainer
from tensor_recipes.porting.comparison.checking import CallChecker
from tensor_recipes.porting.comparison.gradients import GradientChecker
from tensor_recipes.porting.comparison.layout import in_layout_of_port
from tensor_recipes.porting.comparison.pairing import alone_in_port, has_layers, pair_layers
from tensor_recipes.porting.comparison.recording import Recording, arrays_in
from tensor_recipes.porting.comparison.report import Finding, Report
from tensor_recipes.porting.comparison.settings import is_random
from tensor_recipes.porting.comparison.weights import WeightChecker
from tensor_recipes.porting.names import Renamer, Renames, raised
from tensor_recipes.porting.nesting import leaves
from tensor_recipes.porting.running import Example, float_weight, run
from tensor_recipes.porting.structure import Structure

# Rounding errors add up from layer to layer, so the whole model is allowed this many tolerances.
WHOLE_MODEL = 100
_LOOK_OUTSIDE = (
    "# Look for a hook, or state that the port keeps between calls; or try a lower tolerance.\n"
)


def compare(
    reference: Any,
    port: Any,
    example: Any,
    *,
    kwargs: Mapping[str, Any] | None = None,
    gradients: bool = False,
    renames: Renames | None = None,
    tolerance: float | None = None,
) -> Report:
    """Name every layer of a port that differs from its reference: PyTorch, MindSpore or Keras.

    `example` is a NumPy array or a tensor, or a tuple of the model's arguments, and `kwargs` its
    keyword arguments; both are in the reference's layout. With `gradients`, backward passes are
    compared too. `renames` is as in `transfer_weights`. `tolerance` is the error allowed in a
    layer, as a share of the largest value in its output: 3e-5 for a float32 model. Both models
    are left as they were.

    >>> import torch
    >>> from tensor_recipes import compare
    >>> report = compare(torch.nn.LeakyReLU(), torch.nn.LeakyReLU(0.2), torch.tensor([-1.0, 2.0]))
    >>> report.findings[0].cause
    'negative_slope is 0.2 in the port and 0.01 in the reference'
    """
    return compare_on(
        reference, port, example_of(example, kwargs), None, renames, gradients, tolerance
    )


def compare_on(
    reference: Any,
    port: Any,
    given: Example,
    ported: Example | None,
    renames: Renames | None,
    gradients: bool = False,
    tolerance: float | None = None,
    keep: Callable[[Any], None] | None = None,
) -> Report:
    """Internal. `ported` is the example in the port's layout, where that is known.

    `keep` is given the result of the port's untouched run. A caller that judges that result
    itself, and knows the names, needs no layer to have been compared.
    """
    own, runtime = runtime_of(reference, "reference"), runtime_of(port, "port")
    reference, port, rename = own.bare(reference), runtime.bare(port), Renamer(renames)
    tolerance = _tolerance(tolerance, own, reference)

    recording, expected = _record(Recording(own, bool(gradients)), reference, given)
    to_end = runtime.FRAMEWORK.channels_last
    aligner = Aligner(tolerance, None if own.FRAMEWORK.channels_last == to_end else to_end)
    ported = ported or in_layout_of_port(given, recording, runtime, port, aligner.to_end)
    if runtime.is_lazy(port):
        run(runtime, port, ported)
    layers, port_layers = own.layers(reference), runtime.layers(port)
    structure = Structure(reference, port, rename, (given, ported))
    rename = rename.extended(structure.weighted)
    pairs = pair_layers(layers, port_layers, rename, structure.weightless())
    checker = CallChecker(runtime, pairs, recording, aligner)
    with runtime.intercepted(port_layers, checker.interceptors()):
        outcome = run(runtime, port, ported)

    names = {id(layer): name for name, layer in reversed(layers.items())}
    weights = WeightChecker(runtime, pairs, rename, tolerance)
    explainer = Explainer(checker, weights, pairs, names)
    findings = explainer.findings()
    if not findings or not checker.checked:
        findings += _whole_model_findings(checker, outcome, expected, ported, keep)
    warnings, unchecked = explainer.warnings(findings), list(dict.fromkeys(explainer.unchecked()))
    if gradients:
        backward = GradientChecker(checker, weights, {finding.layer for finding in findings})
        backward.check()
        for difference in backward.differences:
            (warnings if difference.at_a_kink else findings).append(
                explainer.of_gradients(difference)
            )
        unchecked += [Finding(name, why, "") for name, why in backward.unchecked.items()]
    return Report(
        findings,
        warnings,
        [names[id(layer)] for layer in explainer.unanswered],
        alone_in_port(port_layers, pairs),
        tolerance,
        [(result.pair.name, result.error) for result in checker.checked],
        unchecked,
    )


def example_of(example: Any, kwargs: Mapping[str, Any] | None) -> Example:
    is_named = isinstance(kwargs, Mapping) and all(isinstance(name, str) for name in kwargs)
    if kwargs is not None and not is_named:
        raise PortingError("kwargs must be a dict from the names of arguments to their values.")
    given = Example(example if isinstance(example, tuple) else (example,), dict(kwargs or {}))
    if not any(as_array(leaf) is not None for leaf in leaves(vars(given)).values()):
        raise PortingError("The example must be a NumPy array or a tensor, or a tuple of them.")
    return given


def _tolerance(given: float | None, runtime: Runtime, reference: Any) -> float:
    if given is None:
        weight = float_weight(runtime, reference)
        precision = "float32" if weight is None else runtime.dtype_of(weight)
        return TOLERANCES.get(precision, TOLERANCES["float32"])
    if not isinstance(given, Real) or not 0 < given < math.inf:
        raise PortingError(f"tolerance must be a number above 0, such as 1e-4, not {given!r}.")
    return float(given)


def _record(recording: Recording, reference: Any, example: Example) -> tuple[Recording, Any]:
    runtime = recording.runtime
    if runtime.is_lazy(reference):
        run(runtime, reference, example)
    layers = runtime.layers(reference)
    interceptors = {id(layer): partial(recording.interceptor, layer) for layer in layers.values()}
    with runtime.intercepted(layers, dict(interceptors)):
        outcome = run(runtime, reference, example)
    if isinstance(outcome, Exception):
        raise PortingError(
            f"The reference cannot run on the example: {raised(outcome)}"
        ) from outcome
    return recording, outcome


def _whole_model_findings(
    checker: CallChecker,
    outcome: Any,
    expected: Any,
    example: Example,
    keep: Callable[[Any], None] | None,
) -> list[Finding]:
    """No layer was found wrong. Before calling that a pass, make sure that it means something."""
    root, calls = checker.root, checker.recording.calls
    if isinstance(outcome, Exception):
        return [Finding("", f"the port raised {raised(outcome)}", _LOOK_OUTSIDE)]
    has_numbers = any(isinstance(leaf, Real) for leaf in leaves(expected).values())
    if not has_numbers and not any(array.size for array in arrays_in(expected)):
        cause = "nothing was captured: the reference returns no tensor to compare"
        return [Finding("", cause, "# Return tensors, alone or in tuples, lists or dicts.\n")]
    is_one_layer = not has_layers(root.reference) or (
        len(calls) == 1 and checker.recording.runtime.built_in_name(root.reference)
    )
    if len(checker.checked) <= 1 and not is_one_layer and not keep:
        cause = "nothing was captured inside the model: no layer of the same name ran in both"
        return [
            Finding("", cause, "# Pass renames=, and models that are not scripted or traced.\n")
        ]
    if any(is_random(result.pair) for result in checker.checked):
        return []
    # Putting each layer's values right could hide a small error that later layers magnify.
    alone = run(checker.runtime, root.port, example)
    if keep:
        keep(alone)
    if isinstance(alone, Exception):
        return [Finding("", f"run a second time, the port raised {raised(alone)}", _LOOK_OUTSIDE)]
    found, _ = checker.aligner.of_models(expected, alone, residue_of(calls[0].inputs), False)
    if found.error > WHOLE_MODEL * checker.tolerance:
        cause = "unknown: each layer agrees, but run by itself the port gives another output"
        return [Finding("", cause, _LOOK_OUTSIDE)]
    return []
