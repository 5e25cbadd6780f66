import copy
import os
import subprocess
import sys
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest
from ported_models import (
    PortedResidual,
    Residual,
    build,
    cell,
    guilty,
    module,
    ms,
    nn,
    noise,
    np,
    torch,
    trained,
)

from tensor_recipes import PortingError, compare, transfer_weights
from tensor_recipes.figures.depth import error_by_depth


def classifier():
    reference, port, example = build("classifier")
    transfer_weights(reference, port)
    return reference, port, example


@pytest.mark.parametrize("broken", [False, True])
def test_both_models_and_the_example_are_left_as_they_were(broken):
    reference, port, example = classifier()
    reference.train().blocks[0].eval()
    port.set_train(True).blocks[0].set_train(False)
    if broken:
        port.fc = ms.nn.Dense(3, 5)

    def state():
        layers = [*reference.modules(), *(layer for _, layer in port.cells_and_names())]
        return (
            [(x.training, {"forward", "construct"} & vars(x).keys()) for x in layers],
            [(id(tensor), tensor.tolist()) for tensor in reference.buffers()],
            [tensor.asnumpy().tolist() for tensor in port.get_parameters()],
            torch.get_rng_state().tolist(),
            ms.get_rng_state().asnumpy().tolist(),
            example.tolist(),
            dict(os.environ),
        )

    before = state()
    assert guilty(reference, port, example) == (["fc"] if broken else [])
    assert state() == before


def test_a_weight_that_the_forward_replaces_is_put_back():
    class Limited(torch.nn.Linear):
        def forward(self, x):
            self.weight.data = self.weight.data.clamp(-0.01, 0.01)
            return super().forward(x)

    reference = Limited(4, 9)
    before = reference.weight.tolist()
    compare(reference, ms.nn.Dense(4, 9), torch.randn(2, 4))
    assert reference.weight.tolist() == before


def test_an_in_place_layer_whose_input_is_used_again():
    def forward(self, x):
        y = self.scale(x) / 3
        return self.relu(y) + y

    def rounded_otherwise(self, x):
        y = self.scale(x) * (1 / 3)
        return self.relu(y) + y

    reference = module(forward, scale=nn.Tanh(), relu=nn.ReLU(inplace=True))
    same = module(rounded_otherwise, scale=nn.Tanh(), relu=nn.ReLU(inplace=True))
    assert guilty(reference, same, noise(50)) == []
    assert guilty(reference, cell(forward, scale=ms.nn.Tanh(), relu=ms.nn.ReLU()), noise(50)) == [
        ""
    ]


@pytest.mark.parametrize("first", [False, True])
def test_a_port_that_calls_a_shared_layer_only_once(first):
    class Half(PortedResidual):
        def construct(self, x):
            one, two = (self.relu, ms.ops.relu) if first else (ms.ops.relu, self.relu)
            return two(self.bn2(self.conv2(one(self.bn1(self.conv1(x))))) + x)

    reference, port = trained(Residual()), Half()
    transfer_weights(reference, port)
    assert guilty(reference, port, noise(1, 4, 5, 5)) == []


def test_a_layer_under_two_names_pairs_with_two_layers():
    def forward(self, x):
        return self.b(self.a(x) - 1)

    shared = nn.LeakyReLU(0.2)
    reference = module(forward, a=shared, b=shared)
    port = cell(forward, a=ms.nn.LeakyReLU(), b=ms.nn.LeakyReLU(0.3))
    assert guilty(reference, port, noise(9)) == ["b"]


def test_padding_done_before_the_layer_is_no_fault():
    def construct(self, x):
        return self.pool(self.pad(x))

    reference = module(lambda self, x: self.pool(x), pool=nn.MaxPool2d(3, 2, 1))
    port = cell(construct, pad=ms.nn.ConstantPad2d(1, -1e30), pool=ms.nn.MaxPool2d(3, 2))
    report = compare(reference, port, noise(1, 1, 6, 6))
    assert (report.ok, report.warnings, report.unpaired_in_port) == (True, [], ["pad"])


def test_renames_and_layers_with_no_partner():
    reference = module(
        lambda self, x: self.b(self.drop(self.a(x))), a=nn.Tanh(), drop=nn.Dropout(), b=nn.ReLU()
    )
    port = cell(lambda self, x: self.c(self.a(x)), a=ms.nn.Tanh(), c=ms.nn.Sigmoid())
    report = compare(reference, port, noise(4))
    assert (report.unpaired, report.unpaired_in_port) == (["drop", "b"], ["c"])
    assert "no call to match drop, b" in report.findings[0].cause
    assert [warning.layer for warning in report.warnings] == ["drop"]
    assert guilty(reference, port, noise(4), renames={"b": "c"}) == ["b"]


@dataclass(frozen=True)
class Result:
    values: object
    count: int


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        (lambda x: Result([x, None], 2), []),
        (lambda x: Result([x + 1, None], 2), ["inner"]),
        (lambda x: Result([x, None], 3), ["inner"]),
        (lambda x: Result([x, x], 2), ["inner"]),
        (lambda x: None, ["inner"]),
    ],
)
def test_nested_outputs(returned, expected):
    def forward(self, x):
        result = self.inner(x)
        return result.values[0] * result.count

    reference = module(forward, inner=module(lambda self, x: Result([x, None], 2)))
    port = cell(forward, inner=cell(lambda self, x: returned(x)))
    assert guilty(reference, port, noise(3)) == expected


