"""The `images` recipes equal the torchvision calls that their prose names.

The recipes never import torchvision, so the functions under test come from their first code cells.
"""

import json
import re
from io import BytesIO
from itertools import product
from pathlib import Path
from unittest.mock import patch

import pytest

pytest.importorskip("torchvision")

import matplotlib
import numpy as np
import torch
from copied_code import first_cell
from PIL import ExifTags, Image, ImageOps
from torchvision import transforms, utils
from torchvision.transforms import v2

CHAPTER = Path(__file__).parents[1] / "notebooks" / "images"
# Width and height. Scaled to 256, the last two leave 159 and 117 pixels to a crop of 224, which
# `round` halves upwards and downwards.
SIZES = [(1, 1), (7, 4), (60, 90), (90, 60), (224, 224), (333, 500), (640, 427), (480, 640)]
MODES = ["RGB", "RGBA", "L", "P", "1", "CMYK"]

every_size = pytest.mark.parametrize("size", SIZES, ids=str)
every_mode = pytest.mark.parametrize("mode", MODES)
both_versions = pytest.mark.parametrize("api", [transforms, v2], ids=["v1", "v2"])


def prose(name):
    cells = json.loads((CHAPTER / f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]
    return "".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


def recipe(name):
    matplotlib.use("agg")
    with patch("matplotlib.pyplot.show"):
        return first_cell(f"images/{name}")


def blendable(image):
    """torchvision leaves these two modes as they are, and the recipes convert them."""
    return image.convert("RGB") if image.mode in ("P", "1") else image


def noise(size, mode="RGB"):
    pixels = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 4), dtype=np.uint8)
    image = Image.fromarray(pixels)
    return image if mode == "RGBA" else image.convert("RGB").convert(mode)


def floats(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0))


def assert_same_image(ours, theirs):
    assert (ours.mode, ours.size) == (theirs.mode, theirs.size)
    np.testing.assert_array_equal(ours, theirs)


def test_every_call_in_the_prose_is_made_here():
    chapter = "\n".join(prose(path.stem) for path in CHAPTER.glob("*.ipynb"))
    named = set(re.findall(r"`((?:transforms|v2|utils)\.\w+)", chapter))
    this_file = Path(__file__).read_text(encoding="utf-8")
    made = set(re.findall(r"\b(\w+\.\w+)\(", this_file))
    made |= {call.replace("api.", api) for call in made for api in ("transforms.", "v2.")}
    assert named
    assert named <= made


@every_size
@every_mode
def test_to_tensor(size, mode):
    image = noise(size, mode)
    ours, rgb = recipe("pillow-to-tensor").to_tensor(image), image.convert("RGB")
    assert torch.equal(ours, transforms.ToTensor()(rgb))

    by_v2 = v2.ToDtype(torch.float32, scale=True)(v2.ToImage()(rgb))
    torch.testing.assert_close(ours, by_v2.as_subclass(torch.Tensor), rtol=0, atol=1e-7)
    torch.testing.assert_close((ours * 255).round().byte(), transforms.PILToTensor()(rgb))


@pytest.mark.parametrize("convert", [transforms.ToTensor(), transforms.PILToTensor(), v2.ToImage()])
def test_torchvision_keeps_the_channels_and_ignores_exif(convert):
    for mode, channels in {"L": 1, "P": 1, "RGBA": 4}.items():
        assert convert(noise((7, 4), mode)).shape == (channels, 4, 7)
    assert convert(tagged(noise((7, 4)), orientation=6)).shape == (3, 4, 7)


def tagged(image, orientation):
    exif, file = Image.Exif(), BytesIO()
    exif[ExifTags.Base.Orientation] = orientation
    image.save(file, "JPEG", exif=exif)
    return Image.open(file)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_to_tensor_equals_torchvision_on_the_upright_image(orientation):
    image = tagged(noise((7, 4)), orientation)
    upright = ImageOps.exif_transpose(image)
    assert torch.equal(recipe("pillow-to-tensor").to_tensor(image), transforms.ToTensor()(upright))


@pytest.mark.parametrize("shape", [(3, 4, 7), (1, 3, 3, 3), (5, 3, 60, 90)], ids=str)
def test_normalise(shape):
    x, normalise = floats(*shape), recipe("pillow-to-tensor").normalise
    imagenet = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    assert torch.equal(normalise(x), imagenet(x))
    mean, std = (0.1, 0.5, 0.9), (0.5, 1, 2)
    assert torch.equal(normalise(x, mean, std), transforms.Normalize(mean, std)(x))


