"""A port trains as its original does, and its framework can save and compile it."""

import random

import pytest
from saved_ports import Doing, Saved, ms, np, to_both, torch
from torch import nn
from torch.nn import functional as F
from whole_models import built, trained

import keras
import tensorflow as tf

from tensor_recipes import PortingError


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 4, 3, padding=1).requires_grad_(False)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(4, 4, 3, 2, 1, bias=False), nn.BatchNorm2d(4), nn.SiLU())
            for _ in range(2)
        )
        self.gain = nn.Parameter(torch.ones(4))
        self.register_buffer("offset", torch.rand(4))
        self.head = nn.Linear(4, 2)

    def forward(self, x):
        x = self.stem(x)
        for block in self.blocks:
            x = block(x)
        return self.head(x.mean((2, 3)) * self.gain + self.offset)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.head, self.embedding = nn.Linear(4, 9, bias=False), nn.Embedding(9, 4)
        self.head.weight = self.embedding.weight
        self.mix = self.again = nn.Linear(4, 4)

    def forward(self, words):
        x = self.mix(self.embedding(words))
        with torch.no_grad():
            scale = x.abs().mean()
        return self.head(self.again(x.sin()) / scale + x.detach())


class Noisy(nn.Module):
    def __init__(self, noise):
        super().__init__()
        self.linear, self.dropout, self.noise = nn.Linear(8, 8), nn.Dropout(0.25), noise

    def forward(self, x):
        return self.noise(self, self.linear(x))


def drop_path(module, x):
    if not module.training:
        return x
    return x * x.new_empty(x.shape[0], 1).bernoulli_(0.75) / 0.75


def step(port, x):
    """One step of plain descent on the mean square, by the framework's own optimizer."""
    model, x = port.model, port.given(x)
    if port.to == "mindspore":
        optimizer = ms.nn.SGD(model.set_train().trainable_params(), 0.1)
        optimizer(ms.grad(lambda x: (model(x) ** 2).mean(), None, optimizer.parameters)(x))
        return
    with tf.GradientTape() as tape:
        loss = keras.ops.mean(model(x, training=True) ** 2)
    keras.optimizers.SGD(0.1).apply(tape.gradient(loss, port.trainable()), port.trainable())


@to_both
@pytest.mark.parametrize("kind", [Classifier, Tied])
def test_a_step_of_training_changes_both_alike(kind, to):
    torch.manual_seed(0)
    # Large, since the frameworks differ on whether a running variance divides by n - 1.
    x = torch.randn(8, 3, 64, 64) if kind is Classifier else torch.randint(9, (3, 5))
    model = trained(kind())
    port, before = Saved(model, x[:2], to), model(x)
    wanted = [weight for weight in model.parameters() if weight.requires_grad]
    assert len(port.trainable()) == len(wanted)

    step(port, x)
    model.train()(x).square().mean().backward()
    torch.optim.SGD(wanted, 0.1).step()
    assert (model.eval()(x) - before).abs().max() > 0.01
    port.assert_agrees(x)


@to_both
@pytest.mark.parametrize(
    "noise",
    [lambda m, x: m.dropout(x), lambda m, x: F.dropout(x, 0.25, m.training), drop_path],
    ids=["layer", "function", "drop path"],
)
def test_noise_follows_the_mode(noise, to):
    port, x = Saved(Noisy(noise), torch.randn(2, 8), to), torch.randn(2000, 8)
    port.assert_agrees(x)
    [plain], [first], [second] = port(x), port(x, training=True), port(x, training=True)
    assert 0.2 < (first == 0).mean() < 0.3
    assert not np.array_equal(first, second)
    np.testing.assert_allclose(first[first != 0], plain[first != 0] / 0.75, rtol=1e-5)


@to_both
@pytest.mark.parametrize(
    "drop", [lambda m, x: m.dropout(x), lambda m, x: F.dropout2d(x, 0.5, m.training)]
)
@pytest.mark.filterwarnings("ignore:dropout2d")
def test_dropout2d_on_sequences_drops_channels_and_not_samples(drop, to):
    model = Doing(lambda m, x: drop(m, m.conv(x)), conv=nn.Conv1d(3, 64, 1), dropout=nn.Dropout2d())
    port = Saved(model, torch.randn(2, 3, 5), to)
    [result] = port(torch.randn(4, 3, 5), training=True, is_image=True)
    dropped = (result.swapaxes(1, 2) if to == "keras" else result) == 0
    assert (dropped == dropped[..., :1]).all()
    assert dropped.any((1, 2)).all() and not dropped.all((1, 2)).any()


@to_both
def test_noise_from_distributions_and_from_changes_in_place(to):
    def forward(m, x):
        normal = torch.distributions.Normal(x, x.exp())
        if not m.training:
            return normal.log_prob(x + 1), x, x
        return normal.rsample(), x.clone().normal_(3, 2), x.clone().uniform_(-1, 5)

    port = Saved(Doing(forward), torch.randn(2, 4), to)
    port.assert_agrees(torch.randn(3, 4))
    moments = [(x.mean(), x.std()) for x in port(torch.ones(20000, 4), training=True)]
    np.testing.assert_allclose(moments, [(1, np.e), (3, 2), (2, 3**0.5)], atol=0.1)


