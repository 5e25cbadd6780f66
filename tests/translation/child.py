"""Runs layers in one framework, for `children.py`. Needs only NumPy, and Python 3.10."""

import contextlib
import gc
import inspect
import os
import pickle
import sys
import tempfile
import typing

import numpy as np

CALLS = 3  # some faults show only on a later call


class Torch:
    names = "import torch; from torch import nn; import torch.nn.functional as F"

    def __init__(self):
        import torch

        torch.set_num_threads(1)
        self.torch, self.module = torch, torch.nn.Module

    def tensor(self, array):
        return self.torch.tensor(array)

    def array(self, tensor):
        return tensor.detach().numpy()

    def weights(self, layer):
        return list(layer.parameters())

    def assign(self, weight, array):
        weight.data = self.tensor(array)

    def gradients(self, layer, x):
        x.requires_grad_()
        return self.torch.autograd.grad(layer(x).sum(), [x, *self.weights(layer)])

    def state(self, layer):
        state = layer.state_dict(keep_vars=True)
        return {name: tensor for name, tensor in state.items() if "num_batches" not in name}

    def trainable(self, layer):
        return [weight for weight in layer.parameters() if weight.requires_grad]

    def run(self, layer, args, keywords, training):
        if isinstance(layer, self.module):
            layer.train(training)
        return layer(*args, **keywords)

    def gradient(self, function, x):
        return self.torch.autograd.grad(function(x.requires_grad_()).square().sum(), x)[0]


class MindSpore:
    names = "import mindspore; import mindspore as ms; from mindspore import mint, nn, ops"

    def __init__(self):
        import mindspore

        self.ms, self.module = mindspore, mindspore.nn.Cell

    def tensor(self, array):
        return self.ms.Tensor(array)

    def array(self, tensor):
        return tensor.asnumpy()

    def weights(self, layer):
        return layer.trainable_params()

    def assign(self, weight, array):
        weight.set_data(self.tensor(array))

    def gradients(self, layer, x):
        if not (weights := self.weights(layer)):
            return [self.ms.grad(lambda x: layer(x).sum())(x)]
        of_input, of_weights = self.ms.grad(lambda x: layer(x).sum(), 0, weights)(x)
        return [of_input, *of_weights]

    def state(self, layer):
        return layer.state_dict()

    trainable = weights

    def run(self, layer, args, keywords, training):
        if isinstance(layer, self.module):
            layer.set_train(training)
        return layer(*args, **keywords)

    def gradient(self, function, x):
        return self.ms.grad(lambda x: function(x).square().sum())(x)


