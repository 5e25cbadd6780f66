"""The image helpers, on other modes, shapes and dtypes than their pages use."""

from io import BytesIO
from unittest.mock import patch

import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch
from copied_code import first_cell
from PIL import ExifTags, Image


def page(name):
    with patch("matplotlib.pyplot.show"):
        return first_cell(f"images/{name}")


@pytest.fixture(autouse=True)
def no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


def reopened(image, kind="PNG", **options):
    file = BytesIO()
    image.save(file, kind, **options)
    return Image.open(file)


@pytest.mark.parametrize("size", [(1, 1), (3, 3), (1, 5), (7, 2)], ids=str)
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1", "CMYK", "YCbCr"])
def test_to_tensor(mode, size):
    image = Image.fromarray(noise(*size, 3)).convert(mode)
    ours, rgb = page("pillow-to-tensor").to_tensor(image), image.convert("RGB")
    assert ours.shape == (3, *size) and ours.dtype == torch.float32
    for y, x in np.ndindex(size):
        assert (ours[:, y, x] * 255).round().tolist() == list(rgb.getpixel((x, y)))


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_to_tensor_turns_a_file_upright_once(kind):
    pixels, exif = noise(2, 5, 3), Image.Exif()
    exif[ExifTags.Base.Orientation] = 8
    ours = page("pillow-to-tensor").to_tensor(reopened(Image.fromarray(pixels), kind, exif=exif))
    np.testing.assert_array_equal((ours * 255).round().permute(1, 2, 0), np.rot90(pixels))


@pytest.mark.parametrize("dtype", ["uint16", "int32", "float32"])
def test_to_tensor_stops_at_more_than_8_bits(dtype):
    scan = reopened(Image.fromarray(np.array([[300, 4000]], dtype)), "TIFF")
    with pytest.raises(ValueError, match="more than 8 bits"):
        page("pillow-to-tensor").to_tensor(scan)


@pytest.mark.parametrize(
    ("shape", "mean", "std"),
    [
        ((2, 4, 3, 3, 3), (0.1, 0.2, 0.3), [1, 2, 4]),
        ((1, 2, 2), (0.5,), (0.25,)),
        ((2, 4, 1, 2), 0.5, 2),
        ((3, 2, 2), torch.tensor([0.5, 0.25, 0]), np.array([0.5, 1, 2])),
    ],
)
@pytest.mark.filterwarnings("error")
def test_normalise(shape, mean, std):
    x, normalise = noise(*shape) / 255, page("pillow-to-tensor").normalise
    expected = np.moveaxis((np.moveaxis(x, -3, -1) - np.array(mean)) / np.array(std), -1, -3)
    np.testing.assert_allclose(normalise(torch.from_numpy(x), mean, std), expected, atol=1e-12)
    on_meta = normalise(torch.zeros(shape, dtype=torch.half, device="meta"), mean, std)
    assert (on_meta.shape, on_meta.dtype, on_meta.is_meta) == (shape, torch.half, True)


@pytest.mark.parametrize(
    "x",
    [torch.ones(3, 2, 2).byte(), torch.ones(4, 2, 2), torch.ones(3), torch.ones(6, 5, 3)],
    ids=["bytes", "rgba", "one axis", "channels last"],
)
def test_normalise_stops(x):
    with pytest.raises(ValueError, match=r"Expected floats shaped \(\.\.\., 3, H, W\)"):
        page("pillow-to-tensor").normalise(x)


@pytest.mark.parametrize("shape", [(1, 1), (5, 1), (1, 1, 4), (3, 1, 1), (4, 3, 3)], ids=str)
def test_to_pillow(shape):
    pixels, to_pillow = noise(*shape), page("tensor-to-pillow").to_pillow
    expected = np.atleast_3d(np.moveaxis(pixels, 0, -1) if len(shape) == 3 else pixels)
    for x in (torch.from_numpy(pixels), torch.tensor(pixels / 255, requires_grad=True)):
        np.testing.assert_array_equal(np.atleast_3d(to_pillow(x)), expected)
    mask = to_pillow(torch.from_numpy(pixels > 99))
    np.testing.assert_array_equal(np.atleast_3d(mask), 255 * (expected > 99))


