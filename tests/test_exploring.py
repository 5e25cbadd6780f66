"""The explorer's numbers against PyTorch running the translated code, and its limits."""

import json
import random
import re

import numpy as np
import pytest
import torch

from tensor_recipes import translate
from tensor_recipes.exploring import explore
from tensor_recipes.figures.values import shown
from tensor_recipes.translation import obvious_port

LAYERS = [
    "torch.nn.MaxPool2d(3, 2, 1)",
    "torch.nn.MaxPool2d(2, 2, 0, dilation=2, ceil_mode=True)",
    "torch.nn.AvgPool2d(3, 2, 1, ceil_mode=True)",
    "torch.nn.AvgPool2d(3, 1, 1, count_include_pad=False)",
    "torch.nn.AvgPool2d(2, divisor_override=3)",
    "torch.nn.AdaptiveAvgPool2d((3, None))",
    "torch.nn.Conv2d(1, 1, 3, 2, 2, padding_mode='reflect')",
    "torch.nn.Conv2d(1, 1, (2, 3), padding='same', padding_mode='circular')",
    "torch.nn.ConvTranspose2d(1, 1, 3, 2, 1, output_padding=(0, 1), dilation=2)",
    "torch.nn.ConstantPad2d((1, -1, 2, 0), 7)",
    "torch.nn.ReflectionPad2d((2, -1, 0, 1))",
    "torch.nn.ReplicationPad2d((2, 1, 0, 1))",
    "torch.nn.CircularPad2d((2, -1, 0, 1))",
    "mindspore.nn.AvgPool2d(3, 2, 'same')",
    "mindspore.nn.AvgPool1d(4, 2, 'same')",
    "mindspore.nn.Conv2d(1, 1, 3, 2)",
    "mindspore.nn.Conv2dTranspose(1, 1, 3, 2, 'pad', 1, output_padding=1)",
    "mindspore.nn.Pad(((0, 0), (0, 0), (1, 2), (2, 0)), mode='SYMMETRIC')",
    "megengine.module.AdaptiveMaxPool2d(3)",
]


def ask(layer, to="torch", **fields):
    return json.loads(explore(json.dumps({"layer": layer, "to": to, **fields})))


def texts(grid, kind=None):
    return [cell["text"] for row in grid for cell in row if cell.get("kind") == kind]


@pytest.mark.parametrize("call", LAYERS)
@pytest.mark.parametrize("sizes", [(4, 5), (7, 6)])
def test_the_drawn_output_is_what_the_layer_computes(call, sizes):
    sizes = sizes[1:] if "1d" in call else sizes
    drawn = ask(call, size="x".join(map(str, sizes)))["sides"][0]
    names = {}
    exec(translate(call, "torch").code, names)
    for name, parameter in names["layer"].named_parameters():
        torch.nn.init.constant_(parameter, "bias" not in name)
    x = np.array(texts(drawn["input"], "value"), np.float32).reshape(1, 1, *sizes)
    result = names["layer"](torch.from_numpy(x))
    assert len(drawn["output"][0]) == result.shape[-1]
    assert np.allclose(
        np.array(texts(drawn["output"]), float), result.detach().ravel(), atol=0.0051
    )


def test_same_against_padding_1():
    case = {"layer": "torch.nn.MaxPool2d(3, 2, 1)", "to": "mindspore", "same": "1"}
    answer = ask(**case)
    outputs = [texts(side["output"]) for side in answer["sides"]]
    assert outputs == [["-1", "-2", "-5", "-6"], ["-1", "-3", "-9", "-11"]]
    assert answer["verdict"] == (
        "The same-named layer gives other values at the size 4×4. "
        "It matches only at some sizes, such as 5×5."
    )
    assert "differs in 3 of 4 cells" in answer["caption"]
    chosen = ask(**case, size="5")
    assert chosen["verdict"] == answer["verdict"]
    assert "as you chose, where the two agree" in chosen["caption"]
    assert "another shape" in ask("torch.nn.MaxPool2d(2)", "mindspore")["verdict"]


def test_unfold_shows_each_patch():
    patches = torch.nn.Unfold(2, padding=1)(torch.arange(1.0, 7).view(1, 1, 2, 3))[0].T.tolist()
    drawn = ask("torch.nn.Unfold(2, padding=1)", "keras", size="2, 3")["sides"][0]
    assert texts(drawn["output"]) == [" ".join(map(shown, patch)) for patch in patches]