class Keras:
    names = "import keras, tensorflow, tensorflow as tf; from keras import layers, ops"

    def __init__(self):
        import keras
        import tensorflow

        self.keras, self.tf, self.module = keras, tensorflow, keras.Layer

    def tensor(self, array):
        return self.tf.constant(array)

    def array(self, tensor):
        return tensor.numpy()

    def weights(self, layer):
        return layer.trainable_weights

    def assign(self, weight, array):
        weight.assign(array)

    def gradients(self, layer, x):
        with self.tf.GradientTape() as tape:
            tape.watch(x)
            total = self.tf.reduce_sum(layer(x))
        return tape.gradient(total, [x, *self.weights(layer)])

    def state(self, layer):
        return {f"{weight.path} {n}": weight for n, weight in enumerate(layer.weights)}

    trainable = weights

    def run(self, layer, args, keywords, training):
        return layer(*args, **keywords, **({"training": True} if training else {}))

    def gradient(self, function, x):
        with self.tf.GradientTape() as tape:
            tape.watch(x)
            total = self.tf.reduce_sum(function(x) ** 2)
        return self.tf.convert_to_tensor(tape.gradient(total, x))

    def reloaded(self, model):
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := os.path.join(folder, "model.keras"))
            return self.keras.saving.load_model(path)

    def in_a_model(self, layer, args, keywords, shapes):
        """Its results in a model that is traced with unknown sizes, and in one that is reloaded."""
        inputs = self.keras.Input(args[0].shape[1:], dtype=args[0].dtype.name)
        if len(args) > 1 or keywords:
            model = self.keras.Model(inputs, self._first(layer, inputs, args))
            again = self.reloaded(model)
            assert np.array_equal(model(args[0]), again(args[0])), "changes when it is reloaded"
            return []
        model = self.keras.Model(inputs, layer(inputs))
        alike = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True)]
        if (
            getattr(layer, "interpolation", "nearest") != "nearest"
            and "UpS" in type(layer).__name__
        ):
            alike = shapes[0]  # A test of its own shows that this fails, and that a note says so.
        signature = [self.tf.TensorSpec([None, *alike[1:]], args[0].dtype)]
        traced = self.tf.function(layer, input_signature=signature, autograph=False)
        return [traced(args[0]), self.reloaded(model)(args[0])]

    def _first(self, layer, inputs, args):
        attends = len(args) == 3
        rest = [
            self.keras.ops.tile(inputs[..., :1], (1, 1, a.shape[-1])) for a in args[1:] * attends
        ]
        return self.keras.tree.flatten(layer(inputs, *rest))[0]

    def traced(self, layer, shape):
        """The layer in a functional model, traced once with every size but the channels unknown."""
        unknown = (*[None] * (len(shape) - 1), shape[-1])
        inputs = self.keras.Input(unknown[1:])
        model = self.keras.Model(inputs, layer(inputs))
        signature = [self.tf.TensorSpec(unknown)]
        return self.tf.function(model, input_signature=signature, autograph=False)


class MegEngine:
    names = "import megengine; import megengine.functional as F; import megengine.module as M"

    def __init__(self):
        import megengine

        megengine.config.async_level = 0  # or an error would surface in a later job
        self.mge, self.module = megengine, megengine.module.Module

    def tensor(self, array):
        return self.mge.Tensor(array)

    def array(self, tensor):
        return tensor.numpy()

    def weights(self, layer):
        return sorted(layer.parameters(), key=lambda weight: weight is self.bias_of(layer))

    def bias_of(self, layer):
        return next((p for name, p in layer.named_parameters() if name.endswith("bias")), None)

    def assign(self, weight, array):
        weight[...] = array

    def gradients(self, layer, x):
        tensors = [x, *self.weights(layer)]
        with self.mge.autodiff.GradManager().attach(tensors) as manager:
            manager.backward(layer(x).sum())
        return [tensor.grad for tensor in tensors]


def outputs(framework, layer, inputs):
    """Each input's result, which must be the same on every call."""
    results = []
    for x in inputs:
        calls = [framework.array(layer(framework.tensor(x))).copy() for _ in range(CALLS)]
        for later in calls[1:]:
            np.testing.assert_allclose(later, calls[0], atol=1e-5, err_msg="changes between calls")
        results.append(calls[-1])
    return results


def source(framework, call, inputs):
    """Run a call as its user would, with random weights."""
    names = {}
    exec(framework.names, names)
    layer = eval(f"lambda x: {call}" if "(x" in call else call, names)
    weights, printed = [], None
    if isinstance(layer, framework.module):
        layer(framework.tensor(inputs[0]))
        random = np.random.default_rng(0)
        for weight in framework.weights(layer):
            weights.append(random.uniform(-1, 1, tuple(weight.shape)).astype(np.float32))
            framework.assign(weight, weights[-1])
        with contextlib.suppress(TypeError):  # MegEngine cannot print a Conv1d
            printed = repr(layer)
    return {"outputs": outputs(framework, layer, inputs), "weights": weights, "printed": printed}


