import itertools
import json
import os
import subprocess

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from copied_code import first_cell, first_cell_source
from torch import nn
from translation.children import python_for


def copied(recipe):
    return first_cell(f"transposed-conv/{recipe}")


def whole_numbers(*shape):
    return torch.from_numpy(np.random.default_rng(0).integers(-9, 10, shape)).double()


def test_conv_output_size_is_pytorchs_or_fails_where_it_does():
    conv_output_size = copied("conv-output-size").conv_output_size
    for size, *window in itertools.product((1, 4, 225), (1, 4, 11), (1, 5), (0, 6), (1, 3)):
        try:
            wanted = nn.Conv1d(1, 1, *window)(torch.zeros(1, size)).shape[-1]
        except RuntimeError:
            with pytest.raises(ValueError, match="too small"):
                conv_output_size(size, *window)
        else:
            assert conv_output_size(*np.array([size, *window])) == wanted


@pytest.mark.parametrize("arguments", [((8, 8), 3), (8, (3, 3)), (8, 3, 1, 0.5), (8, 3, 1, "same")])
def test_conv_output_size_names_what_is_no_whole_number(arguments):
    with pytest.raises(TypeError, match="whole numbers, for one axis"):
        copied("conv-output-size").conv_output_size(*arguments)


@pytest.mark.parametrize(
    ("mode", "in_numpy"),
    [("zeros", "constant"), ("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")],
)
@pytest.mark.parametrize(
    ("settings", "rows", "columns"),  # The padding of a 6×7 input, worked out by hand.
    [
        ({"kernel_size": 3, "stride": 2}, (0, 1), (1, 1)),
        ({"kernel_size": (4, 1), "stride": (1, 3), "groups": 2}, (1, 2), (0, 0)),
        ({"kernel_size": (2, 3), "stride": 3, "dilation": (4, 2)}, (1, 1), (2, 2)),
    ],
)
def test_same_conv_pads_in_the_mode_asked_for(settings, rows, columns, mode, in_numpy):
    layer = copied("conv-same-padding").SameConv2d(4, 6, padding_mode=mode, **settings).double()
    plain = nn.Conv2d(4, 6, **settings).double()
    plain.load_state_dict(layer.state_dict())
    x = whole_numbers(2, 4, 6, 7)
    wanted = plain(torch.from_numpy(np.pad(x.numpy(), ((0, 0), (0, 0), rows, columns), in_numpy)))
    torch.testing.assert_close(layer(x), wanted)
    torch.testing.assert_close(layer(x[0]), wanted[0])
    assert layer.to("meta")(x.to("meta")).shape == wanted.shape


@pytest.mark.parametrize("padding", [1, (0, 2), "same"])
def test_same_conv_does_not_pad_twice(padding):
    with pytest.raises(ValueError, match="remove padding="):
        copied("conv-same-padding").SameConv2d(1, 1, 3, padding=padding)(torch.ones(1, 1, 4, 4))


@pytest.mark.parametrize("padding", ["valid", [0, 0]])
def test_same_conv_takes_no_padding_however_it_is_written(padding):
    layer = copied("conv-same-padding").SameConv2d(1, 1, 5, 2, padding)
    assert layer(torch.ones(1, 1, 1, 3)).shape == (1, 1, 1, 2)


@pytest.mark.parametrize("channels", [(3, 4), (3, 2, 2, 2, 2, 2, 2)])
@pytest.mark.parametrize("shape", [(2, 3, 1, 1), (1, 3, 33, 64), (3, 10, 7), (0, 3, 5, 6)])
def test_the_autoencoder_gives_back_any_shape(channels, shape):
    model = copied("encoder-decoder").Autoencoder(channels).double()
    assert model(whole_numbers(*shape)).shape == shape


@pytest.mark.parametrize("size", [(1, 1), (3, 5)])
def test_upsample_block_repeats_each_pixel_and_convolves(size):
    block = copied("checkerboard-artefacts").upsample_block(2, 3).double()
    x = whole_numbers(2, 2, *size)
    larger = np.pad(x.numpy().repeat(2, 2).repeat(2, 3), [(0, 0)] * 2 + [(1, 1)] * 2, "edge")
    wanted = F.conv2d(torch.from_numpy(larger), *block.parameters())
    torch.testing.assert_close(block(x), wanted)


