"""What cannot be ported is named, and what the example fixed is guarded."""

import copy
import os
import subprocess
import sys

import pytest
from saved_ports import Saved, np, to_both, torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence as pack

from tensor_recipes import PortingError, translate_model


class Doing(nn.Module):
    def __init__(self, job):
        super().__init__()
        self.linear, self.job = nn.Linear(4, 4), job

    def forward(self, x):
        return self.job(self.linear(x))


class Flagged(nn.Module):
    def forward(self, x, double=False, mask=None, scale=1.0):
        x = x if mask is None else x * mask
        return x * scale * (2 if double else 1)


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        self.calls += 1
        return x + self.calls


def line_of(function):
    return f"test_refusals.py:{function.__code__.co_firstlineno}"


def test_one_error_lists_every_place_by_module_and_line():
    jobs = [
        lambda x: torch.fft.fft(x).real,
        lambda x: x if x.sum() > 0 else -x,
        lambda x: x + x[x > 0].sum(),
        lambda x: x * x.max().item(),
    ]
    with pytest.raises(PortingError) as error:
        translate_model(nn.Sequential(*map(Doing, jobs)), torch.randn(2, 4), to="keras")
    for number, job in enumerate(jobs):
        assert f"{line_of(job)}, in {number}:" in str(error.value)
    assert "`fft_fft` has no translation" in str(error.value)
    assert "torch.where" in str(error.value)


@pytest.mark.parametrize(
    ("model", "example", "to", "cause"),
    [
        (nn.Linear, torch.ones(1, 4), "keras", "not the class Linear"),
        (nn.Linear(4, 2), torch.ones(1, 4), "megengine", '"mindspore" or "keras"'),
        (nn.Linear(4, 2), torch.ones(1, 5), "keras", "cannot run on the example"),
        (nn.Linear(4, 2), torch.ones(0, 4), "keras", "empty tensor"),
        (nn.Linear(4, 2).half(), torch.ones(1, 4), "keras", "model.float()"),
        (nn.LazyLinear(2), torch.ones(1, 4), "keras", "no values yet"),
        (Doing(F.dropout), torch.ones(9, 4), "mindspore", "training=self.training"),
        (Doing(lambda x: None), torch.ones(1, 4), "keras", "returns no tensor"),
        (Doing(lambda x: torch.fft.fft(x).real), torch.ones(1, 4), "keras", "`real` has no"),
        (
            Doing(lambda x: pack(x, [1], True).data),
            torch.ones(1, 2, 4),
            "keras",
            "packed sequences",
        ),
        (Counting(), torch.ones(1, 4), "keras", "keeps state"),
        (nn.LSTM(4, 4, proj_size=2), torch.ones(3, 2, 4), "keras", "proj_size"),
    ],
)
def test_the_error_names_the_cause(model, example, to, cause):
    with pytest.raises(PortingError) as error:
        translate_model(model, example, to=to)
    assert cause in str(error.value)


def limiting_the_input(m, x):
    x.data = x.data.clamp(-50, 50)  # It changes nothing on the example.


def limiting_a_list(m, x):
    torch._foreach_clamp_max_([x], 50)


def limiting_the_weight(m, x):
    m.weight.data = m.weight.data.clamp(-0.1, 0.1)


def halving_the_weight(m, x):
    m.weight.data.mul_(0.5)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (limiting_the_input, "assignment to `.data`"),
        (limiting_a_list, "in place and returns none"),
        (limiting_the_weight, "assignment to `.data`"),
        (halving_the_weight, "keeps state"),
    ],
)
def test_a_change_that_the_export_hides_is_refused_and_undone(step, cause):
    class Stepping(nn.Linear):
        def forward(self, x):
            step(self, x)
            return super().forward(x)

    model = nn.Sequential(nn.Linear(4, 4), Stepping(4, 9))
    before = model[1].weight.detach().clone()
    with pytest.raises(PortingError, match=cause):
        translate_model(model, torch.randn(2, 4), to="mindspore")
    assert torch.equal(model[1].weight, before)


def test_a_wrong_port_fails_its_check(monkeypatch):
    from tensor_recipes.porting.models.operators import OPERATORS

    monkeypatch.setitem(OPERATORS, "sin", OPERATORS["cos"])
    with pytest.raises(PortingError, match="fails its check"):
        translate_model(Doing(torch.sin), torch.randn(2, 4), to="mindspore")


@to_both
def test_a_branch_on_a_size_is_noted_and_guarded(to):
    def job(x):
        return x.sin() if x.shape[1] < 20 else x.cos()

    port = Saved(Doing(job), torch.randn(2, 5, 4), to)
    assert "raises unless length < 20" in port.notes
    port.assert_agrees(torch.randn(1, 19, 4))
    with pytest.raises(ValueError, match="branch that was not ported"):
        port(torch.randn(2, 20, 4))