def test_a_layer_may_pop_from_its_callers_list():
    def forward(self, x):
        skips = [x / 3, x / 7]
        return self.take(skips) - self.take(skips)

    def construct(self, x):
        skips = [x * (1 / 3), x * (1 / 7)]
        return self.take(skips) - self.take(skips)

    def pop(self, skips):
        return skips.pop()

    assert (
        guilty(module(forward, take=module(pop)), cell(construct, take=cell(pop)), noise(50)) == []
    )


def test_layers_that_are_handed_another_number_of_tensors():
    def masked(self, x, mask=None):
        return self.act(x if mask is None else x * mask)

    inner = module(masked, act=nn.Tanh())
    reference = module(lambda self, x: self.inner(x, x > 0), inner=inner)
    forgetful = cell(lambda self, x: self.inner(x), inner=cell(masked, act=ms.nn.Sigmoid()))
    assert guilty(reference, forgetful, noise(9)) == ["inner.act", ""]
    wider = cell(lambda self, a, b, c: self.act(a * b), act=ms.nn.Sigmoid())
    port = cell(lambda self, x: self.inner(x, x > 0, x), inner=wider)
    assert guilty(reference, port, noise(9)) == ["inner.act"]


def test_another_activation_that_the_example_hides_is_a_warning():
    report = compare(nn.ReLU6(), ms.nn.ReLU(), np.array([-1.0, 2.0]))
    assert report.ok
    assert "ReLU where the reference has ReLU6" in report.warnings[0].cause


def test_recurrent_layers():
    reference, port = nn.LSTM(3, 4, batch_first=True), ms.nn.LSTM(3, 4, batch_first=True)
    assert "other weights" in compare(reference, port, noise(2, 5, 3)).findings[0].cause
    transfer_weights(reference, port)
    assert guilty(reference, port, noise(2, 5, 3)) == []


def test_nan():
    def forward(self, x):
        return self.b(self.a(x))

    reference = module(forward, a=nn.Identity(), b=nn.Tanh())
    assert guilty(reference, copy.deepcopy(reference), np.array([1, np.nan, -np.inf])) == []
    port = cell(forward, a=cell(lambda self, x: x.sqrt() ** 2), b=ms.nn.Tanh())
    (finding,) = compare(reference, port, np.array([4.0, -4.0])).findings
    assert (finding.layer, "NaN" in finding.cause) == ("a", True)
    assert "all NaN" in compare(reference, port, np.array([np.nan])).warnings[0].cause
    pooled = compare(nn.MaxPool1d(2), ms.nn.MaxPool1d(2, 2), np.array([[[1, np.nan, np.nan, 1]]]))
    assert "the input holds NaN" in pooled.findings[0].cause


def test_a_sum_that_cancels_is_not_judged_against_its_own_rounding():
    x = noise(2, 1000)
    reference = module(lambda self, x: x.mean(1))
    port = module(lambda self, x: x.flip(1).cumsum(1)[:, -1] / 1000)
    assert guilty(reference, port, x - x.mean(1, keepdims=True)) == []
    assert guilty(reference, module(lambda self, x: x.mean(1) * 2), x * 1e-9) == [""]


def test_a_small_error_that_later_layers_magnify_is_not_a_pass():
    def forward(self, x):
        return self.b(self.a(x))

    magnify = module(lambda self, x: (x - 1) * 1e4)
    reference = module(forward, a=nn.Identity(), b=magnify)
    port = module(forward, a=module(lambda self, x: x + 1e-5), b=magnify)
    assert guilty(reference, port, np.array([1.0, 1.0001])) == [""]


def test_errors_are_placed_and_the_run_goes_on():
    reference, port, example = classifier()
    port.stem, port.fc = ms.nn.Conv2d(5, 4, 3), ms.nn.Dense(3, 5)
    port.blocks[0] = cell(lambda self, x: self.relu(ms.ops.cat([x, x[0]])), relu=ms.nn.ReLU())
    report = compare(reference, port, example)
    assert [finding.layer for finding in report.findings] == ["stem", "blocks.0", "fc"]
    assert all(finding.cause.startswith("the port raised ") for finding in report.findings)


def test_an_empty_capture_is_never_a_pass():
    reference = module(lambda self, x: self.a(x), a=nn.Tanh())
    silent = module(lambda self, x: None)
    for one, other in [
        (reference, cell(lambda self, x: self.b(x), b=ms.nn.Tanh())),
        (reference, torch.jit.trace(reference, torch.ones(3))),
        (silent, silent),
    ]:
        (finding,) = compare(one, other, noise(3)).findings
        assert finding.cause.startswith("nothing was captured")