@to_both
def test_an_output_for_training_alone_is_there_in_that_mode(to):
    model = Noisy(lambda m, x: (x, m.linear(x)) if m.training else x.softmax(1))
    port = Saved(model, torch.randn(2, 8), to)
    port.assert_agrees(torch.randn(3, 8), training=True)
    port.assert_agrees(torch.randn(3, 8))


@to_both
def test_a_port_that_cannot_train_says_so_and_refuses_to(to):
    model = Noisy(lambda m, x: x[torch.randperm(len(x))] if m.training else x)
    port = Saved(model, torch.randn(2, 8), to)
    assert "only predicts" in port.notes and "randperm" in port.notes
    with pytest.raises(NotImplementedError, match="only predicts"):
        port(torch.randn(2, 8), training=True)


@pytest.mark.parametrize(
    ("toss", "cause"),
    [
        (random.random, "`random`"),
        (np.random.uniform, "`np.random`"),
        (lambda: torch.rand(()), "reads a tensor's values"),
        (lambda: torch.rand(()).item(), "reads a tensor's values"),
        (lambda: torch.empty(1).uniform_().item(), "reads a tensor's values"),
    ],
)
def test_a_coin_that_python_tosses_is_not_frozen_into_the_port(toss, cause):
    model = Noisy(lambda m, x: -x if m.training and toss() < 1e-6 else x)
    state = random.getstate()
    port = Saved(model, torch.randn(2, 8), "mindspore")
    assert "only predicts" in port.notes and cause in port.notes
    assert "evaluation mode" not in port.notes and random.getstate() == state
    port.assert_agrees(torch.randn(3, 8))


def test_a_rare_draw_in_evaluation_mode_is_noted_or_refused():
    model = Noisy(lambda m, x: -x if random.random() < 1e-6 else x)
    assert "evaluation mode too" in Saved(model, torch.randn(2, 8), "mindspore").notes
    with pytest.raises(PortingError, match="reads a tensor's values"):
        Saved(Noisy(lambda m, x: -x if torch.rand(1) < 1e-6 else x), torch.randn(2, 8), "mindspore")


@pytest.mark.parametrize("name", ["unet", "recurrent", "vit"])
def test_keras_saves_reloads_and_predicts(name, tmp_path):
    model, args, _ = built(name)
    port = Saved(model, args, "keras")
    x = port.given(torch.cat([args[0]] * 3))
    port.model.save(tmp_path / "port.keras")
    reloaded = keras.saving.load_model(tmp_path / "port.keras")
    wanted = keras.tree.flatten(port.model(x))
    for got in (reloaded(x), reloaded.predict_on_batch(x)):
        for own, other in zip(keras.tree.flatten(got), wanted, strict=True):
            np.testing.assert_allclose(own, other, atol=1e-5)


def test_keras_fits_with_batches_of_two_sizes():
    port = Saved(trained(Classifier()), torch.randn(1, 3, 8, 8), "keras")
    port.model.compile(keras.optimizers.Adam(0.02), "mse")
    x = np.random.default_rng(0).normal(size=(10, 12, 9, 3))
    losses = port.model.fit(x, np.ones((10, 2)), 4, epochs=8, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2


class Resizing(nn.Module):
    def __init__(self, resize):
        super().__init__()
        self.conv, self.resize = nn.Conv2d(3, 2, 1), resize

    def forward(self, x):
        return self.resize(self.conv(x))


@pytest.mark.parametrize(
    ("resize", "is_eager"),
    [
        (nn.Upsample((4, 82)), False),  # In float32, 10 * (1 / 82) is not 10 / 82.
        (lambda x: F.pad(x, (0, 12 - x.shape[3])), False),
        (lambda x: x if x.shape[3] < 20 else -x, True),
    ],
)
def test_keras_predicts_at_one_size_after_another(resize, is_eager):
    port = Saved(Resizing(resize), torch.randn(2, 3, 8, 8), "keras")
    assert ("eagerly" in port.notes) == is_eager
    port.model.compile("sgd", "mse")
    for width in (8, 9, 10, 14):
        x = torch.randn(2, 3, 5, width)
        wanted = port.original(x).movedim(1, -1).detach()
        np.testing.assert_allclose(port.model.predict_on_batch(port.given(x)), wanted, atol=1e-5)


def test_a_keras_port_with_a_longest_length_takes_a_head_at_any_length():
    model, _, kwargs = built("bert")
    port, ids = Saved(model, kwargs["input_ids"], "keras"), keras.Input((None,), dtype="int64")
    assert keras.layers.Dense(3)(port.model(ids)["pooler_output"]).shape == (None, 3)
    with pytest.raises(ValueError, match="length <= 64"):
        port(torch.ones(1, 65, dtype=torch.long))


def test_the_notes_name_what_will_train_otherwise():
    class KeepsItsMode(Classifier):
        def train(self, mode=True):
            return super().train(False)

    model = KeepsItsMode()
    model.head.weight.requires_grad = False
    notes = Saved(model, torch.randn(2, 3, 8, 8), "mindspore").notes
    assert "train whole in the port: head." in notes and "custom `train`" in notes