@pytest.mark.parametrize(
    ("call", "size", "words"),
    [
        ("torch.nn.MaxPool3d(2)", "", "last one or two axes"),
        ("torch.nn.MaxPool2d(5)", "3", "Nothing to draw"),
        ("torch.nn.MaxPool2d(2)", "999999999999", "from 1 to 16"),
        ("torch.nn.MaxPool2d(2)", "<b>", "from 1 to 16"),
        ("torch.nn.ZeroPad2d(9000)", "", "too large"),
        ("torch.nn.AdaptiveAvgPool2d(9000)", "", "too large"),
        ("torch.nn.Conv2d(1, 1, 3, padding=9000)", "", "too large"),
        ("torch.nn.ConvTranspose2d(1, 1, 3, stride=9000)", "", "too large"),
    ],
)
def test_what_cannot_be_drawn_is_still_translated(call, size, words):
    answer = ask(call, size=size)
    assert words in answer["caption"]
    assert answer["code"] == translate(call, "torch").code


def test_the_verdict_is_about_the_given_shape():
    layer = "torch.nn.MaxPool2d(2, ceil_mode=True)"
    odd, even = (ask(layer, "keras", shape=f"1,3,{n},{n}") for n in (75, 10**9))
    assert odd["verdict"].endswith("another shape on your input: 37×37, and not 38×38.")
    assert [len(side["output"]) for side in odd["sides"]] == [3, 2]
    assert (even["kind"], even["size"]) == ("agrees", "4×4")
    assert ask(layer, "keras")["kind"] == "differs"


def seeded_case(rng):
    kernel, stride = rng.randint(1, 5), rng.randint(1, 3)
    window = f"{kernel}, {stride}, {rng.randint(0, kernel // 2)}"
    ceil_mode, extra = rng.random() < 0.5, (rng.randrange(stride), rng.randrange(stride))
    return rng.choice(
        [
            f"torch.nn.MaxPool2d({window}, ceil_mode={ceil_mode})",
            f"torch.nn.AvgPool2d({window}, {ceil_mode}, {rng.random() < 0.5})",
            f"torch.nn.Conv2d(2, 2, {window}, bias=False, padding_mode='zeros')",
            f"torch.nn.Conv2d(2, 2, {window}, bias=False, padding_mode='replicate')",
            f"torch.nn.ConvTranspose2d(2, 2, {window}, {extra}, bias=False)",
            f"torch.nn.AdaptiveAvgPool2d({kernel + 1})",
            f"torch.nn.ZeroPad2d({tuple(rng.randint(0, 1) for _ in range(4))})",
            f"mindspore.nn.AvgPool2d({kernel}, {stride}, 'same')",
            f"mindspore.nn.MaxPool2d({kernel}, {stride}, 'same')",
        ]
    )


def run_in_torch(call, source, shape):
    """On one input and one kernel, whichever framework the call is from."""
    own = (shape[0], *shape[2:], shape[1]) if source == "keras" else shape
    names = {}
    exec(translate(call, "torch", own, source).code, names)
    torch.manual_seed(0)
    x = torch.randn(shape)
    for parameter in names["layer"].parameters():
        torch.nn.init.normal_(parameter)
    return names["layer"](x)


@pytest.mark.filterwarnings("ignore:Using padding=")
def test_the_verdict_and_the_drawing_match_what_the_two_layers_compute():
    rng, seen = random.Random(0), []
    for _ in range(160):
        call, to = seeded_case(rng), rng.choice(["torch", "keras", "mindspore", "megengine"])
        shape = (1, 2, rng.randint(6, 60), rng.randint(6, 60))
        answer = ask(call, to, shape=str(shape), same="1")
        if "error" in answer or "would" in answer["verdict"] or "no layer" in answer["verdict"]:
            continue
        ours = run_in_torch(call, None, shape)
        theirs = run_in_torch(obvious_port(call, to, shape, use_same=True).call, to, shape)
        if ours.shape != theirs.shape:
            assert "another shape" in answer["verdict"], (call, to, shape)
        elif not torch.allclose(ours, theirs, atol=1e-4):
            assert "other values" in answer["verdict"], (call, to, shape)
        else:
            assert answer["kind"] == "agrees", (call, to, shape)
        drawn = [side["output"] for side in answer["sides"]]
        is_same = texts(drawn[0]) == texts(drawn[1]) and len(drawn[0]) == len(drawn[1])
        if "cannot show" not in answer["caption"]:
            assert is_same == (answer["kind"] == "agrees"), (call, to, shape)
        seen.append(answer["verdict"].split()[3:6])
    assert all(seen.count(words.split()) > 10 for words in ("agrees on your", "gives other values"))
    assert seen.count(["gives", "another", "shape"]) > 10


