"""The code to copy in the `devices` chapter. Mocks stand in for a GPU."""

import copy
from collections import UserDict, deque, namedtuple
from dataclasses import dataclass, field
from unittest import mock

import numpy as np
import pytest
import torch
from copied_code import first_cell, first_cell_source
from torch import nn
from torch.utils.checkpoint import checkpoint


def test_cuda_status_names_the_gpus_or_passes_on_cudas_reason(monkeypatch):
    cuda_status = first_cell("devices/is-the-gpu-used").cuda_status
    with mock.patch.multiple(
        torch.cuda,
        is_available=lambda: True,
        device_count=lambda: 2,
        get_device_name="AB".__getitem__,
    ):
        assert cuda_status() == "A, B"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    no_gpu = mock.Mock(side_effect=RuntimeError("No GPUs"))
    with mock.patch.multiple(torch.cuda, is_available=lambda: False, init=no_gpu):
        assert cuda_status() == "No GPUs (CUDA_VISIBLE_DEVICES is '')"


def test_a_nested_batch_is_moved_and_keeps_its_form():
    Pair = namedtuple("Pair", "x name")
    packed = nn.utils.rnn.pack_sequence([torch.ones(2)])
    batch = [Pair(torch.ones(1), "a"), UserDict(k=(torch.ones(1).long(), None)), packed, []]
    pair, fields, packed, empty = first_cell("devices/tensors-on-two-devices").to_device(
        batch, "meta"
    )
    assert pair.x.is_meta and pair.name == "a" and batch[0].x.is_cpu and empty == []
    assert fields["k"][0].is_meta and fields["k"][0].dtype == torch.int64 and fields["k"][1] is None
    assert packed.data.is_meta and packed.batch_sizes.is_cpu


@pytest.mark.parametrize("options", [{}, {"frozen": True, "slots": True}], ids=str)
def test_a_dataclass_is_moved_and_not_built_again(options):
    @dataclass(**options)
    class Batch:
        x: list
        mask: torch.Tensor = field(init=False)

        def __post_init__(self):
            object.__setattr__(self, "mask", torch.ones(int(self.x[0])))  # needs values

    batch = Batch([torch.tensor(3)])
    (moved,) = first_cell("devices/tensors-on-two-devices").to_device([batch], "meta")
    assert type(moved) is Batch and moved.x[0].is_meta and moved.mask.is_meta
    assert batch.x[0].is_cpu and batch.mask.is_cpu


def test_only_what_stays_on_the_cpu_is_left_behind():
    left_behind = first_cell("devices/tensors-on-two-devices").left_behind
    model = nn.Sequential(nn.LSTM(2, 2), nn.TransformerEncoderLayer(2, 1, 2), nn.BatchNorm1d(2))
    model.shortcuts = [model[2], nn.ReLU()]
    assert left_behind(model) == left_behind(model.to("meta")) == []
    model[1].linear1.masks = {"causal": (torch.ones(1),)}
    model.heads = {"a": [nn.Linear(1, 1)]}
    assert left_behind(model.to("meta")) == ["heads", "1.linear1.masks"]


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_training_memory_counts_each_tensor_once_and_changes_nothing(device):
    training_memory = first_cell("devices/out-of-memory").training_memory
    shared = nn.Linear(4, 4, bias=False)
    model = nn.Sequential(nn.Embedding(9, 4).requires_grad_(False), shared, nn.Tanh(), shared)
    with torch.no_grad():
        memory = training_memory(model.double().to(device), torch.zeros(5, device=device).long())
    assert list(memory.values()) == [(36 + 16) * 8, 16 * 8, 2 * 16 * 8, 2 * 20 * 8]

    linear, x = nn.Linear(2, 2), torch.ones(3, 2)
    with torch.inference_mode():
        assert training_memory(linear, x)["activations"] == x.nbytes

    norm = nn.BatchNorm1d(2)
    training_memory(norm, x)
    assert norm.num_batches_tracked == 0 and not norm.running_mean.any()


def test_a_checkpointed_block_holds_only_its_input():
    class Recomputed(nn.Sequential):
        def forward(self, x):
            return checkpoint(super().forward, x, use_reentrant=False)

    training_memory = first_cell("devices/out-of-memory").training_memory
    layers, x = [nn.Linear(4, 64), nn.GELU(), nn.Linear(64, 4)], torch.ones(8, 4)
    assert training_memory(nn.Sequential(*layers), x)["activations"] == 8 * (4 + 2 * 64) * 4
    assert training_memory(Recomputed(*layers), x)["activations"] == x.nbytes


