"""Input as people paste it, and input that must be refused."""

import subprocess
import sys
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planting import COMMAND, environment, run
from translation import settings_without_windows
from translation.children import FRAMEWORKS
from translation.settings import KINDS, cases

from tensor_recipes import TranslationError, translate

POOL = "torch.nn.MaxPool2d(3, stride=2, padding=1)"


@pytest.mark.parametrize(
    "pasted",
    [
        "nn.MaxPool2d(3, 2, 1)",
        "MaxPool2d(kernel_size=[3, 3], stride=(2,), padding=3 // 2)",
        "        self.pool = nn.MaxPool2d(3, 2, padding=(3 - 1) // 2)  # halves (the size",
        "self.pool: nn.Module = nn.MaxPool2d(3, 2, 1).cuda().to(device)",
        ">>> pool = torch.nn.MaxPool2d(3,\n...     2, 1)",
        "In [4]: nn.MaxPool2d(3, 2, 1)(x);",
        "    nn.MaxPool2d(\r\n\t3,\r\n\tstride=2,  # two\r\n\tpadding=1,\r\n    ),\r\n",
        "nn.MaxPool2d(3, 2, \\\n    1)",
        "  (maxpool): MaxPool2d(kernel_size=3, stride=2, padding=1, dilation=1, ceil_mode=False)",
        "(0-3): 4 x MaxPool2d(kernel_size=3, stride=2, padding=1, dilation=1, ceil_mode=False)",
        "\ufeffｎｎ．MaxPool2d（３，\u00a0stride＝2，\u3000padding=1）\u200b",
        "```python\nnn.MaxPool2d(3, 2, 1)\n```",
        "`nn.MaxPool2d(3, 2, 1)`",
        "import torch.nn as tnn\n\npool = tnn.MaxPool2d(3, 2, 1)",
        "from torch.nn import MaxPool2d as Pool\nPool(3, 2, 1)",
        "return F.max_pool2d(self.features, 3, 2, 1)",
        "x = torch.nn.functional.max_pool2d(input=x[0], kernel_size=3, stride=2, padding=1)",
        "layers.append(nn.MaxPool2d(3, 2, 1))",
        "layers += [nn.MaxPool2d(3, 2, padding=int((3 - 1) / 2))]",
        "('pool0', nn.MaxPool2d(3, 2, 1)),",
        "self.add_module(f'pool{i}', nn.MaxPool2d(3, 2, 1))",
        "nn.Sequential(nn.MaxPool2d(3, 2, 1))",
        "M.MaxPool2d(3, 2, 1, name='pool')",
        "ms.nn.MaxPool2d(3, 2, ‘pad’, 1)",
        "tf.nn.max_pool(x, [1, 3, 3, 1], [1, 2, 2, 1], [[0, 0], [1, 1], [1, 1], [0, 0]])",
    ],
)
def test_spellings_of_one_layer_give_the_same_code(pasted):
    assert translate(pasted, "keras").code == translate(POOL, "keras").code


@pytest.mark.parametrize(
    "pasted",
    [
        "model.add(Conv2D(8, (3, 3), padding='SAME', input_shape=(9, 9, 3), name='first'))",
        "tf.keras.layers.Conv2D(8, 3, 1, 'same', 'channels_last', input_shape=[9, 9, 3])(inputs)",
        "torch.nn.Conv2d(3, 2**3, 3, padding=1, device=device, dtype=torch.float32)",
        "Conv2d(3, 8, kernel_size=(3, 3), stride=(1, 1), padding=same)",
        "(conv): Conv2d<input_channels=3, output_channels=8, kernel_size=(3, 3), stride=(1, 1), "
        "pad_mode=same, padding=0, dilation=(1, 1), group=1, has_bias=True, weight_init="
        "<mindspore.common.initializer.HeUniform object at 0x7f00>, bias_init=None, format=NCHW>",
    ],
)
def test_spellings_of_a_convolution_give_the_same_layer(pasted):
    assert 'layer = layers.Conv2D(8, 3, padding="same")\n' in translate(pasted, "keras").code


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("(p): ZeroPad2d(padding=(0, 1, 0, 1), value=0.0)", "torch.nn.ZeroPad2d((0, 1, 0, 1))"),
        ("P.MaxPool(kernel_size=3, strides=2, pad_mode='SAME')", "ms.nn.MaxPool2d(3, 2, 'same')"),
        ("MaxPool2D(input_shape=x_train.shape[1:])", "MaxPool2D()"),
        ("Conv2D(8, 3, input_shape=(height, width, 3))", "Conv2D(8, 3, input_shape=(9, 9, 3))"),
    ],
)
def test_other_spellings(pasted, plain):
    assert translate(pasted, "megengine").code == translate(plain, "megengine").code