@pytest.mark.parametrize(
    ("call", "to", "shape", "words"),
    [
        ("torch.nn.Conv2d(3, 8, 3, padding=1)", "mindspore", "", "differs in its bias"),
        ("layers.Conv2D(8, 3, activation='relu')", "torch", "1,9,9,3", "leaves out the activation"),
        ("torch.nn.AdaptiveAvgPool2d(3)", "megengine", "1,1,2,2", "on your input"),
        ("torch.nn.BatchNorm2d(3)", "keras", "", "differs"),
        ("torch.nn.BatchNorm2d(3, momentum=0.2)", "mindspore", "", "in training only"),
        ("torch.nn.GELU()", "mindspore", "", "differs"),
    ],
)
def test_a_difference_that_no_drawing_shows_is_in_the_verdict(call, to, shape, words):
    answer = ask(call, to, shape=shape)
    assert words in answer["verdict"]
    assert answer["kind"] != "agrees"


@pytest.mark.parametrize(
    ("call", "fields", "control"),
    [
        ("layers.Conv2D(8, 3)", {}, "“Input shape”"),
        ("torch.nn.functional.pad(x, (1, 1))", {"to": "keras"}, "“Input shape”"),
        ("torch.nn.Softmax()", {"to": "keras"}, "“Input shape”"),
        ("torch.nn.GroupNorm(2, 4)", {"to": "keras"}, "“Input shape”"),
        ("torch.nn.MaxPool2d(2)", {"from": "keras"}, "“From”"),
    ],
)
def test_messages_name_the_pages_own_controls(call, fields, control):
    answer = ask(call, **fields)
    said = " ".join([answer.get("error", ""), *answer.get("notes", [])])
    assert control in said
    assert "--" not in said


@pytest.mark.parametrize(
    ("call", "offered"),
    [
        ("nn.MaxPool2d(2)", [{"from": "torch"}, {"from": "mindspore"}]),
        ("self.p = nn.MaxPol2d(2)", [{"layer": "self.p = nn.MaxPool2d(2)"}]),
        ("layers.BatchNormalisation()", [{"layer": "layers.BatchNormalization()"}]),
        ("toch.nn.ReLU()", [{"layer": "torch.nn.ReLU()"}]),
        ("torch.nn.MaxPool2d(kernal_size=2)", [{"layer": "torch.nn.MaxPool2d(kernel_size=2)"}]),
        ("nn.Pizza(2)", []),
    ],
)
def test_a_doubt_or_a_slip_gets_choices(call, offered):
    assert [choice["fields"] for choice in ask(call, "keras")["choices"]] == offered


@pytest.mark.parametrize(
    ("call", "changes", "edited"),
    [
        (
            "torch.nn.ConvTranspose2d(4, 8, 3, 2, output_padding=1, bias=False)",
            {"kernel": "5", "dilation": "2, 1"},
            "torch.nn.ConvTranspose2d(4, 8, 5, 2, output_padding=1, bias=False, dilation=(2, 1))",
        ),
        (
            "torch.nn.ConvTranspose2d(4, 8, 3, 2, 1, bias=False)",
            {"kind": "Conv"},
            "torch.nn.Conv2d(4, 8, 3, stride=2, padding=1, bias=False)",
        ),
        (
            "torch.nn.MaxPool2d(3, padding=1, ceil_mode=True)",
            {"kind": "Conv"},
            "torch.nn.Conv2d(1, 1, 3, stride=3, padding=1)",
        ),
        (
            "mindspore.nn.MaxPool2d(3, 2, 'same')",
            {"mode": "padding", "padding": "1"},
            'mindspore.nn.MaxPool2d(3, 2, "pad", padding=1)',
        ),
        (
            "torch.nn.Conv2d(3, 8, 3, padding='same')",
            {"kind": "max"},
            "torch.nn.MaxPool2d(3, stride=1, padding=1)",
        ),
        ("layers.MaxPool2D()", {"mode": "same"}, 'layers.MaxPool2D(padding="same")'),
        (
            "nn.MaxPool2d(3, 2, 1)",  # Without its padding, this would suit MindSpore too.
            {"stride": "1"},
            "torch.nn.MaxPool2d(3, 1, 1)",
        ),
    ],
)
def test_a_control_changes_its_own_argument_alone(call, changes, edited):
    answer = ask(call, changes=changes)
    assert answer["fields"] == {"layer": edited}
    assert answer["controls"] == ask(edited)["controls"]
    assert answer["code"] == translate(edited, "torch").code