def test_attention_keeps_more_on_meta_than_in_a_fused_kernel():
    training_memory = first_cell("devices/out-of-memory").training_memory
    layer, x = (
        nn.TransformerEncoderLayer(8, 2, 8, dropout=0, batch_first=True),
        torch.ones(1, 64, 8),
    )
    fused = training_memory(layer, x)["activations"]
    assert training_memory(layer.to("meta"), x.to("meta"))["activations"] > 1.5 * fused


@pytest.mark.parametrize(
    ("batch", "found"),
    [
        (torch.tensor([[0, 255]], dtype=torch.uint8), "255"),
        (np.array([-1, 2, 3]), "-1, 3"),
        ([0.5], "0.5"),
        (torch.tensor(torch.nan), "nan"),
        ([50257001], "50257001"),
    ],
)
def test_a_value_out_of_range_is_named(batch, found):
    check_range = first_cell("devices/device-side-assert").check_range
    with pytest.raises(ValueError, match=f"batch 2 holds {found}, but only 0 to 2"):
        check_range([[2, -100], [], batch], 3, ignore=-100)


def test_a_spent_generator_does_not_pass_as_in_range():
    with pytest.raises(ValueError, match="no batches"):
        first_cell("devices/device-side-assert").check_range(iter([]), 3)


def test_the_device_check_stops_at_the_job_that_is_wrong(capsys):
    check_device = first_cell("devices/cuda-errors").check_device
    with mock.patch("torch.nn.functional.conv2d", lambda x, _: x), pytest.raises(AssertionError):
        check_device("cpu")
    assert capsys.readouterr().out.endswith("(cuBLAS): ok\nconvolution (cuDNN): ")


@pytest.mark.parametrize("max_norm", [None, 0.1])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_mixed_precision_step_is_close_to_a_float32_step(dtype, max_norm):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv1d(2, 3, 2), nn.Tanh(), nn.Flatten(), nn.Linear(9, 4))
    exact, x, y = copy.deepcopy(model), torch.randn(5, 2, 4), torch.randint(4, (5,))
    before = nn.utils.parameters_to_vector(model.parameters()).detach()
    scaler = torch.amp.GradScaler("cpu", init_scale=256, enabled=dtype == torch.float16)
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    first_cell("devices/mixed-precision").train_step(
        model, nn.CrossEntropyLoss(), optimizer, scaler, x, y, dtype, max_norm
    )
    gradients = torch.autograd.grad(nn.functional.cross_entropy(exact(x), y), [*exact.parameters()])
    expected = nn.utils.parameters_to_vector(gradients)
    expected *= max_norm / expected.norm() if max_norm else 1
    step = before - nn.utils.parameters_to_vector(model.parameters())
    assert (step - expected).norm() < 0.03 * expected.norm()


def test_the_timer_leaves_out_the_warm_up_and_an_outlier():
    page, clock, costs = first_cell("devices/time-and-profile"), [0], iter([900, 900, 4, 70, 3])
    with mock.patch.object(page, "time", perf_counter=lambda: sum(clock)):
        assert page.seconds_per_call(lambda: clock.append(next(costs)), "cpu", 2, 3) == 4


def test_the_distributed_script_says_how_to_start_it(capsys):
    exec(first_cell_source("devices/several-gpus"), {"__name__": "__main__"})
    assert capsys.readouterr().out == "Start this script with torchrun.\n"


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (np.float64(0.5), torch.float32),
        (np.ones((0, 2)), torch.float32),
        (np.array([2**40]), torch.int64),
        (torch.ones(1).half(), torch.float16),
        ([True], torch.bool),
    ],
)
def test_only_float64_is_converted_for_mps(values, dtype):
    moved = first_cell("devices/apple-mps").move(values, "meta")
    assert moved.is_meta and moved.dtype == dtype


def test_training_memory_counts_a_slice_and_not_the_data_behind_it():
    training_memory = first_cell("devices/out-of-memory").training_memory
    assert training_memory(nn.Linear(3, 2), torch.ones(1000, 3)[:8])["activations"] == 8 * 3 * 4


@pytest.mark.parametrize("kind", [set, deque])
def test_tensors_in_a_set_or_a_queue_are_found(kind):
    model = nn.Linear(1, 1)
    model.memory = kind([torch.ones(1)])
    assert first_cell("devices/tensors-on-two-devices").left_behind(model) == ["memory"]
    assert first_cell("modules/parameters-and-buffers").unregistered(model) == ["memory"]
