"""The global-pooling helpers, on other input than their pages use."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from copied_code import first_cell, first_cell_source
from jupyter_client.kernelspec import KernelSpecManager, NoSuchKernel

from tensor_recipes.checking.environment import MEGENGINE_KERNEL
from tensor_recipes.errors import skips_fail

LOGITS = np.float32([[2, -1, 0.5], [0, 3, -2]])
CAUSAL = np.tril(np.ones((2, 3), bool))
MASKS = [-1e4, -1e9, 1e9, np.finfo(np.float32).min, -np.inf]


def page(name):
    return first_cell(f"global-pooling/{name}")


def run_in_child(names, program, folder, python=sys.executable):
    sources = [first_cell_source(f"global-pooling/{name}") for name in names]
    command = [python, "-c", "\n".join([*sources, program])]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (1 + 1j, 1 + 1.000001j),
        ([np.inf, -np.inf, 1.000001], [np.inf, -np.inf, 1]),
        (np.zeros((0, 3)), np.zeros((0, 3))),
        ([0.0, 0.0], [0, 0]),
        ([True, False], [True, False]),
        (torch.tensor([1, 2], dtype=torch.uint8), [1, 2]),
        (np.float16([6e4, -6e4]), np.float16([6e4, -6e4])),
        ([1e-30, 1e-37], [1e-30, 0]),
        ([1.0, np.finfo(float).min], [1.0, np.finfo(float).min]),
        *[(np.where(CAUSAL, LOGITS + 1e-6, m), np.where(CAUSAL, LOGITS, m)) for m in MASKS],
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_assert_same_passes(actual, expected):
    assert page("compare-floats").assert_same(actual, expected) is None


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (1 + 1j, 1 - 1j),
        (torch.tensor([1 + 1j]), [1.0]),
        ([np.inf], [-np.inf]),
        ([np.inf], [1.0]),
        ([np.nan, 1], [1.0, 1]),
        ([np.nan], [np.nan]),
        ([2, np.inf], [1, np.inf]),
        ([250_001], [250_000]),
        ([2**60 + 1], [2**60]),
        (np.uint8([0]), np.uint8([255])),
        ([[1.0]], [1.0]),
        ([5.0, -1e9], [0.0, -1e9]),
        ([1.0, -2e9], [1.0, -1e9]),
        *[(np.where(CAUSAL, LOGITS + 1e-3, m), np.where(CAUSAL, LOGITS, m)) for m in MASKS],
        (LOGITS + 1e-3 - 1e4 * ~CAUSAL, LOGITS - 1e4 * ~CAUSAL),
    ],
)
def test_assert_same_fails(actual, expected):
    with pytest.raises(AssertionError):
        page("compare-floats").assert_same(actual, expected)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e3, 1e8])
def test_assert_same_passes_rounding_at_any_scale(scale):
    left, right = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    left *= np.float32(scale)
    exact = left.astype(float) @ right
    assert page("compare-floats").assert_same(left @ right, exact) is None
    with pytest.raises(AssertionError):
        page("compare-floats").assert_same(left @ right * 1.001, exact)


def test_bins_are_what_pytorch_reads():
    for size in (1, 2, 17, 49, 100):
        for count in (1, 3, 7, 49, 60):
            read = F.adaptive_avg_pool1d(torch.eye(size), count).T > 0
            expected = [row.nonzero().flatten().tolist() for row in read]
            found = page("adaptive-bins").bins(size, count)
            assert [list(range(size))[part] for part in found] == expected


@pytest.mark.parametrize("shape", [(2, 3, 5, 1), (40, 2, 7), (0, 17, 2, 2), (1, 1, 1, 1)])
def test_channel_attention(shape):
    layer = page("channel-attention").ChannelAttention(shape[-3]).double()
    x = torch.randn(shape, dtype=torch.float64)
    hidden = F.linear(x.flatten(-2).mean(-1), layer.reduce.weight.flatten(1), layer.reduce.bias)
    gates = F.linear(hidden.relu(), layer.expand.weight.flatten(1), layer.expand.bias).sigmoid()
    torch.testing.assert_close(layer(x), torch.einsum("...chw,...c->...chw", x, gates))
    assert layer.to("meta")(x.to("meta")).shape == shape


def test_the_keras_pool_equals_pytorchs_and_reloads(tmp_path):
    x = torch.randn(2, 3, 11, 2)
    means, maxima = F.adaptive_avg_pool2d(x, 4), F.adaptive_max_pool2d(x, (1, 5))
    np.savez(tmp_path / "cases.npz", *(t.permute(0, 2, 3, 1).numpy() for t in (x, means, maxima)))
    program = """