def target(framework, code, inputs, weights, thorough):
    """Run generated code, with nothing imported for it."""
    names = {"__name__": "translation"}
    exec(code, names)
    layer = names["layer"]
    assert isinstance(layer, framework.module)
    if weights:
        names["load_weights"](layer, *(*weights, None)[:2])
    sizes = [int(np.prod(tuple(weight.shape))) for weight in framework.weights(layer)]
    result = {"outputs": outputs(framework, layer, inputs), "sizes": sizes}
    if isinstance(framework, MegEngine) and result["outputs"][0].ndim == 4:
        # A pool must be able to follow, and it refuses a view.
        framework.mge.functional.max_pool2d(layer(framework.tensor(inputs[0])), 1).numpy()
    if thorough:
        gradients = framework.gradients(layer, framework.tensor(inputs[0]))
        result["gradients"] = [framework.array(gradient) for gradient in gradients]
        result["at_zero"] = framework.array(layer(framework.tensor(inputs[0] * 0)))
        # Keras's own adaptive layers, which only a Keras source is given, need their sizes.
        if isinstance(framework, Keras) and "= layers.Adaptive" not in code:
            alike = [x for x in inputs if x.shape[-1] == inputs[0].shape[-1]]
            fixed = framework.keras.Sequential([framework.keras.Input(inputs[0].shape[1:]), layer])
            again = outputs(framework, framework.reloaded(fixed), inputs[:1])
            np.testing.assert_allclose(again[0], result["outputs"][0], err_msg="changes when saved")
            result["traced"] = outputs(framework, framework.traced(layer, inputs[0].shape), alike)
    return result


