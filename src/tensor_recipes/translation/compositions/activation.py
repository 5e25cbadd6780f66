"""Activations."""

from tensor_recipes.frameworks.common.formatting import literal
from tensor_recipes.layers import Activation, PReLU, Softmax
from tensor_recipes.translation.natives import native_function
from tensor_recipes.translation.program import Program

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def activation(program: Program, layer: Activation) -> None:
    layer = layer.simplified()
    if program.use_native("activation", layer):
        return
    title, op, settings = program.target.title, program.operation, layer.settings()
    if function := native_function(program.target, layer):
        program.why(f"{title} has this as a function, but not as a layer.")
        program.do(function.text)
        return
    where = program.target.where_native_fails(layer)
    lack = f"{title}'s own fails {where}" if where else f"{title} has no {layer.name} like this"
    program.why(f"{lack}, so write the formula.")
    match layer.function:
        case "Hardtanh":
            program.do(op("clip", "x", settings["min_val"], settings["max_val"]))
        case "LeakyReLU":
            program.do(op("where", "x > 0", "x", f"x * {literal(settings['negative_slope'])}"))
        case "ELU":
            program.do(op("relu", "x"), x="above")
            program.do(f"above + {literal(settings['alpha'])} * ({op('elu', 'x')} - above)")
        case "SELU":
            program.do(f"{_SELU_ALPHA} * {op('elu', 'x')}", x="below")
            program.do(f"{_SELU_SCALE} * {op('where', 'x > 0', 'x', 'below')}")
        case "Mish":  # With sigmoid, since MindSpore's tanh is not exact.
            program.do(op("softplus", "x"), x="smooth")
            program.do(f"x * (2 * {op('sigmoid', '2 * smooth')} - 1)")
        case "LogSigmoid":
            program.do(f"-{op('softplus', '-x')}")
        case "Softplus":
            beta, threshold = literal(settings["beta"]), literal(settings["threshold"])
            program.do(f"{op('softplus', f'x * {beta}')} / {beta}", x="smooth")
            program.do(op("where", f"x * {beta} > {threshold}", "x", "smooth"))
        case _:
            slope, threshold = literal(settings["negative_slope"]), literal(settings["threshold"])
            above = op("clip", "x", 0.0, settings["max_value"]) if "max_value" in settings else "x"
            program.do(f"{slope} * (x - {threshold})", x="below")
            program.do(op("where", f"x > {threshold}", above, "below"))


def softmax(program: Program, layer: Softmax) -> None:
    axis = layer.dim
    if layer.ndim:
        axis = program.axis(axis % layer.ndim) if layer.on_feature_map else axis % layer.ndim
        is_last = axis == layer.ndim - 1 and (layer.dim == -1 or program.target.channels_last)
        axis = -1 if is_last else axis
    elif layer.on_feature_map and program.target.channels_last:
        axis = -1
    # With no rank, the target reads the axis just as it is written.
    if not program.use_native("softmax", Softmax(axis, layer.log)):
        program.why(f"{program.target.title} has this as a function, but not as a layer.")
        program.do(program.operation("log_softmax", "x", axis))


def prelu(program: Program, layer: PReLU) -> None:
    if program.use_native("prelu", layer):
        return
    program.why(f"{program.target.title}'s PReLU has no slope for each position.")
    slopes = program.parameter("weight", layer.sizes, "zeros")
    program.do(program.operation("where", "x > 0", "x", f"{slopes} * x"))
