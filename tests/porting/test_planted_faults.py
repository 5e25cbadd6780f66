import pytest
from ported_models import MODELS, PortedResidual, build, conv, ms, nn, noise, put, torch, trained

from tensor_recipes import compare, transfer_weights


class NoShortcut(PortedResidual):
    def construct(self, x):
        return self.relu(self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x))))))


# For each model: the layer, what to put there, and words of the cause.
FAULTS = {
    "classifier": [
        ("stem", lambda: ms.nn.Conv2d(3, 4, 3, 2, has_bias=True), "padding is 'same'"),
        ("pool", lambda: ms.nn.MaxPool2d(3, 2, "same"), "padding is 'same' in the port and 1"),
        ("blocks.0.bn1", lambda: ms.nn.BatchNorm2d(4, eps=1e-3), "eps is 0.001"),
        ("blocks.0.relu", ms.nn.Tanh, "Tanh where the reference has ReLU"),
        ("blocks.1", NoShortcut, "hands blocks.1.relu values that lack the argument x"),
    ],
    "unet": [
        ("down.1", lambda: ms.nn.Conv2d(4, 4, 3, 1, "valid", has_bias=True), "padding is 0"),
        ("pool", lambda: ms.nn.AvgPool2d(2), "stride is 1 in the port and 2"),
        ("norm", lambda: ms.nn.GroupNorm(4, 4), "num_groups is 4"),
        ("act", ms.nn.LeakyReLU, "negative_slope is 0.2"),
        ("up", lambda: ms.nn.Conv2dTranspose(4, 4, 2, has_bias=True), "stride is 1"),
        ("softmax", ms.nn.Softmax, "dim is 3 in the port and 1"),
    ],
    "language": [
        ("norm", lambda: ms.nn.LayerNorm((8,)), "eps is 1e-07"),
        ("gelu", ms.nn.GELU, "approximate is 'tanh'"),
        ("mix", lambda: ms.nn.Conv1d(8, 8, 3, dilation=2, has_bias=True), "dilation is 2"),
        ("attention.softmax", lambda: ms.nn.Softmax(1), "dim is 1"),
    ],
}


def causes(reference, port, example, **options):
    report = compare(reference, port, example, **options)
    assert report.ok == (not report.findings)
    return {finding.layer: finding.cause for finding in report.findings}


def ported(model, faults=()):
    reference, port, example = build(model)
    for name, make, _ in faults:
        put(port, name, make())
    transfer_weights(reference, port)
    return reference, port, example


def layer_from(fix):
    names = {}
    exec(fix, names)
    return names["layer"]


@pytest.mark.parametrize("model", MODELS)
def test_a_correct_port_passes_with_nothing_to_say(model):
    report = compare(*ported(model))
    assert report.ok
    assert report.warnings == report.unpaired == report.unpaired_in_port == []


@pytest.mark.parametrize(
    ("model", "fault"),
    [pytest.param(m, fault, id=f"{m}-{fault[0]}") for m in FAULTS for fault in FAULTS[m]],
)
def test_one_fault_names_one_layer(model, fault):
    name, _, words = fault
    found = causes(*ported(model, [fault]))
    assert list(found) == [name]
    assert words in found[name]


@pytest.mark.parametrize("model", MODELS)
def test_all_faults_are_named_in_one_run_and_their_fixes_mend_the_port(model):
    reference, port, example = ported(model, FAULTS[model])
    report = compare(reference, port, example)
    assert sorted(f.layer for f in report.findings) == sorted(f[0] for f in FAULTS[model])
    for finding in report.findings:
        block = finding.layer == "blocks.1"
        put(port, finding.layer, PortedResidual() if block else layer_from(finding.fix))
    transfer_weights(reference, port)
    assert causes(reference, port, example) == {}