@pytest.mark.parametrize("value", ["float('-inf')", "-math.inf", "-np.inf", "-float('Inf')"])
def test_minus_infinity_is_a_number(value):
    code = translate(f"torch.nn.ConstantPad2d(1, {value})", "mindspore").code
    assert "import math" in code
    assert "value=-math.inf" in code


@pytest.mark.parametrize(
    "shape",
    [
        [1, 3, 8, 9],
        "1,3,8,9",
        " (1, 3, 8, 9) ",
        "1x3x8x9",
        "torch.Size([1, 3, 8, 9])",
        "1，3，8，9",
    ],
)
def test_spellings_of_a_shape(shape):
    assert translate(POOL, "Keras", shape, "PyTorch").output_shape == (1, 4, 5, 3)


def test_unknown_sizes_stay_unknown():
    result = translate("layers.Conv2D(8, 3)", "torch", (None, None, 9, 3))
    assert result.output_shape == (None, 8, None, 7)
    assert translate(POOL, "keras").output_shape is None


@pytest.mark.parametrize(
    ("call", "shape", "cause"),
    [
        ("nn.MaxPool2d(2)", None, "could be PyTorch or MindSpore.*--from"),
        ("nn.Conv2d(3, 8, 3)", None, "could be PyTorch or MindSpore"),
        ("F.avg_pool2d(x, 3, 2, 1)", None, "could be PyTorch or MindSpore or MegEngine"),
        ("nn.ZeroPad2d(-1)", None, "could be PyTorch or MindSpore"),
        ("torch.nn.Bilinear(3, 4, 5)", None, "Unknown layer 'torch.nn.Bilinear'"),
        ("M.Linear(3, 4)", None, "'M.Linear'.*from MegEngine, only pooling"),
        ("torch.avg_pool2d(x, 2)", None, "Unknown layer 'torch.avg_pool2d'"),
        ("torch.pad(x, (1, 1))", (1, 1, 4), "Unknown layer 'torch.pad'"),
        ("nn.BatchNorm2d(8)", None, "could be PyTorch or MindSpore"),
        ("nn.Dropout(0.1)", None, "could be PyTorch or MindSpore"),
        ("torch.nn.Linear(3, 4)", (2, 5), "takes 3 features"),
        ("torch.nn.BatchNorm2d(8)", (1, 4, 4, 8), "takes 8 channels"),
        ("torch.nn.Softmax()", None, "give input_shape"),
        ("torch.nn.Softmax(4)", (2, 3), "no axis 4"),
        ("torch.nn.LSTM(3, 4, proj_size=2)", None, "proj_size"),
        ("torch.nn.LSTM(3, 4, 10**6)", None, "limit is 100"),
        ("torch.nn.Embedding(3, 4, max_norm=1)", None, "max_norm"),
        ("torch.nn.MultiheadAttention(4, 2, add_bias_kv=True)", None, "add_bias_kv"),
        ("torch.nn.PixelShuffle(2)", (1, 6, 2, 2), "multiple of 4"),
        ("F.interpolate(x, 4, mode='bilinear', antialias=True)", None, "antialias"),
        ("layers.GRU(4, reset_after=False)", (1, 5, 3), "reset_after=False"),
        ("layers.LSTM(4, activation='relu')", (1, 5, 3), "activation ReLU"),
        ("layers.Bidirectional(lstm)", (1, 5, 3), "Write the layer out"),
        ("layers.Dense(4)", None, "input_shape"),
        ("ms.nn.InstanceNorm2d(4)", None, "does not run on a CPU"),
        ("torch.nn.MaxPool2D(2)", None, "Did you mean torch.nn.MaxPool2d"),
        ("torch.nn.MaxPool2d(2, strides=2)", None, "no argument 'strides'. Here it is 'stride'"),
        ("torch.nn.MaxPool2d(k + 1)", None, "depends on 'k'"),
        ("torch.nn.MaxPool2d((2, self.k))", None, "depends on 'self.k'"),
        ("torch.nn.Conv2d(1, 1, 1, padding_mode=reflect)", None, "depends on 'reflect'"),
        ("torch.nn.MaxPool2d(3 / 2)", None, "whole numbers, not 1.5"),
        ("torch.nn.MaxPool2d(0)", None, "at least 1"),
        ("torch.nn.MaxPool2d(2, kernel_size=2)", None, "twice"),
        ("torch.nn.MaxPool2d(2, stride=1, stride=2)", None, "twice"),
        ("torch.nn.MaxPool2d(**options)", None, "Write them out"),
        ("torch.nn.MaxPool2d(3, padding=2)", None, "half of the kernel"),
        ("torch.nn.MaxPool2d(2, return_indices=True)", None, "indices"),
        ("torch.nn.MaxPool2d(5)", (1, 1, 4, 4), "larger than the input"),
        ("torch.nn.MaxPool2d(2)", (3, 4, 4), "batch axis"),
        ("torch.nn.ZeroPad2d(2)", (3, 4, 4), "batch axis"),
        ("torch.nn.MaxPool2d(2)", (1, 0, 4, 4), "whole numbers from 1"),
        ("torch.nn.MaxPool2d(2)", (1, 1, 4.5, 4), "whole numbers from 1"),
        ("torch.nn.Conv2d(3, 8, 3)", (1, 9, 9, 3), "takes 3 channels"),
        ("torch.nn.Conv2d(3, 8, 3).half()", None, "float32"),
        ("torch.nn.Conv2d(3, 8, 3, dtype=torch.float64)", None, "float32"),
        ("torch.nn.Conv2d(3, 8, 3).requires_grad_(False)", None, "requires_grad_"),
        ("torch.nn.ConvTranspose2d(3, 8, 3)(x, output_size=size)", None, "one input"),
        ("torch.nn.ReflectionPad2d(4)", (1, 1, 4, 4), "run out of elements"),
        ("torch.nn.functional.max_pool2d(2, 2)", None, "first argument is the input"),
        ("torch.nn.functional.pad(x, (1, 2))", None, "rank, so give input_shape"),
        ("layers.Conv2D(8, 3)", None, "input channels.*input_shape"),
        ("layers.Conv2D(8, 3, activation='sparsemax')", (1, 9, 9, 3), "activation"),
        ("layers.Conv2D(8, 3, activation=my_function)", (1, 9, 9, 3), "activation"),
        ("layers.Conv2D(8, 3, kernel_regularizer=l2(0.1))", (1, 9, 9, 3), "kernel_regularizer"),
        ("layers.AdaptiveMaxPooling1D(1)", None, "kill the process"),
        ("<Conv2D name=conv2d, built=True>", None, "printed Keras layer"),
        ("MaxPool2d(kernel_size=3, stride=2, pad_mode=PAD)", None, "hides the amount"),
        ("ms.ops.pad(x, (-1, 1))", (1, 1, 4), "changes from call to call"),
        ("mint.nn.Conv2d(1, 1, 1)", None, "mint"),
        ("M.AdaptiveAvgPool2d(5)", (1, 1, 4, 4), "kills the process"),
        ("M.MaxPool2d(3, 2, (0, 1, 0, 1))", None, "ignores the numbers"),
        (f"{POOL}\n{POOL}", None, "one layer at a time"),
        (f"{POOL}, {POOL}", None, "one layer at a time"),
        (f"nn.Sequential({POOL}, nn.ReLU())", None, "one layer at a time"),
        ("(0): Sequential(\n  (0): MaxPool2d(2)\n  (1): ReLU()\n)", None, "one layer at a time"),
        ("x *= F.max_pool2d(x, 3, 1, 1)", None, "No call"),
        ("F.conv2d(x, weight, padding=1)", None, "is a function.*Give the layer"),
        ("torch.nn.MaxUnpool2d(2)", None, "MaxUnpool2d'. The translator"),
        ("torch.nn.AvgPool2d(out.size()[3])", None, "depends on 'out.size'"),
        ("torch.nn.ZeroPad2d(1, value=0)", None, "no argument 'value'"),
        ("Conv2D(8, 3, input_shape=x_train.shape[1:])", None, "input channels.*input_shape"),
        ("", None, "No call"),
        ("torch.nn.MaxPool2d(3", None, "not valid Python"),
        (None, None, "as text"),
    ],
)
def test_refusals_name_their_cause(call, shape, cause):
    with pytest.raises(TranslationError, match=cause):
        translate(call, "keras", shape)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("9**9**9**9", "too large"),
        ("9" * 4500, "not valid Python"),
        ("0x" + "f" * 4500, "far above"),
        ("10**7", "limit is 1,000,000"),
        ("(1,) * 10**12", "too large"),
        ("'a' * 10**12", "too large"),
        ("'%999999999d' % 1", "no result"),
        ("1 // 0", "no result"),
        ("1e999", "whole numbers"),
        ("(" * 100 + "1" + ")" * 100, "nested"),
        ("-" * 400 + "1", "nested"),
        ('f"{' + "-" * 4900 + '1}"', "more than 500"),
        ('f"""{' + "(" * 30 + "1" + ")" * 30 + '}"""', "nested"),
        ("(1,) * 17", "16 items"),
        ("1" + "+1" * 200, "nested"),
        ("-" * 4000 + "1", "more than 500"),
        ("2" + " " * 10**6, "longer than"),
        ("2\0", "not text"),
        ("'\ud800'", "not text"),
        ("__import__('os').getcwd()", "unknown"),
        ("[n for n in (1, 2)]", "unknown"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_hostile_input_is_refused_in_a_short_message(argument, cause):
    with pytest.raises(TranslationError, match=cause) as refusal:
        translate(f"torch.nn.MaxPool2d({argument})", "keras")
    assert len(str(refusal.value)) < 300


def test_no_text_of_the_input_reaches_the_result():
    call = "secret = layers.Conv2D(8, 3, name='secret\\nx', bias_initializer=secret())(secret(x))"
    result = translate(f"{call}  # secret", "torch", (1, 9, 9, 3))
    assert "secret" not in str(result)
    assert "`name`, `bias_initializer`" in " ".join(result.notes)


CALLS = [case for f in FRAMEWORKS for kind in KINDS for case in cases(f, kind, "mutation", 12)]
CALLS += [
    case
    for f, kind in product(settings_without_windows.SOURCES, settings_without_windows.KINDS)
    for case in settings_without_windows.cases(f, kind, "mutation", 8)
]
VALUES = ["None", "True", "()", "(1,)", "((1, 2),)", "-1", "0", "2.5", "'same'", "k", "1000000"]


@settings(max_examples=1500, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_a_damaged_call_is_translated_or_refused_and_never_crashes(data):
    case = data.draw(st.sampled_from(CALLS))
    places = [
        at for at, char in enumerate(case.call) if char.isdigit() and at > case.call.find("(")
    ]
    at = data.draw(st.sampled_from(places or [0]))
    call = case.call[:at] + data.draw(st.sampled_from(VALUES)) + case.call[at + 1 :]
    shape = data.draw(
        st.sampled_from([None, case.shapes[0], (4,), (4, 4), (None, 2, 4, 4), (2,) * 6])
    )
    try:
        result = translate(call, data.draw(st.sampled_from(FRAMEWORKS)), shape, case.framework)
    except TranslationError as error:
        assert str(error).endswith(".")
    else:
        compile(str(result), "translation", "exec")


def test_the_command_prints_the_code_with_its_notes():
    done = run("translate", POOL, "--to", "mindspore", "--shape", "1,2,3,4")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == str(translate(POOL, "mindspore", (1, 2, 3, 4)))
    assert "# Output shape: (1, 2, 2, 2)" in done.stdout


@pytest.mark.parametrize(
    ("dash", "encoding"), [(["-"], "utf-8"), ([], "utf-8-sig"), ([], "utf-16")]
)
def test_the_command_reads_standard_input_in_any_locale(dash, encoding):
    done = subprocess.run(
        [*COMMAND, "translate", *dash, "--to", "keras", "--from", "torch"],
        input="nn.MaxPool2d（2）  # 池化\n".encode(encoding),
        env=environment(LC_ALL="C", PYTHONUTF8="0"),
        capture_output=True,
        check=True,
    )
    assert b"layer = layers.MaxPooling2D(2)" in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [["nn.MaxPool2d(2)", "--to=keras"], [POOL, "--to=jax"], [POOL, "--to=keras", "--shape=big"]],
)
def test_the_command_refuses_in_one_line(arguments):
    done = run("translate", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_the_translator_needs_only_the_standard_library():
    script = f"""
import sys
before = set(sys.modules)
import tensor_recipes
assert "tensor_recipes.translation" not in sys.modules
tensor_recipes.translate({POOL!r}, "keras")
print({{name.partition(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout == "{'tensor_recipes'}\n"
