"""Ports on values and sizes that the check of the call does not meet."""

import math
from types import SimpleNamespace

import mindspore as ms
import numpy as np
import pytest
import sympy
import torch
import torch.nn.functional as F
from saved_ports import Saved, to_both
from torch import nn

import tensorflow as tf

from tensor_recipes import PortingError
from tensor_recipes.porting.models.sizing import Sizing


class Doing(nn.Module):
    def __init__(self, forward, **parts):
        super().__init__()
        self.function = forward
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.function(self, x)


class Sums(nn.Module):
    """Each result adds a column to a row, or to a matrix that is square at length 4."""

    def __init__(self):
        super().__init__()
        self.row = nn.Parameter(torch.randn(1, 1, 4))
        self.register_buffer("steps", torch.arange(4)[None, None])

    def forward(self, x):
        column, ids = x.mean(2, keepdim=True), x.argmax(2, keepdim=True) + 1
        return [
            self.row + column,
            self.steps + ids,
            torch.addcmul(self.row, column, column.sin()),
            torch.addcmul(self.steps, ids, ids),
            torch.lerp(self.row[0], x[:1, :1], 0.3),
            x.long().copy_(ids),
        ]


@to_both
def test_sums_broadcast_when_two_axes_have_one_size(to):
    torch.manual_seed(0)
    Saved(Sums(), torch.randn(2, 6, 4), to).assert_agrees(torch.randn(1, 4, 4))


@to_both
def test_a_row_that_is_all_masked_leaves_the_other_rows_alone(to):
    def forward(m, x):
        scores = x.masked_fill(x < 0, -math.inf)
        return [scores.softmax(-1).nan_to_num(), m.softmax(scores).nan_to_num()]

    port = Saved(Doing(forward, softmax=nn.Softmax(-1)), torch.rand(3, 4), to)
    port.assert_agrees(torch.tensor([[-1.0, -1, -1, -1], [1, 2, 3, 4], [5, -1, 2, 2]]))


def test_left_padding_under_a_causal_mask_leaves_the_real_tokens_alone():
    def forward(m, ids):
        x, later = m.embedding(ids), torch.ones(ids.shape[1], ids.shape[1], dtype=torch.bool)
        return m.attention(x, x, x, ids == 0, False, later.triu(1))[0][:, 2:]

    attention = nn.MultiheadAttention(8, 2, batch_first=True)
    model = Doing(forward, embedding=nn.Embedding(9, 8), attention=attention)
    port = Saved(model, torch.randint(1, 9, (2, 5)), "mindspore")
    port.assert_agrees(torch.tensor([[0, 0, 3, 4], [1, 2, 3, 4]]))
    assert "no key at all" in port.notes


@to_both
def test_large_values_and_every_length(to):
    def forward(m, x):
        frames = x[:, torch.linspace(0, x.shape[1] - 1, 8).long()]
        normed = F.instance_norm(x[None].mT.mT)
        return [m.mish(x), m.log_sigmoid(x), F.softplus(x / 40, 2, 3), frames, normed]

    model = Doing(forward, mish=nn.Mish(), log_sigmoid=nn.LogSigmoid())
    port = Saved(model, torch.randn(2, 9), to)
    for length in (32, 63, 118, 125):
        x = torch.linspace(-120, 120, 2 * length).view(2, length)
        for got, wanted in zip(port(x), model(x), strict=True):
            got = got if got.shape == wanted.shape else got.swapaxes(1, 2)
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)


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
def test_a_change_in_place_after_dropout_is_refused_only_if_it_is_seen(to):
    head = nn.Sequential(nn.Dropout(), nn.ReLU(True), nn.Linear(4, 4))
    Saved(Doing(lambda m, x: m.head(2 * x), head=head), torch.rand(2, 4), to).assert_agrees(
        torch.randn(3, 4)
    )
    with pytest.raises(PortingError, match="changed in place"):
        Saved(Doing(lambda m, x: m.head(y := 2 * x) + y, head=head), torch.rand(2, 4), to)


