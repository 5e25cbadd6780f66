"""The porting helpers, on other models and files than their pages use."""

import copy
import io
import os
from unittest import mock

import mindspore as ms
import numpy as np
import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from copied_code import first_cell
from PIL import Image
from torch import nn

X = np.random.default_rng(0).uniform(-1, 1, (2, 4, 3, 3)).astype(np.float32)


def page(name):
    """Some pages set up the whole process, which other tests share."""
    with mock.patch.dict(os.environ), mock.patch.object(ms.runtime, "launch_blocking"):
        return first_cell(f"porting/{name}")


def assert_agree(ours, theirs, atol=1e-5):
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(ours.asnumpy(), theirs.detach().numpy(), atol=atol)


class OwnModule(nn.Module):
    def __init__(self):
        super().__init__()
        self.bn2d, self.gamma = nn.BatchNorm2d(4), nn.Parameter(torch.tensor(1.0))
        self.register_buffer("mean", torch.zeros(3))

    def forward(self, x):
        return self.gamma * self.bn2d(x) - self.mean


class OwnCell(ms.nn.Cell):
    def __init__(self):
        super().__init__()
        self.bn2d, self.gamma = ms.nn.BatchNorm2d(4), ms.Parameter(ms.Tensor(1.0))
        self.register_buffer("mean", ms.ops.zeros(3))

    def construct(self, x):
        return self.gamma * self.bn2d(x) - self.mean


class OwnNorm(ms.nn.LayerNorm):
    pass


PAIRS = {
    "own names and a buffer": lambda: (OwnModule(), OwnCell(), X),
    "a subclass": lambda: (nn.LayerNorm(3), OwnNorm((3,), epsilon=1e-5), X),
    "a bare BatchNorm3d": lambda: (nn.BatchNorm3d(4), ms.nn.BatchNorm3d(4), X[..., None]),
    "a GRU": lambda: (nn.GRU(3, 2, 2), ms.nn.GRU(3, 2, 2), X[0]),
    "one layer twice": lambda: (
        nn.Sequential(*[nn.Linear(3, 3)] * 2),
        ms.nn.SequentialCell([ms.nn.Dense(3, 3)] * 2),
        X,
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_weights_cross_and_come_back(name, tmp_path):
    helpers, (model, network, x) = page("weights-through-safetensors"), PAIRS[name]()
    state = {k: v for k, v in model.eval().state_dict().items() if v.is_floating_point()}
    for tensor in state.values():
        tensor.uniform_(0.5, 1)
    safetensors.torch.save_file(
        {k: v.clone() for k, v in model.state_dict().items()}, tmp_path / "a.safetensors"
    )
    helpers.load_torch_weights(network, tmp_path / "a.safetensors")
    ours, theirs = network(ms.Tensor(x)), model(torch.tensor(x))
    assert_agree(*((ours[0], theirs[0]) if name == "a GRU" else (ours, theirs)))

    helpers.save_torch_weights(network, tmp_path / "b.safetensors")
    returned = safetensors.torch.load_file(tmp_path / "b.safetensors")
    torch.testing.assert_close(returned, state, rtol=0, atol=0)


def test_weights_tied_only_in_the_port_change_nothing(tmp_path):
    model = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3))
    network = ms.nn.SequentialCell(ms.nn.Dense(3, 3), ms.nn.Dense(3, 3))
    network[1].weight = network[0].weight
    before = network[0].weight.asnumpy().copy()
    safetensors.torch.save_file(model.state_dict(), tmp_path / "a.safetensors")
    with pytest.raises(ValueError, match=r"0\.weight and 1\.weight are tied"):
        page("weights-through-safetensors").load_torch_weights(network, tmp_path / "a.safetensors")
    assert np.array_equal(network[0].weight.asnumpy(), before)