@pytest.mark.parametrize(
    "values",
    [[0, 128, 255], [0.0, 128, 255], [-1.0, 0, 1], [0, 1, 2]],
    ids=["int64 pixels", "undivided", "tanh", "classes"],
)
def test_another_range_is_not_clamped_in_silence(values):
    for helper in (page("tensor-to-pillow").to_pillow, page("show-a-batch").show):
        with pytest.warns(UserWarning, match="Values run from"), patch("matplotlib.pyplot.show"):
            helper(torch.tensor([values]))
        with pytest.raises(ValueError, match="NaN"):
            helper(torch.tensor([[*values, float("nan")]]))


def test_a_far_overshoot_is_clamped():
    with pytest.warns(UserWarning, match="from -5 to 7"):
        image = page("tensor-to-pillow").to_pillow(torch.tensor([[-5, 0.5, 7]]))
    assert np.array(image).tolist() == [[0, 128, 255]]


def test_normalise_repeats_gray_and_takes_pixels_with_statistics_on_their_scale():
    normalise, gray = page("pillow-to-tensor").normalise, torch.from_numpy(noise(1, 2, 5))
    for x in (gray / 255, gray[0] / 255):
        assert torch.equal(normalise(x), normalise(x.expand(3, 2, 5)))
    assert torch.equal(normalise(gray, [128], [64]), (gray.float() - 128) / 64)


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_to_tensor_takes_8_bit_values_in_a_wider_mode(dtype):
    ours = page("pillow-to-tensor").to_tensor(Image.fromarray(np.array([[0, 255]], dtype)))
    assert ours.tolist() == [[[0, 1]]] * 3


RESIZERS = {
    "resize_image": lambda image: page("resize-short-side").resize_image(image, 8),
    "resize_and_crop": lambda image: page("square-thumbnail").resize_and_crop(image, 8, 6),
}


@pytest.mark.parametrize("name", RESIZERS)
@pytest.mark.parametrize("mode", ["P", "PA", "1", "L", "LA", "RGB", "RGBA", "CMYK"])
def test_stripes_shrink_to_gray(mode, name):
    stripes = Image.fromarray(np.tile(np.array([0, 255], np.uint8), (16, 12)))
    resized = np.array(RESIZERS[name](stripes.convert(mode)).convert("L"))
    np.testing.assert_allclose(resized[:, 1:-1], 127.5, atol=1)


@pytest.mark.parametrize("name", RESIZERS)
def test_a_palette_files_transparency_survives(name):
    clear = reopened(Image.new("P", (16, 16)), "GIF", transparency=0)
    assert RESIZERS[name](clear).convert("RGBA").getchannel("A").getextrema() == (0, 0)


@pytest.mark.parametrize("size", [(1, 1), (9, 1), (2, 9), (31, 17)], ids=str)
@pytest.mark.parametrize("short", [1, 5, 40])
def test_resize_batch_equals_pillow(size, short):
    code, pixels = page("resize-short-side"), noise(*size).astype(np.float32)
    ours = code.resize_batch(torch.from_numpy(pixels).expand(2, 3, -1, -1), short)
    assert min(ours.shape[2:]) == short
    expected = code.resize_image(Image.fromarray(pixels), short)
    np.testing.assert_allclose(ours[1, 2], expected, atol=0.01)


def test_sizes_that_cannot_be_right_stop():
    with pytest.raises(ValueError, match=r"Expected \(N, C, H, W\)"):
        page("resize-short-side").resize_batch(torch.ones(3, 4, 5), 2)
    with pytest.raises(ValueError, match="Cannot cut 299 pixels from a side of 256"):
        page("square-thumbnail").resize_and_crop(Image.new("RGB", (500, 400)), crop=299)
    for shape in [(0, 3, 4, 4), (3, 4, 4)]:
        with pytest.raises(ValueError, match=r"Expected \(N, C, H, W\)"):
            page("show-a-batch").make_grid(torch.ones(shape))
    for shape in [(5, 6, 3), (8, 5, 6), (2, 4, 5, 6), (6,)]:
        with pytest.raises(ValueError, match="Expected 1 or 3 channels"):
            page("show-a-batch").show(torch.ones(shape))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float64], ids=str)
