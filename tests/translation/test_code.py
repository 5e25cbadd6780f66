"""The form of the generated code, and of its notes. Its values are proved in test_frameworks."""

import contextlib
import re
import subprocess
import sys
from itertools import product

import pytest
from planting import ROOT
from translation import settings_without_windows
from translation.children import FRAMEWORKS
from translation.settings import KINDS, cases

from tensor_recipes import TranslationError, translate
from tensor_recipes.translation import obvious_port
from tensor_recipes.windows import Padding, Window


@pytest.fixture(scope="module")
def results():
    found = []
    for source, kind in product(FRAMEWORKS, KINDS):
        for case, to in product(cases(source, kind, "form", 25), FRAMEWORKS):
            with contextlib.suppress(TranslationError):
                found.append((to, translate(case.call, to, case.shapes[0], source)))
    others = settings_without_windows
    for source in others.SOURCES:
        drawn = [case for kind in others.KINDS for case in others.cases(source, kind, "form", 8)]
        for case, to in product([*drawn, *others.every_activation(source)], others.SOURCES):
            with contextlib.suppress(TranslationError):
                found.append((to, translate(case.call, to, case.shapes[0], source)))
    assert len(found) > 3000
    return found


def test_the_code_is_formatted_and_free_of_lint(results, tmp_path):
    for number, text in enumerate({str(result) for _, result in results}):
        (tmp_path / f"layer_{number}.py").write_text(text, encoding="utf-8")
    for check in (["format", "--diff"], ["check", "--select=E,F,I,B"]):
        command = [sys.executable, "-m", "ruff", *check, "--isolated", "--no-cache", tmp_path]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[:3000]


def test_the_code_imports_only_its_target_and_says_why_it_composes(results):
    for to, result in results:
        imported = set(re.findall(r"^(?:from|import) (\w+)", result.code, re.M))
        assert imported <= {to, "numpy", *sys.stdlib_module_names}
        if "\nclass " in result.code or "Sequential" in result.code:
            assert "# " in result.code, result.code


def test_every_recipe_that_a_note_can_name_exists(results):
    chapters = "|".join(path.name for path in (ROOT / "notebooks").iterdir() if path.is_dir())
    sources = "".join(p.read_text("utf-8") for p in ROOT.glob("src/*/[flt]*/**/*.py"))
    written = set(re.findall(rf"\b(?:{chapters})/[\w-]+", sources))
    notes = " ".join(note for _, result in results for note in result.notes)
    named = set(re.findall(r"See ([\w/-]+)\.", notes))
    assert len(named) > 10
    assert [r for r in named | written if not (ROOT / "notebooks" / f"{r}.ipynb").exists()] == []