@pytest.mark.parametrize(
    ("layer", "cell", "x", "wrong"),
    [
        (nn.ReLU(inplace=True), ms.nn.Identity(), X, True),
        (nn.LeakyReLU(0.2, inplace=True), ms.nn.LeakyReLU(0.2), X, False),
        (nn.Dropout(0.5), ms.nn.Dropout(p=0.5), X, False),
        (nn.BatchNorm2d(4), ms.nn.BatchNorm2d(4), X, False),
        (nn.MaxPool2d(2), ms.nn.MaxPool2d(2), X, True),
        (nn.Identity(), ms.nn.Identity(), np.float32([1, -np.inf]), False),
        (nn.Identity(), ms.nn.Threshold(-1e10, 0), np.float32([1, -1e9]), False),
        (nn.Identity(), ms.nn.SoftShrink(0.1), np.float32([1, -1e9]), True),
        (nn.Identity(), ms.nn.Identity(), X[..., ::-1], False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_wrong_layers_blames_only_a_wrong_layer_and_changes_nothing(layer, cell, x, wrong):
    reference, port = nn.Sequential(layer), ms.nn.SequentialCell([cell])
    state, given = copy.deepcopy(reference.state_dict()), x.copy()
    assert page("find-the-wrong-layer").wrong_layers(reference, port, x) == ["0"] * wrong
    torch.testing.assert_close(reference.state_dict(), state)
    assert reference.training and np.array_equal(x, given)


def test_wrong_layers_takes_two_models_in_training_mode():
    port = ms.nn.SequentialCell(ms.nn.BatchNorm2d(4), ms.nn.LeakyReLU()).set_train()
    reference = nn.Sequential(nn.BatchNorm2d(4), nn.LeakyReLU())
    assert page("find-the-wrong-layer").wrong_layers(reference, port, X) == ["1"]
    assert port[0].training and not port[0].moving_mean.asnumpy().any()


def test_wrong_layers_says_what_it_cannot_compare():
    wrong_layers = page("find-the-wrong-layer").wrong_layers
    with pytest.raises(ValueError, match="set_train"):
        wrong_layers(nn.BatchNorm2d(4).eval(), ms.nn.BatchNorm2d(4).set_train(), X)
    with pytest.raises(ValueError, match="no layer named '0'"):
        wrong_layers(nn.Sequential(nn.ReLU()), ms.nn.ReLU(), X)
    with pytest.raises(ValueError, match="'self_attn' must take tensors by position"):
        wrong_layers(nn.TransformerEncoderLayer(3, 1), ms.nn.TransformerEncoderLayer(3, 1), X[0])


@pytest.mark.parametrize(
    ("mode", "kind", "size", "resized"),
    [
        ("RGB", "JPEG", (960, 940), (240, 235)),
        ("RGB", "PNG", (470, 830), (235, 415)),
        ("P", "PNG", (300, 250), (282, 235)),
        ("CMYK", "JPEG", (47, 141), (235, 705)),
        ("1", "BMP", (1, 1), (235, 235)),
    ],
)
def test_preprocess_gives_pillows_pixels(mode, kind, size, resized):
    helpers, file = page("preprocessing"), io.BytesIO()
    noise = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    Image.fromarray(noise).convert(mode).save(file, kind)
    pixels = np.asarray(Image.open(file).convert("RGB").resize(resized, Image.Resampling.BICUBIC))
    left, top = (round((side - 224) / 2) for side in resized)
    expected = (pixels[top : top + 224, left : left + 224] / 255 - helpers.MEAN) / helpers.STD
    (result,) = helpers.preprocess(np.frombuffer(file.getvalue(), np.uint8))
    np.testing.assert_allclose(result, expected.transpose(2, 0, 1), atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1, 5, (2, 7)])
def test_resizing(dtype, size):
    x = X[:, :, :1].astype(dtype)
    for mode, name in [("bilinear", "same-name-other-meaning"), ("bicubic", "interpolate")]:
        expected = F.interpolate(torch.tensor(x), size, mode=mode)
        assert_agree(getattr(page(name), mode)(ms.Tensor(x), size), expected)


def test_variance_and_bicubic_stop_on_integers():
    variance = page("same-name-other-meaning").variance
    assert_agree(variance(ms.Tensor(X + 100)), torch.tensor(X + 100).var())
    with pytest.raises(TypeError, match="floats"):
        variance(ms.Tensor([1, 2]))
    with pytest.raises(TypeError, match="floats"):
        page("interpolate").bicubic(ms.Tensor(X, ms.int32), 2)


@pytest.mark.parametrize(
    "labels",
    [np.array([0, 2, 1]), np.array([0, -100, 1]), np.float32([[0.5, 0.5, 0]] * 3)],
    ids=["int64", "ignored", "probabilities"],
)
def test_a_step_is_pytorchs(labels):
    helpers, x, layer = page("training"), X[0, 0], nn.Linear(3, 3)
    network = ms.nn.Dense(3, 3, *(ms.Tensor(p.detach().numpy().copy()) for p in layer.parameters()))
    optimizer = helpers.optim.SGD(network.trainable_params(), lr=0.5)
    loss = F.cross_entropy(layer(torch.tensor(x)), torch.tensor(labels))
    loss.backward()
    found = helpers.step(network, optimizer, ms.Tensor(x), ms.Tensor(labels))
    assert found == pytest.approx(loss.item(), abs=1e-5)
    assert_agree(network.weight, layer.weight - 0.5 * layer.weight.grad)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([0.0, 1, 2], "integers"),
        ([0, -1, 2], "negative"),
        ([1], "per sample"),
        (np.eye(3, dtype=int), "per sample"),
    ],
)
def test_a_step_stops_on_labels_that_mindspore_misreads(labels, cause):
    helpers, network = page("training"), ms.nn.Dense(3, 3)
    optimizer = helpers.optim.SGD(network.trainable_params(), lr=0.5)
    with pytest.raises((TypeError, ValueError), match=cause):
        helpers.step(network, optimizer, ms.Tensor(X[0, 0]), ms.Tensor(labels))