def test_show_draws_each_image_in_its_place(channels, dtype):
    pixels, show = noise(3, channels, 2, 5), page("show-a-batch").show
    with patch("matplotlib.pyplot.show"):
        show(torch.tensor(pixels if dtype == torch.uint8 else pixels / 255), columns=2)
    expected = np.zeros((10, 16, 3))
    for image, (top, left) in zip(pixels, [(2, 2), (2, 9), (6, 2)], strict=True):
        expected[top : top + 2, left : left + 5] = image.transpose(1, 2, 0) / 255
    np.testing.assert_allclose(plt.gca().images[0].get_array(), expected, atol=1e-6)


@pytest.mark.parametrize("name", RESIZERS)
@pytest.mark.parametrize("dtype", ["<u2", ">u2"])
def test_a_16_bit_ramp_stays_a_ramp_in_either_byte_order(dtype, name):
    ramp = Image.fromarray(np.tile(np.arange(24) * 1001, (16, 1)).astype(dtype))
    steps = np.diff(np.array(RESIZERS[name](reopened(ramp, "TIFF")), int)[:, 1:-1])
    np.testing.assert_allclose(steps, 2002, atol=1)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.bfloat16], ids=str)
def test_resize_batch_keeps_the_dtype(dtype):
    stripes = torch.tensor([0, 200], dtype=dtype).repeat(1, 3, 8, 4)
    resized = page("resize-short-side").resize_batch(stripes, 4)
    assert resized.dtype == dtype and resized[..., 1:-1].unique().tolist() == [100]


def test_normalise_takes_a_gray_image_with_no_channel_axis():
    normalise = first_cell("images/pillow-to-tensor").normalise
    assert normalise(torch.tensor([[0.0, 1.0]]), [0.5], [0.25]).tolist() == [[[-2, 2]]]


def as_tensor(image):
    return torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1).float() / 255


@pytest.mark.parametrize("saved_as", ["RGB", "RGBA", "L", "P", "1"])
@pytest.mark.parametrize(("mode", "channels"), [("RGB", 3), ("L", 1)])
def test_predict_gives_the_softmax_of_the_evaluated_model(tmp_path, saved_as, mode, channels):
    torch.manual_seed(0)
    pixels = np.random.default_rng(0).integers(256, size=(4, 6, 3), dtype=np.uint8)
    image = Image.fromarray(pixels).convert(saved_as)
    image.save(tmp_path / "a.png")
    linear = torch.nn.Linear(channels * 24, 5)
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(), linear)
    scores = linear(as_tensor(image.convert(mode)).flatten()).exp()
    found = page("predict-one-image").predict(model, tmp_path / "a.png", as_tensor, mode)
    torch.testing.assert_close(found, scores / scores.sum())
    assert not found.requires_grad


@pytest.mark.parametrize(
    ("saved_as", "last", "cause"),
    [
        ("RGB", torch.nn.Linear(1000, 1), "one output"),
        ("RGB", torch.nn.Softmax(1), "already ends in a softmax"),
        ("RGB", torch.nn.GRU(1000, 2), "returns tuple"),
        ("I;16", torch.nn.Identity(), "more than 8 bits"),
    ],
)
def test_predict_names_what_it_cannot_answer(tmp_path, saved_as, last, cause):
    torch.manual_seed(0)
    Image.new(saved_as, (2, 2)).save(tmp_path / "a.png")
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(12, 1000), last)
    with pytest.raises((TypeError, ValueError), match=cause):
        page("predict-one-image").predict(model, tmp_path / "a.png", as_tensor)