@pytest.mark.parametrize(
    ("model", "owner", "setting", "value", "block"),
    [
        ("unet", "", "order", -1, ""),
        ("language", "attention", "scaled", False, "attention"),  # Beside a mask of -1e9.
        ("language", "", "scale", 0.25, ""),
    ],
)
def test_a_mistake_between_layers_is_charged_to_its_block(model, owner, setting, value, block):
    reference, port, example = ported(model)
    setattr(getattr(port, owner) if owner else port, setting, value)
    assert list(causes(reference, port, example)) == [block]


def test_eps_is_caught_by_its_values_where_no_setting_can_be_read():
    reference, port, example = build("classifier")
    port.blocks[0].bn1 = ms.nn.SequentialCell(ms.nn.BatchNorm2d(4, eps=1e-3))
    transfer_weights(reference, port)
    assert causes(reference, port, example) == {"blocks.0.bn1": "unknown: it returns other values"}
    assert causes(reference, port, example, tolerance=1e-2) == {}


def test_other_weights_and_a_missing_bias():
    reference, port, example = ported("classifier")
    port.blocks[1].bn2.moving_variance.set_data(ms.ops.ones(4))
    port.stem = conv(3, 4, 3, 2, weight_init=ms.Tensor(port.stem.weight.asnumpy()))
    assert causes(reference, port, example) == {
        "stem": "bias is False in the port and True in the reference",
        "blocks.1.bn2": "other weights (running_var)",
    }


@pytest.mark.parametrize("side", ["reference", "port"])
def test_training_mode(side):
    reference, port, example = ported("classifier")
    reference.train() if side == "reference" else port.set_train(True)
    found = causes(reference, port, example)
    assert set(found) == {"drop", *(f"blocks.{i}.bn{j}" for i in (0, 1) for j in (1, 2))}
    assert all(cause.startswith(f"the {side} is in training mode") for cause in found.values())


def test_dropout_cannot_be_compared_when_both_are_training():
    reference, port, example = ported("classifier")
    report = compare(reference.train(), port.set_train(True), example)
    assert report.ok
    assert [(w.layer, "random" in w.cause) for w in report.warnings] == [("drop", True)]


def test_training_settings_are_warnings():
    reference, port, example = build("classifier")
    port.drop, port.blocks[0].bn1 = ms.nn.Dropout(0.1), ms.nn.BatchNorm2d(4, momentum=0.1)
    transfer_weights(reference, port)
    report = compare(reference, port, example)
    assert report.ok
    momentum, rate = report.warnings
    assert momentum.cause.startswith("momentum is 0.9 in the port and 0.1 in the reference")
    assert rate.cause.startswith("p is 0.9 in the port and 0.1 in the reference")
    for warning in report.warnings:
        put(port, warning.layer, layer_from(warning.fix))
    transfer_weights(reference, port)
    assert compare(reference, port, example).warnings == []


def test_padding_that_is_right_only_at_this_size_is_a_warning():
    reference, port, _ = ported("classifier", FAULTS["classifier"][:2])
    report = compare(reference, port, noise(1, 3, 17, 17))
    assert report.ok
    assert [warning.layer for warning in report.warnings] == ["stem", "pool"]


class Resize(ms.nn.Cell):
    def __init__(self):
        super().__init__()
        self.resize = ms.ops.ResizeBilinearV2()

    def construct(self, x):
        return self.resize(x, (12, 12))