def test_torchvision_refuses_transforms_in_the_wrong_order():
    image, normalise = noise((7, 4)), transforms.Normalize((0.5,) * 3, (0.5,) * 3)
    with pytest.raises(TypeError, match="pic should be PIL Image or ndarray"):
        transforms.ToTensor()(floats(3, 4, 7))
    with pytest.raises(TypeError, match="img should be Tensor Image"):
        normalise(image)
    with pytest.raises(TypeError, match="Input tensor should be a float tensor"):
        normalise(transforms.PILToTensor()(image))
    with pytest.raises(RuntimeError, match="doesn't match the broadcast shape"):
        normalise(floats(1, 4, 7))


@every_size
@pytest.mark.parametrize("channels", [(), (1,), (3,), (4,)], ids=str)
def test_to_pillow(size, channels):
    to_pillow = recipe("tensor-to-pillow").to_pillow
    x = floats(*channels, size[1], size[0]) * 1.4 - 0.2
    file = BytesIO()
    utils.save_image(x, file, format="png")
    ours = to_pillow(x)
    assert_same_image(ours.convert("RGB") if ours.mode == "L" else ours, Image.open(file))

    pixels = (x.clamp(0, 1) * 255).byte()
    assert_same_image(to_pillow(pixels), transforms.ToPILImage()(pixels))


def test_to_pil_image_truncates_and_does_not_clamp():
    x = torch.tensor([[0.999, 1.1]])
    assert np.array(recipe("tensor-to-pillow").to_pillow(x)).tolist() == [[255, 255]]
    assert np.array(transforms.ToPILImage()(x)).tolist() == [[254, 24]]


def test_to_pil_image_refuses_a_batch_and_channels_last():
    with pytest.raises(ValueError, match="pic should be 2/3 dimensional"):
        transforms.ToPILImage()(floats(1, 3, 6, 7))
    with pytest.raises(ValueError, match="pic should not have > 4 channels"):
        transforms.ToPILImage()(floats(6, 7, 3))


@both_versions
@every_size
@every_mode
def test_resize_image(api, size, mode):
    image = noise(size, mode)
    for short in (3, 60, 512):
        ours = recipe("resize-short-side").resize_image(image, short)
        assert_same_image(ours, api.Resize(short)(blendable(image)))


@both_versions
@every_size
def test_resize_batch(api, size):
    for channels, short in product((1, 3), (3, 60, 512)):
        batch = floats(2, channels, size[1], size[0])
        ours = recipe("resize-short-side").resize_batch(batch, short)
        assert torch.equal(ours, api.Resize(short)(batch))


@both_versions
def test_a_pair_is_height_and_width(api):
    assert api.Resize((30, 20))(noise((7, 4))).size == (20, 30)
    assert api.Resize((30, 20))(floats(1, 3, 4, 7)).shape == (1, 3, 30, 20)


@both_versions
@every_size
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
def test_resize_and_crop(api, size, mode):
    image, resize_and_crop = noise(size, mode), recipe("square-thumbnail").resize_and_crop
    assert_same_image(
        resize_and_crop(image), api.CenterCrop(224)(api.Resize(256)(blendable(image)))
    )
    for short, crop in [(4, 4), (35, 32), (64, 63)]:
        resized = api.Resize(short, transforms.InterpolationMode.BICUBIC)(blendable(image))
        ours = resize_and_crop(image, short, crop, Image.Resampling.BICUBIC)
        assert_same_image(ours, api.CenterCrop(crop)(resized))


@pytest.mark.parametrize("count", [2, 5, 8, 9])
@pytest.mark.parametrize("channels", [1, 3])
def test_make_grid(count, channels):
    make_grid, batch = recipe("show-a-batch").make_grid, floats(count, channels, 4, 7)
    assert torch.equal(make_grid(batch).expand(3, -1, -1), utils.make_grid(batch))
    for columns, gap in product((1, 3, 12), (0, 1, 5)):
        theirs = utils.make_grid(batch, nrow=columns, padding=gap)
        assert torch.equal(make_grid(batch, columns, gap).expand(3, -1, -1), theirs)


def test_torchvision_gives_a_batch_of_one_no_border():
    batch = floats(1, 3, 4, 7)
    assert torch.equal(recipe("show-a-batch").make_grid(batch, gap=0), utils.make_grid(batch))
