"""Operators and layers with less usual arguments and shapes."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from saved_ports import Doing, Saved, to_both
from torch import nn

from tensor_recipes import PortingError


@to_both
def test_less_usual_arguments(to):
    def forward(m, x):
        low, high = x > -0.5, x > 0.5
        return [
            x.clamp(x[0], x[1]),
            x[:, :1].clamp(max=x[0]),
            x.round(decimals=1),
            (100 * x).round(decimals=-1),
            x.roll(1),
            high.add(low, alpha=0).float(),
            x.var(1, correction=0.5),
            x.split(4, 1)[0],
            F.cosine_similarity(x[0], x),
            F.cosine_similarity(x[:, :1], x),
            torch.linalg.norm(x, "fro"),
            *(mask.float() for mask in (low + high, low.maximum(high), torch.min(low, high))),
        ]

    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 4), Doing(forward))
    Saved(model, torch.randn(3, 4), to).assert_agrees(torch.randn(5, 4))


def test_arguments_with_no_exact_translation_are_refused_by_name():
    def forward(m, x):
        frames = torch.linspace(0, x.shape[2] - 1, 3, dtype=torch.long)
        halves = torch.arange(0.5, 4, dtype=torch.long)
        places, parts = F.adaptive_max_pool1d(x, 1, True)[1], x.tensor_split(torch.tensor([1]), 1)
        return frames, halves, torch.linalg.norm(x[0], 2), places, parts

    with pytest.raises(PortingError) as error:
        Saved(Doing(forward), torch.randn(2, 3, 5), "keras")
    for name in ("linspace", "arange", "linalg_norm", "adaptive_max_pool1d", "tensor_split"):
        assert f"`{name}`" in str(error.value)


@to_both
def test_layers_that_get_one_sample_with_no_batch_axis(to):
    parts = nn.Linear(6, 12), nn.MaxPool1d(2), nn.InstanceNorm1d(3), nn.AdaptiveAvgPool1d(4)
    Saved(nn.Sequential(*parts), torch.randn(3, 6), to).assert_agrees(torch.randn(3, 6))


@pytest.mark.parametrize("layer", [nn.Conv1d(3, 3, 1), nn.LSTM(5, 2)])
def test_a_layer_that_needs_a_batch_axis_says_so(layer):
    with pytest.raises(PortingError, match="no batch axis"):
        Saved(nn.Sequential(layer), torch.randn(3, 5), "keras")


@to_both
def test_a_norm_without_weights_as_the_first_layer(to):
    port = Saved(nn.Sequential(nn.GroupNorm(1, 3, affine=False)), torch.randn(2, 3, 8, 8), to)
    port.assert_agrees(torch.randn(1, 3, 5, 6))


@to_both
def test_a_table_from_numpy_leaves_the_input_in_float32(to):
    model = Doing(lambda m, x: m.linear(x) + m.table.float(), linear=nn.Linear(4, 4))
    model.register_buffer("table", torch.from_numpy(np.linspace(0, 1, 4)))
    Saved(model, torch.randn(2, 4), to).assert_agrees(torch.randn(3, 4))


def test_the_docstring_says_which_results_have_their_channels_last():
    def forward(m, x):
        return {"maps": (maps := m.conv(x)), "pooled": maps.mean(2), "tokens": maps.mT.sin()}

    port = Saved(Doing(forward, conv=nn.Conv1d(3, 4, 1)), torch.randn(2, 3, 5), "keras")
    assert "The channels come last in result['maps']." in type(port.model).__doc__
    assert port.model(np.ones((2, 5, 3), "float32"))["maps"].shape == (2, 5, 4)


@to_both
def test_weight_standardization(to):
    def forward(m, x):
        flat = F.batch_norm(m.conv.weight.reshape(1, 4, -1), None, None, m.gain, training=True)
        return F.conv2d(x, flat.reshape_as(m.conv.weight))

    model = Doing(forward, conv=nn.Conv2d(3, 4, 3), gain=nn.Parameter(torch.rand(4)))
    Saved(model, torch.randn(2, 3, 6, 6), to).assert_agrees(torch.randn(1, 3, 5, 7))