@pytest.mark.parametrize(
    ("reference", "port", "shape", "words"),
    [
        (nn.Upsample(12, mode="bilinear"), Resize, (1, 4, 6, 6), "ResizeBilinearV2 samples"),
        (nn.PixelShuffle(2), lambda: ms.ops.DepthToSpace(2), (1, 8, 2, 2), "another order"),
        (nn.GELU(), ms.ops.GeLU, (4, 9), "tanh approximation"),
        (nn.Softmax(0), ms.ops.Softmax, (2, 3), "dim is 1"),
        (nn.MaxPool2d(2), lambda: ms.ops.MaxPool(2), (1, 1, 4, 4), "returns shape (1, 1, 3, 3)"),
        (nn.Softmax2d(), ms.nn.Sigmoid, None, "Sigmoid where"),
        (nn.Upsample(scale_factor=2), lambda: ms.nn.Upsample(None, 2.0), (1, 1, 3, 3), "raised"),
        (
            nn.Upsample(12, mode="bicubic"),
            lambda: ms.nn.Upsample((12, 12), mode="bicubic"),
            (1, 2, 6, 6),
            "bicubic",
        ),
        (
            nn.LayerNorm((3, 4)),
            lambda: ms.nn.LayerNorm((3, 4), -1, 1, epsilon=1e-5),
            (2, 3, 4),
            "normalised axes is 1",
        ),
        (
            nn.ConvTranspose2d(2, 2, 3, 2, 1, output_padding=1),
            lambda: ms.nn.Conv2dTranspose(2, 2, 3, 2, "pad", 1, 1, has_bias=True),
            (1, 2, 3, 3),
            "fills output_padding with zeros",
        ),
        (
            nn.ConvTranspose1d(2, 2, 1, 2),
            lambda: ms.nn.Conv1dTranspose(2, 2, 1, 2, "valid", has_bias=True),
            (1, 2, 3),
            "adds extra cells",
        ),
        (
            nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False),
            lambda: ms.nn.AvgPool2d(3, 2, "pad", 1),
            (1, 1, 6, 6),
            "ceil_mode is False in the port and True in the reference; count_include_pad is True",
        ),
        (
            nn.Conv2d(2, 2, 3, padding=1, padding_mode="reflect"),
            lambda: conv(2, 2, 3, has_bias=True),
            (1, 2, 4, 4),
            "padding_mode is 'zeros'",
        ),
        (
            nn.AvgPool3d(3, 1, 1, False, False),
            lambda: ms.nn.AvgPool3d(3, 1, "same"),
            (1, 1, 3, 3, 3),
            "counts the padding",
        ),
        (
            nn.ConstantPad1d((-1, 1), 0),
            lambda: ms.nn.ConstantPad1d((-1, 1), 0),
            (1, 1, 4),
            "each call",
        ),
    ],
)
def test_known_faults_are_explained_and_mended(reference, port, shape, words):
    """A shape of None marks a layer with no exact replacement."""

    class Holder(ms.nn.Cell):
        def __init__(self, layer):
            super().__init__()
            self.layer = layer

        def construct(self, x):
            return self.layer(x)

    def report_on(layer):
        holder = Holder(layer)
        transfer_weights(model, holder, renames={"0": "layer"})
        return compare(model, holder, noise(*(shape or (1, 2, 6, 6))), renames={"0": "layer"})

    model = trained(nn.Sequential(reference))
    (finding,) = report_on(port()).findings
    assert finding.layer == "0"
    assert words in finding.cause
    if shape:
        mended = report_on(layer_from(finding.fix))
        assert mended.ok
        assert mended.unpaired_in_port == mended.warnings == []
    else:
        assert finding.fix.startswith("# No exact replacement")


def test_a_function_that_is_known_to_differ_is_named_as_a_suspect():
    class Spread(nn.Module):
        def forward(self, x):
            return x.var(1)

    class PortedSpread(ms.nn.Cell):
        def construct(self, x):
            return ms.ops.var(x, 1)

    assert "it calls var, which divides by n" in causes(Spread(), PortedSpread(), noise(2, 3))[""]


def test_any_of_numbers_is_named_as_a_suspect():
    class Busy(nn.Module):
        def forward(self, x):
            return x.any(1).float()

    class PortedBusy(ms.nn.Cell):
        def construct(self, x):
            return x.any(1).float()

    mask = torch.tensor([[1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 1]])
    assert "it calls any, which on a CPU is wrong" in causes(Busy(), PortedBusy(), mask)[""]