import numpy as np
x, means, maxima = np.load("cases.npz").values()
for layer, expected in [(AdaptivePool(4), means), (AdaptivePool((1, 5), "max"), maxima)]:
    keras.Sequential([keras.Input((None, None, 3)), layer]).save("model.keras")
    np.testing.assert_allclose(keras.saving.load_model("model.keras")(x), expected, atol=1e-6)
np.testing.assert_raises_regex(ValueError, "ndim=4", AdaptivePool(2), x[0])
assert AdaptivePool(1)(np.uint8([254, 255]).reshape(1, 1, 2, 1)).numpy().item() == 254.5
"""
    run_in_child(["adaptive-pooling-keras-mindspore"], program, tmp_path)


def test_the_tvm_rewrite_keeps_the_values(tmp_path):
    program = """
import numpy as np
x = np.random.default_rng(0).random((2, 6, 3, 4), np.float32)
for rows, keepdims, last, pools in [
    ((2, 6, 12), True, (2, 6), True),
    ((3, 4, 12), False, (2, 6, 1, 1), True),
    ((2, 12, 6), False, (2, 12, 1, 1), False),
    ((2, 6, 12), False, (6, 2), False),
]:
    builder, image = relax.BlockBuilder(), relax.Var("x", relax.TensorType(x.shape, "float32"))
    with builder.function("main", [image]):
        with builder.dataflow():
            means = builder.emit(relax.op.mean(relax.op.reshape(image, rows), -1, keepdims))
            # The mean has a second user, for which it must stay.
            result = builder.emit_output(relax.op.reshape(means, last) + relax.op.max(means))
        builder.emit_func_output(result)
    module = rewrite(builder.get())
    assert ("adaptive_avg_pool2d" in module.script()) == pools
    if pools:
        machine = relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
        expected = x.reshape(rows).mean(-1).reshape(last)
        found = machine["main"](tvm.runtime.tensor(x)).numpy()
        np.testing.assert_allclose(found, expected + expected.max(), atol=1e-6)
"""
    run_in_child(["tvm-rewrite"], program, tmp_path)


def test_the_megengine_helpers(tmp_path):
    try:
        python = KernelSpecManager().get_kernel_spec(MEGENGINE_KERNEL).argv[0]
    except NoSuchKernel:
        (pytest.fail if skips_fail() else pytest.skip)("needs MegEngine's kernel")
    program = """
from megengine.optimizer import SGD
rng = np.random.default_rng(0)

layer, x = ChannelAttention(3), rng.random((2, 3, 5, 1), np.float32)
w = {name: value.ravel() for name, value in layer.state_dict().items()}
hidden = np.maximum(x.mean((2, 3)) @ w["reduce.weight"] + w["reduce.bias"], 0)
gates = 1 / (1 + np.exp(-np.outer(hidden, w["expand.weight"]) - w["expand.bias"]))
np.testing.assert_allclose(layer(mge.Tensor(x)).numpy(), x * gates[..., None, None], atol=1e-6)

# Training and predicting take turns. Only the training batches may reach the statistics.
model, ones = M.Sequential(M.BatchNorm1d(2, momentum=0.5)), np.ones((4, 2), np.float32)
losses = train(model, SGD(model.parameters(), lr=0), [(ones, np.zeros(4, np.int64))] * 3)
for loss, _ in zip(losses, predict(model, [100 * ones] * 3)):
    np.testing.assert_allclose(loss, np.log(2), atol=1e-4)
np.testing.assert_allclose(model[0].running_mean.numpy().ravel(), [7 / 8, 7 / 8], atol=1e-6)

# MegEngine's two threads would both edit DTR's list of large tensors, and soon kill the process.
large = mge.Tensor(np.ones(2**19, np.float32))
for _ in range(50):
    kept = [(large.reshape(2, -1), large.numpy()[0]) for _ in range(2000)]
assert kept[-1][0].numpy().sum() == 2**19
"""
    names = ["megengine-channel-attention", "megengine-memory-growth"]
    run_in_child(names, program, tmp_path, python)
