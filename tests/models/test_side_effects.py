"""Steps that change a model or its gradients, and that `torch.export` does not show."""

import pytest
from saved_ports import Doing, Saved, ms, to_both, torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from tensor_recipes import PortingError


def model_of(forward, **parts):
    torch.manual_seed(0)
    return Doing(forward, first=nn.Linear(4, 4), second=nn.Linear(4, 4), **parts)


def checkpointed(m, x):
    x = m.first(x)
    return checkpoint(m.second, x, use_reentrant=True) if m.training else m.second(x)


def detached_in_place(m, x):
    x = m.first(x)
    x.detach_()
    return m.second(x)


def asking_a_layer_for_the_mode(m, x):
    return m.second(m.first(x)) * (2 if m.first.training else 1)


def asking_whether_gradients_are_on(m, x):
    return m.second(m.first(x)) * (2 if m.training and torch.is_grad_enabled() else 1)


def returning_another_tensor(m, x):
    logits = m.second(m.first(x))
    chances = logits.softmax(1)
    return logits if m.training else chances


def passing_on_another_tensor(m, x):
    both = m.first(x), m.first(2 * x)
    return m.second(both[m.training])


def taking_another_slice(m, x):
    return m.second(m.first(x))[:, slice(2) if m.training else slice(2, 4)]


def drawing_around_a_mean(m, x):
    mean = m.first(x)
    return m.second(torch.normal(mean, 0 * mean.exp()) if m.training else mean)


@pytest.mark.parametrize(
    "forward",
    [
        *(checkpointed, detached_in_place, asking_a_layer_for_the_mode),
        *(asking_whether_gradients_are_on, returning_another_tensor),
        *(passing_on_another_tensor, taking_another_slice, drawing_around_a_mean),
    ],
)
def test_gradients_in_training_agree(forward):
    assert_gradients_agree(model_of(forward))


@pytest.mark.parametrize("kind", ["full_backward_hook", "full_backward_pre_hook"])
def test_a_hook_that_looks_at_gradients_does_not_stop_them(kind):
    model, calls = model_of(lambda m, x: m.second(m.first(x))), []
    getattr(model.second, f"register_{kind}")(lambda *args: calls.append(args))
    assert_gradients_agree(model)
    assert len(calls) == 1


def assert_gradients_agree(model):
    x = torch.randn(3, 4)
    port = Saved(model, x, "mindspore")
    port.assert_agrees(x, training=True)
    model(x).square().sum().backward()
    gradients = ms.grad(lambda y: port.model(y).square().sum(), None, port.trainable())
    for got, weight in zip(gradients(port.given(x)), model.parameters(), strict=True):
        wanted = torch.zeros_like(weight) if weight.grad is None else weight.grad
        torch.testing.assert_close(torch.tensor(got.numpy()), wanted, rtol=1e-4, atol=1e-5)


@to_both
def test_a_forward_that_was_replaced_on_one_layer_is_ported(to):
    model = model_of(lambda m, x: m.second(m.first(x)))
    usual = model.first.forward
    model.first.forward = lambda x: usual(x).clamp(-40, 40)
    Saved(model, torch.randn(2, 4), to).assert_agrees(1000 * torch.randn(3, 4))


def test_a_result_goes_to_out_and_not_to_the_first_argument():
    def forward(m, x):
        limited = torch.zeros_like(x)
        torch.clamp(x, -40, 40, out=limited)
        return x + limited

    Saved(Doing(forward), torch.randn(2, 4), "mindspore").assert_agrees(1000 * torch.randn(3, 4))


def test_a_setting_that_changes_during_the_run_is_refused():
    def forward(m, x):
        m.limit.max_val = 40.0
        return m.limit(x)

    model = Doing(forward, limit=nn.Hardtanh(-50.0, 50.0))
    with pytest.raises(PortingError, match=r"(?s)in limit:.*changes this layer's `max_val`"):
        Saved(model, torch.randn(2, 4), "mindspore")
    assert model.limit.max_val == 50