def test_a_pytorch_port():
    reference, _, example = build("classifier")
    port = build("classifier")[0]
    assert causes(reference, port, torch.from_numpy(example)) == {}
    port.pool, port.blocks[1].bn1.eps = nn.MaxPool2d(3, 2, ceil_mode=True), 1e-3
    report = compare(reference, port, example)
    assert [finding.layer for finding in report.findings] == ["pool", "blocks.1.bn1"]
    for finding in report.findings:
        put(port, finding.layer, layer_from(finding.fix).eval())
    transfer_weights(reference, port)
    assert causes(reference, port, example) == {}


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (nn.Conv1d(4, 4, 3, 2, 2, 2, groups=2, padding_mode="circular"), (1, 4, 8)),
        (nn.Conv2d(2, 2, (2, 3), padding="same", bias=False), (1, 2, 6, 6)),
        (nn.Conv3d(2, 2, 3, padding=(0, 1, 2)), (1, 2, 4, 4, 4)),
        (nn.ConvTranspose1d(2, 4, 3, 2, 1, 1), (1, 2, 5)),
        (nn.ConvTranspose2d(4, 4, 4, 2, 1, groups=2), (1, 4, 3, 3)),
        (nn.ConvTranspose3d(4, 4, 2, 2, dilation=2, groups=2), (1, 4, 2, 2, 2)),
        (nn.MaxPool1d(3, 2, 1, 2, ceil_mode=True), (1, 2, 9)),
        (nn.MaxPool3d(3, 2, 1), (1, 1, 4, 4, 4)),
        (nn.AvgPool1d(3, 2, 1), (1, 2, 8)),
        (nn.AvgPool2d((2, 3), padding=(1, 0), divisor_override=2), (1, 1, 6, 6)),
        (nn.AdaptiveAvgPool1d(3), (1, 2, 5)),
        (nn.AdaptiveMaxPool2d((2, None)), (1, 2, 5, 3)),
        (nn.ReflectionPad2d((1, 2, 0, 1)), (1, 1, 4, 4)),
        (nn.Unfold(2, padding=1), (1, 2, 3, 3)),
        (nn.BatchNorm3d(2, 1e-3, 0.3, affine=False), (1, 2, 2, 2, 2)),
        (nn.BatchNorm2d(2, track_running_stats=False), (2, 2, 3, 3)),
        (nn.UpsamplingBilinear2d(scale_factor=2), (1, 1, 3, 3)),
        (nn.PixelUnshuffle(2), (1, 2, 4, 4)),
        (nn.Upsample((3, 11), mode="bicubic"), (2, 3, 5, 7)),
        (nn.Upsample((1, 11), mode="bicubic", align_corners=True), (2, 3, 5, 7)),
        (nn.Upsample(None, (1.1, 2.5), "bicubic"), (2, 3, 5, 7)),
        (nn.Upsample(None, 1.5, "bicubic", recompute_scale_factor=True), (2, 3, 5, 7)),
        (nn.InstanceNorm2d(2), (2, 2, 3, 3)),
        (nn.InstanceNorm1d(2, 1e-3, affine=True), (2, 2, 5)),
        *((kind(), (2, 9)) for kind in (nn.Hardswish, nn.Hardsigmoid, nn.SELU, nn.Mish, nn.ELU)),
        *((kind(), (2, 9)) for kind in (nn.Softsign, nn.LogSigmoid, nn.Identity, nn.Hardtanh)),
        (nn.PReLU(3), (2, 3, 4)),
        (nn.LSTM(3, 4, 2, batch_first=True, dropout=0.2, bidirectional=True), (2, 5, 3)),
        (nn.GRU(3, 4, bias=False), (2, 5, 3)),
        (nn.RNN(3, 4, nonlinearity="relu"), (2, 5, 3)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_fix_takes_the_weights_and_leaves_nothing_to_say(layer, shape):
    (finding,) = compare(trained(layer), ms.nn.Tanh(), noise(*shape)).findings
    port = layer_from(finding.fix)
    transfer_weights(layer, port)
    report = compare(layer, port, noise(*shape))
    assert report.findings == report.warnings == report.unpaired_in_port == []
