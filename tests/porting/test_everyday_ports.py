"""Ways in which people write ports, and which must neither be blamed nor go unexplained."""

import pytest
from ported_models import cell, module, ms, nn, noise, np, torch, trained
from safetensors.torch import save_file

from tensor_recipes import PortingError, compare, transfer_weights, translate

STEEP = np.linspace(-6, 6, 240).reshape(2, 40, 3)


def layer_from(code):
    names = {"__name__": "fix"}
    exec(code, names)
    return names["layer"]


def causes(findings):
    return {finding.layer: finding.cause for finding in findings}


class Squash(nn.Module):
    def forward(self, x):
        return x.tanh()


class PortedSquash(ms.nn.Cell):
    def __init__(self, gain=1.0):
        super().__init__()
        self.gain = gain

    def construct(self, x):
        return ms.ops.tanh(x) * self.gain


@pytest.mark.parametrize(
    ("reference", "port"),
    [
        (nn.Tanh(), ms.nn.Tanh),
        (Squash(), PortedSquash),
        (Squash(), lambda: ms.nn.SequentialCell(ms.nn.Tanh())),
        (nn.GELU("tanh"), ms.nn.GELU),
        (nn.GRU(3, 4), lambda: ms.nn.GRU(3, 4)),
        (nn.RNN(3, 4), lambda: ms.nn.RNN(3, 4)),
        (nn.LSTM(3, 4), lambda: ms.nn.LSTM(3, 4)),
    ],
)
def test_the_roughness_of_mindspores_tanh_is_no_fault(reference, port):
    port, rng = port(), np.random.default_rng(0)
    for weight in reference.parameters():
        weight.data = torch.tensor(rng.normal(0, 0.5, weight.shape), dtype=torch.float32)
    if reference.state_dict():
        transfer_weights(reference, port)
    report = compare(reference.eval(), port, STEEP)
    assert report.findings == report.warnings == []


@pytest.mark.parametrize("in_a_list", [False, True])
def test_nor_is_that_of_a_tanh_that_is_a_layers_activation(in_a_list):
    dense = ms.nn.Dense(3, 3, ms.ops.eye(3), "zeros", activation="tanh")
    linear = nn.Linear(3, 3)
    transfer_weights(dense, linear)
    ours, theirs = (
        (nn.ModuleList([linear]), ms.nn.CellList([dense])) if in_a_list else (linear, dense)
    )
    reference = module(lambda _, x: linear(x).tanh(), a=ours)
    port = cell(lambda _, x: dense(x), a=theirs)
    assert abs(port(ms.Tensor(STEEP, ms.float32)).asnumpy() - np.tanh(STEEP)).max() > 3e-5
    assert compare(reference, port, STEEP).findings == []


@pytest.mark.parametrize("values", [[5.420821], [-4.822391, 6.48098], [-5.62472, 11.7, -5.379157]])
def test_nor_is_it_taken_for_another_function_on_a_few_values(values):
    reference = module(lambda self, x: self.a(x), a=nn.Tanh())
    port = cell(lambda self, x: self.a(x), a=ms.nn.Tanh())
    assert compare(reference, port, np.array([values], "float32")).findings == []


def test_a_tanh_excuses_neither_a_real_error_nor_its_block():
    assert not compare(Squash(), PortedSquash(1.001), STEEP).ok

    class Scaled(ms.nn.SequentialCell):
        def construct(self, x):
            return self[0](x) * 1.0001

    report = compare(nn.Sequential(nn.Tanh()), Scaled(ms.nn.Tanh()), STEEP)
    assert list(causes(report.findings)) == [""]


class Attend(nn.Module):
    def __init__(self):
        super().__init__()
        self.softmax = nn.Softmax(-1)

    def forward(self, x, hidden):
        return self.softmax(x.masked_fill(hidden, -torch.inf))


class PortedAttend(ms.nn.Cell):
    def __init__(self, axis, scale):
        super().__init__()
        self.softmax, self.scale = ms.nn.Softmax(axis), scale

    def construct(self, x, hidden):
        return self.softmax(x * self.scale - 1e4 * hidden.float())


@pytest.mark.parametrize(
    ("axis", "scale", "expected"),
    [
        (-1, 1, {}),
        (0, 1, {"softmax": "dim is 0 in the port and 1 in the reference"}),
        (-1, 2, {"": "its construct hands softmax the reference's values times 2"}),
    ],
)
def test_another_mask_value_is_never_the_cause(axis, scale, expected):
    example = noise(4, 4), ~np.tri(4, dtype=bool)
    assert causes(compare(Attend(), PortedAttend(axis, scale), example).findings) == expected


