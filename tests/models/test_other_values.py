"""Ports on values that the check of the call does not meet."""

import math

import mindspore as ms
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from saved_ports import Doing, Saved, to_both
from torch import nn

import tensorflow as tf

from tensor_recipes import PortingError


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
        norms = x.norm(dim=1), x.norm(3, 1)
        return [*kinks, F.prelu(x, m.slope), *norms, x.std(1), F.normalize(x, eps=0.1)]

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
def test_a_small_softplus_keeps_its_digits(to):
    model = Doing(lambda m, x: [F.softplus(x).log(), m.layer(x).log()], layer=nn.Softplus(2))
    Saved(model, torch.randn(2, 4), to).assert_agrees(torch.linspace(-30, 50, 400).view(-1, 4))


def test_an_embedding_that_edits_its_table_is_refused_by_name():
    with pytest.raises(PortingError, match="`embedding_renorm`"):
        Saved(nn.Sequential(nn.Embedding(5, 4, max_norm=1)), torch.tensor([[0, 1]]), "mindspore")


@to_both
def test_bytes_are_sorted_downwards_with_zero_last(to):
    port = Saved(Doing(lambda m, x: x.byte().sort(1, True)[0].float()), torch.rand(2, 4) + 3, to)
    port.assert_agrees(torch.tensor([[0.0, 200, 1, 255]]))


@to_both
def test_any_and_all_take_numbers_as_well_as_masks(to):
    def forward(m, x):
        ids = x.long()
        return [ids.any(1).long(), x.any(0).long(), ids.all(1).long(), ~ids, ids.floor()]

    port = Saved(Doing(forward), torch.tensor([[1.0, 1, 1, 1]]), to)
    port.assert_agrees(torch.tensor([[1.0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 1]]))