def _mapped(convert, value):
    if isinstance(value, dict):
        return {key: _mapped(convert, item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(_mapped(convert, item) for item in value)
    return convert(value) if hasattr(value, "shape") else value


def _as_arrays(framework, result):
    if isinstance(result, tuple | list):
        return [_as_arrays(framework, item) for item in result]
    return None if result is None else framework.array(result).copy()


def _observed(framework, layer, calls, thorough):
    """What a layer with any arguments and results does, at inference and in training."""

    def run(args, keywords, training=False):
        return _as_arrays(framework, framework.run(layer, args, keywords, training))

    calls = _mapped(framework.tensor, calls)
    found = {"outputs": [run(*call) for call in calls]}
    weights = framework.trainable(layer) if isinstance(layer, framework.module) else []
    found["trainable"] = sum(int(np.prod(tuple(weight.shape))) for weight in weights)
    (x, *rest), keywords = calls[0]
    values = framework.array(x)

    def first_output(x):
        result = framework.run(layer, [x, *rest], keywords, False)
        return result[0] if isinstance(result, tuple | list) else result

    found["gradient"] = None
    if values.dtype.kind == "f" and (thorough or not weights):
        found["gradient"] = framework.array(
            framework.gradient(first_output, framework.tensor(values))
        )
    if not thorough:
        return found
    if isinstance(framework, Keras) and isinstance(layer, framework.module):
        results = framework.in_a_model(layer, [x, *rest], keywords, [a[0].shape for a, _ in calls])
        found["in_a_model"] = _as_arrays(framework, results)
    if "Norm" in type(layer).__name__:
        found["in_training"], found["after"] = run([x], {}, training=True), run([x], {})
    if "Dropout" in type(layer).__name__:
        kept = run(
            [framework.tensor(np.ones((64, *[4] * (values.ndim - 1)), np.float32))], {}, True
        )
        axes = range(1, kept.ndim)
        found["kept"] = (
            round(float(kept.max()), 3),
            sum(not np.ptp(kept, axis).any() for axis in axes),
        )
    return found


def run_source(framework, call, calls, thorough):
    """As `source`, for any kind of layer. Its weights are in the framework's own order."""
    names = {}
    exec(framework.names, names)
    layer = eval(f"lambda x: {call}" if "(x" in call else call, names)
    weights, printed = [], None
    if isinstance(layer, framework.module):
        framework.run(layer, *_mapped(framework.tensor, calls[0]), False)
        random = np.random.default_rng(0)
        for name, weight in framework.state(layer).items():
            array = random.uniform(0.5 if "var" in name else -1, 1, tuple(weight.shape))
            if "affine=False" in call and name.endswith(("gamma", "beta")):
                array = framework.array(weight)
            weights.append(array.astype(np.float32))
            framework.assign(weight, weights[-1])
        printed = repr(layer)
    return {**_observed(framework, layer, calls, thorough), "weights": weights, "printed": printed}


def run_target(framework, code, calls, weights, thorough):
    names = {"__name__": "translation"}
    exec(code, names)
    assert isinstance(names["layer"], framework.module)
    if weights:
        names["load_weights"](names["layer"], *weights)
    return _observed(framework, names["layer"], calls, thorough)


def application(framework, name, x):
    """Each layer of a Keras network as a call, with random weights, its input and its output."""
    keras, random, found = framework.keras, np.random.default_rng(0), []
    for layer in getattr(keras.applications, name)(x.shape[1:], weights=None).layers:
        found.append({"kind": type(layer).__name__})
        if found[-1]["kind"] in ("InputLayer", "Add"):
            continue
        weights = [random.uniform(0.1, 1, w.shape).astype(np.float32) for w in layer.weights]
        layer.set_weights(weights)
        given = (random.normal(size=(len(x), *layer.input.shape[1:])) * 3).astype(np.float32)
        settings = ", ".join(f"{key}={value!r}" for key, value in layer.get_config().items())
        found[-1].update(call=f"layers.{found[-1]['kind']}({settings})", weights=weights)
        found[-1].update(input=given, output=framework.array(layer(given)))
    return found


def missing(framework, paths):
    """Those of these dotted names that do not exist."""
    names = {}
    exec(framework.names, names)
    found = []
    for path in paths:
        try:
            eval(path, names)
        except AttributeError:
            found.append(path)
        except NameError:  # An alias of the reader's own choosing.
            continue
    return found


def signatures(framework, paths):
    """Each API's parameters and defaults; None where it does not exist."""
    names = {}
    exec(framework.names, names)
    found = {}
    for path in paths:
        try:
            found[path] = _parameters(eval(path, names))
        except AttributeError:
            found[path] = None
    return found


def _parameters(api):
    if getattr(api, "__closure__", None) and api.__module__.startswith("torch"):
        api = inspect.getclosurevars(api).nonlocals.get("if_false", api)
    if (
        inspect.isclass(api)
        and api.__name__ in ("RNN", "LSTM", "GRU")
        and "keras" not in api.__module__
    ):
        return _of_recurrent(api)
    try:
        signature = inspect.signature(api.__init__ if inspect.isclass(api) else api)
    except ValueError:  # built in: its documentation starts with its signature
        if not api.__doc__:
            return "undocumented"
        line = api.__doc__.strip().splitlines()[0].partition("(")[2].partition(")")[0]
        signature = inspect.signature(eval(f"lambda {line}: None"))
    return _listed(signature)


def _of_recurrent(api):
    """These take `*args`. PyTorch declares overloads; MindSpore's base class takes a mode first."""
    if api.__module__.startswith("torch"):
        return _listed(inspect.signature(typing.get_overloads(api.__init__)[0]))
    return _listed(inspect.signature(api.__base__.__init__))[1:]


def _listed(signature):
    plain = (int, float, str, tuple, type(None))
    return [
        (p.name, "required" if p.default is p.empty else p.default)
        if p.default is p.empty or isinstance(p.default, plain)
        else (p.name, str(p.default).lower())
        for p in signature.parameters.values()
        if p.name != "self" and p.kind == p.POSITIONAL_OR_KEYWORD
    ]


def serve(name):
    # The frameworks log to standard output, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    classes = {"torch": Torch, "mindspore": MindSpore, "keras": Keras, "megengine": MegEngine}
    gc.disable()  # An import makes a million objects that all stay.
    framework = classes[name]()
    gc.freeze()
    gc.enable()
    offered = source, target, run_source, run_target, application, missing, signatures
    jobs = {job.__name__: job for job in offered}
    reply = "ready"
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        try:
            job, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            reply = jobs[job](framework, *arguments)
        except Exception as error:
            reply = f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    serve(sys.argv[1])