@to_both
@pytest.mark.parametrize(
    "job",
    [
        lambda x: x.sin() if len(x) == 1 else x.cos(),
        lambda x: x.sin() if x.shape[1] % 7 == 0 else x.cos(),
        lambda x: sum(x[:, at] * at for at in range(x.shape[1])),
        lambda x: x / np.sqrt(x.shape[1]),
        lambda x: x[:, : min(x.shape[1], 10)],
        lambda x: torch.cat(x.split(4, 1)[::-1], 1),
        lambda x: x.squeeze(),
    ],
)
def test_at_any_size_a_port_is_right_or_raises(job, to):
    port = Saved(Doing(job), torch.randn(1, 5, 4), to)
    port.assert_agrees(torch.randn(1, 5, 4))
    for shape in [(1, 1, 4), (2, 5, 4), (1, 7, 4), (3, 14, 4), (2, 3, 4)]:
        try:
            port(torch.randn(shape))
        except ValueError:
            assert port.notes
        else:
            port.assert_agrees(torch.randn(shape))


@to_both
def test_flags_and_missing_arguments_are_noted_and_guarded(to):
    x = torch.randn(2, 4)
    port = Saved(Flagged(), (x, True), to)
    port.assert_agrees(x, True)
    port.assert_agrees(x, double=True, scale=1.0)
    assert "fixes double at True" in port.notes and "leaves out: mask" in port.notes
    for changed in ({"double": False}, {"mask": x}, {"scale": 2.0}):
        with pytest.raises(ValueError, match=next(iter(changed))):
            port(x, **{"double": True} | changed)


@to_both
def test_names_reach_the_source_only_as_identifiers(to):
    names = ["class", "my-layer", "my_layer", "1st", "output", "卷积", "x')\nimport os\n('"]
    model = nn.Sequential()
    for name in names:
        model.add_module(name, type("Odd name\n", (Doing,), {})(torch.sin))
    port = Saved(model, torch.randn(2, 4), to)
    port.assert_agrees(torch.randn(3, 4))
    assert "import os" not in port.code and "`my-layer` is `my_layer_2`" in port.notes


@to_both
@pytest.mark.parametrize("layer", [nn.Linear(4, 2), nn.GRU(4, 2), nn.ReLU(), nn.Identity()])
def test_a_single_layer_is_a_model_too(layer, to):
    Saved(layer, torch.randn(5, 2, 4), to).assert_agrees(torch.randn(3, 7, 4))


def test_the_model_and_the_example_are_left_as_they_were():
    model = nn.Sequential(nn.ReLU(inplace=True), nn.BatchNorm1d(4), nn.Dropout().eval())
    x = torch.randn(3, 4)
    state, given, seed = copy.deepcopy(model.state_dict()), x.clone(), torch.get_rng_state()
    attributes = [set(vars(module)) for module in model.modules()]
    translate_model(model, x, to="mindspore")
    torch.testing.assert_close((model.state_dict(), x), (state, given), rtol=0, atol=0)
    assert [module.training for module in model.modules()] == [True, True, True, False]
    assert [set(vars(module)) for module in model.modules()] == attributes
    assert torch.equal(torch.get_rng_state(), seed)


def test_save_keeps_an_edited_file_and_leaves_nothing_half_written(tmp_path):
    result = translate_model(nn.Linear(4, 2), torch.randn(2, 4), to="mindspore")
    result.save(folder := tmp_path / "新 folder" / "port")
    result.save(str(folder))
    assert sorted(os.listdir(folder)) == ["model.py", "weights.safetensors"]
    (folder / "model.py").write_text("# mine")
    (folder / "weights.safetensors").unlink()
    with pytest.raises(PortingError, match="exists and differs"):
        result.save(folder)
    assert [path.read_text() for path in folder.iterdir()] == ["# mine"]

    (tmp_path / "weights.safetensors").mkdir()
    with pytest.raises(PortingError, match="cannot be saved"):
        result.save(tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["weights.safetensors", "新 folder"]


@to_both
def test_the_saved_port_needs_neither_pytorch_nor_this_package(to, tmp_path):
    model = Doing(torch.sin)
    translate_model(model, torch.randn(2, 4), to=to).save(tmp_path)
    script = f"""
import sys
sys.modules.update(torch=None, tensor_recipes=None)
from model import load
from {to} import ops
print(*load("weights.safetensors")(ops.ones((1, 4))).numpy()[0])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    wanted = model(torch.ones(4)).detach()
    np.testing.assert_allclose(list(map(float, printed.split())), wanted, atol=1e-5)


@to_both
def test_a_layers_hooks_are_ported_and_the_models_own_must_change_nothing(to):
    model = Doing(torch.sin)
    model.linear.register_forward_pre_hook(lambda _, given: given[0] * 2)
    model.linear.register_forward_hook(lambda _, given, result: result + 1)
    model.register_forward_hook(lambda _, given, result: [result.detach()].clear())
    Saved(model, torch.randn(2, 4), to).assert_agrees(torch.randn(3, 4))
    for register in (model.register_forward_pre_hook, model.register_forward_hook):
        with (
            register(lambda _, given, *rest: given[0] * 2),
            pytest.raises(PortingError, match="hook"),
        ):
            translate_model(model, torch.randn(2, 4), to=to)


@to_both
def test_a_port_takes_only_the_examples_number_of_axes(to):
    class ByRank(nn.Module):
        def forward(self, x):
            return x.sin() if x.ndim == 2 else x.cos()

    with pytest.raises(ValueError, match="must have shape"):
        Saved(ByRank(), torch.randn(2, 4), to)(torch.randn(2, 3, 4))