@to_both
def test_gradients_at_exactly_zero(to):
    def forward(m, x):
        kinks = [f(x) for f in (F.elu, F.selu, F.celu, F.leaky_relu)]
        return [*kinks, F.prelu(x, m.slope), x.norm(dim=1), x.std(1), F.normalize(x, eps=0.1)]

    model = Doing(forward, slope=nn.Parameter(torch.tensor([0.3])))
    port = Saved(model, torch.randn(2, 3), to)
    x = torch.tensor([[0.0, 0, 0], [1, 0, -2]], requires_grad=True)
    for at, result in enumerate(model(x)):
        if to == "mindspore":
            got = ms.grad(lambda y, at=at: port.model(y)[at].sum())(port.given(x.detach()))
        else:
            with tf.GradientTape() as tape:
                tape.watch(y := tf.constant(x.detach().numpy()))
                total = tf.reduce_sum(port.model(y)[at])
            got = tape.gradient(total, y)
        np.testing.assert_allclose(got.numpy(), torch.autograd.grad(result.sum(), x)[0], atol=1e-5)


def test_the_notes_name_what_a_check_of_the_outputs_cannot_see():
    def forward(m, ids):
        x = F.embedding(ids % 5, m.table, padding_idx=0) + m.table[ids]
        with torch.no_grad():
            x.clamp_(-5, 5)
        return (
            x.cumprod(1),
            x.atan2(x + 1),
            x.clamp(x[0]).expm1(),
            ids.div(2, rounding_mode="trunc"),
        )

    table = nn.Parameter(torch.randn(5, 3))
    table.register_hook(torch.neg)
    model = Doing(forward, table=table)
    notes = Saved(model, torch.randint(5, (2, 4)), "mindspore").notes
    for words in ("`padding_idx`", "2**53", "negative index", "`no_grad`", "`cumprod`", "hooks"):
        assert words in notes
    assert "`atan2`" in notes and "`expm1`" in notes and "2**24" in notes
    assert "`maximum`" in notes


@to_both
def test_any_and_all_take_numbers_as_well_as_masks(to):
    def forward(m, x):
        ids = x.long()
        return [ids.any(1).long(), x.any(0).long(), ids.all(1).long(), ~ids, ids.floor()]

    port = Saved(Doing(forward), torch.tensor([[1.0, 1, 1, 1]]), to)
    port.assert_agrees(torch.tensor([[1.0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 1]]))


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
        return frames, halves, torch.linalg.norm(x[0], 2), F.adaptive_max_pool1d(x, 1, True)[1]

    with pytest.raises(PortingError) as error:
        Saved(Doing(forward), torch.randn(2, 3, 5), "keras")
    for name in ("linspace", "arange", "linalg_norm", "adaptive_max_pool1d"):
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


def test_the_docstring_says_which_results_have_their_channels_last():
    def forward(m, x):
        return {"maps": (maps := m.conv(x)), "pooled": maps.mean(2), "tokens": maps.mT.sin()}

    port = Saved(Doing(forward, conv=nn.Conv1d(3, 4, 1)), torch.randn(2, 3, 5), "keras")
    assert "The channels come last in result['maps']." in type(port.model).__doc__
    assert port.model(np.ones((2, 5, 3), "float32"))["maps"].shape == (2, 5, 4)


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


@to_both
def test_weight_standardization(to):
    def forward(m, x):
        flat = F.batch_norm(m.conv.weight.reshape(1, 4, -1), None, None, m.gain, training=True)
        return F.conv2d(x, flat.reshape_as(m.conv.weight))

    model = Doing(forward, conv=nn.Conv2d(3, 4, 3), gain=nn.Parameter(torch.rand(4)))
    Saved(model, torch.randn(2, 3, 6, 6), to).assert_agrees(torch.randn(1, 3, 5, 7))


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