@pytest.mark.parametrize(
    ("call", "to", "native"),
    [
        ("torch.nn.MaxPool2d(2)", "mindspore", "nn.MaxPool2d(2, stride=2)"),
        (
            "torch.nn.MaxPool2d(3, 1, 1)",
            "keras",
            'layers.MaxPooling2D(3, strides=1, padding="same")',
        ),
        (
            "torch.nn.MaxPool2d(2, ceil_mode=True)",
            "keras",
            'layers.MaxPooling2D(2, padding="same")',
        ),
        ("layers.MaxPooling2D(2, padding='same')", "torch", "nn.MaxPool2d(2, ceil_mode=True)"),
        (
            "torch.nn.AvgPool2d(3, 2, 1)",
            "megengine",
            'M.AvgPool2d(3, stride=2, padding=1, mode="average")',
        ),
        (
            "M.AvgPool2d(3, 2, 1)",
            "torch",
            "nn.AvgPool2d(3, stride=2, padding=1, count_include_pad=False)",
        ),
        ("torch.nn.AdaptiveMaxPool2d(1)", "keras", "layers.GlobalMaxPooling2D(keepdims=True)"),
        ("ms.nn.Conv2d(3, 8, 1, 2)", "torch", "nn.Conv2d(3, 8, 1, stride=2, bias=False)"),
        (
            "torch.nn.Conv2d(4, 8, 3, groups=4)",
            "keras",
            "layers.DepthwiseConv2D(3, depth_multiplier=2)",
        ),
        (
            "torch.nn.ConvTranspose2d(3, 8, 2, 2)",
            "keras",
            "layers.Conv2DTranspose(8, 2, strides=2)",
        ),
        ("torch.nn.ZeroPad2d((1, 2, 3, 4))", "keras", "layers.ZeroPadding2D(((3, 4), (1, 2)))"),
        ("layers.Cropping2D((1, 2))", "torch", "nn.ZeroPad2d((-2, -2, -1, -1))"),
        ("torch.nn.Linear(3, 4, bias=False)", "mindspore", "nn.Dense(3, 4, has_bias=False)"),
        (
            "torch.nn.BatchNorm2d(8)",
            "keras",
            "layers.BatchNormalization(momentum=0.9, epsilon=1e-05)",
        ),
        ("torch.nn.LayerNorm(8)", "mindspore", "nn.LayerNorm((8,), epsilon=1e-05)"),
        ("torch.nn.InstanceNorm2d(8)", "mindspore", "nn.GroupNorm(8, 8, affine=False)"),
        ("torch.nn.ReLU6()", "keras", "layers.ReLU(max_value=6.0)"),
        ("torch.nn.GELU()", "mindspore", "nn.GELU(approximate=False)"),
        ("torch.nn.Softmax(1)", "keras", "layers.Softmax()"),
        ("torch.nn.Dropout(0.1)", "mindspore", "nn.Dropout(p=0.1)"),
        ("torch.nn.Upsample(scale_factor=2)", "keras", "layers.UpSampling2D(2)"),
        ("layers.Resizing(4, 4, 'nearest')", "torch", 'nn.Upsample(4, mode="nearest-exact")'),
        ("torch.nn.GRU(3, 4, 2)", "mindspore", "nn.GRU(3, 4, num_layers=2)"),
        ("M.AdaptiveAvgPool2d(3)", "megengine", "M.AdaptiveAvgPool2d(3)"),
    ],
)
def test_one_native_layer_where_one_is_exact(call, to, native):
    assert f"\nlayer = {native}\n" in translate(call, to).code


