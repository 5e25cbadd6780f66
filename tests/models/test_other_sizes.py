"""The sizes that a port is tried at, takes and refuses."""

from types import SimpleNamespace

import pytest
import sympy
import torch
import torch.nn.functional as F
from saved_ports import Doing, Saved, to_both
from torch import nn

from tensor_recipes.porting.models.sizing import Sizing


@to_both
def test_a_slice_whose_bound_changes_its_sign_is_guarded(to):
    def forward(m, x):
        length, margin = x.shape[1], x.shape[1] // 8
        return [x[:, :-margin].sum(1), x[:, margin : length - margin].sum(1)]

    port = Saved(Doing(forward), torch.randn(2, 20), to)
    port.assert_agrees(torch.randn(2, 9))
    with pytest.raises(ValueError, match="length // 8"):
        port(torch.randn(2, 4))


@to_both
def test_the_second_size_makes_no_ties_of_its_own(to):
    torch.manual_seed(0)
    port = Saved(Doing(lambda m, x: [x.topk(3)[1], x.argsort()]), torch.randn(2, 40), to)
    port.assert_agrees(torch.randn(3, 50))


def test_an_input_with_many_axes_is_not_tried_at_a_huge_size():
    sizes = []

    def forward(m, x):
        sizes.extend([x.numel()] if type(x) is torch.Tensor else [])
        return F.glu(x, 2)

    Saved(Doing(forward), torch.randn(2, 3, 4, 6, 7), "mindspore")
    assert max(sizes) <= 2**20


@to_both
def test_keys_and_values_that_come_apart_have_one_length(to):
    class Attending(nn.Module):
        def forward(self, query, key, value):
            return F.scaled_dot_product_attention(query, key, value)

    def example(keys):
        return torch.randn(2, 2, 3, 8), torch.randn(2, 2, keys, 8), torch.randn(2, 2, keys, 8)

    Saved(Attending(), example(6), to).assert_agrees(*example(9), is_image=False)


def test_a_note_gives_the_sizes_where_its_formula_is_too_long():
    def forward(m, x):
        for _ in range(4):
            x = F.pad(x, (0, x.shape[1] % 2))[:, ::2]
            x = x.sin() if x.shape[1] > 7 else x.cos()
        return x

    port = Saved(Doing(forward), torch.randn(2, 100), "mindspore")
    assert "raises unless length is 57 to 112." in port.notes
    for length in (57, 112):
        port.assert_agrees(torch.randn(1, length))
    for length in (56, 113):
        with pytest.raises(ValueError, match="not ported"):
            port(torch.randn(1, length))


def test_a_linear_layer_after_a_strided_convolution_and_a_pool():
    """SymPy cannot solve for the lengths that it takes."""
    model = nn.Sequential(nn.Conv1d(2, 4, 1, 4), nn.AvgPool1d(2), nn.Flatten(), nn.Linear(32, 3))
    Saved(model, torch.randn(2, 2, 64), "mindspore").assert_agrees(torch.randn(3, 2, 66))


def test_guards_that_follow_from_another_are_left_out():
    def forward(m, x):
        x = m.patches(x).flatten(2).mT + m.positions
        batch, length, _ = x.shape
        x = x.view(batch, 8, 8, 3)
        for side in (4, 2):
            x = x.view(-1, side, 2, side, 2, 3).permute(0, 2, 4, 1, 3, 5).flatten(0, 2)
        return x.reshape(batch, -1, 3).sum(1) / length

    positions = nn.Parameter(torch.randn(64, 3))
    model = Doing(forward, patches=nn.Conv2d(3, 3, 7, 4, 3), positions=positions)
    port = Saved(model, torch.randn(2, 3, 32, 32), "mindspore")
    assert port.code.count("This port needs") == 1
    port.assert_agrees(torch.randn(3, 3, 16, 64))
    with pytest.raises(ValueError, match="This port needs"):
        port(torch.randn(1, 3, 3, 3))


def test_a_condition_is_broken_with_a_small_batch_if_it_can_be():
    batch, height, width = sympy.symbols("batch height width", integer=True, positive=True)
    image = SimpleNamespace(shape=(batch, 3, height, width))
    graph = SimpleNamespace(sizes={batch: 2, height: 64, width: 64}, inputs=[image])
    condition = sympy.Or(height < 200, width < 200, batch < 2)
    assert Sizing(graph, None).violating(condition) == {height: 200, width: 200}