@pytest.mark.parametrize(
    ("call", "modes", "absent"),
    [
        ("torch.nn.Conv2d(1, 1, 3, 2)", ["padding", "valid"], "output_padding"),
        ("torch.nn.Conv2d(1, 1, 3)", ["padding", "same", "valid"], "output_padding"),
        ("torch.nn.AvgPool2d(3)", ["padding", "ceil_mode"], "dilation"),
        ("layers.MaxPool2D(3)", ["same", "valid"], "padding"),
        ("torch.nn.MaxPool2d(2, padding=3)", ["padding"], "output_padding"),  # To be mended.
    ],
)
def test_the_controls_offer_only_what_the_layer_takes(call, modes, absent):
    controls = ask(call)["controls"]
    assert controls["options"]["mode"] == modes
    assert absent not in controls["values"]


CLASS = """
    import torch.nn as tnn

    class Net(tnn.Module):
        def __init__(self, width, classes=10):
            super().__init__()
            self.stem = tnn.Sequential(tnn.Conv2d(3, 8, 3, 2, 1), tnn.ReLU(), tnn.PReLU(width))
            self.head = tnn.Linear(8, classes)

        def forward(self, x):
            return self.head(F.max_pool2d(self.stem(x), 2, ceil_mode=True).mean((2, 3)))
"""


def kinds(answer):
    return {name: row["kind"] for row in answer["layers"] for name in row["names"]}


def test_a_class_lists_each_layer_with_its_code():
    answer = ask(CLASS, "keras")
    assert kinds(answer) == {
        "Net.stem.0": "differs",
        "line 11": "differs",
        "Net.stem.2": "agrees",
        "Net.stem.1": "agrees",
        "Net.head": "agrees",
    }
    assert answer["layers"][0]["code"] == translate("torch.nn.Conv2d(3, 8, 3, 2, 1)", "keras").code
    assert "in the text: `classes=10`" in answer["layers"][-1]["verdict"]


POOLED = """
SIZES = (2, 3)
class Net(nn.Module):
    scale = 2
    def __init__(self, k=3, sizes=[4, 5], *, wide=False):
        {}
        self.pool = nn.MaxPool2d({})
{}
"""


@pytest.mark.parametrize(
    ("inside", "kernel", "after", "value", "assumed"),
    [
        ("pass", "SIZES[1] * self.scale", "", 6, ""),
        ("half = k // 2", "half + 1", "", 2, "k=3"),
        ("self.k = k + 1", "self.k", "", 4, "k=3"),
        ("pass", "sizes[-1]", "", 5, "sizes=[4, 5]"),
        ("pass", "7 if wide else 2", "net = Net(wide=True)", 7, "wide=True"),
        ("pass", "k", "a, b = Net(SIZES[0]), Net(k=2, wide=True)", 2, "k=2"),
        ("pass", "k", "a, b = Net(), Net(5)", None, ""),
        ("pass", "k", "net = Net(**settings)", None, ""),
        ("pass", "k", "net = Net(args.k)", None, ""),
        ("pass", "k", "net = stack(Net, 5)", None, ""),
        ("pass", "k", "    @classmethod\n    def large(cls): return cls(5)", None, ""),
        ("k += 1", "k", "", None, ""),
        ("sizes.reverse()", "sizes[0]", "", None, ""),
        ("sizes[0] = 9", "sizes[0]", "", None, ""),
        ("if wide: self.scale = 3", "self.scale", "", None, ""),
        ("pass", "self.scale", "Net.scale = 3", None, ""),
        ("pass", "self.scale", "class Wide(Net):\n    scale = 3", None, ""),
        ("for SIZES in other: pass", "SIZES[0]", "", None, ""),
    ],
)
def test_a_variable_has_a_value_only_where_the_text_is_certain(
    inside, kernel, after, value, assumed
):
    text = POOLED.format(inside, kernel, after)
    (row,) = (row for row in ask(text, "mindspore")["layers"] if "Net.pool" in row["names"])
    assert row.get("code") == (
        value and translate(f"torch.nn.MaxPool2d({value})", "mindspore").code
    )
    assert (
        row["verdict"].endswith(f"`{assumed}`.") == bool(assumed) == ("Assumed" in row["verdict"])
    )