@pytest.mark.parametrize(
    ("call", "to", "note"),
    [
        ("torch.nn.MaxPool2d(3, 2, 1)", "mindspore", 'pad_mode="same".*same-is-not-padding-1'),
        ("torch.nn.MaxPool2d(2)", "mindspore", "step by 1, its default, and not by 2"),
        ("torch.nn.MaxPool2d(3, 2, ceil_mode=True)", "megengine", "no ceil_mode"),
        ("torch.nn.AvgPool2d(3, 1, 1)", "keras", "real cells, and not by 9"),
        ("torch.nn.Conv2d(3, 8, 3)", "mindspore", "pad by 1 before.*no bias"),
        ("torch.nn.ZeroPad2d((1, 2, 0, 0))", "keras", "other axes"),
        ("torch.nn.AdaptiveAvgPool2d(3)", "megengine", "other bins"),
        ("ms.nn.Conv2dTranspose(1, 1, 3, 2, 'pad', 1, 1)", "torch", "appends zeros"),
        ("M.ConvTranspose2d(1, 1, 3, 2, 1, (0, 1))", "torch", "ignores an output_padding"),
        (
            "(p): AvgPool2d(kernel_size=2, stride=2, padding=0)",
            "keras",
            "ceil_mode=False, count_include_pad=True, divisor_override=None",
        ),
        ("nn.MaxPool2d(3, 2, padding=1)", "keras", "Read as PyTorch, since no other"),
        ("torch.nn.BatchNorm2d(8)", "keras", "eps=0.001, and not 1e-05.*biased variance"),
        (
            "torch.nn.BatchNorm2d(8, momentum=0.1)",
            "mindspore",
            "by 0.9 of each batch in training, and not by 0.1",
        ),
        ("torch.nn.BatchNorm2d(8, momentum=None)", "keras", "In training alone.*no plain average"),
        ("torch.nn.Dropout(0.1)", "mindspore", r"`nn.Dropout\(0.1\)` would use p=0.9 in training"),
        ("torch.nn.LeakyReLU()", "keras", "negative_slope=0.3, and not 0.01"),
        ("torch.nn.GELU()", "mindspore", "approximate='tanh', and not 'none'"),
        ("torch.nn.Embedding(5, 2, padding_idx=0)", "mindspore", "padding_idx gets a gradient"),
        ("torch.nn.Flatten()", "keras", "another order"),
        ("torch.nn.Upsample(5)", "keras", "mode='bilinear', and not 'nearest'"),
        ("torch.nn.LSTM(3, 4)", "keras", "first axis for the batch"),
        ("torch.nn.GroupNorm(2, 4)", "keras", "Assumed: the input has 4 axes"),
        ("torch.nn.SELU()", "mindspore", "gradient below zero is wrong"),
        ("torch.nn.Mish()", "mindspore", "overflows"),
        ("torch.nn.MultiheadAttention(4, 2)", "mindspore", "spoils other queries"),
        ("layers.Dropout(0.5)", "torch", "call eval"),
        ("layers.MaxPooling3D(2, 4, 'same')", "torch", "Without oneDNN"),
        ("torch.nn.MaxPool2d(2)", "keras", "finite inputs"),
        ("torch.nn.Conv2d(1, 6, 3, (1, 2))", "keras", "fail silently on a CPU with AVX-512"),
    ],
)
def test_notes(call, to, note):
    assert re.search(note, " ".join(translate(call, to).notes))


@pytest.mark.parametrize(
    ("channels", "strides", "keeps"),
    [(1, (1, 2), False), (2, (1, 2), True), (1, (2, 1), True), (1, (2, 2), True)],
)
def test_keras_gives_up_only_the_stride_that_avx_512_gets_wrong(channels, strides, keeps):
    code = translate(f"layers.Conv2D(6, 3, {strides})", "keras", (1, 9, 9, channels)).code
    assert ("strides=" in code) == keeps


def test_the_obvious_port_gives_both_layers_or_a_reason():
    port = obvious_port("torch.nn.MaxPool2d(3, 2, 1)", "keras")
    assert port.call == 'layers.MaxPooling2D(3, strides=2, padding="same")'
    assert port.source.windows == (Window(3, 2, Padding(1, 1)),) * 2
    assert port.port.windows == (Window(3, 2, "same"),) * 2
    assert obvious_port("torch.nn.MaxPool2d(3, 2, 1)", "mindspore").notes == ()
    missing = obvious_port("torch.nn.MaxPool1d(2)", "megengine")
    assert (missing.port, missing.reason) == (None, "MegEngine has no layer of this kind.")


def test_a_simplified_window_reads_the_same_cells_at_every_size():
    for kernel, stride, dilation in product(range(1, 6), range(1, 5), range(1, 4)):
        windows = [Window(kernel, stride, "same", dilation)]
        windows += [
            Window(kernel, stride, Padding(p, p), dilation, True) for p in range(kernel // 2 + 1)
        ]
        for window, size in product(windows, range(1, 25)):
            assert window.simplified().reads(size) == window.reads(size)


@pytest.mark.parametrize("call", ["torch.nn.Linear(3, 4)", "torch.nn.ReLU()", "torch.nn.GRU(3, 4)"])
def test_megengine_is_refused_the_other_kinds_by_name(call):
    with pytest.raises(TranslationError, match=f"{call[9:].partition('(')[0]} for MegEngine"):
        translate(call, "megengine")