def test_upsample_block_does_not_double_only_the_width_of_an_unbatched_image():
    with pytest.raises(ValueError, match="number of spatial dimensions"):
        copied("checkerboard-artefacts").upsample_block(2, 3)(torch.ones(2, 4, 4))


@pytest.mark.parametrize(
    ("shape", "axes"), [((2, 3, 1, 9), 2), ((1, 1, 8, 4), 2), ((3, 5, 6), 2), ((1, 2, 3, 5, 8), 3)]
)
def test_run_on_any_size_keeps_every_pixel_in_place(shape, axes):
    def model(x):
        assert [size % 4 for size in x.shape[-axes:]] == [0] * axes
        return -x

    x = whole_numbers(*shape)
    assert torch.equal(copied("unet-odd-sizes").run_on_any_size(model, x, 4), -x)


@pytest.mark.parametrize(
    ("model", "error", "cause"),
    [
        (nn.Upsample(scale_factor=2), ValueError, "changes the size"),
        (nn.MaxPool2d(4), ValueError, "changes the size"),
        (nn.Flatten(), ValueError, "changes the size"),
        (lambda x: {"out": x}, TypeError, "must return one tensor"),
        (lambda x: (x, x), TypeError, "must return one tensor"),
    ],
)
def test_run_on_any_size_does_not_crop_what_is_no_map_of_the_input(model, error, cause):
    with pytest.raises(error, match=cause):
        copied("unet-odd-sizes").run_on_any_size(model, torch.ones(1, 3, 5, 6), 4)


IN_MEGENGINE = """
import json, sys

results = []
for settings, extra, x, weight in json.load(sys.stdin):
    layer = M.ConvTranspose2d(4, 6, (2, 3), bias=False, **settings)
    layer.weight[...] = np.float32(weight).reshape(layer.weight.shape)
    try:
        results.append(with_output_padding(layer, mge.tensor(x), extra).numpy().tolist())
    except ValueError as error:
        results.append(str(error))
print(json.dumps(results))
"""


@pytest.mark.skipif(
    not python_for("megengine") and os.environ.get("CI") != "true",
    reason="MegEngine's kernel is not installed",
)
def test_with_output_padding_is_pytorchs():
    cases = [
        ({"stride": 2, "padding": 1}, 1),
        ({"stride": (3, 2), "padding": (0, 1), "groups": 2}, (2, 0)),
        ({"stride": 1, "dilation": 4}, (3, 2)),
        ({"stride": 2}, (0, 0)),
    ]
    x, jobs, wanted = whole_numbers(2, 4, 3, 1), [], []
    for settings, extra in cases:
        weight = whole_numbers(4, 6 // settings.get("groups", 1), 2, 3)
        jobs.append((settings, extra, x.tolist(), weight.tolist()))
        wanted.append(F.conv_transpose2d(x, weight, output_padding=extra, **settings).tolist())
    jobs.append(({"stride": 2, "output_padding": 1}, 1, x.tolist(), weight.tolist()))

    script = first_cell_source("transposed-conv/megengine-output-padding") + IN_MEGENGINE
    printed = subprocess.check_output(
        [python_for("megengine"), "-c", script], input=json.dumps(jobs), text=True
    )
    *got, padded_twice = json.loads(printed)
    assert got == wanted
    assert "without output_padding" in padded_twice


@pytest.mark.parametrize("kind", [torch.tensor, np.array])
def test_conv_output_size_takes_the_lengths_of_a_batch(kind):
    conv_output_size, conv = copied("conv-output-size").conv_output_size, nn.Conv1d(1, 1, 5, 2, 1)
    wanted = [conv(torch.zeros(1, length)).shape[-1] for length in (10, 7, 3)]
    assert conv_output_size(kind([10, 7, 3]), 5, 2, 1).tolist() == wanted
    assert conv_output_size(kind([10.0, 7.0]), kind([5, 3]), 2, 2 / 2).tolist() == [4, 4]
    with pytest.raises(ValueError, match="size 2 is too small"):
        conv_output_size(kind([10, 2]), 5, 2, 1)