def test_a_setting_that_changes_in_training_alone_leaves_a_port_that_predicts():
    def forward(m, x):
        m.dropout.p = 0.1 if m.training else m.dropout.p
        return m.dropout(x)

    notes = Saved(Doing(forward, dropout=nn.Dropout()), torch.randn(2, 4), "mindspore").notes
    assert "only predicts" in notes and "`p`" in notes


@pytest.mark.parametrize("wrap", [nn.utils.spectral_norm, nn.utils.parametrizations.spectral_norm])
def test_spectral_norm_predicts_but_does_not_train_on_a_frozen_estimate(wrap):
    port = Saved(nn.Sequential(wrap(nn.Linear(4, 4))), torch.randn(2, 4), "mindspore")
    port.assert_agrees(torch.randn(3, 4))
    assert "only predicts" in port.notes


def test_the_notes_name_a_switched_mode_and_a_hook_on_a_gradient():
    def forward(m, x):
        x = m.frozen.eval()(m.norm(m.first.eval()(x)))
        if x.requires_grad:
            x.register_hook(torch.neg)
        return x

    model = model_of(forward, frozen=nn.BatchNorm1d(4), norm=nn.BatchNorm1d(4))
    notes = Saved(model, torch.randn(2, 4), "mindspore").notes
    assert "follow the model's mode: frozen." in notes
    assert "hooks that are put on gradients at test_side_effects.py" in notes


def test_a_buffer_that_training_assigns_to_leaves_a_port_that_predicts():
    def forward(m, x):
        if m.training:
            m.center = x.mean(0)
        m.table = m.table.double().float()  # No state: its values stay.
        return x - m.center + m.table

    model = Doing(forward, table=torch.ones(4))
    model.register_buffer("center", torch.zeros(4))
    notes = Saved(model, torch.randn(2, 4), "mindspore").notes
    assert "only predicts" in notes and "assigns to `center`," in notes


def test_a_teacher_that_training_updates_is_ported_with_the_weights_that_it_had():
    def forward(m, x):
        if m.training:
            m.second.weight.data.lerp_(m.first.weight.data, 0.1)
        return m.first(x), m.second(x)

    port = Saved(model_of(forward), torch.randn(2, 4), "mindspore")
    port.assert_agrees(torch.randn(3, 4))
    assert "only predicts" in port.notes


def test_the_notes_name_a_counter_a_switch_of_gradients_and_shared_memory():
    def forward(m, x):
        m.steps, m.width = m.steps + m.training, x.shape[1]
        return m.second(m.first.requires_grad_(False)(x).relu().sqrt())

    model = model_of(forward, steps=0, width=0)
    model.second.weight = nn.Parameter(model.first.weight.t())
    notes = Saved(model, torch.randn(2, 4), "keras").notes
    assert "Training changes `steps` in" in notes and "switch `requires_grad`" in notes
    assert "train apart in the port: first.weight, second.weight" in notes
    assert "root of `relu`" in notes
    assert model.first.weight.requires_grad and model.steps == 0


def test_two_calls_of_one_batch_norm_keep_their_order():
    def forward(m, x):
        return torch.stack([m.norm(m.first(x)), m.norm(m.first(x * 3 + 10)).relu() + 1])

    model, x = model_of(forward, norm=nn.BatchNorm1d(4, momentum=0.5)), torch.randn(64, 4)
    port = Saved(model, x, "mindspore")
    port.assert_agrees(x, training=True)
    port.assert_agrees(x)


@pytest.mark.parametrize(
    "drop", [lambda m, x: m.dropout(x), lambda m, x: F.dropout(x, 0.5, m.training, True)]
)
def test_dropout_in_place_changes_its_input(drop):
    def forward(m, x):
        return 2 * drop(m, features := x + 1), features

    port = Saved(Doing(forward, dropout=nn.Dropout(inplace=True)), torch.rand(2, 4), "mindspore")
    doubled, features = port(torch.rand(100, 4), training=True)
    assert (doubled == 2 * features).all() and (features == 0).any()
