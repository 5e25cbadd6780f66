"""The helpers that port to Keras and ONNX, on other models than their pages use."""

import copy

import mindspore as ms
import numpy as np
import onnxruntime
import pytest
import torch
from copied_code import first_cell
from torch import nn

import keras
from keras import layers


def noise(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def randomized(module):
    torch.manual_seed(0)
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(*((0.5, 2) if name.endswith("running_var") else (-1, 1)))
    return module.eval().requires_grad_(False)


@pytest.fixture
def transformer():
    return first_cell("porting/transformer-by-hand")


@pytest.mark.parametrize(
    ("heads", "settings"),
    [
        (1, {"activation": "gelu", "dropout": 0.0, "layer_norm_eps": 0.1}),
        (6, {"norm_first": True, "layer_norm_eps": 1e-12, "dtype": torch.float64}),
    ],
)
def test_an_encoder_layer_is_ported_and_reloads(transformer, tmp_path, heads, settings):
    layer = randomized(nn.TransformerEncoderLayer(6, heads, 6, batch_first=True, **settings))
    transformer.to_keras(layer).save(tmp_path / "a.keras")
    in_keras = keras.saving.load_model(tmp_path / "a.keras")
    in_mindspore = transformer.to_mindspore(layer)
    for padding in (np.array([[False]]), np.tri(3, k=-1, dtype=bool)):  # padding on the left
        x = noise(*padding.shape, 6) / 50
        expected = layer.float()(torch.tensor(x), src_key_padding_mask=torch.tensor(padding))
        for result in (
            in_keras([x, padding]),
            in_mindspore(ms.Tensor(x), None, ms.Tensor(padding)),
        ):
            np.testing.assert_allclose(result.numpy()[~padding], expected[~padding], atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"batch_first": False}, "batch_first=True"),
        ({"bias": False}, "with biases"),
        ({"activation": nn.GELU("tanh")}, "activation="),
    ],
)
def test_an_encoder_layer_that_would_differ_is_named(transformer, settings, cause):
    layer = nn.TransformerEncoderLayer(2, 1, 2, **{"batch_first": True, **settings})
    for port in (transformer.to_keras, transformer.to_mindspore):
        with pytest.raises(ValueError, match=cause):
            port(layer)
        with pytest.raises(ValueError, match="got TransformerEncoder"):
            port(nn.TransformerEncoder(layer, 1, enable_nested_tensor=False))


@pytest.fixture
def weights():
    return first_cell("porting/keras-and-pytorch-weights")


EVERY_STEP = {"return_sequences": True}