@pytest.mark.parametrize(("inputs", "stride"), [(1, 1), (4, 1), (4, 2)])
def test_a_residual_block_projects_when_its_shape_changes(inputs, stride):
    block = page("resnet18").Block(inputs, 4, stride)
    x = torch.tensor(X[:, :inputs])

    def conv_norm(x, conv, stride):
        weight = torch.tensor(conv.weight.asnumpy())
        return F.conv2d(x, weight, None, stride, weight.shape[-1] // 2) / (1 + 1e-5) ** 0.5

    shortcut = x if (inputs, stride) == (4, 1) else conv_norm(x, block.downsample[0], stride)
    expected = conv_norm(conv_norm(x, block.conv1, stride).relu(), block.conv2, 1) + shortcut
    assert_agree(block(ms.Tensor(x.numpy())), expected.relu())


def test_the_unet_gives_probabilities_or_stops():
    network = page("unet").UNet()
    assert_agree(network(ms.ops.ones((1, 1, 4, 12))).sum(1), torch.ones(1, 4, 12))
    with pytest.raises(ValueError, match="shapes of tensors must match"):
        network(ms.ops.ones((1, 1, 10, 8))).asnumpy()


def test_variance_of_many_float16_values():
    x = np.float16([1, 2, 3] * 30000)
    found = page("same-name-other-meaning").variance(ms.Tensor(x))
    assert_agree(found, torch.tensor(x).var())
    assert found.dtype == ms.float16


def test_resize_and_crop_blends_a_palette_image():
    stripes = Image.fromarray(np.tile(np.uint8([0, 200]), (32, 16))).convert("P")
    small = page("preprocessing").resize_and_crop(stripes, short=16, crop=4)
    assert np.unique(small.convert("L")).tolist() == [100]


@pytest.mark.parametrize(("size", "pad"), [((4, 5), (1, 1, 0, 1)), ((1, 2), (0, 1, 1, 1))])
def test_the_translated_convolution_on_other_sizes(size, pad):
    code, x, kernel = page("translate-a-layer"), torch.randn(2, 1, *size), torch.randn(3, 3, 1, 2)
    layer = code.Conv()
    code.load_weights(layer, kernel.numpy())
    patches = F.pad(x, pad).unfold(2, 3, 2).unfold(3, 3, 2)
    torch.testing.assert_close(layer(x), torch.einsum("nchwij,ijco->nohw", patches, kernel))