@pytest.mark.parametrize("to", ["keras", "mindspore"])
@pytest.mark.parametrize(
    "call",
    [
        "Conv2d({a}, {b}, 3, 2, 1)",
        "Conv2d({a}, {a}, 3, groups={a})",
        "ConvTranspose2d({a}, out_channels={b}, kernel_size=2, stride=2)",
        "BatchNorm2d({a})",
        "Linear({a}, {b})",
    ],
)
def test_unknown_widths_give_the_verdict_and_the_code_of_real_ones(call, to):
    text = f"def block(first, second):\n    return torch.nn.{call.format(a='first', b='second')}"
    (row,) = ask(text, to)["layers"]
    real = ask(f"torch.nn.{call.format(a=6, b=10)}", to)
    assert row["verdict"].startswith(f"{real['verdict']} The text has no value for `first")
    assert re.sub(r"\bsecond\b", "10", re.sub(r"\bfirst\b(?!\.)", "6", row["code"])) == real["code"]


def test_no_stand_in_is_used_for_a_window_or_left_in_code():
    text = "def f(n):\n    a = torch.nn.Conv2d(n, n, n)\n    b = torch.nn.LSTM(n, n)"
    answer = ask(text, "keras")
    assert kinds(answer) == {"line 2": "unchecked", "line 3": "differs"}
    assert not any("code" in row for row in answer["layers"])


def test_a_layer_whose_code_was_not_pasted_is_listed():
    text = CLASS.replace("tnn.Linear(8, classes)", "make_head(8)")
    assert kinds(ask(text, "keras"))["Net.head"] == "unchecked"


def test_the_shape_is_not_given_to_a_part_of_a_model():
    part = "torch.nn.Sequential(torch.nn.MaxPool2d(2, ceil_mode=True))"
    for text in (f"def block():\n    return {part}", f"encoder = {part}\ndecoder = {part}"):
        answer = ask(text, "keras", shape="1,3,8,8")
        assert kinds(answer) == {"0": "differs"}
        assert "“Input shape” is not used" in answer["caption"]


def test_a_variable_that_changes_is_not_guessed():
    text = "k = 2\nif big:\n    k = 3\na = torch.nn.MaxPool2d(k)\nb = torch.nn.ReLU()"
    assert kinds(ask(text, "keras")) == {"line 4": "unchecked", "line 5": "agrees"}


def test_a_printed_model_lists_every_layer():
    model = torch.nn.TransformerEncoder(
        torch.nn.TransformerEncoderLayer(8, 2, 16), 2, enable_nested_tensor=False
    )
    found = kinds(ask(str(model), "keras"))
    assert found.keys() == {f"layers.0-1.{name}" for name, _ in model.layers[0].named_children()}
    assert [name for name in found if found[name] != "agrees"] == ["layers.0-1.self_attn"]


def test_each_layer_of_a_sequence_is_judged_on_its_own_input():
    written = "Sequential(MaxPool2d(2, ceil_mode=True), Sequential(MaxPool2d(2, ceil_mode=True)))"
    for text in (written, str(eval(written, vars(torch.nn)))):
        answer = ask(text, "keras", shape="1,3,150,150", **{"from": "torch"})
        assert kinds(answer) == {"0": "agrees", "1.0": "differs"}
        assert "(1, 3, 75, 75): 37×37, and not 38×38" in answer["layers"][0]["verdict"]


@pytest.mark.parametrize(
    "text",
    [
        "keras.Sequential([keras.Input((28, 28, 1)), {}, {}, layers.Dense(2)], name='m')",
        "m = Sequential()\nm.add(Input(shape=(28, 28, 1)))\nm.add({})\nm.add({})\nm.add(Dense(2))",
        "i = keras.Input((28, 28, 1))\nx = {}(i)\nx = {}(x)\nm = keras.Model(i, Dense(2)(x))",
    ],
)
def test_keras_layers_get_their_sizes_from_those_before(text):
    answer = ask(text.format("layers.Conv2D(4, 3, 2, 'same')", "layers.Flatten()"))
    shapes = [row["fields"]["shape"] for row in answer["layers"]]
    assert sorted(shapes) == ["None,14,14,4", "None,28,28,1", "None,784"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("nn.Sequential(nn.MaxPool2d(2), nn.ReLU())", "could be PyTorch or MindSpore"),
        ("class A(nn.Module):\n    def f(self:\n        pass", "Line 2 is not valid Python"),
        ("class A(nn.Module):\n    pass", "no known layer"),
        ("x = 1\n" * 20_000, "longer than"),
        ("a = " + "-" * 9000 + "1", "deep"),
    ],
    ids=lambda text: text[:20],
)
def test_a_model_that_cannot_be_read_says_why(text, words):
    assert words in ask(text, "keras")["error"]