@pytest.mark.parametrize(
    ("in_torch", "in_keras", "shape"),
    [
        (nn.Linear(1, 3, bias=False), layers.Dense(3, use_bias=False), (2, 1)),
        (nn.Conv1d(4, 4, 2, groups=2), layers.Conv1D(4, 2, groups=2), (1, 4, 5)),
        (nn.Conv1d(2, 6, 2, groups=2), layers.DepthwiseConv1D(2, depth_multiplier=3), (1, 2, 5)),
        (nn.Conv3d(2, 2, 2), layers.Conv3D(2, 2), (1, 2, 3, 4, 2)),
        (nn.ConvTranspose1d(2, 3, 2), layers.Conv1DTranspose(3, 2), (1, 2, 3)),
        (nn.BatchNorm1d(3), layers.BatchNormalization(epsilon=1e-5), (2, 3)),
        (nn.GroupNorm(2, 4), layers.GroupNormalization(2, epsilon=1e-5), (2, 4, 3)),
        (nn.Embedding(3, 3), layers.Embedding(3, 3), (4,)),
        (nn.LSTM(2, 2, batch_first=True), layers.LSTM(2, **EVERY_STEP), (1, 3, 2)),
        (nn.GRU(2, 3, 1, False, True), layers.GRU(3, use_bias=False, **EVERY_STEP), (1, 3, 2)),
        (
            nn.GRU(1, 1, 2, batch_first=True),
            keras.Sequential(
                [layers.GRU(1, **EVERY_STEP), layers.Dropout(0.5), layers.GRU(1, **EVERY_STEP)]
            ),
            (2, 3, 1),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_weights_go_to_keras_and_back(weights, in_torch, in_keras, shape):
    x = np.array([2, 0, 1, 2]) if isinstance(in_torch, nn.Embedding) else noise(*shape)
    recurrent = isinstance(in_torch, nn.RNNBase)

    def channels_last(array):
        return array if recurrent or x.ndim == 1 else np.moveaxis(array, 1, -1)

    def run(module):
        output = module(torch.tensor(x))
        return channels_last((output[0] if recurrent else output).numpy())

    back = copy.deepcopy(in_torch).eval().requires_grad_(False)
    in_keras(channels_last(x))
    weights.copy_to_keras(randomized(in_torch), in_keras)
    weights.copy_to_torch(in_keras, back)
    for result in (in_keras(channels_last(x)), run(back)):
        np.testing.assert_allclose(result, run(in_torch), atol=1e-5)


@pytest.mark.parametrize(
    ("in_torch", "in_keras", "cause"),
    [
        (nn.ConvTranspose1d(2, 2, 1), layers.Conv1D(2, 1), "No rule"),
        (nn.PReLU(), layers.PReLU(), "No rule"),
        (nn.Linear(2, 2, bias=False), layers.Dense(2), "but Keras has"),
        (nn.LayerNorm(2, bias=False), layers.LayerNormalization(scale=False), "but Keras has"),
        (nn.utils.parametrizations.weight_norm(nn.Linear(2, 2)), layers.Dense(2), "No rule"),
        (nn.LSTM(2, 2, num_layers=2), layers.LSTM(2), "but Keras has"),
        (nn.GRU(2, 2, bias=False), layers.GRU(2, use_bias=False, reset_after=False), "reset_after"),
        (
            nn.RNN(2, 2, num_layers=2),
            layers.Bidirectional(layers.SimpleRNN(2)),
            "directions",
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_layers_that_are_no_twins_are_named(weights, in_torch, in_keras, cause):
    with pytest.raises(ValueError, match="no weights yet"):
        weights.copy_to_keras(in_torch, in_keras)
    in_keras.build((1, 3, 2))
    with pytest.raises((TypeError, ValueError), match=cause):
        weights.copy_to_keras(in_torch, in_keras)
    with pytest.raises((TypeError, ValueError), match=cause):
        weights.copy_to_torch(in_keras, in_torch)


@pytest.fixture
def torch_optimizer():
    return first_cell("porting/trains-differently").TorchOptimizer


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("SGD", {}),
        ("SGD", {"momentum": 0.8, "nesterov": True, "weight_decay": 0.2}),
        ("RMSprop", {}),
        ("RMSprop", {"momentum": 0.5, "alpha": 0.7, "eps": 0.1, "weight_decay": 0.2}),
        ("Adam", {"betas": (0.5, 0.6), "eps": 0.1, "weight_decay": 0.2}),
        ("AdamW", {}),
    ],
    ids=str,
)
def test_the_optimizer_takes_pytorchs_steps(torch_optimizer, kind, settings):
    starts = [noise(3, 2), noise(4)]
    ours, theirs = [*map(keras.Variable, starts)], [*map(torch.tensor, starts)]
    schedule = keras.optimizers.schedules.ExponentialDecay(0.1, 1, 0.5)
    optimizer = torch_optimizer(kind, schedule, **settings)
    for step in range(4):
        gradients = [noise(4, *start.shape)[step] for start in starts]
        optimizer.apply([*map(keras.ops.array, gradients)], ours)
        if step == 0:
            reference = getattr(torch.optim, kind)(theirs, **settings)
        reference.param_groups[0]["lr"] = 0.1 * 0.5**step
        for tensor, gradient in zip(theirs, gradients, strict=True):
            tensor.grad = torch.tensor(gradient)
        reference.step()
    for variable, tensor in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(variable.numpy(), tensor, atol=1e-5)


def test_the_optimizer_trains_an_embedding_and_resumes(torch_optimizer, tmp_path):
    table, ids, target = nn.Embedding(4, 2), np.array([1, 3, 1]), noise(3, 2)
    model = keras.Sequential([keras.Input((), dtype="int64"), layers.Embedding(4, 2)])
    model.set_weights([table.weight.detach().numpy()])
    model.compile(torch_optimizer("Adam", 0.1, betas=(0.5, 0.9), weight_decay=0.3), "mse")
    reference = torch.optim.Adam(table.parameters(), 0.1, betas=(0.5, 0.9), weight_decay=0.3)
    for _ in range(2):
        model.train_on_batch(ids, target)
        model.save(tmp_path / "a.keras")
        model = keras.saving.load_model(tmp_path / "a.keras")
        reference.zero_grad()
        nn.functional.mse_loss(table(torch.tensor(ids)), torch.tensor(target)).backward()
        reference.step()
    np.testing.assert_allclose(model.get_weights()[0], table.weight.detach(), atol=1e-5)


def test_the_optimizer_spares_what_is_excluded_and_names_what_it_lacks(torch_optimizer):
    variables = [keras.Variable([1.0], name=name) for name in ("kernel", "bias")]
    optimizer = torch_optimizer("AdamW", 0.5, weight_decay=0.5)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    optimizer.apply([keras.ops.zeros(1)] * 2, variables)
    assert [variable.numpy().item() for variable in variables] == [0.75, 1]
    with pytest.raises(ValueError, match="amsgrad"):
        torch_optimizer("Adam", 0.1, amsgrad=True)
    with pytest.raises(ValueError, match="kind must be one of"):
        torch_optimizer("Adagrad", 0.1)


@pytest.fixture
def export_and_check():
    return first_cell("porting/export-to-onnx").export_and_check


class Tagger(nn.Module):
    def __init__(self, divisor=None):
        super().__init__()
        self.table, self.drop = nn.Embedding(5, 4), nn.Dropout()
        self.pool = nn.AvgPool2d((1, 2), divisor_override=divisor)

    def forward(self, ids, mask):
        logits = self.pool(self.drop(self.table(ids))).masked_fill(~mask[..., None], -1e9)
        return {"tags": logits.argmax(-1), "more": (None, logits, mask.sum())}


def sentences(*shape):
    ids = torch.arange(np.prod(shape)).view(shape) % 5
    return ids, ids != 0


def test_an_export_takes_several_inputs_and_outputs(export_and_check, tmp_path):
    model = Tagger()
    wrapped = torch.compile(nn.DataParallel(model), backend="eager")
    export_and_check(wrapped, [sentences(2, 3), sentences(1, 8)], tmp_path / "a.onnx")
    assert model.training and [path.name for path in tmp_path.iterdir()] == ["a.onnx"]
    ids, mask = sentences(4, 2)
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    _, logits, _ = session.run(None, {"ids": ids.numpy(), "mask": mask.numpy()})
    np.testing.assert_allclose(logits, model.eval()(ids, mask)["more"][1].detach(), atol=1e-6)


def test_a_wrong_export_does_not_hide_beside_a_mask_or_replace_a_file(export_and_check, tmp_path):
    (path := tmp_path / "a.onnx").write_text("earlier")
    with pytest.raises(ValueError, match="Example 0 differs"):
        export_and_check(Tagger(divisor=1), [sentences(2, 3)], path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(
    "examples", [[], torch.ones(2, 2), (torch.ones(2),), [np.ones(2)]], ids=str
)
def test_examples_in_another_form_are_named(export_and_check, tmp_path, examples):
    with pytest.raises(TypeError, match="a list of tensors"):
        export_and_check(nn.Linear(2, 2), examples, tmp_path / "a.onnx")


def test_examples_with_other_dimensions_are_named(export_and_check, tmp_path):
    with pytest.raises(ValueError, match="differ only in sizes"):
        export_and_check(nn.Linear(2, 2), [torch.ones(2, 2), torch.ones(2)], tmp_path / "a.onnx")


@pytest.fixture
def broadcast_add():
    return first_cell("porting/keras-add-wrong-axis").BroadcastAdd


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8"])
@pytest.mark.parametrize(
    ("first", "second"),
    [((2, 5, 5, 3), (5, 1)), ((2, 4, 4), (1, 4, 1)), ((1, 1, 7), (7, 1, 1)), ((0, 4), (1, 4))],
)
def test_a_sum_broadcasts_as_numpy_does(broadcast_add, first, second, dtype):
    x, y = ((50 * abs(noise(*shape))).astype(dtype) for shape in (first, second))
    for left in (x, keras.Variable(x)):
        np.testing.assert_array_equal(broadcast_add()(left, y).numpy(), x + y, strict=True)


def test_a_model_with_the_sum_keeps_its_mask_and_reloads(broadcast_add, tmp_path):
    ids, shift = keras.Input((None,), dtype="int32"), keras.Input((None, 1))
    embedding = layers.Embedding(5, 3, mask_zero=True)
    mean = layers.GlobalAveragePooling1D()(broadcast_add()(embedding(ids), shift))
    keras.Model([ids, shift], mean).save(tmp_path / "a.keras")
    inputs = [np.array([[4, 2, 0]]), noise(1, 3, 1)]
    expected = (embedding.get_weights()[0][[4, 2]] + inputs[1][0, :2]).mean(0, keepdims=True)
    reloaded = keras.saving.load_model(tmp_path / "a.keras")
    np.testing.assert_allclose(reloaded.predict(inputs, verbose=0), expected, atol=1e-6)
