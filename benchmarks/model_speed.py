"""Time `translate_model`, and the ports that it writes.

    python benchmarks/model_speed.py

The MindSpore hand ports are those of `compare_speed.py`, and the Keras ones are below. Everything
timed takes turns, so that a change in the machine's load reaches all of it.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from runpy import run_path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
from compare_speed import ROOT, load_recipe, peak_mib

from tensor_recipes import translate_model

WIDTH, DEPTH, BLOCKS = 384, 6, 4
ROUNDS = 2
Job = Callable[[], object]


def keras_resnet18() -> Any:
    keras = import_module("keras")
    layers = keras.layers

    def conv(x: Any, width: int, kernel: int, stride: int) -> Any:
        if stride > 1 and kernel > 1:
            x = layers.ZeroPadding2D(kernel // 2)(x)
        x = layers.Conv2D(
            width, kernel, stride, "same" if stride == 1 else "valid", use_bias=False
        )(x)
        return layers.BatchNormalization(epsilon=1e-5)(x)

    image = keras.Input((None, None, 3))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(layers.ReLU()(conv(image, 64, 7, 2))))
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = width // x.shape[-1]
        shortcut = conv(x, width, 1, 2) if stride > 1 else x
        x = layers.ReLU()(conv(layers.ReLU()(conv(x, width, 3, stride)), width, 3, 1) + shortcut)
    return keras.Model(image, layers.Dense(1000)(layers.GlobalAveragePooling2D()(x)))


def keras_bert() -> Any:
    keras = import_module("keras")
    layers, ops = keras.layers, keras.ops
    ids, mask = (keras.Input((None,), dtype="int64") for _ in range(2))
    x = layers.Embedding(50, WIDTH)(ids) + layers.Embedding(2, WIDTH)(ops.zeros_like(ids))
    x = x + layers.Embedding(130, WIDTH)(ops.cumsum(ops.ones_like(ids), 1) - 1)
    x, visible = layers.LayerNormalization()(x), ops.expand_dims(ops.cast(mask, "bool"), 1)
    for _ in range(DEPTH):
        attended = layers.MultiHeadAttention(4, WIDTH // 4)(x, x, attention_mask=visible)
        x = layers.LayerNormalization()(x + attended)
        x = layers.LayerNormalization()(x + layers.Dense(WIDTH)(layers.Dense(2 * WIDTH, "gelu")(x)))
    model = keras.Model([ids, mask], [x, layers.Dense(WIDTH, "tanh")(x[:, 0])])
    return lambda *inputs: model(list(inputs))


def seconds(jobs: dict[str, Job], rounds: int) -> dict[str, list[float]]:
    """A first round warms each job up, and does not count."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            start = perf_counter()
            job()
            times[name].append(perf_counter() - start)
    return {name: taken[1:] for name, taken in times.items()}


def row(name: str, own: list[float], other: list[float], target: str) -> None:
    ratio = median(one / two for one, two in zip(own, other, strict=True))
    times = f"{median(own):.3f} s | {median(other):.3f} s"
    print(f"| {name} | {times} | {ratio:.2f} | {target} |", flush=True)


def loaded(result: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        result.save(folder)
        return run_path(f"{folder}/model.py")["load"](Path(folder, "weights.safetensors"))


def forward(model: Any, inputs: list[Any], to: str) -> Job:
    """Keras runs compiled, as in `predict`, and MindSpore operator by operator."""
    if to == "keras":
        tf = import_module("tensorflow")
        model = tf.function(model)
        tensors = [tf.constant(np.moveaxis(x, 1, -1) if x.ndim == 4 else x) for x in inputs]
    else:
        tensors = list(map(import_module("mindspore").Tensor, inputs))
    flatten = import_module("keras").tree.flatten
    return lambda: [x.numpy() for x in flatten(model(*tensors))]


def main() -> None:
    recipe = load_recipe()
    torch = recipe["torch"]
    sys.path.insert(0, str(ROOT / "tests"))
    ports = import_module("real_ports")
    torch.manual_seed(0)
    mask = (torch.arange(128) < torch.tensor([[128], [80]])).long()
    auto = torch.export.Dim.AUTO
    cases = {
        "ResNet-18": (
            recipe["TorchResNet18"]().eval(),
            (torch.randn(2, 3, 224, 224),),
            [{0: auto, 2: auto, 3: auto}],
            {"mindspore": recipe["ResNet18"](), "keras": keras_resnet18()},
        ),
        "BERT": (
            ports.bert_reference(WIDTH, DEPTH).eval(),
            (torch.randint(1, 50, (2, 128)) * mask, mask),
            [{0: auto, 1: auto}] * 2,
            {"mindspore": ports.Bert(ports.Planter(), WIDTH, DEPTH), "keras": keras_bert()},
        ),
    }
    print("| Measure | Result | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    for name, (model, example, free, by_hand) in cases.items():
        export = partial(torch.onnx.export, model, example, verbose=False)
        for to, hand_port in by_hand.items():
            inputs = [x.numpy() for x in example]
            written = loaded(translate_model(model, example, to=to))
            jobs = {"own": forward(written, inputs, to), "hand": forward(hand_port, inputs, to)}
            taken = seconds(jobs, 5 * ROUNDS)
            row(f"{name} in {to}, against a hand port", taken["own"], taken["hand"], "at most 1.2")
        calls = {to: partial(translate_model, model, example, to=to) for to in by_hand}
        exports = {"fixed": export, "free": partial(export, dynamic_shapes=free)}
        taken = seconds(calls | exports, ROUNDS)
        for to, sizes in product(calls, exports):
            measure = f"{name} to {to}, against the export with {sizes} sizes"
            row(measure, taken[to], taken[sizes], "at most 3")

    def stack(count: int) -> Callable[[], Any]:
        model = torch.nn.Sequential(*(recipe["TorchBlock"](16, 16, 1) for _ in range(count)))
        return partial(translate_model, model, torch.randn(2, 16, 8, 8), to="mindspore")

    deep, shallow = stack(10 * BLOCKS), stack(BLOCKS)
    taken = seconds({"deep": deep, "shallow": shallow}, ROUNDS)
    row(f"Time, {10 * BLOCKS} blocks against {BLOCKS}", taken["deep"], taken["shallow"], "about 10")
    large, small = peak_mib(deep), peak_mib(shallow)
    print(f"| Memory | {large:.0f} MiB | {small:.0f} MiB | {large / small:.2f} | about 10 |")
    long, short = (job().code.count("\n") for job in (deep, shallow))
    print(f"| Source | {long} lines | {short} lines | {long / short:.2f} | 1 |")


if __name__ == "__main__":
    main()
