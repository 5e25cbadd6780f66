"""Time `compare` against the two plain forward passes, and on a model ten times as deep.

    python benchmarks/compare_speed.py

The networks come from the ResNet-18 recipe's own cells and from `tests/real_ports.py`, with random
weights. Everything timed takes turns, so that a change in the machine's load reaches all of it.
MindSpore's threads wait for each other in busy loops, so only an idle machine gives true figures.
"""

import json
import sys
import tracemalloc
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from tensor_recipes import compare, transfer_weights

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOK = ROOT / "notebooks/porting/resnet18.ipynb"
# Each of the three groups stops after this many seconds, once it has the fewest rounds.
SECONDS, FEWEST_ROUNDS, MOST_ROUNDS = 35, 3, 15
BLOCKS = 8
Job = Callable[[], object]


def load_recipe() -> dict[str, Any]:
    """Run the cells that define the networks. The first sets oneDNN up, then imports MindSpore."""
    cells = json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]
    names: dict[str, Any] = {"__name__": __name__}
    for source in ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"):
        if "class ResNet18(" in source or "class TorchResNet18(" in source:
            exec(compile(source, NOTEBOOK.name, "exec"), names)
    return names


def comparison(reference: Any, port: Any, x: Any) -> Job:
    transfer_weights(reference.eval(), port)
    report = compare(reference, port, x)
    if not report.ok:
        raise SystemExit(str(report))
    return lambda: compare(reference, port, x)


def seconds(*jobs: Job) -> list[list[float]]:
    times: list[list[float]] = [[] for _ in jobs]
    end = perf_counter() + SECONDS
    for done in range(MOST_ROUNDS):
        if done >= FEWEST_ROUNDS and perf_counter() > end:
            break
        for job, taken in zip(jobs, times, strict=True):
            start = perf_counter()
            job()
            taken.append(perf_counter() - start)
    return times


def peak_mib(job: Job) -> float:
    """The peak of what Python and NumPy allocate, which is where the recording is kept."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def time_row(name: str, base: list[float], measured: list[float], target: str) -> str:
    ratios = [one / other for one, other in zip(measured, base, strict=True)]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f} in {len(ratios)}"
    times = f"{median(base) * 1e3:.0f} ms | {median(measured) * 1e3:.0f} ms"
    return f"| {name} | {times} | {median(ratios):.2f} | {target} | {spread} |"


def against_passes(name: str, reference: Any, port: Any, inputs: Any, renames: Any = None) -> str:
    """A correct port against the plain passes: forward, and then forward and backward."""
    ms, torch = import_module("mindspore"), import_module("torch")
    transfer_weights(reference.eval(), port, renames=renames)
    if not (report := compare(reference, port, inputs, renames=renames)).ok:
        raise SystemExit(str(report))

    def loss(model: Any, convert: Any) -> Any:
        output = model(*map(convert, inputs))
        return output.sum() if hasattr(output, "sum") else output[0].sum() + output[1].sum()

    def forward() -> None:
        with torch.no_grad():
            loss(reference, torch.from_numpy)
        loss(port, ms.Tensor).asnumpy()

    def backward() -> None:
        torch.autograd.grad(loss(reference, torch.from_numpy), list(reference.parameters()))
        for gradient in ms.grad(lambda: loss(port, ms.Tensor), None, port.trainable_params())():
            gradient.asnumpy()

    times = seconds(
        forward,
        lambda: compare(reference, port, inputs, renames=renames),
        backward,
        lambda: compare(reference, port, inputs, renames=renames, gradients=True),
    )
    rows = [
        time_row(f"{name}, against both forward passes", *times[:2], "at most 2.5"),
        time_row(f"{name} with gradients, against forward and backward", *times[2:], "at most 3"),
    ]
    return "\n".join(rows)


def main() -> None:
    recipe = load_recipe()
    torch, ms = recipe["torch"], recipe["ms"]
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    image = rng.standard_normal((1, 3, 224, 224), dtype=np.float32)
    sys.path.insert(0, str(ROOT / "tests"))
    ports = import_module("real_ports")
    print("| Measure | Baseline | `compare` | Ratio | Target | Rounds |")
    print("| --- | ---: | ---: | ---: | --- | --- |")
    print(against_passes("ResNet-18", recipe["TorchResNet18"](), recipe["ResNet18"](), (image,)))
    mask = (np.arange(128) < np.array([[128], [80]])).astype(np.int64)
    encoders = ports.bert_reference(384, 6), ports.Bert(ports.Planter(), 384, 6)
    batch, renames = (rng.integers(1, 50, (2, 128)) * mask, mask), ports.CASES["BERT"].options
    print(against_passes("BERT, 6 layers of 384", *encoders, batch, renames["renames"]))

    features = rng.standard_normal((1, 64, 28, 28), dtype=np.float32)
    shallow, deep = (
        comparison(
            torch.nn.Sequential(*(recipe["TorchBlock"](64, 64, 1) for _ in range(count))),
            ms.nn.SequentialCell([recipe["Block"](64, 64, 1) for _ in range(count)]),
            features,
        )
        for count in (BLOCKS, 10 * BLOCKS)
    )
    small, large = peak_mib(shallow), peak_mib(deep)
    depths = f"{10 * BLOCKS} residual blocks against {BLOCKS}"

    shallow_times, deep_times = seconds(shallow, deep)
    print(time_row(f"Time, {depths}", shallow_times, deep_times, "about 10"))
    sizes = f"{small:.0f} MiB | {large:.0f} MiB"
    print(f"| Memory, {depths} | {sizes} | {large / small:.2f} | about 10 | |")
    print("\nTimes and ratios are medians of interleaved rounds.")


if __name__ == "__main__":
    main()