def test_graph_mode_and_jit_are_run_eagerly():
    class Compiled(PortedResidual):
        @ms.jit
        def construct(self, x):
            return self.relu(self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x))))) + x)

    reference, port, example = classifier()
    port.blocks[0] = Compiled()
    port.blocks[0].bn2 = ms.nn.BatchNorm2d(4, eps=1e-3)
    transfer_weights(reference, port)
    assert guilty(reference, port, example) == ["blocks.0.bn2"]
    ms.set_context(mode=ms.GRAPH_MODE)
    try:
        assert guilty(reference, port, example) == ["blocks.0.bn2"]
        assert ms.get_context("mode") == ms.GRAPH_MODE
    finally:
        ms.set_context(mode=ms.PYNATIVE_MODE)


@pytest.mark.parametrize("was_synchronous", [True, False])
def test_mindspore_runs_synchronously_for_the_comparison_alone(was_synchronous):
    seen = []

    class Watching(ms.nn.Cell):
        def construct(self, x):
            seen.append(ms.get_context("pynative_synchronize"))
            return ms.ops.relu(x)

    ms.set_context(pynative_synchronize=was_synchronous)
    try:
        assert compare(nn.ReLU(), Watching(), noise(2, 3)).ok
        assert set(seen) == {True}
        assert ms.get_context("pynative_synchronize") == was_synchronous
    finally:
        ms.set_context(pynative_synchronize=False)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the names of threads from /proc.")
def test_mindspore_keeps_its_pipeline_if_its_first_operator_runs_in_a_comparison():
    code = """
import pathlib, mindspore as ms, numpy as np, tensor_recipes
x = np.ones((2, 3), np.float32)
assert tensor_recipes.compare(ms.nn.ReLU(), ms.nn.ReLU(), x).ok
ms.nn.ReLU()(ms.Tensor(x)).asnumpy()
print(*(name.read_text() for name in pathlib.Path("/proc/self/task").glob("*/comm")))
"""
    assert "frontend_queue" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_wrapped_references():
    reference, port, example = classifier()
    port.pool = ms.nn.MaxPool2d(3, 2, "same")
    reference.blocks = torch.compile(reference.blocks, backend="eager")
    wrapped = nn.DataParallel(torch.compile(reference, backend="eager"))
    transfer_weights(wrapped, port)
    report = compare(wrapped, port, example)
    assert ([finding.layer for finding in report.findings], report.unpaired) == (["pool"], [])


def test_a_transformer_layer_is_opened_up():
    reference = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    port = copy.deepcopy(reference)
    assert guilty(reference, port, noise(1, 5, 8)) == []
    port.self_attn.out_proj.bias.data += 1
    (finding,) = compare(reference, port, noise(1, 5, 8)).findings
    assert (finding.layer, finding.cause) == ("self_attn", "other weights (out_proj.bias)")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_other_precisions(dtype):
    reference = trained(Residual()).to(dtype)
    port = copy.deepcopy(reference)
    assert guilty(reference, port, noise(1, 4, 5, 5)) == []
    port.conv2.weight.data *= 2
    assert guilty(reference, port, noise(1, 4, 5, 5)) == ["conv2"]


def test_examples_of_any_kind():
    reference, port, example = classifier()
    for given in (
        example[..., ::-1],
        torch.tensor(example, requires_grad=True),
        ms.Tensor(example),
    ):
        with torch.inference_mode():
            assert compare(reference, port, given).ok


def test_bad_input():
    reference, port, example = classifier()
    for arguments, options, words in [
        ((reference, type(port), example), {}, "not the class PortedClassifier"),
        ((reference, port, "cat.jpg"), {}, "example must be"),
        ((reference, port, np.array(["a"])), {}, "must hold numbers"),
        ((reference, port, example[:, :2]), {}, "reference cannot run on the example"),
        ((reference, port, example), {"tolerance": float("nan")}, "tolerance must be"),
        ((reference, port, example), {"renames": ["fc"]}, "renames must be"),
    ]:
        with pytest.raises(PortingError, match=words):
            compare(*arguments, **options)


def test_the_report_is_short_and_keeps_names_as_text():
    name = "<script>&\x1b[2J\n"
    reference, port = nn.Sequential(), nn.Sequential()
    for index in range(200):
        reference.add_module(f"{name}{index}", nn.LeakyReLU(1 - index / 1000))
        port.add_module(f"{name}{index}", nn.LeakyReLU(2.0))
    report = compare(reference, port, noise(9))
    assert len(report.findings) == 200
    assert len(str(report).splitlines()) < 50
    for text in (str(report), report._repr_html_(), report.plot().as_svg()):
        assert "\x1b" not in text
    assert "<script>" not in report._repr_html_() + report.plot().as_svg()
    assert "&lt;script&gt;" in report._repr_html_()
    ElementTree.fromstring(report.plot().as_svg())


def test_the_plot_ignores_rounding_and_shows_powers_of_ten():
    def drawn(small, large):
        return error_by_depth([("a", small), ("b", large)], 3e-5).as_svg()

    assert drawn(0, 2e-3) == drawn(2e-5, 9e-3) != drawn(0, 2e-2)
    assert drawn(0, 0.5) == drawn(0, float("inf"))
    assert "(b)" in drawn(0, 1)