@pytest.mark.parametrize("framework", [nn, ms.nn], ids=["torch", "mindspore"])
@pytest.mark.parametrize("kind", ["RNN", "LSTM", "GRU"])
def test_a_recurrent_layers_settings_are_named_and_mended(framework, kind):
    reference = getattr(nn, kind)(3, 4, 2, batch_first=True, dropout=0.2).eval()

    def report_on(port):
        transfer_weights(reference, port)
        return compare(reference, port.eval() if framework is nn else port, noise(2, 5, 3))

    report = report_on(getattr(framework, kind)(3, 4, 2))
    assert causes(report.findings) == {
        "": "batch_first is False in the port and True in the reference"
    }
    assert causes(report.warnings) == {"": "dropout is 0.0 in the port and 0.2 in the reference"}
    mended = report_on(layer_from(report.findings[0].fix))
    assert mended.findings == mended.warnings == []


def test_dropping_values_in_place_of_channels_is_a_warning():
    reference, x = nn.Dropout2d(0.2).eval(), noise(1, 2, 3, 3)
    (warning,) = compare(reference, ms.nn.Dropout(p=0.2), x).warnings
    assert warning.cause == "the port has Dropout where the reference has Dropout2d"
    assert compare(reference, layer_from(warning.fix), x).warnings == []


@pytest.mark.parametrize(("length", "applies"), [(4, True), (16, False)])
def test_a_known_fault_is_given_only_where_it_applies(length, applies):
    report = compare(nn.AvgPool1d(3, 2, 1), ms.nn.AvgPool1d(3, 2, "same"), noise(1, 2, length))
    assert ("only one whole window" in report.findings[0].cause) == applies


def test_the_fix_for_other_weights_runs():
    reference, port = nn.Linear(3, 3), ms.nn.Dense(3, 3)
    (finding,) = compare(reference, port, noise(2, 3)).findings
    exec(finding.fix, {"reference": reference, "port": port})
    assert compare(reference, port, noise(2, 3)).ok


@pytest.mark.parametrize(
    ("class_name", "name", "outputs", "stride"),
    [
        # With 4 outputs, a kernel that is not flipped still fits. `conv` is the inner layer's name.
        ("ConvTranspose", "up", 4, 2),
        ("ConvTranspose", "conv", 4, 1),
        ("Up", "up", 4, 1),
        ("Up", "conv", 4, 2),
        ("Up", "up", 6, 2),
    ],
)
def test_a_transposed_convolution_run_as_a_plain_one_loads_from_anywhere(
    class_name, name, outputs, stride, tmp_path
):
    call = f"torch.nn.ConvTranspose3d(4, {outputs}, 2, {stride}, dilation=2, groups=2)"
    reference, x = nn.Sequential(), noise(1, 4, 2, 2, 2)
    reference.add_module(name, trained(eval(call)))
    code = translate(call, to="mindspore", source="torch").code.replace("ConvTranspose", class_name)
    state = reference.state_dict()
    save_file(state, tmp_path / "up.safetensors")

    class Port(ms.nn.Cell):
        def __init__(self):
            super().__init__()
            setattr(self, name, layer_from(code))

        def construct(self, x):
            return getattr(self, name)(x)

    def loaded(source, **options):
        port = Port()
        transfer_weights(source, port, **options)
        assert compare(reference, port, x).ok
        return port

    assert isinstance(getattr(Port(), name).conv, ms.nn.Conv3d)
    loaded(reference)
    loaded(tmp_path / "up.safetensors")
    loaded(reference[0].state_dict(prefix="old."), renames={"old": f"{name}.conv"})
    loaded({key: value.asnumpy() for key, value in loaded(state).state_dict().items()})
    with pytest.raises(PortingError, match=r"\(3, 2\) in the source"):
        loaded({**state, f"{name}.weight": torch.zeros(3, 2)})


@pytest.mark.parametrize("class_name", ["ConvTranspose", "Up"])
def test_code_from_version_0_1_which_has_no_mark_still_gets_its_kernel_flipped(class_name):
    call = "torch.nn.ConvTranspose3d(4, 4, 2, 2, dilation=2)"
    lines = translate(call, "mindspore").code.replace("ConvTranspose", class_name).splitlines()
    unmarked = [line for line in lines if "kernel_is_flipped" not in line]
    assert len(unmarked) == len(lines) - 1
    reference, port = trained(eval(call)), layer_from("\n".join(unmarked))
    transfer_weights(reference.state_dict(), port)
    assert compare(reference, port, noise(1, 4, 2, 2, 2)).ok


def test_a_subclass_may_have_an_attribute_of_the_other_framework():
    class Mine(nn.Conv2d):
        pad_mode = "mine"

    reference, port = trained(Mine(2, 2, 3, 2, 1)), ms.nn.Conv2d(2, 2, 3, 2, has_bias=True)
    transfer_weights(reference, port)
    found = causes(compare(reference, port, noise(1, 2, 4, 4)).findings)
    assert found == {"": "padding is 'same' in the port and 1 in the reference"}
